#include "views/path/selection.h"

#include <algorithm>
#include <array>

#include "core/scan/plan/shard.h"
#include "core/scan/scan.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/partitions.h"
#include "core/table/snapshot.h"
#include "core/value/parse/parse.h"
#include "views/path/columns.h"

namespace parquetfs::views {
namespace {

constexpr uint64_t kSmallBytes = uint64_t{256} * 1024;
constexpr uint64_t kSmallRows = 10'000;

void require_readable(const scan::ColumnRef& column) {
  if (const Type* unreadable = find_unreadable(column.type())) {
    throw Error(Fault::kUnsupported, unreadable->note).in_column(column.label);
  }
}

/// Whether the ends are starts of dates or times, such as `2026-05`, that divide the values rightly as text.
bool divide_as_text(std::span<const std::string> ends, const table::Snapshot& snapshot, size_t partition) {
  const auto is_start = [&](const std::string& end) {
    return std::ranges::any_of(std::array{"-01", "-01-01", ":00"}, [&](const char* rest) {
      return table::is_padded(end + rest) && parse_value(snapshot.partition_columns[partition].compare_as, end + rest);
    });
  };
  if (!std::ranges::all_of(ends, is_start)) return false;
  return std::ranges::all_of(snapshot.files, [&](const table::DataFile& file) {
    const table::PartitionValue& value = file.partition[partition];
    return is_null(value.compared) || table::is_padded(std::get<std::string>(value.shown));
  });
}

scan::Predicate partition_predicate(const table::Snapshot& snapshot, size_t partition, const Comparison& comparison) {
  const table::PartitionColumn& column = snapshot.partition_columns[partition];
  const scan::Operator op = comparison.op;
  if (!column.by_spelling)
    return {scan::matches_text(op) ? column.field.type : column.compare_as, op, comparison.operands};
  if (scan::is_range(op) && column.compare_as.kind != Kind::kString) {
    std::vector<std::string> ends;
    std::ranges::transform(comparison.operands, std::back_inserter(ends), table::in_iso_form);
    const auto is_value = [&](const std::string& end) { return parse_literal(column.compare_as, end).has_value(); };
    if (std::ranges::all_of(ends, is_value) || !divide_as_text(comparison.operands, snapshot, partition))
      return {column.compare_as, op, ends};
  }
  if (column.compare_as.kind != Kind::kTimestamp) return {column.field.type, op, comparison.operands};
  return scan::Predicate::on_spellings(column.field.type, op, comparison.operands);
}

scan::Condition bind_comparison(const table::Snapshot& snapshot, scan::ColumnRef column, const Comparison& comparison) {
  require_readable(column);
  try {
    scan::Predicate predicate = column.origin == scan::ColumnRef::Origin::kPartition
                                    ? partition_predicate(snapshot, column.partition, comparison)
                                    : scan::Predicate(column.type(), comparison.op, comparison.operands);
    return {std::move(column), std::move(predicate)};
  } catch (Error& error) {
    error.in_column(column.label);
    throw;
  }
}

scan::Filter bind_filter(const table::Snapshot& snapshot, const Columns& columns, const Alternatives& alternatives) {
  scan::Filter filter;
  for (const Comparison& comparison : alternatives) {
    filter.any_of.push_back(bind_comparison(snapshot, columns.get(comparison.column), comparison));
    if (!filter.text.empty()) filter.text += " or ";
    filter.text += describe(filter.any_of.back().column.label, comparison.op, comparison.operands);
  }
  return filter;
}

/// The filters that can be bound and decided without a footer.
std::vector<scan::Filter> file_filters(const table::Snapshot& snapshot, const Steps& steps) {
  const Columns columns({}, snapshot.partition_columns);
  const auto is_known = [&](const Comparison& comparison) {
    return !needs_whole_table(comparison.column) && comparison.column != kRowColumn && columns.find(comparison.column);
  };
  std::vector<scan::Filter> filters;
  for (const Alternatives& alternatives : steps.filters) {
    try {
      if (std::ranges::all_of(alternatives, is_known)) filters.push_back(bind_filter(snapshot, columns, alternatives));
    } catch (const Error&) {
      continue;  // A stored column may fit the name better. If none does, binding reports the mistake.
    }
  }
  return filters;
}

std::vector<std::string_view> names_used(const Steps& steps, std::span<const std::string> selected) {
  std::vector<std::string_view> names(selected.begin(), selected.end());
  for (const Alternatives& alternatives : steps.filters) {
    for (const Comparison& comparison : alternatives) names.emplace_back(comparison.column);
  }
  return names;
}

TableQuery bind_to(const Selection& selection, const table::MergedSchema& schema,
                   std::span<const std::string> selected) {
  TableQuery bound{table::readable_part(selection.snapshot, schema),
                   {.limit = selection.steps.limit, .shard = selection.steps.shard}};
  const table::Snapshot& snapshot = *selection.snapshot;
  const Columns columns(schema.fields, snapshot.partition_columns);
  scan::Query& query = bound.query;
  for (const std::string& name : selected) {
    if (name == kAllColumns) {
      std::ranges::move(columns.all(), std::back_inserter(query.columns));
    } else {
      query.columns.push_back(columns.get(name));
    }
  }
  for (const Alternatives& filter : selection.steps.filters) {
    query.filters.push_back(bind_filter(snapshot, columns, filter));
  }
  if (!selected.empty() && query.columns.empty()) unsupported("the table has no readable columns");
  std::ranges::for_each(query.columns, require_readable);
  return bound;
}

/// Its numbers mean something else once another file has a finer unit.
bool holds_duration(const Type& type) {
  return type.duration_scale || std::ranges::any_of(type.children, holds_duration, &Field::type);
}

/// Binds to the columns of the path's own files, unless those do not settle what the path means.
std::optional<TableQuery> bind_narrowly(const Selection& selection, std::span<const size_t> files,
                                        std::span<const std::string> selected) {
  const table::Snapshot& snapshot = *selection.snapshot;
  const std::vector<std::string_view> names = names_used(selection.steps, selected);
  // Under field ids the last file names the columns, whichever partition it is in.
  if (std::ranges::any_of(names, needs_whole_table) || snapshot.matching.by == parquet::Matching::By::kId)
    return std::nullopt;

  const auto schema = table::merged_schema(*selection.runtime, snapshot, files);
  const Columns columns(schema->fields, snapshot.partition_columns);
  const auto is_unsettled = [&](std::string_view name) {
    const std::optional<scan::ColumnRef> column = columns.find(name);
    return !column || (!snapshot.declared && holds_duration(column->type()));
  };
  if (!schema->failure && std::ranges::any_of(names, is_unsettled)) return std::nullopt;
  TableQuery bound = bind_to(selection, *schema, selected);
  // A name that was taken for a partition column's, letter case aside, may have turned out to be a stored column's.
  if (!std::ranges::includes(files, scan::select_files(snapshot, bound.query.filters))) return std::nullopt;
  return bound;
}

/// Whether values print and compare the same under any type that other files could widen this one to.
bool is_unchanged_by_widening(const Type& type) {
  switch (type.kind) {
    case Kind::kBool:
    case Kind::kDate:
    case Kind::kUuid: return true;
    case Kind::kInt: return !type.duration_scale;  // Beside a double it gains ".0", but is the same number.
    case Kind::kFloat: return type.bits == 64;
    case Kind::kString:
    case Kind::kBinary: return type.note.empty();
    default: return false;
  }
}

/// Whether no other file could make the name mean another column, or its values print otherwise.
bool is_sure_among(const Columns& columns, std::string_view name) {
  if (name == kFileColumn || name == kRowColumn) return true;
  if (needs_whole_table(name) || name.find('.') != std::string_view::npos) return false;
  const std::optional<scan::ColumnRef> column = columns.find(name);
  return column && column->root.name == table::unescape(name) &&
         (column->origin == scan::ColumnRef::Origin::kPartition || is_unchanged_by_widening(column->type()));
}

/// Binds to the columns of the files that the shard touches, if its text is then sure to join up with the others'.
std::optional<TableQuery> bind_to_shard(const Selection& selection, std::span<const std::string> selected) {
  const table::Snapshot& snapshot = *selection.snapshot;
  if (!selection.steps.shard || snapshot.declared || snapshot.matching.by == parquet::Matching::By::kId)
    return std::nullopt;
  // Files that are left out are not dealt, so all shards must know the same ones.
  if (selection.runtime->options().ignore_corrupt_files) return std::nullopt;
  std::vector<size_t> files;
  for (const scan::FileShare& share : scan::deal_files(snapshot, selection.files(), *selection.steps.shard)) {
    files.push_back(share.file);
  }
  const auto schema = table::merged_schema(*selection.runtime, snapshot, files);
  const Columns columns(schema->fields, snapshot.partition_columns);
  const auto is_sure = [&](std::string_view name) { return is_sure_among(columns, name); };
  if (!std::ranges::all_of(names_used(selection.steps, selected), is_sure)) return std::nullopt;
  TableQuery bound = bind_to(selection, *schema, selected);
  bound.query.typed_by = scan::Query::TypedBy::kShard;
  return bound;
}

}  // namespace

std::vector<size_t> Selection::files() const { return scan::select_files(*snapshot, file_filters(*snapshot, steps)); }

bool Selection::filters_rows() const { return file_filters(*snapshot, steps).size() < steps.filters.size(); }

bool Selection::is_small() const {
  const std::vector<size_t> selected = files();
  uint64_t bytes = 0;
  uint64_t recorded_rows = 0;
  for (const size_t index : selected) {
    const table::DataFile& file = snapshot->files[index];
    bytes += file.info.size;
    if (bytes > kSmallBytes) return false;
    recorded_rows += std::min(file.facts ? file.facts->rows().value_or(UINT64_MAX) : UINT64_MAX, kSmallRows + 1);
  }
  return (snapshot->log ? recorded_rows : table::stored_schema(*runtime, *snapshot, selected)->rows) <= kSmallRows;
}

TableQuery Selection::bind(std::span<const std::string> columns) const {
  std::optional<TableQuery> bound = bind_to_shard(*this, columns);
  return bound ? std::move(*bound) : bind_with_full_types(columns);
}

TableQuery Selection::bind_with_full_types(std::span<const std::string> columns) const {
  if (const std::vector<size_t> own = files(); own.size() < snapshot->files.size()) {
    if (std::optional<TableQuery> bound = bind_narrowly(*this, own, columns)) return std::move(*bound);
  }
  TableQuery bound = bind_to(*this, *table::merged_schema(*runtime, *snapshot), columns);
  bound.query.typed_by = scan::Query::TypedBy::kAllFiles;
  return bound;
}

std::optional<TableQuery> Selection::bind_to_own_files(std::span<const std::string> columns) const {
  std::optional<TableQuery> bound = bind_to_shard(*this, columns);
  return bound ? bound : bind_narrowly(*this, files(), columns);
}

bool Selection::check(std::span<const std::string> columns) const {
  try {
    bind(columns);
    return true;
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
    return false;
  }
}

}  // namespace parquetfs::views
