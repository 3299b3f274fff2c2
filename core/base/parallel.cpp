#include "core/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "core/base/cores.h"
#include "core/base/error.h"
#include "core/base/heap.h"
#include "core/base/mutex.h"

namespace parquetfs::inline base {

/// Threads are detached and share this, so one that ends leaves no stack behind and nobody need join it.
struct ThreadPool::State {
  using Jobs = std::deque<std::function<void()>>;

  size_t queued() const REQUIRES(mutex) { return waited_for.size() + ahead.size(); }

  /// Returns false once the thread is no longer needed.
  bool await_job() REQUIRES(mutex) {
    constexpr std::chrono::seconds kPatience{1};
    job_came.wait_for(mutex, kPatience, [&]() REQUIRES(mutex) { return queued() > 0 || closing; });
    return queued() > 0;
  }

  void serve() {
    prepare_thread_heap();
    Lock lock(mutex);
    while (await_job()) {
      Jobs& jobs = waited_for.empty() ? ahead : waited_for;
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      ++running;
      lock.unlock();
      job();
      job = nullptr;
      lock.lock();
      if (--running == 0 && closing) job_ended.notify_all();
    }
    --threads;
  }

  size_t width = 1;
  Mutex mutex;
  ConditionVariable job_came, job_ended;
  Jobs waited_for GUARDED_BY(mutex), ahead GUARDED_BY(mutex);
  size_t threads GUARDED_BY(mutex) = 0;
  size_t running GUARDED_BY(mutex) = 0;
  bool closing GUARDED_BY(mutex) = false;
};

ThreadPool::ThreadPool(size_t width) : state_(std::make_shared<State>()) { state_->width = std::max<size_t>(width, 1); }

ThreadPool::~ThreadPool() {
  const Lock lock(state_->mutex);
  state_->closing = true;
  state_->job_came.notify_all();
  state_->job_ended.wait(state_->mutex, [&]() REQUIRES(state_->mutex) {
    return state_->running == 0 && (state_->queued() == 0 || state_->threads == 0);
  });
}

size_t ThreadPool::width() const { return state_->width; }

void ThreadPool::submit(std::function<void()> job, Priority priority) {
  State& state = *state_;
  Lock lock(state.mutex);
  (priority == Priority::kAhead ? state.ahead : state.waited_for).push_back(std::move(job));
  const bool needs_thread = state.threads < std::min(state.width, state.running + state.queued());
  if (needs_thread) ++state.threads;
  lock.unlock();
  state.job_came.notify_one();
  if (!needs_thread) return;
  try {
    std::thread thread([shared = state_] { shared->serve(); });
    move_to_another_core(thread);
    thread.detach();
  } catch (const std::system_error&) {
    // At the system's limit of threads the job stays queued. Whoever waits for it runs it, so only speed is lost.
    lock.lock();
    --state.threads;
  }
}

namespace {

// Both kinds of run are shared with their helper jobs, which may start after the call has returned. Such a job finds
// no index left, and so never touches the callback.

class UnorderedRun : public std::enable_shared_from_this<UnorderedRun> {
 public:
  UnorderedRun(ThreadPool& pool, size_t count, const std::function<void(size_t)>& work)
      : pool_(pool), count_(count), work_(work), vacancies_(std::min(pool.width(), count) - 1) {}

  void run() {
    take_part();
    const Lock lock(mutex_);
    all_left_.wait(mutex_, [&]() REQUIRES(mutex_) { return working_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void take_part() {
    // Each worker calls in two more, so that no one thread has to start them all.
    for (size_t recruits = enter(); recruits > 0; --recruits) {
      pool_.submit([self = shared_from_this()] { self->take_part(); });
    }
    for (size_t index = next_++; index < count_; index = next_++) attempt(index);
    const Lock lock(mutex_);
    if (--working_ == 0) all_left_.notify_one();
  }

  size_t enter() {
    const Lock lock(mutex_);
    ++working_;
    const size_t recruits = next_ < count_ ? std::min<size_t>(vacancies_, 2) : 0;
    vacancies_ -= recruits;
    return recruits;
  }

  void attempt(size_t index) {
    try {
      work_(index);
    } catch (...) {
      next_ = count_;  // Every lower index has been taken already.
      const Lock lock(mutex_);
      if (failure_ && failed_index_ < index) return;
      failure_ = std::current_exception();
      failed_index_ = index;
    }
  }

  ThreadPool& pool_;
  const size_t count_;
  const std::function<void(size_t)>& work_;
  std::atomic<size_t> next_{0};

  Mutex mutex_;
  ConditionVariable all_left_;
  size_t vacancies_ GUARDED_BY(mutex_);
  size_t working_ GUARDED_BY(mutex_) = 0;
  size_t failed_index_ GUARDED_BY(mutex_) = 0;
  std::exception_ptr failure_ GUARDED_BY(mutex_);
};

/// Whichever thread is free delivers. A helper with nothing to do gives its thread back to the pool.
class OrderedRun : public std::enable_shared_from_this<OrderedRun> {
 public:
  OrderedRun(ThreadPool& pool, size_t count, size_t window, const std::function<Delivery(size_t)>& produce)
      : pool_(pool),
        produce_(produce),
        end_(count),
        ready_(std::clamp<size_t>(window, 1, count)),
        window_(std::min<size_t>(ready_.size(), 2)) {}

  void run() {
    Lock lock(mutex_);
    while (delivered_ < end_ || working_ > 0) {
      if (!step()) changed_.wait(mutex_);
    }
    const std::vector<Delivery> undelivered = std::move(ready_);
    lock.unlock();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  Delivery& slot(size_t index) REQUIRES(mutex_) { return ready_[index % ready_.size()]; }
  bool can_start() const REQUIRES(mutex_) { return started_ < std::min(end_, delivered_ + window_); }

  bool step() REQUIRES(mutex_) {
    const bool can_deliver = delivered_ < end_ && slot(delivered_);
    if (!can_deliver && !can_start()) return false;
    ++working_;
    if (can_deliver) {
      deliver();
    } else {
      start();
    }
    --working_;
    changed_.notify_one();
    return true;
  }

  /// Calls in one helper if there is work for it, which then does the same.
  void unlock_and_recruit() THREAD_SAFETY(release_capability(mutex_)) {
    const bool recruit = can_start() && !helper_called_ && helpers_ + 1 < pool_.width();
    if (recruit) {
      helper_called_ = true;
      ++helpers_;
    }
    mutex_.unlock();
    if (recruit) pool_.submit([self = shared_from_this()] { self->help(); });
  }

  void help() {
    const Lock lock(mutex_);
    helper_called_ = false;
    while (step()) {
    }
    --helpers_;
  }

  void start() REQUIRES(mutex_) {
    const size_t index = started_++;
    unlock_and_recruit();
    Delivery delivery;
    try {
      delivery = produce_(index);
    } catch (...) {
      delivery = [failure = std::current_exception()]() -> bool { std::rethrow_exception(failure); };
    }
    if (!delivery) delivery = [] { return true; };
    mutex_.lock();
    slot(index) = std::move(delivery);
  }

  /// The slot is empty while its delivery runs, which keeps other threads from delivering.
  void deliver() REQUIRES(mutex_) {
    Delivery delivery = std::exchange(slot(delivered_), nullptr);
    unlock_and_recruit();
    bool go_on = false;
    try {
      go_on = delivery();
    } catch (...) {
      failure_ = std::current_exception();
    }
    delivery = nullptr;
    mutex_.lock();
    ++delivered_;
    if (!go_on) end_ = delivered_;
    window_ = std::min(ready_.size(), window_ * 2);
  }

  ThreadPool& pool_;
  const std::function<Delivery(size_t)>& produce_;

  Mutex mutex_;
  ConditionVariable changed_;  ///< For the calling thread alone.
  size_t end_ GUARDED_BY(mutex_);
  std::vector<Delivery> ready_ GUARDED_BY(mutex_);
  size_t window_ GUARDED_BY(mutex_);
  size_t started_ GUARDED_BY(mutex_) = 0;
  size_t delivered_ GUARDED_BY(mutex_) = 0;
  size_t working_ GUARDED_BY(mutex_) = 0;
  size_t helpers_ GUARDED_BY(mutex_) = 0;
  bool helper_called_ GUARDED_BY(mutex_) = false;
  std::exception_ptr failure_;  ///< Only the thread that delivers sets it.
};

}  // namespace

void sleep_for(std::chrono::milliseconds time, const std::stop_token& stop) {
  Mutex mutex;
  const Lock lock(mutex);
  ConditionVariable().wait_for(mutex, stop, time, [] { return false; });
}

void parallel_for(ThreadPool& pool, size_t count, const std::function<void(size_t)>& work) {
  if (count > 0) std::make_shared<UnorderedRun>(pool, count, work)->run();
}

void run_ordered(ThreadPool& pool, size_t count, size_t window, const std::function<Delivery(size_t)>& produce) {
  if (count > 0) std::make_shared<OrderedRun>(pool, count, window, produce)->run();
}

}  // namespace parquetfs::inline base
