#include "core/base/turn_queue.h"

#include <pthread.h>

#include <utility>

#include "core/base/error.h"

namespace parquetfs::inline base {
namespace {

thread_local bool has_turn = false;

std::chrono::nanoseconds cpu_time(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

TurnQueue::Turn::Turn(TurnQueue& queue, const std::stop_token& stop) {
  if (has_turn) return;
  ticket_ = queue.enter(stop);
  queue_ = &queue;
  has_turn = true;
}

TurnQueue::Turn::~Turn() {
  if (queue_ == nullptr) return;
  has_turn = false;
  queue_->leave(ticket_);
}

TurnQueue::Tickets::iterator TurnQueue::enter(const std::stop_token& stop) {
  const Lock lock(mutex_);
  const auto ticket = waiting_.emplace(waiting_.end());
  ticket->list = &waiting_;
  const auto has_room = [&]() REQUIRES(mutex_) { return running_.size() < width_; };
  ticket->called.wait(mutex_, stop, [&]() REQUIRES(mutex_) { return ticket == waiting_.begin(); });
  // Only the first in the queue admits anyone, so while there is no room the running turns stay the same.
  while (!stop.stop_requested() && !has_room()) {
    const auto oldest = running_.begin();
    const auto due = oldest->next_check;
    if (ticket->called.wait_until(mutex_, stop, due, has_room) || stop.stop_requested()) break;
    move(oldest, has_lapsed(*oldest) ? lapsed_ : running_);
  }
  const bool is_admitted = !stop.stop_requested();
  if (is_admitted) {
    pthread_getcpuclockid(pthread_self(), &ticket->cpu_clock);
    ticket->cpu_at_start = ticket->cpu_at_check = cpu_time(ticket->cpu_clock);
    ticket->next_check = std::chrono::steady_clock::now() + lease_;
    move(ticket, running_);
  } else {
    waiting_.erase(ticket);
  }
  if (!waiting_.empty()) waiting_.front().called.notify_one();
  if (!is_admitted) check_stop(stop);
  return ticket;
}

/// By the thread's own clock, or on a busy machine every turn would lapse, and the crowd would make it busier.
bool TurnQueue::has_lapsed(Ticket& ticket) const {
  const std::chrono::nanoseconds now = cpu_time(ticket.cpu_clock);
  const bool has_run = now - std::exchange(ticket.cpu_at_check, now) > lease_ / 100.0;
  ticket.next_check = std::chrono::steady_clock::now() + lease_;
  return !has_run || now - ticket.cpu_at_start > lease_;
}

void TurnQueue::leave(Tickets::iterator ticket) {
  const Lock lock(mutex_);
  ticket->list->erase(ticket);
  if (!waiting_.empty()) waiting_.front().called.notify_one();
}

void TurnQueue::move(Tickets::iterator ticket, Tickets& to) {
  to.splice(to.end(), *std::exchange(ticket->list, &to), ticket);
}

}  // namespace parquetfs::inline base
