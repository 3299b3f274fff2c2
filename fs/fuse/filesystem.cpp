#include "fs/fuse/filesystem.h"

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "core/base/heap.h"
#include "views/stream/kept_results.h"

namespace parquetfs::fs {
namespace {

constexpr std::chrono::milliseconds kMaintenancePeriod{50};
constexpr std::chrono::seconds kIdleAfter{5};
constexpr size_t kNodesKept = 1024;
constexpr size_t kBusyPeriodsToEase = 5;

int errno_of(Fault fault) {
  switch (fault) {
    case Fault::kNotFound: return ENOENT;
    case Fault::kStale: return ESTALE;
    case Fault::kCancelled: return EINTR;
    case Fault::kUsage: return EINVAL;
    default: return EIO;
  }
}

/// There is no end to the names that can be looked up, and the kernel forgets none until it is short of memory.
/// Returns false if the kernel is too old for this way of asking.
bool prune_old_nodes(Filesystem& fs) {
  const std::vector<std::shared_ptr<Node>> surplus = fs.nodes.surplus(kNodesKept);
  std::vector<NodeId> ids(surplus.size());
  std::ranges::transform(surplus, ids.begin(), &Node::id);
  return ids.empty() || fs.kernel.prune(ids);
}

/// A folder may be a working folder or the root of a bind mount, where getcwd() fails for good once its name is gone.
/// Its node is small, so it is left to the kernel.
void drop_names_of_old_files(Filesystem& fs) {
  for (const std::shared_ptr<Node>& node : fs.nodes.surplus_files(kNodesKept)) {
    if (!fs.requests.has_request_for(node->parent)) fs.kernel.drop_name(*node);
  }
}

}  // namespace

int Filesystem::report(std::string_view path, std::optional<uid_t> user, const std::exception_ptr& failure) noexcept {
  try {
    const Error error = as_error(failure);
    if (error.fault() != Fault::kCancelled) {
      tree.report(path, error);
      if (user) latest.set(*user, {.path = std::string(path), .reason = error.what()});
    }
    return errno_of(error.fault());
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

void Filesystem::run_maintenance(Runtime& runtime, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  bool can_prune = true;
  size_t busy_periods = 0;
  Clock::time_point busy_since = Clock::now();
  while (!stop.stop_requested()) {
    sleep_for(kMaintenancePeriod, stop);
    recent_lookups.expire([this](NodeId node) { return requests.has_request_for(node); });
    runtime.shared<views::KeptResults>().drop_unused_since(views::KeptResults::Clock::now() - kIdleAfter);
    can_prune = can_prune && prune_old_nodes(*this);
    if (!can_prune) drop_names_of_old_files(*this);
    // Only busy time counts, so that what an idle mount has kept is there for its next reader.
    const Clock::duration idle_for = requests.idle_for();
    runtime.caches().evict_faded(busy_since, Clock::now() - idle_for);
    // Under a steady load of small reads, the mount should not grow by 2 MB at a time.
    if (idle_for < kMaintenancePeriod && ++busy_periods % kBusyPeriodsToEase == 0) ease_heap();
    if (idle_for < kIdleAfter) continue;
    tree.rest();
    rest_heap();
    if (requests.idle_for() >= kIdleAfter) requests.wait_for_work(stop);
    wake_heap();
    busy_since = Clock::now();
  }
}

}  // namespace parquetfs::fs
