#include "views/path/respelling.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <vector>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/http/url.h"
#include "core/value/parse/ddl.h"
#include "views/meta/report/plain_text.h"
#include "views/path/names.h"
#include "views/path/steps.h"

namespace parquetfs::views {
namespace {

constexpr size_t kLongestSubject = 64;
constexpr size_t kMostClauses = 16;
constexpr size_t kDeepestReading = 32;

using Pieces = std::vector<std::string_view>;

bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_byte(char c) { return is_letter(c) || is_ascii_digit(c) || c == '_' || (c & 0x80) != 0; }

/// Such as `IE`, `u-4207` or `1.5`.
bool is_bare_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return is_name_byte(c) || c == '-' || c == '.'; });
}

bool begins_with(std::string_view text, std::string_view start) {
  return same_letters(text.substr(0, start.size()), start);
}

bool begins_with_any(std::string_view text, std::string_view bytes) {
  return !text.empty() && bytes.find(text.front()) != std::string_view::npos;
}

/// Takes the first of the starts that the text has, in any letter case.
bool take_start(std::string_view& text, std::initializer_list<std::string_view> starts) {
  const auto* found = std::ranges::find_if(starts, [&](std::string_view start) { return begins_with(text, start); });
  if (found != starts.end()) text.remove_prefix(found->size());
  return found != starts.end();
}

/// Just past the quoted text that starts at `at`, or else past that one byte. The apostrophe of O'Brien opens nothing.
size_t past_quotes(std::string_view text, size_t at) {
  if (!begins_with_any(text.substr(at), "'\"`") || (at > 0 && is_name_byte(text[at - 1]))) return at + 1;
  for (size_t end = at + 1; end < text.size(); ++end) {
    if (text[end] != text[at]) continue;
    const char next = end + 1 < text.size() ? text[end + 1] : ' ';
    if (next == text[at]) {
      ++end;
    } else if (!is_name_byte(next)) {
      return end + 1;
    }
  }
  return at + 1;
}

/// The same for brackets too.
size_t past_enclosed(std::string_view text, size_t at) {
  const size_t kind = std::string_view("([{").find(text[at]);
  if (kind == std::string_view::npos) return past_quotes(text, at);
  for (size_t end = at, depth = 0; end < text.size(); end = past_quotes(text, end)) {
    if (text[end] == text[at]) ++depth;
    if (text[end] == ")]}"[kind] && --depth == 0) return end + 1;
  }
  return at + 1;
}

bool is_enclosed(std::string_view text, std::string_view openers) {
  return text.size() > 1 && begins_with_any(text, openers) && past_enclosed(text, 0) == text.size();
}

bool is_quoted(std::string_view text) { return is_enclosed(text, "'\""); }

std::string_view inside(std::string_view text) { return text.substr(1, text.size() - 2); }

/// A doubled quote stands for one.
std::string unquoted(std::string_view text) {
  if (!is_quoted(text)) return std::string(text);
  std::string plain;
  for (const std::string_view piece : split(inside(text), std::string(2, text.front()))) {
    plain.append(piece) += text.front();
  }
  plain.pop_back();
  return plain;
}

/// Spaces alone are a value.
std::string_view without_padding(std::string_view text) { return trimmed(text).empty() ? text : trimmed(text); }

Pieces list_items(std::string_view text, std::initializer_list<std::string_view> separators) {
  Pieces items;
  for (size_t at = 0; at < text.size();) {
    std::string_view rest = text.substr(at);
    if (take_start(rest, separators)) {
      items.push_back(without_padding(text.substr(0, at)));
      text = rest;
      at = 0;
    } else {
      at = past_quotes(text, at);
    }
  }
  items.push_back(without_padding(text));
  return items;
}

/// One comparison. `word` is the operator as a path spells it, or `like` or `ilike`.
struct Term {
  std::string subject;
  std::string word;
  std::vector<std::string> values;  ///< Unescaped.
};

/// A row must meet any term of each clause. A clause is a folder name.
using Clauses = std::vector<std::vector<Term>>;

using Synonym = std::pair<std::string_view, std::string_view>;

// A symbol comes before any that it starts with.
constexpr auto kSymbols = std::to_array<Synonym>({{"===", "eq"},
                                                  {"==", "eq"},
                                                  {"=>", "ge"},
                                                  {"=<", "le"},
                                                  {"=", "eq"},
                                                  {"!==", "ne"},
                                                  {"!=", "ne"},
                                                  {"<>", "ne"},
                                                  {"<=", "le"},
                                                  {">=", "ge"},
                                                  {"<", "lt"},
                                                  {">", "gt"}});

constexpr auto kSynonyms = std::to_array<Synonym>({{"is", "eq"},
                                                   {"equal", "eq"},
                                                   {"equals", "eq"},
                                                   {"not", "ne"},
                                                   {"gte", "ge"},
                                                   {"geq", "ge"},
                                                   {"lte", "le"},
                                                   {"leq", "le"},
                                                   {"na", "null"},
                                                   {"none", "null"},
                                                   {"startswith", "prefix"},
                                                   {"endswith", "suffix"},
                                                   {"contain", "contains"},
                                                   {"includes", "contains"},
                                                   {"excludes", "notcontains"},
                                                   {"like", "like"},
                                                   {"ilike", "ilike"},
                                                   {"rlike", "regex"},
                                                   {"regexp", "regex"}});

constexpr auto kStepSynonyms = std::to_array<Synonym>({{"limit", "head"},
                                                       {"top", "head"},
                                                       {"first", "head"},
                                                       {"last", "tail"},
                                                       {"group", "by"},
                                                       {"groupby", "by"},
                                                       {"order", "sort"},
                                                       {"orderby", "sort"},
                                                       {"sortby", "sort"},
                                                       {"distinct", "unique"},
                                                       {"unnest", "explode"}});

constexpr auto kOpposites = std::to_array<Synonym>({{"eq", "ne"}, {"lt", "ge"}, {"gt", "le"}});

std::string opposite_of(const std::string& word) {
  for (const auto& [one, other] : kOpposites) {
    if (word == one || word == other) return std::string(word == one ? other : one);
  }
  return word.starts_with("not") ? word.substr(3) : "not" + word;
}

/// The operator that some letters such as `isnotnull` or `strstartswith` stand for, or nothing.
std::string operator_meant(std::string_view letters) {
  if (is_operator(letters)) return std::string(letters);
  const auto* synonym = std::ranges::find(kSynonyms, letters, &Synonym::first);
  if (synonym != kSynonyms.end()) return std::string(synonym->second);
  if (take_start(letters, {"is", "str", "does"})) return operator_meant(letters);
  for (const std::string_view negation : {"not", "non", "no", "n", "!"}) {
    const std::string word = letters.starts_with(negation) ? operator_meant(letters.substr(negation.size())) : "";
    if (!word.empty()) return opposite_of(word);
  }
  return {};
}

bool is_null_word(std::string_view text) { return text == "null" || text == "NULL" || text == "None"; }

/// A comparison, cut at its operator.
struct Cut {
  std::string_view subject;
  std::string word;
  std::string_view values;
  bool is_path_word = false;  ///< As in `~contains~ a`, where the space is meant.
};

/// For `~in~`, ` not like ` and `.str.contains(`. `rest` starts at the mark before the operator.
std::optional<Cut> cut_at_words(std::string_view rest) {
  constexpr size_t kLongestOperator = 24;
  const char mark = rest.front();
  const std::string_view first = rest.substr(1, rest.find('~', 1) - 1);
  const auto after = [&](size_t end) { return rest.substr(std::min(end, rest.size())); };
  if (mark == '~' && is_operator(first)) return Cut{{}, std::string(first), after(first.size() + 2), true};
  std::optional<Cut> longest;
  std::string letters;
  for (size_t end = 1; end < kLongestOperator && end < rest.size(); ++end) {
    if (rest[end] == mark || rest[end] == '_') continue;
    if (!is_letter(rest[end]) && rest[end] != '!') break;
    letters += static_cast<char>(std::tolower(rest[end]));
    std::string_view values = after(end + 1);
    const std::string word = values.empty() || !is_name_byte(values.front()) ? operator_meant(letters) : "";
    if (word.empty()) continue;
    // Prose and columns' names hold such words too, but no value follows them there.
    const bool has_value = word.ends_with("null") || begins_with_any(trimmed(values), "([{'\"%-0123456789");
    if (mark == '~' && (values.empty() ? has_value : take_start(values, {"~"}))) longest = {{}, word, values, true};
    if (mark == ' ' && has_value) longest = {{}, word, trimmed(values)};
    if (mark == '.' && values.starts_with('(')) {
      const std::string_view call = values.substr(0, past_enclosed(values, 0));
      longest = {{}, word, call == values && call.size() > 1 ? inside(call) : values};
    }
  }
  return longest;
}

/// `"first name"`, `df['country']` and `lower(country)`, as a path has them.
std::string subject_meant(std::string_view typed) {
  typed = trimmed(typed);
  const size_t open = typed.find_first_of("([");
  if (is_enclosed(typed, "'\"`")) return escape(percent_decoded(inside(typed)));
  if (open == std::string_view::npos || !is_enclosed(typed.substr(open), "([")) {
    return std::string(typed.starts_with("df.") ? typed.substr(3) : typed);
  }
  const std::string_view argument = inside(typed.substr(open));
  if (is_quoted(argument) && (typed[open] == '[' || typed.substr(0, open).ends_with("col")))
    return subject_meant(argument);
  std::string function = io::in_lower_case(typed.substr(0, open));
  std::string_view column = argument;
  if (function == "count" && (column.empty() || column == "*" || column == "1")) return std::string(kCountColumn);
  if (function == "count" && take_start(column, {"distinct "})) function = "distinct";
  const std::string called = subject_meant(column) + "~" + (function == "avg" ? "mean" : function);
  return is_one_name(called) ? called : std::string(typed);
}

/// By the function that `~lower` applies.
std::string lowered_as_in_paths(const std::string& text) {
  const exec::Call lower{exec::Call::Function::kLower};
  return std::get<std::string>(exec::Derivation(Type::of(Kind::kString), {&lower, 1}).apply(Value(text)));
}

/// A `%` is SQL's wildcard, as in `%2026%`, unless all of the pattern is escaped or it spells a `/`.
std::string glob_for_like(std::string like) {
  if (like.find("%25") != std::string::npos && !like.ends_with('%')) like = percent_decoded(like);
  std::string glob;
  for (std::string_view rest = like; !rest.empty();) {
    if (take_start(rest, {"%2F"})) {
      glob += '/';
    } else if (take_start(rest, {"%"})) {
      glob += '*';
    } else if (take_start(rest, {"_"})) {
      glob += '?';
    } else {
      if (rest.size() > 1) take_start(rest, {"\\"});
      if (begins_with_any(rest, "*?[\\")) glob += '\\';
      glob += rest.front();
      rest.remove_prefix(1);
    }
  }
  return glob;
}

/// `like`, and wildcards given to an operator that takes none.
Term text_term(std::string subject, const std::string& word, std::string value) {
  const bool is_negated = word.starts_with("not") || word == "ne";
  const std::string test = is_negated ? opposite_of(word) : word;
  const std::string prefix = is_negated ? "not" : "";
  const bool has_text = std::ranges::any_of(value, is_letter);
  const bool opens_like = value.starts_with('%') && !leading_hex_byte(std::string_view(value).substr(1));
  const bool is_like_in_glob = test == "glob" && has_text && value.find_first_of("*?[") == std::string::npos &&
                               (opens_like || value.ends_with('%'));
  if (test == "ilike") return {subject + "~lower", prefix + "glob", {lowered_as_in_paths(glob_for_like(value))}};
  if (test == "like" || is_like_in_glob) return {std::move(subject), prefix + "glob", {glob_for_like(value)}};
  const auto is_between = [&](char mark) {
    return value.size() > 2 && value.starts_with(mark) && value.find(mark, 1) == value.size() - 1;
  };
  if ((test == "contains" && is_between('*')) || ((test == "contains" || test == "eq") && is_between('%')))
    return {std::move(subject), prefix + "contains", {std::string(inside(value))}};
  if (test == "prefix" && has_text && value.find_first_of("*%") == value.size() - 1 && is_letter(value.end()[-2]))
    value.pop_back();
  if (test == "suffix" && has_text && (value.starts_with('*') || opens_like)) value.erase(0, 1);
  return {std::move(subject), word, {percent_decoded(value)}};
}

Term list_term(std::string subject, std::string word, std::string_view text) {
  const std::string_view whole = trimmed(text);
  // `[deleted]` is a value.
  const bool is_list =
      is_enclosed(whole, "(") || (is_enclosed(whole, "[{") && whole.find_first_of(",'\"") != std::string_view::npos);
  if (is_list) text = trimmed(inside(whole), " ,");
  Pieces items = list_items(text, {",", "~or~"});
  if (items.size() == 1 && word.ends_with("between")) items = list_items(text, {" and ", "~and~", "..", "~"});
  Term term{std::move(subject), std::move(word)};
  for (const std::string_view item : items) term.values.push_back(percent_decoded(unquoted(item)));
  return term;
}

/// Whether the commas may be those of a number, as in 1,000.
bool has_thousands(const Pieces& items) {
  return std::all_of(items.begin() + 1, items.end(), [](std::string_view item) {
    const std::string_view digits = item.substr(0, item.find('.'));
    return digits.size() == 3 && std::ranges::all_of(digits, is_ascii_digit);
  });
}

/// The words of `IE,GB` or `ios|web`. Empty for prose, which has a space after a comma, for a number such as `1,000`
/// or `9,99`, and for what is commonly stored with bars: `Action|Comedy`, or an id such as `auth0|5f7c8ec7c33c6c00`.
Pieces bare_list(std::string_view value) {
  constexpr size_t kLongestCode = 12;
  const auto is_code = [](std::string_view item) {
    const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
    return item.size() <= kLongestCode && (io::in_lower_case(item) == item || std::ranges::none_of(item, is_small));
  };
  const bool has_bars = value.find('|') != std::string_view::npos;
  const Pieces items = split(value, has_bars ? "|" : ",");
  if (items.size() < 2 || !std::ranges::all_of(items, is_bare_word)) return {};
  const bool is_decimal = items.size() == 2 && items[1].size() <= 2 && std::ranges::none_of(value, is_letter);
  return (has_bars ? std::ranges::all_of(items, is_code) : !is_decimal && !has_thousands(items)) ? items : Pieces();
}

/// `I*`, `*land` or `*rel*`, but not `5*`, `2*3` or a masked `J***`.
bool is_starred_word(std::string_view value) {
  std::string_view word = value;
  take_start(word, {"*"});
  if (word.ends_with('*')) word.remove_suffix(1);
  return word != value && is_bare_word(word) && std::ranges::any_of(word, is_letter);
}

class Respeller {
 public:
  Respeller(Guess guess, HasColumn has_column) : is_bold_(guess == Guess::kBold), has_column_(std::move(has_column)) {}

  /// Empty if the text is no filter. As in SQL, "and" binds more tightly than "or".
  Clauses read(std::string_view text, size_t depth = 0) const {
    if (++depth > kDeepestReading) return {};
    if (const auto sides = split_at(text, {"~or~", " or ", "||", "|"})) {
      return either(read(sides->first, depth), read(sides->second, depth));
    }
    if (const auto sides = split_at(text, {"~and~", " and ", "&&", "&", ",", ";", " "})) {
      return both(read(sides->first, depth), read(sides->second, depth));
    }
    if (is_enclosed(trimmed(text), "(")) return read(inside(trimmed(text)), depth);
    if (take_start(text, {"not ", "!", "~"})) return negated(read(text, depth));
    const std::optional<Cut> cut = cut_at_operator(text, text.size());
    return cut ? clauses_of(term_of(*cut)) : Clauses();
  }

 private:
  static Clauses both(Clauses left, const Clauses& right) {
    if (left.empty() || right.empty()) return {};
    left.insert(left.end(), right.begin(), right.end());
    return left;
  }

  static Clauses either(const Clauses& left, const Clauses& right) {
    Clauses product;
    if (left.size() * right.size() > kMostClauses) return product;
    for (const std::vector<Term>& first : left) {
      for (const std::vector<Term>& second : right) {
        std::ranges::copy(second, std::back_inserter(product.emplace_back(first)));
      }
    }
    return product;
  }

  static Clauses clauses_of(const Term& term) {
    if (term.word == "has") {
      Clauses any(1);
      for (const std::string& value : term.values) any.front().push_back({term.subject, term.word, {value}});
      return any;
    }
    if (term.word != "notbetween" || term.values.size() != 2) return {{term}};
    return {{{term.subject, "lt", {term.values[0]}}, {term.subject, "gt", {term.values[1]}}}};
  }

  static Clauses negated(const Clauses& clauses) {
    Clauses result;
    for (const std::vector<Term>& clause : clauses) {
      Clauses none;
      for (const Term& term : clause) {
        std::ranges::copy(clauses_of({term.subject, opposite_of(term.word), term.values}), std::back_inserter(none));
      }
      result = &clause == &clauses.front() ? none : either(result, none);
    }
    return result;
  }

  /// At the first connective that has a comparison on each side.
  std::optional<std::pair<std::string_view, std::string_view>> split_at(
      std::string_view text, std::initializer_list<std::string_view> connectives) const {
    for (size_t at = 0; at < text.size(); at = past_enclosed(text, at)) {
      std::string_view right = text.substr(at);
      if (!take_start(right, connectives)) continue;
      const std::string_view left = text.substr(0, at);
      const std::string_view connective = text.substr(at, text.size() - at - right.size());
      const bool is_path_word = connective.starts_with('~');
      if (!starts_comparison(right, is_path_word) || (connective.size() == 1 && !ends_comparison(left))) continue;
      return is_path_word ? std::pair(left, right) : std::pair(trimmed(left), trimmed(right));
    }
    return std::nullopt;
  }

  bool starts_comparison(std::string_view text, bool is_sure) const {
    while (take_start(text, {" ", "(", "not ", "!", "~"})) continue;
    const std::optional<Cut> cut = cut_at_operator(text, kLongestSubject);
    if (!cut) return false;
    const std::string subject = subject_meant(cut->subject);
    if (!is_one_name(subject)) return false;
    if (is_sure) return true;
    if (has_column_) return has_column_(std::string_view(subject).substr(0, subject.find('~')));
    return is_enclosed(trimmed(cut->subject), "'\"`") || subject.find_first_of(" ,;&|") == std::string::npos;
  }

  /// One character alone joins nothing inside a URL's query, a list of settings, or text that is searched for.
  bool ends_comparison(std::string_view text) const {
    if (trimmed(text).ends_with(')')) return true;
    const std::optional<Cut> cut = cut_at_operator(text, text.size());
    if (!cut || (trimmed(cut->values).empty() && !cut->word.ends_with("null"))) return false;
    const bool is_pattern = cut->word.ends_with("regex") || cut->word.ends_with("contains");
    return is_quoted(trimmed(cut->values)) || (!is_pattern && cut->values.find_first_of("?=") == std::string::npos);
  }

  std::optional<Cut> cut_at_operator(std::string_view text, size_t longest_subject) const {
    for (size_t at = 0; at < std::min(text.size(), longest_subject); at = past_enclosed(text, at)) {
      const std::string_view rest = text.substr(at);
      std::optional<Cut> cut = begins_with_any(rest, "~ .") ? cut_at_words(rest) : cut_at_symbol(rest);
      if (!cut) continue;
      cut->subject = text.substr(0, at);
      return trimmed(cut->subject).empty() ? std::nullopt : cut;
    }
    return std::nullopt;
  }

  std::optional<Cut> cut_at_symbol(std::string_view rest) const {
    for (const auto& [symbol, word] : kSymbols) {
      if (!rest.starts_with(symbol)) continue;
      const std::string_view values = rest.substr(symbol.size());
      // `income=>50K` and `rule====` hold honest values.
      if (!is_bold_ && (symbol == "=>" || symbol == "=<")) continue;
      if ((symbol.ends_with("==") || symbol == "<>") && (values.empty() || values.starts_with('='))) continue;
      return Cut{{}, std::string(word), values};
    }
    return std::nullopt;
  }

  Term term_of(const Cut& cut) const {
    std::string subject = subject_meant(cut.subject);
    const std::string& word = cut.word;
    if (word.ends_with("null")) return {std::move(subject), trimmed(cut.values).empty() ? word : ""};
    if (word == "in" || word == "notin" || word.ends_with("between")) return list_term(subject, word, cut.values);
    std::string_view value = cut.values;
    const bool keeps_spaces = cut.is_path_word && word.size() > 2;
    if (is_quoted(trimmed(value)) || (value.starts_with(' ') && !keeps_spaces)) value = without_padding(value);
    if (word == "eq" || word == "ne") {
      if (is_null_word(value)) return {subject, word == "eq" ? "null" : "notnull"};
      if (is_starred_word(value)) return {subject, word == "eq" ? "glob" : "notglob", {std::string(value)}};
    }
    if (word == "eq" || word == "ne" || word == "has") {
      const std::string of_list = word == "eq" ? "in" : word == "ne" ? "notin" : word;
      if (lists_values(value)) return list_term(subject, of_list, value);
      if (const Pieces items = bare_list(value); !items.empty())
        return {subject, of_list, {items.begin(), items.end()}};
    }
    if (std::string_view typed = value; take_start(typed, {"date ", "timestamp "}) && is_quoted(typed)) value = typed;
    return text_term(std::move(subject), word, unquoted(value));
  }

  bool lists_values(std::string_view value) const {
    if (is_enclosed(value, is_bold_ ? "([{" : "(")) return list_items(inside(value), {","}).size() > 1;
    const Pieces items = list_items(value, {","});
    if (items.size() > 1 && (std::ranges::all_of(items, is_quoted) || (is_bold_ && !has_thousands(items)))) return true;
    return list_items(value, {"~or~"}).size() > 1;
  }

  bool is_bold_;
  HasColumn has_column_;
};

/// Escapes the bytes that `is_special` picks, and whatever else would get the value a note.
std::string value_spelling(const std::string& value, bool (*is_special)(char)) {
  size_t place = 0;
  return percent_encoded(value, [&](char c, bool is_first) {
    const bool is_at_edge = ++place == value.size() || is_first;
    return is_special(c) || (c == ' ' && is_at_edge) || (is_first && is_null_word(value));
  });
}

bool is_reserved_in_value(char c) {
  return static_cast<uint8_t>(c) < ' ' || std::string_view("%/,=~<>'\"\x7f").find(c) != std::string_view::npos;
}

bool is_reserved_in_equality(char c) { return is_reserved_in_value(c) || c == '*' || c == '|'; }

bool is_punctuation(char c) { return !is_name_byte(c) && c != '.' && c != '-' && c != ':'; }

std::string values_spelling(std::span<const std::string> values, bool (*is_special)(char)) {
  std::string text;
  for (const std::string& value : values) text += value_spelling(value, is_special) + ",";
  return text.substr(0, text.size() - 1);
}

/// DuckDB takes a folder with `=` in its name for a Hive partition, so only a name that is just like one gets it.
std::string path_spelling(const Clauses& clauses) {
  std::string path;
  for (const std::vector<Term>& clause : clauses) {
    std::string name;
    for (const auto& [subject, word, values] : clause) {
      const bool is_like_partition = clause.size() == 1 && word == "eq" && subject.find('~') == std::string::npos;
      const std::string test = is_like_partition ? "=" : fmt::format("~{}{}", word, values.empty() ? "" : "~");
      const auto is_reserved = is_one_of(word, {"eq", "ne", "has"}) ? is_reserved_in_equality : is_reserved_in_value;
      add_item(name, subject + test + values_spelling(values, is_reserved), "~or~");
    }
    add_item(path, name, "/");
  }
  return path;
}

}  // namespace

std::string respelled(std::string_view name, Guess guess, const HasColumn& has_column) {
  if (name.size() > kLongestRespelled) return {};
  take_start(name, {"where "});
  return path_spelling(Respeller(guess, has_column).read(name));
}

std::string respelled_column(std::string_view name) {
  if (name.size() > kMaxNameSize) return {};
  if (name == "*") return "@all";
  if (same_letters(name, "count")) return std::string(kCountColumn);
  const std::string meant = name.ends_with(')') ? subject_meant(name) : "";
  return meant == name ? "" : meant;
}

std::string respelled_step(std::string_view name) {
  const size_t end = std::min(name.find_first_of("~=: "), name.size());
  std::string word = io::in_lower_case(name.substr(0, end));
  std::erase_if(word, [](char c) { return c == '@' || c == '_' || c == '-'; });
  const auto* synonym = std::ranges::find(kStepSynonyms, word, &Synonym::first);
  std::string step = "@" + std::string(synonym != kStepSynonyms.end() ? synonym->second : word);
  if (std::ranges::count(step_words(), step + "~") + std::ranges::count(version_words(), step + "~") == 0) return {};
  if (end < name.size()) step.append("~").append(name.substr(end + 1));
  if (step == name) return {};
  try {
    if (!parse_version_step(step)) Steps().add(step);
    return step;
  } catch (const Error&) {
    return {};
  }
}

std::string literal_spelling(std::span<const std::string> values) { return values_spelling(values, is_punctuation); }

}  // namespace parquetfs::views
