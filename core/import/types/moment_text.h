#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/value/type.h"

namespace parquetfs::import {

/// How to read `03/04/2026`.
enum class DayOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

struct Moment {
  int64_t seconds = 0;  ///< Since 1970; in UTC if it has a zone.
  int64_t nanos = 0;
  bool has_clock = false;
  bool has_zone = false;

  bool operator==(const Moment& other) const = default;
};

/// The moment as a value of a date or timestamp type, if that holds it exactly.
std::optional<int64_t> ticks_of(const Moment& moment, const Type& type);

/// A date or a timestamp in one of the usual spellings, or as `format`, a `--date-format` that may be empty, says.
std::optional<Moment> read_moment(std::string_view text, DayOrder order, const std::string& format);

/// The nanoseconds since midnight of `13:05`, `13:05:00.25` or `1:05 PM`.
std::optional<int64_t> read_time_of_day(std::string_view text);

/// The `%Z` of a text that would fit the format but for a zone's name that is not certain, such as `CST`. Else empty.
std::string unknown_zone(std::string_view text, const std::string& format);

/// Whether the text would be a date but for its year of two digits.
bool is_date_with_short_year(std::string_view text);

/// Throws Fault::kUsage unless the format is empty or gives a year, a month and a day.
void check_date_format(const std::string& format);

/// read_moment() for no more than `2026-10-01` and `2026-10-01T12:00:00[.123][Z]`, and many times as fast.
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

}  // namespace parquetfs::import
