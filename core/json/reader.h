#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "core/json/json.h"
#include "core/value/parse/text_cursor.h"

namespace parquetfs::json {

/// A scalar, or the opening bracket of an array or object.
struct Token {
  Json::Is is = Json::Is::kNull;
  std::string_view text;  ///< A boolean or number as it is written, or a string with its escapes undone.

  bool is_nested() const { return is >= Json::Is::kArray; }
  /// Whether it is a string, or a bare NaN, that is one of the words.
  bool is_among(std::span<const std::string> words) const {
    return !words.empty() && (is == Json::Is::kString || text == "NaN") &&
           std::ranges::find(words, text) != words.end();
  }
};

/// For the text of a number token.
bool is_past_any_double(std::string_view number);

/// The one grammar of JSON, that of RFC 8259, read from left to right. A method returns false once it has set the flaw:
/// text input meets one in each row that has a NaN, so an exception would be too slow. The text of a string or key is
/// valid until the next is read.
class Reader {
 public:
  /// Passes over a byte order mark. Nesting past `most_depth` throws.
  void start(std::string_view text, size_t most_depth, bool has_bare_floats = false) {
    has_bare_floats_ = has_bare_floats;
    begin_ = at_ = text.data();
    end_ = text.data() + text.size();
    depth_ = 0;
    most_depth_ = most_depth;
    take("\uFEFF");
  }

  /// Reads the start of a value. If that is nested, items() or skip_items() comes next.
  [[gnu::always_inline]] bool next(Token& token) {
    const char first = peek();
    if (first == '"') {
      ++at_;
      token.is = Json::Is::kString;
      return read_string(token.text);
    }
    if (first == '{' || first == '[') {
      ++at_;
      token = {first == '{' ? Json::Is::kObject : Json::Is::kArray};
      return true;
    }
    const char* start = at_;
    if (first > '9' && take("null")) {
      token = {};
      return true;
    }
    token.is = first > '9' && (take("true") || take("false")) ? Json::Is::kBool : Json::Is::kNumber;
    if (token.is == Json::Is::kNumber && !take_plain_number() && !take_number()) return false;
    token.text = {start, at_};
    return true;
  }

  /// Calls `read_item(key)`, which must read one value, for each item. The keys of an array are empty.
  template <typename ReadItem>
  [[gnu::always_inline]] bool items(Json::Is is, ReadItem read_item) {
    if (depth_++ == most_depth_) refuse_depth();
    const bool is_object = is == Json::Is::kObject;
    const char closing = is_object ? '}' : ']';
    if (!take_mark(closing)) {
      do {
        std::string_view key;
        if ((is_object && !read_key(key)) || !read_item(key)) return false;
      } while (take_mark(','));
      if (!take_mark(closing)) return expected(is_object ? "',' or '}'" : "',' or ']'");
    }
    --depth_;
    return true;
  }

  /// Checks a value, and keeps nothing of it.
  [[gnu::always_inline]] bool skip() {
    Token token;
    return next(token) && (!token.is_nested() || skip_items(token.is));
  }
  bool skip_items(Json::Is is);

  /// Sets a flaw at the number that was just read, and returns false.
  [[gnu::cold]] bool refuse_number(const Token& number, std::string cause);

  /// Whether only spaces are left.
  bool finish() { return (peek() == '\0' && at_ == end_) || expected("the end of the text"); }

  /// Once a method has returned false.
  const JsonFlaw& flaw() const { return flaw_; }

 private:
  /// Passes over spaces, and gives the next byte, or 0 at the end.
  [[gnu::always_inline]] char peek() {
    for (; at_ != end_; ++at_) {
      const char c = *at_;
      if (c > ' ' || (c != ' ' && c != '\n' && c != '\t' && c != '\r')) return c;
    }
    return '\0';
  }

  [[gnu::always_inline]] bool take_mark(char mark) {
    if (peek() != mark) return false;
    ++at_;
    return true;
  }

  [[gnu::always_inline]] bool take(std::string_view word) {
    if (!rest().starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  [[gnu::always_inline]] bool read_key(std::string_view& key) {
    if (!take_mark('"')) return expected("a key in double quotes");
    return read_string(key) && (take_mark(':') || expected("':'"));
  }

  /// From after the opening quote.
  [[gnu::always_inline]] bool read_string(std::string_view& text) {
    const char* start = at_;
    skip_plain_ascii();
    if (at_ == end_ || *at_ != '"') return read_rest_of_string(start, text);
    text = {start, at_++};
    return true;
  }

  /// Stops at a quote, a backslash, a control character or a byte past ASCII.
  [[gnu::always_inline]] void skip_plain_ascii() {
    constexpr uint64_t kOnes = 0x0101010101010101;
    const char* at = at_;
    for (; end_ - at >= 8; at += 8) {
      // A borrow may mark later bytes too, but the first mark is true.
      const auto word = load<uint64_t>(at);
      const uint64_t marks =
          (word | (word - kOnes * ' ') | ((word ^ kOnes * '"') - kOnes) | ((word ^ kOnes * '\\') - kOnes)) & kOnes << 7;
      if (marks != 0) {
        at_ = at + std::countr_zero(marks) / 8;
        return;
      }
    }
    while (at != end_ && static_cast<int8_t>(*at) >= ' ' && *at != '"' && *at != '\\') ++at;
    at_ = at;
  }

  /// The fast path, for a number that has no exponent and no flaw. It leaves any other to take_number().
  [[gnu::always_inline]] bool take_plain_number() {
    const char* at = at_;
    const auto take_digits = [&] {
      const auto count = static_cast<ptrdiff_t>(count_digits({at, end_}));
      at += count;
      return count;
    };
    if (at != end_ && *at == '-') ++at;
    if (const ptrdiff_t whole = take_digits(); whole == 0 || (whole > 1 && at[-whole] == '0')) return false;
    if (at != end_ && *at == '.' && (++at, take_digits() == 0)) return false;
    if (at != end_ && (*at == 'e' || *at == 'E')) return false;
    at_ = at;
    return true;
  }

  std::string_view rest() const { return {at_, end_}; }

  bool take_number();
  bool read_rest_of_string(const char* start, std::string_view& text);
  bool read_escape();
  std::optional<uint32_t> take_utf16_unit();
  [[gnu::cold]] bool expected(std::string_view what);
  [[gnu::cold]] bool stop(std::string cause);
  [[noreturn]] void refuse_depth() const;

  const char* begin_ = nullptr;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  size_t depth_ = 0;
  size_t most_depth_ = 0;
  bool has_bare_floats_ = false;
  std::string unescaped_;
  JsonFlaw flaw_{};
};

}  // namespace parquetfs::json
