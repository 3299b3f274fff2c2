#include "core/parquet/write/leaf_encoder.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "core/base/text.h"
#include "core/parquet/encoding/rle.h"
#include "core/parquet/meta/bloom_filter.h"
#include "core/parquet/write/shredder.h"

namespace parquetfs::parquet {
namespace {

/// Numbers the distinct values of a chunk in the order in which they first come.
template <typename T>
class DictionaryBuilder {
 public:
  explicit DictionaryBuilder(const LeafPlan& leaf);

  /// Writes the number of each value to `ids`.
  void encode(std::span<const T> values, uint32_t* ids);
  /// encode() for slots of a column, looking up each entry of the column's dictionary only once. False, with nothing
  /// done, if the column has no dictionary or that would not pay.
  bool encode_by_entry(const PresentSlots& slots, uint32_t* ids);
  /// `ids` without repeats. Good until the thread's next call.
  std::span<const uint32_t> distinct_among(const Array<uint32_t>& ids) const;

  const ValueList<T>& entries() const { return entries_; }
  size_t bytes_held() const { return entries_.bytes_held() + table_.size() * sizeof(Cell); }

 private:
  /// A value of up to eight bytes is told by its key alone; a longer one has its hash there.
  struct Cell {
    uint64_t key;
    uint32_t size;
    uint32_t id;
  };
  static constexpr uint32_t kNoId = UINT32_MAX;

  static Cell cell_for(T value);
  size_t home_of(Cell cell) const;
  uint32_t find_or_add(Cell cell, const T& value);
  uint32_t add(size_t place, Cell cell, const T& value);
  void resize_table(size_t size);

  ValueList<T> entries_;
  Array<Cell> table_;
  int shift_ = 0;
  std::weak_ptr<const Dictionary> source_;
  Array<uint32_t> ids_of_source_;
};

template <typename T>
DictionaryBuilder<T>::DictionaryBuilder(const LeafPlan& leaf) : entries_(leaf) {
  resize_table(64);
}

template <typename T>
inline auto DictionaryBuilder<T>::cell_for(T value) -> Cell {
  if constexpr (std::is_same_v<T, Word>) {
    return {value, sizeof(Word), kNoId};
  } else {
    const uint64_t key = value.size() <= sizeof(Word) ? leading_bytes(value) : XXH3_64bits(value.data(), value.size());
    return {key, static_cast<uint32_t>(value.size()), kNoId};
  }
}

template <typename T>
inline size_t DictionaryBuilder<T>::home_of(Cell cell) const {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  const uint64_t mixed = cell.key * kOdd;
  return (mixed ^ mixed >> 32) * kOdd >> shift_;
}

template <typename T>
[[gnu::always_inline]] inline uint32_t DictionaryBuilder<T>::find_or_add(Cell cell, const T& value) {
  for (size_t place = home_of(cell);; place = (place + 1) & (table_.size() - 1)) {
    const Cell& found = table_[place];
    if (found.key == cell.key && found.size == cell.size &&
        (cell.size <= sizeof(Word) || entries_[found.id] == value)) {
      return found.id;
    }
    if (found.id == kNoId) return add(place, cell, value);
  }
}

template <typename T>
[[gnu::noinline]] uint32_t DictionaryBuilder<T>::add(size_t place, Cell cell, const T& value) {
  cell.id = static_cast<uint32_t>(entries_.size());
  table_[place] = cell;
  entries_.append({&value, 1});
  if (2 * entries_.size() > table_.size()) resize_table(2 * table_.size());
  return cell.id;
}

template <typename T>
void DictionaryBuilder<T>::resize_table(size_t size) {
  Array<Cell> old;
  old.swap(table_);
  table_.assign(size, {.key = 1, .size = 0, .id = kNoId});  // No value of no bytes has this key.
  shift_ = std::countl_zero(size) + 1;
  for (const Cell& cell : old) {
    if (cell.id == kNoId) continue;
    size_t place = home_of(cell);
    while (table_[place].id != kNoId) place = (place + 1) & (size - 1);
    table_[place] = cell;
  }
}

template <typename T>
void DictionaryBuilder<T>::encode(std::span<const T> values, uint32_t* ids) {
  // The other columns push the table out of the cache between batches, so a block's cells are fetched ahead.
  std::array<Cell, 64> cells;
  for (size_t first = 0; first < values.size(); first += cells.size()) {
    const size_t count = std::min(cells.size(), values.size() - first);
    for (size_t i = 0; i < count; ++i) {
      cells[i] = cell_for(values[first + i]);
      __builtin_prefetch(&table_[home_of(cells[i])]);
    }
    for (size_t i = 0; i < count; ++i) ids[first + i] = find_or_add(cells[i], values[first + i]);
  }
}

template <typename T>
bool DictionaryBuilder<T>::encode_by_entry(const PresentSlots& slots, uint32_t* ids) {
  constexpr size_t kMostEntriesPerValue = 16;
  const Column& column = *slots.column;
  if (!column.dictionary) return false;
  const Column& source = column.dictionary->entries;
  if (source_.lock() != column.dictionary) {
    if (source.size > kMostEntriesPerValue * slots.count) return false;
    source_ = column.dictionary;
    ids_of_source_.assign(source.size + 1, kNoId);
  }
  for (size_t i = 0; i < slots.count; ++i) {
    const uint32_t entry = column.indices[slots[i]];
    uint32_t& id = ids_of_source_[entry];
    if (id == kNoId) id = find_or_add(cell_for(source.data<T>()[entry]), source.data<T>()[entry]);
    ids[i] = id;
  }
  return true;
}

template <typename T>
std::span<const uint32_t> DictionaryBuilder<T>::distinct_among(const Array<uint32_t>& ids) const {
  thread_local Array<uint8_t> flags;
  thread_local Array<uint32_t> found;
  flags.assign(entries_.size(), 1);
  found.resize(std::min(ids.size(), entries_.size() + 1));
  uint8_t* const is_new = flags.data();
  uint32_t* const distinct = found.data();
  size_t count = 0;
  for (const uint32_t id : ids) {
    distinct[count] = id;
    count += std::exchange(is_new[id], 0);
  }
  return {distinct, count};
}

template class DictionaryBuilder<Word>;
template class DictionaryBuilder<std::string_view>;

/// The PLAIN bytes past which a dictionary takes no more pages. The columns of a wide table share the memory.
size_t dictionary_limit(const WriterPlan& plan) {
  return std::clamp((size_t{16} << 20) / plan.leaves.size(), size_t{16} << 10, size_t{1} << 20);
}

/// Most text is ASCII, which shows in a word at a time.
bool is_text(std::string_view padded) {
  constexpr uint64_t kHighBits = 0x8080808080808080;
  for (size_t at = 0; at < padded.size(); at += sizeof(uint64_t)) {
    if ((leading_bytes(padded.substr(at)) & kHighBits) != 0) return is_valid_utf8(padded.substr(at));
  }
  return true;
}

/// The first page is kept as it comes, and decides whether the chunk gets a dictionary. Later pages go
/// straight into that, until one leaves it too large.
template <typename T>
class TypedLeafEncoder final : public LeafEncoder {
 public:
  TypedLeafEncoder(const WriterPlan& plan, const LeafPlan& leaf)
      : plan_(plan), leaf_(leaf), chunk_(leaf, plan.options.compression), values_(leaf) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (!leaf.categories.empty()) start_with_categories();
    }
  }

  void add(const Batch& batch, size_t first, size_t count) override {
    const size_t most_rows = std::max<size_t>(plan_.options.page_rows, 1);
    for (const size_t end = first + count; first < end;) {
      if (rows_ == most_rows || (rows_ > 0 && room_ == 0)) end_page(false);
      if (rows_ == 0) room_ = std::clamp<uint64_t>(plan_.options.page_size, 1, kLargestPage);
      const size_t taken = take_by_weight({&leaf_, 1}, batch, first, std::min(end - first, most_rows - rows_), room_);
      const bool ends_long = room_ == 0 && most_levels(leaf_, batch, first + taken - 1) > kLevelsOfLongRow;
      const size_t usual = ends_long ? taken - 1 : taken;
      if (usual > 0) add_values(shred(leaf_, batch, first, usual, levels_));
      rows_ += taken;
      if (ends_long) add_long_row(batch, first + usual);
      first += taken;
    }
  }

  EncodedChunk finish() override {
    end_page(true);
    if (dictionary_) end_dictionary();
    EncodedChunk chunk = chunk_.finish();
    chunk.layout.has_invalid_text = has_invalid_text_;
    if (leaf_.has_bloom_filter) chunk.bloom_filter = bloom_.finish(plan_.options.bloom_fpp);
    return chunk;
  }

  uint64_t bytes_held() const override {
    return chunk_.bytes_held() + levels_.definitions.size() + levels_.repetitions.size() + values_.bytes_held() +
           ids_.size() * sizeof(uint32_t) + (dictionary_ ? dictionary_->bytes_held() - categories_held_ : 0) +
           bloom_.bytes_held();
  }

 private:
  static constexpr uint64_t kLargestPage = uint64_t{1} << 30;
  static constexpr size_t kLevelsOfLongRow = size_t{1} << 17;

  void start_with_categories() {
    has_encoding_ = true;
    dictionary_ = std::make_unique<DictionaryBuilder<T>>(leaf_);
    Arena padded;
    uint32_t id = 0;
    for (const std::string& category : leaf_.categories) {
      const std::string_view value = padded.copy(category);
      dictionary_->encode({&value, 1}, &id);
    }
    categories_size_ = dictionary_->entries().plain_size();
    categories_held_ = dictionary_->bytes_held();
  }

  void add_values(const PresentSlots& slots) {
    if (slots.count == 0) return;
    if (!dictionary_) return values_.append(gather_values<T>(leaf_, slots));
    uint32_t* const ids = ids_.extend(slots.count);
    if (is_gathered_unchanged(leaf_) && dictionary_->encode_by_entry(slots, ids)) return;
    dictionary_->encode(gather_values<T>(leaf_, slots), ids);
  }

  /// A page holds whole rows. So that it does not hold a long one in several forms, the first piece decides the
  /// encoding.
  void add_long_row(const Batch& batch, size_t row) {
    const size_t most = levels_.count + most_levels(leaf_, batch, row);
    levels_.definitions.reserve(most);
    levels_.repetitions.reserve(most);
    shred_in_pieces(leaf_, batch, row, levels_, [&](const PresentSlots& slots) {
      add_values(slots);
      if (!has_encoding_) choose_encoding(false);
      if (dictionary_is_full() && leaf_.categories.empty()) make_page_plain(most);
      if (levels_.count > kLevelsOfLongRow) dictionary_ ? ids_.reserve(most) : values_.reserve(most);
    });
  }

  void make_page_plain(size_t most_values) {
    values_.reserve(most_values);
    for (const uint32_t id : ids_) {
      const T value = dictionary_->entries()[id];
      values_.append({&value, 1});
    }
    if (chunk_.data_pages() > 0) return end_dictionary();
    dictionary_.reset();
    ids_ = {};
  }

  bool dictionary_is_full() const {
    return dictionary_ && dictionary_->entries().plain_size() > categories_size_ + dictionary_limit(plan_);
  }

  void end_page(bool is_last) {
    if (!has_encoding_) choose_encoding(is_last);
    Buffer body;
    body.reserve(levels_.count / 2 + values_.plain_size() + ids_.size() * sizeof(uint32_t));
    append_levels(levels_.repetitions, leaf_.max_repetition, body);
    append_levels(levels_.definitions, leaf_.max_definition, body);
    PageFacts facts{.rows = rows_,
                    .values = levels_.count,
                    .nulls = levels_.count - values_.size() - ids_.size(),
                    .uses_dictionary = dictionary_ != nullptr};
    if (dictionary_) {
      append_dictionary_ids(ids_, dictionary_->entries().size(), body);
      // Numbers are compared faster than their repeats are found, and each NaN must be counted.
      const auto places = std::is_same_v<T, Word> ? std::span<const uint32_t>(ids_.data(), ids_.size())
                                                  : dictionary_->distinct_among(ids_);
      facts.bounds = page_bounds(leaf_, dictionary_->entries(), places);
      if (leaf_.has_bloom_filter && !leaf_.categories.empty()) add_to_bloom_filter(places);
    } else {
      append_plain(values_, body, true);
      facts.bounds = page_bounds(leaf_, values_, std::nullopt);
    }
    clear_page();
    chunk_.add_data_page(view_of(body), std::move(facts));
    if (dictionary_is_full()) end_dictionary();
  }

  /// Gives back what one huge row took.
  void clear_page() {
    if (dictionary_ || values_.plain_size() / 2 > plan_.options.page_size) values_ = ValueList<T>(leaf_);
    if (levels_.count > 2 * std::max<size_t>(plan_.options.page_size, kLevelsOfLongRow)) {
      ids_ = {};
      levels_ = {};
    }
    values_.clear();
    ids_.clear();
    levels_.definitions.clear();
    levels_.repetitions.clear();
    levels_.count = rows_ = 0;
  }

  void choose_encoding(bool is_last) {
    has_encoding_ = true;
    const size_t count = values_.size();
    if (leaf_.physical == Physical::kBoolean || (count == 0 && is_last)) return;
    dictionary_ = std::make_unique<DictionaryBuilder<T>>(leaf_);
    Array<T> values(count);
    for (size_t i = 0; i < count; ++i) values[i] = values_[i];
    dictionary_->encode({values.data(), count}, ids_.extend(count));
    if (dictionary_pays(is_last)) return values_.clear();
    dictionary_.reset();
    ids_ = {};
  }

  bool dictionary_pays(bool is_last) const {
    const ValueList<T>& entries = dictionary_->entries();
    const size_t count = values_.size();
    const size_t repeats = count - entries.size();
    if (is_last) return entries.plain_size() + count * dictionary_id_bits(entries.size()) / 8 < values_.plain_size();
    if (4 * repeats >= count) return true;
    if (repeats == 0) return false;
    // As with birthdays, a few repeats tell how many distinct values there are to come.
    const size_t distinct = count * count / (2 * repeats);
    return distinct * (entries.plain_size() / entries.size()) <= dictionary_limit(plan_) &&
           distinct / count * rows_ <= plan_.options.row_group_rows / 4;
  }

  void end_dictionary() {
    Buffer body;
    append_plain(dictionary_->entries(), body, leaf_.categories.empty());
    chunk_.add_dictionary_page(view_of(body), dictionary_->entries().size());
    dictionary_.reset();
    ids_ = {};
  }

  /// Every value of the chunk passes here, in a page or in the dictionary.
  void append_plain(const ValueList<T>& values, Buffer& body, bool are_all_used) {
    const size_t start = body.size();
    values.append_plain_to(body);
    if (leaf_.has_bloom_filter && are_all_used) bloom_.add_plain(view_of(body).substr(start), leaf_.width);
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (leaf_.type->kind != Kind::kString) return;
      for (size_t i = 0; i < values.size(); ++i) has_invalid_text_ |= !is_text(values[i]);
    }
  }

  /// Categories that no row has stay out of the filter.
  void add_to_bloom_filter(std::span<const uint32_t> places) {
    ValueList<T> used(leaf_);
    for (const uint32_t place : places) {
      const T value = dictionary_->entries()[place];
      used.append({&value, 1});
    }
    Buffer plain;
    append_plain(used, plain, true);
  }

  const WriterPlan& plan_;
  const LeafPlan& leaf_;
  ChunkBuilder chunk_;
  BloomBuilder bloom_;
  std::unique_ptr<DictionaryBuilder<T>> dictionary_;
  size_t categories_size_ = 0;  ///< This and the next: of what the dictionary started with.
  size_t categories_held_ = 0;
  bool has_encoding_ = false;  ///< Whether the chunk gets a dictionary has been decided.
  bool has_invalid_text_ = false;

  // The open page. Its values are in `ids_` while there is a dictionary.
  size_t rows_ = 0;
  uint64_t room_ = 0;
  PageLevels levels_;
  ValueList<T> values_;
  Array<uint32_t> ids_;
};

}  // namespace

std::unique_ptr<LeafEncoder> make_leaf_encoder(const WriterPlan& plan, const LeafPlan& leaf) {
  if (is_held_as_words(leaf)) return std::make_unique<TypedLeafEncoder<Word>>(plan, leaf);
  return std::make_unique<TypedLeafEncoder<std::string_view>>(plan, leaf);
}

}  // namespace parquetfs::parquet
