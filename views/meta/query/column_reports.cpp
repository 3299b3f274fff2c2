#include <numeric>

#include "core/exec/aggregate/reports.h"
#include "core/scan/scan.h"
#include "core/value/variant/member_type.h"
#include "views/meta/reports.h"
#include "views/output/text/text_format.h"
#include "views/path/columns.h"

namespace parquetfs::views {
namespace {

/// Turns a nested column into the strings of its JSON.
void spell_as_json(const Column& nested, Column& out) {
  std::vector<uint32_t> slots(nested.size);
  std::iota(slots.begin(), slots.end(), 0);
  Batch batch{nested.size, std::vector<Column>(1)};
  take(nested, slots, batch.columns.front());
  const std::vector<std::string> labels(1);
  Buffer lines;
  RowPrinter(TextFormat::kTxt, labels).print(batch, 0, lines, SIZE_MAX);
  for (std::string_view rest = view_of(lines); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    append_value(out, line.empty() ? Value() : Value(std::string(line)));
    rest.remove_prefix(line.size() + 1);
  }
}

/// Makes a partition column read as the number or date that it compares as. Returns its place among them if its
/// filters take a value only as its folder spells it.
std::optional<size_t> read_as_compared(const Selection& selection, scan::ColumnRef& column) {
  if (column.origin != scan::ColumnRef::Origin::kPartition) return std::nullopt;
  const table::PartitionColumn& partition = selection.snapshot->partition_columns[column.partition];
  column.root.type = partition.compare_as;
  return partition.by_spelling ? std::optional(column.partition) : std::nullopt;
}

/// A cell of kMixed.
Cell folder_spelling(const Selection& selection, size_t partition, const Type& type, const Value& value) {
  for (const size_t file : selection.files()) {
    const table::PartitionValue& folder = selection.snapshot->files[file].partition()[partition];
    if (is_null(value) || folder.compared != value) continue;
    return {selection.snapshot->partition_columns[partition].field.type, folder.shown};
  }
  return {type, value};
}

/// The summary of a partition column, with its `min` and `max` as their folders spell them.
exec::RowsPtr with_folder_spellings(const exec::RowsPtr& summary, const Selection& selection, size_t partition) {
  std::vector<Field> fields(summary->fields().begin(), summary->fields().end());
  for (Field& field : fields) {
    if (field.name == "min" || field.name == "max") field.type = kMixed;
  }
  return table_report(fields, 1, [=](const IoContext& io, size_t segment, const AddRow& add) {
    const std::unique_ptr<exec::BatchReader> reader = summary->open(segment, io);
    std::vector<Cell> cells;
    for (const Column& column : reader->next()->columns) {
      const Value value = value_at(column, 0);
      cells.push_back(fields[cells.size()].type.is_union() ? folder_spelling(selection, partition, *column.type, value)
                                                           : Cell(value));
    }
    add(cells);
  });
}

/// Adds a row for each column. `spelt_partitions` has what read_as_compared() gave for each, or else is empty.
void add_profiles(const IoContext& io, const Selection& selection, const exec::Rows& input,
                  std::span<const std::optional<size_t>> spelt_partitions, std::vector<std::vector<Cell>>& out) {
  const std::vector<exec::ColumnProfile> profiles = exec::profile(io, input, spell_as_json);
  for (size_t i = 0; i < profiles.size(); ++i) {
    const Field& field = input.fields()[i];
    const exec::ColumnProfile& profile = profiles[i];
    const auto cell = [&](const Value& value) {
      if (!spelt_partitions.empty() && spelt_partitions[i]) {
        return folder_spelling(selection, spelt_partitions[i].value_or(0), field.type, value);
      }
      return Cell(field.type.is_nested() ? kString : field.type, value);
    };
    out.push_back({field.name, type_name(field.type), profile.count, profile.nulls, profile.distinct, cell(profile.min),
                   cell(profile.p25), cell(profile.median), cell(profile.p75), cell(profile.max), Cell(profile.mean),
                   cell(profile.commonest)});
  }
}

/// How many columns, from the first, one profile can take. No figure depends on it.
size_t columns_that_fit(std::span<const scan::ColumnRef> columns, const MemoryBudget& budget) {
  // About the most that a column's sketches hold. Those of text keep thousands of samples.
  constexpr size_t kBytesForNumbers = size_t{256} << 10;
  constexpr size_t kBytesForText = size_t{8} << 20;
  size_t count = 0;
  for (size_t bytes = 0; count < std::min(columns.size(), exec::kFullProfileColumns); ++count) {
    bytes += columns[count].type().storage() == Storage::kBytes ? kBytesForText : kBytesForNumbers;
    if (count > 0 && bytes > budget.share(shares::kSteps)) break;
  }
  return count;
}

/// A scan reads each column's pages apart, so taking a wide table in parts costs no more, and holds far less.
void add_scan_profiles(const IoContext& io, const Selection& selection, const TableQuery& bound,
                       std::vector<std::vector<Cell>>& out) {
  for (std::span<const scan::ColumnRef> rest = bound.query.columns; !rest.empty();) {
    const auto some = rest.first(columns_that_fit(rest, io.budget()));
    rest = rest.subspan(some.size());
    scan::Query query{{some.begin(), some.end()}, bound.query.filters, bound.query.limit, bound.query.shard};
    std::vector<std::optional<size_t>> spelt_partitions;
    spelt_partitions.reserve(some.size());
    for (scan::ColumnRef& column : query.columns) spelt_partitions.push_back(read_as_compared(selection, column));
    add_profiles(io, selection, scan::Scan(io, bound.snapshot, std::move(query)), spelt_partitions, out);
  }
}

}  // namespace

exec::RowsPtr values_report(const IoContext& io, const Selection& selection, const std::string& column) {
  exec::RowsPtr rows = selection.rows(io, {&column, 1});
  const Field field = rows->fields().front();
  // A field of a variant is most often a scalar, and shows as one.
  if (field.type.is_nested() && !is_member_type(field.type)) {
    rows = exec::transform(rows, {{field.name, kString}},
                           [](const Batch& in, Batch& out) { spell_as_json(in.columns.front(), out.columns.front()); });
  }
  return exec::count_values(io, *rows);
}

exec::RowsPtr summary_report(const IoContext& io, const Selection& selection, const std::string& column) {
  TableQuery bound = selection.bind(io, {&column, 1}, Output::kCompared);
  if (bound.pipeline) return exec::summarize(io, *run_pipeline(io, std::move(bound)));
  const std::optional<size_t> spelt_partition = read_as_compared(selection, bound.query.columns.front());
  const exec::RowsPtr summary = exec::summarize(io, scan::Scan(io, bound.snapshot, bound.query));
  return spelt_partition ? with_folder_spellings(summary, selection, *spelt_partition) : summary;
}

exec::RowsPtr profile_report(const IoContext& io, const Selection& selection) {
  const std::string all(kAllColumns);
  const TableQuery bound = selection.bind(io, {&all, 1}, Output::kCompared);
  std::vector<std::vector<Cell>> rows;
  if (bound.pipeline) {
    add_profiles(io, selection, *run_pipeline(io, bound), {}, rows);
  } else {
    add_scan_profiles(io, selection, bound, rows);
  }
  const std::vector<Field> fields{{"column", kString},   {"type", kString}, {"count", kSigned}, {"nulls", kSigned},
                                  {"distinct", kSigned}, {"min", kMixed},   {"p25", kMixed},    {"median", kMixed},
                                  {"p75", kMixed},       {"max", kMixed},   {"mean", kDouble},  {"commonest", kMixed}};
  return table_report(fields, 1, [rows = std::move(rows)](const IoContext&, size_t, const AddRow& add) {
    for (const std::vector<Cell>& row : rows) add(row);
  });
}

}  // namespace parquetfs::views
