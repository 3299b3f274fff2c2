#include "core/value/parse/time.h"

#include <array>

#include "core/value/parse/number.h"

namespace parquetfs::inline value {
namespace {

constexpr int64_t kNanosInSecond = 1'000'000'000;
constexpr int64_t kNanosInDay = 86'400 * kNanosInSecond;

/// A moment, or a time of day.
struct Nanos {
  Int128 count = 0;
  bool and_a_bit = false;  ///< Digits past the ninth were not all 0.
};

std::optional<int64_t> days_since_1970(const CivilDate& date) {
  // std::chrono's years have 16 bits, but the calendar repeats every 400.
  constexpr int64_t kDaysIn400Years = 146'097;
  const auto in_cycle =
      std::chrono::year(static_cast<int>(date.year % 400)) / static_cast<int>(date.month) / static_cast<int>(date.day);
  if (!in_cycle.ok()) return std::nullopt;
  return std::chrono::sys_days(in_cycle).time_since_epoch().count() + date.year / 400 * kDaysIn400Years;
}

std::optional<Nanos> nanos_of_fraction(std::string_view digits) {
  if (digits.empty()) return std::nullopt;
  Nanos nanos{.and_a_bit = digits.find_first_not_of('0', 9) != std::string_view::npos};
  for (size_t i = 0; i < 9; ++i) nanos.count = nanos.count * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  return nanos;
}

/// From 00:00 to 24:00.
std::optional<Nanos> nanos_since_midnight(const CivilTime& time) {
  std::optional<Nanos> nanos = nanos_of_fraction(time.fraction);
  if (!nanos || time.minute > 59 || time.second > 59) return std::nullopt;
  nanos->count += Int128{(time.hour * 60 + time.minute) * 60 + time.second} * kNanosInSecond;
  return nanos->count <= kNanosInDay ? nanos : std::nullopt;
}

std::optional<Nanos> nanos_since_1970(int64_t days, const CivilTime& time, std::string_view zone) {
  std::optional<Nanos> nanos = nanos_since_midnight(time);
  const std::optional<int64_t> minutes_east = read_zone(zone);
  if (!nanos || !minutes_east) return std::nullopt;
  nanos->count += Int128{days} * kNanosInDay - Int128{*minutes_east} * 60 * kNanosInSecond;
  return nanos;
}

Literal ticks_around(const Type& type, Nanos nanos) {
  const int64_t tick = nanos_per_tick(type);
  const Int128 rest = nanos.count % tick;
  const Int128 floor = nanos.count / tick - (rest < 0 ? 1 : 0);
  return integer_literal(type, floor, rest != 0 || nanos.and_a_bit ? floor + 1 : floor);
}

template <int64_t kInSecond>
std::optional<int64_t> in_units(const Moment& moment) {
  constexpr int64_t kTick = kNanosInSecond / kInSecond;
  const Int128 ticks = Int128{moment.seconds} * kInSecond + moment.nanos / kTick;
  if (moment.nanos % kTick != 0 || ticks != static_cast<int64_t>(ticks)) return std::nullopt;
  return ticks;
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
  const auto fraction = cursor.skip(".") ? nanos_of_fraction(cursor.digits()) : Nanos{};
  if (!seconds || !fraction || !cursor.skip("s")) return std::nullopt;
  if (fraction->and_a_bit || fraction->count % kNanosInMilli != 0) return std::nullopt;
  return *seconds * 1000 + static_cast<int64_t>(fraction->count / kNanosInMilli);
}

}  // namespace

std::optional<CivilDate> take_date(TextCursor& cursor, size_t most_year_digits, size_t least_digits) {
  const bool negative = cursor.sign() < 0;
  const auto year = cursor.number(4, most_year_digits);
  const auto month = cursor.skip("-") ? cursor.number(least_digits, 2) : std::nullopt;
  const auto day = cursor.skip("-") ? cursor.number(least_digits, 2) : std::nullopt;
  if (!year || !month || !day) return std::nullopt;
  return CivilDate{negative ? -*year : *year, *month, *day};
}

std::optional<CivilTime> take_time(TextCursor& cursor, bool comma_is_point) {
  const auto hour = cursor.number(1, 2);
  const auto minute = cursor.skip(":") ? cursor.number(2, 2) : std::nullopt;
  const bool has_second = cursor.skip(":");
  const auto second = has_second ? cursor.number(2, 2) : 0;
  if (!hour || !minute || !second) return std::nullopt;
  CivilTime time{*hour, *minute, *second};
  if (has_second && (cursor.skip(".") || (comma_is_point && cursor.skip(",")))) time.fraction = cursor.digits();
  return time;
}

std::optional<int64_t> read_zone(std::string_view text) {
  if (text.empty()) return 0;
  TextCursor cursor(text);
  cursor.skip(" ");
  if (cursor.skip_last("z") || cursor.skip_last("utc")) return 0;
  const int sign = cursor.sign();
  const auto hours = cursor.number(2, 2);
  const auto minutes = cursor.skip(":") || !cursor.done() ? cursor.number(2, 2) : 0;
  if (sign == 0 || !hours || !minutes || *hours > 23 || *minutes > 59 || !cursor.done()) return std::nullopt;
  return sign * (*hours * 60 + *minutes);
}

std::optional<Moment> moment_of(const CivilDate& date, const std::optional<CivilTime>& time, std::string_view zone) {
  const std::optional<int64_t> days = days_since_1970(date);
  const std::optional<Nanos> all = days ? nanos_since_1970(*days, time.value_or(CivilTime()), zone) : std::nullopt;
  if (!all || all->and_a_bit) return std::nullopt;
  const Int128 nanos = (all->count % kNanosInSecond + kNanosInSecond) % kNanosInSecond;
  const Int128 seconds = (all->count - nanos) / kNanosInSecond;
  if (seconds != static_cast<int64_t>(seconds)) return std::nullopt;
  return Moment{static_cast<int64_t>(seconds), static_cast<int64_t>(nanos), time.has_value(), !zone.empty()};
}

std::optional<int64_t> ticks_of(const Moment& moment, const Type& type) {
  if (type.kind == Kind::kDate) {
    constexpr int64_t kSecondsInDay = 86'400;
    const int64_t days = moment.seconds / kSecondsInDay;
    if (moment.nanos != 0 || moment.seconds % kSecondsInDay != 0 || days != static_cast<int32_t>(days)) return {};
    return days;
  }
  if (type.scale == 3) return in_units<1000>(moment);
  return type.scale == 6 ? in_units<1'000'000>(moment) : in_units<kNanosInSecond>(moment);
}

int64_t nanos_per_tick(const Type& type) {
  return type.kind == Kind::kDate ? kNanosInDay : static_cast<int64_t>(ten_to_the(9 - type.scale));
}

std::optional<Literal> parse_instant(const Type& type, std::string_view text, bool whole_day) {
  TextCursor cursor(text);
  const std::optional<CivilDate> date = take_date(cursor);
  const std::optional<int64_t> days = date ? days_since_1970(*date) : std::nullopt;
  if (!days) return std::nullopt;
  if (cursor.done()) {
    const Int128 ticks_in_day = kNanosInDay / nanos_per_tick(type);
    const Int128 first = *days * ticks_in_day;
    return integer_literal(type, whole_day ? first + ticks_in_day - 1 : first, first);
  }
  if (!cursor.skip("t") && !cursor.skip(" ")) return std::nullopt;
  const std::optional<CivilTime> time = take_time(cursor);
  const std::optional<Nanos> nanos = time ? nanos_since_1970(*days, *time, cursor.rest()) : std::nullopt;
  if (!nanos) return std::nullopt;
  return ticks_around(type, *nanos);
}

std::optional<Literal> parse_time_of_day(const Type& type, std::string_view text) {
  TextCursor cursor(text);
  const std::optional<CivilTime> time = take_time(cursor);
  const std::optional<Nanos> nanos = time ? nanos_since_midnight(*time) : std::nullopt;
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
