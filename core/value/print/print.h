#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "core/value/print/digits.h"
#include "core/value/value.h"

namespace parquetfs::inline value {

// The text of scalars, before any format quotes or escapes it. Each print_ function writes at `out` and returns the end
// of its text. It may write junk past that end, but nothing past out + kMaxScalarText.

inline constexpr size_t kMaxScalarText = 64;

inline char* print_uint(char* out, uint64_t value) {
  return value < digits::kTenTo8 ? digits::print_leading(out, digits::of(value)) : digits::print_long(out, value);
}

inline char* print_int(char* out, int64_t value) {
  return print_uint(digits::print_sign(out, value < 0), digits::magnitude(value));
}

/// The shortest digits that read back as `value` in a float of `bits` bits.
char* print_float(char* out, double value, int bits);

/// `scale` is 0 to 38.
char* print_decimal(char* out, Int128 unscaled, int scale);
char* print_date(char* out, int64_t days);
/// `scale` is 3, 6 or 9. A time outside the day keeps its sign and all its hours.
char* print_time(char* out, int64_t ticks, int scale);
char* print_timestamp(char* out, Int128 ticks, int scale, bool utc);

/// Fail unless `bytes` has the length of their type.
char* print_uuid(char* out, std::string_view bytes);
char* print_interval(char* out, std::string_view bytes);

/// The longest text of one byte of binary, `\xHH`.
inline constexpr size_t kMaxByteText = 4;
/// Writes nothing past out + kMaxByteText * bytes.size(), nor more than 3 bytes of junk.
char* print_binary(char* out, std::string_view bytes);
size_t binary_text_size(std::string_view bytes);

/// The text of a value of any scalar type that is held as Storage::kBytes.
void append_bytes_text(const Type& type, std::string_view bytes, std::string& out);

/// The text of any scalar; empty for null.
std::string value_text(const Type& type, const Value& value);

/// A value as a view prints it, cut short enough for a message.
std::string brief_text(const Type& type, const Value& value);

// Dates and times in the years 0 to 9999, where their text has one length, for loops to inline.

inline constexpr int64_t kFirstPlainDay = -719'528;  ///< 0000-01-01.
inline constexpr int64_t kEndOfPlainDays = 2'932'897;
inline constexpr size_t kPlainDateSize = 10;

constexpr bool is_plain_day(int64_t days) { return days >= kFirstPlainDay && days < kEndOfPlainDays; }

/// The digits YYYYMMDD of a plain day, as in digits.h.
constexpr uint64_t date_digits(int64_t days) {
  // Counts quarter days from 1 March of the year -400, so that a leap day ends its year, and all is unsigned.
  const uint32_t quarters = static_cast<uint32_t>(days + 719'468 + 146'097) * 4 + 3;
  const uint32_t in_century = quarters % 146'097 | 3;
  const uint32_t day_of_year = in_century % 1461 / 4;
  const uint32_t month_and_day = day_of_year * 2141 + 197'913;
  const uint32_t next_year = day_of_year >= 306 ? 1 : 0;
  const uint64_t year = quarters / 146'097 * 100 + in_century / 1461 + next_year - 400;
  const uint64_t month = (month_and_day >> 16) - 12 * next_year;
  const uint64_t day = (month_and_day & 0xFFFF) / 2141 + 1;
  const uint64_t century = year * 5243 >> 19;
  return digits::of_pairs(century | (year - century * 100) << 16 | month << 32 | day << 48);
}

inline char* print_date_digits(char* out, uint64_t word) {
  constexpr uint64_t kPattern = 0x2D30302D30303030;  // 0000-00-
  store(out, (word & 0xFFFFFFFF) | (word & 0xFFFF00000000) << 8 | kPattern);
  store(out + 8, static_cast<uint16_t>((word | digits::kAsciiZeros) >> 48));
  return out + kPlainDateSize;
}

template <unsigned kScale>
struct Clock {
  static constexpr uint64_t kSecond = digits::kPowers[kScale];
  static constexpr uint64_t kDay = kSecond * 86'400;
  static constexpr size_t kTimeSize = 9 + kScale;

  /// `ticks` is below kDay.
  static char* print(char* out, uint64_t ticks) {
    constexpr uint64_t kPattern = 0x30303A30303A3030;  // 00:00:00
    const auto seconds = static_cast<uint32_t>(ticks / kSecond);
    const uint64_t minutes = seconds / 60;
    const uint64_t hours = seconds / 3600;
    const uint64_t pairs = hours | (minutes - hours * 60) << 24 | (seconds - minutes * 60) << 48;
    const uint64_t tens = (pairs * 103 >> 10) & 0x000F00000F00000F;
    store(out, ((pairs << 8) - tens * ((10 << 8) - 1)) | kPattern);
    out[8] = '.';
    return digits::print_padded(out + 9, ticks - seconds * kSecond, kScale);
  }
};

}  // namespace parquetfs::inline value
