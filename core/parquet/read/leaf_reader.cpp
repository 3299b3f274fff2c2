#include "core/parquet/read/leaf_reader.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/parquet/read/null_slots.h"
#include "core/parquet/read/stored_values.h"

namespace parquetfs::parquet {
namespace {

/// Up to this many at once may be all that is wanted of a chunk.
constexpr size_t kFewSlots = 128;

template <typename T>
T null_filler() {
  if constexpr (std::is_same_v<T, std::string_view>) {
    static constexpr std::array<char, kPadding> kPadded{};
    return {kPadded.data(), 0};
  } else {
    return T{};
  }
}

void append_validity(const uint8_t* valid, size_t slots, bool has_nulls, Column& out) {
  if (has_nulls) {
    if (out.valid.empty()) out.valid.assign(out.size, 1);
    out.valid.append({valid, slots});
  } else if (!out.valid.empty()) {
    std::fill_n(out.valid.extend(slots), slots, 1);
  }
}

/// Calls `action` with a value of the C++ type that a storage holds.
template <typename Action>
void with_storage_type(Storage storage, Action action) {
  switch (storage) {
    case Storage::kInt128: return action(Int128{});
    case Storage::kDouble: return action(double{});
    case Storage::kBytes: return action(std::string_view{});
    default: return action(int64_t{});
  }
}

}  // namespace

PageValues::PageValues(ChunkPages& pages, RangeReader& reader)
    : pages_(pages),
      reader_(reader),
      leaf_(pages.format().leaf),
      carries_prefixes_(pages.format().faults.carried_prefixes && pages.chunk().lists(Encoding::kDeltaByteArray)) {}

void PageValues::open(const DataPage& page) {
  page_ = &page;
  decoded_ = position_ = 0;
  const std::string_view data = page.values.view;
  if (uses_dictionary(page.encoding)) {
    decoder_.reset();
    indices_ = data.empty() ? RleDecoder(data, 0) : RleDecoder(data.substr(1), static_cast<uint8_t>(data[0]));
  } else {
    start_decoder(data);
  }
}

void PageValues::start_decoder(std::string_view data) {
  decoder_ =
      make_decoder({page_->encoding, leaf_.physical, leaf_.type_length, data, page_->value_count,
                    pages_.format().max_bytes, carries_prefixes_ ? &previous_value_ : nullptr, page_->lazy.get()});
}

void PageValues::skip(size_t count) {
  position_ += count;
  if (carries_prefixes_) catch_up();
}

void PageValues::catch_up() {
  if (page_->encoding == Encoding::kPlain && leaf_.physical == Physical::kByteArray &&
      position_ - decoded_ > ByteArrayOffsets::kSpacing && pages_.is_shared()) {
    const size_t mark = position_ / ByteArrayOffsets::kSpacing;
    start_decoder(page_->byte_array_offsets.from(page_->values.view, page_->lazy.get(), mark));
    decoded_ = mark * ByteArrayOffsets::kSpacing;
  }
  if (decoder_) {
    decoder_->skip(position_ - decoded_);
  } else {
    indices_.skip(position_ - decoded_);
  }
  decoded_ = position_;
}

void PageValues::append(const uint8_t* valid, size_t slots, size_t present, Column& out) {
  if (slots == 0) return;
  if (decoded_ < position_) catch_up();
  decoded_ = position_ += present;
  if (!decoder_ && slots > kFewSlots) load_dictionary();
  if (!decoder_ && dictionary_ && (out.size == 0 || out.dictionary)) {
    if (!out.dictionary) out.dictionary = dictionary_;
    const auto entries = static_cast<uint32_t>(dictionary_->entries.size);
    uint32_t* indices = out.indices.extend(slots);
    indices_.read(present, indices, entries);
    spread_over_slots(indices, valid, slots, present, entries);
  } else {
    if (out.dictionary) out.flatten();
    with_storage_type(leaf_.type.storage(), [&]<typename T>(T) { append_values<T>(valid, slots, present, out); });
  }
  append_validity(valid, slots, present < slots, out);
  out.size += slots;
}

template <typename T>
void PageValues::append_values(const uint8_t* valid, size_t slots, size_t present, Column& out) {
  char* bytes = out.values.extend(slots * sizeof(T));
  T* values = reinterpret_cast<T*>(bytes);
  if (decoder_) {
    convert_stored(leaf_, decoder_->read(present, out.arena), present, bytes);
  } else if (present > 0) {
    scratch_.resize(present);
    indices_.read(present, scratch_.data(), UINT32_MAX);
    const T* entries = entries_for(scratch_).entries.data<T>();
    for (size_t i = 0; i < present; ++i) values[i] = entries[scratch_[i]];
  }
  spread_over_slots(values, valid, slots, present, null_filler<T>());
}

const Dictionary& PageValues::entries_for(std::span<const uint32_t> indices) {
  const size_t needed = size_t{std::ranges::max(indices)} + 1;
  if (!dictionary_ && !front_) {
    std::shared_ptr<const Dictionary> loaded = pages_.dictionary_front(reader_, needed);
    (loaded->entries.size > needed ? dictionary_ : front_) = std::move(loaded);
  }
  if (front_ && needed <= front_->entries.size) return *front_;
  load_dictionary();
  if (needed > dictionary_->entries.size) {
    corrupt("an index ({}) is outside the dictionary of {} values", needed - 1, dictionary_->entries.size);
  }
  return *dictionary_;
}

void PageValues::load_dictionary() {
  if (!dictionary_) dictionary_ = pages_.dictionary(reader_);
}

void keep_picked_slots(Column& column, size_t first, std::span<const uint32_t> picks) {
  column.size = first + picks.size();
  if (!column.valid.empty()) {
    keep_picked(column.valid.data() + first, picks);
    column.valid.resize(column.size);
  }
  if (column.dictionary) {
    keep_picked(column.indices.data() + first, picks);
    column.indices.resize(column.size);
    return;
  }
  with_storage_type(column.type->storage(), [&]<typename T>(T) {
    keep_picked(column.data<T>() + first, picks);
    column.values.resize(column.size * sizeof(T));
  });
}

namespace {

constexpr size_t kLevelsAtOnce = 4096;

/// With more rows than this between picks, finding each one beats decoding them all.
constexpr size_t kSparseGap = 48;

/// Where the page's levels end, or `rows` more rows do. Takes the rows that it passed from `rows`.
size_t end_of_rows(const DataPage& page, size_t level, uint64_t& rows) {
  constexpr size_t kBlock = 64;
  const uint8_t* repetitions = page.repetitions.data();
  for (; rows >= kBlock && page.value_count - level >= kBlock; level += kBlock) {
    rows -= count_level(repetitions + level, kBlock, 0);
  }
  for (; level < page.value_count && (rows > 0 || repetitions[level] != 0); ++level) {
    rows -= repetitions[level] == 0 ? 1 : 0;
  }
  return level;
}

}  // namespace

LeafReader::LeafReader(ChunkPages& pages, RangeReader& reader, Wanted wanted)
    : pages_(pages), reader_(reader), leaf_(pages.format().leaf), wanted_(wanted) {
  if (wanted.values) values_.emplace(pages, reader);
}

void LeafReader::read(const RowSelection& rows, Column& out) {
  out.reset(leaf_.type);
  earlier_pages_.clear();
  page_has_output_ = false;
  values_in_read_ = 0;
  levels_.definitions.clear();
  levels_.repetitions.clear();
  try {
    if (rows.picks == nullptr) {
      seek(rows.first);
      advance(rows.count, &out);
    } else if (leaf_.max_repetition == 0) {
      read_picked_flat(rows, out);
    } else {
      read_picked_runs(rows, out);
    }
  } catch (Error& error) {
    if (page_.data && !error.has_position()) error.at(fmt::format("page {}", page_.number));
    throw error.in_column(leaf_.name());
  }
}

void LeafReader::read_picked_flat(const RowSelection& rows, Column& out) {
  for (std::span<const uint32_t> rest(rows.picks, rows.count); !rest.empty();) {
    seek(rows.first + rest[0]);
    const auto in_page =
        std::ranges::partition_point(rest, [&](uint32_t pick) { return rows.first + pick < page_.rows.end; });
    const std::span<const uint32_t> picks(rest.begin(), in_page);
    rest = rest.subspan(picks.size());

    const size_t span = picks.back() - picks.front() + 1;
    if (span > picks.size() * kSparseGap) {
      for (const uint32_t pick : picks) {
        advance_flat(rows.first + pick - row_, nullptr);
        advance_flat(1, &out);
      }
      continue;
    }
    advance_flat(span, &out);
    if (values_) keep_picked_slots(out, out.size - span, picks);
    if (wanted_.levels) {
      Array<uint8_t>& definitions = levels_.definitions;
      keep_picked(definitions.end() - span, picks);
      definitions.resize(definitions.size() - span + picks.size());
    }
  }
}

void LeafReader::read_picked_runs(const RowSelection& rows, Column& out) {
  for (size_t begin = 0, end = 0; begin < rows.count; begin = end) {
    end = begin + 1;
    while (end < rows.count && rows.picks[end] == rows.picks[end - 1] + 1) ++end;
    seek(rows.row(begin));
    advance_repeated(end - begin, &out);
  }
}

void LeafReader::seek(uint64_t row) {
  if (values_ && values_->needs_every_page()) {
    while (row >= page_.rows.end) {
      if (page_.data) advance(page_.rows.end - row_, nullptr);
      if (row >= page_.rows.end && row_ == page_.rows.end && !enter_next_page()) corrupt("row {} is missing", row);
    }
  } else if (row >= page_.rows.end) {
    enter(pages_.page_of_row(reader_, row, wanted_.rows));
  }
  advance(row - row_, nullptr);
}

void LeafReader::enter(ChunkPages::Page page) {
  if (std::exchange(page_has_output_, false)) earlier_pages_.push_back(std::move(page_.data));
  page_ = std::move(page);
  row_ = page_.rows.begin;
  level_ = 0;
  if (leaf_.max_repetition == 0 && leaf_.max_definition > 0) {
    flat_definitions_ =
        RleDecoder(page_.data->packed_definitions.view, static_cast<int>(std::bit_width(leaf_.max_definition)));
  }
  if (values_) values_->open(*page_.data);
}

bool LeafReader::enter_next_page() {
  std::optional<ChunkPages::Page> next = pages_.page(reader_, page_.data ? page_.number + 1 : 0, wanted_.rows);
  if (next) enter(std::move(*next));
  return next.has_value();
}

void LeafReader::advance(uint64_t rows, Column* out) {
  if (leaf_.max_repetition == 0) {
    advance_flat(rows, out);
  } else {
    advance_repeated(rows, out);
  }
}

void LeafReader::advance_flat(uint64_t rows, Column* out) {
  while (rows > 0) {
    if (row_ == page_.rows.end && !enter_next_page()) corrupt("row {} is missing", row_);
    const size_t count = std::min({rows, page_.rows.end - row_, uint64_t{kLevelsAtOnce}});
    consume_flat(count, out);
    row_ += count;
    rows -= count;
  }
}

void LeafReader::advance_repeated(uint64_t rows, Column* out) {
  constexpr size_t kBytesForValue = 24;
  do {
    const DataPage& page = *page_.data;
    const uint64_t rows_before = rows;
    const size_t begin = level_;
    level_ = end_of_rows(page, begin, rows);
    row_ += rows_before - rows;
    const size_t count = level_ - begin;
    if (out != nullptr) {
      values_in_read_ += count;
      if (values_in_read_ > pages_.format().max_bytes / kBytesForValue) {
        past_limit("a few rows hold {} values, more than the budget can: raise --memory", values_in_read_);
      }
      if (wanted_.levels) {
        levels_.repetitions.append({page.repetitions.data() + begin, count});
        levels_.definitions.append({page.definitions.data() + begin, count});
      }
    }
    consume_values(page.definitions.data() + begin, count, out);
    if (level_ < page.value_count || (rows == 0 && pages_.ends_with_row(reader_, page_.number))) return;
  } while (enter_next_page());
  if (rows > 0) corrupt("row {} is missing", row_);
}

void LeafReader::consume_flat(size_t count, Column* out) {
  const bool keeps_levels = wanted_.levels && out != nullptr;
  Array<uint8_t>& definitions = levels_.definitions;
  if (leaf_.max_definition == 0 || flat_definitions_.skip_run_of(leaf_.max_definition, count)) {
    if (keeps_levels) std::fill_n(definitions.extend(count), count, leaf_.max_definition);
    consume_values(nullptr, count, out);
    return;
  }
  uint8_t* read = definitions.extend(count);
  flat_definitions_.read(count, read, leaf_.max_definition + 1U);
  consume_values(read, count, out);
  if (!keeps_levels) definitions.resize(definitions.size() - count);
}

void LeafReader::consume_values(const uint8_t* definitions, size_t count, Column* out) {
  if (!values_) return;
  const uint8_t defined = leaf_.max_definition;
  const size_t present = definitions != nullptr ? count_level(definitions, count, defined) : count;
  if (out == nullptr) return values_->skip(present);

  page_has_output_ = true;
  const size_t first = out->size;
  if (present == count || (defined == 1 && wanted_.exists_from == 0)) {
    values_->append(definitions, count, present, *out);
  } else {
    const size_t slots = find_valid_slots(definitions, count);
    values_->append(valid_.data(), slots, present, *out);
  }
  pages_.audit().check(page_.number, *out, first);
}

size_t LeafReader::find_valid_slots(const uint8_t* definitions, size_t count) {
  const uint8_t defined = leaf_.max_definition;
  valid_.resize(count);
  uint8_t* valid = valid_.data();
  const uint8_t exists_from = wanted_.exists_from;
  size_t slots = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint8_t level = definitions[i];
    valid[slots] = level == defined ? 1 : 0;
    slots += level >= exists_from ? 1 : 0;
  }
  return slots;
}

}  // namespace parquetfs::parquet
