#pragma once

#include <fuse_lowlevel.h>
#include <sys/types.h>

#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "core/base/mutex.h"
#include "fs/fuse/size_policy.h"

namespace parquetfs::fs {

/// The kernel behind a real mount. Safe from any thread.
///
/// FUSE has no message that lowers an inode's size. So install_size() has the kernel look the node up, in the mount
/// itself and under a name that only its own threads can use, and then reads the inode's size back. The lookup that
/// lowers the size goes on to wait for the READ that we hold. There are therefore two, in folders of their own, and the
/// other one returns.
class LinuxKernel final : public Kernel {
 public:
  /// Both are called before any request for a file arrives.
  void attach(fuse_session* session, std::string folder);
  void set_protocol(unsigned minor_version);

  SizeUse size_use_of(pid_t caller) override;
  bool reads_large_blocks(pid_t caller) override;
  bool is_opening_to_read(pid_t caller) override;
  bool heeds_short_reads() override { return heeds_short_reads_; }
  bool outdate_replies(NodeId node, uint64_t larger_size) override;
  bool can_install_size() override;
  void install_size(const Node& node, const std::stop_token& stop) override;

  /// Has the kernel forget those of the nodes that nothing uses. False before Linux 6.18, which cannot.
  bool prune(std::span<const NodeId> nodes);
  /// Has the kernel forget a file's name, used or not. It waits for the lookups in that folder, and holds up others.
  void drop_name(const Node& file);

  /// The node that the caller looks for, if it is a thread of install_size().
  std::optional<NodeId> sought_by(pid_t caller);
  /// Waits for those threads to leave the mount, which they keep busy.
  void await_lookups_of(NodeId node, const std::stop_token& stop);

 private:
  struct Lookup {
    NodeId node = 0;
    uint64_t size = 0;
    std::shared_ptr<std::optional<int>> outcome;  ///< Of whichever of the pair ends first: an errno, or 0.
    pid_t thread = 0;
  };

  void run(std::list<Lookup>::iterator lookup);

  fuse_session* session_ = nullptr;
  std::string folder_;
  std::optional<dev_t> device_;
  std::atomic<bool> heeds_short_reads_ = false;

  Mutex mutex_;
  ConditionVariable lookup_ended_;
  std::list<Lookup> lookups_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::fs
