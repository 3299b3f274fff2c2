#pragma once

#include <string>
#include <string_view>

#include "views/path/expression.h"

// `~month` and its like give the start of a period, where people expect its number or its name. These work out the
// value that was meant, for messages.

namespace parquetfs::views {

/// `month` for `event_ts~month`. Empty unless the last function gives the start of a period.
std::string_view period_of(const Expression& subject);

/// `2026-10-01` for `event_ts~month` and `2026-10-02`. The value itself if the subject can equal it, or has no period.
std::string start_of_period(const Expression& subject, const std::string& value);

/// Some value that a subject with a period can equal.
std::string example_of_period(const Expression& subject);

struct CompletedPeriod {
  std::string_view period;  ///< Empty if the value is not a date or a time that is cut short.
  std::string start;
};

/// `month` and `2026-10-01` for `2026-10`.
CompletedPeriod completed_period(const std::string& value);

}  // namespace parquetfs::views
