#pragma once

#include <chrono>
#include <ctime>
#include <list>
#include <stop_token>

#include <sys/types.h>

#include "core/base/mutex.h"

namespace parquetfs::inline base {

/// Lets `width` threads decode at once, in the order in which they came. A mount has a thread for each waiting reader
/// besides the pool's, and without this all of them would run. A turn lapses once its thread has run for a whole lease,
/// or is found asleep. So a thread that is slow, hangs in a source, or waits for a thread without a turn holds up the
/// rest only briefly. Safe from any thread.
class TurnQueue {
  struct Ticket;
  using Tickets = std::list<Ticket>;

 public:
  /// The start of a view goes ahead of the rest, so that `head` does not wait for a crowd of long reads.
  enum class Work { kStart, kRest };

  /// A thread that already has a turn does not wait for another.
  class Turn {
   public:
    /// Throws Fault::kCancelled if a stop ends the wait.
    Turn(TurnQueue& queue, const std::stop_token& stop, Work work = Work::kRest);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    TurnQueue* queue_ = nullptr;
    Tickets::iterator ticket_;
  };

  explicit TurnQueue(size_t width, std::chrono::milliseconds lease = std::chrono::milliseconds(250))
      : width_(width), lease_(lease) {}

 private:
  struct Ticket {
    Tickets* list = nullptr;
    Work work = Work::kRest;
    pid_t thread = 0;
    clockid_t cpu_clock = 0;
    std::chrono::nanoseconds cpu_at_start{}, cpu_at_check{};
    std::chrono::steady_clock::time_point next_check;
    ConditionVariable called;
  };

  Tickets::iterator enter(const std::stop_token& stop, Work work);
  void leave(Tickets::iterator ticket);
  bool has_lapsed(Ticket& ticket) const;
  void move(Tickets::iterator ticket, Tickets& to) REQUIRES(mutex_);

  const size_t width_;
  const std::chrono::nanoseconds lease_;
  Mutex mutex_;
  Tickets waiting_ GUARDED_BY(mutex_), running_ GUARDED_BY(mutex_), lapsed_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::inline base
