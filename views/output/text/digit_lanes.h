#pragma once

#include <bit>
#include <cstdint>

#include "core/base/vector_target.h"
#include "core/value/print/digits.h"

// The arithmetic of core/value/print_digits.h, on a vector of words at a time.

HWY_BEFORE_NAMESPACE();
namespace parquetfs::views::format::lanes {

using WordTag = hn::CappedTag<uint64_t, 4>;
using RealTag = hn::Rebind<double, WordTag>;
using Words = hn::Vec<WordTag>;
using Reals = hn::Vec<RealTag>;
inline constexpr size_t kWordLanes = hn::MaxLanes(WordTag());

HWY_INLINE Words all(uint64_t value) { return hn::Set(WordTag(), value); }
HWY_INLINE Reals all_real(double value) { return hn::Set(RealTag(), value); }
template <typename T, typename Vector>
HWY_INLINE auto as(Vector vector) {
  return hn::BitCast(hn::Repartition<T, WordTag>(), vector);
}
HWY_INLINE Words load_words(const void* from) { return hn::LoadU(WordTag(), static_cast<const uint64_t*>(from)); }
HWY_INLINE Reals load_reals(const double* from) { return hn::LoadU(RealTag(), from); }
HWY_INLINE void store_words(Words words, void* to) { hn::StoreU(words, WordTag(), static_cast<uint64_t*>(to)); }

/// All ones in the lanes where the mask holds.
HWY_INLINE Words where(hn::Mask<RealTag> mask) { return as<uint64_t>(hn::VecFromMask(RealTag(), mask)); }
HWY_INLINE Words where(hn::Mask<WordTag> mask) { return hn::VecFromMask(WordTag(), mask); }
HWY_INLINE bool everywhere(Words lanes) { return hn::AllTrue(WordTag(), hn::MaskFromVec(lanes)); }

HWY_INLINE Words sign_of(Words bits) { return hn::ShiftRight<63>(bits); }
HWY_INLINE Words magnitude_of(Words bits) { return as<uint64_t>(hn::Abs(as<int64_t>(bits))); }

// Arithmetic on words below 2^31, which has cheaper instructions.
HWY_INLINE Words times(Words value, uint64_t factor) {
  return hn::MulEven(as<uint32_t>(value), as<uint32_t>(all(factor)));
}
HWY_INLINE Words least(Words a, Words b) { return as<uint64_t>(hn::Min(as<int32_t>(a), as<int32_t>(b))); }
HWY_INLINE Words greatest(Words a, Words b) { return as<uint64_t>(hn::Max(as<int32_t>(a), as<int32_t>(b))); }
template <uint64_t kDivisor>
HWY_INLINE Words over(Words value) {
  constexpr int kShift = 31 + std::bit_width(kDivisor);
  return hn::ShiftRight<kShift>(times(value, (uint64_t{1} << kShift) / kDivisor + 1));
}

// Whole numbers below 2^52 are the low bits of their sum with it.
HWY_INLINE Words to_words(Reals whole) {
  return as<uint64_t>(whole + all_real(0x1p52)) ^ as<uint64_t>(all_real(0x1p52));
}
HWY_INLINE Reals to_reals(Words whole) { return as<double>(whole | as<uint64_t>(all_real(0x1p52))) - all_real(0x1p52); }

/// Given a factor that it can see, g++ multiplies with up to five shifts and sums.
template <typename Vector>
HWY_INLINE Vector short_times(Vector shorts, uint16_t factor) {
  asm("" : "+r"(factor));
  return shorts * hn::Set(hn::Repartition<uint16_t, WordTag>(), factor);
}

/// As digits::of_pairs.
HWY_INLINE Words digits_of_pairs(Words pairs) {
  const hn::Repartition<uint16_t, WordTag> tag;
  const auto tens = hn::MulHigh(as<uint16_t>(pairs), hn::Set(tag, 6554));
  return as<uint64_t>(hn::ShiftLeft<8>(as<uint16_t>(pairs)) - short_times(tens, (10 << 8) - 1));
}

/// The digits of two numbers below 10,000.
HWY_INLINE Words digits_of_halves(Words first, Words second) {
  const hn::Repartition<uint16_t, WordTag> tag;
  const auto halves = as<uint16_t>(first | hn::ShiftLeft<32>(second));
  const auto hundreds = hn::ShiftRight<3>(hn::MulHigh(halves, hn::Set(tag, 5243)));
  return digits_of_pairs(as<uint64_t>(hundreds) | hn::ShiftLeft<16>(as<uint64_t>(halves - short_times(hundreds, 100))));
}

/// As digits::of.
HWY_INLINE Words digits_of(Words value) {
  const Words high = over<10'000>(value);
  return digits_of_halves(high, value - times(high, 10'000));
}

HWY_INLINE Words ascii(Words word) { return word | all(digits::kAsciiZeros); }

HWY_INLINE Words count_zero_bytes(Words word) {
  const hn::Repartition<uint8_t, WordTag> tag;
  return hn::SumsOf8(hn::IfThenElseZero(as<uint8_t>(word) == hn::Zero(tag), hn::Set(tag, 1)));
}

HWY_INLINE Words trailing_zeros(Words word) {
  word |= hn::ShiftRight<8>(word);
  word |= hn::ShiftRight<16>(word);
  return count_zero_bytes(word | hn::ShiftRight<32>(word));
}

}  // namespace parquetfs::views::format::lanes
HWY_AFTER_NAMESPACE();
