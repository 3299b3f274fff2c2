#include "core/parquet/write/shredder.h"

#include <bit>
#include <cmath>

#include "core/base/error.h"
#include "core/value/parse/ddl.h"
#include "core/value/print/print.h"

namespace parquetfs::parquet {
namespace {

/// One for each level of the page, as far as the path has been followed.
struct Strand {
  uint32_t slot;  ///< kNoSlot once it has ended, in a null or an empty list.
  uint8_t definition;
  uint8_t repetition;
};

[[noreturn]] void refuse_null() { corrupt("a value is null, but the field is required or the key of a map"); }

void end_at_nulls(const Column& column, const PathStep& step, bool is_void, Array<Strand>& strands) {
  if (column.valid.empty() && !is_void) return;
  for (Strand& strand : strands) {
    if (strand.slot == kNoSlot || (!is_void && column.valid[strand.slot] != 0)) continue;
    if (!step.optional) refuse_null();
    strand.slot = kNoSlot;
    strand.definition = static_cast<uint8_t>(step.definition - 1);
  }
}

void enter_lists(const Column& column, const PathStep& step, uint8_t depth, const Array<Strand>& outer,
                 Array<Strand>& inner) {
  inner.clear();
  for (const Strand& strand : outer) {
    if (strand.slot == kNoSlot) {
      inner.push_back(strand);
      continue;
    }
    const uint32_t begin = column.offsets[strand.slot];
    const uint32_t size = column.offsets[strand.slot + 1] - begin;
    Strand* added = inner.extend(std::max(size, 1U));
    added[0] = size == 0 ? Strand{kNoSlot, step.definition, strand.repetition}
                         : Strand{begin, strand.definition, strand.repetition};
    for (uint32_t i = 1; i < size; ++i) added[i] = {begin + i, strand.definition, depth};
  }
}

/// The leaf's column, if each of the rows has exactly one value in it.
const Column* column_without_gaps(const LeafPlan& leaf, const Batch& batch, size_t first, size_t count) {
  if (leaf.max_repetition > 0 || leaf.type->kind == Kind::kNull) return nullptr;
  const Column* column = nullptr;
  for (const PathStep& step : leaf.steps) {
    column = &(column == nullptr ? batch.columns : column->children)[step.index];
    if (!column->valid.empty() && std::memchr(&column->valid[first], 0, count) != nullptr) return nullptr;
  }
  return column;
}

/// Goes depth first, and so holds nothing but the levels and one piece of slots.
class RowShredder {
 public:
  RowShredder(const LeafPlan& leaf, const Batch& batch, PageLevels& levels,
              const std::function<void(const PresentSlots&)>& take)
      : leaf_(leaf), levels_(levels), take_(take) {
    for (const PathStep& step : leaf.steps) {
      columns_.push_back(&(columns_.empty() ? batch.columns : columns_.back()->children)[step.index]);
    }
  }

  /// `depth` counts the lists around the slot.
  void follow(size_t place, uint32_t slot, uint8_t repetition, uint8_t depth) {
    const PathStep& step = leaf_.steps[place];
    const Column& column = *columns_[place];
    const bool is_last = place + 1 == columns_.size();
    if (column.is_null(slot) || (is_last && leaf_.type->kind == Kind::kNull)) {
      if (!step.optional) refuse_null();
      add_level(static_cast<uint8_t>(step.definition - 1), repetition);
    } else if (is_last) {
      add_level(leaf_.max_definition, repetition);
      slots_.push_back(slot);
      if (slots_.size() == kPiece) flush();
    } else if (!step.repeats) {
      follow(place + 1, slot, repetition, depth);
    } else {
      const uint32_t begin = column.offsets[slot], end = column.offsets[slot + 1];
      if (begin == end) add_level(step.definition, repetition);
      ++depth;
      for (uint32_t element = begin; element < end; ++element) {
        follow(place + 1, element, element == begin ? repetition : depth, depth);
      }
    }
  }

  void flush() {
    take_({.column = columns_.back(), .count = slots_.size(), .listed = slots_.data()});
    slots_.clear();
  }

 private:
  static constexpr size_t kPiece = size_t{1} << 15;

  void add_level(uint8_t definition, uint8_t repetition) {
    ++levels_.count;
    if (leaf_.max_definition > 0) levels_.definitions.push_back(definition);
    if (leaf_.max_repetition > 0) levels_.repetitions.push_back(repetition);
  }

  const LeafPlan& leaf_;
  PageLevels& levels_;
  const std::function<void(const PresentSlots&)>& take_;
  std::vector<const Column*> columns_;  ///< One for each step.
  Array<uint32_t> slots_;
};

}  // namespace

size_t most_levels(const LeafPlan& leaf, const Batch& batch, size_t row) {
  size_t levels = 1;
  size_t begin = row, end = row + 1;
  const Column* column = nullptr;
  for (const PathStep& step : leaf.steps) {
    column = &(column == nullptr ? batch.columns : column->children)[step.index];
    if (!step.repeats || begin == end) continue;
    begin = column->offsets[begin];
    end = column->offsets[end];
    levels += end - begin;
  }
  return levels;
}

void shred_in_pieces(const LeafPlan& leaf, const Batch& batch, size_t row, PageLevels& levels,
                     const std::function<void(const PresentSlots&)>& take) {
  RowShredder shredder(leaf, batch, levels, take);
  shredder.follow(0, static_cast<uint32_t>(row), 0, 0);
  shredder.flush();
}

PresentSlots shred(const LeafPlan& leaf, const Batch& batch, size_t first, size_t count, PageLevels& levels) {
  if (const Column* column = column_without_gaps(leaf, batch, first, count)) {
    levels.count += count;
    if (leaf.max_definition > 0) std::memset(levels.definitions.extend(count), leaf.max_definition, count);
    return {.column = column, .count = count, .first = first};
  }

  thread_local Array<Strand> strands;
  thread_local Array<Strand> spare;
  thread_local Array<uint32_t> slots;
  strands.resize(count);
  for (Strand& strand : strands) strand = {static_cast<uint32_t>(first++), leaf.max_definition, 0};
  const Column* column = nullptr;
  uint8_t depth = 0;
  for (const PathStep& step : leaf.steps) {
    column = &(column == nullptr ? batch.columns : column->children)[step.index];
    end_at_nulls(*column, step, &step == &leaf.steps.back() && leaf.type->kind == Kind::kNull, strands);
    if (!step.repeats) continue;
    enter_lists(*column, step, ++depth, strands, spare);
    strands.swap(spare);
  }

  const size_t size = strands.size();
  levels.count += size;
  if (leaf.max_definition > 0) std::ranges::transform(strands, levels.definitions.extend(size), &Strand::definition);
  if (leaf.max_repetition > 0) std::ranges::transform(strands, levels.repetitions.extend(size), &Strand::repetition);
  slots.resize(size);
  uint32_t* const listed = slots.data();
  size_t present = 0;
  for (const Strand& strand : strands) {
    listed[present] = strand.slot;
    present += strand.slot != kNoSlot ? 1 : 0;
  }
  return {.column = column, .count = present, .listed = listed};
}

namespace {

uint64_t text_weight(const Column& column, size_t begin, size_t end) {
  uint64_t weight = (end - begin) * sizeof(uint32_t);
  if (column.dictionary) {
    const auto* entries = column.dictionary->entries.data<std::string_view>();
#pragma GCC unroll 4
    for (size_t slot = begin; slot < end; ++slot) weight += entries[column.indices[slot]].size();
  } else {
#pragma GCC unroll 4
    for (size_t slot = begin; slot < end; ++slot) weight += column.data<std::string_view>()[slot].size();
  }
  return weight;
}

uint64_t leaf_weight(const LeafPlan& leaf, const Batch& batch, size_t begin, size_t end) {
  uint64_t weight = 0;
  const Column* column = nullptr;
  for (const PathStep& step : leaf.steps) {
    column = &(column == nullptr ? batch.columns : column->children)[step.index];
    if (!step.repeats) continue;
    weight += end - begin;
    begin = column->offsets[begin];
    end = column->offsets[end];
    if (begin == end) return weight;
  }
  return weight + (leaf.width > 0 ? (end - begin) * leaf.width : text_weight(*column, begin, end));
}

}  // namespace

size_t take_by_weight(std::span<const LeafPlan> leaves, const Batch& batch, size_t first, size_t count,
                      uint64_t& room) {
  size_t taken = 0;
  size_t stride = 1024;
  while (taken < count && room > 0) {
    stride = std::min(stride, count - taken);
    uint64_t weight = 0;
    for (const LeafPlan& leaf : leaves) weight += leaf_weight(leaf, batch, first + taken, first + taken + stride);
    if (weight >= room && stride > 1) {
      stride /= 2;
    } else {
      room -= std::min(weight, room);
      taken += stride;
    }
  }
  return taken;
}

namespace {

template <typename T>
std::span<const T> gather_unchanged(const PresentSlots& slots) {
  const Column& column = *slots.column;
  if (!column.dictionary && slots.listed == nullptr) return {column.data<T>() + slots.first, slots.count};
  thread_local Array<T> values;
  values.resize(slots.count);
  T* const out = values.data();
  const T* const from = (column.dictionary ? column.dictionary->entries : column).data<T>();
  const uint32_t* const indices = column.dictionary ? column.indices.data() : nullptr;
  for (size_t i = 0; i < slots.count; ++i) out[i] = from[indices != nullptr ? indices[slots[i]] : slots[i]];
  return {out, slots.count};
}

bool fits_64_bits(Int128 value) { return value == static_cast<int64_t>(value); }

void replace_int96(Type& type, const Type& replacement) {
  if (type.int96) type = replacement;
  for (Field& child : type.children) replace_int96(child.type, replacement);
}

/// The message lists every column, because --schema drops a column that it does not name.
[[noreturn]] void refuse_finer_digits(const LeafPlan& leaf, Int128 nanoseconds) {
  std::vector<Field> columns(leaf.columns.begin(), leaf.columns.end());
  const Type keeper = fits_64_bits(nanoseconds) ? Type::timestamp(9, true) : Type::of(Kind::kString);
  for (Field& column : columns) {
    if ((leaf.name + '.').starts_with(column.name + '.')) replace_int96(column.type, keeper);
  }
  corrupt("INT96 is written in microseconds, but {} has finer digits: keep them with --schema {}",
          value_text(*leaf.type, nanoseconds), schema_argument(columns));
}

Word narrow_timestamp(const LeafPlan& leaf, Int128 ticks) {
  Int128 stored = ticks;
  if (leaf.type->int96) {
    stored = fits_64_bits(ticks) ? static_cast<int64_t>(ticks) / 1000 : ticks / 1000;
    if (stored * 1000 != ticks) refuse_finer_digits(leaf, ticks);
  }
  if (!fits_64_bits(stored)) {
    corrupt("{} does not fit the 64 bits of a {}: give the column a coarser unit with --schema",
            value_text(*leaf.type, ticks), type_name(written_type(*leaf.type)));
  }
  return static_cast<Word>(stored);
}

/// Writes big-endian two's complement of any length in the leaf's width.
std::string_view resize_decimal(const LeafPlan& leaf, std::string_view bytes, char* out) {
  const auto sign_of = [](char byte) { return static_cast<int8_t>(byte) < 0 ? '\xFF' : '\0'; };
  for (; bytes.size() > leaf.width; bytes.remove_prefix(1)) {
    if (bytes[0] != sign_of(bytes[1])) corrupt("a value has too many digits for {}", type_name(*leaf.type));
  }
  std::ranges::copy(bytes, std::fill_n(out, leaf.width - bytes.size(), bytes.empty() ? '\0' : sign_of(bytes[0])));
  return {out, leaf.width};
}

std::span<const std::string_view> gather_decimals(const LeafPlan& leaf, const PresentSlots& slots) {
  thread_local Buffer bytes;
  thread_local Array<std::string_view> values;
  bytes.resize(slots.count * leaf.width);
  values.resize(slots.count);
  for (size_t i = 0; i < slots.count; ++i) {
    char* const out = &bytes[i * leaf.width];
    if (leaf.type->storage() == Storage::kBytes) {
      values[i] = resize_decimal(leaf, slots.column->at<std::string_view>(slots[i]), out);
    } else {
      auto number = std::bit_cast<std::array<char, sizeof(Int128)>>(slots.column->at<Int128>(slots[i]));
      std::ranges::reverse(number);
      values[i] = resize_decimal(leaf, {number.data(), number.size()}, out);
    }
  }
  return {values.data(), values.size()};
}

/// The nanosecond of the day, and then the Julian day.
std::span<const std::string_view> gather_int96(const LeafPlan& leaf, const PresentSlots& slots) {
  constexpr int64_t kJulianDayOf1970 = 2'440'588;
  constexpr int64_t kNanosecondsInDay = 86'400'000'000'000;
  thread_local Buffer bytes;
  thread_local Array<std::string_view> values;
  bytes.resize(slots.count * leaf.width);
  values.resize(slots.count);
  for (size_t i = 0; i < slots.count; ++i) {
    const Int128 ticks = slots.column->at<Int128>(slots[i]);
    const Int128 day = ticks / kNanosecondsInDay - (ticks % kNanosecondsInDay < 0 ? 1 : 0);
    char* const out = &bytes[i * leaf.width];
    store(out, static_cast<int64_t>(ticks - day * kNanosecondsInDay));
    store(out + sizeof(int64_t), static_cast<int32_t>(day + kJulianDayOf1970));
    values[i] = {out, leaf.width};
  }
  return {values.data(), values.size()};
}

/// The half-float bits of a double that a half float holds exactly.
uint16_t half_bits(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value)) return static_cast<uint16_t>(sign | (std::isnan(value) ? 0x7E00 : 0x7C00));
  const int exponent = std::max(std::ilogb(value), -14);
  // The leading one of a normal number carries into the exponent.
  const auto significand = static_cast<int>(std::ldexp(std::abs(value), 10 - exponent));
  return static_cast<uint16_t>(sign | (((exponent + 14) << 10) + significand));
}

template <typename Narrow>
void append_narrowed(std::span<const Word> words, Buffer& out, Narrow narrow) {
  constexpr size_t kWidth = sizeof(narrow(Word{}));
  char* const to = out.extend(words.size() * kWidth);
  for (size_t i = 0; i < words.size(); ++i) store(to + i * kWidth, narrow(words[i]));
}

void append_32_bits(const Type& type, std::span<const Word> words, Buffer& out) {
  const Word bias = type.is_signed ? Word{1} << 31 : 0;
  append_narrowed(words, out, [&](Word word) {
    if ((word + bias) >> 32 != 0) {
      corrupt("{} is out of the range of {}", value_text(type, Int128{static_cast<int64_t>(word)}), type_name(type));
    }
    return static_cast<uint32_t>(word);
  });
}

void append_bits(std::span<const Word> words, Buffer& out) {
  const size_t size = (words.size() + 7) / 8;
  auto* const to = reinterpret_cast<uint8_t*>(out.extend(size));
  std::fill_n(to, size, 0);
  for (size_t i = 0; i < words.size(); ++i) to[i / 8] |= static_cast<uint8_t>((words[i] != 0 ? 1 : 0) << i % 8);
}

}  // namespace

bool is_held_as_words(const LeafPlan& leaf) {
  if (leaf.type->kind == Kind::kTimestamp) return leaf.physical != Physical::kInt96;
  return width_of(leaf.type->storage()) == sizeof(Word);
}

bool is_gathered_unchanged(const LeafPlan& leaf) {
  const Storage storage = leaf.type->storage();
  return storage != Storage::kInt128 && (storage != Storage::kBytes || leaf.width == 0);
}

template <>
std::span<const Word> gather_values(const LeafPlan& leaf, const PresentSlots& slots) {
  if (is_gathered_unchanged(leaf)) return gather_unchanged<Word>(slots);
  thread_local Array<Word> words;
  words.resize(slots.count);
  for (size_t i = 0; i < slots.count; ++i) words[i] = narrow_timestamp(leaf, slots.column->at<Int128>(slots[i]));
  return {words.data(), words.size()};
}

template <>
std::span<const std::string_view> gather_values(const LeafPlan& leaf, const PresentSlots& slots) {
  if (leaf.type->kind == Kind::kDecimal) return gather_decimals(leaf, slots);
  if (leaf.physical == Physical::kInt96) return gather_int96(leaf, slots);
  const std::span<const std::string_view> values = gather_unchanged<std::string_view>(slots);
  if (leaf.width > 0 && std::ranges::any_of(values, [&](auto value) { return value.size() != leaf.width; })) {
    corrupt("a value of type {} does not have {} bytes", type_name(*leaf.type), leaf.width);
  }
  return values;
}

void append_plain_words(const LeafPlan& leaf, std::span<const Word> words, Buffer& out) {
  switch (leaf.physical) {
    case Physical::kBoolean: return append_bits(words, out);
    case Physical::kInt32: return append_32_bits(*leaf.type, words, out);
    case Physical::kFloat:
      return append_narrowed(words, out, [](Word word) { return static_cast<float>(std::bit_cast<double>(word)); });
    case Physical::kFixedLenByteArray:
      return append_narrowed(words, out, [](Word word) { return half_bits(std::bit_cast<double>(word)); });
    default: return out.append({reinterpret_cast<const char*>(words.data()), words.size_bytes()});
  }
}

}  // namespace parquetfs::parquet
