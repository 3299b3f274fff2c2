#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "core/base/memory.h"
#include "core/base/mutex.h"
#include "core/base/runtime.h"

namespace parquetfs::views::stream {

inline constexpr size_t kMegabyte = size_t{1} << 20;
/// The most that a segment makes, unless dictionaries hide more.
inline constexpr size_t kUsualSegment = 4 * kMegabyte;

/// How `--memory` and `--threads` translate into the sizes of a stream.
struct StreamLimits {
  explicit StreamLimits(Runtime& runtime) : budget(runtime.budget()), threads(runtime.pool().width()) {}

  /// A piece is what one call of a SegmentWriter makes. It is small enough to stay in a core's own cache.
  size_t piece() const { return std::clamp(budget.share(shares::kPiece), kFirstPiece, kMegabyte); }
  /// The start of a file comes sooner, for readers that want no more.
  size_t piece_at(size_t segment, uint64_t offset) const { return segment == 0 && offset == 0 ? kFirstPiece : piece(); }

  static constexpr size_t kFirstPiece = size_t{64} << 10;

  const MemoryBudget& budget;
  size_t threads;
};

/// Output buffers, used again and again: faulting in a fresh page costs more than filling it. Safe from any thread.
class PieceBuffers : public std::enable_shared_from_this<PieceBuffers> {
 public:
  explicit PieceBuffers(StreamLimits limits) : limits_(limits) {}

  /// An empty buffer with room for a piece.
  Buffer take();
  /// The same, but small until note_piece() or seal() has seen a piece that is not. Most views are a few lines. Large
  /// buffers would spread such a query over more pages, and leave the heap of a mount full of holes.
  Buffer take_as_needed();
  void note_piece(const Buffer& piece) {
    if (piece.size() > kSmallPiece) has_large_pieces_ = true;
  }
  void give_back(Buffer buffer);
  /// The bytes of a buffer from take(), which comes back here when the last holder lets go.
  SharedBytes seal(Buffer buffer);
  void free_spares();

 private:
  static constexpr size_t kSmallPiece = size_t{16} << 10;

  StreamLimits limits_;
  std::atomic<bool> has_large_pieces_ = false;
  Mutex mutex_;
  std::vector<Buffer> spares_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::views::stream
