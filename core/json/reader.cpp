#include "core/json/reader.h"

#include <cmath>
#include <limits>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/value/parse/number.h"

namespace parquetfs::json {
namespace {

void append_utf8(uint32_t code_point, std::string& out) {
  const int more = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  out += static_cast<char>((more == 0 ? 0 : 0xFF80 >> more) | code_point >> 6 * more);
  for (int left = more; left-- > 0;) out += static_cast<char>(0x80 | (code_point >> 6 * left & 0x3F));
}

}  // namespace

bool is_past_any_double(std::string_view number) {
  const bool may_be = number.size() > std::numeric_limits<double>::max_exponent10 ||
                      std::ranges::any_of(number, [](char c) { return c > '9'; });
  const bool is_name = number.back() > '9';
  return may_be && !is_name && std::isinf(nearest_float(number, 64));
}

bool Reader::skip_items(Json::Is is) {
  return items(is, [&](std::string_view /*key*/) { return skip(); });
}

bool Reader::refuse_number(const Token& number, std::string cause) {
  at_ = number.text.data();
  return stop(std::move(cause));
}

bool Reader::take_number() {
  if (has_bare_floats_ && (take("NaN") || take("Infinity") || take("-Infinity"))) return true;
  TextCursor cursor(rest());
  const std::optional<Numeral> numeral = take_numeral(cursor);
  if (!numeral) return expected("a value");
  if (!numeral->is_json()) return stop("JSON does not spell a number like +1, 01, .1 or 1.");
  at_ = cursor.rest().data();
  return true;
}

bool Reader::read_rest_of_string(const char* start, std::string_view& text) {
  unescaped_.clear();
  for (; at_ != end_ && *at_ != '"'; skip_plain_ascii()) {
    if (*at_ == '\\') {
      unescaped_.append(start, at_++);
      if (!read_escape()) return false;
      start = at_;
      continue;
    }
    if (static_cast<uint8_t>(*at_) < ' ') return stop("a control character in a string must be escaped");
    const Utf8Sequence sequence = first_sequence(rest());
    if (!sequence.valid) return stop("a string is not UTF-8");
    at_ += sequence.size;
  }
  if (at_ == end_) return expected("a closing quote");
  text = {start, at_++};
  if (!unescaped_.empty()) text = unescaped_.append(text);
  return true;
}

/// From after the backslash.
bool Reader::read_escape() {
  constexpr std::string_view kNames = "bfnrt\"\\/";
  constexpr std::string_view kNamed = "\b\f\n\r\t\"\\/";
  if (const size_t named = at_ == end_ ? kNames.size() : kNames.find(*at_); named < kNames.size()) {
    unescaped_ += kNamed[named];
    ++at_;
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
  append_utf8(*code, unescaped_);
  return true;
}

std::optional<uint32_t> Reader::take_utf16_unit() {
  const std::optional<char> high = leading_hex_byte(rest());
  const std::optional<char> low = high ? leading_hex_byte(rest().substr(2)) : std::nullopt;
  if (!low) return std::nullopt;
  at_ += 4;
  return static_cast<uint8_t>(*high) << 8 | static_cast<uint8_t>(*low);
}

bool Reader::expected(std::string_view what) {
  if (at_ == end_) return stop(fmt::format("expected {}, but the text ends", what));
  const char found = *at_;
  if (found >= ' ' && found <= '~') return stop(fmt::format("expected {}, not '{}'", what, found));
  return stop(fmt::format("expected {}, not the byte 0x{:02X}", what, static_cast<uint8_t>(found)));
}

bool Reader::stop(std::string cause) {
  flaw_ = {static_cast<size_t>(at_ - begin_), std::move(cause)};
  return false;
}

void Reader::refuse_depth() const { past_limit("its JSON is nested past the limit of {} levels", most_depth_); }

}  // namespace parquetfs::json
