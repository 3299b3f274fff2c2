#include "fs/fuse/requests.h"

#include <vector>

#include "fs/fuse/caller.h"

namespace parquetfs::fs {

Requests::Pending::Pending(Requests& requests, fuse_req_t request, const void* read_ahead_of) : requests_(requests) {
  {
    const std::lock_guard lock(requests.mutex_);
    record_ = requests.records_.insert(requests.records_.end(), {request, fuse_req_ctx(request)->pid, read_ahead_of});
    if (requests.closed_) record_->stop.request_stop();
  }
  requests.work_arrived_.notify_one();
  fuse_req_interrupt_func(request, on_interrupt, &requests);
}

Requests::Pending::~Pending() {
  const std::lock_guard lock(requests_.mutex_);
  requests_.records_.erase(record_);
  requests_.last_answer_ = Clock::now();
}

std::stop_token Requests::Pending::stop_token() const { return record_->stop.get_token(); }

template <typename Predicate>
void Requests::stop_if(Predicate unwanted) {
  std::unique_lock lock(mutex_);
  std::vector<Record> records(records_.begin(), records_.end());
  lock.unlock();
  for (Record& record : records) {
    if (unwanted(record)) record.stop.request_stop();
  }
}

void Requests::on_interrupt(fuse_req_t request, void* requests) {
  // Any handled signal interrupts, but no program expects a SIGCHLD or a SIGWINCH to make stat() fail: a shell takes
  // the file for empty. The kernel does not say which signal it was, so a caller that cannot be seen gets its answer.
  static_cast<Requests*>(requests)->stop_if(
      [&](const Record& record) { return record.request == request && is_leaving(record.caller); });
}

void Requests::stop_read_ahead(const void* file) {
  stop_if([&](const Record& record) { return record.read_ahead_of == file; });
}

void Requests::stop_abandoned() {
  stop_if([](const Record& record) { return is_leaving(record.caller); });
}

void Requests::close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  stop_if([](const Record& /*record*/) { return true; });
}

Requests::Clock::duration Requests::idle_for() const {
  const std::lock_guard lock(mutex_);
  return records_.empty() ? Clock::now() - last_answer_ : Clock::duration::zero();
}

void Requests::wait_for_work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Clock::time_point seen = last_answer_;
  work_arrived_.wait(lock, stop, [&] { return !records_.empty() || last_answer_ != seen; });
}

}  // namespace parquetfs::fs
