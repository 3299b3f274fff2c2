#include "core/parquet/meta/bloom_filter.h"

#include <xxhash.h>

#include <array>
#include <cmath>

#include "tests/core/parquet/memory_store.h"
#include "tests/core/parquet/thrift_model.h"

namespace parquetfs::parquet::thrift_model {
namespace {

/// A file with a filter of 30 blocks that holds one value.
class OneValueFilter {
 public:
  OneValueFilter(Physical physical, const Fields& element, const std::string& stored, const Fields& header = {})
      : store("PAR1" +
              structure({{1, i32(kBlocks * 32)}, {2, choice(1)}, {3, choice(1)}, {4, choice(1)}}, header).bytes +
              bits_for(stored)),
        footer_(
            OneChunk{.physical = physical, .element = element, .metadata = {{14, i64(4)}}}.footer(store.bytes.size())) {
  }

  bool may_contain(const std::vector<Value>& values) {
    const io::FileInfo file = store.info();
    Runtime runtime;
    RangeReader reader(IoContext(runtime), store, file, footer_);
    return bloom_may_contain(reader, footer_.schema->leaves[0], footer_.chunk(0, 0), values);
  }

  MemoryStore store;

 private:
  static constexpr int64_t kBlocks = 30;

  static std::string bits_for(const std::string& stored) {
    constexpr std::array<uint32_t, 8> kSalts = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    const uint64_t hash = XXH64(stored.data(), stored.size(), 0);
    std::string block;
    for (const uint32_t salt : kSalts) block += bytes_of(uint32_t{1} << (static_cast<uint32_t>(hash * salt) >> 27));
    return std::string(kBlocks * 32, '\0').replace(((hash >> 32) * kBlocks >> 32) * 32, 32, block);
  }

  Footer footer_;
};

TEST(BloomFilter, ReadsOneBlockAValue) {
  OneValueFilter filter(Physical::kByteArray, converted(0), "red");
  EXPECT_FALSE(filter.may_contain({"green", "blue"}));
  EXPECT_EQ(filter.store.reads, 3U);
  EXPECT_LT(filter.store.bytes_read, 128U);
  EXPECT_TRUE(filter.may_contain({"green", "red"}));
}

TEST(BloomFilter, ReadsItAllForManyValues) {
  OneValueFilter filter(Physical::kInt64, {}, bytes_of(int64_t{100}));
  std::vector<Value> values(100);
  for (size_t i = 0; i < values.size(); ++i) values[i] = Int128{i};
  EXPECT_FALSE(filter.may_contain(values));
  EXPECT_EQ(filter.store.reads, 2U);
  values.emplace_back(Int128{100});
  EXPECT_TRUE(filter.may_contain(values));
}

TEST(BloomFilter, HashesThePhysicalValue) {
  EXPECT_TRUE(OneValueFilter(Physical::kInt32, converted(15), bytes_of(-3)).may_contain({Int128{-3}}));
  EXPECT_TRUE(OneValueFilter(Physical::kInt32, converted(13), bytes_of(-1)).may_contain({Int128{UINT32_MAX}}));
  OneValueFilter real(Physical::kFloat, {}, bytes_of(-0.0F));
  EXPECT_TRUE(real.may_contain({0.0}));
  EXPECT_FALSE(real.may_contain({1.0}));
  OneValueFilter amount(Physical::kFixedLenByteArray, fixed(20, decimal(30, 2)), std::string(19, '\xFF') + '\xFE');
  EXPECT_TRUE(amount.may_contain({Int128{-2}}));
  EXPECT_FALSE(amount.may_contain({Int128{254}}));
}

TEST(BloomFilter, ProvesNothingWhereBytesMayDiffer) {
  EXPECT_TRUE(OneValueFilter(Physical::kDouble, {}, "other").may_contain({std::nan("")}));
  EXPECT_TRUE(OneValueFilter(Physical::kByteArray, decimal(9, 0), "other").may_contain({Int128{1}}));
  EXPECT_TRUE(OneValueFilter(Physical::kInt96, {}, "other").may_contain({Int128{1}}));
}

TEST(BloomFilter, AnUnknownOrMalformedOneProvesNothing) {
  for (const Fields& header : {Fields{{3, choice(2)}}, Fields{{1, i32(33)}}, Fields{{1, i32(0)}}, Fields{{1, i32(-32)}},
                               Fields{{1, i32(3200)}}, Fields{{2, i32(1)}}}) {
    EXPECT_TRUE(OneValueFilter(Physical::kByteArray, {}, "red", header).may_contain({"green"}));
  }
}

}  // namespace
}  // namespace parquetfs::parquet::thrift_model
