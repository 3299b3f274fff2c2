#include "core/value/parse/time.h"

#include <array>
#include <chrono>

#include "core/value/parse/number.h"
#include "core/value/parse/text_cursor.h"

namespace parquetfs::inline value {
namespace {

constexpr int64_t kNanosInSecond = 1'000'000'000;
constexpr int64_t kNanosInDay = 86'400 * kNanosInSecond;

/// A moment, or a time of day.
struct Nanos {
  Int128 count = 0;
  bool and_a_bit = false;  ///< Digits past the ninth were not all 0.
};

std::optional<int64_t> read_days(TextCursor& cursor) {
  const bool negative = cursor.sign() < 0;
  const auto year = cursor.number(4, 12);
  const auto month = cursor.skip("-") ? cursor.number(2, 2) : std::nullopt;
  const auto day = cursor.skip("-") ? cursor.number(2, 2) : std::nullopt;
  if (!year || !month || !day) return std::nullopt;
  // std::chrono's years have 16 bits, but the calendar repeats every 400.
  constexpr int64_t kDaysIn400Years = 146'097;
  const int64_t signed_year = negative ? -*year : *year;
  const auto date =
      std::chrono::year(static_cast<int>(signed_year % 400)) / static_cast<int>(*month) / static_cast<int>(*day);
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() + signed_year / 400 * kDaysIn400Years;
}

/// Nothing at all is a fraction of 0; a point with no digits is a mistake.
std::optional<Nanos> read_fraction(TextCursor& cursor) {
  if (!cursor.skip(".")) return Nanos{};
  const std::string_view digits = cursor.digits();
  if (digits.empty()) return std::nullopt;
  Nanos nanos{.and_a_bit = digits.find_first_not_of('0', 9) != std::string_view::npos};
  for (size_t i = 0; i < 9; ++i) nanos.count = nanos.count * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  return nanos;
}

/// From 00:00 to 24:00.
std::optional<Nanos> read_clock(TextCursor& cursor) {
  const auto hour = cursor.number(1, 2);
  const auto minute = cursor.skip(":") ? cursor.number(2, 2) : std::nullopt;
  const bool has_second = cursor.skip(":");
  const auto second = has_second ? cursor.number(2, 2) : 0;
  std::optional<Nanos> nanos = has_second ? read_fraction(cursor) : Nanos{};
  if (!hour || !minute || !second || !nanos || *minute > 59 || *second > 59) return std::nullopt;
  nanos->count += Int128{(*hour * 60 + *minute) * 60 + *second} * kNanosInSecond;
  return nanos->count <= kNanosInDay ? nanos : std::nullopt;
}

/// The rest of the text as a zone's minutes east of UTC.
std::optional<int64_t> read_zone(TextCursor& cursor) {
  if (cursor.done()) return 0;
  cursor.skip(" ");
  if (cursor.skip_last("z") || cursor.skip_last("utc")) return 0;
  const int sign = cursor.sign();
  const auto hours = cursor.number(2, 2);
  const auto minutes = cursor.skip(":") || !cursor.done() ? cursor.number(2, 2) : 0;
  if (sign == 0 || !hours || !minutes || *hours > 23 || *minutes > 59 || !cursor.done()) return std::nullopt;
  return sign * (*hours * 60 + *minutes);
}

Literal ticks_around(const Type& type, Nanos nanos) {
  const int64_t tick = nanos_per_tick(type);
  const Int128 rest = nanos.count % tick;
  const Int128 floor = nanos.count / tick - (rest < 0 ? 1 : 0);
  return integer_literal(type, floor, rest != 0 || nanos.and_a_bit ? floor + 1 : floor);
}

/// The count before `unit`, or 0 with nothing read if that is not what comes next.
int64_t read_interval_part(TextCursor& cursor, std::string_view unit) {
  TextCursor ahead = cursor;
  const std::optional<int64_t> count = ahead.number(1, 10);
  if (!count || !ahead.skip(unit)) return 0;
  cursor = ahead;
  return *count;
}

std::optional<int64_t> read_interval_millis(TextCursor& cursor) {
  constexpr int64_t kNanosInMilli = 1'000'000;
  if (!cursor.skip("t")) return 0;
  const auto seconds = cursor.number(1, 10);
  const auto fraction = read_fraction(cursor);
  if (!seconds || !fraction || !cursor.skip("s")) return std::nullopt;
  if (fraction->and_a_bit || fraction->count % kNanosInMilli != 0) return std::nullopt;
  return *seconds * 1000 + static_cast<int64_t>(fraction->count / kNanosInMilli);
}

}  // namespace

int64_t nanos_per_tick(const Type& type) {
  return type.kind == Kind::kDate ? kNanosInDay : static_cast<int64_t>(ten_to_the(9 - type.scale));
}

std::optional<Literal> parse_instant(const Type& type, std::string_view text, bool whole_day) {
  TextCursor cursor(text);
  const std::optional<int64_t> days = read_days(cursor);
  if (!days) return std::nullopt;
  if (cursor.done()) {
    const Int128 ticks_in_day = kNanosInDay / nanos_per_tick(type);
    const Int128 first = *days * ticks_in_day;
    return integer_literal(type, whole_day ? first + ticks_in_day - 1 : first, first);
  }
  if (!cursor.skip("t") && !cursor.skip(" ")) return std::nullopt;
  std::optional<Nanos> nanos = read_clock(cursor);
  const std::optional<int64_t> zone = read_zone(cursor);
  if (!nanos || !zone) return std::nullopt;
  nanos->count += Int128{*days} * kNanosInDay - Int128{*zone} * 60 * kNanosInSecond;
  return ticks_around(type, *nanos);
}

std::optional<Literal> parse_time_of_day(const Type& type, std::string_view text) {
  TextCursor cursor(text);
  const std::optional<Nanos> nanos = read_clock(cursor);
  cursor.skip("z");
  if (!nanos || !cursor.done()) return std::nullopt;
  return ticks_around(type, *nanos);
}

std::optional<std::string> parse_interval(std::string_view text) {
  TextCursor cursor(text);
  if (!cursor.skip("p") || cursor.done()) return std::nullopt;
  const int64_t months = read_interval_part(cursor, "m");
  const int64_t days = read_interval_part(cursor, "d");
  const std::optional<int64_t> millis = read_interval_millis(cursor);
  if (!millis || !cursor.done() || std::max({months, days, *millis}) > UINT32_MAX) return std::nullopt;
  const std::array parts{static_cast<uint32_t>(months), static_cast<uint32_t>(days), static_cast<uint32_t>(*millis)};
  std::string bytes(sizeof(parts), '\0');
  store(bytes.data(), parts);
  return bytes;
}

}  // namespace parquetfs::inline value
