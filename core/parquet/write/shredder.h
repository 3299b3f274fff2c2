#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

#include "core/base/bytes.h"
#include "core/parquet/write/writer_plan.h"
#include "core/value/column.h"

namespace parquetfs::parquet {

/// The levels of a page. A kind that the leaf does not have stays empty.
struct PageLevels {
  size_t count = 0;
  Array<uint8_t> definitions;
  Array<uint8_t> repetitions;
};

/// The slots of a leaf's column that hold values.
struct PresentSlots {
  const Column* column = nullptr;
  size_t count = 0;
  size_t first = 0;                  ///< They follow one another from here,
  const uint32_t* listed = nullptr;  ///< unless they are listed.

  size_t operator[](size_t i) const { return listed != nullptr ? listed[i] : first + i; }
};

/// Adds the levels of some rows to `levels`. The result is good until the thread's next call. Throws for a null in a
/// field that is required.
PresentSlots shred(const LeafPlan& leaf, const Batch& batch, size_t first, size_t count, PageLevels& levels);

/// No fewer than the levels of the row.
size_t most_levels(const LeafPlan& leaf, const Batch& batch, size_t row);

/// shred() for one row of very many levels. `take` gets its values a piece at a time.
void shred_in_pieces(const LeafPlan& leaf, const Batch& batch, size_t row, PageLevels& levels,
                     const std::function<void(const PresentSlots&)>& take);

// The weight of rows is about the bytes of their values with no encoding. It adds up row by row, so whatever is cut by
// weight is cut at the same rows however they come in batches.

/// How many of `count` rows from `first` on it takes to use up `room`, which is not 0, or else all of them. Takes their
/// weight in `leaves` off `room`.
size_t take_by_weight(std::span<const LeafPlan> leaves, const Batch& batch, size_t first, size_t count, uint64_t& room);

// The encoders know two kinds of value. A Word is the 64 bits of an integer or a double, and is narrowed only when its
// page is written. Everything else is the bytes that are stored, in padded memory.

using Word = uint64_t;

bool is_held_as_words(const LeafPlan& leaf);

/// Whether gather_values() gives the column's own values, so that one dictionary entry is always the same value.
bool is_gathered_unchanged(const LeafPlan& leaf);

/// The result is good until the thread's next call. Throws for a value that the leaf cannot hold.
template <typename T>
std::span<const T> gather_values(const LeafPlan& leaf, const PresentSlots& slots);

template <>
std::span<const Word> gather_values(const LeafPlan& leaf, const PresentSlots& slots);
template <>
std::span<const std::string_view> gather_values(const LeafPlan& leaf, const PresentSlots& slots);

/// Adds the PLAIN encoding of `words`. Throws for a word that is too wide.
void append_plain_words(const LeafPlan& leaf, std::span<const Word> words, Buffer& out);

/// Copies of the values of a page or of a dictionary, in order.
template <typename T>
class ValueList;

template <>
class ValueList<Word> {
 public:
  explicit ValueList(const LeafPlan& leaf) : leaf_(&leaf) {}

  void append(std::span<const Word> values) { words_.append(values); }
  void reserve(size_t count) { words_.reserve(count); }
  void clear() { words_.clear(); }
  void append_plain_to(Buffer& out) const { append_plain_words(*leaf_, {words_.data(), size()}, out); }

  Word operator[](size_t i) const { return words_[i]; }
  size_t size() const { return words_.size(); }
  size_t plain_size() const { return size() * leaf_->width; }
  size_t bytes_held() const { return size() * sizeof(Word); }

 private:
  const LeafPlan* leaf_;
  Array<Word> words_;
};

template <>
class ValueList<std::string_view> {
 public:
  explicit ValueList(const LeafPlan& leaf) : prefix_(leaf.width == 0 ? sizeof(uint32_t) : 0) { starts_.push_back(0); }

  void append(std::span<const std::string_view> values) {
    constexpr size_t kShortCopy = 16;  // Padding on both sides lets a copy of this size run past the end.
    size_t size = 0;
    for (const std::string_view value : values) size += prefix_ + value.size();
    size_t end = plain_.size();
    plain_.extend(size);
    char* const plain = plain_.data();
    const size_t prefix = prefix_;
    size_t* ends = starts_.extend(values.size());
    for (const std::string_view value : values) {
      store(plain + end, static_cast<uint32_t>(value.size()));
      std::memcpy(plain + end + prefix, value.data(), kShortCopy);
      if (value.size() > kShortCopy) std::memcpy(plain + end + prefix, value.data(), value.size());
      *ends++ = end += prefix + value.size();
    }
  }
  void reserve(size_t count) { starts_.reserve(count + 1); }
  void clear() {
    plain_.clear();
    starts_.resize(1);
  }
  void append_plain_to(Buffer& out) const { out.append(view_of(plain_)); }

  std::string_view operator[](size_t i) const {
    return {plain_.data() + starts_[i] + prefix_, starts_[i + 1] - starts_[i] - prefix_};
  }
  size_t size() const { return starts_.size() - 1; }
  size_t plain_size() const { return plain_.size(); }
  size_t bytes_held() const { return plain_size() + size() * sizeof(size_t); }

 private:
  size_t prefix_;  ///< The bytes of the length before each value.
  Buffer plain_;
  Array<size_t> starts_;
};

/// The first eight bytes of padded text, little-endian, with zeros past its end.
inline uint64_t leading_bytes(std::string_view text) {
  // In two steps, since a shift by 64 is undefined and a branch on the size is hard to predict.
  const size_t half = 4 * std::min(text.size(), sizeof(uint64_t));
  return load<uint64_t>(text.data()) & ~(UINT64_MAX << half << half);
}

}  // namespace parquetfs::parquet
