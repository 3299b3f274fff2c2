#include "core/base/budget.h"

#include <algorithm>
#include <array>

#include "core/base/memory.h"

namespace parquetfs::inline base {
namespace {

struct Threshold {
  size_t eighths = 0;  ///< Of the budget in use, above which the level applies.
  ReclaimLevel level;
};

/// Paused readers give way early, or they would use up the room for the read-ahead of others.
constexpr std::array kThresholds{
    Threshold{4, ReclaimLevel::kCaches},        Threshold{4, ReclaimLevel::kPausedReadAhead},
    Threshold{5, ReclaimLevel::kPausedReaders}, Threshold{7, ReclaimLevel::kAllReadAhead},
    Threshold{8, ReclaimLevel::kAllReaders},
};

}  // namespace

size_t MemoryBudget::used() const { return bytes_in_arrays() + std::min<size_t>(reserved_, share(shares::kReserved)); }

void MemoryBudget::add_reclaimer(std::weak_ptr<Reclaimer> reclaimer) {
  const Lock lock(mutex_);
  std::erase_if(reclaimers_, [](const auto& other) { return other.expired(); });
  reclaimers_.push_back(std::move(reclaimer));
}

std::vector<std::weak_ptr<Reclaimer>> MemoryBudget::reclaimers() {
  const Lock lock(mutex_);
  return reclaimers_;
}

void MemoryBudget::make_room() {
  for (const Threshold& threshold : kThresholds) {
    const auto is_needed = [&] { return used() > limit_ / 8 * threshold.eighths; };
    if (!is_needed()) return;
    for (const auto& weak : reclaimers()) {
      if (const auto reclaimer = weak.lock()) reclaimer->reclaim(threshold.level);
      if (!is_needed()) break;
    }
  }
}

void MemoryBudget::reclaim_all(ReclaimLevel level) {
  for (const auto& weak : reclaimers()) {
    if (const auto reclaimer = weak.lock()) reclaimer->reclaim(level);
  }
}

}  // namespace parquetfs::inline base
