#include "core/import/input/block_pipeline.h"

#include <algorithm>
#include <utility>
#include <vector>
#include "core/base/mutex.h"

namespace parquetfs::import {

/// Shared with the pool's threads, whose turn may come after the pipeline has closed.
class BlockPipeline::State : public std::enable_shared_from_this<State> {
 public:
  State(ThreadPool& pool, size_t window, size_t most_bytes, NextBlock next)
      : pool_(pool), most_bytes_(most_bytes), next_(std::move(next)), ready_(window) {}

  Delivery take() {
    const Lock lock(mutex_);
    bytes_ -= std::exchange(bytes_taken_, 0);
    while (!ready_[taken_ % ready_.size()].delivery) can_start() ? work() : changed_.wait(mutex_);
    Result result = std::exchange(ready_[taken_++ % ready_.size()], {});
    bytes_taken_ = result.bytes;
    recruit();
    return std::move(result.delivery);
  }

  void close() {
    const Lock lock(mutex_);
    is_closed_ = true;
    while (finished_ < started_) changed_.wait(mutex_);
    ready_.clear();
  }

 private:
  struct Result {
    Delivery delivery;
    size_t bytes = 0;
  };

  bool can_start() const REQUIRES(mutex_) {
    return !is_closed_ && next_ && started_ < taken_ + ready_.size() && bytes_ < most_bytes_;
  }

  /// The caller of take() counts toward the pool's width.
  void recruit() REQUIRES(mutex_) {
    if (!can_start() || helpers_ + 1 >= pool_.width()) return;
    ++helpers_;
    pool_.submit([self = shared_from_this()] {
      const Lock lock(self->mutex_);
      while (self->can_start()) self->work();
      --self->helpers_;
    });
  }

  void work() REQUIRES(mutex_) {
    const size_t index = started_++;
    Result result{[] { return false; }};
    const auto attempt = [&](const auto& step) {
      try {
        step();
      } catch (...) {
        result.delivery = [failure = std::current_exception()]() -> bool { std::rethrow_exception(failure); };
      }
    };
    NextBlock next = std::exchange(next_, nullptr);
    BlockJob job;
    mutex_.unlock();
    attempt([&] { job = next(); });
    mutex_.lock();
    if (job.run) {
      next_ = std::move(next);
      bytes_ += result.bytes = job.bytes;
      recruit();
      changed_.notify_one();
      mutex_.unlock();
      attempt([&] { result.delivery = std::exchange(job.run, nullptr)(); });
      mutex_.lock();
    }
    ready_[index % ready_.size()] = std::move(result);
    ++finished_;
    changed_.notify_one();
  }

  ThreadPool& pool_;
  const size_t most_bytes_;
  Mutex mutex_;
  NextBlock next_ GUARDED_BY(mutex_);  ///< Null while a thread reads, and for good at the end or once it has thrown.
  std::vector<Result> ready_ GUARDED_BY(mutex_);
  size_t bytes_ GUARDED_BY(mutex_) = 0, bytes_taken_ GUARDED_BY(mutex_) = 0;
  size_t started_ GUARDED_BY(mutex_) = 0, finished_ GUARDED_BY(mutex_) = 0, taken_ GUARDED_BY(mutex_) = 0;
  size_t helpers_ GUARDED_BY(mutex_) = 0;
  bool is_closed_ GUARDED_BY(mutex_) = false;
  ConditionVariable changed_;
};

size_t most_text_ahead(const MemoryBudget& budget) {
  constexpr size_t kLeast = size_t{4} << 20;
  return std::max(budget.share(shares::kBatchesAhead), kLeast);
}

BlockPipeline::BlockPipeline(ThreadPool& pool, size_t window, size_t most_bytes, NextBlock next)
    : state_(std::make_shared<State>(pool, window, most_bytes, std::move(next))) {}

BlockPipeline::~BlockPipeline() { state_->close(); }

bool BlockPipeline::deliver() { return state_->take()(); }

}  // namespace parquetfs::import
