#include "views/output/text/digit_words.h"

#include <algorithm>

#include "core/value/print/print.h"
#include "views/output/text/float_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace parquetfs::views::format {
namespace {

using namespace lanes;

// Each kernel is a few short loops, not one long one: the processor overlaps only the turns that it can hold at once.

/// Stores a whole part below 10^8 as the head, for spell_heads(), and its shape. `fraction` is that part of a Shape.
HWY_INLINE void put_head(Words whole, Words negative, Words fraction, Words taken, DigitWords& words, size_t at) {
  store_words(whole, words.head + at);
  store_words((all(8) | hn::ShiftLeft<8>(negative) | hn::ShiftLeft<16>(fraction)) & taken, words.shape + at);
}

/// Turns heads into their digits, less leading zeros.
void spell_heads(size_t count, DigitWords& words) {
  constexpr uint64_t kPlainFields = 0xFF00FFFF;  // Of a Shape: head_size, negative and places.
  Words oddities = all(0);
  for (size_t at = 0; at < count; at += kWordLanes) {
    const Words word = digits_of(load_words(words.head + at));
    const Words zeros = least(count_zero_bytes(word | (all(0) - word)), all(7));
    store_words(ascii(word) >> hn::ShiftLeft<3>(zeros), words.head + at);
    const Words shape = load_words(words.shape + at);
    store_words(as<uint64_t>(hn::SaturatedSub(as<uint8_t>(shape), as<uint8_t>(zeros))), words.shape + at);
    const Words odd = shape ^ all(8);
    oddities |= at + kWordLanes <= count ? odd : hn::IfThenElseZero(hn::FirstN(WordTag(), count - at), odd);
  }
  words.are_plain = everywhere(where((oddities & all(kPlainFields)) == all(0)));
}

HWY_INLINE Words is_below(Words value, uint64_t bound) { return where(value < all(bound)); }

/// Puts floats that are `scaled` / 10^8.
HWY_INLINE void put_short_floats(Reals value, Reals scaled, Words taken, DigitWords& words, size_t at) {
  const Reals whole = hn::Floor(hn::Abs(value));
  const Words tail = digits_of(to_words(hn::NegMulAdd(whole, all_real(1e8), scaled)));
  store_words(ascii(tail), words.tail + at);
  put_head(to_words(whole), sign_of(as<uint64_t>(value)), all(8) - trailing_zeros(tail | all(1)), taken, words, at);
}

/// `shortest` has 8 places or more.
HWY_INLINE void put_long_floats(Reals value, const Shortest& shortest, Words taken, DigitWords& words, size_t at) {
  const Reals whole = hn::Floor(hn::Abs(value));
  const Reals fraction = hn::NegMulAdd(whole, shortest.power, shortest.scaled);
  const Reals high = hn::Floor(fraction / all_real(1e8));
  const Words middle = digits_of(to_words(high));
  const Words tail = digits_of(to_words(hn::NegMulAdd(high, all_real(1e8), fraction)));
  const Words last_digit = to_words(shortest.last_digit);
  const Words places = shortest.places;
  store_words(ascii(middle) >> hn::ShiftLeft<3>(all(16) - least(greatest(places, all(9)), all(16))), words.middle + at);
  store_words(ascii(tail), words.tail + at);

  const Words zeros = trailing_zeros(tail) + (trailing_zeros(middle) & where(tail == all(0)));
  const Words stripped = hn::IfThenElse((middle | tail) == all(0), all(1), places - zeros);
  const Words length = hn::IfThenElse(last_digit == all(0), stripped, places + all(1));
  const Words layout = length | hn::ShiftLeft<8>(places) | hn::ShiftLeft<16>(last_digit + all('0'));
  put_head(to_words(whole), sign_of(as<uint64_t>(value)), layout, taken, words, at);
}

/// Puts numbers of eight digits, of which the last `places` are the fraction: 1 to 7. They need no spell_heads().
HWY_INLINE void put_narrow(Words digits, Words fraction_size, unsigned places, DigitWords& words, size_t at) {
  const Words zeros = least(count_zero_bytes(digits | (all(0) - digits)), all(7 - places));
  store_words(ascii(digits) >> hn::ShiftLeft<3>(zeros), words.head + at);
  store_words(ascii(digits) >> all(64 - 8 * places), words.tail + at);
  store_words((all(8 - places) - zeros) | hn::ShiftLeft<16>(fraction_size), words.shape + at);
}

/// The last value stands in for those past the end.
HWY_INLINE Words load_up_to(const void* values, size_t at, size_t count) {
  const auto* words = static_cast<const uint64_t*>(values);
  const Words loaded = load_words(words + at);
  if (at + kWordLanes <= count) return loaded;
  return hn::IfThenElse(hn::FirstN(WordTag(), count - at), loaded, all(words[count - 1]));
}

/// Prices and most measurements have eight digits in all, and no sign. They take half the work of other doubles.
bool find_narrow_float_digits(const double* values, size_t count, DigitWords& words) {
  Reals most = all_real(0);
  for (size_t at = 0; at < count; at += kWordLanes) most = hn::Max(most, as<double>(load_up_to(values, at, count)));
  const double greatest_value = hn::GetLane(hn::MaxOfLanes(RealTag(), most));
  // With more places, a small value would print with an exponent.
  unsigned places = 6;
  while (places > 1 && greatest_value >= static_cast<double>(digits::kPowers[8 - places])) --places;
  const Reals unit = all_real(static_cast<double>(digits::kPowers[places]));
  for (size_t at = 0; at < count; at += kWordLanes) {
    const Words bits = load_up_to(values, at, count);
    const Reals scaled = hn::Round(hn::Abs(as<double>(bits)) * unit);
    if (!everywhere(where(as<uint64_t>(scaled / unit) == bits) & where(scaled < all_real(1e8)))) return false;
    store_words(to_words(scaled), words.head + at);
  }
  for (size_t at = 0; at < count; at += kWordLanes)
    store_words(digits_of(load_words(words.head + at)), words.head + at);
  const Words first_place = all(uint64_t{1} << (64 - 8 * places));
  for (size_t at = 0; at < count; at += kWordLanes) {
    const Words digits = load_words(words.head + at);
    put_narrow(digits, all(places) - trailing_zeros(digits | first_place), places, words, at);
  }
  return words.are_plain = true;
}

/// The same for decimals.
bool find_narrow_decimal_digits(const int64_t* values, size_t count, unsigned scale, DigitWords& words) {
  Words all_bits = all(0);
  for (size_t at = 0; at < count; at += kWordLanes) all_bits |= load_up_to(values, at, count);
  if (scale == 8 || !everywhere(is_below(all_bits, digits::kTenTo8))) return false;
  for (size_t at = 0; at < count; at += kWordLanes) store_words(digits_of(load_words(values + at)), words.head + at);
  for (size_t at = 0; at < count; at += kWordLanes)
    put_narrow(load_words(words.head + at), all(scale), scale, words, at);
  return words.are_plain = true;
}

/// As date_digits.
HWY_INLINE Words digits_of_date(Words days) {
  const Words quarters = hn::ShiftLeft<2>(days + all(719'468 + 146'097)) | all(3);
  const Words centuries = over<146'097>(quarters);
  const Words in_century = (quarters - times(centuries, 146'097)) | all(3);
  const Words years = over<1461>(in_century);
  const Words day_of_year = hn::ShiftRight<2>(in_century - times(years, 1461));
  const Words month_and_day = times(day_of_year, 2141) + all(197'913);
  const Words next_year = hn::ShiftRight<9>(day_of_year + all(512 - 306));
  const Words month = hn::ShiftRight<16>(month_and_day) - times(next_year, 12);
  const Words day = over<2141>(month_and_day & all(0xFFFF)) + all(1);
  return ascii(digits_of_halves(times(centuries, 100) + years + next_year - all(400), times(month, 100) + day));
}

HWY_INLINE Words text_of_clock(Words seconds) {
  constexpr uint64_t kPattern = 0x30303A30303A3030;  // 00:00:00
  const Words minutes = over<60>(seconds);
  const Words hours = over<3600>(seconds);
  const Words minute = digits_of_pairs(minutes - times(hours, 60));
  return digits_of_pairs(hours | hn::ShiftLeft<48>(seconds - times(minutes, 60))) | hn::ShiftLeft<24>(minute) |
         all(kPattern);
}

}  // namespace

void find_integer_digits(const int64_t* values, size_t count, DigitWords& words) {
  for (size_t at = 0; at < count; at += kWordLanes) {
    const Words bits = load_words(values + at);
    const Words size = magnitude_of(bits);
    put_head(size, sign_of(bits), all(0), is_below(size, digits::kTenTo8), words, at);
  }
  spell_heads(count, words);
}

void find_decimal_digits(const int64_t* values, size_t count, unsigned scale, DigitWords& words) {
  if (find_narrow_decimal_digits(values, count, scale, words)) return;
  const uint64_t bound = std::min(digits::kPowers[8 + scale], uint64_t{1} << 52);
  const Reals unit = all_real(static_cast<double>(digits::kPowers[scale]));
  const uint64_t filler = digits::kPowers[8 - scale];
  for (size_t at = 0; at < count; at += kWordLanes) {
    const Words bits = load_words(values + at);
    const Words size = magnitude_of(bits);
    const Reals whole = hn::Floor(to_reals(size) / unit);
    store_words(ascii(digits_of(times(to_words(hn::NegMulAdd(whole, unit, to_reals(size))), filler))), words.tail + at);
    put_head(to_words(whole), sign_of(bits), all(scale), is_below(size, bound), words, at);
  }
  spell_heads(count, words);
}

void find_float32_digits(const double* values, size_t count, DigitWords& words) {
  Shortest found[kMostSlots / kWordLanes];
  for (size_t at = 0; at < count; at += kWordLanes) {
    found[at / kWordLanes] = shortest_of<23>(hn::Abs(load_reals(values + at)));
  }
  for (size_t at = 0; at < count; at += kWordLanes) {
    const Reals value = load_reals(values + at);
    const Words taken = is_in_reach<23>(hn::Abs(value));
    Shortest shortest = found[at / kWordLanes];
    const auto few_places = shortest.power < all_real(1e8);
    const Reals scaled =
        hn::MulAdd(shortest.scaled, all_real(10), shortest.last_digit) * (all_real(1e7) / shortest.power);
    if (hn::AllTrue(RealTag(), few_places)) {
      put_short_floats(value, scaled, taken, words, at);
    } else {
      shortest = {greatest(shortest.places, all(8)), hn::Max(shortest.power, all_real(1e8)),
                  hn::IfThenElse(few_places, scaled, shortest.scaled),
                  hn::IfThenZeroElse(few_places, shortest.last_digit)};
      put_long_floats(value, shortest, taken, words, at);
    }
  }
  spell_heads(count, words);
}

void find_float64_digits(const double* values, size_t count, DigitWords& words) {
  if (find_narrow_float_digits(values, count, words)) return;
  const DoublesByLength doubles(values, count);
  for (const size_t at : doubles.short_ones()) {
    const Reals value = load_reals(values + at);
    put_short_floats(value, in_eight_places(hn::Abs(value)), all(UINT64_MAX), words, at);
  }
  Shortest found[kMostSlots / kWordLanes];
  for (const size_t at : doubles.long_ones())
    found[at / kWordLanes] = shortest_of<52>(hn::Abs(load_reals(values + at)));
  for (const size_t at : doubles.long_ones()) {
    const Reals value = load_reals(values + at);
    put_long_floats(value, found[at / kWordLanes], is_in_reach<52>(hn::Abs(value)), words, at);
  }
  spell_heads(count, words);
}

void find_date_digits(const int64_t* days, size_t count, DigitWords& words) {
  for (size_t at = 0; at < count; at += kWordLanes) {
    const Words day = load_words(days + at);
    store_words(digits_of_date(day), words.head + at);
    store_words(all(8) & is_below(day + all(-kFirstPlainDay), kEndOfPlainDays - kFirstPlainDay), words.shape + at);
  }
}

void find_timestamp_digits(size_t count, DigitWords& words) {
  for (size_t at = 0; at < count; at += kWordLanes) {
    store_words(digits_of_date(load_words(words.head + at)), words.head + at);
    store_words(text_of_clock(load_words(words.middle + at)), words.middle + at);
    store_words(ascii(digits_of(load_words(words.tail + at))), words.tail + at);
  }
}

}  // namespace parquetfs::views::format
HWY_AFTER_NAMESPACE();
