#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "core/value/geometry/wkt.h"
#include "core/value/print/print.h"
#include "views/output/text/digit_words.h"

namespace parquetfs::views::format {

// A spelling is the text of one type, in a form that a loop can inline. It has:
//
//   Scalar                   how a column holds the values
//   print(out, value)        returns the end of the text
//   kWidest or widest(value) a size that the text does not exceed
//   size(value)              optional: the exact size, found faster than by printing
//
// and, if vectors can do most of the work for a run of values:
//
//   prepare(values, count, words)  false if it does nothing for this type
//   print(out, words, i)           for a value that was not declined
//   print_plain(out, words, i)     optional: the same with no tests, for words that are_plain

template <typename Spelling>
size_t size_by_printing(const Spelling& spelling, typename Spelling::Scalar value) {
  char text[kMaxScalarText + kJunk];
  return static_cast<size_t>(spelling.print(text, value) - text);
}

template <typename Spelling>
size_t spelled_size(const Spelling& spelling, typename Spelling::Scalar value) {
  if constexpr (requires { spelling.size(value); }) {
    return spelling.size(value);
  } else {
    return size_by_printing(spelling, value);
  }
}

inline char* print_head(char* out, const DigitWords& words, size_t i) {
  const Shape& shape = words.shape[i];
  *out = '-';
  out += shape.negative;
  store(out, words.head[i]);
  return out + shape.head_size;
}

inline char* print_with_fraction(char* out, const DigitWords& words, size_t i) {
  const Shape& shape = words.shape[i];
  out = print_head(out, words, i);
  *out++ = '.';
  if (const size_t places = shape.places; places == 0) {
    store(out, words.tail[i]);
  } else {
    store(out, digits::kAsciiZeros);
    store(out + (std::max<size_t>(places, 16) - 16), words.middle[i]);
    store(out + (places - 8), words.tail[i]);
    out[places] = static_cast<char>(shape.last_digit);
  }
  return out + shape.fraction_size;
}

inline char* print_plain_head(char* out, const DigitWords& words, size_t i) {
  const size_t size = words.shape[i].head_size;
  store(out, words.head[i]);
  return out + size;
}

inline char* print_plain_fraction(char* out, const DigitWords& words, size_t i) {
  const size_t size = words.shape[i].fraction_size;
  out = print_plain_head(out, words, i);
  *out = '.';
  store(out + 1, words.tail[i]);
  return out + 1 + size;
}

struct BoolSpelling {
  using Scalar = int64_t;
  static constexpr size_t kWidest = 5;

  static size_t size(int64_t value) { return value != 0 ? 4 : 5; }
  static char* print(char* out, int64_t value) {
    static constexpr char kTexts[2][8] = {"false", "true"};
    store(out, kTexts[value != 0 ? 1 : 0]);
    return out + size(value);
  }
};

struct IntSpelling {
  using Scalar = int64_t;
  static constexpr size_t kWidest = 20;

  static size_t size(int64_t value) { return digits::count(digits::magnitude(value)) + (value < 0 ? 1 : 0); }
  static char* print(char* out, int64_t value) { return print_int(out, value); }

  static bool prepare(const int64_t* values, size_t count, DigitWords& words) {
    if (digits::magnitude(values[0]) >= digits::kTenTo8) return false;
    find_integer_digits(values, count, words);
    return true;
  }
  static char* print(char* out, const DigitWords& words, size_t i) { return print_head(out, words, i); }
  static char* print_plain(char* out, const DigitWords& words, size_t i) { return print_plain_head(out, words, i); }
};

struct UintSpelling {
  using Scalar = int64_t;
  static constexpr size_t kWidest = 20;

  static size_t size(int64_t value) { return digits::count(static_cast<uint64_t>(value)); }
  static char* print(char* out, int64_t value) { return print_uint(out, static_cast<uint64_t>(value)); }
};

struct FloatSpelling {
  using Scalar = double;
  static constexpr size_t kWidest = 25;

  int bits;
  bool json;

  char* print(char* out, double value) const {
    if (!json || std::isfinite(value)) return print_float(out, value, bits);
    *out = '"';
    out = print_float(out + 1, value, bits);
    *out = '"';
    return out + 1;
  }

  bool prepare(const double* values, size_t count, DigitWords& words) const {
    if (bits == 16) return false;
    (bits == 32 ? find_float32_digits : find_float64_digits)(values, count, words);
    return true;
  }
  static char* print(char* out, const DigitWords& words, size_t i) { return print_with_fraction(out, words, i); }
  static char* print_plain(char* out, const DigitWords& words, size_t i) { return print_plain_fraction(out, words, i); }
};

/// The scale is 1 to 38.
template <typename Unscaled>
struct DecimalSpelling {
  using Scalar = Unscaled;
  static constexpr size_t kWidest = 41;

  unsigned scale;

  size_t size(Unscaled value) const {
    if (value != static_cast<int64_t>(value)) return size_by_printing(*this, value);
    return std::max(digits::count(digits::magnitude(static_cast<int64_t>(value))), scale + 1) + (value < 0 ? 2 : 1);
  }

  char* print(char* out, Unscaled value) const {
    const uint64_t magnitude = digits::magnitude(static_cast<int64_t>(value));
    if (value != static_cast<int64_t>(value) || scale > 18) return print_decimal(out, value, static_cast<int>(scale));
    out = digits::print_sign(out, value < 0);
    out = print_uint(out, magnitude / digits::kPowers[scale]);
    *out++ = '.';
    return digits::print_padded(out, magnitude % digits::kPowers[scale], scale);
  }

  bool prepare(const Unscaled* values, size_t count, DigitWords& words) const {
    if (scale > 8) return false;
    if constexpr (std::is_same_v<Unscaled, int64_t>) {
      find_decimal_digits(values, count, scale, words);
    } else {
      if (count == 0) return true;
      int64_t narrow[kMostSlots];
      for (size_t i = 0; i < count; ++i)
        narrow[i] = static_cast<int64_t>(std::clamp<Int128>(values[i], INT64_MIN, INT64_MAX));
      find_decimal_digits(narrow, count, scale, words);
    }
    return true;
  }
  static char* print(char* out, const DigitWords& words, size_t i) { return print_with_fraction(out, words, i); }
  static char* print_plain(char* out, const DigitWords& words, size_t i) { return print_plain_fraction(out, words, i); }
};

struct WholeDecimalSpelling {
  using Scalar = Int128;
  static constexpr size_t kWidest = 40;

  static char* print(char* out, Int128 value) {
    return value == static_cast<int64_t>(value) ? print_int(out, static_cast<int64_t>(value))
                                                : print_decimal(out, value, 0);
  }
};

struct LongDecimalSpelling {
  using Scalar = std::string_view;

  int scale;

  size_t widest(std::string_view bytes) const { return 3 * bytes.size() + static_cast<size_t>(scale) + 3; }
  size_t size(std::string_view bytes) const { return text(bytes).size(); }
  char* print(char* out, std::string_view bytes) const { return out + text(bytes).copy(out, std::string::npos); }
  std::string text(std::string_view bytes) const {
    return value_text({.kind = Kind::kDecimal, .scale = scale}, std::string(bytes));
  }
};

/// UUIDs and intervals.
struct FixedBytesSpelling {
  using Scalar = std::string_view;
  static constexpr size_t kWidest = 36;

  char* (*print)(char*, std::string_view);
};

struct BinarySpelling {
  using Scalar = std::string_view;

  static size_t widest(std::string_view bytes) { return kMaxByteText * bytes.size(); }
  static size_t size(std::string_view bytes) { return binary_text_size(bytes); }
  static char* print(char* out, std::string_view bytes) { return print_binary(out, bytes); }
};

struct WktSpelling {
  using Scalar = std::string_view;

  static size_t widest(std::string_view wkb) { return kMaxWktExpansion * wkb.size(); }
  static size_t size(std::string_view wkb) { return text_of(wkb).size(); }
  static char* print(char* out, std::string_view wkb) { return std::ranges::copy(text_of(wkb), out).out; }

  /// Only the filler of a null slot has no bytes.
  static std::string text_of(std::string_view wkb) {
    std::string text;
    if (!wkb.empty()) append_wkt(wkb, text);
    return text;
  }
};

struct VerbatimSpelling {
  using Scalar = std::string_view;

  static size_t widest(std::string_view text) { return text.size(); }
  static size_t size(std::string_view text) { return text.size(); }
  static char* print(char* out, std::string_view text) {
    return text.empty() ? out : copy_padded(out, text.data(), text.size());
  }
};

struct DateSpelling {
  using Scalar = int64_t;
  static constexpr size_t kWidest = 24;

  size_t size(int64_t days) const { return is_plain_day(days) ? kPlainDateSize : size_by_printing(*this, days); }
  static char* print(char* out, int64_t days) { return print_date(out, days); }

  static bool prepare(const int64_t* days, size_t count, DigitWords& words) {
    find_date_digits(days, count, words);
    return true;
  }
  static char* print(char* out, const DigitWords& words, size_t i) { return print_date_digits(out, words.head[i]); }
};

template <unsigned kScale>
struct TimeSpelling {
  using Scalar = int64_t;
  using Time = Clock<kScale>;
  static constexpr size_t kWidest = 25;

  static bool is_plain(int64_t ticks) { return static_cast<uint64_t>(ticks) < Time::kDay; }
  size_t size(int64_t ticks) const { return is_plain(ticks) ? Time::kTimeSize : size_by_printing(*this, ticks); }
  static char* print(char* out, int64_t ticks) {
    return is_plain(ticks) ? Time::print(out, static_cast<uint64_t>(ticks)) : print_time(out, ticks, kScale);
  }
};

template <unsigned kScale, typename Ticks>
struct TimestampSpelling {
  using Scalar = Ticks;
  using Time = Clock<kScale>;
  static constexpr size_t kWidest = sizeof(Ticks) == 8 ? 34 : 52;

  bool utc;

  /// The plain days that are counted in 64 bits of ticks: for nanoseconds, those from 1677 to 2262.
  static constexpr int64_t kReach = INT64_MAX / Time::kDay;
  static constexpr int64_t kFirstDay = std::max(kFirstPlainDay, -kReach);
  static constexpr int64_t kFirstTick = kFirstDay * static_cast<int64_t>(Time::kDay);
  static constexpr int64_t kEndOfTicks = std::min(kEndOfPlainDays, kReach) * static_cast<int64_t>(Time::kDay);
  static bool is_plain(Ticks ticks) { return ticks >= kFirstTick && ticks < kEndOfTicks; }

  size_t size(Ticks ticks) const {
    return is_plain(ticks) ? kPlainDateSize + 1 + Time::kTimeSize + (utc ? 1 : 0) : size_by_printing(*this, ticks);
  }
  char* print(char* out, Ticks ticks) const { return print_timestamp(out, ticks, kScale, utc); }

  static bool prepare(const Ticks* values, size_t count, DigitWords& words) {
    for (size_t i = 0; i < count; ++i) {
      const uint64_t ticks = static_cast<uint64_t>(values[i]) - static_cast<uint64_t>(kFirstTick);
      const uint64_t seconds = ticks / Time::kSecond;
      const uint64_t fraction = ticks % Time::kSecond;
      words.head[i] = seconds / 86'400 + static_cast<uint64_t>(kFirstDay);
      words.middle[i] = seconds % 86'400;
      words.tail[i] = kScale == 9 ? fraction / 10 : fraction * (digits::kTenTo8 / Time::kSecond);
      words.shape[i].head_size = is_plain(values[i]) ? 8 : 0;
      if (kScale == 9) words.shape[i].last_digit = static_cast<uint8_t>('0' + fraction % 10);
    }
    find_timestamp_digits(count, words);
    return true;
  }

  char* print(char* out, const DigitWords& words, size_t i) const {
    out = print_date_digits(out, words.head[i]);
    *out++ = 'T';
    store(out, words.middle[i]);
    out[8] = '.';
    store(out + 9, words.tail[i]);
    if (kScale == 9) out[17] = static_cast<char>(words.shape[i].last_digit);
    out[Time::kTimeSize] = 'Z';
    return out + Time::kTimeSize + (utc ? 1 : 0);
  }
};

}  // namespace parquetfs::views::format
