#include <re2/re2.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "core/scan/filter/matcher.h"
#include "core/table/plain/partitions.h"
#include "core/value/geometry/wkt.h"
#include "core/value/parse/parse.h"

namespace parquetfs::scan {
namespace {

class GlobTranslator {
 public:
  GlobTranslator(std::string_view glob, bool hex_escapes) : rest_(glob), hex_escapes_(hex_escapes) {}

  std::string translate() {
    std::string regex = "(?s)";
    while (!rest_.empty()) {
      if (skip('*')) {
        regex += "\\C*";  // Any bytes, even those that are not UTF-8.
      } else if (skip('?')) {
        regex += '.';
      } else if (const std::optional<std::string> set = bracket()) {
        regex += *set;
      } else {
        regex += literal();
      }
    }
    return regex;
  }

 private:
  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view next(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string literal() {
    if (hex_escapes_ && rest_.starts_with("\\x")) return std::string(next(4));
    if (rest_.size() > 1) skip('\\');
    return RE2::QuoteMeta(std::string(next(1)));
  }

  /// As in a shell, a `[` that is never closed is an ordinary character.
  std::optional<std::string> bracket() {
    const std::string_view start = rest_;
    if (!skip('[')) return std::nullopt;
    std::string set = skip('!') || skip('^') ? "[^" : "[";
    while (!rest_.empty()) {
      set += member();
      if (skip(']')) return set + ']';
    }
    rest_ = start;
    return std::nullopt;
  }

  std::string member() {
    const size_t class_end = rest_.starts_with("[:") ? rest_.find(":]", 2) : std::string_view::npos;
    if (class_end != std::string_view::npos) return std::string(next(class_end + 2));
    std::string first = literal();
    if (rest_.size() < 2 || rest_[1] == ']' || !skip('-')) return first;
    return first + '-' + literal();
  }

  std::string_view rest_;
  bool hex_escapes_;
};

/// The RE2 pattern that, matched against a whole value, means what the shell pattern does: `*`, `?`, `[a-z]`, `[!a-z]`
/// and `\` to quote. `/` and a leading `.` are not special. With `hex_escapes`, `\xHH` is a byte, as binary prints it.
std::string glob_to_regex(std::string_view glob, bool hex_escapes) {
  return GlobTranslator(glob, hex_escapes).translate();
}

constexpr size_t kMaxPatternBytes = 4096;
/// For a compiled pattern and the states that it caches as it runs.
constexpr int64_t kMaxPatternMegabytes = 8;

template <typename Test>
class TextMatcher final : public Matcher {
 public:
  explicit TextMatcher(Test test) : test_(std::move(test)) {}

  bool matches(const Value& value) const override { return test_(std::get<std::string>(value)); }

  void mark(const Column& column, uint8_t* out) const override {
    mark_each(column.data<std::string_view>(), column.size, out, std::cref(test_));
  }

  Verdict judge(const Bounds& bounds) const override {
    return !is_null(bounds.min) && bounds.min == bounds.max ? all_or_none(matches(bounds.min)) : Verdict::kSomeRows;
  }

 private:
  Test test_;
};

template <typename Test>
std::unique_ptr<const Matcher> text_matcher(Test test) {
  return std::make_unique<TextMatcher<Test>>(std::move(test));
}

std::unique_ptr<const RE2> compile_pattern(const std::string& pattern, bool is_utf8, bool ignore_case) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kMaxPatternMegabytes << 20);
  options.set_never_capture(true);
  options.set_encoding(is_utf8 ? RE2::Options::EncodingUTF8 : RE2::Options::EncodingLatin1);
  options.set_case_sensitive(!ignore_case);
  return std::make_unique<const RE2>(pattern, options);
}

/// Letter case belongs to characters, so even binary is read as UTF-8, unless the text itself is not.
std::unique_ptr<const RE2> compile_any_case(const std::string& text) {
  const std::string pattern = RE2::QuoteMeta(text);
  auto regex = compile_pattern(pattern, /*is_utf8=*/true, /*ignore_case=*/true);
  if (regex->error_code() != RE2::ErrorBadUTF8) return regex;
  return compile_pattern(pattern, /*is_utf8=*/false, /*ignore_case=*/true);
}

std::unique_ptr<const Matcher> regex_matcher(const std::string& operand, std::unique_ptr<const RE2> regex,
                                             RE2::Anchor anchor) {
  if (regex->error_code() == RE2::ErrorPatternTooLarge) {
    not_found("the pattern '{}' is too large: compiled, it passes the limit of {} MB", operand, kMaxPatternMegabytes);
  }
  if (!regex->ok()) not_found("'{}' is not a valid pattern: {}", operand, regex->error());
  return text_matcher([regex = std::move(regex), anchor](std::string_view text) {
    return regex->Match({text.data(), text.size()}, 0, text.size(), anchor, nullptr, 0);
  });
}

}  // namespace

std::unique_ptr<const Matcher> make_text_matcher(const Type& type, Operator op, const std::string& operand) {
  std::string bytes = std::get<std::string>(parse_value(type, operand).value());
  if (op == Operator::kSuffix) {
    return text_matcher([suffix = std::move(bytes)](std::string_view text) { return text.ends_with(suffix); });
  }
  if (op == Operator::kContains) {
    return text_matcher([part = std::move(bytes)](std::string_view text) { return text.find(part) != text.npos; });
  }
  if (operand.size() > kMaxPatternBytes) {
    not_found("a pattern of {} bytes is too large: the limit is {}", operand.size(), kMaxPatternBytes);
  }
  if (op == Operator::kIeq) return regex_matcher(operand, compile_any_case(bytes), RE2::ANCHOR_BOTH);
  const bool is_text = type.kind == Kind::kString;
  const bool is_glob = op == Operator::kGlob;
  const std::string pattern = is_glob ? glob_to_regex(operand, /*hex_escapes=*/!is_text) : operand;
  return regex_matcher(operand, compile_pattern(pattern, /*is_utf8=*/is_text, /*ignore_case=*/false),
                       is_glob ? RE2::ANCHOR_BOTH : RE2::UNANCHORED);
}

namespace {

class SpellingMatcher final : public Matcher {
 public:
  SpellingMatcher(std::span<const std::string> spellings, Predicate in_days, bool negated)
      : spellings_(spellings.begin(), spellings.end()), in_days_(std::move(in_days)), negated_(negated) {}

  bool matches(const Value& value) const override { return matches_spelling(std::get<std::string>(value)); }

  void mark(const Column& column, uint8_t* out) const override {
    mark_each(column.data<std::string_view>(), column.size, out,
              [this](std::string_view text) { return matches_spelling(text); });
  }

  Verdict judge(const Bounds& /*bounds*/) const override { return Verdict::kSomeRows; }

 private:
  bool matches_spelling(std::string_view text) const {
    return (spellings_.contains(text) || is_in_days(text)) != negated_;
  }

  /// Two spellings of a date alone stay apart, like any others.
  bool is_in_days(std::string_view text) const {
    const std::string iso = table::in_iso_form(text);
    return !table::is_date(iso) && in_days_.matches(parse_value(in_days_.type(), iso).value_or(Value()));
  }

  std::set<std::string, std::less<>> spellings_;
  Predicate in_days_;
  bool negated_;
};

}  // namespace

std::unique_ptr<const Matcher> make_spelling_matcher(Operator op, std::span<const std::string> operands) {
  std::vector<std::string> days;
  for (const std::string& operand : operands) {
    if (std::string iso = table::in_iso_form(operand); table::is_date(iso)) days.push_back(std::move(iso));
  }
  if (days.empty()) return nullptr;
  return std::make_unique<SpellingMatcher>(operands, Predicate(table::folder_timestamp_type(), Operator::kIn, days),
                                           op == Operator::kNe || op == Operator::kNotIn);
}

namespace {

class WktMatcher final : public Matcher {
 public:
  explicit WktMatcher(Predicate on_text) : on_text_(std::move(on_text)) {}

  bool matches(const Value& value) const override { return matches_wkb(std::get<std::string>(value)); }

  void mark(const Column& column, uint8_t* out) const override {
    for (size_t slot = 0; slot < column.size; ++slot) {
      out[slot] = !column.is_null(slot) && matches_wkb(column.data<std::string_view>()[slot]) ? 1 : 0;
    }
  }

  Verdict judge(const Bounds& /*bounds*/) const override { return Verdict::kSomeRows; }

 private:
  bool matches_wkb(std::string_view wkb) const {
    std::string text;
    append_wkt(wkb, text);
    return on_text_.matches(std::move(text));
  }

  Predicate on_text_;
};

}  // namespace

std::unique_ptr<const Matcher> make_wkt_matcher(Operator op, std::span<const std::string> operands) {
  return std::make_unique<WktMatcher>(Predicate(Type::of(Kind::kString), op, operands));
}

}  // namespace parquetfs::scan
