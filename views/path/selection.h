#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/scan/query.h"
#include "core/table/schema/merged_schema.h"
#include "core/table/snapshot.h"
#include "views/path/steps.h"

namespace parquetfs::views {

/// What a Scan is made from.
struct TableQuery {
  std::shared_ptr<const table::Snapshot> snapshot;  ///< Less what `--ignore-corrupt-files` leaves out.
  scan::Query query;
};

/// One version of a table, narrowed by the steps of a path. The answers depend on those two alone.
struct Selection {
  Runtime* runtime = nullptr;
  std::shared_ptr<const table::Snapshot> snapshot;
  Steps steps;

  /// The files that the filters on partition columns and `@file` leave. Opens none.
  std::vector<size_t> files() const;
  /// Whether some filter needs more than a file's name to decide.
  bool filters_rows() const;
  /// Whether those files hold so little that reading all of them takes no time to speak of.
  bool is_small() const;

  /// Gives the steps and the typed names of columns their meaning. Reads the footers of files() alone, unless a name
  /// is not found there or needs the whole table. Throws Fault::kNotFound for a mistake, and another fault for an
  /// unreadable footer or column. A shard may read fewer, and get narrower types that print the same.
  TableQuery bind(std::span<const std::string> columns = {}) const;
  /// For Parquet output, whose types must be the same in all shards.
  TableQuery bind_with_full_types(std::span<const std::string> columns) const;
  /// What bind() gives if the columns of files() settle what the path means, so that no other footer counts.
  std::optional<TableQuery> bind_to_own_files(std::span<const std::string> columns) const;
  /// Throws the mistakes that bind() would, and leaves unreadable data for a read to find. Returns false if it met any.
  bool check(std::span<const std::string> columns = {}) const;
};

}  // namespace parquetfs::views
