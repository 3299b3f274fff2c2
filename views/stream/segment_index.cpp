#include "views/stream/segment_index.h"

#include <algorithm>
#include <atomic>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/scope_exit.h"

// One caller at a time holds a claim on making the producer or on measuring a segment. If it fails or is cancelled, it
// just gives up the claim and the next caller tries, so nobody sees another's failure.

namespace parquetfs::views::stream {
namespace {

/// The lengths of no more segments than this are too small to be worth forgetting.
constexpr size_t kFewSegments = 128;

/// Large indexes take turns in a few slots of the cache, so that those of old versions cannot fill it.
struct IndexSlots {
  static constexpr size_t kCount = 32;
  std::atomic<size_t> next = 0;
};

}  // namespace

class SegmentIndex::Lease {
 public:
  explicit Lease(std::weak_ptr<SegmentIndex> index) : index_(std::move(index)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (const auto index = index_.lock()) index->forget_lengths();
  }

 private:
  std::weak_ptr<SegmentIndex> index_;
};

std::shared_ptr<const SegmentIndex::Lease> SegmentIndex::lease() {
  const Lock lock(mutex_);
  if (auto held = lease_.lock()) return held;
  extents_.resize(count_.value_or(0));
  auto made = std::make_shared<const Lease>(weak_from_this());
  lease_ = made;
  return made;
}

void SegmentIndex::keep_for_a_while(std::shared_ptr<const Lease> lease, Runtime& runtime) {
  Lock lock(mutex_);
  if (extents_.size() <= kFewSegments) return;
  if (!cache_slot_) cache_slot_ = runtime.shared<IndexSlots>().next++ % IndexSlots::kCount;
  const size_t slot = *cache_slot_;
  const size_t bytes = extents_.size() * (sizeof(Extent) + sizeof(uint64_t));
  lock.unlock();
  runtime.cache<Lease, size_t>().insert(slot, {std::move(lease), bytes});
}

void SegmentIndex::forget_lengths() {
  const Lock lock(mutex_);
  if (!lease_.expired() || extents_.size() <= kFewSegments) return;
  extents_ = std::vector<Extent>();
  starts_ = std::vector<uint64_t>{0};
}

std::shared_ptr<const Producer> SegmentIndex::producer(const ProducerFactory& factory, const IoContext& io) {
  {
    const Lock lock(mutex_);
    changed_.wait(mutex_, io.stop(), [&]() REQUIRES(mutex_) { return !making_producer_; });
    io.check_stop();
    if (auto held = producer_.lock()) return held;
    making_producer_ = true;
  }
  const ScopeExit give_up_claim([&] {
    const Lock lock(mutex_);
    making_producer_ = false;
    changed_.notify_all();
  });
  auto made = factory(io);
  adopt(made);
  return made;
}

std::shared_ptr<const Producer> SegmentIndex::current_producer() const {
  const Lock lock(mutex_);
  return producer_.lock();
}

void SegmentIndex::adopt(const std::shared_ptr<const Producer>& producer) {
  const size_t count = producer->segment_count();
  const Lock lock(mutex_);
  if (count_ && count != *count_) {
    fail(Fault::kIo, "the view came out differently when made again: {} segments, not {}", count, *count_);
  }
  extents_.resize(count);
  count_ = count;
  note_size();
  producer_ = producer;
  if (!producer->can_be_made_again()) unrepeatable_ = producer;
}

void SegmentIndex::record(size_t segment, uint64_t length, bool complete) {
  const Lock lock(mutex_);
  Extent& extent = extents_[segment];
  if ((extent.complete && length > extent.length) || (complete && length < extent.length)) {
    fail(Fault::kIo, "the view came out differently when made again: segment {} has {} bytes, not {}", segment, length,
         extent.length);
  }
  extent.length = std::max(extent.length, length);
  extent.complete |= complete;
  seen_bytes_ |= length > 0;
  for (size_t next = starts_.size() - 1; next < extents_.size() && extents_[next].complete; ++next) {
    starts_.push_back(starts_.back() + extents_[next].length);
  }
  note_size();
}

void SegmentIndex::note_size() {
  if (starts_.size() <= extents_.size()) return;
  if (size_ && *size_ != starts_.back()) {
    fail(Fault::kIo, "the view came out differently when made again: {} bytes, not {}", starts_.back(), *size_);
  }
  size_ = starts_.back();
}

uint64_t SegmentIndex::measure(const Producer& producer, const IoContext& io) {
  while (true) {
    if (const auto known = size()) return *known;
    const std::vector<size_t> segments = await_unmeasured(io);
    parallel_for(io, segments.size(), [&](size_t i) { measure_segment(producer, segments[i], io); });
  }
}

void SegmentIndex::measure_towards(const Producer& producer, uint64_t offset, uint64_t near, const IoContext& io) {
  while (is_far(offset, near)) {
    const std::vector<size_t> segments = await_unmeasured(io);
    try {
      parallel_for(io, segments.size(), [&](size_t i) {
        if (is_far(offset, near)) measure_segment(producer, segments[i], io);
      });
    } catch (const Error& error) {
      // The damaged segment may lie beyond the offset. If not, rendering will meet it too.
      if (!error.is_lasting()) throw;
      return;
    }
  }
}

/// Whether `offset` lies more than `near` beyond all that has been rendered or measured.
bool SegmentIndex::is_far(uint64_t offset, uint64_t near) const {
  const Lock lock(mutex_);
  if (starts_.size() >= extents_.size()) return false;  // The last segment must be rendered in any case.
  return offset > starts_.back() + extents_[starts_.size() - 1].length + near;
}

/// The incomplete segments that nobody is measuring. While others hold all of them, it waits.
std::vector<size_t> SegmentIndex::await_unmeasured(const IoContext& io) {
  std::vector<size_t> segments;
  const Lock lock(mutex_);
  changed_.wait(mutex_, io.stop(), [&]() REQUIRES(mutex_) {
    for (size_t segment = starts_.size() - 1; segment < extents_.size(); ++segment) {
      if (!extents_[segment].complete && !extents_[segment].being_measured) segments.push_back(segment);
    }
    return !segments.empty() || being_measured_ == 0;
  });
  io.check_stop();
  return segments;
}

void SegmentIndex::measure_segment(const Producer& producer, size_t segment, const IoContext& io) {
  const auto turn = io.take_turn(segment == 0 ? TurnQueue::Work::kStart : TurnQueue::Work::kRest);
  {
    const Lock lock(mutex_);
    if (extents_[segment].complete || std::exchange(extents_[segment].being_measured, true)) return;
    ++being_measured_;
  }
  const ScopeExit give_up_claim([&] {
    const Lock lock(mutex_);
    extents_[segment].being_measured = false;
    --being_measured_;
    changed_.notify_all();
  });
  io.budget().make_room();
  record(segment, producer.measure(segment, io), true);
}

size_t SegmentIndex::segment_count() const {
  const Lock lock(mutex_);
  return count_.value_or(0);
}

std::optional<uint64_t> SegmentIndex::length(size_t segment) const {
  const Lock lock(mutex_);
  if (!extents_[segment].complete) return std::nullopt;
  return extents_[segment].length;
}

std::optional<uint64_t> SegmentIndex::size() const {
  const Lock lock(mutex_);
  return size_;
}

bool SegmentIndex::has_seen_bytes() const {
  const Lock lock(mutex_);
  return seen_bytes_;
}

Position SegmentIndex::locate(uint64_t offset) const {
  const Lock lock(mutex_);
  const auto start = std::ranges::upper_bound(starts_, offset) - 1;
  return {static_cast<size_t>(start - starts_.begin()), offset - *start};
}

}  // namespace parquetfs::views::stream
