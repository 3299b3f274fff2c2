#pragma once

#include <array>

#include "core/value/parse/parse.h"
#include "core/value/parse/text_cursor.h"

// The one grammar of numbers. Filters, JSON, text input and the names of folders differ only in what they ask of it.

namespace parquetfs::inline value {

/// `-12.50e+3` as it is written. Either `whole` or `fraction` may be empty, but not both.
struct Numeral {
  int sign = 0;  ///< 0 if it has none.
  std::string_view whole, fraction;
  bool has_point = false;
  size_t exponent_digits = 0;
  int64_t exponent = 0;  ///< Saturates, far past the range of any type.

  /// Whether it has what `+353` and `007` have beyond their values.
  bool is_padded() const { return sign > 0 || (whole.size() > 1 && whole.front() == '0'); }
  /// Whether it has digits on both sides of any point, as `.5` and `5.` do not.
  bool is_complete() const { return !whole.empty() && has_point != fraction.empty(); }
  bool is_json() const { return is_complete() && !is_padded(); }
};

/// The numeral that the cursor is at. Where there is none, the cursor is of no more use.
std::optional<Numeral> take_numeral(TextCursor& cursor);
/// Empty unless all of the text is a numeral.
std::optional<Numeral> read_numeral(std::string_view text);

/// Orders two numerals by their exact values.
std::strong_ordering compare_numerals(const Numeral& a, const Numeral& b);

/// The float of `bits` bits that is nearest to a numeral's text. Infinite past the largest.
double nearest_float(std::string_view numeral, int bits);
/// The double that prints with the digits of a numeral's text, if there is one.
std::optional<double> exact_double(std::string_view numeral);

/// parse_literal() for integers and decimals.
std::optional<Literal> parse_exact_number(const Type& type, std::string_view text);

/// parse_literal() for floats.
std::optional<Literal> parse_float(int bits, std::string_view text);

/// Whether the text is a number with no more digits before the point than the decimal type has.
bool within_precision(const Type& type, std::string_view text);

/// The Literal that would have `floor` and `ceiling`, if the type's storage had no limits.
Literal integer_literal(const Type& type, Int128 floor, Int128 ceiling);

inline constexpr auto kPowersOfTen = [] {
  std::array<int64_t, 19> powers{};
  for (size_t i = 0; i < powers.size(); ++i) powers[i] = static_cast<int64_t>(ten_to_the(static_cast<int>(i)));
  return powers;
}();

/// `digits` over ten to the `scale`.
struct ShortNumber {
  bool negative = false;
  int64_t digits = 0;
  int scale = 0;

  /// Whether a double holds any number of so few digits.
  bool fits_double() const { return digits < kPowersOfTen[15]; }
  /// If it fits, both sides are exact, so the quotient is the nearest double.
  double as_double() const {
    const double size = static_cast<double>(digits) / static_cast<double>(kPowersOfTen[scale]);
    return negative ? -size : size;
  }
};

/// The fast path for cells of text: numerals of up to 18 characters, with no `+`, no zero in front and no exponent.
/// It leaves any other text to read_numeral(), and a test holds the two together.
inline std::optional<ShortNumber> read_short_number(std::string_view text, char point) {
  ShortNumber number{.negative = text.starts_with('-')};
  if (number.negative) text.remove_prefix(1);
  if (text.empty() || text.size() > 18 || (text.size() > 1 && text[0] == '0' && text[1] != point)) return std::nullopt;
  for (size_t at = 0; at < text.size(); ++at) {
    if (const int digit = text[at] - '0'; digit >= 0 && digit <= 9) {
      number.digits = number.digits * 10 + digit;
    } else if (text[at] == point && number.scale == 0 && at + 1 < text.size()) {
      number.scale = static_cast<int>(text.size() - at - 1);
    } else {
      return std::nullopt;
    }
  }
  return number;
}

}  // namespace parquetfs::inline value
