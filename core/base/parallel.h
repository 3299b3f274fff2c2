#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>

namespace parquetfs::inline base {

/// Up to `width` threads, started when there is work and ended after a moment without any.
/// It starts none until it is used, so a process may fork after making one.
class ThreadPool {
 public:
  enum class Priority { kWaitedFor, kAhead };

  explicit ThreadPool(size_t width);
  /// Finishes the jobs that were submitted.
  ~ThreadPool();

  size_t width() const;
  /// Jobs of one priority start in order. A job must not throw.
  void submit(std::function<void()> job, Priority priority = Priority::kWaitedFor);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// The calling thread is one of the `pool.width()` that work, and never waits for a job that has not started, so these
// may be called from inside the pool. No call of a callback outlives the function.

/// Ends early at a stop.
void sleep_for(std::chrono::milliseconds time, const std::stop_token& stop);

/// Calls `work` for every index below `count`. Rethrows the failure of the lowest index that failed.
void parallel_for(ThreadPool& pool, size_t count, const std::function<void(size_t)>& work);

/// The part of a job that must run in order. Returns false to end the whole run.
using Delivery = std::function<bool()>;

/// Runs `produce` in parallel and the deliveries that it returns one at a time, in index order, each destroyed as soon
/// as it has run. At most `window` indices are started and not yet delivered; the window starts narrow, so that a run
/// that ends early has wasted little. A failure is rethrown in its turn, after every delivery before it.
void run_ordered(ThreadPool& pool, size_t count, size_t window, const std::function<Delivery(size_t)>& produce);

}  // namespace parquetfs::inline base
