#include "core/import/types/number_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include "core/value/parse/text_cursor.h"

namespace parquetfs::import {
namespace {

/// The digits of a plain number from the first to the last that is not 0, with any point between them.
std::string_view significant_part(std::string_view plain) {
  plain = plain.substr(0, std::min(plain.find('e'), plain.find('E')));
  const auto is_nothing = [](char c) { return c < '1'; };
  while (!plain.empty() && is_nothing(plain.front())) plain.remove_prefix(1);
  while (!plain.empty() && is_nothing(plain.back())) plain.remove_suffix(1);
  return plain;
}

bool same_digits(std::string_view a, std::string_view b) {
  const auto digits = std::views::filter([](char c) { return c != '.'; });
  return std::ranges::equal(significant_part(a) | digits, significant_part(b) | digits);
}

}  // namespace

std::optional<PlainNumber> plain_number(std::string_view text, char point) {
  const std::string_view other_mark = point == '.' ? "," : ".";
  TextCursor cursor(text);
  const int sign = cursor.skip("\u2212") ? -1 : cursor.sign();
  const std::string_view lead = cursor.digits();
  PlainNumber plain{sign < 0 ? "-" : sign > 0 ? "+" : ""};
  plain.text += lead;
  // Whole numbers with spaces in them are more likely to be for telephones.
  const bool spaces_group = text.find(point) != std::string_view::npos;
  while (cursor.skip(other_mark) || cursor.skip("'") || cursor.skip("\u00a0") || cursor.skip("\u202f") ||
         (spaces_group && cursor.skip(" "))) {
    const std::string_view group = cursor.digits();
    if (lead.empty() || lead.size() > 3 || lead.front() == '0' || group.size() != 3) return std::nullopt;
    plain.text += group;
    plain.was_grouped = true;
  }
  if (cursor.skip({&point, 1})) plain.text += '.';
  plain.text += cursor.rest();
  return plain;
}

std::optional<NumberShape> shape_of_number(std::string_view plain) {
  TextCursor cursor(plain);
  cursor.skip("-");
  const std::string_view whole = cursor.digits();
  const bool is_whole = cursor.done();
  const std::string_view fraction = cursor.skip(".") ? cursor.digits() : "";
  if ((whole.empty() && fraction.empty()) || (whole.size() > 1 && whole.front() == '0')) return std::nullopt;
  int64_t exponent = 0;
  if (cursor.skip("e")) {
    const bool negative = cursor.sign() < 0;
    const std::optional<int64_t> size = cursor.number(1, 3);
    if (!size) return std::nullopt;
    exponent = negative ? -*size : *size;
  }
  if (!cursor.done()) return std::nullopt;
  const auto count = [](int64_t digits) { return static_cast<int>(std::clamp<int64_t>(digits, 0, 10'000)); };
  return NumberShape{is_whole, count((whole == "0" ? 0 : std::ssize(whole)) + exponent),
                     count(std::ssize(fraction) - exponent)};
}

std::optional<double> exact_double(std::string_view plain) {
  double value = 0;
  if (std::from_chars(plain.begin(), plain.end(), value).ec != std::errc()) return std::nullopt;
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr;
  if (!same_digits(plain, {text.data(), end})) return std::nullopt;
  return value;
}

}  // namespace parquetfs::import
