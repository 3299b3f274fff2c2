#include "views/path/slips.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/base/text.h"
#include "core/value/parse/ddl.h"
#include "views/meta/report/plain_text.h"
#include "views/path/steps.h"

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

Error with_question(const Error& error, const std::optional<Respelling>& respelling) {
  if (!respelling || error.fault() != Fault::kNotFound) return error;
  return {error.fault(), error.cause().substr(0, error.cause().rfind(kQuestion)) + question_for(*respelling)};
}

}  // namespace

std::string slip_note(std::string_view filter, const HasColumn& has_column) {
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
      const auto has_value = [&](const Comparison& one) { return std::ranges::count(one.operands, value) > 0; };
      if (!doubted && std::ranges::none_of(meant->comparisons, has_value)) doubted = value;
    }
    add_item(literal, std::string(before_operands(part)) + literal_spelling(typed.operands), "~or~");
  }
  if (!doubted) return {};
  return one_line(fmt::format("{} compares with the text \"{}\"{} If that text is meant, write {}", filter, *doubted,
                              question_for(*meant), single_quoted(literal)));
}

std::string slip_hint(std::string_view name) {
  const std::optional<Respelling> meant = respell_refused(name);
  return meant ? question_for(*meant) : "";
}

Error with_slip_hint(const Error& error, std::string_view filter) {
  return with_question(error, respell_refused(filter));
}

Error with_slip_hint(const Error& error, std::string_view filter, std::string_view column) {
  const std::optional<Respelling> meant = respell_refused(filter);
  return meant && meant->tests(column) ? error : with_question(error, meant);
}

}  // namespace parquetfs::views
