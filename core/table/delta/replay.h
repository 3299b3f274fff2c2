#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/runtime.h"
#include "core/table/delta/live_files.h"
#include "core/table/delta/log_files.h"
#include "core/table/delta/table_schema.h"

namespace parquetfs::table::delta {

/// What a replay has learnt of one version, besides its files.
struct TableHeader {
  int64_t version = -1;
  json::Json protocol, metadata;
  std::shared_ptr<const TableSchema> schema;
  int64_t unchanged_since = 0;  ///< The three above hold from this version on, and the replay started no later.

  int64_t newest_checkpoint = -1;            ///< That the replay tried.
  std::vector<io::FileInfo> checkpoint;      ///< The parts of the one that it started from, if any.
  std::optional<io::FileInfo> first_commit;  ///< That it read.
  io::FileInfo last_file;                    ///< The version's commit, or else its checkpoint.
};

/// What the actions up to one version come to.
struct TableState : TableHeader {
  LiveFiles live;
};

using SharedState = std::shared_ptr<const TableState>;

struct ReplaySources {
  io::Store& store;
  LogListing listing;
  /// Lists the same log from an earlier version on.
  std::function<LogListing(int64_t from)> list_from;
  /// Of other versions of the same log. Any may be null.
  std::span<const SharedState> known;
};

/// Starts from a known state, from the newest checkpoint that can be read, or from the first commit, whichever is least
/// work. Throws if a commit is missing: Fault::kNotFound if the version is an old one whose log was cleaned up.
SharedState replay(const IoContext& io, const ReplaySources& sources, int64_t version);

}  // namespace parquetfs::table::delta
