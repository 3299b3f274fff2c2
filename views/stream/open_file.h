#pragma once

#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <vector>

#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "views/stream/piece_buffers.h"
#include "views/stream/piece_cache.h"
#include "views/stream/read_ahead.h"
#include "views/stream/segment_index.h"

namespace parquetfs::views::stream {

/// What all the readers of one file share, for as long as there are any. Safe from any thread.
///
/// A read renders what it lacks on its own thread, and waits only for a piece that is already being rendered. So it
/// never depends on the pool, and every failure that it reports is its own.
class OpenFile final : public Reclaimer, public std::enable_shared_from_this<OpenFile> {
 public:
  OpenFile(Runtime& runtime, HeldSpec spec, std::shared_ptr<SegmentIndex> index);

  ReaderId add_reader();
  void remove_reader(ReaderId reader);
  void expect_streaming(ReaderId reader);
  /// As ContentReader::read.
  std::vector<SharedBytes> read(ReaderId reader, uint64_t offset, size_t size, const std::stop_token& stop);
  /// Makes the producer if need be, and keeps it until every reader has paused and memory is short.
  std::shared_ptr<const Producer> hold_producer(const std::stop_token& stop);
  void reclaim(ReclaimLevel level) override;

 private:
  bool is_past_end(uint64_t offset) const;
  SharedBytes write_piece(Cursor& cursor, const std::stop_token& stop);

  // These four let go of the mutex for a while.
  std::optional<SharedBytes> bytes_at(ReadAheadTracker::Read& read, uint64_t offset, const std::stop_token& stop)
      REQUIRES(mutex_);
  void render(Cursor& cursor, ThreadPool::Priority priority, const std::stop_token& stop) REQUIRES(mutex_);
  void discard_when_due(size_t bytes_moved) REQUIRES(mutex_);
  void discard_unwanted() REQUIRES(mutex_);

  void start_read_ahead() REQUIRES(mutex_);
  void read_ahead();
  std::optional<Position> next_to_read_ahead() REQUIRES(mutex_);
  std::optional<Position> first_missing(const Window& window) REQUIRES(mutex_);

  Runtime& runtime_;
  const StreamLimits limits_;
  const HeldSpec spec_;
  const std::shared_ptr<SegmentIndex> index_;
  const std::shared_ptr<const SegmentIndex::Lease> lease_;
  const std::shared_ptr<PieceBuffers> buffers_;

  Mutex mutex_;
  ConditionVariable piece_ended_;
  std::shared_ptr<const Producer> producer_ GUARDED_BY(mutex_);
  PieceCache pieces_ GUARDED_BY(mutex_);
  Clock::time_point last_use_ GUARDED_BY(mutex_);
  ReadAheadTracker tracker_ GUARDED_BY(mutex_);
  std::set<size_t> failed_segments_ GUARDED_BY(mutex_);  ///< Read-ahead stops at these; only a read tries them again.
  size_t effort_since_discard_ GUARDED_BY(mutex_) = 0;
  bool read_ahead_queued_ GUARDED_BY(mutex_) = false;
  std::stop_source read_ahead_stop_
      GUARDED_BY(mutex_);  ///< For the pieces that are under way when the last reader leaves.
};

}  // namespace parquetfs::views::stream
