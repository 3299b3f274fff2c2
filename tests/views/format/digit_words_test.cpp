#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "core/base/vector_support.h"
#include "views/output/text/digit_counts.h"
#include "views/output/text/spelling.h"

namespace parquetfs::views::format {
namespace {

class DigitWordsTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!vectors_supported()) GTEST_SKIP() << "this processor lacks the vector instructions";
  }

  /// Holds the text of each value that the kernel takes against that of its scalar twin. Set PARQUETFS_DRAWS to try
  /// millions.
  template <typename Spelling, typename Draw>
  void expect_like_twin(const Spelling& spelling, Draw draw, size_t usual_draws = 20'000) {
    const char* wanted = std::getenv("PARQUETFS_DRAWS");
    const size_t draws = wanted != nullptr ? std::stoul(wanted) : usual_draws;
    size_t taken = 0;
    for (size_t drawn = 0; drawn < draws; drawn += kMostSlots) {
      typename Spelling::Scalar values[kMostSlots];
      for (auto& value : values) value = draw();
      ASSERT_NO_FATAL_FAILURE(expect_total_like_twin(spelling, values));
      DigitWords words;
      if (!spelling.prepare(values, kMostSlots, words)) continue;
      for (size_t i = 0; i < kMostSlots; ++i) {
        if (words.shape[i].head_size == 0) continue;
        char text[2 * kMaxScalarText];
        char twin[2 * kMaxScalarText];
        ASSERT_EQ(std::string_view(text, spelling.print(text, words, i)),
                  std::string_view(twin, spelling.print(twin, values[i])));
        ++taken;
      }
    }
    EXPECT_GT(taken, draws / 50);
  }

  /// Runs of every length, and short ones so that errors cannot cancel out.
  template <typename Spelling>
  void expect_total_like_twin(const Spelling& spelling, std::span<const typename Spelling::Scalar> values) {
    if constexpr (requires { total_size(spelling, values); }) {
      const size_t most = below(2) == 0 ? 8 : kMostSlots;
      while (!values.empty()) {
        const auto run = values.first(std::min<size_t>(below(most + 1), values.size()));
        uint64_t twin = 0;
        for (const auto value : run) twin += size_by_printing(spelling, value);
        ASSERT_EQ(total_size(spelling, run), twin);
        values = values.subspan(run.size());
      }
    }
  }

  uint64_t below(uint64_t bound) { return random_() % bound; }

  /// Of any size, and often beside a power of ten.
  int64_t integer() {
    const auto edge = static_cast<int64_t>(digits::kPowers[below(19)] - below(2));
    return below(4) == 0 ? (below(2) == 0 ? edge : -edge) : static_cast<int64_t>(random_()) >> below(64);
  }

  /// With anything from one to all of its bits in use, since few bits lead to ties.
  double binary_fraction() {
    const int dropped = below(2) == 0 ? 0 : static_cast<int>(below(53));
    const uint64_t significand = (random_() >> 11 | uint64_t{1} << 52) >> dropped << dropped;
    return std::ldexp(static_cast<double>(significand), static_cast<int>(below(50)) - 72);
  }

  double decimal_fraction(uint64_t most_digits) {
    return static_cast<double>(integer() % static_cast<int64_t>(digits::kPowers[most_digits])) /
           static_cast<double>(digits::kPowers[below(most_digits + 1)]);
  }

  double beside(double value) { return std::nextafter(value, below(2) == 0 ? 0 : INFINITY); }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(DigitWordsTest, Integers) {
  expect_like_twin(IntSpelling(), [&] { return below(100) == 0 ? INT64_MIN : integer(); });
}

TEST_F(DigitWordsTest, Decimals) {
  for (unsigned scale = 1; scale <= 8; ++scale)
    expect_like_twin(DecimalSpelling<int64_t>{scale}, [&] { return integer(); });
  for (unsigned scale = 9; scale <= 38; ++scale) {
    std::array<int64_t, kMostSlots> values{INT64_MIN, INT64_MAX};
    std::generate(values.begin() + 2, values.end(), [&] { return integer(); });
    expect_total_like_twin(DecimalSpelling<int64_t>{scale}, values);
  }
  expect_like_twin(DecimalSpelling<Int128>{2}, [&] { return (Int128{below(2)} << 64) + integer(); });
}

TEST_F(DigitWordsTest, Doubles) {
  const FloatSpelling spelling{.bits = 64};
  expect_like_twin(spelling, [&] { return binary_fraction(); });
  expect_like_twin(spelling, [&] { return decimal_fraction(7); });
  expect_like_twin(spelling, [&] { return decimal_fraction(18); });
  expect_like_twin(spelling, [&] { return beside(decimal_fraction(9)); });
  expect_like_twin(spelling, [&] { return std::array<double, 5>{0.0, -0.0, NAN, INFINITY, 1e-7}[below(5)]; });
}

/// A whole batch of such values takes a kernel of its own, and one value of another kind must keep it from that.
TEST_F(DigitWordsTest, NumbersOfUpToEightDigits) {
  for (unsigned scale = 0; scale <= 8; ++scale) {
    for (const uint64_t bound : {10U, 100'000U, 1U << 26, 100'000'000U, 100'100'000U}) {
      const auto draw = [&] { return below(1000) == 0 ? integer() : static_cast<int64_t>(below(bound)); };
      const auto unit = static_cast<double>(digits::kPowers[scale]);
      if (scale > 0) expect_like_twin(DecimalSpelling<int64_t>{scale}, draw, 2000);
      if (bound > 10 || scale < 7)
        expect_like_twin(
            FloatSpelling{.bits = 64}, [&] { return static_cast<double>(draw()) / unit; }, 2000);
    }
  }
}

TEST_F(DigitWordsTest, Floats) {
  const FloatSpelling spelling{.bits = 32};
  expect_like_twin(spelling, [&] { return static_cast<float>(binary_fraction()); });
  expect_like_twin(spelling, [&] { return static_cast<float>(decimal_fraction(9)); });
}

TEST_F(DigitWordsTest, DatesAndTimestamps) {
  expect_like_twin(DateSpelling(),
                   [&] { return below(2) == 0 ? integer() : static_cast<int64_t>(below(4'000'000)) - 800'000; });
  expect_like_twin(TimestampSpelling<3, int64_t>{true}, [&] { return integer(); });
  expect_like_twin(TimestampSpelling<6, int64_t>{false}, [&] { return integer(); });
  expect_like_twin(TimestampSpelling<9, Int128>{false},
                   [&] { return Int128{integer()} * static_cast<int>(1 + below(3)); });
}

}  // namespace
}  // namespace parquetfs::views::format
