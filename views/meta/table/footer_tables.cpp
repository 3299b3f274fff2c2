#include <cmath>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "core/base/parallel.h"
#include "core/parquet/meta/statistics.h"
#include "core/table/snapshot.h"
#include "views/meta/report/plain_text.h"
#include "views/meta/reports.h"
#include "views/meta/table/column_ranges.h"

namespace parquetfs::views {
namespace {

// The wording that the tables of columns and of row groups share.

/// "PLAIN RLE", from a bit for each encoding.
std::string encoding_names(uint32_t encodings) {
  std::string names;
  for (int bit = 0; bit < 32; ++bit) {
    if ((encodings >> bit & 1) != 0) add_item(names, parquet::name_of(static_cast<parquet::Encoding>(bit)), " ");
  }
  return names;
}

/// "ok", or what the bounds lack and why.
std::string statistics_remark(const GroupRange& range) {
  if (range.is_known()) return range.truncated ? "truncated" : "ok";
  if (!range.is_unknown()) return range.rows == 0 ? "no rows" : "only nulls";
  return (range.state == GroupRange::State::kAbsent ? "absent: " : "not trusted: ") + range.why;
}

/// One column over the selected row groups.
struct ColumnTotals {
  uint64_t rows = 0;  ///< Of the row groups that have the column.
  std::optional<uint64_t> nulls = 0;
  Value min, max;
  bool bounds_hold = true;
  std::map<std::string, size_t> groups_by_remark;
  uint64_t compressed_bytes = 0, raw_bytes = 0;
  uint32_t encodings = 0;
  std::set<parquet::Codec> codecs;

  void add_range(const Type& type, const GroupRange& range, std::optional<uint64_t> null_count) {
    rows += range.rows;
    nulls = nulls && null_count ? std::optional(*nulls + *null_count) : std::nullopt;
    if (range.is_unknown() || range.truncated) ++groups_by_remark[statistics_remark(range)];
    if (range.is_unknown()) bounds_hold = false;
    if (!range.is_known()) return;
    if (is_null(min) || std::is_lt(compare(type, range.min, min))) min = range.min;
    if (is_null(max) || std::is_gt(compare(type, range.max, max))) max = range.max;
  }

  void add_chunk(const Type& type, const parquet::Footer& footer, size_t group, size_t leaf) {
    try {
      const parquet::Chunk chunk = footer.chunk(group, leaf);
      add_range(type, chunk_range(footer, group, leaf, chunk, type), parquet::trusted_null_count(footer, leaf, chunk));
      compressed_bytes += static_cast<uint64_t>(std::max<int64_t>(chunk.compressed_size, 0));
      raw_bytes += static_cast<uint64_t>(std::max<int64_t>(chunk.uncompressed_size, 0));
      encodings |= chunk.encodings;
      codecs.insert(chunk.codec);
    } catch (const Error& error) {
      add_range(type, unreadable_range(footer, group, error), std::nullopt);
    }
  }

  std::string remark(size_t row_groups) const {
    std::string text;
    for (const auto& [remark, count] : groups_by_remark) {
      add_item(text, count == row_groups ? remark : fmt::format("{} ({} of {} row groups)", remark, count, row_groups),
               "; ");
    }
    return text.empty()
               ? statistics_remark({is_null(min) ? GroupRange::State::kOnlyNulls : GroupRange::State::kKnown, rows})
               : text;
  }
};

struct TableTotals {
  std::vector<ColumnTotals> columns;
  uint64_t rows = 0;
  uint64_t compressed_bytes = 0;
  size_t row_groups = 0;
  size_t unreadable_files = 0;
  bool has_deletes = false;
};

void add_file_totals(const SelectedGroups& groups, const LeafColumns& columns, const SelectedFile& file,
                     const parquet::Footer& footer, TableTotals& totals) {
  const std::vector<size_t>& places = columns.of_file(file);
  const size_t first_partition = columns.all().size() - groups.snapshot->partition_columns.size();
  for (const size_t group : file.row_groups) {
    const uint64_t rows = footer.row_groups[group].rows;
    totals.rows += rows;
    for (size_t leaf = 0; leaf < places.size(); ++leaf) {
      totals.columns[places[leaf]].add_chunk(columns.all()[places[leaf]].type, footer, group, leaf);
    }
    for (size_t i = first_partition; i < columns.all().size(); ++i) {
      const GroupRange range = partition_range(file.file->partition()[i - first_partition], rows);
      totals.columns[i].add_range(columns.all()[i].type, range, range.is_known() ? 0 : rows);
      if (range.is_unknown()) totals.columns[i].nulls.reset();
    }
  }
}

TableTotals table_totals(const IoContext& io, const SelectedGroups& groups, const LeafColumns& columns) {
  TableTotals totals{.columns = std::vector<ColumnTotals>(columns.all().size()),
                     .row_groups = row_group_count(groups),
                     .has_deletes = groups.has_deletes()};
  table::FooterCursor footers = groups.footers(io);
  for (size_t file = 0; file < groups.files.size(); ++file) {
    if (groups.files[file].failure) {
      ++totals.unreadable_files;
    } else {
      add_file_totals(groups, columns, groups.files[file], footers.at(file), totals);
    }
  }
  for (const ColumnTotals& column : totals.columns) totals.compressed_bytes += column.compressed_bytes;
  return totals;
}

/// A partition's bound is spelled as its folder spells it.
Cell bound_cell(const SelectedGroups& groups, const LeafColumn& column, const Value& bound) {
  if (!column.partition || is_null(bound)) return {column.type, bound};
  const auto value_of = [&](const SelectedFile& file) -> const table::PartitionValue& {
    return file.file->partition()[*column.partition];
  };
  const auto file =
      std::ranges::find_if(groups.files, [&](const auto& each) { return value_of(each).compared == bound; });
  if (file == groups.files.end()) return {column.type, bound};
  return {groups.snapshot->partition_columns[*column.partition].field.type, value_of(*file).shown};
}

std::vector<Cell> column_cells(const SelectedGroups& groups, const LeafColumn& column, const ColumnTotals& own,
                               const TableTotals& table) {
  std::string codecs;
  for (const parquet::Codec codec : own.codecs) add_item(codecs, parquet::name_of(codec), " ");
  std::string remark = own.remark(table.row_groups);
  if (table.unreadable_files > 0) remark += fmt::format("; unreadable files left out: {}", table.unreadable_files);
  const bool reads_default = column.has_default && own.rows < table.rows;
  if (reads_default) remark += "; some files lack it and read as its default";
  if (table.has_deletes) remark += "; deleted rows included";
  const bool bounds_hold = own.bounds_hold && !reads_default;
  const double share =
      static_cast<double>(own.compressed_bytes) / static_cast<double>(std::max<uint64_t>(table.compressed_bytes, 1));
  return {column.name,
          type_name(column.type),
          own.nulls && !column.repeated && !reads_default ? Cell(*own.nulls + table.rows - own.rows) : Cell(),
          bounds_hold ? bound_cell(groups, column, own.min) : Cell(),
          bounds_hold ? bound_cell(groups, column, own.max) : Cell(),
          own.compressed_bytes,
          own.raw_bytes,
          std::round(share * 10'000) / 100,
          encoding_names(own.encodings),
          codecs,
          column.partition.has_value(),
          remark};
}

}  // namespace

exec::RowsPtr column_report(const IoContext& io, std::shared_ptr<const SelectedGroups> groups) {
  LeafColumns leaves(io, *groups);
  TableTotals totals = table_totals(io, *groups, leaves);
  auto make = [groups = std::move(groups), columns = std::move(leaves), table = std::move(totals)](
                  const IoContext& /*io*/, size_t /*part*/, const AddRow& add) {
    for (size_t i = 0; i < table.columns.size(); ++i) {
      if (!columns.all()[i].is_left_out) add(column_cells(*groups, columns.all()[i], table.columns[i], table));
    }
  };
  return table_report({{"column", kString},
                       {"type", kString},
                       {"nulls", kUnsigned},
                       {"min", kMixed},
                       {"max", kMixed},
                       {"compressed_bytes", kUnsigned},
                       {"raw_bytes", kUnsigned},
                       {"percent_of_table", kDouble},
                       {"encodings", kString},
                       {"codecs", kString},
                       {"partition", kBoolean},
                       {"statistics", kString}},
                      1, std::move(make));
}

namespace {

constexpr size_t kFilesInSegment = 256;

std::vector<Cell> file_cells(const IoContext& io, const SelectedGroups& groups, const SelectedFile& file) {
  if (file.failure) return {file.file->name(), file.file->size(), {}, {}, {}, {}, {}, {}, {}, file.failure->cause()};
  const auto footer = groups.footer(io, file);
  uint64_t selected_rows = 0;
  for (const size_t group : file.row_groups) selected_rows += footer->row_groups[group].rows;
  return {file.file->name(),
          file.file->size(),
          footer->rows,
          footer->row_groups.size(),
          selected_rows,
          file.row_groups.size(),
          footer->schema->leaves.size(),
          footer->thrift().size(),
          footer->created_by,
          {}};
}

/// Empty where only reading delete files would tell.
Cell recorded_deleted_rows(const table::DataFile& file) {
  if (!file.deletes()) return uint64_t{0};
  return file.deletes()->vector && file.deletes()->files.empty() ? Cell(file.deletes()->vector->cardinality) : Cell();
}

}  // namespace

exec::RowsPtr file_report(const IoContext& /*io*/, std::shared_ptr<const SelectedGroups> groups) {
  const bool is_logged = groups->snapshot->log != nullptr;
  const size_t segments = std::max<size_t>(1, (groups->files.size() + kFilesInSegment - 1) / kFilesInSegment);
  auto make = [groups = std::move(groups), is_logged](const IoContext& io, size_t part, const AddRow& add) {
    const std::span<const SelectedFile> rest = std::span(groups->files).subspan(part * kFilesInSegment);
    for (const SelectedFile& file : rest.first(std::min(rest.size(), kFilesInSegment))) {
      io.check_stop();
      std::vector<Cell> cells = file_cells(io, *groups, file);
      if (is_logged) cells.push_back(recorded_deleted_rows(*file.file));
      add(cells);
    }
  };
  std::vector<Field> fields{{"file", kString},         {"bytes", kUnsigned},        {"rows", kUnsigned},
                            {"row_groups", kUnsigned}, {"rows_left", kUnsigned},    {"row_groups_left", kUnsigned},
                            {"columns", kUnsigned},    {"footer_bytes", kUnsigned}, {"created_by", kString},
                            {"error", kString}};
  if (is_logged) fields.push_back({"deleted_rows", kUnsigned});
  return table_report(fields, segments, std::move(make));
}

namespace {

std::vector<Field> chunk_fields() {
  return {{"file", kString},  {"row_group", kUnsigned},      {"rows", kUnsigned},        {"column", kString},
          {"type", kString},  {"values", kSigned},           {"nulls", kUnsigned},       {"min", kMixed},
          {"max", kMixed},    {"compressed_bytes", kSigned}, {"raw_bytes", kSigned},     {"encodings", kString},
          {"codec", kString}, {"page_index", kBoolean},      {"bloom_filter", kBoolean}, {"statistics", kString}};
}

/// The table's type, by which views print a leaf, unless the files disagree.
const Type& shown_type(const LeafColumn& column, const parquet::Leaf& leaf) {
  return column.type.kind == Kind::kUnreadable ? leaf.type : column.type;
}

std::vector<Cell> chunk_cells(const table::DataFile& file, const parquet::Footer& footer, size_t group, size_t leaf,
                              const LeafColumn& column) {
  const parquet::Leaf& stored = footer.schema->leaves[leaf];
  std::vector<Cell> cells{file.name(), group, footer.row_groups[group].rows, column.name, type_name(stored.type)};
  try {
    const parquet::Chunk chunk = footer.chunk(group, leaf);
    const Type& type = shown_type(column, stored);
    const GroupRange range = chunk_range(footer, group, leaf, chunk, type);
    cells.insert(cells.end(), {chunk.value_count, parquet::trusted_null_count(footer, leaf, chunk),
                               Cell(type, range.min), Cell(type, range.max), chunk.compressed_size,
                               chunk.uncompressed_size, encoding_names(chunk.encodings), parquet::name_of(chunk.codec),
                               chunk.column_index.size > 0, chunk.bloom_filter.offset > 0, statistics_remark(range)});
  } catch (const Error& error) {
    cells.resize(chunk_fields().size() - 1);
    cells.emplace_back(statistics_remark(unreadable_range(footer, group, error)));
  }
  return cells;
}

}  // namespace

exec::RowsPtr row_group_report(const IoContext& io, std::shared_ptr<const SelectedGroups> groups) {
  // A segment loads its footers in turn, so remote ones would wait for each other.
  const size_t segment_chunks = groups->snapshot->store->costs().remote ? 1 : 512;
  struct Start {
    size_t file = 0;
    size_t group = 0;  ///< Among the file's that are selected.

    bool operator==(const Start&) const = default;
  };
  std::vector<Start> starts;
  size_t chunks = segment_chunks;
  for (size_t file = 0; file < groups->files.size(); ++file) {
    for (size_t group = 0; group < groups->files[file].row_groups.size(); ++group) {
      if (chunks >= segment_chunks) {
        starts.push_back({file, group});
        chunks = 0;
      }
      chunks += groups->files[file].schema->leaves.size();
    }
  }
  const size_t segments = starts.size();
  starts.push_back({groups->files.size(), 0});
  LeafColumns leaves(io, *groups);
  auto make = [groups = std::move(groups), columns = std::move(leaves), starts = std::move(starts)](
                  const IoContext& reader, size_t part, const AddRow& add) {
    const Start end = starts[part + 1];
    for (Start next = starts[part]; next != end;) {
      const SelectedFile& file = groups->files[next.file];
      const size_t past = next.file == end.file ? end.group : file.row_groups.size();
      const auto footer = next.group < past ? groups->footer(reader, file) : nullptr;
      for (; next.group < past; ++next.group) {
        const std::vector<size_t>& places = columns.of_file(file);
        for (size_t leaf = 0; leaf < places.size(); ++leaf)
          add(chunk_cells(*file.file, *footer, file.row_groups[next.group], leaf, columns.all()[places[leaf]]));
      }
      if (next.file < end.file) next = {next.file + 1, 0};
    }
  };
  return table_report(chunk_fields(), segments, std::move(make));
}

}  // namespace parquetfs::views
