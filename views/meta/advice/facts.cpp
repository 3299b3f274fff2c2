#include <algorithm>

#include "core/base/parallel.h"
#include "core/parquet/meta/statistics.h"
#include "views/meta/advice/advice.h"
#include "views/meta/table/column_ranges.h"

namespace parquetfs::views {
namespace {

constexpr uint64_t kUsualPageBytes = uint64_t{1} << 20;
/// Writers leave out the bounds of longer values on purpose.
constexpr int64_t kLongestBoundedValue = 1024;

bool lacks_bounds(const parquet::Footer& footer, size_t leaf, const parquet::Chunk& chunk) {
  const parquet::Leaf& column = footer.schema->leaves[leaf];
  const Kind kind = column.type.kind;
  const bool has_order = !column.type.int96 && !column.unknown_annotation && kind != Kind::kInterval &&
                         kind != Kind::kGeometry && kind != Kind::kUnreadable;
  if (!has_order || column.max_repetition > 0) return false;
  if (chunk.uncompressed_size / kLongestBoundedValue > chunk.value_count) return false;
  // Statistics with no usable bounds are what NaN leaves behind, in a rewrite too.
  if (kind == Kind::kFloat && (chunk.statistics.null_count || chunk.statistics.names_a_value())) return false;
  const Bounds bounds = parquet::chunk_bounds(footer, leaf, chunk);
  return bounds.may_have_value && is_null(bounds.min);
}

bool has_fallen_back(const parquet::Chunk& chunk) {
  const bool has_dictionary =
      chunk.lists(parquet::Encoding::kPlainDictionary) || chunk.lists(parquet::Encoding::kRleDictionary);
  return has_dictionary && !chunk.is_all_dictionary();
}

/// Empty for a chunk whose key is missing, denied or wrong.
std::optional<parquet::Chunk> unlocked_chunk(const parquet::Footer& footer, const ChunkRef& place) {
  try {
    const parquet::Chunk chunk = footer.chunk(place.row_group, place.leaf);
    return chunk.is_locked() ? std::nullopt : std::optional(chunk);
  } catch (const Error& error) {
    if (error.fault() != Fault::kRefused) throw;
    return std::nullopt;
  }
}

/// Returns the chunk's bytes.
uint64_t note_chunk(ColumnFacts& column, const parquet::Footer& footer, const ChunkRef& place,
                    const parquet::Chunk& chunk) {
  const uint64_t bytes = std::min(static_cast<uint64_t>(chunk.compressed_size), footer.file_size);
  const auto count_in = [&](ChunkTally& tally) {
    if (tally.count++ == 0) tally.first = place;
    tally.bytes += bytes;
  };
  const bool is_int96 = footer.schema->leaves[place.leaf].type.int96;
  const uint64_t pages = chunk.data_page_count.value_or(1 + bytes / kUsualPageBytes);
  count_in(column.chunks);
  if (is_int96) count_in(column.int96);
  if (chunk.codec == parquet::Codec::kUncompressed) count_in(column.uncompressed);
  if (lacks_bounds(footer, place.leaf, chunk)) count_in(column.unbounded);
  if (pages > 2 && chunk.offset_index.size == 0) count_in(column.unindexed);
  if (has_fallen_back(chunk)) count_in(column.fallen_back);
  if (chunk.bloom_filter.offset != 0) column.bloom_filters.push_back(place);
  column.values +=
      static_cast<uint64_t>(chunk.value_count) - parquet::trusted_null_count(footer, place.leaf, chunk).value_or(0);
  return bytes;
}

void note_declared_order(TableFacts& facts, const parquet::Footer& footer, const parquet::RowGroup& group) {
  std::vector<SortKey> order;
  for (const parquet::SortingColumn& key : group.sorting) {
    const auto leaf = static_cast<size_t>(key.leaf);
    if (leaf >= footer.schema->leaves.size()) break;
    order.push_back({footer.schema->leaves[leaf].name(), key.descending});
  }
  if (facts.row_groups > 0) order.erase(std::ranges::mismatch(order, facts.declared_order).in1, order.end());
  facts.declared_order = std::move(order);
}

void note_row_group(TableFacts& facts, const parquet::Footer& footer, ChunkRef place,
                    const std::vector<size_t>& columns) {
  const parquet::RowGroup& group = footer.row_groups[place.row_group];
  uint64_t bytes = 0;
  for (; place.leaf < columns.size(); ++place.leaf) {
    if (const auto chunk = unlocked_chunk(footer, place))
      bytes += note_chunk(facts.columns[columns[place.leaf]], footer, place, *chunk);
  }
  note_declared_order(facts, footer, group);
  ++facts.row_groups;
  facts.rows += group.rows;
  facts.page_bytes += bytes;
  facts.largest_group_rows = std::max(facts.largest_group_rows, group.rows);
  facts.largest_group_bytes = std::max(facts.largest_group_bytes, bytes);
}

void note_ranges(ColumnFacts& column, const ColumnRanges& ranges) {
  if (column.repeated || column.type.kind == Kind::kUnreadable) return;
  const GroupRange* lowest = nullptr;
  const GroupRange* highest = nullptr;
  for (const GroupRange& range : ranges.ranges) {
    if (!range.is_known()) continue;
    if (lowest == nullptr || std::is_lt(compare(column.type, range.min, lowest->min))) lowest = &range;
    if (highest == nullptr || std::is_gt(compare(column.type, range.max, highest->max))) highest = &range;
  }
  if (lowest == nullptr || lowest->min == highest->max) return;
  column.overlap = overlap(ranges);
  column.descends = highest < lowest;
  column.counts_rows = column.type.kind == Kind::kInt &&
                       std::get<Int128>(highest->max) - std::get<Int128>(lowest->min) + 1 == Int128{column.values};
}

}  // namespace

TableFacts::TableFacts(const IoContext& io, const SelectedGroups& selected) : groups(&selected) {
  const LeafColumns leaves(io, selected);
  for (const LeafColumn& leaf : leaves.all()) {
    if (!leaf.partition) columns.push_back({leaf});
  }
  std::vector<uint64_t> group_rows;
  table::FooterCursor footers = selected.footers(io);
  for (size_t i = 0; i < selected.files.size(); ++i) {
    const SelectedFile& file = selected.files[i];
    if (file.failure) continue;
    files.push_back(file.file);
    file_bytes += file.file->size();
    const parquet::Footer& footer = footers.at(i);
    for (const size_t group : file.row_groups) {
      io.check_stop();
      if (footer.row_groups[group].rows == 0) continue;
      group_rows.push_back(footer.row_groups[group].rows);
      try {
        note_row_group(*this, footer, {&file, group}, leaves.of_file(file));
      } catch (Error& error) {
        error.in_file(file.file->path());
        throw;
      }
    }
  }
  std::ranges::sort(group_rows);
  if (!group_rows.empty()) median_group_rows = group_rows[group_rows.size() / 2];
  size_t next = 0;
  visit_column_ranges(io, selected, leaves, columns.size(),
                      sample_row_groups(row_group_count(selected), columns.size()),
                      [&](const ColumnRanges& ranges) { note_ranges(columns[next++], ranges); });
}

bool TableFacts::is_clustered(const ColumnFacts& column) const {
  if (!column.overlap || row_groups < 2) return false;
  return *column.overlap <= 0.35 || *column.overlap * static_cast<double>(row_groups) < 1.5;
}

}  // namespace parquetfs::views
