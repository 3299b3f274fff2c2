#include "core/import/input/block_pipeline.h"

#include <gmock/gmock.h>

#include <atomic>
#include <numeric>

#include "core/base/error.h"

namespace parquetfs::import {
namespace {

class BlockPipelineTest : public testing::TestWithParam<size_t> {
 protected:
  static constexpr size_t kWindow = 6, kBlockBytes = 100;

  /// Gives `count` blocks, and then what `end` returns.
  NextBlock blocks(size_t count, const NextBlock& end) {
    return [this, count, end]() -> BlockJob {
      const size_t block = reads_++;
      if (block >= count) return end();
      const auto run = [this, block]() -> Delivery {
        return [this, block] {
          delivered_.push_back(block);
          return true;
        };
      };
      return {run, kBlockBytes};
    };
  }

  std::atomic<size_t> reads_ = 0;
  std::vector<size_t> delivered_;
  ThreadPool pool_{GetParam()};
};

TEST_P(BlockPipelineTest, DeliversInOrderAndReadsNothingAfterTheEnd) {
  std::vector<size_t> all(2000);
  std::iota(all.begin(), all.end(), 0);
  for (BlockPipeline pipeline(pool_, kWindow, SIZE_MAX, blocks(all.size(), [] { return BlockJob(); }));
       pipeline.deliver();) {
    ASSERT_LE(reads_, delivered_.size() + kWindow);
  }
  EXPECT_EQ(delivered_, all);
  EXPECT_EQ(reads_, all.size() + 1);
}

TEST_P(BlockPipelineTest, ReadsNoFurtherThanItsBytes) {
  for (const size_t most_blocks : {1, 3}) {
    reads_ = 0;
    delivered_.clear();
    BlockPipeline pipeline(pool_, kWindow, most_blocks * kBlockBytes, blocks(500, [] { return BlockJob(); }));
    while (pipeline.deliver()) ASSERT_LT(reads_, delivered_.size() + most_blocks);
    EXPECT_EQ(delivered_.size(), 500);
  }
}

TEST_P(BlockPipelineTest, ThrowsInTheFailuresTurn) {
  BlockPipeline pipeline(pool_, kWindow, SIZE_MAX, blocks(3, []() -> BlockJob { corrupt("a flaw"); }));
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(pipeline.deliver());
  EXPECT_THROW(pipeline.deliver(), Error);
  EXPECT_EQ(reads_, 4);
}

TEST_P(BlockPipelineTest, MayBeLeftEarly) {
  for (int i = 0; i < 100; ++i) {
    reads_ = 0;
    ASSERT_TRUE(BlockPipeline(pool_, kWindow, SIZE_MAX, blocks(SIZE_MAX, nullptr)).deliver());
  }
  EXPECT_THAT(delivered_, testing::Each(0));
}

INSTANTIATE_TEST_SUITE_P(Threads, BlockPipelineTest, testing::Values(1, 2, 8));

}  // namespace
}  // namespace parquetfs::import
