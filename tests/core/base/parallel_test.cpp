#include "core/base/parallel.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <numeric>
#include <thread>
#include <vector>

#include "core/base/error.h"
#include "core/base/turn_queue.h"

namespace parquetfs::inline base {
namespace {

std::string cause_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.cause();
  }
  return "no failure";
}

std::vector<size_t> indices_below(size_t count) {
  std::vector<size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

class Parallel : public testing::TestWithParam<size_t> {
 protected:
  ThreadPool pool_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Widths, Parallel, testing::Values(1, 2, 7));

TEST_P(Parallel, ForVisitsEveryIndexOnceEvenWhenNested) {
  std::vector<int> visits(size_t{30} * 30);
  parallel_for(pool_, 30, [&](size_t row) { parallel_for(pool_, 30, [&](size_t i) { ++visits[row * 30 + i]; }); });
  EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
}

TEST_P(Parallel, ForUsesTheWholeWidth) {
  std::latch side_by_side(static_cast<ptrdiff_t>(pool_.width()));
  parallel_for(pool_, pool_.width(), [&](size_t) { side_by_side.arrive_and_wait(); });
  EXPECT_TRUE(side_by_side.try_wait());
}

TEST_P(Parallel, ForRethrowsTheLowestFailure) {
  const auto work = [](size_t index) {
    if (index == 40) std::this_thread::yield();
    if (index >= 40) corrupt("index {}", index);
  };
  for (int round = 0; round < 50; ++round) EXPECT_EQ(cause_of([&] { parallel_for(pool_, 100, work); }), "index 40");
}

TEST_P(Parallel, NeedsNoFreeThread) {
  const auto release = std::make_shared<std::latch>(1);
  for (size_t i = 0; i < pool_.width(); ++i) pool_.submit([release] { release->wait(); });
  size_t done = 0;
  parallel_for(pool_, 10, [&](size_t) { ++done; });
  run_ordered(pool_, 10, 4, [&](size_t) { return [&] { return ++done > 0; }; });
  release->count_down();
  EXPECT_EQ(done, 20);
}

TEST_P(Parallel, OrderedDeliversInOrderWithinTheWindow) {
  std::vector<size_t> delivered;
  std::atomic<size_t> outstanding{0};
  run_ordered(pool_, 2000, 5, [&](size_t index) {
    EXPECT_LE(++outstanding, 5);
    if (index % 7 == 0) std::this_thread::yield();
    return [&, index] {
      delivered.push_back(index);
      --outstanding;
      return true;
    };
  });
  EXPECT_EQ(delivered, indices_below(2000));
}

TEST_P(Parallel, OrderedWidensToTheWholePool) {
  std::latch side_by_side(static_cast<ptrdiff_t>(pool_.width()));
  run_ordered(pool_, 10 + pool_.width(), 16, [&](size_t index) {
    if (index >= 10) side_by_side.arrive_and_wait();
    return [] { return true; };
  });
  EXPECT_TRUE(side_by_side.try_wait());
}

TEST_P(Parallel, OrderedWastesLittleAndKeepsNothingWhenEndedEarly) {
  std::atomic<size_t> produced{0};
  const auto token = std::make_shared<int>();
  run_ordered(pool_, 1000, 100, [&](size_t) {
    ++produced;
    return [token] { return false; };
  });
  EXPECT_LE(produced, 2);
  EXPECT_EQ(token.use_count(), 1);
}

TEST_P(Parallel, OrderedRethrowsInTurn) {
  std::vector<size_t> delivered;
  const auto produce = [&](size_t index) -> Delivery {
    if (index >= 25) corrupt("index {}", index);
    return [&, index] {
      delivered.push_back(index);
      return true;
    };
  };
  EXPECT_EQ(cause_of([&] { run_ordered(pool_, 100, 8, produce); }), "index 25");
  EXPECT_EQ(delivered, indices_below(25));
}

TEST(TurnQueue, NoMoreThanItsWidthRunAtOnce) {
  TurnQueue queue(2, std::chrono::hours(1));
  std::atomic<int> running = 0;
  std::atomic<int> done = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 200; ++i, ++done) {
        const TurnQueue::Turn turn(queue, {});
        const TurnQueue::Turn nested(queue, {});
        EXPECT_LE(++running, 2);
        std::this_thread::yield();
        --running;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(done, 1600);
}

TEST(TurnQueue, AStopEndsTheWait) {
  TurnQueue queue(1, std::chrono::hours(1));
  const TurnQueue::Turn hung(queue, {});
  const std::jthread waiting([&](const std::stop_token& stop) { EXPECT_THROW(TurnQueue::Turn(queue, stop), Error); });
}

TEST(TurnQueue, AThreadThatHangsLosesItsTurn) {
  TurnQueue queue(1, std::chrono::seconds(1));
  const TurnQueue::Turn asleep(queue, {});
  // It never runs for a lease, so only being found asleep can let the other in.
  std::atomic<bool> ran = false;
  std::jthread([&] {
    const TurnQueue::Turn turn(queue, {}, TurnQueue::Work::kStart);
    ran = true;
  }).join();
  EXPECT_TRUE(ran);
}

}  // namespace
}  // namespace parquetfs::inline base
