#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/value/parse/time.h"

namespace parquetfs::import {

/// How to read `03/04/2026`.
enum class DayOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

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

}  // namespace parquetfs::import
