#pragma once

#include <cstdint>

#include "views/output/text/printer.h"

// Vector kernels that work out the digits of a run of values, which leaves a loop only words to store. They take the
// usual values and decline the others; the functions of core/value/print.h print those, and are their scalar twins.
// Call them only when vectors_supported(). They read whole vectors of their padded input.

namespace parquetfs::views::format {

/// How to lay out one value's words.
struct alignas(8) Shape {
  uint8_t head_size;  ///< 0 when the value was declined.
  uint8_t negative;
  uint8_t fraction_size;
  uint8_t places;      ///< Unless 0, `tail` ends this far past the point.
  uint8_t last_digit;  ///< Follows `tail`, where the fraction is that long.
};

/// Words of ASCII digits for each value.
struct DigitWords {
  uint64_t head[kMostSlots];
  uint64_t middle[kMostSlots];
  uint64_t tail[kMostSlots];
  Shape shape[kMostSlots];
  bool are_plain = false;  ///< Of numbers: none was declined, is negative or has `places`.
};

/// Gives the head.
void find_integer_digits(const int64_t* values, size_t count, DigitWords& words);

// These give the whole part as the head, and the fraction as the tail. With more places, the middle comes before the
// tail, and zeros before that.

/// `scale` is 1 to 8.
void find_decimal_digits(const int64_t* values, size_t count, unsigned scale, DigitWords& words);
void find_float32_digits(const double* values, size_t count, DigitWords& words);
void find_float64_digits(const double* values, size_t count, DigitWords& words);

/// Gives the head, as YYYYMMDD.
void find_date_digits(const int64_t* days, size_t count, DigitWords& words);
/// Works in place: days in the head become YYYYMMDD, seconds of the day in the middle HH:MM:SS, and a number below 10^8
/// in the tail its digits.
void find_timestamp_digits(size_t count, DigitWords& words);

}  // namespace parquetfs::views::format
