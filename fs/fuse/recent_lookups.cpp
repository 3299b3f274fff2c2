#include "fs/fuse/recent_lookups.h"

#include <utility>
#include <vector>

namespace parquetfs::fs {

void RecentLookups::add(pid_t caller, NodeId node, views::HeldSpec spec, Clock::time_point now) {
  decltype(by_caller_)::node_type destroyed_after_the_lock;
  const Lock lock(mutex_);
  if (caller != 0) destroyed_after_the_lock = by_caller_.extract(caller);
  by_caller_.emplace(caller, Lookup{node, std::move(spec), now});
}

void RecentLookups::end(pid_t caller, NodeId node) {
  decltype(by_caller_)::node_type destroyed_after_the_lock;
  const Lock lock(mutex_);
  const auto found = by_caller_.find(caller);
  // Another thread that cannot be seen may have made the lookup, and still need it.
  if (caller != 0 && found != by_caller_.end() && found->second.node == node) {
    destroyed_after_the_lock = by_caller_.extract(found);
  }
}

void RecentLookups::expire(const std::function<bool(NodeId)>& busy, Clock::time_point now) {
  std::vector<views::HeldSpec> destroyed_after_the_lock;
  const Lock lock(mutex_);
  for (auto one = by_caller_.begin(); one != by_caller_.end();) {
    Lookup& lookup = one->second;
    if (busy(lookup.node)) lookup.last_use = now;
    if (now - lookup.last_use < kPatience) {
      ++one;
    } else {
      destroyed_after_the_lock.push_back(std::move(lookup.spec));
      one = by_caller_.erase(one);
    }
  }
}

}  // namespace parquetfs::fs
