#pragma once

#include <string>
#include <string_view>

#include "views/output/text/cursor.h"

namespace parquetfs::views::format {

enum class Escaping { kCsv, kExcel, kTsv, kJson };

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
