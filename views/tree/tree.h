#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/runtime.h"
#include "core/io/store.h"
#include "views/stream/content.h"
#include "views/tree/read_access.h"

namespace parquetfs::views {

/// What a path is at this moment.
struct Entry {
  std::shared_ptr<Content> content;  ///< Null for a folder.
  int64_t mtime_ns = 0;
  /// Files: equal for one path exactly while its bytes are. Empty for one that may differ on every open.
  std::string version;
  /// How much longer the answer may be trusted without asking again.
  std::chrono::milliseconds fresh_for{0};
  /// Everyone, unless the tree follows permissions.
  ReadAccess access;
  /// While it is held, `content` can be read even if the table changes. So whoever keeps an entry for long drops it.
  HeldSpec spec;
  /// A `key=value` folder that holds data. Unlike other names, these are no more than the table has.
  bool is_partition = false;
  /// On names in the path that are valid, but look like slips.
  std::vector<std::string> notes;
};

struct ListedName {
  std::string name;
  bool is_folder = false;
};

/// What a listing shows: all the usual names, or only a table's `@all.csv` and the folders that lead to tables.
enum class Listed { kAll, kRows };

/// The names that a mount shows and what they hold. Paths are relative, with `/` between names; the root is "".
/// Safe from any thread. Everything throws Error, and nothing here scans rows.
class Tree {
 public:
  /// Throws if a source is missing or holds no Parquet. Relative sources are fixed against the current folder.
  /// `store` stands in for the one that the sources name. A tree with an `only_path` is for that path alone: it lists
  /// nothing for the sake of others, and resolve() also checks a file.
  Tree(Runtime& runtime, const std::vector<std::string>& sources, std::shared_ptr<io::Store> store = nullptr,
       std::string_view only_path = {});
  ~Tree();

  /// Throws if the source is a Delta or Iceberg table whose current version cannot be read.
  void check_source();

  /// Gives each entry the audience of the files behind it. To be called before any other thread has the tree.
  void follow_permissions();

  /// Does the least that tells a name from a mistake; Content::check() does the rest for a file. A folder's filters may
  /// be taken on trust, since checking their columns could open files that a later partition step rules out.
  Entry resolve(std::string_view path, const std::stop_token& stop = {});
  /// Throws Fault::kNotFound for the mistakes in a folder's path that resolve() let through.
  void check_folder(std::string_view path, const std::stop_token& stop = {});
  std::vector<ListedName> list(std::string_view path, Listed shown = Listed::kAll, const std::stop_token& stop = {});

  /// What preview_text() shows of the table at the root.
  std::string preview(size_t width);

  /// Logs a failure and adds it to `.meta/errors.log`. After Fault::kStale, sources are listed anew.
  void report(std::string_view path, const Error& error);
  /// For a mount that has gone idle: drops rendered bytes, and keeps metadata.
  void rest();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace parquetfs::views
