#pragma once

#include "core/value/parse/parse.h"

namespace parquetfs::inline value {

/// The nanoseconds in one step of a date, a time or a timestamp.
int64_t nanos_per_tick(const Type& type);

/// parse_literal() for dates and timestamps. Unless `whole_day`, a date alone is its midnight.
std::optional<Literal> parse_instant(const Type& type, std::string_view text, bool whole_day);

/// parse_literal() for times of day.
std::optional<Literal> parse_time_of_day(const Type& type, std::string_view text);

/// `P1M2DT3.000S`, any part left out, as Parquet's twelve bytes.
std::optional<std::string> parse_interval(std::string_view text);

}  // namespace parquetfs::inline value
