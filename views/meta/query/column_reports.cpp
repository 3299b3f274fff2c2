#include "views/meta/query/column_reports.h"

#include <mutex>

#include "core/base/parallel.h"
#include "core/exec/aggregate/summary.h"
#include "core/exec/aggregate/value_counts.h"
#include "core/scan/scan.h"

namespace parquetfs::views {
namespace {

/// Gives each segment's batches to an aggregate of its own, and those to `total` in order.
template <typename Aggregate, typename Make, typename Add>
void aggregate_column(const IoContext& io, TableQuery bound, Aggregate& total, Make make, Add add) {
  const scan::Scan scan(io, std::move(bound.snapshot), std::move(bound.query));
  try {
    run_ordered(io.pool(), scan.segment_count(), io.pool().width() + 1, [&](size_t segment) -> Delivery {
      const auto turn = io.take_turn();
      const std::shared_ptr<Aggregate> part = make();
      const std::unique_ptr<exec::BatchReader> reader = scan.open(segment, io);
      while (const Batch* batch = reader->next()) add(*part, *batch);
      return [&total, part] {
        total.absorb(*part);
        return true;
      };
    });
  } catch (Error& error) {
    error.in_column(scan.query().columns.front().label);
    throw;
  }
}

/// A column of strings that holds the JSON of a batch's one nested column.
Column json_column(const Batch& batch, const Type& string_type) {
  const std::vector<std::string> labels(1);
  Buffer lines;
  RowPrinter(TextFormat::kTxt, labels).print(batch, 0, lines, SIZE_MAX);
  Column texts;
  texts.reset(string_type);
  for (std::string_view rest = view_of(lines); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    append_value(texts, line.empty() ? Value() : Value(std::string(line)));
    rest.remove_prefix(line.size() + 1);
  }
  return texts;
}

struct CountedColumn {
  CountedColumn(Type column_type, size_t max_bytes) : type(std::move(column_type)), counts(type, max_bytes) {}

  Type type;
  exec::ValueCounts counts;
};

}  // namespace

Records values_records(const IoContext& io, const Selection& selection, const std::string& column) {
  constexpr size_t kValuesInPart = 16'384;
  TableQuery bound = selection.bind(io, {&column, 1});
  const bool is_nested = bound.query.columns.front().type().is_nested();
  const size_t max_bytes = io.budget().share(shares::kAggregate);
  const auto counted = std::make_shared<CountedColumn>(
      is_nested ? Type::of(Kind::kString) : bound.query.columns.front().type(), max_bytes);
  aggregate_column(
      io, std::move(bound), counted->counts,
      [&] { return std::make_shared<exec::ValueCounts>(counted->type, max_bytes); },
      [&](exec::ValueCounts& counts, const Batch& batch) {
        if (is_nested) return counts.add(json_column(batch, counted->type));
        counts.add(batch.columns.front());
      });
  const std::span<const exec::ValueCounts::Entry> entries = counted->counts.sorted();
  const auto make_part = [counted, entries](const IoContext& /*io*/, size_t part, const AddRecord& add) {
    for (size_t i = part * kValuesInPart; i < std::min(entries.size(), (part + 1) * kValuesInPart); ++i) {
      add({{counted->type, counted->counts.value_of(entries[i])}, entries[i].count});
    }
  };
  return {{"value", "count"}, entries.size() / kValuesInPart + 1, make_part};
}

Records summary_records(const IoContext& io, const Selection& selection, const std::string& column) {
  TableQuery bound = selection.bind(io, {&column, 1});
  scan::ColumnRef& ref = bound.query.columns.front();
  const table::PartitionColumn* partition = ref.origin == scan::ColumnRef::Origin::kPartition
                                                ? &selection.snapshot->partition_columns[ref.partition]
                                                : nullptr;
  const size_t place = ref.partition;
  if (partition != nullptr) ref.root.type = partition->compare_as;
  const Type type = ref.type();
  exec::Summary summary(type);
  aggregate_column(
      io, std::move(bound), summary, [&] { return std::make_shared<exec::Summary>(type); },
      [](exec::Summary& part, const Batch& batch) { part.add(batch.columns.front()); });
  const auto cell = [](const Type& of, const Value& value) { return is_null(value) ? Cell() : Cell(of, value); };
  // Such a column's filters take a value only as its folder spells it.
  const auto extreme = [&](const Value& value) {
    if (partition == nullptr || !partition->by_spelling || is_null(value)) return cell(type, value);
    for (const size_t file : selection.files()) {
      const table::PartitionValue& folder = selection.snapshot->files[file].partition[place];
      if (folder.compared == value) return cell(partition->field.type, folder.shown);
    }
    return cell(type, value);
  };
  std::vector<Cell> row{summary.count(),
                        summary.nulls(),
                        extreme(summary.min()),
                        extreme(summary.max()),
                        cell(summary.sum_type(), summary.sum()),
                        summary.mean()};
  return {{"count", "nulls", "min", "max", "sum", "mean"},
          1,
          [row = std::move(row)](const IoContext& /*io*/, size_t, const AddRecord& add) { add(row); }};
}

}  // namespace parquetfs::views
