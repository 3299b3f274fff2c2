#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/bytes.h"

namespace parquetfs::inline value {

/// How many digits the text starts with. It looks at a word at a time, so that their number is no branch to guess.
[[gnu::always_inline]] inline size_t count_digits(std::string_view text) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  size_t count = 0;
  for (; count + sizeof(uint64_t) <= text.size(); count += sizeof(uint64_t)) {
    // A carry may mark later bytes too, but the first mark is true.
    const uint64_t values = load<uint64_t>(&text[count]) ^ kOnes * '0';
    const uint64_t others = (values | (values + kOnes * (0x80 - 10))) & kOnes << 7;
    if (others != 0) return count + static_cast<size_t>(std::countr_zero(others)) / 8;
  }
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  return count;
}

/// Reads a literal from left to right. What does not match is left unread.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  /// Passes `word`, which is given in lower case, in either case.
  bool skip(std::string_view word) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
    if (!std::ranges::equal(rest_.substr(0, word.size()), word, {}, lower)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  /// Passes `word` only if nothing follows it.
  bool skip_last(std::string_view word) { return rest_.size() == word.size() && skip(word); }

  /// 1 or -1 for a sign, and 0 for none.
  int sign() { return skip("-") ? -1 : skip("+") ? 1 : 0; }

  std::string_view digits(size_t most = std::string_view::npos) {
    const size_t size = count_digits(rest_.substr(0, most));
    const std::string_view found = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return found;
  }

  /// A number of `least` to `most` digits; `most` is at most 18.
  std::optional<int64_t> number(size_t least, size_t most) {
    TextCursor ahead = *this;
    const std::string_view found = ahead.digits(most);
    if (found.size() < least) return std::nullopt;
    *this = ahead;
    int64_t value = 0;
    for (const char digit : found) value = value * 10 + (digit - '0');
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace parquetfs::inline value
