#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/base/memory.h"

namespace parquetfs::views::format {

/// How far past the end of its text anything here may write.
inline constexpr size_t kJunk = 64;

/// Text short enough to be written with one move.
struct Snippet {
  static constexpr size_t kCapacity = 16;

  Snippet() = default;
  /// Takes as much of the start of `text` as fits.
  explicit Snippet(std::string_view text) : size(text.copy(bytes, kCapacity)) {}

  std::string_view view() const { return {bytes, size}; }
  char* print(char* out) const {
    std::memcpy(out, bytes, kCapacity);
    return out + size;
  }

  char bytes[kCapacity] = {};
  size_t size = 0;
};

/// Copies padded text in whole blocks, which is faster than stopping at its end.
template <size_t kBlock = 32>
char* copy_padded(char* out, const char* text, size_t size) {
  static_assert(kBlock <= std::min(kPadding, kJunk));
  constexpr size_t kWorthACall = 512;
  if (size >= kWorthACall) return static_cast<char*>(std::memcpy(out, text, size)) + size;
  size_t done = 0;
  do {
    std::memcpy(out + done, text + done, kBlock);
    done += kBlock;
  } while (done < size);
  return out + size;
}

// A cursor says where the text of each value of a run goes. Values are printed in order.

/// Each value continues a line of its own.
struct Apart {
  char** lines;

  char* start(size_t i) const { return lines[i]; }
  void finish(size_t i, char* end) const { lines[i] = end; }
};

/// Each value follows the one before, and its end is noted as an offset from `base`.
struct Joined {
  const char* base;
  char* next;
  size_t* ends;

  char* start(size_t /*i*/) const { return next; }
  void finish(size_t i, char* end) {
    next = end;
    ends[i] = static_cast<size_t>(end - base);
  }
};

/// Some values of a column, less the values themselves.
struct Run {
  size_t count;
  const uint8_t* valid;  ///< Null when all are.
  Snippet null;
  Snippet ending;  ///< Follows every value, null or not.

  bool is_null(size_t i) const { return valid != nullptr && valid[i] == 0; }
};

/// Calls `print(out, i)`, which returns the end of its text, for each value that is not null. The arguments are copies
/// because the compiler must assume that writing text changes anything that has an address.
template <typename Cursor, typename Print>
[[gnu::always_inline]] inline void print_each(const Run run, Cursor cursor, Print print) {
  for (size_t i = 0; i < run.count; ++i) {
    char* out = cursor.start(i);
    cursor.finish(i, run.ending.print(run.is_null(i) ? run.null.print(out) : print(out, i)));
  }
}

/// As print_each(), for a run that has no nulls.
template <typename Cursor, typename Print>
[[gnu::always_inline]] inline void print_each_present(size_t count, const Snippet ending, Cursor cursor, Print print) {
#pragma GCC unroll 2
  for (size_t i = 0; i < count; ++i) cursor.finish(i, ending.print(print(cursor.start(i), i)));
}

/// The bytes that print_each writes, given the `size(i)` of each value that is not null.
template <typename Size>
[[gnu::always_inline]] inline uint64_t measure_each(const Run& run, Size size) {
  uint64_t total = run.count * run.ending.size;
  for (size_t i = 0; i < run.count; ++i) total += run.is_null(i) ? run.null.size : size(i);
  return total;
}

}  // namespace parquetfs::views::format
