#include "core/exec/sort/sort_key.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "core/base/error.h"
#include "core/value/value.h"
#include "core/value/variant/variant.h"

namespace parquetfs::exec {
namespace {

// What comes before each part of a nested value, and after its last.
constexpr char kNoMoreParts = 0;
constexpr char kPart = 1;
constexpr char kNullPart = 2;

void invert_from(size_t start, Buffer& out) {
  for (char& byte : std::span(out).subspan(start)) byte = static_cast<char>(~byte);
}

void append_key_word(uint64_t word, Buffer& out) { store(out.extend(sizeof word), __builtin_bswap64(word)); }

void append_wide_key(Int128 value, Buffer& out) {
  append_key_word(static_cast<uint64_t>(value >> 64) ^ kKeySignBit, out);
  append_key_word(static_cast<uint64_t>(value), out);
}

void append_text_key(std::string_view text, Buffer& out) {
  out.reserve(out.size() + 2 * text.size() + 1);
  out.resize(static_cast<size_t>(put_text_key(text, false, out.end()) - out.data()));
}

/// The sign and the number of bytes that matter come first.
void append_long_decimal_key(std::string_view bytes, Buffer& out) {
  const bool negative = has_sign_bit(bytes);
  bytes = significant_bytes(bytes);
  append_key_word(negative ? kKeySignBit - 1 - bytes.size() : kKeySignBit + bytes.size(), out);
  out.append(bytes);
}

/// By months, then days, then milliseconds.
void append_interval_key(std::string_view bytes, Buffer& out) {
  for (size_t part = 0; part < 3; ++part) append_key_word(load<uint32_t>(bytes.data() + part * sizeof(uint32_t)), out);
}

/// The kinds of a variant's values, in their order.
enum class VariantRank : char {
  kFalse,
  kTrue,
  kMinusInfinity,
  kNegative,
  kZero,
  kPositive,
  kInfinity,
  kNan,
  kString,
  kBinary,
  kUuid,
  kDate,
  kLocalTimestamp,
  kUtcTimestamp,
  kTime,
  kArray,
  kObject,
  kNull,
};

void append_rank(VariantRank rank, Buffer& out) { out.push_back(static_cast<char>(rank)); }

/// Of `digits` times ten to the `exponent`, so that numbers of all types and scales compare as they print.
void append_number_key(Int128 digits, int exponent, Buffer& out) {
  if (digits == 0) return append_rank(VariantRank::kZero, out);
  append_rank(digits < 0 ? VariantRank::kNegative : VariantRank::kPositive, out);
  const std::string text = fmt::format("{}", digits < 0 ? -static_cast<UInt128>(digits) : static_cast<UInt128>(digits));
  const size_t start = out.size();
  const auto magnitude = static_cast<uint16_t>(INT16_MAX + exponent + static_cast<int>(text.size()));
  store(out.extend(sizeof magnitude), __builtin_bswap16(magnitude));
  out.append(std::string_view(text).substr(0, text.find_last_not_of('0') + 1));
  out.push_back(0);
  if (digits < 0) invert_from(start, out);
}

template <typename Float>
void append_float_key(Float value, Buffer& out) {
  if (std::isnan(value)) return append_rank(VariantRank::kNan, out);
  if (std::isinf(value)) return append_rank(value < 0 ? VariantRank::kMinusInfinity : VariantRank::kInfinity, out);
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), std::abs(value), std::chars_format::scientific).ptr;
  const char* next = text.data();
  int64_t digits = 0;
  int places = -1;
  for (; *next != 'e'; ++next) {
    if (*next == '.') continue;
    digits = digits * 10 + (*next - '0');
    ++places;
  }
  int exponent = 0;
  std::from_chars(next + (next[1] == '+' ? 2 : 1), end, exponent);
  append_number_key(value < 0 ? -digits : digits, exponent - places, out);
}

void append_variant_key(const VariantMetadata& metadata, const VariantValue& value, Buffer& out);

void append_variant_array_key(const VariantMetadata& metadata, const VariantValue& array, Buffer& out) {
  append_rank(VariantRank::kArray, out);
  for (size_t i = 0; i < array.size(); ++i) {
    out.push_back(kPart);
    append_variant_key(metadata, array.child(i), out);
  }
  out.push_back(kNoMoreParts);
}

/// Not every writer keeps the fields in the order of their names.
void append_variant_object_key(const VariantMetadata& metadata, const VariantValue& object, Buffer& out) {
  append_rank(VariantRank::kObject, out);
  std::vector<std::pair<std::string_view, size_t>> fields;
  fields.reserve(object.size());
  for (size_t i = 0; i < object.size(); ++i) fields.emplace_back(metadata.name(object.field_id(i)), i);
  std::ranges::sort(fields);
  for (const auto& [name, i] : fields) {
    out.push_back(kPart);
    append_text_key(name, out);
    append_variant_key(metadata, object.child(i), out);
  }
  out.push_back(kNoMoreParts);
}

void append_variant_key(const VariantMetadata& metadata, const VariantValue& value, Buffer& out) {
  constexpr int kNanosInMicro = 1000;
  const auto by_bytes = [&](VariantRank rank) {
    append_rank(rank, out);
    append_text_key(value.payload(), out);
  };
  const auto by_ticks = [&](VariantRank rank, int factor = 1) {
    append_rank(rank, out);
    append_wide_key(value.integer() * factor, out);
  };
  switch (value.type()) {
    case VariantType::kNull: return append_rank(VariantRank::kNull, out);
    case VariantType::kFalse: return append_rank(VariantRank::kFalse, out);
    case VariantType::kTrue: return append_rank(VariantRank::kTrue, out);
    case VariantType::kInt8:
    case VariantType::kInt16:
    case VariantType::kInt32:
    case VariantType::kInt64: return append_number_key(value.integer(), 0, out);
    case VariantType::kDecimal4:
    case VariantType::kDecimal8:
    case VariantType::kDecimal16: return append_number_key(value.integer(), -value.scale(), out);
    case VariantType::kFloat: return append_float_key(load<float>(value.payload().data()), out);
    case VariantType::kDouble: return append_float_key(load<double>(value.payload().data()), out);
    case VariantType::kString: return by_bytes(VariantRank::kString);
    case VariantType::kBinary: return by_bytes(VariantRank::kBinary);
    case VariantType::kUuid: return by_bytes(VariantRank::kUuid);
    case VariantType::kDate: return by_ticks(VariantRank::kDate);
    case VariantType::kTime: return by_ticks(VariantRank::kTime);
    case VariantType::kLocalMicros: return by_ticks(VariantRank::kLocalTimestamp, kNanosInMicro);
    case VariantType::kLocalNanos: return by_ticks(VariantRank::kLocalTimestamp);
    case VariantType::kUtcMicros: return by_ticks(VariantRank::kUtcTimestamp, kNanosInMicro);
    case VariantType::kUtcNanos: return by_ticks(VariantRank::kUtcTimestamp);
    case VariantType::kArray: return append_variant_array_key(metadata, value, out);
    case VariantType::kObject: return append_variant_object_key(metadata, value, out);
  }
}

void append_ascending_key(const Column& column, size_t slot, Buffer& out);

void append_part_keys(const Column& parent, size_t slot, Buffer& out) {
  for (const Column& child : parent.children) {
    out.push_back(child.is_null(slot) ? kNullPart : kPart);
    if (!child.is_null(slot)) append_ascending_key(child, slot, out);
  }
}

void append_nested_key(const Column& column, size_t slot, Buffer& out) {
  if (column.type->kind == Kind::kStruct) return append_part_keys(column, slot, out);
  if (column.type->kind == Kind::kVariant) {
    const VariantMetadata metadata(column.children[0].at<std::string_view>(slot));
    const VariantValue value(column.children[1].at<std::string_view>(slot));
    check_variant(metadata, value);
    return append_variant_key(metadata, value, out);
  }
  for (size_t element = column.offsets[slot]; element < column.offsets[slot + 1]; ++element) {
    append_part_keys(column, element, out);
  }
  out.push_back(kNoMoreParts);
}

void append_ascending_key(const Column& column, size_t slot, Buffer& out) {
  const Type& type = *column.type;
  switch (type.storage()) {
    case Storage::kInt64: return append_key_word(column.at<uint64_t>(slot) ^ (type.is_uint64() ? 0 : kKeySignBit), out);
    case Storage::kInt128: return append_wide_key(column.at<Int128>(slot), out);
    case Storage::kDouble: return append_key_word(ordered_bits(column.at<double>(slot)), out);
    case Storage::kBytes: {
      const auto bytes = column.at<std::string_view>(slot);
      if (type.kind == Kind::kDecimal) return append_long_decimal_key(bytes, out);
      return type.kind == Kind::kInterval ? append_interval_key(bytes, out) : append_text_key(bytes, out);
    }
    case Storage::kNested: return append_nested_key(column, slot, out);
  }
}

}  // namespace

/// The key ends in a zero byte. So that no other is zero, the bytes 0 and 1 become the pairs (1, 1) and (1, 2).
char* put_text_key(std::string_view text, bool descending, char* to) {
  const uint64_t flip = descending ? UINT64_MAX : 0;
  const auto put = [&](int byte) { *to++ = static_cast<char>(byte ^ static_cast<int>(flip)); };
  while (!text.empty()) {
    const auto word = load<uint64_t>(text.data());
    const size_t before_low = static_cast<size_t>(std::countr_zero(low_bytes(word))) / 8;
    const size_t plain = std::min(text.size(), before_low);
    store(to, word ^ flip);
    to += plain;
    text.remove_prefix(plain);
    if (plain == sizeof word || text.empty()) continue;
    put(1);
    put(text.front() + 1);
    text.remove_prefix(1);
  }
  put(0);
  return to;
}

// Kept out of line, or RowPacker::pack would flatten all that it calls.
[[gnu::noinline]] void append_sort_key(const Column& column, size_t slot, bool descending, Buffer& out,
                                       bool nulls_first) {
  out.push_back(column.is_null(slot) != nulls_first ? 1 : 0);
  if (column.is_null(slot)) return;
  const size_t start = out.size();
  append_ascending_key(column, slot, out);
  if (descending) invert_from(start, out);
}

void append_partition_key(const Column& column, size_t slot, Buffer& out) {
  append_sort_key(column, slot, false, out);
  if (column.type->kind != Kind::kFloat || column.is_null(slot)) return;
  const auto value = column.at<double>(slot);
  out.push_back(value == 0 && std::signbit(value) ? 0 : 1);
}

}  // namespace parquetfs::exec
