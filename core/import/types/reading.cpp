#include "core/import/types/reading.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/value/parse/number.h"
#include "core/value/parse/parse.h"
#include "core/value/parse/text_cursor.h"
#include "core/value/parse/time.h"

namespace parquetfs::import {
namespace {

std::optional<Value> read_truth(std::string_view text) {
  for (const std::string_view word : {"true", "t", "yes", "y", "1"}) {
    if (TextCursor(text).skip_last(word)) return Int128{1};
  }
  for (const std::string_view word : {"false", "f", "no", "n", "0"}) {
    if (TextCursor(text).skip_last(word)) return Int128{0};
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> short_integer(std::string_view text) {
  constexpr size_t kMostDigits = 15;
  if (text == "0") return 0;
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  if (text.empty() || text.size() > kMostDigits || text.front() == '0') return std::nullopt;
  int64_t number = 0;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return std::nullopt;
    number = 10 * number + (digit - '0');
  }
  return is_negative ? -number : number;
}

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
  const std::optional<Numeral> numeral = read_numeral(plain);
  if (!numeral || numeral->is_padded() || numeral->exponent_digits > 3) return std::nullopt;
  const auto count = [](int64_t digits) { return static_cast<int>(std::clamp<int64_t>(digits, 0, 10'000)); };
  return NumberShape{!numeral->has_point && numeral->exponent_digits == 0,
                     count((numeral->whole == "0" ? 0 : std::ssize(numeral->whole)) + numeral->exponent),
                     count(std::ssize(numeral->fraction) - numeral->exponent)};
}

std::optional<Value> read_value(const Reading& reading, std::string_view text) {
  const Type& type = reading.type;
  if (type.kind == Kind::kInt && type.bits == 64 && type.is_signed && !type.duration_scale) {
    if (const std::optional<int64_t> number = short_integer(text)) return Int128{*number};
  }
  if (type.kind != Kind::kString && type.kind != Kind::kBinary) text = without_spaces_around(text);
  switch (type.kind) {
    case Kind::kBool: return read_truth(text);
    case Kind::kInt:
    case Kind::kFloat:
    case Kind::kDecimal: {
      const std::optional<PlainNumber> plain = plain_number(text, reading.point);
      if (!plain || (plain->was_grouped && !reading.grouped)) return std::nullopt;
      return parse_value(type, plain->text);
    }
    case Kind::kDate:
    case Kind::kTimestamp: {
      const std::optional<Moment> moment = read_moment(text, reading.order, reading.date_format);
      if (!moment) return std::nullopt;
      if (type.wide && moment->nanos % nanos_per_tick(type) == 0)
        return Int128{moment->seconds} * ten_to_the(type.scale) + moment->nanos / nanos_per_tick(type);
      const std::optional<int64_t> ticks = ticks_of(*moment, type);
      if (!ticks) return std::nullopt;
      return Int128{*ticks};
    }
    case Kind::kTime: {
      const std::optional<int64_t> nanos = read_time_of_day(text);
      if (nanos && *nanos % nanos_per_tick(type) == 0) return Int128{*nanos / nanos_per_tick(type)};
      return parse_value(type, text);
    }
    default: return parse_value(type, text);
  }
}

bool rounds_whole_number(const Reading& reading, std::string_view text, const Value& value) {
  if (reading.type.kind != Kind::kFloat) return false;
  const std::optional<PlainNumber> plain = plain_number(without_spaces_around(text), reading.point);
  const std::optional<NumberShape> shape = plain ? shape_of_number(plain->text) : std::nullopt;
  return plain && shape && shape->is_whole && fmt::format("{:.0f}", std::get<double>(value)) != plain->text;
}

std::string_view without_spaces_around(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while (text.starts_with(' ') || text.starts_with(kNoBreakSpace)) text.remove_prefix(text.front() == ' ' ? 1 : 2);
  while (text.ends_with(' ') || text.ends_with(kNoBreakSpace)) text.remove_suffix(text.back() == ' ' ? 1 : 2);
  return text;
}

std::string excerpt_of(std::string_view text) {
  size_t size = 60;
  if (text.size() <= size) return std::string(text);
  while (size > 0 && continues_character(text[size])) --size;
  return std::string(text.substr(0, size)) + "...";
}

}  // namespace parquetfs::import
