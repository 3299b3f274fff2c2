#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <map>
#include <vector>

#include "views/stream/piece_buffers.h"
#include "views/stream/piece_cache.h"
#include "views/stream/segment_index.h"

namespace parquetfs::views::stream {

using ReaderId = uint64_t;
using Clock = std::chrono::steady_clock;

/// A series of reads that go forward, give or take the disorder that the kernel adds.
struct ReadStream {
  ReaderId reader = 0;
  uint64_t front = 0;  ///< The furthest offset that was asked for.
  size_t depth = 0;    ///< How many segments to render ahead.
  size_t reads_under_way = 0;
  Clock::time_point last_read;
  uint64_t settled = 0;                 ///< Every byte before this was read, or lies too far behind to wait for.
  std::map<uint64_t, uint64_t> served;  ///< The start and end of each read beyond `settled` that has ended.
};

/// Where the readers of one file are, and so what is worth rendering and keeping. One reader may leave several streams,
/// as when threads share a descriptor or a mapping. Not synchronised.
class ReadAheadTracker {
 public:
  /// One read, from begin() to end().
  struct Read {
    ReadStream* stream = nullptr;
    uint64_t start = 0;
    uint64_t offset = 0;  ///< Of the next byte that it needs.
    size_t segment = 0;
  };

  ReadAheadTracker(const SegmentIndex& index, StreamLimits limits) : index_(index), limits_(limits) {}

  ReaderId add_reader();
  void remove_reader(ReaderId reader);
  void expect_streaming(ReaderId reader);

  Read& begin(ReaderId reader, uint64_t offset);
  /// Moves a read on, and tells where that is as far as lengths are known.
  Position advance(Read& read, uint64_t offset);
  void end(const Read& read);

  /// What to render ahead, for the latest reader first.
  std::vector<Window> to_render() const;
  std::vector<Window> to_keep() const;
  void reclaim(ReclaimLevel level);
  bool empty() const { return streams_.empty(); }

 private:
  ReadStream& stream_near(ReaderId reader, uint64_t offset);
  void forget_oldest_if_many(ReaderId reader);
  void deepen(ReadStream& stream, size_t segments) const;
  void settle(ReadStream& stream) const;
  uint64_t disorder() const;
  Window window_of(const ReadStream& stream) const;

  const SegmentIndex& index_;
  StreamLimits limits_;
  ReaderId last_reader_ = 0;
  std::list<ReadStream> streams_;  ///< Latest first.
  std::list<Read> reads_;
};

}  // namespace parquetfs::views::stream
