#pragma once

#include <chrono>

#include "core/value/parse/parse.h"
#include "core/value/parse/text_cursor.h"

// The one grammar of dates and times, which is that of ISO 8601. Other spellings are read into the same parts, so that
// the calendar and the zones are known only here.

namespace parquetfs::inline value {

// Parts as they are written, which need not be in range.

struct CivilDate {
  int64_t year = 0, month = 0, day = 0;
};

struct CivilTime {
  int64_t hour = 0, minute = 0, second = 0;
  std::string_view fraction = "0";  ///< Empty after a point that no digit follows.
};

struct Moment {
  int64_t seconds = 0;  ///< Since 1970; in UTC if it has a zone.
  int64_t nanos = 0;
  bool has_clock = false;
  bool has_zone = false;

  bool operator==(const Moment& other) const = default;
};

/// `2026-10-01`, `-0044-03-15` or `+12026-01-01`. The month and the day have at least `least_digits` digits each.
std::optional<CivilDate> take_date(TextCursor& cursor, size_t most_year_digits = 12, size_t least_digits = 2);

/// `9:05`, `09:05:00` or `09:05:00.25`.
std::optional<CivilTime> take_time(TextCursor& cursor, bool comma_is_point = false);

/// The minutes east of UTC of `+05:30`, `-0800`, `+01`, `Z` or `UTC`, perhaps after a space. No text at all is UTC.
std::optional<int64_t> read_zone(std::string_view text);

/// Empty if a part is out of range, or finer than a nanosecond. `zone` is as read_zone() takes it.
std::optional<Moment> moment_of(const CivilDate& date, const std::optional<CivilTime>& time, std::string_view zone);

/// The moment as a value of a date or timestamp type, if that holds it exactly.
std::optional<int64_t> ticks_of(const Moment& moment, const Type& type);

/// The nanoseconds in one step of a date, a time or a timestamp.
int64_t nanos_per_tick(const Type& type);

/// parse_literal() for dates and timestamps. Unless `whole_day`, a date alone is its midnight.
std::optional<Literal> parse_instant(const Type& type, std::string_view text, bool whole_day);

/// parse_literal() for times of day.
std::optional<Literal> parse_time_of_day(const Type& type, std::string_view text);

/// `P1M2DT3.000S`, any part left out, as Parquet's twelve bytes.
std::optional<std::string> parse_interval(std::string_view text);

/// The fast path for cells of text: no more than `2026-10-01` and `2026-10-01T12:00:00[.123][Z]`.
/// It leaves any other text to the general grammar, and a test holds the two together.
inline std::optional<Moment> read_iso_moment(std::string_view text) {
  constexpr size_t kDateSize = 10, kTimestampSize = 19;
  bool all_digits = true;
  const auto digit = [&](size_t at) {
    const int value = text[at] - '0';
    all_digits &= value >= 0 && value <= 9;
    return value;
  };
  const auto pair = [&](size_t at) { return digit(at) * 10 + digit(at + 1); };

  if (text.size() < kDateSize || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto date = std::chrono::year(pair(0) * 100 + pair(2)) / pair(5) / pair(8);
  if (!all_digits || !date.ok()) return std::nullopt;
  Moment moment{.seconds = std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count()};
  if (text.size() == kDateSize) return moment;

  moment.has_clock = true;
  moment.has_zone = text.back() == 'Z';
  if (moment.has_zone) text.remove_suffix(1);
  if (text.size() < kTimestampSize || (text[10] != 'T' && text[10] != ' ') || text[13] != ':' || text[16] != ':')
    return std::nullopt;
  const int hour = pair(11), minute = pair(14), second = pair(17);
  moment.seconds += (hour * 60 + minute) * 60 + second;
  if (text.size() > kTimestampSize) {
    constexpr size_t kFraction = kTimestampSize + 1, kEnd = kFraction + 9;
    if (text[kTimestampSize] != '.' || text.size() == kFraction || text.size() > kEnd) return std::nullopt;
    for (size_t at = kFraction; at < kEnd; ++at) moment.nanos = moment.nanos * 10 + (at < text.size() ? digit(at) : 0);
  }
  if (!all_digits || hour > 23 || minute > 59 || second > 59) return std::nullopt;
  return moment;
}

}  // namespace parquetfs::inline value
