#include "core/import/types/moment_text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>
#include <span>
#include <utility>

#include "core/base/error.h"

namespace parquetfs::import {
namespace {

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});
constexpr auto kWeekdays =
    std::to_array<std::string_view>({"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

/// The parts of a date that were found.
struct Day {
  std::optional<int64_t> year, month, day;
};

/// The place, from 1, of a name that is written out or cut to three or four letters.
std::optional<int64_t> read_name(TextCursor& cursor, std::span<const std::string_view> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (cursor.skip(names[i]) || cursor.skip(names[i].substr(0, 4)) || cursor.skip(names[i].substr(0, 3))) return i + 1;
  }
  return std::nullopt;
}

/// What may stand between a month's name and the numbers beside it.
void skip_gap(TextCursor& cursor) {
  for (const std::string_view mark : {".", ",", "-", "/", " "}) cursor.skip(mark);
}

void skip_ordinal(TextCursor& cursor) {
  for (const std::string_view ending : {"st", "nd", "rd", "th"}) cursor.skip(ending);
}

/// `4 Mar 2026`, `04-MAR-2026` or `Wednesday, March 4th, 2026`.
Day read_named_day(TextCursor& cursor, size_t year_digits) {
  if (read_name(cursor, kWeekdays)) skip_gap(cursor);
  Day day{.month = read_name(cursor, kMonths)};
  if (day.month) skip_gap(cursor);
  day.day = cursor.number(1, 2);
  skip_ordinal(cursor);
  skip_gap(cursor);
  if (!day.month) {
    day.month = read_name(cursor, kMonths);
    skip_gap(cursor);
  }
  day.year = cursor.number(year_digits, year_digits);
  return day;
}

/// `2026/3/4` or `03.04.2026`. With points, short parts are more likely a version than a date.
Day read_numbered_day(TextCursor& cursor, std::string_view mark, DayOrder order, size_t year_digits) {
  const auto next = [&](size_t least, size_t most) {
    return cursor.skip(mark) ? cursor.number(least, most) : std::nullopt;
  };
  const size_t least = mark == "." ? 2 : 1;
  if (const auto year = cursor.number(4, 4)) return {year, next(least, 2), next(least, 2)};
  const auto first = cursor.number(year_digits == 2 ? least : 1, 2);
  const auto second = next(1, 2);
  const auto year = next(year_digits, year_digits);
  if (order == DayOrder::kUnknown && first != second) return {};
  return order == DayOrder::kDayFirst ? Day{year, second, first} : Day{year, first, second};
}

std::optional<CivilDate> read_day(TextCursor& cursor, DayOrder order, size_t year_digits) {
  for (const std::string_view mark : {"-", "/", ".", ""}) {
    TextCursor ahead = cursor;
    const Day day =
        mark.empty() ? read_named_day(ahead, year_digits) : read_numbered_day(ahead, mark, order, year_digits);
    if (!day.year || !day.month || !day.day) continue;
    cursor = ahead;
    return CivilDate{*day.year, *day.month, *day.day};
  }
  return std::nullopt;
}

/// The time on a 24-hour clock, if the cursor is at `AM` or `PM`, and else as it is.
std::optional<CivilTime> with_half_of_day(std::optional<CivilTime> time, TextCursor& cursor) {
  TextCursor ahead = cursor;
  if (!ahead.skip(" ")) ahead.skip("\u202f");
  const bool afternoon = ahead.skip("pm");
  if (!time || (!afternoon && !ahead.skip("am"))) return time;
  if (time->hour < 1 || time->hour > 12) return std::nullopt;
  time->hour = time->hour % 12 + (afternoon ? 12 : 0);
  cursor = ahead;
  return time;
}

/// `rest` is what follows the time's digits: any `AM` or `PM`, and any zone.
std::optional<Moment> moment_in_zone(const CivilDate& date, std::optional<CivilTime> time, TextCursor rest) {
  time = with_half_of_day(time, rest);
  return time ? moment_of(date, time, rest.skip_last(" gmt") ? "Z" : rest.rest()) : std::nullopt;
}

/// The date with the time and zone that follow it, if any do.
std::optional<Moment> finish_moment(const CivilDate& date, TextCursor cursor) {
  if (cursor.done()) return moment_of(date, std::nullopt, "");
  if (!cursor.skip("t") && !cursor.skip(", ") && !cursor.skip(" ")) return std::nullopt;
  const std::optional<CivilTime> time = take_time(cursor, /*comma_is_point=*/true);
  return moment_in_zone(date, time, cursor);
}

/// Where the format has its first conversion with one of the letters, from the `%` to the letter.
std::string_view find_conversion(std::string_view format, std::string_view letters) {
  for (size_t at = format.find('%'); at < format.size();) {
    const size_t letter = format.find_first_not_of("_-^#0123456789EO", at + 1);
    if (letter == std::string_view::npos) break;
    if (letters.find(format[letter]) != std::string_view::npos) return format.substr(at, letter + 1 - at);
    at = format.find('%', letter + 1);
  }
  return {};
}

bool has_any(std::string_view format, std::string_view letters) { return !find_conversion(format, letters).empty(); }

/// What a text gives for the conversions of a format.
struct Formatted {
  std::tm time{};
  std::string_view fraction = "0", zone, rest;
};

/// strptime() has no `%f` and throws `%Z` away, so the parts around these two conversions are read one by one.
std::optional<Formatted> match_format(const std::string& text, std::string_view format) {
  const std::string_view zone_marks = has_any(format, "z") ? "" : "0123456789+-:/_";
  const auto is_of_zone = [&](char c) {
    return std::isalpha(static_cast<unsigned char>(c)) != 0 || zone_marks.find(c) != std::string_view::npos;
  };
  Formatted found{.rest = text};
  while (true) {
    const std::string_view own = find_conversion(format, "fZ");
    const std::string part(format.substr(0, own.empty() ? format.size() : own.data() - format.data()));
    const char* end = strptime(found.rest.data(), part.c_str(), &found.time);
    if (end == nullptr) return std::nullopt;
    found.rest.remove_prefix(end - found.rest.data());
    if (own.empty()) return found;
    format.remove_prefix(part.size() + own.size());
    if (own.ends_with('f')) {
      found.fraction = TextCursor(found.rest).digits();
      found.rest.remove_prefix(found.fraction.size());
    } else {
      while (found.rest.starts_with(' ')) found.rest.remove_prefix(1);
      found.zone = {found.rest.begin(), std::ranges::find_if_not(found.rest, is_of_zone)};
      found.rest.remove_prefix(found.zone.size());
    }
  }
}

std::optional<Moment> read_formatted(const Formatted& found, const std::string& format) {
  const std::tm& time = found.time;
  const CivilDate day{time.tm_year + 1900, time.tm_mon + 1, time.tm_mday};
  if (day.year < 100) return std::nullopt;
  if (!has_any(format, "HIklRTrXc")) return finish_moment(day, TextCursor(found.rest));
  if (!found.rest.empty()) return std::nullopt;
  // An offset settles the zone. Of names only UTC's are certain: `CST` and `IST` each stand for three zones.
  const bool has_offset = has_any(format, "z");
  TextCursor zone(has_offset ? "" : found.zone);
  const bool is_utc = zone.skip("utc") || zone.skip("gmt") || zone.skip_last("ut");
  const CivilTime clock{time.tm_hour, time.tm_min, time.tm_sec, found.fraction};
  std::optional<Moment> moment = moment_in_zone(day, clock, is_utc && zone.done() ? TextCursor("Z") : zone);
  if (moment && has_offset) {
    moment->has_zone = true;
    moment->seconds -= time.tm_gmtoff;
  }
  return moment;
}

}  // namespace

std::optional<Moment> read_moment(std::string_view text, DayOrder order, const std::string& format) {
  if (!format.empty()) {
    const std::string terminated(text);
    const std::optional<Formatted> found = match_format(terminated, format);
    if (const auto moment = found ? read_formatted(*found, format) : std::nullopt) return moment;
    order = DayOrder::kUnknown;  // A value that contradicts the format is not read the other way round.
  }
  if (const auto moment = read_iso_moment(text)) return moment;
  TextCursor cursor(text);
  // Views print a sign before a year that has no four digits.
  const bool has_sign = text.starts_with('-') || text.starts_with('+');
  const std::optional<CivilDate> day =
      has_sign ? take_date(cursor, /*most_year_digits=*/9) : read_day(cursor, order, 4);
  return day ? finish_moment(*day, cursor) : std::nullopt;
}

std::optional<int64_t> read_time_of_day(std::string_view text) {
  TextCursor cursor(text);
  const std::optional<CivilTime> time = with_half_of_day(take_time(cursor, /*comma_is_point=*/true), cursor);
  if (!time || time->hour > 23 || !cursor.done()) return std::nullopt;
  const std::optional<Moment> moment = moment_of({1970, 1, 1}, time, "");
  return moment ? std::optional(moment->seconds * 1'000'000'000 + moment->nanos) : std::nullopt;
}

std::string unknown_zone(std::string_view text, const std::string& format) {
  if (!has_any(format, "Z")) return {};
  const std::string terminated(text);
  std::optional<Formatted> found = match_format(terminated, format);
  if (!found || read_formatted(*found, format)) return {};
  const std::string_view zone = std::exchange(found->zone, {});
  return std::string(read_formatted(*found, format) ? zone : "");
}

bool is_date_with_short_year(std::string_view text) {
  return std::ranges::any_of(std::array{DayOrder::kDayFirst, DayOrder::kMonthFirst}, [&](DayOrder order) {
    TextCursor cursor(text);
    const std::optional<CivilDate> day = read_day(cursor, order, 2);
    return day && finish_moment(*day, cursor);
  });
}

void check_date_format(const std::string& format) {
  if (format.empty() || has_any(format, "FD")) return;
  if (has_any(format, "Yy") && (has_any(format, "j") || (has_any(format, "mbBh") && has_any(format, "de")))) return;
  fail(Fault::kUsage, "--date-format '{}' must give a year, a month and a day, as '%d/%m/%Y' does", format);
}

}  // namespace parquetfs::import
