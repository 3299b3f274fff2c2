#pragma once

#include <fuse_lowlevel.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <stop_token>
#include <vector>
#include "core/base/mutex.h"

namespace parquetfs::fs {

/// The requests that are being answered, so that each can be stopped when nobody wants its answer any more. The kernel
/// holds even a killed process until its request has a reply, and a worker may hang in a source. So a request that was
/// stopped and goes on all the same gets EINTR from here, and its worker's reply is dropped. Safe from any thread.
class Requests {
  struct Record;

 public:
  using Clock = std::chrono::steady_clock;

  /// Lists one request for as long as it lives.
  class Pending {
   public:
    /// `read_ahead_of` names the open file, for a READ that may be failed because the kernel would ask again.
    Pending(Requests& requests, fuse_req_t request, fuse_ino_t node, const void* read_ahead_of);
    ~Pending();
    Pending(const Pending&) = delete;
    Pending& operator=(const Pending&) = delete;

    std::stop_token stop_token() const { return record_->stop.get_token(); }

    /// Calls one of libfuse's fuse_reply functions, unless the request has had its reply. Returns whether the kernel
    /// got this one.
    template <typename Reply, typename... Arguments>
    bool reply(Reply fuse_reply, Arguments... arguments) const {
      fuse_req_t request = record_->request.exchange(nullptr);
      return request != nullptr && fuse_reply(request, arguments...) == 0;
    }

   private:
    Requests& requests_;
    std::shared_ptr<Record> record_;
  };

  void stop_read_ahead(const void* file);
  /// Until `stop`: stops the requests whose callers have gone or were told to stop. The kernel says nothing of this for
  /// read-ahead, and for other requests only at the first signal, which may have been a harmless one.
  void watch(const std::stop_token& stop);
  /// Stops and answers every request, present and future.
  void close();

  bool has_request_for(fuse_ino_t node) const;
  Clock::duration idle_for() const;
  /// Waits for the next request, or for `stop`.
  void wait_for_work(const std::stop_token& stop);

 private:
  struct Record {
    std::atomic<fuse_req_t> request;  ///< Null once it has had its reply.
    pid_t caller;
    fuse_ino_t node;
    const void* read_ahead_of;
    std::stop_source stop;

    void abandon();
  };

  static void on_interrupt(fuse_req_t request, void* requests);
  std::vector<std::shared_ptr<Record>> records() const;

  mutable Mutex mutex_;
  ConditionVariable work_arrived_;
  std::vector<std::shared_ptr<Record>> records_ GUARDED_BY(mutex_);
  Clock::time_point last_answer_ GUARDED_BY(mutex_) = Clock::now();
  bool closed_ GUARDED_BY(mutex_) = false;
};

}  // namespace parquetfs::fs
