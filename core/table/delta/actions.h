#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/json/json.h"

namespace parquetfs::table::delta {

/// The state of a table at one version, in one file or several parts.
struct Checkpoint {
  int64_t version = 0;
  uint64_t part_count = 1;
  std::vector<io::FileInfo> parts;  ///< The parts that the listing has.
};

/// What a table's `_delta_log` holds, by the names of its files.
struct LogFiles {
  std::string table;  ///< The table's folder, with a final slash.
  std::map<int64_t, io::FileInfo> commits;
  std::vector<Checkpoint> checkpoints;  ///< Newest first.
  std::map<int64_t, io::FileInfo> checksums;
  std::optional<io::FileInfo> last_checkpoint;

  std::string folder() const { return table + "_delta_log"; }
  std::string commit_path(int64_t version) const;
  /// Throws if the log is empty.
  int64_t newest_version() const;
};

LogFiles list_log(const IoContext& io, io::Store& store, const io::FileInfo& table);

/// Turns the URIs of a log into the paths of its store.
struct Locator {
  const io::Store& store;
  std::string base;  ///< The folder that relative URIs start from, with a final slash.

  /// Empty if the file lies in another store.
  std::optional<std::string> find(std::string_view uri) const;
  /// Throws in that case.
  std::string path_of(std::string_view uri) const;
};

/// An `add` or a `remove`, which has only the first two members.
struct FileAction {
  std::string uri;
  std::shared_ptr<const json::Json> vector;  ///< The descriptor of its deletion vector, if it has one.
  uint64_t size = 0;
  int64_t mtime_ms = 0;
  std::vector<std::pair<std::string, std::string>> partition;  ///< By stored name. Null is the empty string.
  std::string stats;                                           ///< As JSON. May be empty.
};

/// What a reader needs of one file of the log.
struct Actions {
  std::vector<FileAction> adds;
  std::vector<FileAction> removes;
  std::vector<json::Json> sidecars;
  json::Json protocol;  ///< Null if it has none.
  json::Json metadata;
};

// Errors name the file.

Actions read_commit(const IoContext& io, io::Store& store, const io::FileInfo& commit);
/// Null if the commit has no `commitInfo`.
json::Json read_commit_info(const IoContext& io, io::Store& store, const io::FileInfo& commit);
/// Its parts, then their sidecars. Throws unless all are there, with the table's protocol and metadata.
std::vector<Actions> read_checkpoint(const IoContext& io, io::Store& store, const LogFiles& log,
                                     const Checkpoint& checkpoint);

}  // namespace parquetfs::table::delta
