#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "views/path/respelling.h"
#include "views/path/steps.h"

// A slip is a filter that the path's parser reads in one way, and respelled() in another. These are the messages for
// one. Nothing here changes what a path means.

namespace parquetfs::views {

/// For a valid filter such as `country==IE`: what it compares with, the likely spelling, and the spelling that keeps
/// the value with no note. Empty if the filter looks as meant. `a=x&b=y` is a slip only where `b` is a column. A
/// comparison that no value can meet, such as `amount~between~900,100`, gets a note too.
std::string slip_note(std::string_view filter, const HasColumn& has_column);

/// "; did you mean 'country~in~IE,GB'?" for a name that was refused, if it reads as a filter or a step.
std::string slip_hint(std::string_view name);

/// Adds slip_hint() to a mistake in the filter, in place of any other suggestion.
Error with_slip_hint(const Error& error, std::string_view filter);
/// The same for a column that was not found, which may only be misspelt.
Error with_slip_hint(const Error& error, std::string_view filter, std::string_view column);

/// The same for a date or a time that was cut short, as in `event_ts~month=2026-10`.
Error with_period_hint(const Error& error, const Comparison& comparison);
/// The same for a key of `@sort` that was not found, such as `-amount`.
Error with_order_hint(const Error& error, std::string_view key);

/// suggestion() for a column that was not found, unless it is spelt as in SQL: `sum(amount)`, `count`.
std::string column_suggestion(std::string_view typed, std::span<const std::string_view> known);

}  // namespace parquetfs::views
