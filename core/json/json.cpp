#include "core/json/json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/value/parse/number.h"
#include "core/value/print/json_writer.h"
#include "core/value/print/print.h"

namespace parquetfs::json {
namespace {

template <typename Integer>
std::optional<Integer> integer_in(const Json& json) {
  return json.is == Json::Is::kNumber ? whole_number<Integer>(json.text) : std::nullopt;
}

const Json& that_is(const Json& json, Json::Is wanted, std::string_view name) {
  if (json.is != wanted) corrupt("'{}' must be {}, not {}", name, describe(wanted), describe(json.is));
  return json;
}

const std::vector<Json>& items_unless_null(const Json& json, Json::Is wanted) {
  return json.is_null() ? json.items : that_is(json, wanted, json.key).items;
}

void write_json(const Json& json, JsonWriter& writer) {
  const auto items = [&] {
    for (const Json& item : json.items) write_json(item, json.is_object() ? writer.key(item.key) : writer);
  };
  switch (json.is) {
    case Json::Is::kNull: return writer.null();
    case Json::Is::kString: return writer.string(json.text);
    case Json::Is::kArray: return writer.array(items);
    case Json::Is::kObject: return writer.object(items);
    default: return writer.bare(json.text);
  }
}

}  // namespace

std::string_view describe(Json::Is is) {
  static constexpr std::array kNames{"null", "a boolean", "a number", "a string", "an array", "an object"};
  return kNames[static_cast<size_t>(is)];
}

std::optional<int64_t> Json::count() const {
  const std::optional<int64_t> value = integer_in<int64_t>(*this);
  return value >= 0 ? value : std::nullopt;
}

const Json& Json::operator[](std::string_view name) const {
  static const Json kAbsent;
  const auto found = std::ranges::find(items, name, &Json::key);
  return is_object() && found != items.end() ? *found : kAbsent;
}

const std::string& Json::as_string() const { return that_is(*this, Is::kString, key).text; }

int64_t Json::as_int64() const {
  if (const std::optional<uint64_t> bits = integer_in<uint64_t>(*this)) return static_cast<int64_t>(*bits);
  const std::optional<int64_t> value = integer_in<int64_t>(*this);
  if (!value) corrupt("'{}' must be a 64-bit integer", key);
  return *value;
}

int32_t Json::as_int32() const {
  const std::optional<int32_t> value = integer_in<int32_t>(*this);
  if (!value) corrupt("'{}' must be a 32-bit integer", key);
  return *value;
}

const std::vector<Json>& Json::as_array() const { return that_is(*this, Is::kArray, key).items; }

const Json& Json::at(std::string_view name) const {
  const Json* member = find(name);
  if (member == nullptr) corrupt("'{}' lacks '{}'", key, name);
  return *member;
}

const std::string& Json::string_at(std::string_view name) const {
  return that_is((*this)[name], Is::kString, name).text;
}

int64_t Json::count_at(std::string_view name) const {
  const std::optional<int64_t> value = (*this)[name].count();
  if (!value) corrupt("'{}' must be a whole number that is not negative", name);
  return *value;
}

const Json* Json::find(std::string_view name) const {
  const Json& member = that_is(*this, Is::kObject, key)[name];
  return member.is_null() ? nullptr : &member;
}

std::optional<std::string> Json::find_string(std::string_view name) const {
  const Json* member = find(name);
  return member != nullptr ? std::optional(member->as_string()) : std::nullopt;
}

std::optional<int64_t> Json::find_int64(std::string_view name) const {
  const Json* member = find(name);
  return member != nullptr ? std::optional(member->as_int64()) : std::nullopt;
}

std::optional<int32_t> Json::find_int32(std::string_view name) const {
  const Json* member = find(name);
  return member != nullptr ? std::optional(member->as_int32()) : std::nullopt;
}

const std::vector<Json>& Json::array_at(std::string_view name) const {
  return items_unless_null((*this)[name], Is::kArray);
}

const std::vector<Json>& Json::object_at(std::string_view name) const {
  return items_unless_null((*this)[name], Is::kObject);
}

Json json_of(const Column& column, size_t slot) {
  if (column.is_null(slot)) return {};
  const Type& type = *column.type;
  if (type.kind == Kind::kString)
    return {.is = Json::Is::kString, .text = std::string(column.at<std::string_view>(slot))};
  if (!type.is_nested()) return {.is = Json::Is::kNumber, .text = value_text(type, value_at(column, slot))};
  Json json{type.kind == Kind::kList ? Json::Is::kArray : Json::Is::kObject};
  if (type.kind == Kind::kStruct) {
    json.items.reserve(type.children.size());
    for (size_t i = 0; i < type.children.size(); ++i) {
      if (column.children[i].is_null(slot)) continue;
      json.items.emplace_back(json_of(column.children[i], slot)).key = type.children[i].name;
    }
    return json;
  }
  for (size_t i = column.offsets[slot]; i < column.offsets[slot + 1]; ++i) {
    Json& item = json.items.emplace_back(json_of(column.children.back(), i));
    if (type.kind == Kind::kMap) item.key = json_of(column.children.front(), i).text;
  }
  return json;
}

std::string to_text(const Json& json) {
  JsonWriter writer = JsonWriter::compact();
  write_json(json, writer);
  return std::move(writer).finish();
}

namespace {

/// A table's schema takes three levels for each struct.
constexpr size_t kMaxJsonDepth = 320;
/// Each item of an array gets a copy of the array's key, for messages. Copies of a long one could fill any memory.
constexpr size_t kLongestCopiedKey = 200;

void append_utf8(uint32_t code_point, std::string& out) {
  const int more = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  out += static_cast<char>((more == 0 ? 0 : 0xFF80 >> more) | code_point >> 6 * more);
  for (int left = more; left-- > 0;) out += static_cast<char>(0x80 | (code_point >> 6 * left & 0x3F));
}

/// Reads the JSON of RFC 8259, and writes over the value that was there. A method returns false once it has set the
/// flaw: text input meets one in each row that has a NaN, so an exception would be too slow.
class JsonParser {
 public:
  explicit JsonParser(std::string_view text) : size_(text.size()), rest_(text) {}

  std::optional<JsonFlaw> parse(Json& out) && {
    take("\uFEFF");
    if (read_value(out, 0) && !skip_spaces().empty()) expected("the end of the text");
    return std::move(flaw_);
  }

 private:
  bool read_value(Json& out, size_t depth) {
    out.text.clear();
    if (take_token('[')) return read_items(out, Json::Is::kArray, depth);
    if (take("{")) return read_items(out, Json::Is::kObject, depth);
    out.items.clear();
    if (take("\"")) {
      out.is = Json::Is::kString;
      return read_string(out.text);
    }
    if (const bool truth = take("true"); truth || take("false")) {
      out.is = Json::Is::kBool;
      out.text = truth ? "true" : "false";
      return true;
    }
    out.is = Json::Is::kNull;
    return take("null") || read_number(out);
  }

  bool read_items(Json& out, Json::Is is, size_t depth) {
    if (depth == kMaxJsonDepth) past_limit("its JSON is nested past the limit of {} levels", kMaxJsonDepth);
    out.is = is;
    const char closing = out.is_array() ? ']' : '}';
    size_t count = 0;
    for (; !take_token(closing); ++count) {
      if (count > 0 && !take(",")) return expected(out.is_array() ? "',' or ']'" : "',' or '}'");
      Json& item = count < out.items.size() ? out.items[count] : out.items.emplace_back();
      if (out.is_array()) item.key = out.key.size() <= kLongestCopiedKey ? std::string_view(out.key) : "...";
      if ((out.is_object() && !read_key(item.key)) || !read_value(item, depth + 1)) return false;
    }
    out.items.resize(count);
    return true;
  }

  bool read_key(std::string& out) {
    if (!take_token('"')) return expected("a key in double quotes");
    out.clear();
    return read_string(out) && (take_token(':') || expected("':'"));
  }

  bool read_number(Json& out) {
    constexpr int64_t kDigitsOfAnyFiniteDouble = std::numeric_limits<double>::max_exponent10;
    TextCursor cursor(rest_);
    const std::optional<Numeral> numeral = take_numeral(cursor);
    if (!numeral) return expected("a value");
    if (!numeral->is_json()) return stop("JSON does not spell a number like +1, 01, .1 or 1.");
    out.is = Json::Is::kNumber;
    out.text = rest_.substr(0, rest_.size() - cursor.rest().size());
    if (std::ssize(numeral->whole) + numeral->exponent > kDigitsOfAnyFiniteDouble &&
        std::isinf(nearest_float(out.text, 64))) {
      return stop("a number is too large for a double");
    }
    rest_ = cursor.rest();
    return true;
  }

  /// From after the opening quote.
  bool read_string(std::string& out) {
    while (true) {
      size_t plain = 0;
      while (plain < rest_.size() && rest_[plain] != '"' && rest_[plain] != '\\') {
        const auto byte = static_cast<uint8_t>(rest_[plain]);
        const Utf8Sequence sequence = byte < 0x80 ? Utf8Sequence{1, byte >= ' '} : first_sequence(rest_.substr(plain));
        if (!sequence.valid) break;
        plain += sequence.size;
      }
      out.append(rest_.data(), plain);
      rest_.remove_prefix(plain);
      if (take("\"")) return true;
      if (rest_.empty()) return expected("a closing quote");
      if (static_cast<uint8_t>(rest_.front()) < ' ') return stop("a control character in a string must be escaped");
      if (!take("\\")) return stop("a string is not UTF-8");
      if (!read_escape(out)) return false;
    }
  }

  /// From after the backslash.
  bool read_escape(std::string& out) {
    constexpr std::string_view kNames = "bfnrt\"\\/";
    constexpr std::string_view kNamed = "\b\f\n\r\t\"\\/";
    if (const size_t named = rest_.empty() ? kNames.size() : kNames.find(rest_.front()); named < kNames.size()) {
      out += kNamed[named];
      rest_.remove_prefix(1);
      return true;
    }
    if (!take("u")) return expected("an escape after the backslash");
    std::optional<uint32_t> code = take_utf16_unit();
    if (!code) return stop("four hex digits must follow \\u");
    if (*code >= 0xD800 && *code < 0xE000) {
      const uint32_t low = *code < 0xDC00 && take("\\u") ? take_utf16_unit().value_or(0) : 0;
      if (low < 0xDC00 || low >= 0xE000) return stop("a string has half of a surrogate pair");
      code = 0x10000 + ((*code - 0xD800) << 10) + (low - 0xDC00);
    }
    append_utf8(*code, out);
    return true;
  }

  std::optional<uint32_t> take_utf16_unit() {
    const std::optional<char> high = leading_hex_byte(rest_);
    const std::optional<char> low = high ? leading_hex_byte(rest_.substr(2)) : std::nullopt;
    if (!low) return std::nullopt;
    rest_.remove_prefix(4);
    return static_cast<uint8_t>(*high) << 8 | static_cast<uint8_t>(*low);
  }

  std::string_view skip_spaces() {
    const auto is_space = [](char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; };
    while (!rest_.empty() && is_space(rest_.front())) rest_.remove_prefix(1);
    return rest_;
  }

  [[gnu::always_inline]] bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool take_token(char mark) { return skip_spaces().starts_with(mark) && take({&mark, 1}); }

  bool expected(std::string_view what) {
    if (rest_.empty()) return stop(fmt::format("expected {}, but the text ends", what));
    const char found = rest_.front();
    if (found >= ' ' && found <= '~') return stop(fmt::format("expected {}, not '{}'", what, found));
    return stop(fmt::format("expected {}, not the byte 0x{:02X}", what, static_cast<uint8_t>(found)));
  }

  bool stop(std::string cause) {
    flaw_ = {size_ - rest_.size(), std::move(cause)};
    return false;
  }

  size_t size_;
  std::string_view rest_;
  std::optional<JsonFlaw> flaw_;
};

}  // namespace

std::optional<JsonFlaw> try_parse_json(std::string_view text, Json& out) {
  // Zero bytes point to a crash or to UTF-16, which says more than any flaw before them.
  if (const size_t zero = text.find('\0'); zero != std::string_view::npos) return JsonFlaw{zero, "a zero byte"};
  return JsonParser(text).parse(out);
}

Json parse_json(std::string_view text, std::string_view name) {
  Json json{.key = std::string(name)};
  if (const std::optional<JsonFlaw> flaw = try_parse_json(text, json)) {
    corrupt("{} is not valid JSON at byte {}: {}", name.empty() ? "it" : "the " + json.key, flaw->offset + 1,
            flaw->cause);
  }
  return json;
}

}  // namespace parquetfs::json
