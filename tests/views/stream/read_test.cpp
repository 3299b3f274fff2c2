#include <gtest/gtest.h>

#include <thread>

#include "tests/views/stream/fake_view.h"

namespace parquetfs::views {
namespace {

constexpr size_t kKernelRead = 128 * kKilo;

void read_range(ContentReader& reader, const FakeView& view, uint64_t from, uint64_t to) {
  for (uint64_t offset = from; offset < to; offset += kKernelRead) {
    ASSERT_TRUE(read_text(reader, offset, kKernelRead) == view.slice(offset, kKernelRead)) << "at " << offset;
  }
}

TEST(Read, ASequentialReaderRendersEachByteOnceAndKeepsLittle) {
  for (const size_t threads : {1, 4}) {
    FakeView view({3 * kMega, 0, 70 * kMega, 17, 2 * kMega, 30 * kMega, kMega});
    Runtime runtime({.threads = threads});
    Content content(runtime, view.factory());
    const auto reader = content.open();
    read_range(*reader, view, 0, view.size());
    EXPECT_EQ(content.known_size(), view.size());
    EXPECT_EQ(view.bytes_written, view.size());
    EXPECT_LT(bytes_in_arrays(), (threads * 10 + 10) * kMega);
  }
}

TEST(Read, ThousandsOfTinySegmentsAreEachRenderedOnce) {
  FakeView view(std::vector<uint64_t>(10'000, 300));
  Runtime runtime({.threads = 2});
  Content content(runtime, view.factory());
  const auto reader = content.open();
  read_range(*reader, view, 2 * kMega, view.size());
  read_range(*reader, view, 0, 2 * kMega);
  EXPECT_EQ(view.segments_opened, 10'000);
}

TEST(Read, ReadsOutOfOrderRenderNothingTwice) {
  FakeView view(std::vector<uint64_t>(12, 2 * kMega));
  Runtime runtime({.threads = 2});
  Content content(runtime, view.factory());
  const auto reader = content.open();
  for (uint64_t block = 0; block < view.size(); block += 3 * kMega) {
    for (const size_t i : {2, 0, 1}) read_range(*reader, view, block + i * kMega, block + (i + 1) * kMega);
  }
  EXPECT_EQ(view.bytes_written, view.size());
}

TEST(Read, BytesWaitForAReadThatWasOvertaken) {
  FakeView view(std::vector<uint64_t>(24, kMega));
  Runtime runtime({.threads = 2});
  Content content(runtime, view.factory());
  const auto reader = content.open();
  read_range(*reader, view, kMega, 12 * kMega);
  read_range(*reader, view, 0, kMega);
  read_range(*reader, view, 12 * kMega, view.size());
  EXPECT_EQ(view.bytes_written, view.size());
}

TEST(Read, AFarSeekMeasuresItsWayAndReportsDamageOnIt) {
  FakeView view(std::vector<uint64_t>(100, kMega));
  view.on_write = [](size_t segment) {
    if (segment > 80) corrupt("damaged");
  };
  Runtime runtime({.threads = 1});
  Content content(runtime, view.factory());
  const auto reader = content.open();
  read_range(*reader, view, 80 * kMega, 80 * kMega + 1);
  EXPECT_GE(view.segments_measured, 40);
  EXPECT_EQ(fault_of([&] { read_text(*reader, 200 * kMega, 1); }), Fault::kCorrupt);
}

TEST(Read, ThreadsThatShareAReaderEachKeepTheirPlace) {
  FakeView view({60 * kMega});
  Runtime runtime({.threads = 2});
  Content content(runtime, view.factory());
  const auto reader = content.open();
  for (uint64_t offset = 0; offset < 10 * kMega; offset += kKernelRead) {
    for (const uint64_t base : {50 * kMega, 0 * kMega}) read_range(*reader, view, base + offset, base + offset + 1);
  }
  EXPECT_LE(view.segments_opened, 2);
}

TEST(Read, ReadersSideBySideShareTheWork) {
  FakeView view(std::vector<uint64_t>(10, 2 * kMega));
  Runtime runtime({.threads = 2});
  Content content(runtime, view.factory());
  const auto first = content.open();
  const auto second = content.open();
  for (uint64_t offset = 0; offset < view.size(); offset += kMega) {
    const std::jthread other([&] { read_range(*second, view, offset, offset + kMega); });
    read_range(*first, view, offset, offset + kMega);
  }
  EXPECT_EQ(view.bytes_written, view.size());
  EXPECT_EQ(view.producers_made, 1);
}

TEST(Read, ASeekRendersOneSegmentOnceLengthsAreKnown) {
  FakeView view(std::vector<uint64_t>(50, 200 * kKilo));
  Runtime runtime({.threads = 1});
  Content content(runtime, view.factory());
  EXPECT_EQ(content.known_size(), std::nullopt);
  EXPECT_EQ(content.size({}), view.size());
  view.segments_opened = 0;
  const auto reader = content.open();
  EXPECT_EQ(read_text(*reader, view.starts[30] + 5, 100), view.slice(view.starts[30] + 5, 100));
  settle(runtime);
  EXPECT_EQ(view.segments_opened, 1);
}

TEST(Read, ReadAheadRampsUpIsBoundedAndEndsWithTheReader) {
  FakeView view(std::vector<uint64_t>(100, kMega));
  Runtime runtime({.threads = 1});
  Content content(runtime, view.factory());
  auto reader = content.open();
  read_text(*reader, 0, 4096);
  settle(runtime);
  EXPECT_LT(view.bytes_written, 100 * kKilo);

  read_range(*reader, view, 4096, 2 * kMega);
  settle(runtime);
  EXPECT_GT(view.bytes_written, 6 * kMega);
  EXPECT_LT(view.bytes_written, 16 * kMega);

  reader.reset();
  EXPECT_EQ(view.producers_alive, 0);
  EXPECT_LT(bytes_in_arrays(), kMega);
}

TEST(Read, NothingIsRenderedAheadWhileMemoryIsShort) {
  FakeView view(std::vector<uint64_t>(20, kMega));
  Runtime runtime({.threads = 1, .memory = 64 * kMega});
  const Buffer others(50 * kMega);
  Content content(runtime, view.factory());
  const auto reader = content.open();
  read_range(*reader, view, 0, 4 * kMega);
  settle(runtime);
  EXPECT_EQ(view.bytes_written, 4 * kMega);
}

TEST(Read, StalledReadersNeverHoldTheBudget) {
  FakeView view(std::vector<uint64_t>(20, kMega));
  Runtime runtime({.threads = 1, .memory = 16 * kMega});
  std::vector<std::unique_ptr<ContentReader>> readers;
  for (int i = 0; i < 40; ++i) {
    readers.push_back(Content(runtime, view.factory()).open());
    read_range(*readers.back(), view, 0, kMega);
    settle(runtime);
    EXPECT_LT(bytes_in_arrays(), 17 * kMega);
  }
  for (const auto& reader : readers) read_range(*reader, view, kMega, kMega + 1);
}

TEST(Read, AnEmptyViewHasNoBytes) {
  for (const size_t segments : {0, 1, 500}) {
    FakeView view{std::vector<uint64_t>(segments, 0)};
    Runtime runtime({.threads = 3});
    Content content(runtime, view.factory());
    EXPECT_FALSE(content.has_bytes({}));
    EXPECT_EQ(content.known_size(), 0);
    EXPECT_EQ(read_text(*content.open(), 7, 10), "");
  }
}

TEST(Read, HasBytesRendersLittleAndLeavesItForAnOpenReader) {
  FakeView view(std::vector<uint64_t>(10, kMega));
  Runtime runtime({.threads = 1});
  Content content(runtime, view.factory());
  const auto reader = content.open();
  EXPECT_TRUE(content.has_bytes({}));
  EXPECT_EQ(read_text(*reader, 0, 100), view.slice(0, 100));
  settle(runtime);
  EXPECT_LT(view.bytes_written, 100 * kKilo);
}

TEST(Size, ConcurrentCallersMeasureEachSegmentOnce) {
  FakeView view(std::vector<uint64_t>(300, 20 * kKilo));
  Runtime runtime({.threads = 3});
  Content content(runtime, view.factory());
  std::vector<std::jthread> callers;
  callers.reserve(6);
  for (int i = 0; i < 6; ++i) callers.emplace_back([&] { EXPECT_EQ(content.size({}), view.size()); });
  callers.clear();
  EXPECT_EQ(view.segments_opened, 300);
  EXPECT_EQ(view.producers_alive, 0);
}

TEST(LongIndex, IsKeptForTheLastFewFilesAndTheSizeForAll) {
  FakeView view(std::vector<uint64_t>(200, 10));
  Runtime runtime({.threads = 1});
  Content first(runtime, view.factory());
  const auto segments_opened_for_last_bytes = [&] {
    const size_t before = view.segments_opened;
    EXPECT_EQ(read_text(*first.open(), view.size() - 5, 100), view.slice(view.size() - 5, 100));
    settle(runtime);
    return view.segments_opened - before;
  };
  EXPECT_EQ(first.size({}), view.size());
  EXPECT_EQ(segments_opened_for_last_bytes(), 1);

  for (int others = 0; others < 40; ++others) Content(runtime, view.factory()).size({});
  EXPECT_EQ(first.known_size(), view.size());
  EXPECT_GE(segments_opened_for_last_bytes(), 200);
}

}  // namespace
}  // namespace parquetfs::views
