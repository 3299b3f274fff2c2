#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace parquetfs::inline base {

/// Empty unless all of the text is a decimal number that T holds.
template <typename T>
std::optional<T> whole_number(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// The byte that the first two characters spell in hex.
inline std::optional<char> leading_hex_byte(std::string_view text) {
  uint8_t byte = 0;
  if (text.size() < 2 || std::from_chars(text.data(), text.data() + 2, byte, 16).ptr != text.data() + 2) return {};
  return static_cast<char>(byte);
}

/// Puts `%XX` for each byte of which `needs_escape(byte, is_first)` holds.
template <typename NeedsEscape>
std::string percent_encoded(std::string_view text, NeedsEscape needs_escape) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    if (const auto byte = static_cast<uint8_t>(c); needs_escape(c, encoded.empty())) {
      encoded += {'%', kHex[byte / 16], kHex[byte % 16]};
    } else {
      encoded += c;
    }
  }
  return encoded;
}

/// Undoes each `mark` that two hex digits follow, once. Any other `mark` stands for itself.
std::string hex_unescaped(std::string_view text, std::string_view mark);

inline std::string percent_decoded(std::string_view text) { return hex_unescaped(text, "%"); }

inline std::string_view trimmed(std::string_view text, std::string_view unwanted = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

/// A name, to be found in any letter case of any script. Making one costs far more than asking it.
class AnyCase {
 public:
  explicit AnyCase(std::string_view name);

  /// A name that is not UTF-8 matches nothing.
  bool operator()(std::string_view other) const;

 private:
  std::shared_ptr<const re2::RE2> pattern_;
};

struct Utf8Sequence {
  size_t size;
  bool valid;
};

/// The character that `text` starts with, or else the longest start of one, and at least a byte.
inline Utf8Sequence first_sequence(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  if (lead < 0xC2 || lead > 0xF4) return {1, lead < 0x80};
  const size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte rules out long forms of short characters, surrogates, and all past U+10FFFF.
  uint8_t least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (size_t i = 1; i < size; ++i) {
    if (i == text.size() || static_cast<uint8_t>(text[i]) < least || static_cast<uint8_t>(text[i]) > most)
      return {i, false};
    least = 0x80;
    most = 0xBF;
  }
  return {size, true};
}

inline bool is_valid_utf8(std::string_view text) {
  while (!text.empty()) {
    const Utf8Sequence sequence = first_sequence(text);
    if (!sequence.valid) return false;
    text.remove_prefix(sequence.size);
  }
  return true;
}

inline bool continues_character(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

/// The parts between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

}  // namespace parquetfs::inline base
