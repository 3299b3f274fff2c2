#include "views/path/steps.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/table/plain/hive_names.h"
#include "core/value/parse/time.h"
#include "views/output/formats.h"
#include "views/path/names.h"
#include "views/path/slips.h"

namespace parquetfs::views {
namespace {

enum class Takes { kNothing, kOne, kTwo, kList, kSideTable };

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
    {scan::Operator::kIn, "inlist", Takes::kSideTable, "in the list"},
    {scan::Operator::kNotIn, "notinlist", Takes::kSideTable, "not in the list"},
    {scan::Operator::kNull, "null", Takes::kNothing, "is null"},
    {scan::Operator::kNotNull, "notnull", Takes::kNothing, "is not null"},
    {scan::Operator::kPrefix, "prefix", Takes::kOne, "starts with"},
    {scan::Operator::kSuffix, "suffix", Takes::kOne, "ends with"},
    {scan::Operator::kContains, "contains", Takes::kOne, "contains"},
    {scan::Operator::kIeq, "ieq", Takes::kOne, "equals, in any case,"},
    {scan::Operator::kGlob, "glob", Takes::kOne, "matches glob"},
    {scan::Operator::kRegex, "regex", Takes::kOne, "matches regex"},
    {scan::Operator::kHas, "has", Takes::kOne, "has"},
    {scan::Operator::kNotPrefix, "notprefix", Takes::kOne, "does not start with"},
    {scan::Operator::kNotSuffix, "notsuffix", Takes::kOne, "does not end with"},
    {scan::Operator::kNotContains, "notcontains", Takes::kOne, "does not contain"},
    {scan::Operator::kNotIeq, "notieq", Takes::kOne, "does not equal, in any case,"},
    {scan::Operator::kNotGlob, "notglob", Takes::kOne, "does not match glob"},
    {scan::Operator::kNotRegex, "notregex", Takes::kOne, "does not match regex"},
});

constexpr std::string_view kExcelStep = "@excel";
constexpr std::string_view kNullStep = "@null";
constexpr std::string_view kUniqueStep = "@unique";

size_t find_symbol(std::string_view name) { return std::min(name.find_first_of("=<>"), name.find("!=")); }

std::string_view first_word(std::string_view name) { return name.substr(0, name.find('~')); }

/// What follows the first `~`.
std::string_view operand_of(std::string_view name) {
  return name.substr(std::min(first_word(name).size() + 1, name.size()));
}

/// The length of the column, with its functions, that a comparison starts with.
size_t subject_size(std::string_view step) {
  const std::vector<std::string_view> words = split(step.substr(0, find_symbol(step)), "~");
  const std::string_view last = words[count_operation_words(std::span(words).subspan(1))];
  return static_cast<size_t>(last.data() + last.size() - step.data());
}

const OperatorSpelling* find_operator(std::string_view word) {
  const auto* found = std::ranges::find(kOperators, word, &OperatorSpelling::word);
  return found == kOperators.end() ? nullptr : found;
}

/// Whether it starts as `notin`, `ncontains` or `isnotnull` does, a typo aside.
bool is_negative(std::string_view word) {
  if (word.starts_with("nul")) return false;
  const bool has_not = word.find("not") != std::string_view::npos || word.starts_with("ont") || word.starts_with("ot");
  return has_not || word.find_first_of("nN!-^") == 0 || word.starts_with("un");
}

/// Whether one change makes it the operator, and no other. `qe` is as near to `ne` as to `ge`.
bool is_only_near(std::string_view word, std::string_view op) {
  return is_operator(op) && edit_distance(word, op) <= 1 &&
         std::ranges::none_of(kOperators, [&](const OperatorSpelling& other) {
           return other.word != op && edit_distance(word, other.word) <= 1;
         });
}

[[noreturn]] void refuse_operator(std::string_view word, std::string_view step) {
  if (const std::string meant = respelled_step(step); !meant.empty())
    not_found("unknown step or operator in '{}'; did you mean '{}'?", step, meant);
  std::vector<std::string> words = step_words();
  const bool is_column = step.starts_with("@file~") || step.starts_with("@row~") || step.starts_with("@count~");
  const bool is_meant_as_step = step.starts_with('@') && !is_column;
  if (!is_meant_as_step) {
    words = operator_words();
    std::ranges::move(function_words(), std::back_inserter(words));
    std::ranges::move(aggregate_words(), std::back_inserter(words));
  }
  std::vector<std::string_view> known(words.size());
  std::ranges::transform(words, known.begin(), first_word);
  if (is_meant_as_step) not_found("unknown step or operator in '{}'{}", step, suggestion(first_word(step), known));
  if (std::ranges::count(words, std::string(word) + "~") > 0)
    not_found("'{0}' needs a value, as in '{0}~VALUE', in '{1}'", word, step);
  // A short last word, as in `country~IE`, is likelier a value than a slip for a word that needs one.
  const bool is_last = !word.empty() && step.ends_with(fmt::format("~{}", word));
  const bool may_be_value = is_last && word.size() <= 4;
  const size_t slack = may_be_value && word.front() < 'a' ? 0 : 1;  // `MX` is not `max`.
  std::erase_if(known, [&](std::string_view one) {
    if (may_be_value && (std::ranges::count(words, one) == 0 || edit_distance(word, one) > slack)) return true;
    // A near word may be the opposite: `between` of `notbetwen`.
    return is_negative(one) != is_negative(word) || (one.size() <= 2 && !is_only_near(word, one));
  });
  std::string hint = word == "avg" ? "; did you mean 'mean'?" : suggestion(word, known);
  if (hint.empty() && is_last)
    hint = fmt::format("; did you mean '{}={}'?", step.substr(0, step.size() - word.size() - 1), word);
  not_found("unknown operator '{}' in '{}'{}", word, step, hint);
}

/// `rest` is `word`, or `word~operands`.
Comparison parse_worded(Expression subject, std::string_view rest, std::string_view step) {
  const OperatorSpelling* spelling = find_operator(first_word(rest));
  if (spelling == nullptr) refuse_operator(first_word(rest.substr(0, find_symbol(rest))), step);
  Comparison comparison{std::move(subject), spelling->op, {}, spelling->takes == Takes::kSideTable};
  const bool has_operands = rest != spelling->word;
  if (spelling->takes == Takes::kNothing) {
    if (has_operands) not_found("'{}' takes no value in '{}'", spelling->word, step);
    return comparison;
  }
  if (!has_operands) not_found("'{0}' needs a value, as in '{1}~VALUE'", spelling->word, step);
  const bool takes_several = spelling->takes == Takes::kTwo || spelling->takes == Takes::kList;
  for (const std::string_view operand : takes_several ? split(operand_of(rest), ",") : std::vector{operand_of(rest)}) {
    comparison.operands.push_back(percent_decoded(operand));
  }
  if (spelling->takes == Takes::kTwo && comparison.operands.size() != 2) {
    not_found("'{}' takes two values with a comma between them in '{}'", spelling->word, step);
  }
  return comparison;
}

Comparison parse_comparison(std::string_view step) {
  const size_t size = subject_size(step);
  if (size == step.size()) not_found("no operator in '{}'", step);
  if (step.starts_with('~') || size == 0) not_found("no column before the operator in '{}'", step);
  Expression subject = parse_expression(step.substr(0, size));
  const std::string_view rest = step.substr(size);
  for (const OperatorSpelling& spelling : kOperators) {
    if (spelling.symbol.empty() || !rest.starts_with(spelling.symbol)) continue;
    std::string value = percent_decoded(rest.substr(spelling.symbol.size()));
    Comparison comparison = spelling.op == scan::Operator::kEq ? equality({}, std::move(value))
                                                               : Comparison{{}, spelling.op, {std::move(value)}};
    comparison.subject = std::move(subject);
    return comparison;
  }
  return parse_worded(std::move(subject), rest.substr(1), step);
}

using StepForm = decltype(Step::form);

StepForm parse_shard(std::string_view step) {
  const std::vector<std::string_view> parts = split(step, "~");
  const auto operand = [&](size_t i) { return parts.size() == 3 ? whole_number<uint32_t>(parts[i]).value_or(0) : 0; };
  const scan::Shard shard{operand(1), operand(2)};
  if (shard.number == 0 || shard.number > shard.count) {
    not_found("'{}' needs a share from 1 to N and then N, as in '@shard~2~8'", step);
  }
  return shard;
}

template <scan::Limit::Take kTake>
StepForm parse_limit(std::string_view step) {
  const std::optional<uint64_t> rows = whole_number<uint64_t>(operand_of(step));
  if (!rows) not_found("'{}' needs a number of rows, as in '{}~10'", step, first_word(step));
  return scan::Limit{kTake, *rows};
}

std::vector<std::string_view> listed_in(std::string_view step) {
  std::vector<std::string_view> names = split(operand_of(step), ",");
  if (std::ranges::count(names, "") > 0) {
    not_found("a column's name is missing in '{}', which is written as in '{}~country'", step, first_word(step));
  }
  return names;
}

std::vector<Expression> columns_in(std::string_view step) {
  std::vector<Expression> columns;
  std::ranges::transform(listed_in(step), std::back_inserter(columns), parse_expression);
  return columns;
}

StepForm parse_sort(std::string_view step) {
  Step::Sort sort;
  for (std::string_view name : listed_in(step)) {
    sort.descending.push_back(name.ends_with("~desc"));
    if (sort.descending.back() || name.ends_with("~asc")) name = name.substr(0, name.rfind('~'));
    sort.keys.push_back(parse_expression(name));
  }
  return sort;
}

StepForm parse_by(std::string_view step) { return Step::By{columns_in(step)}; }

StepForm parse_drop(std::string_view step) { return Step::Drop{columns_in(step)}; }

StepForm parse_unique(std::string_view step) {
  return step == kUniqueStep ? Step::Unique{} : Step::Unique{columns_in(step)};
}

StepForm parse_explode(std::string_view step) {
  std::vector<Expression> lists = columns_in(step);
  if (lists.size() > 1) not_found("'{}' takes one list; write a step for each", step);
  return Step::Explode{std::move(lists.front())};
}

StepForm parse_join(std::string_view step) {
  const std::string_view operands = operand_of(step);
  if (first_word(operands).empty() || operand_of(operands).empty()) {
    not_found("'{}' needs a side table and a key, as in '@join~countries~country'", step);
  }
  return Step::Join{percent_decoded(first_word(operands)), std::string(operand_of(operands))};
}

struct StepSpelling {
  std::string_view word;
  StepForm (*parse)(std::string_view step);
  bool takes_columns = false;
};

constexpr auto kSteps = std::to_array<StepSpelling>({
    {"@head", parse_limit<scan::Limit::Take::kHead>},
    {"@tail", parse_limit<scan::Limit::Take::kTail>},
    {"@sample", parse_limit<scan::Limit::Take::kSample>},
    {"@shard", parse_shard},
    {"@join", parse_join},
    {"@by", parse_by, true},
    {"@sort", parse_sort, true},
    {kUniqueStep, parse_unique, true},
    {"@explode", parse_explode, true},
    {"@drop", parse_drop, true},
});

const StepSpelling* find_step(std::string_view name) {
  const auto* found = std::ranges::find(kSteps, first_word(name), &StepSpelling::word);
  return found == kSteps.end() ? nullptr : found;
}

void add_later(Steps& steps, Step step) {
  if (steps.later.size() == kMaxLaterSteps) not_found("a path takes at most {} steps after its scan", kMaxLaterSteps);
  steps.later.push_back(std::move(step));
}

}  // namespace

void Steps::add(std::string_view name) {
  if (name == kExcelStep) {
    excel = true;
  } else if (first_word(name) == kNullStep) {
    if (name == kNullStep) not_found("'{0}' needs the text for nulls, as in '{0}~NULL'", kNullStep);
    null_text = percent_decoded(operand_of(name));
  } else if (const StepSpelling* spelling = find_step(name)) {
    StepForm form = spelling->parse(name);
    const bool may_lead = is_filtering() && !shard;
    if (may_lead && std::holds_alternative<scan::Limit>(form)) {
      limit = std::get<scan::Limit>(form);
    } else if (may_lead && std::holds_alternative<scan::Shard>(form)) {
      shard = std::get<scan::Shard>(form);
    } else {
      add_later(*this, {std::string(name), std::move(form)});
    }
  } else {
    try {
      add_filter(parse_filter(name));
    } catch (const Error& error) {
      throw with_slip_hint(error, name);
    }
  }
}

void Steps::add_filter(Alternatives filter) {
  if (!is_filtering()) return add_later(*this, {{}, std::move(filter)});
  if (filters.size() == kMaxFilters) not_found("a path takes at most {} filters", kMaxFilters);
  filters.push_back(std::move(filter));
}

std::vector<std::string> Steps::side_tables() const {
  std::vector<std::string> names;
  const auto add_lists = [&](const Alternatives& filter) {
    for (const Comparison& comparison : filter) {
      if (comparison.is_list) names.push_back(comparison.operands.front());
    }
  };
  std::ranges::for_each(filters, add_lists);
  for (const Step& step : later) {
    if (const auto* filter = std::get_if<Alternatives>(&step.form)) add_lists(*filter);
    if (const auto* join = std::get_if<Step::Join>(&step.form)) names.push_back(join->side_table);
  }
  return names;
}

bool is_one_name(std::string_view typed) {
  const std::vector<std::string_view> words = split(typed, "~");
  return count_operation_words(std::span(words).subspan(1)) + 1 == words.size();
}

bool is_step(std::string_view name) {
  if (name == kExcelStep || first_word(name) == kNullStep || find_step(name) != nullptr) return true;
  if (find_symbol(name) != std::string_view::npos) return true;
  if (name.find('~') == std::string_view::npos) return false;
  const size_t size = subject_size(name);
  if (size < name.size() && find_operator(first_word(name.substr(size + 1))) != nullptr) return true;
  const auto ends_name = [&](const std::string& suffix) { return name.ends_with(suffix); };
  return !std::ranges::all_of(split(name, ","), is_one_name) && std::ranges::none_of(view_suffixes(), ends_name);
}

Alternatives parse_filter(std::string_view name) {
  Alternatives filter;
  for (const std::string_view part : split(name, "~or~")) filter.push_back(parse_comparison(part));
  // A name of thousands of comparisons would be copied as often, and gets no hint anyway.
  for (Comparison& comparison : filter) comparison.typed = name.size() <= kLongestRespelled ? name : "";
  return filter;
}

std::string_view before_operands(std::string_view comparison) {
  const size_t size = subject_size(comparison);
  const std::string_view rest = comparison.substr(size);
  for (const OperatorSpelling& spelling : kOperators) {
    if (!spelling.symbol.empty() && rest.starts_with(spelling.symbol))
      return comparison.substr(0, size + spelling.symbol.size());
  }
  return comparison.substr(0, size + first_word(rest.substr(1)).size() + 2);
}

bool is_operator(std::string_view word) { return find_operator(word) != nullptr; }

Comparison equality(std::string column, std::string value) {
  if (value == table::kNullPartition) return {{std::move(column)}, scan::Operator::kNull};
  return {{std::move(column)}, scan::Operator::kEq, {std::move(value)}};
}

std::string describe(std::string_view column, const Comparison& comparison) {
  const OperatorSpelling& spelling = *std::ranges::find_if(kOperators, [&](const OperatorSpelling& one) {
    return one.op == comparison.op && (one.takes == Takes::kSideTable) == comparison.is_list;
  });
  std::string values;
  for (const std::string& operand : comparison.operands) {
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
  std::vector<std::string> words{std::string(kExcelStep), std::string(kUniqueStep), std::string(kNullStep) + "~"};
  for (const StepSpelling& step : kSteps) words.push_back(std::string(step.word) + "~");
  return words;
}

std::vector<std::string> column_step_words() {
  std::vector<std::string> words;
  for (const StepSpelling& step : kSteps) {
    if (step.takes_columns) words.push_back(std::string(step.word) + "~");
  }
  return words;
}

std::optional<table::VersionChoice> parse_version_step(std::string_view name) {
  const std::string_view word = first_word(name);
  std::string operand = percent_decoded(operand_of(name));
  if (word == "@back") {
    const std::optional<uint64_t> count = whole_number<uint64_t>(operand);
    if (!count) not_found("'{}' needs a number of versions, as in '@back~1'", name);
    return table::VersionChoice{.back = count};
  }
  if (word == "@version") {
    if (operand.empty()) not_found("'{}' needs a version, as in '@version~3'", name);
    return table::VersionChoice{.name = std::move(operand)};
  }
  if (word != "@asof") return std::nullopt;
  const std::optional<Literal> time = parse_instant(Type::timestamp(3, /*utc=*/true), operand, /*whole_day=*/false);
  if (!time || is_null(time->floor)) not_found("'{}' needs a time, as in '@asof~2026-10-01T12:00:00Z'", name);
  return table::VersionChoice{.as_of_ms = static_cast<int64_t>(std::get<Int128>(time->floor))};
}

std::vector<std::string> version_words() { return {"@version~", "@asof~", "@back~"}; }

}  // namespace parquetfs::views
