#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace parquetfs::import {

struct PlainNumber {
  std::string text;
  bool was_grouped = false;
};

/// Rewrites `1.234,5`, whose `point` is a comma, as `1234.5`. Empty if the marks are where no number has them.
std::optional<PlainNumber> plain_number(std::string_view text, char point);

struct NumberShape {
  bool is_whole = false;  ///< Has neither a point nor an exponent.
  int whole_digits = 0;
  int scale = 0;
};

/// Of a plain number. Empty too for `007` and `+353`, which say more than their numbers do.
std::optional<NumberShape> shape_of_number(std::string_view plain);

/// The double that prints with the same digits as a plain number, if there is one.
std::optional<double> exact_double(std::string_view plain);

/// `digits` over ten to the `scale`.
struct ShortNumber {
  bool negative = false;
  int64_t digits = 0;
  int scale = 0;
};

/// The quick way to read what most numbers are: one that has a shape, 18 characters at most and no exponent.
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

}  // namespace parquetfs::import
