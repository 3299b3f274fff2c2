#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "fs/fuse/size_policy.h"

// A model of Linux's fs/fuse, its page cache and overlayfs' copy-up, for one view. Several programs use the view at
// once. Every request is sent, answered and acted on in separate steps, which a seed puts in order.

namespace parquetfs::fs {

/// The FUSE operations of a mount that has one file. They throw Error as the real ones do.
class ModelledMount {
 public:
  struct Found {
    NodeId node;
    ReportedSize size;
  };

  virtual ~ModelledMount() = default;

  virtual Found look_up(pid_t caller) = 0;
  virtual ReportedSize get_size(NodeId node, pid_t caller, bool through_handle) = 0;
  virtual SizePolicy::Opening open(NodeId node, pid_t caller, int handle) = 0;
  /// False if it refuses the READ. One that `is_short` reaches past the end, through the page cache.
  virtual bool read(NodeId node, int handle, pid_t caller, uint64_t offset, bool is_short, bool is_read_ahead) = 0;
  virtual void flush(int handle, pid_t caller) = 0;
  virtual void release(NodeId node, int handle) = 0;
};

enum class Program { kCat, kHead, kSendfile, kSeekToEnd, kReadBeyondEnd, kStat, kLs, kTest, kSource, kAppend };

struct Scenario {
  std::vector<Program> programs;  ///< Each process is one of these, at random.
  bool old_kernel = false;        ///< Before Linux 5.16.
  bool bound = false;             ///< Some processes reach the inode without a lookup, or inherit a handle.
  bool checks_modes = false;
  bool hidden_callers = false;   ///< Some have a pid of 0.
  bool hidden_syscalls = false;  ///< The mount may not read /proc/PID/syscall.
  bool quick_view = false;       ///< `cat` reads it past the page cache while its size is not known.
  bool unmounted = false;        ///< The mount's folder is gone, and only a bind mount is left.
};

struct Outcome {
  std::string fault;  ///< "cut", "padded", "wrong size", "error" or "stuck". Empty if all was well.
  bool scanned = false;
};

using MountFactory = std::function<std::unique_ptr<ModelledMount>(Kernel&, const views::Entry&, bool checks_modes)>;

Outcome run_model(const Scenario& scenario, unsigned seed, const MountFactory& make_mount);

}  // namespace parquetfs::fs
