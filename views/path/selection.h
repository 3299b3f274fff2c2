#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/scan/query.h"
#include "core/table/schema/merged_schema.h"
#include "core/table/snapshot.h"
#include "views/path/pipeline.h"
#include "views/path/side_tables.h"
#include "views/path/steps.h"

namespace parquetfs::views {

/// How much of their types the columns of a view show.
enum class Output {
  kText,
  kTypedText,  ///< Numbers are told from strings, as in JSON.
  kCompared,   ///< After later steps, a partition column is the number or date that it compares as.
  kParquet,    ///< Every type is kept, and must be the same in all shards.
};

/// Thrown where the answer could depend on files that a snapshot has left out.
struct Unlisted : Error {
  explicit Unlisted(std::string doubted = {})
      : Error(Fault::kStale, "the path needs partitions that were not listed"), key(std::move(doubted)) {}

  std::string key;  ///< Set if all the values of this partition column may settle it.
};

/// One version of a table, and the steps of a path. The answers depend on its members alone.
struct Selection {
  std::shared_ptr<const table::Snapshot> snapshot;
  Steps steps;
  std::map<std::string, SideTable> side_tables;  ///< Those that the steps name.
  /// For the user, a line for each step that is valid but looks like a slip, such as `country==IE`.
  std::vector<std::string> notes;

  /// Steps::add(), which also takes the present version of any side table that the step names.
  void add_step(const IoContext& io, std::string_view name);
  /// Differs whenever a side table does.
  std::string side_versions() const;

  /// The files that the filters on partition columns and `@file` leave. Opens none.
  std::vector<size_t> files() const;
  /// Whether some filter needs more than a file's name to decide.
  bool filters_rows() const;
  /// Whether some step may be a mistake that only a footer shows.
  bool needs_footers() const { return !steps.later.empty() || filters_rows(); }
  /// Whether the scan's own rows cannot be the answer for these typed names.
  bool has_pipeline(std::span<const std::string> columns) const;
  /// Whether files() hold so little that reading all of them takes no time to speak of.
  bool is_small(const IoContext& io) const;

  /// Gives the steps and the typed names of columns their meaning. The types come from the fewest files that settle
  /// every name: a shard's own, or else files(), or else the whole table's. Throws Fault::kNotFound for a mistake, and
  /// Unlisted if that takes partitions which the snapshot left out.
  TableQuery bind(const IoContext& io, std::span<const std::string> columns = {}, Output output = Output::kText) const;
  /// The answer. Steps that must see all their input run during the call.
  exec::RowsPtr rows(const IoContext& io, std::span<const std::string> columns, Output output = Output::kText) const;
  uint64_t count(const IoContext& io) const;
  /// The columns of the table that the steps make, readable or not. Needs the whole table.
  std::vector<Field> fields(const IoContext& io) const;

  /// Throws the mistakes that bind() would, and leaves unreadable data for a read to find. Returns false if it met any.
  bool check(const IoContext& io, std::span<const std::string> columns = {}, Output output = Output::kText) const;

  /// The least that tells a name from a mistake: where the first file's footer knows every name, no other is read.
  /// Only check() finds the rare mistake that further files bring out.
  void check_names(const IoContext& io, std::span<const std::string> columns = {}, Output output = Output::kText) const;
};

}  // namespace parquetfs::views
