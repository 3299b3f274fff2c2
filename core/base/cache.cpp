#include "core/base/cache.h"

#include <algorithm>

namespace parquetfs::inline base {

CacheShard::Clock::duration CacheShard::patience_for(size_t charge) {
  constexpr std::chrono::milliseconds kLeast{500};
  constexpr size_t kBytesPerMillisecond = 16;
  return kLeast + std::chrono::milliseconds(charge / kBytesPerMillisecond);
}

size_t CacheSet::allowance() const {
  const size_t free = budget_.limit() - std::min(budget_.limit(), budget_.used());
  return std::clamp(free, budget_.share(shares::kCachesAtLeast), budget_.share(shares::kCaches));
}

void CacheSet::add(CacheShard& shard) {
  const Lock lock(mutex_);
  shards_.push_back(&shard);
}

void CacheSet::remove(CacheShard& shard) {
  const Lock lock(mutex_);
  std::erase(shards_, &shard);
}

CacheShard* CacheSet::least_recent() {
  const auto oldest = [](const CacheShard* shard) { return shard->oldest.load(std::memory_order_relaxed); };
  const Lock lock(mutex_);
  const auto found = std::ranges::min_element(shards_, {}, oldest);
  return found == shards_.end() || oldest(*found) == CacheShard::Clock::time_point::max() ? nullptr : *found;
}

void CacheSet::evict_down_to(size_t bytes) {
  while (charged_ > bytes) {
    CacheShard* shard = least_recent();
    if (shard == nullptr) return;
    shard->evict_oldest();
  }
}

void CacheSet::evict_faded(CacheShard::Clock::time_point since, CacheShard::Clock::time_point now) {
  Lock lock(mutex_);
  const std::vector<CacheShard*> shards = shards_;
  lock.unlock();
  for (CacheShard* shard : shards) shard->evict_faded(since, now);
}

}  // namespace parquetfs::inline base
