#include "core/parquet/read/null_slots.h"

#include <gtest/gtest.h>

#include <random>

#include "core/base/bytes.h"
#include "core/base/memory.h"

namespace parquetfs::parquet {
namespace {

template <typename T>
class NullSlots : public testing::Test {};

using SlotTypes = testing::Types<uint32_t, int64_t, Int128>;
TYPED_TEST_SUITE(NullSlots, SlotTypes, );

TYPED_TEST(NullSlots, ValuesKeepTheirOrderAndNullsGetTheFiller) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const size_t slots = random() % 100;
    const size_t percent_valid = random() % 101;
    const auto draw = [&] { return static_cast<TypeParam>(UInt128{random()} << 64 | random()); };
    const TypeParam filler = draw();
    Array<uint8_t> valid(slots);
    Array<TypeParam> values(slots);
    std::vector<TypeParam> expected(slots, filler);
    size_t present = 0;
    for (size_t slot = 0; slot < slots; ++slot) {
      valid[slot] = random() % 100 < percent_valid ? 1 : 0;
      if (valid[slot] != 0) values[present++] = expected[slot] = draw();
    }
    spread_over_slots(values.data(), valid.data(), slots, present, filler);
    ASSERT_TRUE(std::ranges::equal(values, expected)) << round;
  }
}

}  // namespace
}  // namespace parquetfs::parquet
