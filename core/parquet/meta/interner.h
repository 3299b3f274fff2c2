#pragma once

#include <array>
#include <memory>
#include <mutex>

namespace parquetfs::parquet {

/// The latest distinct values of a type, for as long as something else holds them. A table's files share their schema
/// through it, which is what keeps planning and memory from growing with their number. Safe from any thread.
template <typename T>
class Interner {
 public:
  /// One that `fits`, or else what `make` gives.
  template <typename Fits, typename Make>
  std::shared_ptr<const T> get(const Fits& fits, const Make& make) {
    const std::lock_guard lock(mutex_);
    for (const auto& slot : slots_) {
      std::shared_ptr<const T> known = slot.lock();
      if (known && fits(*known)) return known;
    }
    std::shared_ptr<const T> made = make();
    slots_[added_++ % slots_.size()] = made;
    return made;
  }

 private:
  std::mutex mutex_;
  std::array<std::weak_ptr<const T>, 32> slots_;
  size_t added_ = 0;
};

}  // namespace parquetfs::parquet
