#include "views/path/slips.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/base/text.h"
#include "core/value/parse/ddl.h"
#include "core/value/parse/parse.h"
#include "views/meta/report/plain_text.h"
#include "views/path/names.h"
#include "views/path/periods.h"

namespace parquetfs::views {
namespace {

constexpr std::string_view kQuestion = "; did you mean ";

/// Empty unless each name is a valid filter.
std::vector<Alternatives> filters_in(std::string_view path) {
  try {
    std::vector<Alternatives> filters;
    std::ranges::transform(split(path, "/"), std::back_inserter(filters), parse_filter);
    return filters;
  } catch (const Error&) {
    return {};
  }
}

struct Respelling {
  std::string path;
  std::vector<Comparison> comparisons;

  bool tests(std::string_view column) const {
    return std::ranges::any_of(comparisons, [&](const Comparison& one) { return one.subject.column == column; });
  }
};

/// Empty unless the name reads as a valid filter, and as another than the path's parser finds.
std::optional<Respelling> respell(std::string_view name, Guess guess, const HasColumn& has_column = nullptr) {
  Respelling respelling{respelled(name, guess, has_column)};
  if (respelling.path.empty() || respelling.path == name) return std::nullopt;
  const std::vector<Alternatives> filters = filters_in(respelling.path);
  if (filters.empty() || filters == filters_in(name)) return std::nullopt;
  for (const Alternatives& filter : filters) std::ranges::copy(filter, std::back_inserter(respelling.comparisons));
  return respelling;
}

std::optional<Respelling> respell_refused(std::string_view name) {
  std::optional<Respelling> careful = respell(name, Guess::kCareful);
  return careful ? careful : respell(name, Guess::kBold);
}

std::string question_for(const Respelling& respelling) {
  return fmt::format("{}{}?", kQuestion, single_quoted(one_line(respelling.path)));
}

std::optional<Respelling> unless_empty(std::string path) {
  return path.empty() ? std::nullopt : std::optional(Respelling{std::move(path)});
}

Error with_question(const Error& error, const std::optional<Respelling>& respelling) {
  if (!respelling || error.fault() != Fault::kNotFound) return error;
  return {error.fault(), error.cause().substr(0, error.cause().rfind(kQuestion)) + question_for(*respelling)};
}

/// Goes by how the ends are spelt, so that no footer is read.
bool is_reversed(const std::string& low, const std::string& high) {
  for (const Type& type : {Type::floating(64), Type::timestamp(6, /*utc=*/true)}) {
    const std::optional<Literal> from = parse_literal(type, low);
    const std::optional<Literal> to = parse_literal(type, high);
    if (!from && !to) continue;
    return from && to && !is_null(from->ceiling) && !is_null(to->floor) &&
           std::is_gt(compare(type, from->ceiling, to->floor));
  }
  const auto is_word = [](const std::string& end) { return !end.empty() && end.front() >= 'A'; };
  return is_word(low) && is_word(high) && low > high;
}

std::string with_operands(std::string_view comparison, std::span<const std::string> operands) {
  return std::string(before_operands(comparison)) + literal_spelling(operands);
}

/// For a range whose ends are the wrong way round, or a month that is given by a day in its middle.
std::string unmeetable_note(std::string_view filter) {
  std::string reason;
  std::string meant;
  std::string literal;
  for (const std::string_view part : split(filter, "~or~")) {
    const Comparison typed = parse_filter(part).front();
    const std::string_view before = typed.operands.empty() ? part : before_operands(part);
    std::vector<std::string> operands = typed.operands;
    if (typed.op == scan::Operator::kBetween && is_reversed(operands[0], operands[1])) {
      std::swap(operands[0], operands[1]);
    } else if (!typed.is_list && !scan::is_range(typed.op) && !scan::matches_text(typed.op)) {
      for (std::string& operand : operands) operand = start_of_period(typed.subject, operand);
    }
    // An escaped first character says that the values are meant.
    if (operands == typed.operands || part.substr(before.size()).starts_with('%')) {
      add_item(meant, part, "~or~");
      add_item(literal, part, "~or~");
      continue;
    }
    reason = typed.op == scan::Operator::kBetween ? "has the greater end first"
                                                  : "has a value that is not the start of its period";
    add_item(meant, with_operands(part, operands), "~or~");
    const auto is_first = [](char /*c*/, bool first) { return first; };
    add_item(literal, std::string(before) + percent_encoded(part.substr(before.size()), is_first), "~or~");
  }
  if (reason.empty()) return {};
  return one_line(fmt::format("{} {}{} To keep it as it is, write {}", filter, reason, question_for({meant}),
                              single_quoted(literal)));
}

std::string misread_note(std::string_view filter, const HasColumn& has_column) {
  const std::optional<Respelling> meant = respell(filter, Guess::kCareful, has_column);
  if (!meant) return {};
  std::optional<std::string> doubted;
  std::string literal;
  const std::vector<std::string_view> parts = split(filter, "~or~");
  if (meant->comparisons.size() < parts.size()) return {};
  for (const std::string_view part : parts) {
    const Comparison typed = parse_filter(part).front();
    // A column may really be called `count(x)`. If it is not, the error has the hint.
    if (!meant->tests(typed.subject.column)) return {};
    if (std::ranges::count(meant->comparisons, typed) > 0) {
      add_item(literal, part, "~or~");
      continue;
    }
    for (const std::string& value : typed.operands) {
      const auto has_value = [&](const Comparison& one) {
        return scan::matches_text(one.op) == scan::matches_text(typed.op) &&
               std::ranges::count(one.operands, value) > 0;
      };
      if (!doubted && std::ranges::none_of(meant->comparisons, has_value)) doubted = value;
    }
    add_item(literal, with_operands(part, typed.operands), "~or~");
  }
  if (!doubted) return {};
  return one_line(fmt::format("{} compares with the text \"{}\"{} If that text is meant, write {}", filter, *doubted,
                              question_for(*meant), single_quoted(literal)));
}

}  // namespace

std::string slip_note(std::string_view filter, const HasColumn& has_column) {
  if (filter.size() > kLongestRespelled) return {};
  const std::string note = misread_note(filter, has_column);
  return note.empty() ? unmeetable_note(filter) : note;
}

std::string slip_hint(std::string_view name) {
  std::optional<Respelling> meant = respell_refused(name);
  if (!meant) meant = unless_empty(respelled_step(name));
  return meant ? question_for(*meant) : "";
}

Error with_slip_hint(const Error& error, std::string_view filter) {
  return with_question(error, respell_refused(filter));
}

Error with_slip_hint(const Error& error, std::string_view filter, std::string_view column) {
  // Without the `@`, a column with a near name is likelier than a step.
  if (filter.starts_with('@') || error.cause().find(kQuestion) == std::string::npos) {
    if (const auto step = unless_empty(respelled_step(filter))) return with_question(error, step);
  }
  const std::optional<Respelling> meant = respell_refused(filter);
  return meant && meant->tests(column) ? error : with_question(error, meant);
}

Error with_period_hint(const Error& error, const Comparison& comparison) {
  if (comparison.typed.empty() || comparison.operands.empty() || error.fault() != Fault::kNotFound) return error;
  const std::string_view period = period_of(comparison.subject);
  const std::string_view spelt = completed_period(comparison.operands.front()).period;
  const bool is_bare = comparison.subject.operations.empty();
  const auto is_spelt_so = [&](const std::string& operand) { return completed_period(operand).period == spelt; };
  if (spelt.empty() || (spelt != period && !is_bare) || !std::ranges::all_of(comparison.operands, is_spelt_so)) {
    if (period.empty() || error.cause().find(kQuestion) != std::string::npos) return error;
    return {error.fault(), fmt::format("{}; give the start of the {}, such as {}", error.cause(), period,
                                       example_of_period(comparison.subject))};
  }
  std::vector<std::string> starts;
  starts.reserve(comparison.operands.size());
  for (const std::string& operand : comparison.operands) starts.push_back(completed_period(operand).start);
  std::string meant;
  for (const std::string_view part : split(comparison.typed, "~or~")) {
    std::string one(part);
    if (parse_filter(part).front() == comparison) {
      one = with_operands(part, starts);
      if (is_bare) one.insert(comparison.subject.column.size(), fmt::format("~{}", spelt));
    }
    add_item(meant, one, "~or~");
  }
  return with_question(error, Respelling{meant});
}

Error with_order_hint(const Error& error, std::string_view key) {
  if (key.starts_with('-')) return with_question(error, Respelling{fmt::format("{}~desc", key.substr(1))});
  const size_t mark = key.find_last_of(" :");
  for (const std::string_view order : {"asc", "desc"}) {
    if (mark != std::string_view::npos && same_letters(key.substr(mark + 1), order))
      return with_question(error, Respelling{fmt::format("{}~{}", key.substr(0, mark), order)});
  }
  return error;
}

std::string column_suggestion(std::string_view typed, std::span<const std::string_view> known) {
  const std::optional<Respelling> meant = unless_empty(respelled_column(typed));
  return meant ? question_for(*meant) : suggestion(percent_decoded(typed), known);
}

}  // namespace parquetfs::views
