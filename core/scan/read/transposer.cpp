#include "core/scan/read/transposer.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <optional>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/exec/spill.h"
#include "core/parquet/read/column_reader.h"

namespace parquetfs::scan {

namespace {

// A packed column is its number of slots, its validity, and then its offsets and children or its values. Text is all
// the sizes and then all the bytes. Only the process that packed it reads it, so nothing is checked.

template <typename T>
void pack_array(const Array<T>& array, Buffer& out) {
  const auto size = static_cast<uint64_t>(array.size());
  char* to = out.extend(sizeof size + size * sizeof(T));
  store(to, size);
  if (size > 0) std::memcpy(to + sizeof size, array.data(), size * sizeof(T));
}

template <typename T>
void unpack_array(const char*& cursor, Array<T>& array) {
  const auto size = load<uint64_t>(cursor);
  cursor += sizeof size;
  if (size == 0) return array.clear();
  array.resize(size);
  std::memcpy(array.data(), cursor, size * sizeof(T));
  cursor += size * sizeof(T);
}

/// Throws rather than let `out` pass `most_bytes`, since a dictionary can stand for any amount of text.
void pack_texts(std::span<const std::string_view> texts, size_t most_bytes, Buffer& out) {
  size_t total = 0;
  for (const std::string_view text : texts) total += text.size();
  if (out.size() + total > most_bytes) past_limit("its text is far longer than its pages");
  char* sizes = out.extend(texts.size() * sizeof(uint32_t) + total);
  char* bytes = sizes + texts.size() * sizeof(uint32_t);
  for (const std::string_view text : texts) {
    store(std::exchange(sizes, sizes + sizeof(uint32_t)), static_cast<uint32_t>(text.size()));
    bytes = std::ranges::copy(text, bytes).out;
  }
}

void pack_column(Column& column, size_t most_bytes, Buffer& out) {
  store(out.extend(sizeof(uint32_t)), static_cast<uint32_t>(column.size));
  pack_array(column.valid, out);
  if (column.type->is_nested()) {
    pack_array(column.offsets, out);
    for (Column& child : column.children) pack_column(child, most_bytes, out);
    return;
  }
  column.flatten();
  const Storage storage = column.type->storage();
  if (storage == Storage::kBytes) return pack_texts({column.data<std::string_view>(), column.size}, most_bytes, out);
  out.append({column.values.data(), column.size * width_of(storage)});
}

/// `out` is freshly reset. Returns whether it points into the packed bytes.
bool unpack_column(const char*& cursor, Column& out) {
  out.size = load<uint32_t>(std::exchange(cursor, cursor + sizeof(uint32_t)));
  unpack_array(cursor, out.valid);
  if (out.type->is_nested()) {
    unpack_array(cursor, out.offsets);
    bool has_text = false;
    for (Column& child : out.children) has_text |= unpack_column(cursor, child);
    return has_text;
  }
  const Storage storage = out.type->storage();
  out.values.resize(out.size * width_of(storage));
  if (storage != Storage::kBytes) {
    std::memcpy(out.values.data(), std::exchange(cursor, cursor + out.values.size()), out.values.size());
    return false;
  }
  const char* sizes = std::exchange(cursor, cursor + out.size * sizeof(uint32_t));
  for (size_t i = 0; i < out.size; ++i) {
    const auto size = load<uint32_t>(sizes + i * sizeof(uint32_t));
    out.data<std::string_view>()[i] = {std::exchange(cursor, cursor + size), size};
  }
  return true;
}

/// Fewer columns are always read side by side.
constexpr size_t kFewestTransposed = 256;
constexpr Share kSideBySide{2};
/// For the bands that all threads have in hand.
constexpr Share kBands{8};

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

class BandedGroup final : public TransposedGroup {
 public:
  BandedGroup(const IoContext& io, const Query& query, const PlannedGroup& group, const parquet::Footer& footer)
      : query_(query), group_(group), has_(query.columns.size()) {
    for (size_t i = 0; i < has_.size(); ++i) {
      const BoundColumn& bound = group.rules->bound->columns[i];
      has_[i] = query.columns[i].origin == ColumnRef::Origin::kStored && !bound.binding.is_missing() && !bound.member &&
                bound.rest.empty();
      if (has_[i]) add_parts(i, {}, bound.binding);
    }
    cut_bands(io, footer);
    const bool may_want_little = !group.rules->undecided.empty() || query.limit.take != Limit::Take::kAll;
    passes_left_ = may_want_little || group.rows <= kPassesBeforeSpilling * stripe_rows_ ? kPassesBeforeSpilling : 0;
  }

  bool has(size_t column) const override { return has_[column]; }

  bool read(const GroupSource& source, const parquet::RowSelection& rows, std::span<Column> columns) override {
    if (has_failed_) return false;
    try {
      for (size_t i = 0; i < has_.size(); ++i) {
        if (has_[i]) columns[i].reset(query_.columns[i].type());
      }
      // A table's first rows should not wait for a whole window.
      const bool is_first_look = rows.first == 0 && group_.rows > kStripesWorthALook * stripe_rows_;
      if (is_first_look || passes_left_-- > 0) {
        read_directly(source, rows, columns);
      } else {
        read_stripe(*window_of(source, rows.first), rows, columns);
      }
      return true;
    } catch (const Error& error) {
      if (!error.is_lasting() && error.fault() != Fault::kIo) throw;
      if (!has_failed_.exchange(true) && !error.is_lasting()) {
        log(LogLevel::kWarning, fmt::format("a wide table may pass --memory: {}", error.what()));
      }
      return false;
    }
  }

 private:
  static constexpr int64_t kPassesBeforeSpilling = 2;
  static constexpr uint64_t kStripesWorthALook = 64;
  /// Most writers end a page after this many.
  static constexpr uint64_t kWindowRows = 20'000;

  /// A column, or a part of a struct that is too wide for one band.
  struct Part {
    const parquet::Binding* binding = nullptr;
    size_t column = 0;
    std::vector<uint32_t> fields;  ///< The way down from the column.
    bool is_frame = false;         ///< Only the nulls of a struct whose fields are parts of their own.
  };

  struct Band {
    std::span<const Part> parts;
    std::vector<uint32_t> leaves;  ///< Ascending.
    size_t most_block_bytes = 0;
  };

  struct Window {
    explicit Window(const IoContext& io) : file(exec::spill_folder(io.options())) {}

    exec::SpillFile file;
    parquet::RowRange rows;
    Array<exec::SpillRange> blocks;  ///< By stripe, then by band.
  };

  void add_parts(size_t column, std::vector<uint32_t> fields, const parquet::Binding& binding) {
    constexpr uint32_t kWideStruct = 32;
    // A field's default holds only where its struct is not null, so the two are read together.
    const auto has_default = [](const parquet::Binding& field) { return field.default_value != nullptr; };
    if (binding.is_missing() || binding.type->kind != Kind::kStruct || binding.stored->kind != Kind::kStruct ||
        binding.shape->leaf_count < kWideStruct || std::ranges::any_of(binding.children, has_default)) {
      return parts_.push_back({&binding, column, std::move(fields)});
    }
    frames_.push_back({&no_fields_, binding.stored, binding.shape});
    parts_.push_back({&frames_.back(), column, fields, true});
    for (fields.push_back(0); fields.back() < binding.children.size(); ++fields.back()) {
      add_parts(column, fields, binding.children[fields.back()]);
    }
  }

  void cut_bands(const IoContext& io, const parquet::Footer& footer) {
    constexpr size_t kFewestParts = 8;
    constexpr size_t kMostParts = 128;
    // Text may be this many times what the footer led the plan to expect.
    constexpr size_t kMostGrowth = 16;
    const uint64_t room = io.budget().share(kBands) / io.pool().width();
    for (std::span<const Part> rest = parts_; !rest.empty();) {
      Band& band = bands_.emplace_back();
      size_t count = 0;
      for (uint64_t bytes = 0; count < std::min(rest.size(), kMostParts) && (count < kFewestParts || bytes < room);) {
        const size_t known = band.leaves.size();
        rest[count++].binding->collect_leaves(band.leaves);
        for (const uint32_t leaf : std::span(band.leaves).subspan(known)) {
          bytes += working_bytes(footer, group_.number, leaf);
        }
      }
      std::ranges::sort(band.leaves);
      band.leaves.erase(std::ranges::unique(band.leaves).begin(), band.leaves.end());
      band.parts = rest.first(count);
      rest = rest.subspan(count);
    }
    const size_t usual = stripe_rows_ * group_.row_bytes / std::max<size_t>(bands_.size(), 1);
    for (Band& band : bands_) band.most_block_bytes = std::max<size_t>(kMostGrowth * usual, room);
  }

  /// The band's block for each of some runs of rows, which ascend within `all`.
  template <typename Take>
  void pack_band(const GroupSource& source, const Band& band, parquet::RowRange all,
                 std::span<const parquet::RowSelection> runs, Take take) const {
    parquet::RangeReader reader = source.reader.twin();
    const parquet::RowGroupPages pages = source.pages.apart(band.leaves);
    std::vector<uint32_t> relied_on;
    std::ranges::set_intersection(group_.rules->relied_on, band.leaves, std::back_inserter(relied_on));
    pages.rely_on_statistics(relied_on);
    pages.fetch(reader, band.leaves, all);
    pages.prefetch(reader, band.leaves);
    std::vector<parquet::ColumnReader> readers;
    readers.reserve(band.parts.size());
    for (const Part& part : band.parts) readers.emplace_back(*part.binding, pages, reader, all);
    Column column;
    Buffer block;
    for (const parquet::RowSelection& run : runs) {
      reader.io().check_stop();
      block.clear();
      for (parquet::ColumnReader& part : readers) {
        part.read(run, column);
        pack_column(column, band.most_block_bytes, block);
      }
      take(block);
    }
    reader.check_unchanged();
    source.pages.count_loads_of(pages);
  }

  /// With `slots`, takes only those of the block's rows.
  static void unpack_band(const Band& band, Buffer packed, std::optional<std::span<const uint32_t>> slots,
                          std::span<Column> columns) {
    const SharedBytes block = share(std::move(packed));
    const char* cursor = block.view.data();
    Column whole;
    Column picked;
    for (const Part& part : band.parts) {
      Column* place = &columns[part.column];
      for (const uint32_t field : part.fields) place = &place->children[field];
      Column& out = part.is_frame ? picked : *place;
      Column& unpacked = slots ? whole : out;
      unpacked.reset(*part.binding->type);
      const bool has_text = unpack_column(cursor, unpacked);
      if (slots) take(whole, *slots, out);
      if (has_text) out.keep.push_back(block.owner);
      if (!part.is_frame) continue;
      place->size = picked.size;
      place->valid.swap(picked.valid);
    }
  }

  void read_directly(const GroupSource& source, const parquet::RowSelection& rows, std::span<Column> columns) const {
    const parquet::RowRange all{rows.row(0), rows.row(rows.count - 1) + 1};
    parallel_for(source.reader.io(), bands_.size(), [&](size_t i) {
      pack_band(source, bands_[i], all, {&rows, 1},
                [&](Buffer& block) { unpack_band(bands_[i], std::move(block), std::nullopt, columns); });
    });
  }

  void read_stripe(const Window& window, const parquet::RowSelection& rows, std::span<Column> columns) const {
    const uint64_t stripe = (rows.first - window.rows.begin) / stripe_rows_;
    const uint64_t first = window.rows.begin + stripe * stripe_rows_;
    std::vector<uint32_t> slots(rows.count);
    for (size_t i = 0; i < rows.count; ++i) slots[i] = static_cast<uint32_t>(rows.row(i) - first);
    const bool is_whole = rows.count == std::min(stripe_rows_, window.rows.end - first);
    for (size_t i = 0; i < bands_.size(); ++i) {
      const exec::SpillRange range = window.blocks[stripe * bands_.size() + i];
      Buffer block(range.end - range.begin);
      window.file.read_bytes(range.begin, block.data(), block.size());
      unpack_band(bands_[i], std::move(block),
                  is_whole ? std::nullopt : std::optional<std::span<const uint32_t>>(slots), columns);
    }
  }

  std::shared_ptr<const Window> window_of(const GroupSource& source, uint64_t row) {
    const Limit limit = query_.limit;
    const bool is_one_run =
        group_.rules->undecided.empty() && (limit.take == Limit::Take::kHead || limit.take == Limit::Take::kTail);
    const uint64_t wanted = is_one_run ? std::clamp<uint64_t>(limit.rows, 1, kWindowRows) : kWindowRows;
    const uint64_t size = (wanted + stripe_rows_ - 1) / stripe_rows_ * stripe_rows_;
    const uint64_t begin = row / size * size;
    const Lock lock(mutex_);
    for (const std::shared_ptr<const Window>& window : windows_) {
      if (window && window->rows.begin == begin) return window;
    }
    if (has_failed_) past_limit("another thread could not transpose it");
    windows_[1] = std::exchange(windows_[0], nullptr);
    return windows_[0] = transpose(source, {begin, std::min(begin + size, group_.rows)});
  }

  std::shared_ptr<const Window> transpose(const GroupSource& source, parquet::RowRange rows) const {
    std::vector<parquet::RowSelection> stripes;
    for (uint64_t row = rows.begin; row < rows.end; row += stripe_rows_) {
      stripes.push_back({row, std::min(stripe_rows_, rows.end - row)});
    }
    const auto window = std::make_shared<Window>(source.reader.io());
    window->rows = rows;
    window->blocks.resize(stripes.size() * bands_.size());
    parallel_for(source.reader.io(), bands_.size(), [&](size_t i) {
      size_t stripe = 0;
      pack_band(source, bands_[i], rows, stripes, [&](const Buffer& block) {
        window->blocks[stripe++ * bands_.size() + i] = window->file.append_bytes(view_of(block));
      });
    });
    return window;
  }

  const Query& query_;
  const PlannedGroup& group_;
  const uint64_t stripe_rows_ = group_.batch_rows();
  const Type no_fields_ = Type::of(Kind::kStruct);
  std::vector<bool> has_;
  std::deque<parquet::Binding> frames_;
  std::vector<Part> parts_;
  std::vector<Band> bands_;

  std::atomic<int64_t> passes_left_ = 0;  ///< How many more batches are read directly.
  std::atomic<bool> has_failed_ = false;
  Mutex mutex_;                                                              ///< Held while a window is made.
  std::array<std::shared_ptr<const Window>, 2> windows_ GUARDED_BY(mutex_);  ///< The latest first.
};

std::shared_ptr<TransposedGroup> transpose_if_needed(const IoContext& io, const Query& query, const PlannedGroup& group,
                                                     const parquet::Footer& footer) {
  uint64_t bytes = 0;
  for (const uint32_t leaf : group.rules->bound->output_leaves) {
    bytes += working_bytes(footer, group.number, leaf);
    if (bytes > io.budget().share(kSideBySide)) return std::make_shared<BandedGroup>(io, query, group, footer);
  }
  return nullptr;
}

}  // namespace

std::shared_ptr<TransposedGroup> Transposer::find(const IoContext& io, const Query& query, const PlannedGroup& group,
                                                  const parquet::Footer& footer) {
  if (group.rules->bound->output_leaves.size() < kFewestTransposed || !io.options().skipping) return nullptr;
  if (!group.is_sliced) return transpose_if_needed(io, query, group, footer);
  const Lock lock(mutex_);
  for (const auto& [known, transposed] : latest_) {
    if (known == &group) return transposed;
  }
  auto& slot = latest_[added_++ % latest_.size()];
  slot = {&group, transpose_if_needed(io, query, group, footer)};
  return slot.second;
}

}  // namespace parquetfs::scan
