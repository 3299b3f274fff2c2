#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/mutex.h"
#include "core/base/parallel.h"
#include "views/stream/producer.h"

namespace parquetfs::views::stream {

/// A byte's segment, and its offset in that segment.
struct Position {
  size_t segment = 0;
  uint64_t offset = 0;
};

/// What is remembered of a file when nobody reads it: its size, and the lengths of its segments. Safe from any thread.
class SegmentIndex : public std::enable_shared_from_this<SegmentIndex> {
 public:
  /// Whoever records or asks for lengths holds one. Without a lease, a file of many segments forgets all but its size.
  class Lease;
  std::shared_ptr<const Lease> lease();
  /// Leaves a lease with the cache, which keeps those of the last few such files.
  void keep_for_a_while(std::shared_ptr<const Lease> lease, Runtime& runtime);

  /// The producer that somebody still holds, or else a new one.
  std::shared_ptr<const Producer> producer(const ProducerFactory& factory, const IoContext& io);
  /// Null unless somebody holds one now.
  std::shared_ptr<const Producer> current_producer() const;

  /// Records that a segment has at least `length` bytes, or exactly that many if `complete`.
  /// Throws if that contradicts an earlier rendering, since offsets that were handed out would then be wrong.
  void record(size_t segment, uint64_t length, bool complete);
  /// Finds the lengths that are missing, together with any other caller.
  uint64_t measure(const Producer& producer, const IoContext& io);
  /// Finds the lengths that are missing before `offset`, until what is left to render on the way is under `near` bytes.
  void measure_towards(const Producer& producer, uint64_t offset, uint64_t near, const IoContext& io);

  /// 0 until there has been a producer.
  size_t segment_count() const;
  std::optional<uint64_t> length(size_t segment) const;
  std::optional<uint64_t> size() const;
  bool has_seen_bytes() const;
  /// The first segment of unknown length is taken to be endless. Past the end, the segment is segment_count().
  Position locate(uint64_t offset) const;

 private:
  struct Extent {
    uint64_t length = 0;  ///< So far, unless complete.
    bool complete = false;
    bool being_measured = false;
  };

  void adopt(const std::shared_ptr<const Producer>& producer);
  void forget_lengths();
  void note_size() REQUIRES(mutex_);
  std::vector<size_t> await_unmeasured(const IoContext& io);
  bool is_far(uint64_t offset, uint64_t near) const;
  void measure_segment(const Producer& producer, size_t segment, const IoContext& io);

  mutable Mutex mutex_;
  ConditionVariable changed_;
  std::weak_ptr<const Producer> producer_ GUARDED_BY(mutex_);
  std::shared_ptr<const Producer> unrepeatable_ GUARDED_BY(mutex_);
  bool making_producer_ GUARDED_BY(mutex_) = false;
  std::weak_ptr<const Lease> lease_ GUARDED_BY(mutex_);
  std::optional<size_t> cache_slot_ GUARDED_BY(mutex_);
  std::optional<size_t> count_ GUARDED_BY(mutex_);  ///< Of segments.
  std::optional<uint64_t> size_ GUARDED_BY(mutex_);
  bool seen_bytes_ GUARDED_BY(mutex_) = false;
  size_t being_measured_ GUARDED_BY(mutex_) = 0;
  std::vector<Extent> extents_ GUARDED_BY(mutex_);
  std::vector<uint64_t> starts_ GUARDED_BY(mutex_){
      0};  ///< Of each segment up to the first incomplete one, or else up to the end.
};

}  // namespace parquetfs::views::stream
