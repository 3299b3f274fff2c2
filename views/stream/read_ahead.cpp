#include "views/stream/read_ahead.h"

#include <algorithm>

namespace parquetfs::views::stream {

ReaderId ReadAheadTracker::add_reader() {
  // Most readers start at 0, so what has_bytes() renders before their first read is kept for them.
  streams_.push_back({.reader = ++last_reader_});
  return last_reader_;
}

void ReadAheadTracker::remove_reader(ReaderId reader) {
  streams_.remove_if([&](const ReadStream& stream) { return stream.reader == reader; });
}

void ReadAheadTracker::expect_streaming(ReaderId reader) { deepen(stream_near(reader, 0), limits_.threads - 1); }

ReadAheadTracker::Read& ReadAheadTracker::begin(ReaderId reader, uint64_t offset) {
  ReadStream& stream = stream_near(reader, offset);
  const bool is_first = stream.last_read == Clock::time_point{};
  if (!is_first && offset >= stream.front) deepen(stream, 1);
  stream.last_read = Clock::now();
  ++stream.reads_under_way;
  return reads_.emplace_back(Read{&stream, offset, offset, index_.locate(offset).segment});
}

Position ReadAheadTracker::advance(Read& read, uint64_t offset) {
  const Position position = index_.locate(offset);
  ReadStream& stream = *read.stream;
  // A selective filter leaves most segments empty, so one read may have thousands to get through.
  if (position.segment > read.segment) deepen(stream, stream.depth + 1);
  read.offset = offset;
  read.segment = position.segment;
  stream.front = std::max(stream.front, offset);
  return position;
}

void ReadAheadTracker::end(const Read& read) {
  --read.stream->reads_under_way;
  read.stream->last_read = Clock::now();
  read.stream->served[read.start] = read.offset;
  settle(*read.stream);
  reads_.remove_if([&](const Read& other) { return &other == &read; });
}

ReadStream& ReadAheadTracker::stream_near(ReaderId reader, uint64_t offset) {
  const auto near = std::ranges::find_if(streams_, [&](const ReadStream& stream) {
    return stream.reader == reader && std::max(offset, stream.front) - std::min(offset, stream.front) <= disorder();
  });
  if (near != streams_.end()) {
    streams_.splice(streams_.begin(), streams_, near);
  } else {
    forget_oldest_if_many(reader);
    streams_.push_front({.reader = reader, .front = offset, .settled = offset});
  }
  return streams_.front();
}

void ReadAheadTracker::forget_oldest_if_many(ReaderId reader) {
  const size_t most = std::max<size_t>(limits_.threads, 8);
  size_t seen = 0;
  streams_.remove_if([&](const ReadStream& stream) {
    return stream.reader == reader && ++seen >= most && stream.reads_under_way == 0;
  });
}

void ReadAheadTracker::deepen(ReadStream& stream, size_t segments) const {
  stream.depth = std::min(stream.depth + segments, std::max<size_t>(4 * limits_.threads, 32));
}

void ReadAheadTracker::settle(ReadStream& stream) const {
  stream.settled = std::max(stream.settled, stream.front - std::min(stream.front, disorder()));
  auto& served = stream.served;
  for (; !served.empty() && served.begin()->first <= stream.settled; served.erase(served.begin())) {
    stream.settled = std::max(stream.settled, served.begin()->second);
  }
}

/// The kernel has up to three read-ahead windows of 4 MB under way for one reader.
uint64_t ReadAheadTracker::disorder() const {
  return std::min(16 * kMegabyte, limits_.budget.share(shares::kReadBehind));
}

Window ReadAheadTracker::window_of(const ReadStream& stream) const {
  const Position at = index_.locate(stream.front);
  const size_t most = std::min((limits_.threads + 1) * kUsualSegment, limits_.budget.share(shares::kReadAhead));
  // A read that was overtaken may not even have reached us yet, so its bytes are kept until it has had them.
  const uint64_t behind = std::max<uint64_t>(4 * kMegabyte, stream.front - stream.settled);
  return {.from = index_.locate(stream.front - std::min({stream.front, behind, disorder()})),
          .at = at,
          .last_segment = at.segment + stream.depth,
          .bytes = std::max<size_t>(std::min(stream.depth * kUsualSegment / 2, most), 1)};
}

std::vector<Window> ReadAheadTracker::to_render() const {
  std::vector<Window> windows;
  for (const ReadStream& stream : streams_) {
    if (stream.depth > 0) windows.push_back(window_of(stream));
  }
  return windows;
}

std::vector<Window> ReadAheadTracker::to_keep() const {
  std::vector<Window> windows;
  for (const ReadStream& stream : streams_) {
    Window& window = windows.emplace_back(window_of(stream));
    // Threads that fill the window side by side overshoot it, and their work should not be thrown away.
    if (stream.depth > 0) window.bytes = 2 * window.bytes + limits_.threads * limits_.piece();
  }
  for (const Read& read : reads_) {
    const Position at = index_.locate(read.offset);
    windows.push_back({.from = at, .at = at, .last_segment = at.segment});
  }
  return windows;
}

void ReadAheadTracker::reclaim(ReclaimLevel level) {
  const bool only_if_paused = level <= ReclaimLevel::kPausedReaders;
  const bool only_read_ahead = level == ReclaimLevel::kPausedReadAhead || level == ReclaimLevel::kAllReadAhead;
  const Clock::time_point now = Clock::now();
  for (auto next = streams_.begin(); next != streams_.end();) {
    const auto stream = next++;
    const bool waiting = stream->reads_under_way > 0;
    const bool paused = !waiting && now - stream->last_read > kPause;
    if (only_if_paused && !paused) continue;
    stream->depth = 0;
    // Were an active reader to lose its writer deep inside a segment, every read would start that segment again.
    const bool can_return = paused || index_.locate(stream->front).offset <= 2 * kUsualSegment;
    if (!only_read_ahead && !waiting && can_return) streams_.erase(stream);
  }
}

}  // namespace parquetfs::views::stream
