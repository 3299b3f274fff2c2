#include "fs/fuse/requests.h"

#include <algorithm>
#include <cerrno>

#include "core/base/parallel.h"
#include "fs/fuse/caller.h"

namespace parquetfs::fs {

void Requests::Record::abandon() {
  stop.request_stop();
  if (fuse_req_t unanswered = request.exchange(nullptr)) fuse_reply_err(unanswered, EINTR);
}

Requests::Pending::Pending(Requests& requests, fuse_req_t request, fuse_ino_t node, const void* read_ahead_of)
    : requests_(requests), record_(new Record{request, fuse_req_ctx(request)->pid, node, read_ahead_of}) {
  // Once the record is listed, another thread may answer the request and so free it.
  fuse_req_interrupt_func(request, on_interrupt, &requests);
  Lock lock(requests.mutex_);
  requests.records_.push_back(record_);
  const bool is_closed = requests.closed_;
  lock.unlock();
  requests.work_arrived_.notify_all();
  if (is_closed) record_->abandon();
}

Requests::Pending::~Pending() {
  const Lock lock(requests_.mutex_);
  std::erase(requests_.records_, record_);
  requests_.last_answer_ = Clock::now();
}

std::vector<std::shared_ptr<Requests::Record>> Requests::records() const {
  const Lock lock(mutex_);
  return records_;
}

void Requests::on_interrupt(fuse_req_t request, void* requests) {
  // Any handled signal interrupts, but no program expects a SIGCHLD or a SIGWINCH to make stat() fail: a shell takes
  // the file for empty. The kernel does not say which signal it was, so a caller that cannot be seen gets its answer.
  for (const auto& record : static_cast<Requests*>(requests)->records()) {
    if (record->request == request && is_leaving(record->caller)) record->stop.request_stop();
  }
}

void Requests::stop_read_ahead(const void* file) {
  for (const auto& record : records()) {
    if (record->read_ahead_of == file) record->stop.request_stop();
  }
}

void Requests::watch(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPeriod{50};
  while (!stop.stop_requested()) {
    if (idle_for() > kPeriod) wait_for_work(stop);
    sleep_for(kPeriod, stop);
    for (const auto& record : records()) {
      if (record->stop.stop_requested()) {
        record->abandon();
      } else if (is_leaving(record->caller)) {
        record->stop.request_stop();
      }
    }
  }
}

void Requests::close() {
  Lock lock(mutex_);
  closed_ = true;
  lock.unlock();
  for (const auto& record : records()) record->abandon();
}

bool Requests::has_request_for(fuse_ino_t node) const {
  return std::ranges::any_of(records(), [&](const auto& record) { return record->node == node && record->request; });
}

Requests::Clock::duration Requests::idle_for() const {
  const Lock lock(mutex_);
  return records_.empty() ? Clock::now() - last_answer_ : Clock::duration::zero();
}

void Requests::wait_for_work(const std::stop_token& stop) {
  const Lock lock(mutex_);
  const Clock::time_point seen = last_answer_;
  work_arrived_.wait(mutex_, stop, [&]() REQUIRES(mutex_) { return !records_.empty() || last_answer_ != seen; });
}

}  // namespace parquetfs::fs
