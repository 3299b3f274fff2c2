#include "core/value/value.h"

#include <cmath>
#include <limits>

namespace parquetfs::inline value {
namespace {

double round_to_half(double value) {
  constexpr int kFractionBits = 10;
  constexpr int kLeastExponent = -14;
  constexpr double kLargest = 65504;
  if (value == 0 || !std::isfinite(value)) return value;
  const int step = std::max(std::ilogb(value), kLeastExponent) - kFractionBits;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -step)), step);
  return std::abs(rounded) > kLargest ? std::copysign(std::numeric_limits<double>::infinity(), value) : rounded;
}

}  // namespace

std::strong_ordering compare_signed_bytes(std::string_view a, std::string_view b) {
  const bool negative = has_sign_bit(a);
  if (negative != has_sign_bit(b)) return negative ? std::strong_ordering::less : std::strong_ordering::greater;
  a = significant_bytes(a);
  b = significant_bytes(b);
  if (a.size() != b.size()) return negative ? b.size() <=> a.size() : a.size() <=> b.size();
  return a <=> b;
}

std::partial_ordering compare(const Type& type, const Value& a, const Value& b) {
  if (const auto* integer = std::get_if<Int128>(&a)) return *integer <=> std::get<Int128>(b);
  if (const auto* number = std::get_if<double>(&a)) return *number <=> std::get<double>(b);
  const std::string_view left = std::get<std::string>(a);
  const std::string_view right = std::get<std::string>(b);
  return type.kind == Kind::kDecimal ? compare_signed_bytes(left, right) : left <=> right;
}

IntegerRange storage_range(const Type& type) {
  constexpr auto kGreatest = static_cast<Int128>(~UInt128{0} >> 1);
  if (type.kind == Kind::kBool) return {0, 1};
  if (type.is_uint64()) return {0, UINT64_MAX};
  if (type.storage() == Storage::kInt128) return {-kGreatest - 1, kGreatest};
  return {INT64_MIN, INT64_MAX};
}

IntegerRange declared_range(const Type& type) {
  if (type.kind == Kind::kInt) {
    const Int128 count = Int128{1} << type.bits;
    return type.is_signed ? IntegerRange{-count / 2, count / 2 - 1} : IntegerRange{0, count - 1};
  }
  if (type.kind == Kind::kDecimal) {
    const Int128 nines = ten_to_the(type.precision) - 1;
    return {-nines, nines};
  }
  return type.kind == Kind::kDate ? IntegerRange{INT32_MIN, INT32_MAX} : storage_range(type);
}

double round_to_width(double value, int bits) {
  if (bits == 16) return round_to_half(value);
  return bits == 32 ? static_cast<float>(value) : value;
}

}  // namespace parquetfs::inline value
