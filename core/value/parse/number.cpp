#include "core/value/parse/number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <tuple>

namespace parquetfs::inline value {
namespace {

/// The most digits that a literal may come to, so that `1e999999999` is never written out.
constexpr int64_t kMaxLiteralDigits = 4096;
constexpr size_t kMaxExponentDigits = 18;

/// A numeral's value: 0.`digits` times ten to the `point`. Zero has no digits.
struct Scientific {
  bool negative = false;
  std::string digits;  ///< Neither the first nor the last is 0.
  int64_t point = 0;
};

Scientific scientific_of(const Numeral& numeral) {
  std::string digits = std::string(numeral.whole).append(numeral.fraction);
  const size_t zeros = digits.find_first_not_of('0');
  if (zeros == std::string::npos) return {.negative = numeral.sign < 0};
  digits.erase(digits.find_last_not_of('0') + 1).erase(0, zeros);
  return {numeral.sign < 0, std::move(digits),
          std::ssize(numeral.whole) - static_cast<int64_t>(zeros) + numeral.exponent};
}

/// As read_numeral(), for the literal of a type.
std::optional<Numeral> read_literal_numeral(std::string_view text) {
  const std::optional<Numeral> numeral = read_numeral(text);
  return numeral && numeral->exponent_digits <= kMaxExponentDigits ? numeral : std::nullopt;
}

/// The digit of the given place from the left, with zeros after the last.
int digit_at(const Scientific& number, int64_t place) {
  return place < std::ssize(number.digits) ? number.digits[static_cast<size_t>(place)] - '0' : 0;
}

bool has_fraction(const Scientific& number) { return std::ssize(number.digits) > number.point; }

Literal narrow_literal(const Type& type, const Scientific& number) {
  const int sign = number.negative ? -1 : 1;
  Int128 whole = 0;
  bool overflow = false;
  for (int64_t place = 0; place < number.point && !overflow; ++place) {
    overflow = __builtin_mul_overflow(whole, 10, &whole) ||
               __builtin_add_overflow(whole, sign * digit_at(number, place), &whole);
  }
  Int128 away = 0;
  if (overflow || __builtin_add_overflow(whole, has_fraction(number) ? sign : 0, &away)) {
    const IntegerRange range = storage_range(type);
    return number.negative ? Literal{.ceiling = range.least} : Literal{.floor = range.greatest};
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
std::string whole_bytes(const Scientific& number, unsigned further) {
  std::string bytes(static_cast<size_t>(std::max<int64_t>(number.point, 0) / 2 + 2), '\0');
  for (int64_t place = 0; place < number.point; ++place) multiply_add(bytes, 10, digit_at(number, place));
  multiply_add(bytes, 1, further);
  if (number.negative) {
    for (char& byte : bytes) byte = static_cast<char>(~byte);
    multiply_add(bytes, 1, 1);
  }
  return bytes;
}

/// Empty if the number is too large or too small for a T.
template <typename T>
std::optional<double> rounded_to(std::string_view numeral) {
  if (numeral.starts_with('+')) numeral.remove_prefix(1);
  T value = 0;
  if (std::from_chars(numeral.begin(), numeral.end(), value).ec != std::errc()) return std::nullopt;
  return value;
}

/// The digits from the first to the last that is not 0, with any point between them, of a numeral with no exponent.
std::string_view significant_part(std::string_view numeral) {
  const auto is_nothing = [](char c) { return c < '1'; };
  while (!numeral.empty() && is_nothing(numeral.front())) numeral.remove_prefix(1);
  while (!numeral.empty() && is_nothing(numeral.back())) numeral.remove_suffix(1);
  return numeral;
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

std::optional<Numeral> take_numeral(TextCursor& cursor) {
  constexpr int64_t kMostExponent = 100'000'000'000'000'000;
  Numeral numeral{.sign = cursor.sign(), .whole = cursor.digits()};
  numeral.has_point = cursor.skip(".");
  if (numeral.has_point) numeral.fraction = cursor.digits();
  if (numeral.whole.empty() && numeral.fraction.empty()) return std::nullopt;
  if (!cursor.skip("e")) return numeral;
  const bool negative = cursor.sign() < 0;
  for (const char digit : cursor.digits()) {
    numeral.exponent = std::min(numeral.exponent * 10 + (digit - '0'), kMostExponent);
    ++numeral.exponent_digits;
  }
  if (negative) numeral.exponent = -numeral.exponent;
  return numeral.exponent_digits > 0 ? std::optional(numeral) : std::nullopt;
}

std::optional<Numeral> read_numeral(std::string_view text) {
  TextCursor cursor(text);
  const std::optional<Numeral> numeral = take_numeral(cursor);
  return cursor.done() ? numeral : std::nullopt;
}

std::strong_ordering compare_numerals(const Numeral& a, const Numeral& b) {
  const Scientific x = scientific_of(a);
  const Scientific y = scientific_of(b);
  const auto sign = [](const Scientific& number) { return number.digits.empty() ? 0 : number.negative ? -1 : 1; };
  if (sign(x) != sign(y)) return sign(x) <=> sign(y);
  const auto size = [](const Scientific& number) { return std::tie(number.point, number.digits); };
  return sign(x) < 0 ? size(y) <=> size(x) : size(x) <=> size(y);
}

double nearest_float(std::string_view numeral, int bits) {
  if (const auto nearest = bits == 32 ? rounded_to<float>(numeral) : rounded_to<double>(numeral)) {
    return round_to_width(*nearest, bits);
  }
  const Scientific number = scientific_of(read_numeral(numeral).value());
  return std::copysign(number.point > 0 ? std::numeric_limits<double>::infinity() : 0, number.negative ? -1 : 1);
}

std::optional<double> exact_double(std::string_view numeral) {
  const std::optional<double> value = rounded_to<double>(numeral);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), std::abs(*value), std::chars_format::scientific).ptr;
  while (*--end != 'e') continue;
  // The first digit takes the place of the point, so that all of them stand together.
  const bool has_point = text[1] == '.';
  if (has_point) text[1] = text[0];
  const std::string_view printed = significant_part({text.data() + (has_point ? 1 : 0), end});

  const std::string_view written = significant_part(numeral.substr(0, std::min(numeral.find('e'), numeral.find('E'))));
  const std::string_view before = written.substr(0, written.find('.'));
  const std::string_view after = written.substr(std::min(before.size() + 1, written.size()));
  const bool is_exact =
      printed.size() == before.size() + after.size() && printed.starts_with(before) && printed.ends_with(after);
  return is_exact ? value : std::nullopt;
}

Literal integer_literal(const Type& type, Int128 floor, Int128 ceiling) {
  const IntegerRange range = storage_range(type);
  Literal literal;
  if (floor >= range.least) literal.floor = std::min(floor, range.greatest);
  if (ceiling <= range.greatest) literal.ceiling = std::max(ceiling, range.least);
  return literal;
}

std::optional<Literal> parse_exact_number(const Type& type, std::string_view text) {
  const std::optional<Numeral> numeral = read_literal_numeral(text);
  if (!numeral) return std::nullopt;
  Scientific number = scientific_of(*numeral);
  if (!number.digits.empty()) number.point += type.scale;
  if (type.storage() != Storage::kBytes) return narrow_literal(type, number);
  if (number.point > kMaxLiteralDigits) return std::nullopt;
  Literal literal{whole_bytes(number, 0), whole_bytes(number, has_fraction(number) ? 1 : 0)};
  if (number.negative) std::swap(literal.floor, literal.ceiling);
  return literal;
}

bool within_precision(const Type& type, std::string_view text) {
  const std::optional<Numeral> numeral = read_numeral(text);
  return numeral && scientific_of(*numeral).point <= whole_digits(type);
}

std::optional<Literal> parse_float(int bits, std::string_view text) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (const std::optional<double> named = named_float(text)) return Literal{*named, *named};
  if (!read_literal_numeral(text)) return std::nullopt;
  const double value = nearest_float(text, bits);
  if (value == kInfinity) return Literal{largest_float(bits), value};
  if (value == -kInfinity) return Literal{value, -largest_float(bits)};
  return Literal{value, value};
}

}  // namespace parquetfs::inline value
