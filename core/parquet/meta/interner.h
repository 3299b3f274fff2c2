#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "core/base/mutex.h"

namespace parquetfs::parquet {

/// The distinct values of a type, for as long as something else holds them. A table's files share their schema
/// through it, which is what keeps planning and memory from growing with their number. Safe from any thread.
template <typename T>
class Interner {
 public:
  /// One of the latest few values that `fits`, or null. For a caller that would have to work to find the hash.
  template <typename Fits>
  std::shared_ptr<const T> find(const Fits& fits) {
    const Lock lock(mutex_);
    for (const auto& slot : latest_) {
      std::shared_ptr<const T> known = slot.lock();
      if (known && fits(*known)) return known;
    }
    return nullptr;
  }

  /// A value with that hash that `fits`, or else what `make` gives.
  template <typename Fits, typename Make>
  std::shared_ptr<const T> get(size_t hash, const Fits& fits, const Make& make) {
    const Lock lock(mutex_);
    for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
      std::shared_ptr<const T> known = entry->second.lock();
      if (known && fits(*known)) return known;
    }
    if (by_hash_.size() >= 2 * alive_at_sweep_ + latest_.size()) {
      std::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
      alive_at_sweep_ = by_hash_.size();
    }
    std::shared_ptr<const T> made = make();
    by_hash_.emplace(hash, made);
    latest_[added_++ % latest_.size()] = made;
    return made;
  }

 private:
  Mutex mutex_;
  std::unordered_multimap<size_t, std::weak_ptr<const T>> by_hash_ GUARDED_BY(mutex_);
  size_t alive_at_sweep_ GUARDED_BY(mutex_) = 0;
  std::array<std::weak_ptr<const T>, 32> latest_ GUARDED_BY(mutex_);
  size_t added_ GUARDED_BY(mutex_) = 0;
};

}  // namespace parquetfs::parquet
