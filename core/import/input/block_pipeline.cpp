#include "core/import/input/block_pipeline.h"

#include <utility>
#include <vector>
#include "core/base/mutex.h"

namespace parquetfs::import {

/// Shared with the pool's threads, whose turn may come after the pipeline has closed.
class BlockPipeline::State : public std::enable_shared_from_this<State> {
 public:
  State(ThreadPool& pool, size_t window, NextBlock next) : pool_(pool), next_(std::move(next)), ready_(window) {}

  Delivery take() {
    const Lock lock(mutex_);
    while (!ready_[taken_ % ready_.size()]) can_start() ? work() : changed_.wait(mutex_);
    Delivery delivery = std::exchange(ready_[taken_++ % ready_.size()], nullptr);
    recruit();
    return delivery;
  }

  void close() {
    const Lock lock(mutex_);
    is_closed_ = true;
    while (finished_ < started_) changed_.wait(mutex_);
    ready_.clear();
  }

 private:
  bool can_start() const REQUIRES(mutex_) { return !is_closed_ && started_ < taken_ + ready_.size(); }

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
    ++started_;
    recruit();
    size_t index = 0;
    Delivery delivery = [] { return false; };
    mutex_.unlock();
    try {
      if (const BlockJob job = read(index)) delivery = job();
    } catch (...) {
      delivery = [failure = std::current_exception()]() -> bool { std::rethrow_exception(failure); };
    }
    mutex_.lock();
    ready_[index % ready_.size()] = std::move(delivery);
    ++finished_;
    changed_.notify_one();
  }

  BlockJob read(size_t& index) {
    const Lock lock(reading_);
    index = read_++;
    NextBlock next = std::exchange(next_, nullptr);  // It stays null at the end, or if it throws.
    BlockJob job = next ? next() : nullptr;
    if (job) next_ = std::move(next);
    return job;
  }

  ThreadPool& pool_;
  Mutex reading_, mutex_;  ///< Never held together.
  NextBlock next_ GUARDED_BY(reading_);
  size_t read_ GUARDED_BY(reading_) = 0;
  std::vector<Delivery> ready_ GUARDED_BY(mutex_);
  size_t started_ GUARDED_BY(mutex_) = 0, finished_ GUARDED_BY(mutex_) = 0, taken_ GUARDED_BY(mutex_) = 0;
  size_t helpers_ GUARDED_BY(mutex_) = 0;
  bool is_closed_ GUARDED_BY(mutex_) = false;
  ConditionVariable changed_;
};

BlockPipeline::BlockPipeline(ThreadPool& pool, size_t window, NextBlock next)
    : state_(std::make_shared<State>(pool, window, std::move(next))) {}

BlockPipeline::~BlockPipeline() { state_->close(); }

bool BlockPipeline::deliver() { return state_->take()(); }

}  // namespace parquetfs::import
