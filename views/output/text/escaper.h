#pragma once

#include "views/output/text/escape.h"

namespace parquetfs::views::format {

// How each format quotes and escapes text, given a Scanner, scalar or vector, that finds the bytes of note:
//
//   static constexpr size_t kBlock;
//   template <Special kSet> static uint64_t find(const char* block, size_t size);
//       A bit for each of the first `size` bytes, and at most kBlock, that is in the set.
//   static void copy(char* out, const char* block);
//   static bool is_utf8(std::string_view text);
//
// Only templates over the Scanner belong here, and escape.h is the only include: the vector kernels compile this header
// for their instruction set.

template <typename Scanner, Escaping kEscaping>
class Escaper {
 public:
  static constexpr size_t kBlock = Scanner::kBlock;

  static char* print(char* out, std::string_view text) {
    if constexpr (kEscaping == Escaping::kTsv) {
      return print_escaping<Special::kTsv>(out, text);
    } else if constexpr (kEscaping == Escaping::kJson) {
      *out++ = '"';
      const size_t plain = copy_plain_front<Special::kJsonOrNotAscii>(out, text);
      if (plain >= text.size()) return close(out + text.size());
      out += plain;
      text.remove_prefix(plain);
      return close(Scanner::is_utf8(text) ? print_escaping<Special::kJson>(out, text)
                                          : out + print_repaired_json(out, text));
    } else {
      if (!text.empty() && copy_plain_front<Special::kCsv>(guard(out, text), text) >= text.size())
        return out + guard_size(text) + text.size();
      *out++ = '"';
      return close(print_escaping<Special::kQuote>(guard(out, text), text));
    }
  }

  static size_t size(std::string_view text) {
    if constexpr (kEscaping == Escaping::kTsv) {
      return size_escaping<Special::kTsv>(text);
    } else if constexpr (kEscaping == Escaping::kJson) {
      const size_t plain = plain_front<Special::kJsonOrNotAscii>(text);
      if (plain >= text.size()) return 2 + text.size();
      text.remove_prefix(plain);
      return 2 + plain +
             (Scanner::is_utf8(text) ? size_escaping<Special::kJson>(text) : print_repaired_json(nullptr, text));
    } else {
      const bool bare = !text.empty() && plain_front<Special::kCsv>(text) >= text.size();
      return guard_size(text) + (bare ? text.size() : 2 + size_escaping<Special::kQuote>(text));
    }
  }

  template <typename Cursor>
  [[gnu::flatten]] static void print_run(const Run& run, const std::string_view* texts, Cursor cursor) {
    print_each(run, cursor, [texts](char* out, size_t i) { return print(out, texts[i]); });
  }

  [[gnu::flatten]] static uint64_t measure_run(const Run& run, const std::string_view* texts) {
    return measure_each(run, [texts](size_t i) { return size(texts[i]); });
  }

 private:
  static char* close(char* out) {
    *out = '"';
    return out + 1;
  }

  /// A spreadsheet would run text that starts like a formula, unless an apostrophe comes first.
  static size_t guard_size(std::string_view text) {
    if (kEscaping != Escaping::kExcel || text.empty()) return 0;
    const char first = text.front();
    return first == '=' || first == '+' || first == '-' || first == '@' || first == '\t' || first == '\r' ? 1 : 0;
  }

  static char* guard(char* out, std::string_view text) {
    if (kEscaping == Escaping::kExcel) *out = '\'';
    return out + guard_size(text);
  }

  /// The bytes in the whole blocks at the front that have nothing of the set. They may reach past the text's end.
  template <Special kSet>
  static size_t plain_front(std::string_view text) {
    size_t at = 0;
    while (at < text.size() && Scanner::template find<kSet>(text.data() + at, text.size() - at) == 0) at += kBlock;
    return at;
  }

  template <Special kSet>
  static size_t copy_plain_front(char* out, std::string_view text) {
    size_t at = 0;
    for (; at < text.size() && Scanner::template find<kSet>(text.data() + at, text.size() - at) == 0; at += kBlock) {
      Scanner::copy(out + at, text.data() + at);
    }
    return at;
  }

  template <Special kSet>
  static ByteEscape escape_of(char byte) {
    return kSet == Special::kQuote ? ByteEscape{{'"', '"'}, 2} : kBackslashEscapes[static_cast<uint8_t>(byte)];
  }

  /// Copies each block, and after each special byte copies the rest again, further on.
  template <Special kSet>
  static char* print_escaping(char* out, std::string_view text) {
    for (size_t block = 0; block < text.size(); block += kBlock) {
      uint64_t found = Scanner::template find<kSet>(text.data() + block, text.size() - block);
      Scanner::copy(out + block, text.data() + block);
      for (; found != 0; found &= found - 1) {
        const size_t at = block + static_cast<size_t>(std::countr_zero(found));
        char* rest = escape_of<kSet>(text[at]).print(out + at);
        Scanner::copy(rest, text.data() + at + 1);
        out = rest - (at + 1);
      }
    }
    return out + text.size();
  }

  template <Special kSet>
  static size_t size_escaping(std::string_view text) {
    size_t total = text.size();
    for (size_t block = 0; block < text.size(); block += kBlock) {
      uint64_t found = Scanner::template find<kSet>(text.data() + block, text.size() - block);
      for (; found != 0; found &= found - 1) total += escape_of<kSet>(text[block + std::countr_zero(found)]).size - 1U;
    }
    return total;
  }
};

/// Gives each run to one of two escapers. The text is the same from both, so a look at the first values will do.
template <typename ForShort, typename ForLong>
struct EscaperByLength {
  static bool looks_short(const Run& run, const std::string_view* texts) {
    size_t all_bits = 0;
    for (size_t i = 0; i < std::min<size_t>(run.count, 8); ++i) all_bits |= texts[i].size();
    return all_bits < ForShort::kBlock;
  }

  template <typename Cursor>
  static void print_run(const Run& run, const std::string_view* texts, Cursor cursor) {
    return looks_short(run, texts) ? ForShort::print_run(run, texts, cursor) : ForLong::print_run(run, texts, cursor);
  }

  static uint64_t measure_run(const Run& run, const std::string_view* texts) {
    return looks_short(run, texts) ? ForShort::measure_run(run, texts) : ForLong::measure_run(run, texts);
  }
};

template <Escaping kEscaping, typename ShortScanner, typename LongScanner>
EscapeKernels escape_kernels_of() {
  using Chooser = EscaperByLength<Escaper<ShortScanner, kEscaping>, Escaper<LongScanner, kEscaping>>;
  return {Chooser::template print_run<Apart>, Chooser::template print_run<Joined>, Chooser::measure_run};
}

template <typename ShortScanner, typename LongScanner = ShortScanner>
EscapeKernels escape_kernels_of(Escaping escaping) {
  switch (escaping) {
    case Escaping::kCsv: return escape_kernels_of<Escaping::kCsv, ShortScanner, LongScanner>();
    case Escaping::kExcel: return escape_kernels_of<Escaping::kExcel, ShortScanner, LongScanner>();
    case Escaping::kTsv: return escape_kernels_of<Escaping::kTsv, ShortScanner, LongScanner>();
    default: return escape_kernels_of<Escaping::kJson, ShortScanner, LongScanner>();
  }
}

}  // namespace parquetfs::views::format
