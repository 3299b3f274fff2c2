#include "fs/fuse/recent_lookups.h"

#include <gtest/gtest.h>

namespace parquetfs::fs {
namespace {

class RecentLookupsTest : public testing::Test {
 protected:
  std::weak_ptr<const views::FileSpec> add(pid_t caller, NodeId node) {
    const auto spec = std::make_shared<const views::FileSpec>();
    lookups.add(caller, node, spec, start);
    return spec;
  }

  RecentLookups lookups;
  const RecentLookups::Clock::time_point start = RecentLookups::Clock::now();
};

TEST_F(RecentLookupsTest, OnlyItsOwnCallerEndsALookup) {
  const auto first = add(1, 7);
  lookups.end(2, 7);
  lookups.end(1, 8);
  EXPECT_FALSE(first.expired());
  const auto second = add(1, 8);
  EXPECT_TRUE(first.expired());
  lookups.end(1, 8);
  EXPECT_TRUE(second.expired());
}

TEST_F(RecentLookupsTest, CallersThatCannotBeSeenEndNone) {
  const auto first = add(0, 7), second = add(0, 7);
  lookups.end(0, 7);
  EXPECT_FALSE(first.expired() || second.expired());
}

TEST_F(RecentLookupsTest, ALookupOutlastsAnySlowRequestForItsNode) {
  const auto slow = add(1, 7), left = add(2, 8);
  lookups.expire([](NodeId node) { return node == 7; }, start + 10 * RecentLookups::kPatience);
  EXPECT_TRUE(left.expired());
  lookups.expire([](NodeId) { return false; }, start + 10 * RecentLookups::kPatience + std::chrono::seconds(1));
  EXPECT_FALSE(slow.expired());
  lookups.expire([](NodeId) { return false; }, start + 11 * RecentLookups::kPatience);
  EXPECT_TRUE(slow.expired());
}

}  // namespace
}  // namespace parquetfs::fs
