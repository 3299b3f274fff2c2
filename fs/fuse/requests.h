#pragma once

#include <fuse3/fuse_lowlevel.h>

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>

namespace parquetfs::fs {

/// The requests that are being answered, so that each can be stopped when nobody wants its answer any more.
class Requests {
  struct Record;

 public:
  using Clock = std::chrono::steady_clock;

  /// Lists one request for as long as it lives.
  class Pending {
   public:
    /// `read_ahead_of` names the open file, for a READ that may be failed because the kernel would ask again.
    Pending(Requests& requests, fuse_req_t request, const void* read_ahead_of);
    ~Pending();
    Pending(const Pending&) = delete;
    Pending& operator=(const Pending&) = delete;

    std::stop_token stop_token() const;

   private:
    Requests& requests_;
    std::list<Record>::iterator record_;
  };

  void stop_read_ahead(const void* file);
  /// Stops the requests whose callers have gone or were told to stop. The kernel says nothing of this for read-ahead,
  /// and for other requests only at the first signal, which may have been a harmless one.
  void stop_abandoned();
  /// Stops every request, present and future.
  void close();

  Clock::duration idle_for() const;
  /// Waits for the next request, or for `stop`.
  void wait_for_work(const std::stop_token& stop);

 private:
  struct Record {
    fuse_req_t request;
    pid_t caller;
    const void* read_ahead_of;
    std::stop_source stop;
  };

  static void on_interrupt(fuse_req_t request, void* requests);
  template <typename Predicate>
  void stop_if(Predicate unwanted);

  mutable std::mutex mutex_;
  std::condition_variable_any work_arrived_;
  std::list<Record> records_;
  Clock::time_point last_answer_ = Clock::now();
  bool closed_ = false;
};

}  // namespace parquetfs::fs
