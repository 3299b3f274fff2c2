#include "core/base/cache.h"

#include <gtest/gtest.h>

#include <latch>
#include <random>
#include <thread>

#include "core/base/memory.h"
#include "core/base/runtime.h"

namespace parquetfs::inline base {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;

class CacheTest : public testing::Test {
 protected:
  static Cached<int> number(int value, size_t charge = 100) { return {std::make_shared<const int>(value), charge}; }
  bool holds(int key) { return cache_.find(key) != nullptr; }
  size_t charged() { return runtime_.caches().charged(); }

  Runtime runtime_{{.threads = 1, .memory = 65 * kMegabyte}};
  Cache<int, int>& cache_ = runtime_.cache<int, int>();
};

TEST_F(CacheTest, ReplacesAndErases) {
  cache_.insert(0, number(1));
  const size_t one_entry = charged();
  cache_.insert(0, number(2));
  EXPECT_EQ(*cache_.find(0), 2);
  EXPECT_EQ(charged(), one_entry);
  cache_.erase(0);
  EXPECT_FALSE(holds(0));
  EXPECT_EQ(charged(), 0);
}

TEST_F(CacheTest, AllCachesEvictTheLeastRecentlyUsedAtHalfTheBudget) {
  for (int key = 0; key < 32; ++key) cache_.insert(key, number(key, kMegabyte));
  EXPECT_TRUE(holds(0));
  for (int key = 0; key < 10; ++key) runtime_.cache<char, int>().insert(key, {std::make_shared<char>(), kMegabyte});
  for (int key = 0; key < 32; ++key) EXPECT_EQ(holds(key), key == 0 || key > 10) << key;
}

TEST_F(CacheTest, UnusedValuesFadeSoonerIfTheyAreSmall) {
  const auto start = CacheShard::Clock::now();
  const std::chrono::seconds minute(60);
  cache_.insert(0, number(0));
  cache_.insert(1, {std::make_shared<int>(1), 100, /*fades=*/true});
  cache_.insert(2, {std::make_shared<int>(2), 10 * kMegabyte, /*fades=*/true});
  const size_t all = charged();
  runtime_.caches().evict_faded(start + minute, start + minute);
  EXPECT_EQ(charged(), all) << "time before the first does not count";
  runtime_.caches().evict_faded(start, start + minute);
  EXPECT_FALSE(holds(1));
  EXPECT_TRUE(holds(2));
  runtime_.caches().evict_faded(start, start + 60 * minute);
  EXPECT_FALSE(holds(2));
  EXPECT_TRUE(holds(0));
}

TEST_F(CacheTest, AValueTooLargeIsFoundOnlyWhileItIsHeld) {
  cache_.insert(1, number(1));
  Cached<int> large = number(2, 33 * kMegabyte);
  cache_.insert(2, large);
  EXPECT_TRUE(holds(2));
  large = {};
  EXPECT_FALSE(holds(2));
  EXPECT_TRUE(holds(1));
}

TEST_F(CacheTest, GivesWayToArraysAndReservations) {
  for (int key = 0; key < 30; ++key) cache_.insert(key, number(key, kMegabyte));
  const Buffer busy(28 * kMegabyte);
  const Reservation listing(runtime_.budget(), 28 * kMegabyte);
  runtime_.budget().make_room();
  EXPECT_LE(charged(), 10 * kMegabyte);
  EXPECT_TRUE(holds(29));
}

TEST_F(CacheTest, AValuesDestructorMayUseTheCache) {
  int destroyed = 0;
  const auto look_up = [&](const int*) { destroyed += holds(0) ? 10 : 1; };
  cache_.insert(0, {{&destroyed, look_up}});
  cache_.insert(0, {{&destroyed, look_up}});
  EXPECT_EQ(destroyed, 10);
  runtime_.caches().clear();
  EXPECT_EQ(destroyed, 11);
}

TEST_F(CacheTest, LoadsOnceForManyCallers) {
  std::atomic<int> loads = 0;
  std::latch all_started(8);
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      all_started.count_down();
      const auto load = [&] {
        all_started.wait();
        return number(++loads);
      };
      EXPECT_EQ(*cache_.get_or_load(0, {}, load), 1);
    });
  }
  threads.clear();
  EXPECT_EQ(loads, 1);
}

TEST_F(CacheTest, AFailureIsNotRememberedAndAWaiterCanLeave) {
  const auto hang_and_fail = [&]() -> Cached<int> {
    std::jthread([&](const std::stop_token& stop) {
      EXPECT_THROW(cache_.get_or_load(0, stop, [] { return number(1); }), Error);
    }).request_stop();
    fail(Fault::kIo, "too many open files");
  };
  EXPECT_THROW(cache_.get_or_load(0, {}, hang_and_fail), Error);
  EXPECT_EQ(*cache_.get_or_load(0, {}, [] { return number(2); }), 2);
}

TEST_F(CacheTest, KeepsItsAccountsUnderConcurrentUse) {
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 8; ++seed) {
    threads.emplace_back([this, seed] {
      std::mt19937 random(seed);
      for (int step = 0; step < 2000; ++step) {
        const int key = static_cast<int>(random() % 200);
        if (step % 3 == 0) cache_.insert(key, number(key, random() % kMegabyte));
        if (step % 17 == 0) cache_.erase(key);
        if (step % 501 == 0) cache_.erase_if([](int other) { return other % 2 == 0; });
        EXPECT_EQ(*cache_.get_or_load(key, {}, [&] { return number(key); }), key);
      }
    });
  }
  threads.clear();
  EXPECT_LE(charged(), 33 * kMegabyte);
  runtime_.caches().clear();
  EXPECT_EQ(charged(), 0);
}

}  // namespace
}  // namespace parquetfs::inline base
