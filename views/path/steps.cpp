#include "views/path/steps.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/table/plain/hive_names.h"
#include "core/value/parse/time.h"
#include "views/path/names.h"

namespace parquetfs::views {
namespace {

enum class Takes { kNothing, kOne, kTwo, kList };

struct OperatorSpelling {
  scan::Operator op;
  std::string_view word;
  Takes takes;
  std::string_view prose;
  std::string_view symbol;
};

// A symbol comes before any that it starts with.
constexpr auto kOperators = std::to_array<OperatorSpelling>({
    {scan::Operator::kEq, "eq", Takes::kOne, "=", "="},
    {scan::Operator::kNe, "ne", Takes::kOne, "!=", "!="},
    {scan::Operator::kLe, "le", Takes::kOne, "<=", "<="},
    {scan::Operator::kLt, "lt", Takes::kOne, "<", "<"},
    {scan::Operator::kGe, "ge", Takes::kOne, ">=", ">="},
    {scan::Operator::kGt, "gt", Takes::kOne, ">", ">"},
    {scan::Operator::kBetween, "between", Takes::kTwo, "between"},
    {scan::Operator::kIn, "in", Takes::kList, "in"},
    {scan::Operator::kNotIn, "notin", Takes::kList, "not in"},
    {scan::Operator::kNull, "null", Takes::kNothing, "is null"},
    {scan::Operator::kNotNull, "notnull", Takes::kNothing, "is not null"},
    {scan::Operator::kPrefix, "prefix", Takes::kOne, "starts with"},
    {scan::Operator::kSuffix, "suffix", Takes::kOne, "ends with"},
    {scan::Operator::kContains, "contains", Takes::kOne, "contains"},
    {scan::Operator::kIeq, "ieq", Takes::kOne, "equals, in any case,"},
    {scan::Operator::kGlob, "glob", Takes::kOne, "matches glob"},
    {scan::Operator::kRegex, "regex", Takes::kOne, "matches regex"},
    {scan::Operator::kHas, "has", Takes::kOne, "has"},
});

constexpr auto kLimitSteps = std::to_array<std::pair<std::string_view, scan::Limit::Take>>({
    {"@head", scan::Limit::Take::kHead},
    {"@tail", scan::Limit::Take::kTail},
    {"@sample", scan::Limit::Take::kSample},
});

constexpr std::string_view kExcelStep = "@excel";
constexpr std::string_view kShardStep = "@shard";

size_t find_operator(std::string_view name) { return std::min(name.find_first_of("=~<>"), name.find("!=")); }

const OperatorSpelling& operator_named(std::string_view word, std::string_view step) {
  const auto* found = std::ranges::find(kOperators, word, &OperatorSpelling::word);
  if (found != kOperators.end()) return *found;
  if (step.starts_with('@') && !step.starts_with("@file~") && !step.starts_with("@row~")) {
    not_found("unknown step or operator in '{}'", step);
  }
  std::vector<std::string_view> words;
  words.reserve(kOperators.size());
  for (const OperatorSpelling& spelling : kOperators) words.push_back(spelling.word);
  not_found("unknown operator '{}' in '{}'{}", word, step, suggestion(word, words));
}

/// `column~word`, or `column~word~operands`.
Comparison parse_worded(std::string_view step, size_t tilde) {
  const std::string_view rest = step.substr(tilde + 1);
  const size_t word_end = rest.find('~');
  const OperatorSpelling& spelling = operator_named(rest.substr(0, word_end), step);
  Comparison comparison{std::string(step.substr(0, tilde)), spelling.op};
  const bool has_operands = word_end != std::string_view::npos;
  if (spelling.takes == Takes::kNothing) {
    if (has_operands) not_found("'{}' takes no value in '{}'", spelling.word, step);
    return comparison;
  }
  if (!has_operands) not_found("'{0}' needs a value, as in '{1}~VALUE'", spelling.word, step);
  const std::string_view operands = rest.substr(word_end + 1);
  for (const std::string_view operand : spelling.takes == Takes::kOne ? std::vector{operands} : split(operands, ",")) {
    comparison.operands.push_back(percent_decoded(operand));
  }
  if (spelling.takes == Takes::kTwo && comparison.operands.size() != 2) {
    not_found("'{}' takes two values with a comma between them in '{}'", spelling.word, step);
  }
  return comparison;
}

Comparison parse_comparison(std::string_view step) {
  const size_t at = find_operator(step);
  if (at == std::string_view::npos) not_found("no operator in '{}'", step);
  if (at == 0) not_found("no column before the operator in '{}'", step);
  std::string column(step.substr(0, at));
  const std::string_view rest = step.substr(at);
  for (const OperatorSpelling& spelling : kOperators) {
    if (spelling.symbol.empty() || !rest.starts_with(spelling.symbol)) continue;
    std::string value = percent_decoded(rest.substr(spelling.symbol.size()));
    if (spelling.op == scan::Operator::kEq) return equality(std::move(column), std::move(value));
    return {std::move(column), spelling.op, {std::move(value)}};
  }
  return parse_worded(step, at);
}

std::optional<scan::Shard> parse_shard(std::string_view step) {
  const std::vector<std::string_view> parts = split(step, "~");
  if (parts.front() != kShardStep) return std::nullopt;
  const auto operand = [&](size_t i) { return parts.size() == 3 ? whole_number<uint32_t>(parts[i]).value_or(0) : 0; };
  const scan::Shard shard{operand(1), operand(2)};
  if (shard.number == 0 || shard.number > shard.count) {
    not_found("'{}' needs a share from 1 to N and then N, as in '{}~2~8'", step, kShardStep);
  }
  return shard;
}

std::optional<scan::Limit> parse_limit(std::string_view step) {
  for (const auto& [word, take] : kLimitSteps) {
    if (step.substr(0, step.find('~')) != word) continue;
    const std::string_view digits = step.substr(std::min(word.size() + 1, step.size()));
    const std::optional<uint64_t> rows = whole_number<uint64_t>(digits);
    if (!rows) not_found("'{}' needs a number of rows, as in '{}~10'", step, word);
    return scan::Limit{take, *rows};
  }
  return std::nullopt;
}

void require_all_rows(const Steps& steps) {
  if (steps.has_limit() || steps.shard) not_found("a path takes only one of @head, @tail, @sample and @shard");
}

}  // namespace

void Steps::add(std::string_view name) {
  if (name == kExcelStep) {
    excel = true;
  } else if (const std::optional<scan::Limit> parsed = parse_limit(name)) {
    require_all_rows(*this);
    limit = *parsed;
  } else if (const std::optional<scan::Shard> share = parse_shard(name)) {
    require_all_rows(*this);
    shard = share;
  } else {
    Alternatives filter;
    for (const std::string_view part : split(name, "~or~")) filter.push_back(parse_comparison(part));
    add_filter(std::move(filter));
  }
}

void Steps::add_filter(Alternatives filter) {
  if (has_limit()) not_found("no filter may follow @head, @tail or @sample");
  if (filters.size() == kMaxFilters) not_found("a path takes at most {} filters", kMaxFilters);
  filters.push_back(std::move(filter));
}

bool is_step(std::string_view name) {
  return find_operator(name) != std::string_view::npos || name == kExcelStep || name == kShardStep ||
         std::ranges::any_of(kLimitSteps, [&](const auto& step) { return step.first == name; });
}

Comparison equality(std::string column, std::string value) {
  if (value == table::kNullPartition) return {std::move(column), scan::Operator::kNull};
  return {std::move(column), scan::Operator::kEq, {std::move(value)}};
}

std::string describe(std::string_view column, scan::Operator op, std::span<const std::string> operands) {
  const OperatorSpelling& spelling = *std::ranges::find(kOperators, op, &OperatorSpelling::op);
  std::string values;
  for (const std::string& operand : operands) {
    if (!values.empty()) values += spelling.takes == Takes::kTwo ? " and " : ", ";
    values += operand.empty() ? "''" : operand;
  }
  if (spelling.takes == Takes::kList) values = "(" + values + ")";
  return fmt::format("{} {}{}{}", column, spelling.prose, values.empty() ? "" : " ", values);
}

std::vector<std::string> operator_words() {
  std::vector<std::string> words;
  words.reserve(kOperators.size());
  for (const OperatorSpelling& spelling : kOperators) {
    words.push_back(std::string(spelling.word) + (spelling.takes == Takes::kNothing ? "" : "~"));
  }
  return words;
}

std::vector<std::string> step_words() {
  std::vector<std::string> words{std::string(kExcelStep), std::string(kShardStep) + "~"};
  for (const auto& step : kLimitSteps) words.push_back(std::string(step.first) + "~");
  return words;
}

std::optional<table::VersionChoice> parse_version_step(std::string_view name) {
  const std::string_view word = name.substr(0, name.find('~'));
  std::string operand = percent_decoded(name.substr(std::min(word.size() + 1, name.size())));
  if (word == "@version") {
    if (operand.empty()) not_found("'{}' needs a version, as in '@version~3'", name);
    return table::VersionChoice{.name = std::move(operand)};
  }
  if (word != "@asof") return std::nullopt;
  const std::optional<Literal> time = parse_instant(Type::timestamp(3, /*utc=*/true), operand, /*whole_day=*/false);
  if (!time || is_null(time->floor)) not_found("'{}' needs a time, as in '@asof~2026-10-01T12:00:00Z'", name);
  return table::VersionChoice{.as_of_ms = static_cast<int64_t>(std::get<Int128>(time->floor))};
}

std::vector<std::string> version_words() { return {"@version~", "@asof~"}; }

}  // namespace parquetfs::views
