#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "core/base/bytes.h"

// Decimal digits, eight to a 64-bit word with the first in the lowest byte, so that no loop runs over digits and the
// number of them costs no branch. The print_ functions write up to 7 bytes of junk past the end that they return.

namespace parquetfs::inline value::digits {

inline constexpr uint64_t kAsciiZeros = 0x3030303030303030;
inline constexpr uint64_t kTenTo8 = 100'000'000;
inline constexpr uint64_t kTenTo16 = kTenTo8 * kTenTo8;

inline constexpr auto kPowers = [] {
  std::array<uint64_t, 20> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// Splits each 16-bit lane, below 100, into its two digits.
constexpr uint64_t of_pairs(uint64_t pairs) {
  const uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
  return (pairs << 8) - tens * ((10 << 8) - 1);
}

/// The eight digits, as bytes from 0 to 9, of a value below 10^8.
constexpr uint64_t of(uint64_t value) {
  const uint64_t high = value * 109951163 >> 40;
  const uint64_t halves = (value << 32) - high * ((uint64_t{10000} << 32) - 1);
  const uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007F0000007F;
  return of_pairs((halves << 16) - hundreds * ((100 << 16) - 1));
}

constexpr unsigned count(uint64_t value) {
  const auto estimate = static_cast<unsigned>(64 - std::countl_zero(value | 1)) * 1233 >> 12;
  return estimate + ((value | 1) >= kPowers[estimate] ? 1 : 0);
}

constexpr uint64_t magnitude(int64_t value) {
  const auto sign = static_cast<uint64_t>(value >> 63);
  return (static_cast<uint64_t>(value) ^ sign) - sign;
}

inline char* print_sign(char* out, bool negative) {
  *out = '-';
  return out + (negative ? 1 : 0);
}

/// A word's digits, less leading zeros but for the last.
inline char* print_leading(char* out, uint64_t word) {
  const unsigned zeros = static_cast<unsigned>(std::countr_zero(word | uint64_t{1} << 56)) / 8;
  store(out, (word | kAsciiZeros) >> 8 * zeros);
  return out + (8 - zeros);
}

/// A word's digits, less trailing zeros but for the first.
inline char* print_trailing(char* out, uint64_t word) {
  store(out, word | kAsciiZeros);
  return out + static_cast<unsigned>(63 - std::countl_zero(word | 1)) / 8 + 1;
}

/// A value below 10^width, with leading zeros. `width` is 1 to 24.
[[gnu::always_inline]] inline char* print_padded(char* out, uint64_t value, unsigned width) {
  const auto put = [&](uint64_t part, unsigned length) {
    store(out, (of(part) | kAsciiZeros) >> (64 - 8 * length));
    out += length;
  };
  if (width > 16) {
    put(value / kTenTo16, width - 16);
    value %= kTenTo16;
    width = 16;
  }
  if (width > 8) {
    put(value / kTenTo8, width - 8);
    value %= kTenTo8;
    width = 8;
  }
  put(value, width);
  return out;
}

/// A value of 10^8 or more.
char* print_long(char* out, uint64_t value);

}  // namespace parquetfs::inline value::digits
