#include "views/path/periods.h"

#include <algorithm>
#include <array>

#include "core/value/parse/parse.h"
#include "core/value/print/print.h"

namespace parquetfs::views {
namespace {

struct Period {
  std::string_view word;
  exec::Call::Function function;
  bool is_of_dates;
  std::string_view rest;  ///< What turns its usual short spelling into its start.
};

constexpr auto kPeriods = std::to_array<Period>({
    {"year", exec::Call::Function::kYear, true, "-01-01"},
    {"quarter", exec::Call::Function::kQuarter, true},
    {"month", exec::Call::Function::kMonth, true, "-01"},
    {"week", exec::Call::Function::kWeek, true},
    {"day", exec::Call::Function::kDay, true},
    {"hour", exec::Call::Function::kHour, false, ":00"},
    {"minute", exec::Call::Function::kMinute, false},
});

const Period* find_period(const Expression& subject) {
  const std::vector<exec::Call> calls = subject.calls();
  if (calls.empty() || subject.last_aggregate()) return nullptr;
  const auto* found = std::ranges::find(kPeriods, calls.back().function, &Period::function);
  return found == kPeriods.end() ? nullptr : found;
}

Type type_of_starts(const Period& period) {
  return period.is_of_dates ? Type::of(Kind::kDate) : Type::timestamp(6, /*utc=*/true);
}

}  // namespace

std::string_view period_of(const Expression& subject) {
  const Period* period = find_period(subject);
  return period != nullptr ? period->word : "";
}

std::string start_of_period(const Expression& subject, const std::string& value) {
  const Period* period = find_period(subject);
  const std::optional<Value> given = period != nullptr ? parse_value(type_of_starts(*period), value) : std::nullopt;
  if (!given) return value;
  const exec::Call call{period->function};
  const exec::Derivation derivation(type_of_starts(*period), {&call, 1});
  const Value start = derivation.apply(*given);
  if (start == *given) return value;
  const std::string text = value_text(derivation.type(), start);
  // With no zone it suits local times too.
  return text.substr(0, text.find('.'));
}

std::string example_of_period(const Expression& subject) {
  return start_of_period(subject, find_period(subject)->is_of_dates ? "2026-10-01" : "2026-10-01T10:00");
}

CompletedPeriod completed_period(const std::string& value) {
  for (const Period& period : kPeriods) {
    const Type type = type_of_starts(period);
    std::string start = value + std::string(period.rest);
    const bool has_year = value.find_first_not_of("0123456789") == 4 || value.size() == 4;
    if (has_year && !parse_value(type, value) && parse_value(type, start)) return {period.word, std::move(start)};
  }
  return {};
}

}  // namespace parquetfs::views
