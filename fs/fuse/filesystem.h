#pragma once

#include <fuse_lowlevel.h>

#include <exception>
#include <stop_token>
#include <string_view>

#include "fs/fuse/findings.h"
#include "fs/fuse/linux_kernel.h"
#include "fs/fuse/mount_point.h"
#include "fs/fuse/nodes.h"
#include "fs/fuse/recent_lookups.h"
#include "fs/fuse/requests.h"
#include "fs/fuse/size_policy.h"
#include "views/tree/tree.h"

// Each request gets a worker thread (session.h), which runs one operation (operations.h) against the Tree. Nodes maps
// the kernel's inode numbers to paths, and to one version of each file, which only open files and RecentLookups keep
// in memory. Requests lets a caller that has left stop its work. SizePolicy decides what anyone is told of a size that
// is not yet known, with the help of LinuxKernel. `parquetfs why` asks for findings (findings.h).

namespace parquetfs::fs {

/// What the operations of one mount share.
struct Filesystem {
  Filesystem(views::Tree& shown, Sizes when, views::Listed names, bool allow_other)
      : tree(shown), sizes(when), listed(names), kernel_checks_modes(allow_other) {}

  /// Reports a failure at `path`, unless it is only that the caller left, and gives its errno. It becomes the latest
  /// failure of `user`, if there is one.
  int report(std::string_view path, std::optional<uid_t> user, const std::exception_ptr& failure) noexcept;

  /// Until `stop`: lets go of old versions, keeps the nodes few, and gives memory back whenever the mount goes idle.
  void run_maintenance(Runtime& runtime, const std::stop_token& stop);

  views::Tree& tree;
  const Sizes sizes;
  const views::Listed listed;
  /// If so, it sends no ACCESS, but a GETATTR before it opens a file or passes through a folder.
  const bool kernel_checks_modes;
  Nodes nodes;
  RecentLookups recent_lookups;
  Requests requests;
  LatestFindings latest;
  LinuxKernel kernel;
  std::atomic<bool> is_answering_init = false;
  SizePolicy size_policy{kernel, kernel_checks_modes};
};

}  // namespace parquetfs::fs
