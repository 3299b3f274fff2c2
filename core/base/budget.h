#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/mutex.h"

// `--memory`. Arrays count by themselves, and anything else that is large holds a Reservation. Work that could use any
// amount asks for its Share beforehand. What is merely kept belongs to a Reclaimer, which gives it up as the budget
// fills. Shares overlap, since no run needs all of them at once.

namespace parquetfs::inline base {

/// What one use may take: one part in `parts` of the budget.
struct Share {
  size_t parts = 1;
};

namespace shares {
inline constexpr Share kCaches{2};
inline constexpr Share kCachesAtLeast{16};  ///< Or a scan that is short of memory would parse footers again and again.
inline constexpr Share kReserved{2};        ///< Reservations count no further, so that a scan has room beside them.
inline constexpr Share kUseThatKeepsTails{8};  ///< Below it, a remote footer keeps all that came with it.
inline constexpr Share kRowGroupBlocks{8};     ///< Of a remote file, for one row group.
inline constexpr Share kChunkBlocks{4};  ///< Of a remote file, for all threads that each read a chunk of their own.
inline constexpr Share kSample{2};
inline constexpr Share kSteps{2};        ///< For all the groupings and sorts of paths, and their results.
inline constexpr Share kSmallStep{128};  ///< For each of those, however many there are.
inline constexpr Share kSideTable{2};
inline constexpr Share kSort{2};
inline constexpr Share kPackedRecords{16};
inline constexpr Share kBatchesAhead{16};  ///< Decoded before the writer is ready for them.
inline constexpr Share kOldTable{8};       ///< For a write to look at what its destination holds.
inline constexpr Share kEncodedGroups{8};  ///< Row groups of a `.parquet` view that were encoded to be measured.
inline constexpr Share kOrderedOutput{2};  ///< Rendered by `parquetfs cat` before its turn.
inline constexpr Share kReadAhead{4};      ///< For one reader of a mount.
inline constexpr Share kReadBehind{32};    ///< For reads that the kernel sends out of order.
inline constexpr Share kPiece{128};
}  // namespace shares

/// A reader has paused once it has asked for nothing for this long.
inline constexpr std::chrono::seconds kPause{1};

/// What reclaimers are asked to give up, the least harmful first.
enum class ReclaimLevel {
  kCaches,           ///< Entries past the caches' allowance.
  kPausedReadAhead,  ///< What was rendered ahead of readers that have paused.
  kPausedReaders,    ///< All that those readers hold.
  kAllReadAhead,
  kAllReaders,  ///< All that can be made again, between two reads.
};

class Reclaimer {
 public:
  virtual ~Reclaimer() = default;
  /// Called from any thread, with no lock held.
  virtual void reclaim(ReclaimLevel level) = 0;
};

/// Safe from any thread.
class MemoryBudget {
 public:
  /// Counts some bytes as used for as long as it lives. The budget must outlive it.
  class Reservation {
   public:
    explicit Reservation(MemoryBudget& budget, size_t bytes = 0) : budget_(budget) { grow(bytes); }
    Reservation(Reservation&& other) noexcept : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
    ~Reservation() { budget_.reserved_ -= bytes_; }

    void grow(size_t bytes) {
      bytes_ += bytes;
      budget_.reserved_ += bytes;
    }

   private:
    MemoryBudget& budget_;
    size_t bytes_ = 0;
  };

  explicit MemoryBudget(size_t limit) : limit_(limit) {}

  /// Also the most that one page, index or set of deletes may take.
  size_t limit() const { return limit_; }
  size_t share(Share share) const { return limit_ / share.parts; }
  size_t used() const;
  bool is_half_free() const { return used() < limit_ / 2; }
  /// Whether there is memory for bytes that nobody waits for yet.
  bool has_room() const { return used() < limit_ / 4 * 3; }
  /// Whether even bytes that would have to be read again must go. What is made ahead has given way by then.
  bool is_nearly_full() const { return used() >= limit_ / 8 * 7; }

  /// Shares a value that holds a reservation of `bytes`.
  template <typename T>
  std::shared_ptr<const T> counted(T value, size_t bytes) {
    const auto both = std::make_shared<std::pair<Reservation, T>>(Reservation(*this, bytes), std::move(value));
    return {both, &both->second};
  }

  /// The reclaimer is asked for as long as it lives.
  void add_reclaimer(std::weak_ptr<Reclaimer> reclaimer);
  /// Makes room for work that somebody waits for: the fuller the budget, the higher the level. Hold no lock.
  void make_room();
  /// Asks every reclaimer, however empty the budget is. Hold no lock.
  void reclaim_all(ReclaimLevel level);

 private:
  std::vector<std::weak_ptr<Reclaimer>> reclaimers();

  const size_t limit_;
  std::atomic<size_t> reserved_ = 0;
  Mutex mutex_;
  std::vector<std::weak_ptr<Reclaimer>> reclaimers_ GUARDED_BY(mutex_);  ///< Oldest first.
};

using Reservation = MemoryBudget::Reservation;

}  // namespace parquetfs::inline base
