#include "core/base/cache.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>
#include <vector>

#include "core/base/memory.h"

namespace parquetfs::inline base {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;

void insert_number(Cache& cache, int number, size_t charge) {
  cache.insert(std::to_string(number), std::make_shared<int>(number), charge);
}

bool holds(Cache& cache, int number) { return cache.find<const int>(std::to_string(number)) != nullptr; }

TEST(Cache, ReplacesAndErases) {
  Cache cache(64 * kMegabyte);
  cache.insert("key", std::make_shared<int>(1), 1000);
  const size_t one_entry = cache.charged();
  cache.insert("key", std::make_shared<int>(2), 1000);
  EXPECT_EQ(*cache.find<const int>("key"), 2);
  EXPECT_EQ(cache.charged(), one_entry);
  cache.erase("key");
  EXPECT_EQ(cache.find<const int>("key"), nullptr);
  EXPECT_EQ(cache.charged(), 0);
}

TEST(Cache, EvictsTheLeastRecentlyUsedAtHalfTheBudget) {
  Cache cache(65 * kMegabyte);
  for (int number = 0; number < 32; ++number) insert_number(cache, number, kMegabyte);
  EXPECT_TRUE(holds(cache, 0));
  for (int number = 32; number < 42; ++number) insert_number(cache, number, kMegabyte);
  for (int number = 0; number < 42; ++number) EXPECT_EQ(holds(cache, number), number == 0 || number > 10) << number;
}

TEST(Cache, AValueTooLargeEvictsOnlyItsOwnKey) {
  Cache cache(64 * kMegabyte);
  insert_number(cache, 1, 100);
  insert_number(cache, 2, 100);
  insert_number(cache, 2, 33 * kMegabyte);
  EXPECT_TRUE(holds(cache, 1));
  EXPECT_FALSE(holds(cache, 2));
}

TEST(Cache, GivesWayToMemoryInUse) {
  Cache cache(64 * kMegabyte);
  for (int number = 0; number < 30; ++number) insert_number(cache, number, kMegabyte);
  const Buffer busy(56 * kMegabyte);
  cache.trim();
  EXPECT_LE(cache.charged(), 9 * kMegabyte);
  EXPECT_TRUE(holds(cache, 29));
}

TEST(Cache, AValuesDestructorMayUseTheCache) {
  Cache cache(64 * kMegabyte);
  int destroyed = 0;
  const auto insert = [&] {
    const auto look_up = [&](const void*) { destroyed += cache.find<const int>("key") == nullptr ? 1 : 10; };
    cache.insert("key", std::shared_ptr<const void>(&destroyed, look_up), 1);
  };
  insert();
  insert();
  EXPECT_EQ(destroyed, 10);
  cache.clear();
  EXPECT_EQ(destroyed, 11);
}

TEST(Cache, KeepsItsAccountsUnderConcurrentUse) {
  Cache cache(64 * kMegabyte);
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 8; ++seed) {
    threads.emplace_back([&cache, seed] {
      std::mt19937 random(seed);
      for (int step = 0; step < 2000; ++step) {
        const int number = static_cast<int>(random() % 200);
        if (step % 3 == 0) insert_number(cache, number, random() % kMegabyte);
        if (step % 17 == 0) cache.erase(std::to_string(number));
        const auto found = cache.find<const int>(std::to_string(number));
        EXPECT_EQ(found ? *found : number, number);
      }
    });
  }
  threads.clear();
  EXPECT_LE(cache.charged(), 32 * kMegabyte);
  cache.clear();
  EXPECT_EQ(cache.charged(), 0);
}

}  // namespace
}  // namespace parquetfs::inline base
