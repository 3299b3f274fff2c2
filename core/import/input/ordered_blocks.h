#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <utility>

#include "core/base/parallel.h"

namespace parquetfs::import {

/// run_ordered() for blocks whose number is not known. `next` is called by one thread at a time until it returns an
/// empty optional or throws; `produce` takes each block and returns its Delivery.
template <typename Next, typename Produce>
void run_on_blocks(ThreadPool& pool, size_t window, Next next, const Produce& produce) {
  std::mutex mutex;
  std::condition_variable turn_changed;
  size_t turn = 0;
  bool ended = false;
  // Indices start in order, so the one whose turn it is has a thread.
  const auto block_at = [&](size_t index) -> decltype(next()) {
    std::unique_lock lock(mutex);
    turn_changed.wait(lock, [&] { return turn == index; });
    ++turn;
    turn_changed.notify_all();
    if (std::exchange(ended, true)) return {};  // It stays set if next() throws.
    auto block = next();
    ended = !block;
    return block;
  };
  run_ordered(pool, SIZE_MAX, window, [&](size_t index) -> Delivery {
    const auto block = block_at(index);
    if (!block) return [] { return false; };
    return produce(*block);
  });
}

}  // namespace parquetfs::import
