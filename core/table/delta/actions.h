#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/json/json.h"

namespace parquetfs::table::delta {

/// What one thread reads of a commit or checkpoint: a row group, or the lines of JSON that start in a range of bytes.
/// An action's position is its row or line in its section.
struct Section : std::enable_shared_from_this<Section> {
  Section(io::FileInfo in_file, int64_t of_version, std::optional<uint32_t> checkpoint_part, uint32_t in_order)
      : file(std::move(in_file)), version(of_version), part(checkpoint_part), number(in_order) {}

  bool is_json() const { return file.path.ends_with(".json"); }

  io::FileInfo file;
  int64_t version;
  std::optional<uint32_t> part;  ///< Counts a checkpoint's files, sidecars too. Empty in a commit.
  uint32_t number;               ///< Counts the sections of the file.
};

using Sections = std::vector<std::shared_ptr<const Section>>;

/// Reads the footer of a Parquet file, and nothing of JSON.
Sections sections_of(const IoContext& io, io::Store& store, const io::FileInfo& file, int64_t version,
                     std::optional<uint32_t> part);

/// The `deletionVector` of an action.
struct VectorDescriptor {
  static VectorDescriptor unpack(std::string_view packed);

  bool is_same_vector(const VectorDescriptor& other) const {
    return storage == other.storage && text == other.text && offset.value_or(0) == other.offset.value_or(0);
  }

  std::string_view storage, text;
  std::optional<uint64_t> offset, size, cardinality;
};

/// An `add`, or a `remove`, which has only the first four members.
struct FileAction {
  bool is_remove = false;
  uint64_t position = 0;
  std::string_view uri;
  std::string_view vector;     ///< A packed VectorDescriptor, or empty.
  std::string_view partition;  ///< Packed texts: a stored name, its value, and so on. Null is the empty text.
  uint64_t size = 0;
  int64_t mtime_ms = 0;
  bool may_have_stats = false;
  std::optional<uint64_t> rows;  ///< Where it cost nothing to learn.
};

/// The other actions that a reader needs.
struct TableActions {
  json::Json protocol;  ///< Null if there is none.
  json::Json metadata;
  std::vector<json::Json> sidecars;
};

/// Takes some actions, whose texts last for the call.
using TakeActions = std::function<void(std::span<const FileAction> actions)>;

// Errors name the file.

/// Leaves out a checkpoint's removes, which concern only VACUUM.
TableActions read_actions(const IoContext& io, io::Store& store, const Section& section, const TakeActions& take);

/// Gives the `stats` of the adds at the wanted positions of a section of JSON, in order.
void read_stats_texts(const IoContext& io, io::Store& store, const Section& section,
                      const std::function<bool(uint64_t position)>& wants,
                      const std::function<void(uint64_t position, std::string_view stats)>& take);

/// Empty unless a scalar of JSON is a whole number from 0 to INT64_MAX.
std::optional<uint64_t> count_in(json::Json::Is is, std::string_view text);

/// Most writers put `numRecords` first, which saves a count from parsing the rest.
std::optional<uint64_t> leading_row_count(std::string_view stats);

/// Null if the commit has no `commitInfo`.
json::Json read_commit_info(const IoContext& io, io::Store& store, const io::FileInfo& commit);

/// Turns the URIs of a log into the paths of its store.
struct Locator {
  const io::Store& store;
  std::string base;  ///< The folder that relative URIs start from, with a final slash.

  /// Whether the path is just `base` and the URI, as most are.
  static bool is_plain(std::string_view uri);
  /// Empty if the file lies in another store.
  std::optional<std::string> find(std::string_view uri) const;
  /// Throws in that case.
  std::string path_of(std::string_view uri) const;
};

[[noreturn]] void refuse_other_store(std::string_view uri);

}  // namespace parquetfs::table::delta
