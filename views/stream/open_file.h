#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <vector>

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
  OpenFile(Runtime& runtime, std::shared_ptr<SegmentIndex> index);

  ReaderId add_reader();
  void remove_reader(ReaderId reader);
  void expect_streaming(ReaderId reader);
  /// As ContentReader::read.
  std::vector<SharedBytes> read(ReaderId reader, uint64_t offset, size_t size, const std::stop_token& stop);
  /// Makes the producer if need be, and keeps it until every reader has paused and memory is short.
  void hold_producer(const std::stop_token& stop);
  void reclaim(ReclaimLevel level) override;

 private:
  /// Functions that take the lock may release it for a while. They hold it again when they return or throw.
  using Lock = std::unique_lock<std::mutex>;

  bool is_past_end(uint64_t offset) const;
  std::optional<SharedBytes> bytes_at(Lock& lock, ReadAheadTracker::Read& read, uint64_t offset,
                                      const std::stop_token& stop);
  void render(Lock& lock, Cursor& cursor, ThreadPool::Priority priority, const std::stop_token& stop);
  SharedBytes write_piece(Cursor& cursor, const std::stop_token& stop);
  void discard_when_due(Lock& lock, size_t bytes_moved);
  void discard_unwanted(Lock& lock);

  void start_read_ahead();
  void read_ahead();
  std::optional<Position> next_to_read_ahead();
  std::optional<Position> first_missing(const Window& window);

  Runtime& runtime_;
  const StreamLimits limits_;
  const std::shared_ptr<SegmentIndex> index_;
  const std::shared_ptr<PieceBuffers> buffers_;

  std::mutex mutex_;
  std::condition_variable_any piece_ended_;
  std::shared_ptr<const Producer> producer_;
  PieceCache pieces_;
  Clock::time_point last_use_;
  ReadAheadTracker tracker_;
  std::set<size_t> failed_segments_;  ///< Read-ahead stops at these; only a read tries them again.
  size_t effort_since_discard_ = 0;
  bool read_ahead_queued_ = false;
  std::stop_source read_ahead_stop_;  ///< For the pieces that are under way when the last reader leaves.
};

}  // namespace parquetfs::views::stream
