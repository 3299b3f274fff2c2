#pragma once

#include <array>
#include <memory>
#include "core/base/mutex.h"

namespace parquetfs::parquet {

/// The latest distinct values of a type, for as long as something else holds them. A table's files share their schema
/// through it, which is what keeps planning and memory from growing with their number. Safe from any thread.
template <typename T>
class Interner {
 public:
  /// A value that `fits`, or null.
  template <typename Fits>
  std::shared_ptr<const T> find(const Fits& fits) {
    return get(fits, [] { return nullptr; });
  }

  /// A value that `fits`, or else what `make` gives.
  template <typename Fits, typename Make>
  std::shared_ptr<const T> get(const Fits& fits, const Make& make) {
    const Lock lock(mutex_);
    for (const auto& slot : slots_) {
      std::shared_ptr<const T> known = slot.lock();
      if (known && fits(*known)) return known;
    }
    std::shared_ptr<const T> made = make();
    if (made) slots_[added_++ % slots_.size()] = made;
    return made;
  }

 private:
  Mutex mutex_;
  std::array<std::weak_ptr<const T>, 32> slots_ GUARDED_BY(mutex_);
  size_t added_ GUARDED_BY(mutex_) = 0;
};

}  // namespace parquetfs::parquet
