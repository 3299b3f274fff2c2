#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "views/output/text/cursor.h"

namespace parquetfs::views::format {

enum class Escaping { kCsv, kExcel, kTsv, kJson };

enum class Special { kCsv, kQuote, kTsv, kJson, kJsonOrNotAscii };

constexpr bool is_special(Special set, unsigned char byte) {
  switch (set) {
    case Special::kCsv: return std::string_view(",\"\r\n\t;|").find(static_cast<char>(byte)) != std::string_view::npos;
    case Special::kQuote: return byte == '"';
    case Special::kTsv: return byte == '\\' || byte == '\t' || byte == '\n' || byte == '\r';
    default: return byte < ' ' || byte == '"' || byte == '\\' || (set == Special::kJsonOrNotAscii && byte >= 0x80);
  }
}

struct ByteEscape {
  char text[7];
  uint8_t size;

  char* print(char* out) const {
    store(out, *this);
    return out + size;
  }
};

/// For every byte that JSON or TSV escapes; they agree.
inline constexpr auto kBackslashEscapes = [] {
  constexpr std::string_view kNamed = "\b\f\n\r\t\"\\";
  constexpr std::string_view kNames = "bfnrt\"\\";
  constexpr std::string_view kHex = "0123456789abcdef";
  std::array<ByteEscape, '\\' + 1> escapes{};
  for (size_t byte = 0; byte < ' '; ++byte)
    escapes[byte] = {{'\\', 'u', '0', '0', kHex[byte / 16], kHex[byte % 16]}, 6};
  for (size_t i = 0; i < kNamed.size(); ++i) escapes[static_cast<uint8_t>(kNamed[i])] = {{'\\', kNames[i]}, 2};
  return escapes;
}();

/// The inside of a JSON string, with U+FFFD for each stretch that is not UTF-8. Only measures when `out` is null.
size_t print_repaired_json(char* out, std::string_view text);

/// A size that the text of `size` bytes does not exceed once it is quoted and escaped.
constexpr size_t widest_escaped(Escaping escaping, size_t size) {
  return size * (escaping == Escaping::kJson ? 6 : 2) + 3;
}

/// Quote and escape runs of padded strings, as print_each and measure_each.
struct EscapeKernels {
  void (*print_apart)(const Run& run, const std::string_view* texts, Apart cursor);
  void (*print_joined)(const Run& run, const std::string_view* texts, Joined cursor);
  uint64_t (*measure)(const Run& run, const std::string_view* texts);

  void print(const Run& run, const std::string_view* texts, Apart cursor) const { print_apart(run, texts, cursor); }
  void print(const Run& run, const std::string_view* texts, Joined cursor) const { print_joined(run, texts, cursor); }
};

EscapeKernels scalar_escape_kernels(Escaping escaping);
/// Only when vectors_supported().
EscapeKernels vector_escape_kernels(Escaping escaping);

/// One text, which need not be padded.
std::string escaped(Escaping escaping, std::string_view text);

}  // namespace parquetfs::views::format
