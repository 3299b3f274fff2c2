#include "core/base/cache.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <list>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "core/base/memory.h"

namespace parquetfs::inline base {
namespace {

/// Uses are ordered by the clock, since a shared counter would be one cache line that every core writes.
using UseClock = std::chrono::steady_clock;

struct CacheEntry {
  std::string key;
  std::shared_ptr<const void> value;
  size_t charge = 0;
  UseClock::time_point used;
};

using CacheEntries = std::list<CacheEntry>;

/// A part of the keys with a lock of its own. Entries that leave are returned, to be destroyed outside the lock.
class alignas(64) CacheShard {
 public:
  std::shared_ptr<const void> find(std::string_view key) {
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    found->second->used = UseClock::now();
    entries_.splice(entries_.end(), entries_, found->second);
    publish_oldest();
    return found->second->value;
  }

  CacheEntries put(CacheEntry entry) {
    const std::lock_guard lock(mutex_);
    CacheEntries replaced = detach(entry.key);
    entry.used = UseClock::now();
    const auto added = entries_.insert(entries_.end(), std::move(entry));
    index_.emplace(added->key, added);
    publish_oldest();
    return replaced;
  }

  CacheEntries take(std::string_view key) {
    const std::lock_guard lock(mutex_);
    return detach(key);
  }

  CacheEntries take_oldest() {
    const std::lock_guard lock(mutex_);
    return entries_.empty() ? CacheEntries{} : detach(entries_.front().key);
  }

  CacheEntries take_all() {
    const std::lock_guard lock(mutex_);
    index_ = decltype(index_)();
    CacheEntries all = std::exchange(entries_, {});
    publish_oldest();
    return all;
  }

  /// When the least recent entry was used; the end of time if there is none.
  UseClock::time_point oldest() const { return oldest_.load(std::memory_order_relaxed); }

 private:
  CacheEntries detach(std::string_view key) {
    CacheEntries detached;
    if (const auto node = index_.extract(key)) detached.splice(detached.end(), entries_, node.mapped());
    publish_oldest();
    return detached;
  }

  void publish_oldest() {
    oldest_.store(entries_.empty() ? UseClock::time_point::max() : entries_.front().used, std::memory_order_relaxed);
  }

  std::mutex mutex_;
  CacheEntries entries_;  ///< Least recent first.
  std::unordered_map<std::string_view, CacheEntries::iterator> index_;
  std::atomic<UseClock::time_point> oldest_{UseClock::time_point::max()};
};

}  // namespace

struct Cache::State {
  CacheShard& shard_of(std::string_view key) { return shards[std::hash<std::string_view>{}(key) % shards.size()]; }

  /// Some room always remains, or a scan that is short of memory would also parse its footers again and again.
  size_t allowance() const { return std::clamp(budget - std::min(budget, memory_in_use()), budget / 16, budget / 2); }

  void refund(const CacheEntries& gone) {
    for (const CacheEntry& entry : gone) charged -= entry.charge;
  }

  std::array<CacheShard, 64> shards;
  size_t budget = 0;
  std::atomic<size_t> charged{0};
};

Cache::Cache(size_t budget) : state_(std::make_unique<State>()) { state_->budget = budget; }

Cache::~Cache() = default;

std::shared_ptr<const void> Cache::find_any(const std::string& key) { return state_->shard_of(key).find(key); }

void Cache::insert(std::string key, std::shared_ptr<const void> value, size_t charge) {
  constexpr size_t kBookkeeping = 160;
  charge += key.size() + kBookkeeping;
  if (charge > state_->allowance()) {
    erase(key);
  } else {
    CacheShard& shard = state_->shard_of(key);
    state_->charged += charge;
    state_->refund(shard.put({std::move(key), std::move(value), charge}));
  }
  trim();
}

void Cache::erase(const std::string& key) { state_->refund(state_->shard_of(key).take(key)); }

void Cache::clear() {
  for (CacheShard& shard : state_->shards) state_->refund(shard.take_all());
}

void Cache::trim() {
  while (state_->charged > state_->allowance()) {
    CacheShard& shard = *std::ranges::min_element(state_->shards, {}, &CacheShard::oldest);
    if (shard.oldest() == UseClock::time_point::max()) return;
    state_->refund(shard.take_oldest());
  }
}

size_t Cache::charged() const { return state_->charged; }

}  // namespace parquetfs::inline base
