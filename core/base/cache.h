#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/base/budget.h"
#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/base/scope_exit.h"

// Each kind of value has a Cache of its own, and all of a run's caches form one CacheSet, which evicts the least
// recently used entry among them. A cache is cut into shards with a lock each. No value is loaded or destroyed under a
// lock. An evicted value can still be found for as long as anyone else holds it.

namespace parquetfs::inline base {

/// What a CacheSet needs of a shard.
class alignas(64) CacheShard {
 public:
  /// Uses are ordered by the clock, since a shared counter would be one cache line that every core writes.
  using Clock = std::chrono::steady_clock;

  virtual ~CacheShard() = default;
  virtual void evict_oldest() = 0;
  virtual void evict_faded(Clock::time_point since, Clock::time_point now) = 0;

  /// How long a value that fades may go unused. A larger one takes longer to make again.
  static Clock::duration patience_for(size_t charge);

  /// When the least recent entry was used; the end of time if there is none.
  std::atomic<Clock::time_point> oldest{Clock::time_point::max()};
};

/// Holds at most its share of the budget, and less while the budget is nearly used up. Safe from any thread.
class CacheSet final : public Reclaimer {
 public:
  explicit CacheSet(const MemoryBudget& budget) : budget_(budget) {}

  size_t charged() const { return charged_; }
  void evict_down_to(size_t bytes);
  /// Evicts the values that fade, and have gone unused for too much of the time from `since` to `now`.
  void evict_faded(CacheShard::Clock::time_point since, CacheShard::Clock::time_point now);
  void clear() { evict_down_to(0); }
  void reclaim(ReclaimLevel /*level*/) override { evict_down_to(allowance()); }

 private:
  template <typename K, typename V>
  friend class Cache;

  size_t allowance() const;
  void add(CacheShard& shard);
  void remove(CacheShard& shard);
  CacheShard* least_recent();

  const MemoryBudget& budget_;
  std::atomic<size_t> charged_ = 0;
  Mutex mutex_;
  std::vector<CacheShard*> shards_ GUARDED_BY(mutex_);
};

/// A value, and about how many bytes it takes.
template <typename V>
struct Cached {
  /// For a value that is only to be shared while somebody holds it.
  static constexpr size_t kNotKept = SIZE_MAX / 2;

  std::shared_ptr<const V> value;
  size_t charge = 0;
  /// For a value that is quick to make again, and of which a changing table leaves ever more behind.
  bool fades = false;
};

/// A key holds the identity of every file behind its value. Safe from any thread.
template <typename K, typename V>
class Cache {
 public:
  using Held = std::shared_ptr<const V>;

  /// The set must outlive it, and must not be evicting when it is destroyed.
  explicit Cache(CacheSet& set) : set_(set) {
    for (Shard& shard : shards_) {
      shard.set = &set;
      set.add(shard);
    }
  }
  ~Cache() {
    for (Shard& shard : shards_) set_.remove(shard);
    erase_if([](const K&) { return true; });
  }

  /// Null if there is none.
  Held find(const K& key) {
    Shard& shard = shard_of(key);
    const Lock lock(shard.mutex);
    const auto found = shard.entries.find(key);
    return found == shard.entries.end() ? nullptr : shard.use(found->second);
  }

  /// Calls `load`, which gives a Cached<V>, only if the value is not there. Of many callers, one loads and the others
  /// wait. A failure is the loader's alone: it is not remembered, and the next caller tries.
  template <typename Load>
  Held get_or_load(const K& key, const std::stop_token& stop, const Load& load) {
    Shard& shard = shard_of(key);
    if (Held known = shard.find_or_claim(key, stop)) return known;
    const ScopeExit release([&] { shard.release_claim(key); });
    const Cached<V> loaded = load();
    insert(key, loaded);
    return loaded.value;
  }

  /// Replaces any value of that key.
  void insert(const K& key, Cached<V> cached) {
    constexpr size_t kBookkeeping = 256;
    cached.charge += kBookkeeping;
    if constexpr (std::is_same_v<K, std::string>) cached.charge += key.size();
    shard_of(key).put(key, cached);
    set_.reclaim(ReclaimLevel::kCaches);
  }

  void erase(const K& key) { shard_of(key).put(key, {}); }

  template <typename Predicate>
  void erase_if(const Predicate& is_unwanted) {
    for (Shard& shard : shards_) {
      std::vector<Held> destroyed_after_the_lock;
      const Lock lock(shard.mutex);
      for (auto& [key, entry] : shard.entries) {
        if (!is_unwanted(key)) continue;
        destroyed_after_the_lock.push_back(shard.drop(entry));
        entry.shared.reset();
      }
      shard.sweep();
    }
  }

 private:
  struct Entry {
    Held kept;  ///< Null unless it is in the shard's `by_use`.
    std::weak_ptr<const V> shared;
    size_t charge = 0;
    bool is_loading = false;
    bool fades = false;
    CacheShard::Clock::time_point used;
    typename std::list<Entry*>::iterator position;
  };

  struct Shard final : CacheShard {
    Held find_or_claim(const K& key, const std::stop_token& stop) {
      const Lock lock(mutex);
      if (!load_ended.wait(mutex, stop, [&]() REQUIRES(mutex) { return !entries[key].is_loading; })) check_stop(stop);
      Entry& entry = entries[key];
      Held known = use(entry);
      entry.is_loading = known == nullptr;
      return known;
    }

    void release_claim(const K& key) {
      const Lock lock(mutex);
      entries[key].is_loading = false;
      sweep_when_due();
      load_ended.notify_all();
    }

    void put(const K& key, const Cached<V>& cached) {
      Held destroyed_after_the_lock;
      const Lock lock(mutex);
      Entry& entry = entries[key];
      destroyed_after_the_lock = drop(entry);
      entry.shared = cached.value;
      if (cached.value && cached.charge <= set->allowance()) {
        entry.kept = cached.value;
        entry.fades = cached.fades;
        fading += entry.fades;
        set->charged_ += entry.charge = cached.charge;
        entry.position = by_use.insert(by_use.end(), &entry);
        use(entry);
      }
      sweep_when_due();
    }

    void evict_oldest() override {
      Held destroyed_after_the_lock;
      const Lock lock(mutex);
      if (!by_use.empty()) destroyed_after_the_lock = drop(*by_use.front());
      sweep_when_due();
    }

    void evict_faded(Clock::time_point since, Clock::time_point now) override {
      if (drop_faded(since, now).empty()) return;
      // Only now have the values gone. An earlier sweep would take their entries for some that are still in use.
      const Lock lock(mutex);
      sweep_when_due();
    }

    std::vector<Held> drop_faded(Clock::time_point since, Clock::time_point now) {
      std::vector<Held> dropped;
      const Lock lock(mutex);
      const auto has_lapsed = [&](const Entry& entry, size_t charge) {
        return now - std::max(since, entry.used) > patience_for(charge);
      };
      for (auto next = by_use.begin(); fading > 0 && next != by_use.end() && has_lapsed(**next, 0);) {
        Entry& entry = **next++;
        if (entry.fades && has_lapsed(entry, entry.charge)) dropped.push_back(drop(entry));
      }
      return dropped;
    }

    Held use(Entry& entry) REQUIRES(mutex) {
      if (!entry.kept) return entry.shared.lock();
      entry.used = Clock::now();
      by_use.splice(by_use.end(), by_use, entry.position);
      publish_oldest();
      return entry.kept;
    }

    Held drop(Entry& entry) REQUIRES(mutex) {
      if (!entry.kept) return nullptr;
      by_use.erase(entry.position);
      set->charged_ -= entry.charge;
      fading -= entry.fades;
      publish_oldest();
      return std::move(entry.kept);
    }

    void publish_oldest() REQUIRES(mutex) {
      oldest.store(by_use.empty() ? Clock::time_point::max() : by_use.front()->used, std::memory_order_relaxed);
    }

    /// Entries whose values have gone are removed together, so that each costs constant time.
    void sweep_when_due() REQUIRES(mutex) {
      if (entries.size() - by_use.size() > 2 * unkept_after_sweep + by_use.size() / 4 + 8) sweep();
    }

    void sweep() REQUIRES(mutex) {
      std::erase_if(entries, [](const auto& one) { return !one.second.is_loading && one.second.shared.expired(); });
      unkept_after_sweep = entries.size() - by_use.size();
    }

    CacheSet* set = nullptr;
    Mutex mutex;
    ConditionVariable load_ended;
    std::unordered_map<K, Entry> entries GUARDED_BY(mutex);
    std::list<Entry*> by_use GUARDED_BY(mutex);  ///< Least recent first.
    size_t fading GUARDED_BY(mutex) = 0;         ///< How many of those fade.
    size_t unkept_after_sweep GUARDED_BY(mutex) = 0;
  };

  Shard& shard_of(const K& key) { return shards_[std::hash<K>()(key) % shards_.size()]; }

  CacheSet& set_;
  std::array<Shard, 16> shards_;
};

}  // namespace parquetfs::inline base
