#include "core/base/parallel.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

namespace parquetfs::inline base {
namespace {

TEST(ThreadPool, StartsWaitedForJobsFirstAndEachKindInOrder) {
  std::string order;
  std::latch all_submitted(1);
  {
    ThreadPool pool(1);
    pool.submit([&] { all_submitted.wait(); });
    pool.submit([&] { order += 'c'; }, ThreadPool::Priority::kAhead);
    pool.submit([&] { order += 'a'; });
    pool.submit([&] { order += 'd'; }, ThreadPool::Priority::kAhead);
    pool.submit([&] { order += 'b'; });
    all_submitted.count_down();
  }
  EXPECT_EQ(order, "abcd");
}

TEST(ThreadPool, UsesItsWholeWidthAndNoMore) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  std::latch side_by_side(4);
  {
    ThreadPool pool(4);
    for (int job = 0; job < 100; ++job) {
      pool.submit([&, job] {
        if (job < 4) side_by_side.arrive_and_wait();
        const std::lock_guard lock(mutex);
        threads.insert(std::this_thread::get_id());
      });
    }
  }
  EXPECT_EQ(threads.size(), 4);
}

TEST(ThreadPool, FinishesJobsThatJobsSubmit) {
  std::atomic<int> done{0};
  {
    ThreadPool pool(2);
    for (int job = 0; job < 50; ++job) {
      pool.submit([&] { pool.submit([&] { ++done; }); });
    }
  }
  EXPECT_EQ(done, 50);
}

TEST(ThreadPool, AnIdleThreadEndsAndAnotherStartsWhenNeeded) {
  const auto ended = std::make_shared<std::latch>(1);
  bool ran_again = false;
  {
    ThreadPool pool(1);
    pool.submit([&] {
      thread_local const std::shared_ptr<void> at_thread_exit(nullptr, [ended](void*) { ended->count_down(); });
    });
    ended->wait();
    pool.submit([&] { ran_again = true; });
  }
  EXPECT_TRUE(ran_again);
}

}  // namespace
}  // namespace parquetfs::inline base
