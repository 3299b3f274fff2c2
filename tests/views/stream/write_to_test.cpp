#include <gtest/gtest.h>

#include <thread>

#include "core/base/parallel.h"
#include "tests/views/stream/fake_view.h"

namespace parquetfs::views {
namespace {

/// Checks the bytes as they come, and counts them.
std::function<bool(std::string_view)> checking_sink(const FakeView& view, uint64_t& offset) {
  return [&](std::string_view bytes) {
    EXPECT_TRUE(bytes == view.slice(offset, bytes.size())) << "at " << offset;
    offset += bytes.size();
    return true;
  };
}

TEST(WriteTo, GivesEveryByteInOrderAtAnyWidth) {
  for (const size_t threads : {1, 2, 8}) {
    FakeView view({0, 10, 3 * kMega, 0, 0, 64 * kKilo, 9 * kMega, 1, 500 * kKilo, 0});
    Runtime runtime({.threads = threads, .memory = 32 * kMega});
    view.on_plan = [&](const std::stop_token&) { parallel_for(runtime.pool(), 9, [](size_t) {}); };
    view.on_write = [&](size_t) { parallel_for(runtime.pool(), 3, [](size_t) {}); };
    uint64_t offset = 0;
    Content(runtime, view.factory()).write_to(checking_sink(view, offset));
    EXPECT_EQ(offset, view.size());
    EXPECT_EQ(view.bytes_written, view.size());
    EXPECT_EQ(view.producers_alive, 0);
  }
}

TEST(WriteTo, HugeSegmentsStayWithinTheBudget) {
  FakeView view(std::vector<uint64_t>(5, 40 * kMega));
  Runtime runtime({.threads = 4, .memory = 32 * kMega});
  size_t peak = 0;
  Content(runtime, view.factory()).write_to([&](std::string_view) {
    peak = std::max(peak, bytes_in_arrays());
    return true;
  });
  EXPECT_EQ(view.bytes_written, view.size());
  EXPECT_LT(peak, 20 * kMega);
}

TEST(WriteTo, StartsSmallAndStopsWhenTheSinkDoes) {
  FakeView view(std::vector<uint64_t>(100, 2 * kMega));
  Runtime runtime({.threads = 8});
  std::vector<size_t> sizes;
  Content(runtime, view.factory()).write_to([&](std::string_view bytes) {
    sizes.push_back(bytes.size());
    return false;
  });
  ASSERT_EQ(sizes.size(), 1);
  EXPECT_LT(sizes[0], 100 * kKilo);
  EXPECT_LE(view.segments_opened, 2);
}

TEST(WriteTo, OneSegmentStaysOnTheCallingThread) {
  FakeView view({5 * kMega});
  Runtime runtime({.threads = 8});
  view.on_write = [caller = std::this_thread::get_id()](size_t) { EXPECT_EQ(std::this_thread::get_id(), caller); };
  uint64_t offset = 0;
  Content(runtime, view.factory()).write_to(checking_sink(view, offset));
  EXPECT_EQ(offset, view.size());
}

TEST(WriteTo, FailsAfterTheBytesBeforeTheFailure) {
  FakeView view(std::vector<uint64_t>(20, 100 * kKilo));
  Runtime runtime({.threads = 4});
  view.on_write = [](size_t segment) {
    if (segment == 13) corrupt("damaged");
  };
  uint64_t offset = 0;
  EXPECT_EQ(fault_of([&] { Content(runtime, view.factory()).write_to(checking_sink(view, offset)); }), Fault::kCorrupt);
  EXPECT_EQ(offset, view.starts[13]);
}

TEST(TextProducer, HoldsItsText) {
  Runtime runtime;
  for (const std::string& text : {std::string(), std::string("abc"), FakeView({3 * kMega}).slice(0, 3 * kMega)}) {
    Content content(runtime, [&](const IoContext&) { return text_producer(text); });
    EXPECT_EQ(content.size({}), text.size());
    EXPECT_TRUE(read_text(*content.open(), 0, 4 * kMega) == text);
  }
}

}  // namespace
}  // namespace parquetfs::views
