#include "core/value/parse/number.h"

#include <charconv>
#include <cmath>
#include <limits>

#include "core/value/parse/text_cursor.h"

namespace parquetfs::inline value {
namespace {

/// The most digits that a literal may come to, so that `1e999999999` is never written out.
constexpr int64_t kMaxLiteralDigits = 4096;

/// A number in decimal notation: 0.`digits` times ten to the `point`. Zero has no digits.
struct Numeral {
  bool negative = false;
  std::string digits;  ///< Neither the first nor the last is 0.
  int64_t point = 0;
};

std::optional<Numeral> read_numeral(std::string_view text) {
  TextCursor cursor(text);
  Numeral numeral{.negative = cursor.sign() < 0};
  numeral.digits = cursor.digits();
  numeral.point = std::ssize(numeral.digits);
  if (cursor.skip(".")) numeral.digits += cursor.digits();
  if (numeral.digits.empty()) return std::nullopt;
  if (cursor.skip("e")) {
    const bool negative = cursor.sign() < 0;
    const std::optional<int64_t> exponent = cursor.number(1, 18);
    if (!exponent) return std::nullopt;
    numeral.point += negative ? -*exponent : *exponent;
  }
  if (!cursor.done()) return std::nullopt;
  const size_t zeros = numeral.digits.find_first_not_of('0');
  if (zeros == std::string::npos) return Numeral{.negative = numeral.negative};
  numeral.digits = numeral.digits.substr(zeros, numeral.digits.find_last_not_of('0') + 1 - zeros);
  numeral.point -= static_cast<int64_t>(zeros);
  return numeral;
}

/// The digit of the given place from the left, with zeros after the last.
int digit_at(const Numeral& numeral, int64_t place) {
  return place < std::ssize(numeral.digits) ? numeral.digits[static_cast<size_t>(place)] - '0' : 0;
}

bool has_fraction(const Numeral& numeral) { return std::ssize(numeral.digits) > numeral.point; }

Literal narrow_literal(const Type& type, const Numeral& numeral) {
  const int sign = numeral.negative ? -1 : 1;
  Int128 whole = 0;
  bool overflow = false;
  for (int64_t place = 0; place < numeral.point && !overflow; ++place) {
    overflow = __builtin_mul_overflow(whole, 10, &whole) ||
               __builtin_add_overflow(whole, sign * digit_at(numeral, place), &whole);
  }
  Int128 away = 0;
  if (overflow || __builtin_add_overflow(whole, has_fraction(numeral) ? sign : 0, &away)) {
    const IntegerRange range = storage_range(type);
    return numeral.negative ? Literal{.ceiling = range.least} : Literal{.floor = range.greatest};
  }
  return integer_literal(type, std::min(whole, away), std::max(whole, away));
}

/// On a big-endian number, modulo its length.
void multiply_add(std::string& bytes, unsigned factor, unsigned carry) {
  for (size_t i = bytes.size(); i-- > 0;) {
    carry += static_cast<uint8_t>(bytes[i]) * factor;
    bytes[i] = static_cast<char>(carry);
    carry >>= 8;
  }
}

/// The whole part, taken `further` steps away from zero, in big-endian two's complement.
std::string whole_bytes(const Numeral& numeral, unsigned further) {
  std::string bytes(static_cast<size_t>(std::max<int64_t>(numeral.point, 0) / 2 + 2), '\0');
  for (int64_t place = 0; place < numeral.point; ++place) multiply_add(bytes, 10, digit_at(numeral, place));
  multiply_add(bytes, 1, further);
  if (numeral.negative) {
    for (char& byte : bytes) byte = static_cast<char>(~byte);
    multiply_add(bytes, 1, 1);
  }
  return bytes;
}

/// Empty if the number is too large or too small for a T.
template <typename T>
std::optional<double> nearest_float(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return std::nullopt;
  return value;
}

std::optional<double> named_float(std::string_view text) {
  TextCursor cursor(text);
  const double sign = cursor.sign() < 0 ? -1 : 1;
  if (cursor.skip_last("nan")) return std::numeric_limits<double>::quiet_NaN();
  if (cursor.skip_last("inf") || cursor.skip_last("infinity")) return sign * std::numeric_limits<double>::infinity();
  return std::nullopt;
}

double largest_float(int bits) {
  if (bits == 16) return 65504;
  return bits == 32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

}  // namespace

Literal integer_literal(const Type& type, Int128 floor, Int128 ceiling) {
  const IntegerRange range = storage_range(type);
  Literal literal;
  if (floor >= range.least) literal.floor = std::min(floor, range.greatest);
  if (ceiling <= range.greatest) literal.ceiling = std::max(ceiling, range.least);
  return literal;
}

std::optional<Literal> parse_exact_number(const Type& type, std::string_view text) {
  std::optional<Numeral> numeral = read_numeral(text);
  if (!numeral) return std::nullopt;
  if (!numeral->digits.empty()) numeral->point += type.scale;
  if (type.storage() != Storage::kBytes) return narrow_literal(type, *numeral);
  if (numeral->point > kMaxLiteralDigits) return std::nullopt;
  Literal literal{whole_bytes(*numeral, 0), whole_bytes(*numeral, has_fraction(*numeral) ? 1 : 0)};
  if (numeral->negative) std::swap(literal.floor, literal.ceiling);
  return literal;
}

bool within_precision(const Type& type, std::string_view text) {
  const std::optional<Numeral> numeral = read_numeral(text);
  return numeral && numeral->point <= whole_digits(type);
}

std::optional<Literal> parse_float(int bits, std::string_view text) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (const std::optional<double> named = named_float(text)) return Literal{*named, *named};
  const std::optional<Numeral> numeral = read_numeral(text);
  if (!numeral) return std::nullopt;
  const double out_of_range = std::copysign(numeral->point > 0 ? kInfinity : 0, numeral->negative ? -1 : 1);
  const std::optional<double> nearest = bits == 32 ? nearest_float<float>(text) : nearest_float<double>(text);
  const double value = round_to_width(nearest.value_or(out_of_range), bits);
  if (value == kInfinity) return Literal{largest_float(bits), value};
  if (value == -kInfinity) return Literal{value, -largest_float(bits)};
  return Literal{value, value};
}

}  // namespace parquetfs::inline value
