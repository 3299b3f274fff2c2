#include "views/path/selection.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/scan/plan/shard.h"
#include "core/scan/scan.h"
#include "core/table/plain/partitions.h"
#include "core/table/snapshot.h"
#include "views/path/binder.h"
#include "views/path/columns.h"
#include "views/path/conditions.h"
#include "views/path/names.h"
#include "views/path/slips.h"

namespace parquetfs::views {
namespace {

constexpr uint64_t kSmallBytes = uint64_t{256} * 1024;
constexpr uint64_t kSmallRows = 10'000;

/// The filters that can be bound and decided without a footer.
std::vector<scan::Filter> file_filters(const table::Snapshot& snapshot, const Steps& steps) {
  const Columns columns({}, snapshot.partition_columns);
  const auto is_known = [&](const Comparison& comparison) {
    const std::string& name = comparison.subject.column;
    return !comparison.is_list && !needs_whole_table(name) && name != kRowColumn && columns.find(name);
  };
  std::vector<scan::Filter> filters;
  for (const Alternatives& alternatives : steps.filters) {
    try {
      if (std::ranges::all_of(alternatives, is_known))
        filters.push_back(ConditionBinder{snapshot}.filter(columns, alternatives));
    } catch (const Error&) {
      continue;  // A stored column may fit the name better. If none does, binding reports the mistake.
    }
  }
  return filters;
}

std::vector<std::string_view> names_used(const Steps& steps, std::span<const std::string> selected) {
  std::vector<std::string_view> names(selected.begin(), selected.end());
  for (const Alternatives& alternatives : steps.filters) {
    for (const Comparison& comparison : alternatives) names.emplace_back(comparison.subject.column);
  }
  return names;
}

void select_columns(const Columns& columns, std::span<const std::string> selected, scan::Query& query) {
  for (const std::string& name : selected) {
    if (name == kAllColumns) {
      std::ranges::move(columns.all(), std::back_inserter(query.columns));
    } else {
      query.columns.push_back(columns.get(name));
    }
  }
  if (!selected.empty() && query.columns.empty()) unsupported("the table has no readable columns");
}

TableQuery make_query(const IoContext& io, const Selection& selection, const table::MergedSchema& schema,
                      std::span<const std::string> selected, Output output) {
  TableQuery bound{table::readable_part(selection.snapshot, schema),
                   {.limit = selection.steps.limit, .shard = selection.steps.shard}};
  const Columns columns = Columns::of(schema, selection.snapshot->partition_columns);
  const ConditionBinder conditions{*selection.snapshot, &io, &selection.side_tables};
  const bool is_plain = !selection.has_pipeline(selected);
  if (is_plain) select_columns(columns, selected, bound.query);
  for (const Alternatives& filter : selection.steps.filters) {
    bound.query.filters.push_back(conditions.filter(columns, filter));
  }
  if (!is_plain) bind_pipeline(conditions, columns, selection.steps.later, selected, output, bound);
  std::ranges::for_each(bound.query.columns, &scan::ColumnRef::require_readable);
  return bound;
}

/// A duration's numbers mean something else once another file has a finer unit.
bool holds_duration(const Type& type) {
  return type.duration_scale || std::ranges::any_of(type.children, holds_duration, &Field::type);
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

/// Equality never goes by a type under which two spellings are one value, so a spelling that exists finds the same
/// folders under any type. But a date finds the times of its day too, and only in a column of timestamps.
bool is_same_for_any_type(const table::Snapshot& snapshot, size_t partition, const Comparison& comparison) {
  if (!comparison.is_plain()) return false;
  if (scan::matches_text(comparison.op) || comparison.operands.empty()) return true;
  const table::PartitionColumn& column = snapshot.partition_columns[partition];
  const auto finds_same_folders = [&](const std::string& operand) {
    const bool may_find_times = column.compare_as.kind == Kind::kTimestamp || column.may_hide_times;
    if (may_find_times && table::is_date(table::in_iso_form(operand))) return false;
    return std::ranges::any_of(snapshot.files, [&](const table::DataFile& file) {
      const auto* text = std::get_if<std::string>(&file.partition()[partition].shown);
      return text != nullptr && *text == operand;
    });
  };
  return (comparison.op == scan::Operator::kEq || comparison.op == scan::Operator::kIn) &&
         std::ranges::all_of(comparison.operands, finds_same_folders);
}

/// Whether files that were left out could change the types of columns. A log declares them.
bool lacks_types(const table::Snapshot& snapshot) {
  return snapshot.coverage != table::Coverage::kWhole && !snapshot.log;
}

/// Empty unless the partitions that the snapshot left out could change how the query prints or filters a partition
/// column.
std::optional<Unlisted> doubt_about(const Selection& selection, const TableQuery& bound, Output output) {
  const table::Snapshot& snapshot = *selection.snapshot;
  const scan::Query& query = bound.query;
  bool needs_all = false;
  std::optional<size_t> deepest;
  const auto consider = [&](const scan::ColumnRef& ref, const auto& is_in_doubt) {
    if (ref.origin != scan::ColumnRef::Origin::kPartition) return;
    const auto has_value = [&](const table::DataFile& file) { return file.partition()[ref.partition].present; };
    const bool is_typed_twin = ref.partition >= snapshot.partition_columns.size();
    if (is_typed_twin || !std::ranges::all_of(snapshot.files, has_value)) {
      needs_all = true;
    } else if (is_in_doubt(snapshot.partition_columns[ref.partition])) {
      deepest = std::max(deepest.value_or(0), ref.partition);
    }
  };
  for (const scan::ColumnRef& ref : query.columns) {
    // The type that Parquet stores goes by the size and spelling of every value.
    needs_all = needs_all || (output == Output::kParquet && ref.origin == scan::ColumnRef::Origin::kPartition);
    consider(ref, [&](const table::PartitionColumn& column) {
      if (bound.pipeline || output == Output::kCompared)
        return column.may_print_otherwise || column.may_compare_otherwise;
      return output == Output::kTypedText && column.may_print_otherwise;
    });
  }
  for (size_t i = 0; i < query.filters.size(); ++i) {
    for (size_t j = 0; j < query.filters[i].any_of.size(); ++j) {
      const scan::ColumnRef& ref = query.filters[i].any_of[j].column;
      consider(ref, [&](const table::PartitionColumn& column) {
        return column.may_compare_otherwise &&
               !is_same_for_any_type(snapshot, ref.partition, selection.steps.filters[i][j]);
      });
    }
  }
  if (needs_all) return Unlisted();
  return deepest ? std::optional(Unlisted(snapshot.partition_columns[*deepest].field.name)) : std::nullopt;
}

/// Some files whose footers may give a path's columns their types.
struct Scope {
  enum class Of {
    kShard,
    kSelection,
    kSample,  ///< The filters leave no file, so any file that has the columns will do.
  };

  std::vector<size_t> files;
  Of of = Of::kSelection;
};

/// The scopes that are short of the whole table, narrowest first.
std::vector<Scope> scopes_of(const IoContext& io, const Selection& selection, Output output) {
  const table::Snapshot& snapshot = *selection.snapshot;
  std::vector<Scope> scopes;
  // Under field ids the last file names the columns, whichever partition it is in.
  if (snapshot.matching.by == parquet::Matching::By::kId) return scopes;
  std::vector<size_t> files = selection.files();
  // Files that are left out are not dealt, so all shards must know the same ones.
  if (selection.steps.shard && output != Output::kParquet && !snapshot.declared && !io.options().ignore_corrupt_files) {
    Scope& shard = scopes.emplace_back(Scope{.of = Scope::Of::kShard});
    for (const scan::FileShare& share : scan::deal_files(snapshot, files, *selection.steps.shard))
      shard.files.push_back(share.file);
  }
  if (files.empty() && lacks_types(snapshot) && !snapshot.files.empty() && output != Output::kParquet) {
    scopes.push_back({{0}, Scope::Of::kSample});
  } else if (files.size() < snapshot.files.size() || (lacks_types(snapshot) && !files.empty())) {
    scopes.push_back({std::move(files)});
  }
  return scopes;
}

/// Whether the scope's columns say all that the path needs to know of a name. A shard's text must join up with that of
/// the others, so no other file may be able to make the name mean another column, or its values print otherwise.
bool settles(const Scope& scope, const table::Snapshot& snapshot, const Columns& columns, std::string_view name) {
  if (name == kFileColumn || name == kRowColumn) return true;
  if (scope.of == Scope::Of::kShard && name.find('.') != std::string_view::npos) return false;
  const std::optional<scan::ColumnRef> column = columns.find(name);
  if (!column) return false;
  if (scope.of == Scope::Of::kSelection) return snapshot.declared || !holds_duration(column->type());
  if (scope.of == Scope::Of::kSample) return column->label == percent_decoded(name);
  return column->root.name == percent_decoded(name) &&
         (column->origin == scan::ColumnRef::Origin::kPartition || is_unchanged_by_widening(column->type()));
}

/// The query, if the scope's files settle every name in it.
std::optional<TableQuery> bind_in(const IoContext& io, const Selection& selection, const Scope& scope,
                                  std::span<const std::string> columns, Output output) {
  const table::Snapshot& snapshot = *selection.snapshot;
  const auto schema = table::merged_schema(io, snapshot, scope.files);
  const Columns known = Columns::of(*schema, snapshot.partition_columns);
  const auto are_settled = [&](std::span<const std::string> names) {
    return std::ranges::all_of(names_used(selection.steps, names), [&](std::string_view name) {
      // More files would not mend an unreadable one, which make_query() reports.
      return !needs_whole_table(name) &&
             ((scope.of == Scope::Of::kSelection && schema->failure) || settles(scope, snapshot, known, name));
    });
  };
  const bool is_sample = scope.of == Scope::Of::kSample;
  const bool is_plain = !selection.has_pipeline(columns);
  if (is_plain && !are_settled(columns)) return std::nullopt;
  try {
    TableQuery bound = make_query(io, selection, *schema, columns, output);
    // Only binding tells which names are the table's, and which those of a later step.
    return is_plain || are_settled(bound.pipeline->table_names) ? std::optional(std::move(bound)) : std::nullopt;
  } catch (const Error& error) {
    if (error.fault() != Fault::kNotFound && !(is_sample && error.is_lasting())) throw;
    const bool is_in_doubt =
        std::ranges::any_of(snapshot.partition_columns, &table::PartitionColumn::may_compare_otherwise);
    if (is_plain && !is_sample && !is_in_doubt) throw;
    return std::nullopt;
  }
}

/// One footer is evidence enough for a note.
bool first_file_has(const IoContext& io, const table::Snapshot& snapshot, std::string_view typed) {
  try {
    const std::vector<size_t> first(std::min<size_t>(snapshot.files.size(), 1), 0);
    return Columns::of(*table::merged_schema(io, snapshot, first), snapshot.partition_columns).find(typed).has_value();
  } catch (const Error& error) {
    if (error.fault() == Fault::kCancelled) throw;
    return false;
  }
}

/// Whether the filter is `key=value` for a partition that exists.
bool names_partition(const table::Snapshot& snapshot, const Alternatives& filter) {
  const Comparison& comparison = filter.front();
  if (filter.size() > 1 || comparison.op != scan::Operator::kEq || !comparison.is_plain()) return false;
  const auto key = std::ranges::find_if(snapshot.partition_columns, [&](const table::PartitionColumn& column) {
    return same_letters(column.field.name, percent_decoded(comparison.subject.column));
  });
  if (key == snapshot.partition_columns.end()) return false;
  const auto place = static_cast<size_t>(key - snapshot.partition_columns.begin());
  const bool exists = std::ranges::any_of(snapshot.files, [&](const table::DataFile& file) {
    const auto* text = std::get_if<std::string>(&file.partition()[place].shown);
    return text != nullptr && *text == comparison.operands.front();
  });
  if (!exists && snapshot.coverage == table::Coverage::kGlimpse) throw Unlisted();
  return exists;
}

}  // namespace

void Selection::add_step(const IoContext& io, std::string_view name) {
  const size_t earlier_filters = steps.filters.size();
  const size_t earlier_steps = steps.later.size();
  steps.add(name);
  const bool is_later_filter =
      steps.later.size() > earlier_steps && std::holds_alternative<Alternatives>(steps.later.back().form);
  if (is_later_filter || steps.filters.size() > earlier_filters) {
    // An earlier step may have made columns of its own.
    const HasColumn has_column = [&](std::string_view typed) { return first_file_has(io, *snapshot, typed); };
    std::string note = slip_note(name, earlier_steps == 0 ? has_column : nullptr);
    if (!note.empty() && !names_partition(*snapshot, parse_filter(name))) notes.push_back(std::move(note));
  }
  for (const std::string& side : steps.side_tables()) {
    if (!side_tables.contains(side)) side_tables.emplace(side, SideTable::find(io, side));
  }
}

std::string Selection::side_versions() const {
  std::string versions;
  for (const auto& [name, side] : side_tables) versions += fmt::format("\n{}\n{}", side.path, side.version);
  return versions;
}

std::vector<size_t> Selection::files() const { return scan::select_files(*snapshot, file_filters(*snapshot, steps)); }

bool Selection::filters_rows() const { return file_filters(*snapshot, steps).size() < steps.filters.size(); }

bool Selection::has_pipeline(std::span<const std::string> columns) const {
  const auto is_derived = [](const std::string& name) {
    return name == kCountColumn || name.find('~') != std::string::npos;
  };
  return !steps.later.empty() || std::ranges::any_of(columns, is_derived);
}

bool Selection::is_small(const IoContext& io) const {
  const std::vector<size_t> selected = files();
  uint64_t bytes = 0;
  std::vector<const table::DataFile*> small;
  for (const size_t index : selected) {
    const table::DataFile& file = snapshot->files[index];
    bytes += file.size();
    if (bytes > kSmallBytes) return false;
    small.push_back(&file);
  }
  // A large log's statistics cost more than a few footers, which a path without filters on rows will need anyway.
  constexpr size_t kFewFiles = 1000;
  const bool asks_log = snapshot->log && (snapshot->files.size() <= kFewFiles || filters_rows());
  if (!asks_log) return table::stored_schema(io, *snapshot, selected)->rows <= kSmallRows;
  uint64_t rows = 0;
  for (const std::optional<uint64_t> recorded : table::recorded_rows(io, *snapshot, small))
    rows += std::min(recorded.value_or(UINT64_MAX), kSmallRows + 1);
  return rows <= kSmallRows;
}

TableQuery Selection::bind(const IoContext& io, std::span<const std::string> columns, Output output) const {
  if (snapshot->coverage == table::Coverage::kGlimpse) throw Unlisted();
  const bool is_plain = !has_pipeline(columns);
  const bool is_whole = is_plain && std::ranges::any_of(names_used(steps, columns), needs_whole_table);
  // A pipeline goes by the types of its columns, as a Parquet file does. Without a column, it goes by none.
  const bool only_counts =
      steps.later.empty() && columns.size() == 1 && columns.front() == kCountColumn && !steps.shard;
  const Output typed_as = is_plain || only_counts ? output : Output::kParquet;
  for (const Scope& scope : is_whole ? std::vector<Scope>() : scopes_of(io, *this, typed_as)) {
    std::optional<TableQuery> bound = bind_in(io, *this, scope, columns, output);
    if (!bound) continue;
    const std::vector<size_t> read = scan::select_files(*snapshot, bound->query.filters);
    // A name that was taken for a partition column's, letter case aside, may have turned out to be a stored column's.
    if (scope.of != Scope::Of::kShard && !std::ranges::includes(scope.files, read)) continue;
    if (!lacks_types(*snapshot)) return std::move(*bound);
    if (const std::optional<Unlisted> doubt = doubt_about(*this, *bound, output)) throw Unlisted(*doubt);
    return std::move(*bound);
  }
  if (lacks_types(*snapshot)) throw Unlisted();
  return make_query(io, *this, *table::merged_schema(io, *snapshot), columns, output);
}

exec::RowsPtr Selection::rows(const IoContext& io, std::span<const std::string> columns, Output output) const {
  return run_pipeline(io, bind(io, columns, output));
}

uint64_t Selection::count(const IoContext& io) const {
  TableQuery bound = bind(io);
  return bound.pipeline ? scan::count_rows(io, *run_pipeline(io, std::move(bound)))
                        : scan::count_rows(io, bound.snapshot, std::move(bound.query));
}

std::vector<Field> Selection::fields(const IoContext& io) const {
  if (!steps.later.empty()) return bind(io).pipeline->last_table;
  if (snapshot->coverage == table::Coverage::kGlimpse || lacks_types(*snapshot)) throw Unlisted();
  const auto schema = table::merged_schema(io, *snapshot);
  std::vector<Field> all;
  for (scan::ColumnRef& column : Columns(schema->fields, snapshot->partition_columns).all()) {
    all.push_back(std::move(column.root));
  }
  return all;
}

bool Selection::check(const IoContext& io, std::span<const std::string> columns, Output output) const {
  try {
    bind(io, columns, output);
    return true;
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
    return false;
  }
}

void Selection::check_names(const IoContext& io, std::span<const std::string> columns, Output output) const {
  if (snapshot->coverage == table::Coverage::kGlimpse) throw Unlisted();
  std::vector<size_t> first = files();
  first.resize(std::min<size_t>(first.size(), 1));
  try {
    if (!lacks_types(*snapshot)) {
      make_query(io, *this, *table::merged_schema(io, *snapshot, first), columns, Output::kText);
      return;
    }
    // Which files a view is of must be known by the time that it has a version.
    const auto bound = first.empty() ? std::nullopt : bind_in(io, *this, {first}, columns, Output::kText);
    if (bound && !doubt_about(*this, *bound, output)) return;
  } catch (const Error& error) {
    if (error.fault() != Fault::kNotFound && !error.is_lasting()) throw;
  }
  check(io, columns, lacks_types(*snapshot) ? output : Output::kText);
}

}  // namespace parquetfs::views
