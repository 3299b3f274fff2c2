#pragma once

#include <algorithm>
#include <span>

#include "views/output/text/digit_lanes.h"
#include "views/output/text/printer.h"

// The shortest decimals that read back as a vector of floats.

HWY_BEFORE_NAMESPACE();
namespace parquetfs::views::format::lanes {

HWY_INLINE Words zero_or_between(Reals size, double from, double to) {
  return where(hn::Or(size == all_real(0), hn::And(size >= all_real(from), size < all_real(to))));
}

HWY_INLINE Reals in_eight_places(Reals size) { return hn::Round(size * all_real(1e8)); }

/// Most doubles are short decimals, with the digits of in_eight_places(); print_float.cpp tells why this proves it.
HWY_INLINE Words is_short_decimal(Reals size) {
  return zero_or_between(size, 1e-6, 1e7) & where(in_eight_places(size) / all_real(1e8) == size);
}

/// Where each vector of up to kMostSlots doubles starts, by whether all its lanes are short decimals.
class DoublesByLength {
 public:
  DoublesByLength(const double* values, size_t count) {
    for (size_t at = 0; at < count; at += kWordLanes) {
      const bool is_short = everywhere(is_short_decimal(hn::Abs(load_reals(values + at))));
      shorts_[short_count_] = longs_[long_count_] = static_cast<uint16_t>(at);
      short_count_ += is_short ? 1 : 0;
      long_count_ += is_short ? 0 : 1;
    }
  }

  std::span<const uint16_t> short_ones() const { return {shorts_, short_count_}; }
  std::span<const uint16_t> long_ones() const { return {longs_, long_count_}; }

 private:
  uint16_t shorts_[kMostSlots / kWordLanes];
  uint16_t longs_[kMostSlots / kWordLanes];
  size_t short_count_ = 0;
  size_t long_count_ = 0;
};

/// A float's shortest digits are those of `scaled` / 10^places and then, unless it is 0, `last_digit`.
struct Shortest {
  Words places;
  Reals power;  ///< 10^places.
  Reals scaled;
  Reals last_digit;
};

/// The least float whose places, 19 for a double, leave the arithmetic below exact.
inline constexpr double kLeastLongFloat = 0x1p-14;

/// Whether shortest_of() serves the size, and the whole part has at most eight digits.
template <int kFractionBits>
HWY_INLINE Words is_in_reach(Reals size) {
  return zero_or_between(size, kLeastLongFloat, 1 << std::min(kFractionBits, 26));
}

/// Takes the most places whose unit is still wider than the gap between floats. Then at most one multiple of that unit
/// reads back as the float, and if one does, it is the shortest. If none does, the nearest multiple of a tenth of the
/// unit does. The distance to it, by a fused multiply-add, is exact. For sizes from kLeastLongFloat to 2^kFractionBits.
template <int kFractionBits>
HWY_INLINE Shortest shortest_of(Reals size) {
  static_assert(HWY_NATIVE_FMA);
  static constexpr auto kPowers = [] {
    std::array<double, digits::kPowers.size()> powers{};
    std::ranges::copy(digits::kPowers, powers.begin());
    return powers;
  }();
  const Words exponent =
      least(greatest(hn::ShiftRight<52>(as<uint64_t>(size)), all(1023 - 14)), all(1022 + kFractionBits));
  const Words places = hn::ShiftRight<12>(times(all(1023 + kFractionBits) - exponent, 1233));
  const Reals power = hn::GatherIndex(RealTag(), kPowers.data(), as<int64_t>(places));
  const Reals half_gap = as<double>(hn::ShiftLeft<52>(exponent - all(kFractionBits + 1))) * power;

  const Reals estimate = hn::Round(size * power);
  const Reals scaled = estimate + hn::Round(hn::MulSub(size, power, estimate));
  const Reals rest = hn::MulSub(size, power, scaled);
  const Reals tenths = hn::IfThenZeroElse(hn::Abs(rest) < half_gap, hn::Round(rest * all_real(10)));
  const Reals borrow = hn::IfThenElseZero(tenths < all_real(0), all_real(1));
  return {places, power, scaled - borrow, hn::MulAdd(borrow, all_real(10), tenths)};
}

}  // namespace parquetfs::views::format::lanes
HWY_AFTER_NAMESPACE();
