#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/exec/sort/sort_key.h"
#include "core/parquet/meta/statistics.h"
#include "core/scan/plan/plan.h"
#include "core/scan/prune/by_snapshot.h"
#include "core/scan/scan.h"
#include "core/scan/shortcuts.h"
#include "core/table/footer_cursor.h"
#include "core/value/cast.h"

namespace parquetfs::scan {
namespace {

using AggregateFunction = exec::Aggregate::Function;

bool is_extreme(AggregateFunction function) {
  return function == AggregateFunction::kMin || function == AggregateFunction::kMax;
}

bool counts_rows(const exec::Aggregate& aggregate) { return aggregate.function == AggregateFunction::kRows; }

/// All that can be told without a footer.
bool suits_footers(const Query& query, const exec::Grouping& grouping) {
  // A float's key may differ from its folder's value, since the two zeros are one group.
  const auto is_constant_in_files = [&](size_t key) {
    const ColumnRef& column = query.columns[key];
    return (column.origin == ColumnRef::Origin::kPartition && column.type().kind != Kind::kFloat) ||
           column.origin == ColumnRef::Origin::kFileName;
  };
  const auto is_in_statistics = [&](const exec::Aggregate& aggregate) {
    if (counts_rows(aggregate)) return true;
    const ColumnRef& column = query.columns[aggregate.column];
    if (column.origin == ColumnRef::Origin::kRowNumber || column.type().is_nested()) return false;
    return is_extreme(aggregate.function) || aggregate.function == AggregateFunction::kCount ||
           aggregate.function == AggregateFunction::kNulls;
  };
  return query.limit.take == Limit::Take::kAll && !(grouping.keys.empty() && grouping.aggregates.empty()) &&
         std::ranges::all_of(grouping.keys, is_constant_in_files) &&
         std::ranges::all_of(grouping.aggregates, is_in_statistics);
}

/// The chunk's least or greatest value, NaN aside, if its bound is sure to be one.
std::optional<Value> exact_extreme(const parquet::Footer& footer, uint32_t leaf, const parquet::Chunk& chunk,
                                   bool is_max) {
  const parquet::Leaf& stored = footer.schema->leaves[leaf];
  const Type& type = stored.type;
  Bounds bounds = parquet::chunk_bounds(footer, leaf, chunk);
  Value& bound = is_max ? bounds.max : bounds.min;
  const std::optional<bool> is_exact = is_max ? chunk.statistics.max_is_exact : chunk.statistics.min_is_exact;
  if (is_null(bound) || is_exact == false || stored.rebaser) return std::nullopt;
  if (type.storage() == Storage::kBytes) {
    // Text may be cut short. DuckDB takes the bounds of an enum from all its labels, used or not, and calls them exact.
    if (!is_exact || footer.created_by.starts_with("DuckDB")) return std::nullopt;
  } else if (type.kind == Kind::kFloat) {
    // Writers start from the largest finite number, which stays their bound if every value is infinite.
    const double largest = type.bits == 64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
    if (type.bits == 16 || std::abs(std::get<double>(bound)) == largest) return std::nullopt;
  }
  return std::move(bound);
}

/// An aggregate of a column over one row group's rows, if metadata tells it.
std::optional<Value> aggregate_of(const PlannedGroup& group, const parquet::Footer& footer, const Query& query,
                                  const exec::Aggregate& aggregate) {
  const auto by_nulls = [&](uint64_t nulls) {
    return Int128{aggregate.function == AggregateFunction::kNulls ? nulls : group.rows - nulls};
  };
  const ColumnRef& ref = query.columns[aggregate.column];
  const BoundColumn& column = group.rules->bound->columns[aggregate.column];
  if (const std::optional<Value> constant = constant_in(*group.file, ref); constant || column.is_constant()) {
    const Value value = constant.value_or(column.binding.missing_value());
    if (!is_extreme(aggregate.function)) return by_nulls(is_null(value) ? group.rows : 0);
    return is_nan(value) ? Value() : value;
  }
  const std::optional<uint32_t> leaf = column.scalar_leaf();
  if (!leaf || !footer.faults.sound_statistics) return std::nullopt;
  // A conversion may fail, and only reading would show it.
  if (const Type& stored = *column.binding.stored; stored != ref.type() && !same_representation(stored, ref.type())) {
    return std::nullopt;
  }
  const parquet::Chunk chunk = footer.chunk(group.number, *leaf);
  if (static_cast<uint64_t>(chunk.value_count) != group.rows) return std::nullopt;
  const std::optional<uint64_t> nulls = parquet::trusted_null_count(footer, *leaf, chunk);
  const bool is_all_null = nulls == group.rows;
  if (is_all_null && chunk.statistics.names_a_value()) return std::nullopt;
  if (!is_extreme(aggregate.function)) return nulls ? std::optional<Value>(by_nulls(*nulls)) : std::nullopt;
  return is_all_null ? Value() : exact_extreme(footer, *leaf, chunk, aggregate.function == AggregateFunction::kMax);
}

/// The rows of the result, as values.
class FooterGroups {
 public:
  FooterGroups(const Query& query, const exec::Grouping& grouping) : query_(query), grouping_(grouping) {
    for (const size_t key : grouping.keys) fields_.push_back({query.columns[key].label, query.columns[key].type()});
    for (const exec::Aggregate& aggregate : grouping.aggregates) {
      const bool has_column = aggregate.function != AggregateFunction::kRows;
      fields_.push_back({has_column ? query.columns[aggregate.column].label : "count",
                         exec::result_type(aggregate, has_column ? query.columns[aggregate.column].type() : Type())});
    }
    if (grouping.keys.empty()) row_for({}, {});
  }

  size_t memory_size() const {
    constexpr size_t kBytesPerRow = 192;
    return rows_.size() * (kBytesPerRow + fields_.size() * sizeof(Value));
  }

  /// For a grouping that has no keys, and only counts rows.
  void set_count(uint64_t rows) { std::ranges::fill(row_for({}, {}), Value(Int128{rows})); }

  /// False if metadata does not tell enough of the row group. Counting rows takes no footer.
  bool add(const PlannedGroup& group, const parquet::Footer* footer) {
    std::vector<Value> keys;
    Buffer sort_key;
    Column column;
    for (size_t i = 0; i < grouping_.keys.size(); ++i) {
      const std::optional<Value> key = constant_in(*group.file, query_.columns[grouping_.keys[i]]);
      if (!key) return false;
      column.reset(fields_[i].type);
      append_value(column, keys.emplace_back(*key));
      exec::append_sort_key(column, 0, false, sort_key);
    }
    std::vector<Value>& row = row_for(view_of(sort_key), keys);
    size_t place = grouping_.keys.size();
    for (const exec::Aggregate& aggregate : grouping_.aggregates) {
      const std::optional<Value> part =
          counts_rows(aggregate) ? Value(Int128{group.rows}) : aggregate_of(group, *footer, query_, aggregate);
      if (!part) return false;
      absorb(aggregate.function, fields_[place].type, *part, row[place]);
      ++place;
    }
    return true;
  }

  /// Null if it would hold a zero, since such a bound stands for either sign.
  exec::RowsPtr finish() {
    for (const auto& [key, row] : rows_) {
      if (std::ranges::count(row, Value(0.0)) > 0) return nullptr;
    }
    return exec::generate(fields_, 1, [rows = std::move(rows_)](const IoContext&, size_t, Batch& out) {
      for (const auto& [key, row] : rows) {
        for (size_t i = 0; i < row.size(); ++i) append_value(out.columns[i], row[i]);
      }
    });
  }

 private:
  std::vector<Value>& row_for(std::string_view sort_key, const std::vector<Value>& keys) {
    const auto [entry, is_new] = rows_.try_emplace(std::string(sort_key), keys);
    if (!is_new) return entry->second;
    for (const exec::Aggregate& aggregate : grouping_.aggregates) {
      entry->second.push_back(is_extreme(aggregate.function) ? Value() : Int128{0});
    }
    return entry->second;
  }

  static void absorb(AggregateFunction function, const Type& type, const Value& part, Value& total) {
    if (!is_extreme(function)) {
      std::get<Int128>(total) += std::get<Int128>(part);
    } else if (!is_null(part) &&
               (is_null(total) || std::is_gt(compare(type, part, total)) == (function == AggregateFunction::kMax))) {
      total = part;
    }
  }

  const Query& query_;
  const exec::Grouping& grouping_;
  std::vector<Field> fields_;
  std::map<std::string, std::vector<Value>> rows_;
};

}  // namespace

exec::RowsPtr group_by_footers(const IoContext& io, const std::shared_ptr<const table::Snapshot>& snapshot,
                               const Query& query, const exec::Grouping& grouping, ScanCounters* counters) {
  if (!io.options().skipping || !suits_footers(query, grouping)) return nullptr;
  FooterGroups groups(query, grouping);
  const bool only_counts = std::ranges::all_of(grouping.aggregates, counts_rows);
  // The footers of a plain table are read either way, and a plan tells what they hold.
  if (only_counts && grouping.keys.empty() && (counters == nullptr || snapshot->log)) {
    if (const std::optional<uint64_t> rows = known_count(io, *snapshot, query)) {
      groups.set_count(*rows);
      if (counters != nullptr) {
        *counters = {.rows = *rows, .filters = std::vector<FilterCounters>(query.filters.size())};
        count_reads(io, *snapshot, query, {}, *counters);
      }
      return groups.finish();
    }
  }
  const ScanPlan plan = plan_scan(io, *snapshot, query);
  if (!std::ranges::all_of(plan.groups, &PlannedGroup::is_decided)) return nullptr;
  table::FooterCursor footers(io, *snapshot->store, plan.groups.size(), [&](size_t i) { return plan.groups[i].file; });
  uint64_t rows = 0;
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    io.check_stop();
    if (!groups.add(plan.groups[i], only_counts ? nullptr : &footers.at(i))) return nullptr;
    // A plain grouping can spill.
    if (groups.memory_size() > io.budget().share(shares::kSteps) / 2) return nullptr;
    rows += plan.groups[i].rows;
  }
  exec::RowsPtr result = groups.finish();
  if (result && counters != nullptr) {
    *counters = plan.counters;
    counters->rows = rows;
    counters->row_groups_read += plan.groups.size();
    count_reads(io, *snapshot, query, {}, *counters);
  }
  return result;
}

}  // namespace parquetfs::scan
