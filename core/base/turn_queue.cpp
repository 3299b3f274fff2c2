#include "core/base/turn_queue.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/system.h"

namespace parquetfs::inline base {
namespace {

constexpr int kChecksInLease = 25;

thread_local bool has_turn = false;

/// Whether a thread of this process has a core or waits for one.
bool is_runnable(pid_t thread) {
  const std::string status = read_kernel_file(fmt::format("/proc/self/task/{}/stat", thread));
  return status.find(") R ") != std::string::npos;
}

std::chrono::nanoseconds cpu_time(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

TurnQueue::Turn::Turn(TurnQueue& queue, const std::stop_token& stop, Work work) {
  if (has_turn) return;
  ticket_ = queue.enter(stop, work);
  queue_ = &queue;
  has_turn = true;
}

TurnQueue::Turn::~Turn() {
  if (queue_ == nullptr) return;
  has_turn = false;
  queue_->leave(ticket_);
}

TurnQueue::Tickets::iterator TurnQueue::enter(const std::stop_token& stop, Work work) {
  const Lock lock(mutex_);
  const auto ticket =
      waiting_.emplace(work == Work::kRest ? waiting_.end() : std::ranges::find(waiting_, Work::kRest, &Ticket::work));
  ticket->list = &waiting_;
  ticket->work = work;
  const auto is_first = [&]() REQUIRES(mutex_) { return ticket == waiting_.begin(); };
  const auto has_room = [&]() REQUIRES(mutex_) { return running_.size() < width_; };
  // The first in the queue keeps watch over the running turns.
  while (ticket->called.wait(mutex_, stop, is_first) && !stop.stop_requested() && !has_room()) {
    if (const auto due = running_.front().next_check; std::chrono::steady_clock::now() < due) {
      ticket->called.wait_until(mutex_, stop, due, has_room);
    } else {
      move(running_.begin(), has_lapsed(running_.front()) ? lapsed_ : running_);
    }
  }
  const bool is_admitted = !stop.stop_requested();
  if (is_admitted) {
    ticket->thread = gettid();
    pthread_getcpuclockid(pthread_self(), &ticket->cpu_clock);
    ticket->cpu_at_start = ticket->cpu_at_check = cpu_time(ticket->cpu_clock);
    ticket->next_check = std::chrono::steady_clock::now() + lease_ / kChecksInLease;
    move(ticket, running_);
  } else {
    waiting_.erase(ticket);
  }
  if (!waiting_.empty()) waiting_.front().called.notify_one();
  if (!is_admitted) check_stop(stop);
  return ticket;
}

/// By the thread's own clock and state, or on a busy machine every turn would lapse, and the crowd would make it
/// busier.
bool TurnQueue::has_lapsed(Ticket& ticket) const {
  const std::chrono::nanoseconds now = cpu_time(ticket.cpu_clock);
  const bool has_run = now > std::exchange(ticket.cpu_at_check, now);
  ticket.next_check = std::chrono::steady_clock::now() + lease_ / kChecksInLease;
  return has_run ? now - ticket.cpu_at_start > lease_ : !is_runnable(ticket.thread);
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
