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

/// How much of their types the columns of a view show.
enum class Output {
  kText,
  kTypedText,  ///< Numbers are told from strings, as in JSON.
  kParquet,    ///< Every type is kept, and must be the same in all shards.
};

/// One version of a table, narrowed by the steps of a path. The answers depend on those two alone.
struct Selection {
  std::shared_ptr<const table::Snapshot> snapshot;
  Steps steps;

  /// The files that the filters on partition columns and `@file` leave. Opens none.
  std::vector<size_t> files() const;
  /// Whether some filter needs more than a file's name to decide.
  bool filters_rows() const;
  /// Whether files() hold so little that reading all of them takes no time to speak of.
  bool is_small(const IoContext& io) const;

  /// Gives the steps and the typed names of columns their meaning. The types come from the fewest files that settle
  /// every name: a shard's own, or else files(), or else the whole table's. Throws Fault::kNotFound for a mistake, and
  /// Fault::kStale if that takes partitions which the snapshot left out.
  TableQuery bind(const IoContext& io, std::span<const std::string> columns = {}, Output output = Output::kText) const;
  /// Throws the mistakes that bind() would, and leaves unreadable data for a read to find. Returns false if it met any.
  bool check(const IoContext& io, std::span<const std::string> columns = {}, Output output = Output::kText) const;

  /// The least that tells a name from a mistake: where the first file's footer knows every name, no other is read.
  /// Only check() finds the rare mistake that further files bring out.
  void check_names(const IoContext& io, std::span<const std::string> columns = {}) const;
};

}  // namespace parquetfs::views
