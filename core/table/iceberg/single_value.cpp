#include "core/table/iceberg/single_value.h"

#include "core/base/text.h"
#include "core/value/parse/parse.h"
#include "core/value/value.h"

namespace parquetfs::table::iceberg {
namespace {

constexpr size_t kUuidSize = 16;

std::optional<Value> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) {
    const std::optional<char> byte = leading_hex_byte(text);
    if (!byte) return std::nullopt;
    bytes += *byte;
  }
  return bytes;
}

}  // namespace

Value decode_decimal(std::string_view bytes) {
  if (bytes.empty()) return {};
  Int128 value = has_sign_bit(bytes) ? -1 : 0;
  for (const char byte : bytes) {
    if (__builtin_mul_overflow(value, 256, &value)) return {};
    value += static_cast<uint8_t>(byte);
  }
  return value;
}

Value decode_bound(const Type& type, std::string_view bytes) {
  const bool is_narrow = bytes.size() == sizeof(int32_t);
  const bool is_wide = bytes.size() == sizeof(int64_t);
  switch (type.kind) {
    case Kind::kBool: return bytes.size() == 1 ? Int128{bytes.front() != 0 ? 1 : 0} : Value();
    case Kind::kInt:
    case Kind::kDate:
    case Kind::kTime:
    case Kind::kTimestamp:
      if (is_narrow) return load<int32_t>(bytes.data()) * (type.kind == Kind::kTimestamp ? ticks_per_day(type) : 1);
      return is_wide ? Int128{load<int64_t>(bytes.data())} : Value();
    case Kind::kFloat:
      if (is_narrow) return double{load<float>(bytes.data())};
      return is_wide ? round_to_width(load<double>(bytes.data()), type.bits) : Value();
    case Kind::kDecimal: return decode_decimal(bytes);
    case Kind::kString:
    case Kind::kBinary: return std::string(bytes);
    default: return {};  // Among them UUIDs, which Java orders as signed numbers and other writers as bytes.
  }
}

std::optional<Value> typed_partition_value(const Type& type, const Value& stored) {
  if (is_null(stored)) return stored;
  if (const auto* number = std::get_if<Int128>(&stored)) {
    const bool is_integer = type.storage() == Storage::kInt64 || type.storage() == Storage::kInt128;
    return is_integer && storage_range(type).holds(*number) ? std::optional(stored) : std::nullopt;
  }
  const auto* bytes = std::get_if<std::string>(&stored);
  if (bytes == nullptr) return type.kind == Kind::kFloat ? std::optional(stored) : std::nullopt;
  if (type.kind == Kind::kUuid && bytes->size() != kUuidSize) return parse_value(type, *bytes);
  if (type.kind == Kind::kDecimal) {
    const Value number = decode_decimal(*bytes);
    return is_null(number) ? std::nullopt : typed_partition_value(type, number);
  }
  return type.storage() == Storage::kBytes ? std::optional(stored) : std::nullopt;
}

std::optional<Value> parse_default(const Type& type, std::string_view text) {
  if (type.kind == Kind::kString) return std::string(text);
  return type.kind == Kind::kBinary ? from_hex(text) : parse_value(type, text);
}

Int128 ticks_per_day(const Type& type) {
  constexpr int64_t kSecondsPerDay = 86'400;
  return type.kind == Kind::kDate ? 1 : kSecondsPerDay * ten_to_the(type.scale);
}

Value above_all_with_prefix(std::string prefix) {
  while (prefix.ends_with('\xFF')) prefix.pop_back();
  if (prefix.empty()) return {};
  prefix.back() = static_cast<char>(static_cast<uint8_t>(prefix.back()) + 1);
  return prefix;
}

}  // namespace parquetfs::table::iceberg
