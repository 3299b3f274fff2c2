#include <gtest/gtest.h>

#include <array>
#include <latch>
#include <random>
#include <thread>

#include "core/base/parallel.h"
#include "tests/views/stream/fake_view.h"

namespace parquetfs::views {
namespace {

TEST(Faults, ADamagedSegmentFailsOnlyTheReadsThatNeedIt) {
  FakeView view(std::vector<uint64_t>(10, 1000));
  std::atomic<bool> damaged{true};
  view.on_write = [&](size_t segment) {
    if (segment == 6 && damaged) corrupt("damaged");
  };
  Runtime runtime({.threads = 1});
  Content content(runtime, view.factory());
  const auto reader = content.open();
  for (uint64_t offset = 0; offset < 6000; offset += 500) {
    EXPECT_EQ(read_text(*reader, offset, 500), view.slice(offset, 500));
    settle(runtime);
  }
  EXPECT_EQ(fault_of([&] { read_text(*reader, 5999, 2); }), Fault::kCorrupt);
  EXPECT_EQ(fault_of([&] { read_text(*reader, 20'000, 1); }), Fault::kCorrupt);
  EXPECT_EQ(fault_of([&] { content.size({}); }), Fault::kCorrupt);
  EXPECT_EQ(content.known_size(), std::nullopt);

  damaged = false;
  EXPECT_EQ(read_text(*reader, 0, 20'000), view.slice(0, 20'000));
}

TEST(Faults, ASegmentThatChangesItsLengthIsAnError) {
  constexpr uint64_t kLength = 70'521;  // The fake writer ends its first piece exactly here.
  for (const uint64_t changed : {uint64_t{0}, kLength - 1, kLength + 1, kLength * 20}) {
    FakeView view({kLength, 1000});
    Runtime runtime({.threads = 1});
    Content content(runtime, view.factory());
    content.size({});
    view.lengths[0] = changed;
    EXPECT_EQ(fault_of([&] { read_text(*content.open(), 0, 71'000); }), Fault::kIo) << changed;
  }
}

TEST(Faults, AProducerThatChangesItsSegmentsIsAnError) {
  FakeView view({10, 10});
  Runtime runtime({.threads = 1});
  Content content(runtime, view.factory());
  content.size({});
  view.lengths.pop_back();
  EXPECT_EQ(fault_of([&] { read_text(*content.open(), 0, 1); }), Fault::kIo);
}

TEST(Cancellation, EndsAWaitForAnothersWork) {
  FakeView view({1000});
  std::latch writing(1), release(1);
  view.on_write = [&](size_t) {
    writing.count_down();
    release.wait();
  };
  Runtime runtime({.threads = 1});
  Content content(runtime, view.factory());
  const std::jthread patient([&] { EXPECT_EQ(read_text(*content.open(), 0, 10), view.slice(0, 10)); });
  writing.wait();
  std::jthread impatient([&](const std::stop_token& stop) {
    EXPECT_EQ(fault_of([&] { read_text(*content.open(), 0, 10, stop); }), Fault::kCancelled);
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(10));  // Makes it likely, not necessary, that it waits.
  impatient.request_stop();
  impatient.join();
  release.count_down();
}

TEST(Cancellation, OfThePlannerDoesNotFailWhoeverWaitedForIt) {
  FakeView view({1000});
  std::latch planning(1);
  view.on_plan = [&](const std::stop_token& stop) {
    if (!stop.stop_possible()) return;
    planning.count_down();
    while (!stop.stop_requested()) std::this_thread::yield();
    check_stop(stop);
  };
  Runtime runtime({.threads = 1});
  Content content(runtime, view.factory());
  std::jthread planner(
      [&](const std::stop_token& stop) { EXPECT_EQ(fault_of([&] { content.size(stop); }), Fault::kCancelled); });
  planning.wait();
  const std::jthread other([&] { EXPECT_EQ(content.size({}), 1000); });
  planner.request_stop();
}

TEST(Cancellation, EndsLongWorkAtTheNextSegment) {
  FakeView view(std::vector<uint64_t>(1000, 10));
  std::stop_source source;
  view.on_write = [&](size_t segment) {
    if (segment == 5) source.request_stop();
  };
  Runtime runtime({.threads = 1});
  EXPECT_EQ(fault_of([&] { Content(runtime, view.factory()).size(source.get_token()); }), Fault::kCancelled);
  EXPECT_EQ(view.segments_opened, 6);
}

std::vector<uint64_t> random_lengths(std::mt19937& random) {
  constexpr std::array kScales{size_t{1}, size_t{100}, 100 * kKilo, 2 * kMega};
  std::vector<uint64_t> lengths(1 + random() % 25);
  for (uint64_t& length : lengths) length = random() % kScales.at(random() % kScales.size());
  return lengths;
}

/// The stop source of the call that this thread is in, so that a writer can cancel it half-way.
thread_local std::stop_source current_call;

/// Reads, seeks, sizes and reopens. Each answer must be the model's, or a failure that this caller could expect.
void wander(Content& content, const FakeView& view, unsigned seed, bool faulty) {
  std::mt19937 random(seed);
  auto reader = content.open();
  uint64_t offset = 0;
  for (int step = 0; step < 60; ++step) {
    const auto choice = random() % 20;
    if (choice == 0) reader = content.open();
    if (choice < 5) offset = random() % (view.size() + 1000);
    const size_t size = 1 + random() % (200 * kKilo);
    current_call = {};
    const std::stop_token stop = seed % 2 == 0 ? current_call.get_token() : std::stop_token();
    const auto fault = fault_of([&] {
      if (choice == 19) {
        EXPECT_EQ(content.size(stop), view.size());
      }
      const std::string text = read_text(*reader, offset, size, stop);
      EXPECT_TRUE(text == view.slice(offset, size)) << size << " bytes at " << offset << ", seed " << seed;
      EXPECT_TRUE(text.size() == size || content.known_size() == view.size());
      offset += text.size();
    });
    EXPECT_TRUE(!fault || (fault == Fault::kCorrupt && faulty) ||
                (fault == Fault::kCancelled && stop.stop_requested()));
  }
}

TEST(Model, ConcurrentReadsWithFailuresAndCancellationsEqualSlices) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    std::mt19937 random(seed);
    FakeView view(random_lengths(random));
    const bool faulty = seed % 2 == 0;
    std::atomic<unsigned> writes{0};
    {
      Runtime runtime({.threads = 1 + seed % 3 * 2, .memory = (size_t{1} << (seed % 5 * 2)) * kMega});
      view.on_write = [&](size_t) {
        const unsigned count = ++writes;
        if (count % 5 == 0) parallel_for(runtime.pool(), 3, [](size_t) { std::this_thread::yield(); });
        if (count % 11 == 0) current_call.request_stop();
        if (count % 47 == 0 && faulty) corrupt("injected");
      };
      Content content(runtime, view.factory());
      std::vector<std::jthread> readers;
      for (unsigned i = 0; i < 5; ++i) readers.emplace_back([&, i] { wander(content, view, seed * 5 + i, faulty); });
    }
    EXPECT_EQ(view.producers_alive, 0) << "seed " << seed;
  }
}

}  // namespace
}  // namespace parquetfs::views
