#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <vector>

#include "core/base/mutex.h"
#include "views/stream/producer.h"

namespace parquetfs::views {

/// The last few producers that had to see all their input, kept between one program and the next so that `stat` and
/// then `cat` work an answer out once. Any other producer is ignored. Safe from any thread.
class KeptResults {
 public:
  using Clock = std::chrono::steady_clock;

  /// Runs a factory that holds its result, after dropping what would make it spill.
  std::shared_ptr<const Producer> make(const IoContext& io, const ProducerFactory& factory);

  void keep(const std::shared_ptr<const Producer>& producer);
  /// For when a reader has finished or left. A result on disk is then given up at once.
  void after_reading(const std::shared_ptr<const Producer>& producer);
  /// A result may hold an old version of its table, so even a busy mount gives it up in time.
  void drop_unused_since(Clock::time_point time);
  void clear() { drop_unused_since(Clock::time_point::max()); }

 private:
  struct Made {
    std::weak_ptr<const Producer> producer;
    bool has_spilled = false;
  };

  struct Kept {
    std::shared_ptr<const Producer> producer;
    Clock::time_point last_use;
  };

  void settle(const std::shared_ptr<const Producer>& producer, bool keeps_spilled);
  bool drop_oldest(Clock::time_point unused_since = Clock::time_point::max());

  Mutex mutex_;
  std::vector<Made> made_ GUARDED_BY(mutex_);
  std::deque<Kept> kept_ GUARDED_BY(mutex_);  ///< Oldest first.
};

/// The same factory, with its producers made by the run's KeptResults.
ProducerFactory keeping_result(ProducerFactory factory);

}  // namespace parquetfs::views
