#include "core/scan/read/bands.h"

#include <algorithm>

#include "core/parquet/read/column_reader.h"
#include "core/value/packed_column.h"

namespace parquetfs::scan {
namespace {

/// For the pages of a row group whose columns are all read at once.
constexpr Share kSideBySide{2};
/// For the bands that all threads have in hand.
constexpr Share kBandsInHand{8};

/// About what reading a chunk holds at any moment: a page, the dictionary, and the readers of a few threads.
uint64_t working_bytes(const parquet::Footer& footer, size_t row_group, uint32_t leaf) {
  constexpr uint64_t kReaderBytes = 4096;
  constexpr uint64_t kUsualPage = uint64_t{1} << 20;
  const parquet::Chunk chunk = footer.chunk(row_group, leaf);
  const auto size = static_cast<uint64_t>(std::clamp<int64_t>(chunk.uncompressed_size, 0, INT32_MAX));
  const uint64_t page = chunk.data_page_count ? size / *chunk.data_page_count : std::min(size, kUsualPage);
  // A dictionary of text holds a view of each entry beside its bytes.
  const bool is_text = footer.schema->leaves[leaf].type.storage() == Storage::kBytes;
  return kReaderBytes + (is_text && chunk.lists(parquet::Encoding::kRleDictionary) ? 2 * page : page);
}

bool is_cut_between_fields(const parquet::Binding& binding) {
  constexpr uint32_t kWideStruct = 32;
  // A field's default holds only where its struct is not null, so the two are read together.
  const auto has_default = [](const parquet::Binding& field) { return field.default_value != nullptr; };
  return !binding.is_missing() && binding.type->kind == Kind::kStruct && binding.stored->kind == Kind::kStruct &&
         binding.shape->leaf_count >= kWideStruct && std::ranges::none_of(binding.children, has_default);
}

}  // namespace

bool Bands::are_needed(const IoContext& io, const PlannedGroup& group, const parquet::Footer& footer) {
  uint64_t bytes = 0;
  return std::ranges::any_of(group.rules->bound->output_leaves, [&](uint32_t leaf) {
    bytes += working_bytes(footer, group.number, leaf);
    return bytes > io.budget().share(kSideBySide);
  });
}

bool Bands::take(const ColumnRef& ref, const BoundColumn& bound) {
  return ref.origin == ColumnRef::Origin::kStored && !bound.binding.is_missing() && !bound.member && bound.rest.empty();
}

Bands::Bands(const IoContext& io, const Query& query, const PlannedGroup& group, const parquet::Footer& footer)
    : query_(query), group_(group) {
  const std::vector<BoundColumn>& bound = group.rules->bound->columns;
  parts_.reserve(group.breadth());
  for (size_t i = 0; i < bound.size(); ++i) {
    if (take(query.columns[i], bound[i])) add_parts(i, {}, bound[i].binding);
  }
  cut(io.budget().share(kBandsInHand) / io.pool().width(), footer);
}

void Bands::add_parts(size_t column, std::vector<uint32_t> fields, const parquet::Binding& binding) {
  if (!is_cut_between_fields(binding)) return parts_.push_back({&binding, column, std::move(fields)});
  frames_.push_back({&no_fields_, binding.stored, binding.shape});
  parts_.push_back({&frames_.back(), column, fields, /*is_frame=*/true});
  for (fields.push_back(0); fields.back() < binding.children.size(); ++fields.back()) {
    add_parts(column, fields, binding.children[fields.back()]);
  }
}

void Bands::cut(uint64_t band_bytes, const parquet::Footer& footer) {
  constexpr size_t kFewestParts = 8;
  constexpr size_t kMostParts = 128;
  const auto is_full = [&](const Band& band) {
    return band.parts.size() >= (band.working_bytes < band_bytes ? kMostParts : kFewestParts);
  };
  std::vector<uint32_t> leaves;
  for (const Part& part : parts_) {
    if (bands_.empty() || is_full(bands_.back())) bands_.push_back({{&part, size_t{0}}});
    Band& band = bands_.back();
    band.parts = {band.parts.data(), band.parts.size() + 1};
    leaves.clear();
    part.binding->collect_leaves(leaves);
    for (const uint32_t leaf : leaves) band.working_bytes += working_bytes(footer, group_.number, leaf);
    band.leaves.insert(band.leaves.end(), leaves.begin(), leaves.end());
  }
  for (Band& band : bands_) {
    std::ranges::sort(band.leaves);
    band.leaves.erase(std::ranges::unique(band.leaves).begin(), band.leaves.end());
  }
}

void Bands::pack(size_t band, const GroupSource& source, std::span<const parquet::RowSelection> runs,
                 const std::function<void(Buffer&)>& use) const {
  const auto& [parts, leaves, page_bytes] = bands_[band];
  // Where dictionaries stand for more text than this, reading side by side holds less.
  constexpr uint64_t kMostGrowth = 16;
  const uint64_t most_bytes = page_bytes + kMostGrowth * group_.batch_rows() * group_.row_bytes / bands_.size();

  const parquet::RowRange rows{runs.front().row(0), runs.back().row(runs.back().count - 1) + 1};
  parquet::RangeReader reader = source.reader.twin();
  const parquet::RowGroupPages pages = source.pages.apart(leaves);
  for (const uint32_t leaf : group_.rules->relied_on) {
    if (std::ranges::binary_search(leaves, leaf)) pages.rely_on_statistics({&leaf, 1});
  }
  pages.fetch(reader, leaves, rows);
  pages.prefetch(reader, leaves);
  std::vector<parquet::ColumnReader> readers;
  readers.reserve(parts.size());
  for (const Part& part : parts) readers.emplace_back(*part.binding, pages, reader, rows);

  Column column;
  Buffer block;
  for (const parquet::RowSelection& run : runs) {
    reader.io().check_stop();
    block.clear();
    for (parquet::ColumnReader& part : readers) {
      part.read(run, column);
      pack_column(column, most_bytes, block);
    }
    use(block);
  }
  reader.check_unchanged();
  source.pages.count_loads_of(pages);
}

void Bands::reset(std::span<Column> columns) const {
  for (const Part& part : parts_) {
    if (part.is_frame && part.fields.empty()) columns[part.column].reset(query_.columns[part.column].type());
  }
}

void Bands::unpack(size_t band, Buffer block, std::optional<std::span<const uint32_t>> slots,
                   std::span<Column> columns) const {
  const SharedBytes bytes = share(std::move(block));
  const char* cursor = bytes.view.data();
  Column whole;
  Column frame;
  for (const Part& part : bands_[band].parts) {
    Column* place = &columns[part.column];
    for (const uint32_t field : part.fields) place = &place->children[field];
    Column& out = part.is_frame ? frame : *place;
    Column& unpacked = slots ? whole : out;
    unpacked.reset(*part.binding->type);
    const bool has_text = unpack_column(cursor, unpacked);
    if (slots) value::take(whole, *slots, out);
    if (has_text) out.keep.push_back(bytes.owner);
    if (part.is_frame) {
      place->size = frame.size;
      place->valid.swap(frame.valid);
    }
  }
}

}  // namespace parquetfs::scan
