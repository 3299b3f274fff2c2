#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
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

/// What a table's `_delta_log` holds from some version on, by the names of its files.
struct LogFiles {
  std::string table;  ///< The table's folder, with a final slash.
  int64_t from = 0;   ///< Earlier versions were not listed.
  std::map<int64_t, io::FileInfo> commits;
  std::vector<Checkpoint> checkpoints;  ///< Newest first.
  std::map<int64_t, io::FileInfo> checksums;
  std::optional<io::FileInfo> last_checkpoint;

  std::string folder() const { return table + "_delta_log"; }
  std::string commit_path(int64_t version) const;
  bool empty() const { return commits.empty() && checkpoints.empty(); }
  /// Throws if the log is empty.
  int64_t newest_version() const;
  /// The commit of a version, or else a part of its checkpoint. Null if neither was listed.
  const io::FileInfo* file_of(int64_t version) const;
  /// Whether a commit or a part of a checkpoint is still what it was. Asks the store only if it is before `from`.
  bool still_has(const IoContext& io, io::Store& store, const io::FileInfo& file) const;
};

using LogListing = std::shared_ptr<const LogFiles>;

/// Lists the versions from `from` up to `last`. `table` ends with a slash.
LogListing list_log(const IoContext& io, io::Store& store, const std::string& table, int64_t from,
                    int64_t last = INT64_MAX);

/// Lists from the version in `_last_checkpoint` on, or everything if no checkpoint is found there.
LogListing list_recent_log(const IoContext& io, io::Store& store, const std::string& table);

/// A `.crc` or `_last_checkpoint`. Null if it cannot be parsed or has changed: writers need not put one in place at
/// once.
json::Json read_witness(const IoContext& io, io::Store& store, const io::FileInfo& file);

}  // namespace parquetfs::table::delta
