#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>

#include "core/base/mutex.h"
#include "fs/fuse/nodes.h"
#include "views/stream/producer.h"

namespace parquetfs::fs {

/// A node holds no version of its table, so it cannot be opened or sized once the table has changed. The kernel is then
/// told ESTALE, and looks the name up again, but only once. So a LOOKUP holds its version here until the rest of its
/// system call has come, and no commit can fail that second try. Safe from any thread.
class RecentLookups {
 public:
  using Clock = std::chrono::steady_clock;
  /// Nothing says that a system call has ended with its LOOKUP.
  static constexpr std::chrono::seconds kPatience{2};

  /// Ends the caller's earlier lookup, unless it is 0, which stands for any thread that cannot be seen.
  void add(pid_t caller, NodeId node, views::HeldSpec spec, Clock::time_point now = Clock::now());
  /// The caller's system call needs the node no more.
  void end(pid_t caller, NodeId node);
  /// Ends the lookups whose nodes have not been `busy` for kPatience.
  void expire(const std::function<bool(NodeId)>& busy, Clock::time_point now = Clock::now());

 private:
  struct Lookup {
    NodeId node = 0;
    views::HeldSpec spec;
    Clock::time_point last_use;
  };

  Mutex mutex_;
  std::multimap<pid_t, Lookup> by_caller_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::fs
