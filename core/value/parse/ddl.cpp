#include "core/value/parse/ddl.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <unordered_set>

#include "core/base/error.h"
#include "core/value/geometry/spatial.h"

namespace parquetfs::inline value {
namespace {

constexpr int kMostDeclaredDigits = 1000;

bool is_word_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || c == '_' || (c >= '0' && c <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/// A type that is one word.
std::optional<Type> plain_type(std::string_view word) {
  const std::pair<std::vector<std::string_view>, Type> types[] = {
      {{"void", "null"}, Type::of(Kind::kNull)},
      {{"boolean", "bool"}, Type::of(Kind::kBool)},
      {{"tinyint", "byte", "int8"}, Type::integer(8)},
      {{"smallint", "short", "int16"}, Type::integer(16)},
      {{"int", "integer", "int32"}, Type::integer(32)},
      {{"bigint", "long", "int64"}, Type::integer(64)},
      {{"utinyint", "uint8"}, Type::integer(8, false)},
      {{"usmallint", "uint16"}, Type::integer(16, false)},
      {{"uint", "uinteger", "uint32"}, Type::integer(32, false)},
      {{"ubigint", "uint64"}, Type::integer(64, false)},
      {{"float16", "half"}, Type::floating(16)},
      {{"float", "real", "float32"}, Type::floating(32)},
      {{"double", "float64"}, Type::floating(64)},
      {{"date"}, Type::of(Kind::kDate)},
      {{"int96"}, Type::int96_timestamp()},
      {{"string", "text"}, Type::of(Kind::kString)},
      {{"binary", "blob", "bytes", "varbinary"}, Type::of(Kind::kBinary)},
      {{"uuid"}, Type::of(Kind::kUuid)},
      {{"interval"}, Type::of(Kind::kInterval)},
      {{"geometry"}, spatial_type({})},
      {{"geography"}, spatial_type({.is_geography = true})},
      {{"variant"}, Type::of(Kind::kVariant)},
  };
  for (const auto& [names, type] : types) {
    if (std::ranges::any_of(names, [&](std::string_view name) { return same_letters(word, name); })) return type;
  }
  return std::nullopt;
}

class DdlParser {
 public:
  explicit DdlParser(std::string_view text) : rest_(text) { pass(0); }

  std::vector<Field> columns() {
    std::vector<Field> all = fields(0);
    if (!rest_.empty()) expected("a comma");
    return all;
  }

 private:
  std::vector<Field> fields(int depth) {
    std::vector<Field> all;
    std::unordered_set<std::string> names;
    do {
      Field& field = all.emplace_back(Field{name()});
      if (!names.insert(field.name).second) fail(Fault::kUsage, "--schema: '{}' is named twice", field.name);
      skip(':');
      field.type = type(depth);
      if (skip_word("comment")) quoted(rest_.starts_with('"') ? '"' : '\'');
    } while (skip(','));
    return all;
  }

  std::string name() {
    if (rest_.starts_with('`') || rest_.starts_with('"')) return quoted(rest_.front());
    const std::string_view found = next_word();
    if (found.empty()) expected("a name");
    pass(found.size());
    return std::string(found);
  }

  Type type(int depth) {
    if (depth > kMaxDdlDepth) fail(Fault::kUsage, "--schema: types nest past the limit of {}", kMaxDdlDepth);
    Type found = skip_word("struct")                       ? nested(Kind::kStruct, depth + 1)
                 : skip_word("map")                        ? nested(Kind::kMap, depth + 1)
                 : skip_word("array") || skip_word("list") ? nested(Kind::kList, depth + 1)
                                                           : scalar();
    if (skip_word("not") && !skip_word("null")) expected("NULL");
    return found;
  }

  Type nested(Kind kind, int depth) {
    Type found = Type::of(kind);
    require('<');
    if (kind == Kind::kStruct) {
      found.children = fields(depth);
    } else if (kind == Kind::kList) {
      found.children.push_back({"element", type(depth)});
    } else {
      found.children.push_back({"key", type(depth)});
      require(',');
      found.children.push_back({"value", type(depth)});
    }
    require('>');
    return found;
  }

  Type scalar() {
    if (skip_any({"decimal", "dec", "numeric"})) return decimal();
    if (skip_any({"duration"})) return Type::duration(unit(true));
    if (skip_any({"time"})) return Type::time(unit());
    if (skip_any({"timestamp", "timestamp_ltz", "timestamptz"})) return Type::timestamp(unit(), true);
    if (skip_any({"timestamp_ntz", "datetime"})) return Type::timestamp(unit(), false);
    if (skip_any({"varchar", "char", "character"})) {
      if (skip('(')) {
        number(1, INT32_MAX);
        require(')');
      }
      return Type::of(Kind::kString);
    }
    std::optional<Type> found = plain_type(next_word());
    if (!found) expected("a type");
    pass(next_word().size());
    return std::move(*found);
  }

  Type decimal() {
    if (!skip('(')) return Type::decimal(10, 0);
    const int precision = number(1, kMostDeclaredDigits);
    const int scale = skip(',') ? number(0, precision) : 0;
    require(')');
    return Type::decimal(precision, scale);
  }

  /// The digits of a second.
  int unit(bool may_be_seconds = false) {
    if (!skip('(')) return 6;
    if (!is_one_of(next_word(), {"3", "6", "9"}) && !(may_be_seconds && next_word() == "0")) {
      expected(may_be_seconds ? "0, 3, 6 or 9" : "3, 6 or 9");
    }
    const int digits = number(0, 9);
    require(')');
    return digits;
  }

  int number(int least, int most) {
    int value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < least || value > most) {
      expected(fmt::format("a number from {} to {}", least, most));
    }
    pass(static_cast<size_t>(end - rest_.data()));
    return value;
  }

  /// A doubled quote stands for one quote.
  std::string quoted(char quote) {
    if (!rest_.starts_with(quote)) expected("quoted text");
    std::string text;
    for (size_t i = 1; i < rest_.size(); text += rest_[i++]) {
      if (rest_[i] == quote && !rest_.substr(++i).starts_with(quote)) {
        pass(i);
        return text;
      }
    }
    expected(fmt::format("a closing {}", quote));
  }

  std::string_view next_word() const { return {rest_.begin(), std::ranges::find_if_not(rest_, is_word_byte)}; }

  /// Passes some bytes and the space after them.
  void pass(size_t count) { rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n", count))); }

  bool skip_any(std::initializer_list<std::string_view> words) {
    const bool found = is_one_of(next_word(), words);
    if (found) pass(next_word().size());
    return found;
  }

  bool skip_word(std::string_view word) { return skip_any({word}); }

  bool skip(char mark) {
    const bool found = rest_.starts_with(mark);
    if (found) pass(1);
    return found;
  }

  void require(char mark) {
    if (!skip(mark)) expected(fmt::format("'{}'", mark));
  }

  [[noreturn]] void expected(std::string_view what) const {
    constexpr size_t kShown = 40;
    if (rest_.empty()) fail(Fault::kUsage, "--schema: expected {} at the end", what);
    fail(Fault::kUsage, "--schema: expected {} at '{}'", what, rest_.substr(0, kShown));
  }

  std::string_view rest_;
};

}  // namespace

std::vector<Field> parse_ddl(std::string_view text) { return DdlParser(text).columns(); }

bool same_letters(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return same_letters(text, word); });
}

namespace {

std::string enclosed_in(char mark, std::string_view text, std::string_view escaped_mark) {
  std::string out(1, mark);
  for (const char& c : text) out += c == mark ? escaped_mark : std::string_view(&c, 1);
  return out + mark;
}

std::string ddl_name(const std::string& name) {
  const bool is_plain = !name.empty() && (name.front() < '0' || name.front() > '9') &&
                        std::ranges::all_of(name, [](unsigned char c) { return c == '_' || std::isalnum(c) != 0; });
  return is_plain ? name : enclosed_in('`', name, "``");
}

std::string ddl_fields(std::span<const Field> fields);

/// type_name() does not quote the names of fields.
std::string ddl_type(const Type& type) {
  switch (type.kind) {
    case Kind::kStruct: return fmt::format("struct<{}>", ddl_fields(type.children));
    case Kind::kList: return fmt::format("array<{}>", ddl_type(type.children[0].type));
    case Kind::kMap:
      return fmt::format("map<{}, {}>", ddl_type(type.children[0].type), ddl_type(type.children[1].type));
    default: return type_name(type);
  }
}

std::string ddl_fields(std::span<const Field> fields) {
  std::string ddl;
  for (const Field& field : fields) ddl += (ddl.empty() ? "" : ", ") + column_ddl(field);
  return ddl;
}

}  // namespace

std::string column_ddl(const Field& column) { return ddl_name(column.name) + " " + ddl_type(column.type); }

std::string single_quoted(std::string_view text) { return enclosed_in('\'', text, R"('\'')"); }

std::string schema_argument(std::span<const Field> columns) { return single_quoted(ddl_fields(columns)); }

}  // namespace parquetfs::inline value
