#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "core/base/bytes.h"
#include "core/value/type.h"

namespace parquetfs::inline value {

// Integers of any length in big-endian two's complement, as the digits of decimals are stored.

inline bool has_sign_bit(std::string_view bytes) { return !bytes.empty() && static_cast<int8_t>(bytes.front()) < 0; }

/// The byte that would widen the number.
inline char sign_byte(std::string_view bytes) { return has_sign_bit(bytes) ? '\xFF' : '\0'; }

/// Less the leading sign bytes. What is left may not show the sign.
inline std::string_view significant_bytes(std::string_view bytes) {
  return bytes.substr(std::min(bytes.size(), bytes.find_first_not_of(sign_byte(bytes))));
}

/// One scalar, which means something only beside its Type: null, then the Storage kinds kInt64 and kInt128 (a uint64
/// by its true value), kDouble and kBytes. For bounds, literals and partition values; rows travel in Columns.
using Value = std::variant<std::monostate, Int128, double, std::string>;

inline bool is_null(const Value& value) { return std::holds_alternative<std::monostate>(value); }

/// Orders two values of `type` that are not null. NaN is unordered and -0.0 equals 0.0.
std::partial_ordering compare(const Type& type, const Value& a, const Value& b);

/// Orders two big-endian two's complement integers of any lengths.
std::strong_ordering compare_signed_bytes(std::string_view a, std::string_view b);

inline bool is_nan(const Value& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr && *number != *number;
}

struct IntegerRange {
  Int128 least;
  Int128 greatest;

  bool holds(Int128 value) const { return least <= value && value <= greatest; }
};

/// What a Column can hold for a type that is kept as integers. A careless writer may use more than the type declares.
IntegerRange storage_range(const Type& type);

/// What the width or precision of such a type allows.
IntegerRange declared_range(const Type& type);

/// `exponent` is 0 to 38.
constexpr Int128 ten_to_the(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

/// The nearest float of `bits` bits, ties to even; infinite past the largest.
double round_to_width(double value, int bits);

/// What metadata says of one column in a block of rows: a partition, a file, a row group or a page.
/// The defaults claim nothing.
struct Bounds {
  Value min;  ///< No value is less, NaN aside. Need not be a value itself. Null when unknown.
  Value max;
  bool may_have_null = true;
  bool may_have_value = true;  ///< False when every row is null.
  bool may_have_nan = true;    ///< Ignored unless the column is a float.
};

}  // namespace parquetfs::inline value
