#include "views/output/text/digit_counts.h"

#include "views/output/text/float_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace parquetfs::views::format {
namespace {

using namespace lanes;

HWY_INLINE uint64_t sum_of(Words words) { return hn::GetLane(hn::SumOfLanes(WordTag(), words)); }

/// The values that fill vectors.
template <typename T>
std::span<const T> whole_vectors(std::span<const T> values) {
  return values.first(values.size() - values.size() % kWordLanes);
}

template <typename Spelling, typename T>
uint64_t size_one_by_one(const Spelling& spelling, std::span<const T> values) {
  uint64_t total = 0;
  for (const T value : values) total += spelled_size(spelling, value);
  return total;
}

/// The digits of numbers below 2^63 that are padded to `fewest`: one more for each power of ten that a number reaches.
uint64_t count_digits(const uint64_t* numbers, size_t count, size_t fewest) {
  uint64_t total = count * fewest;
  for (size_t power = fewest; power < 19; ++power) {
    const auto below = as<int64_t>(all(digits::kPowers[power] - 1));
    Words reached = all(0);
#pragma GCC unroll 4
    for (size_t at = 0; at < count; at += kWordLanes) {
      reached -=
          as<uint64_t>(hn::VecFromMask(hn::RebindToSigned<WordTag>(), as<int64_t>(load_words(numbers + at)) > below));
    }
    if (everywhere(where(reached == all(0)))) break;
    total += sum_of(reached);
  }
  return total;
}

uint64_t count_signs_and_digits(std::span<const int64_t> values, size_t fewest_digits) {
  uint64_t magnitudes[kMostSlots];
  Words signs = all(0);
  for (size_t at = 0; at < values.size(); at += kWordLanes) {
    const Words bits = load_words(&values[at]);
    const Words size = magnitude_of(bits);
    signs += sign_of(bits);
    store_words(size - sign_of(size), magnitudes + at);  // 2^63 is as long as the number before it.
  }
  return sum_of(signs) + count_digits(magnitudes, values.size(), fewest_digits);
}

/// Divides the whole numbers, below 2^53, that end in kZeros zeros by that power of ten.
/// Takes kZeros off their places.
template <size_t kZeros>
HWY_INLINE void drop_zeros(Reals& number, Words& places) {
  constexpr auto kPower = static_cast<double>(digits::kPowers[kZeros]);
  const Reals quotient = hn::Round(number * all_real(1 / kPower));
  const auto divides = hn::MulSub(quotient, all_real(kPower), number) == all_real(0);
  number = hn::IfThenElse(divides, quotient, number);
  places -= all(kZeros) & where(divides);
}

/// How many of a fraction's places are printed, when it is 0 or ends in at most kMostZeros zeros.
template <size_t kMostZeros>
HWY_INLINE Words places_in_use(Reals fraction, Words places) {
  if constexpr (kMostZeros > 7) drop_zeros<8>(fraction, places);
  drop_zeros<4>(fraction, places);
  drop_zeros<2>(fraction, places);
  drop_zeros<1>(fraction, places);
  return hn::IfThenElse(hn::RebindMask(WordTag(), fraction == all_real(0)), all(1), places);
}

/// Adds up the sizes of vectors of floats.
class FloatSizes {
 public:
  explicit FloatSizes(const FloatSpelling& spelling) : spelling_(spelling) {}

  HWY_INLINE void add_short(const double* values) {
    const Reals value = load_reals(values);
    const Reals whole = add_whole(value);
    sizes_ += places_in_use<7>(hn::NegMulAdd(whole, all_real(1e8), in_eight_places(hn::Abs(value))), all(8));
  }

  template <int kFractionBits>
  HWY_INLINE void add_long(const double* values) {
    const Reals value = load_reals(values);
    const Words taken = is_in_reach<kFractionBits>(hn::Abs(value));
    if (!everywhere(taken)) add_declined(values, taken);
    const Reals usual = as<double>(as<uint64_t>(value) & taken);
    const Shortest shortest = shortest_of<kFractionBits>(hn::Abs(usual));
    const Reals fraction = hn::NegMulAdd(add_whole(usual), shortest.power, shortest.scaled);
    const auto may_end_in_zeros = shortest.last_digit == all_real(0);
    hn::StoreU(hn::IfThenElse(may_end_in_zeros, fraction, all_real(1)), RealTag(), fractions_ + fraction_count_);
    store_words(shortest.places + hn::AndNot(where(may_end_in_zeros), all(1)), places_ + fraction_count_);
    fraction_count_ += kWordLanes;
  }

  HWY_INLINE uint64_t total() const {
    Words sizes = sizes_;
    for (size_t at = 0; at < fraction_count_; at += kWordLanes) {
      sizes += places_in_use<15>(load_reals(fractions_ + at), load_words(places_ + at));
    }
    return sum_of(sizes) + count_digits(wholes_, whole_count_, 1) + correction_;
  }

 private:
  /// Adds all that comes before the fraction, and returns the whole part.
  HWY_INLINE Reals add_whole(Reals value) {
    const Reals whole = hn::Floor(hn::Abs(value));
    store_words(to_words(whole), wholes_ + whole_count_);
    whole_count_ += kWordLanes;
    sizes_ += sign_of(as<uint64_t>(value)) + all(1);
    return whole;
  }

  /// Values out of reach are counted as zeros, and put right here.
  HWY_INLINE void add_declined(const double* values, Words taken) {
    uint64_t lanes[kWordLanes];
    store_words(taken, lanes);
    for (size_t i = 0; i < kWordLanes; ++i) {
      if (lanes[i] == 0) correction_ += spelled_size(spelling_, values[i]) - std::string_view("0.0").size();
    }
  }

  FloatSpelling spelling_;
  Words sizes_ = all(0);
  uint64_t correction_ = 0;
  size_t whole_count_ = 0;
  size_t fraction_count_ = 0;
  uint64_t wholes_[kMostSlots];
  double fractions_[kMostSlots];
  uint64_t places_[kMostSlots];
};

}  // namespace

uint64_t total_size(const IntSpelling& spelling, std::span<const int64_t> values) {
  const auto most = whole_vectors(values);
  return count_signs_and_digits(most, 1) + size_one_by_one(spelling, values.subspan(most.size()));
}

uint64_t total_size(const DecimalSpelling<int64_t>& spelling, std::span<const int64_t> values) {
  const auto most = whole_vectors(values);
  const size_t points = most.size();
  return points + count_signs_and_digits(most, spelling.scale + 1) +
         size_one_by_one(spelling, values.subspan(most.size()));
}

uint64_t total_size(const FloatSpelling& spelling, std::span<const double> values) {
  const size_t most = spelling.bits == 16 ? 0 : whole_vectors(values).size();
  FloatSizes sizes(spelling);
  if (spelling.bits == 32) {
    for (size_t at = 0; at < most; at += kWordLanes) sizes.add_long<23>(&values[at]);
  } else {
    const DoublesByLength doubles(values.data(), most);
    for (const size_t at : doubles.short_ones()) sizes.add_short(&values[at]);
    for (const size_t at : doubles.long_ones()) sizes.add_long<52>(&values[at]);
  }
  return sizes.total() + size_one_by_one(spelling, values.subspan(most));
}

}  // namespace parquetfs::views::format
HWY_AFTER_NAMESPACE();
