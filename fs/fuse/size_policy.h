#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "fs/fuse/caller.h"
#include "fs/fuse/nodes.h"

// A view's size is known only once all of it has been rendered, but programs and the kernel ask first.
//
// THE INVARIANT: no reader's bytes depend on a race or on another process.
//
// An inode has one size for all the processes that share it, by name, bind mount, inherited descriptor, /proc/self/fd
// or overlayfs. read, sendfile, splice, copy_file_range and mmap all stop at that size, and pad with zeros up to it.
// Three rules keep it right:
//
// 1. The inode's size is never below the true one. It is the placeholder, and then the true size for good. The 0 that a
//    listing sees is kept out of the inode.
// 2. The page cache gets no padding unless the inode has the true size by the time that anyone can see the page. The
//    kernel takes the size from a short READ only since Linux 5.16, and only if no other reply changed the inode
//    meanwhile. Where that is not certain, the READ waits until the true size has been installed and read back.
// 3. A program is told anything but the true size only if it is known to have no use for it.
//
// tests/fs checks this against a model of the kernel.

namespace parquetfs::fs {

/// Stands in for a size that is not known.
inline constexpr uint64_t kPlaceholderSize = uint64_t{1} << 50;

/// What the size policy needs from the kernel.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual SizeUse size_use_of(pid_t caller) = 0;
  virtual bool reads_large_blocks(pid_t caller) = 0;
  /// Whether the caller is seen to wait in an open() that cannot change the file.
  virtual bool is_opening_to_read(pid_t caller) = 0;
  /// Whether a short READ sets its inode's size, whatever happens to other inodes.
  virtual bool heeds_short_reads() = 0;

  /// Makes the inode ignore the replies to all requests sent so far; their callers still get them. An old kernel also
  /// raises the inode's size to `larger_size`, which must exceed any that it has had. False if it cannot be done.
  virtual bool outdate_replies(NodeId node, uint64_t larger_size) = 0;
  virtual bool can_install_size() = 0;
  /// Returns once the inode has been seen to hold the node's true size, which must be known. Throws if it cannot.
  virtual void install_size(const Node& node, const std::stop_token& stop) = 0;
};

struct ReportedSize {
  uint64_t bytes = 0;
  bool exact = true;
};

/// Decides what the kernel and each program are told of the size of a file. Safe from any thread.
/// A `caller` of 0 is any thread that cannot be seen.
class SizePolicy {
 public:
  /// If the kernel `checks_modes`, it sends a GETATTR before each OPEN.
  SizePolicy(Kernel& kernel, bool checks_modes) : kernel_(kernel), checks_modes_(checks_modes) {}

  /// For LOOKUP, which never waits.
  static ReportedSize size_at_once(Node& node, pid_t caller);
  /// For GETATTR: the true size, however long it takes, unless the caller is known to have no need of it.
  /// `through_handle` is set when the kernel itself asks, as for lseek(SEEK_END).
  ReportedSize size_for(Node& node, pid_t caller, bool through_handle, const std::stop_token& stop);
  /// For SEEK_HOLE and SEEK_DATA.
  uint64_t end_for_seek(Node& node, pid_t caller, const std::stop_token& stop);

  enum class Opening {
    kCached,
    kDirect,  ///< Without the page cache.
    kAgain,   ///< Refuse with ESTALE, upon which the kernel starts the system call anew.
  };
  Opening open(Node& node, pid_t caller, const std::stop_token& stop);

  /// For a READ through the page cache that came up short: waits until it is safe to answer. If this is false, the READ
  /// must get an error, and the kernel asks again for any page that a program needs.
  bool may_answer_short_read(Node& node, pid_t caller, uint64_t offset, bool is_read_ahead,
                             const std::stop_token& stop);

 private:
  std::optional<uint64_t> made_up_size(Node& node, pid_t caller, const std::stop_token& stop);
  bool outdate_replies(Node& node) REQUIRES(node.mutex);
  void settle(Node& node, const std::stop_token& stop);

  Kernel& kernel_;
  const bool checks_modes_;
};

/// A handle on a file, from OPEN to RELEASE. Keeps its node, and so the version of the table that it was opened on.
class FileHandle {
 public:
  FileHandle(std::shared_ptr<Node> node, pid_t opener);
  ~FileHandle();
  FileHandle(const FileHandle&) = delete;
  FileHandle& operator=(const FileHandle&) = delete;

  std::vector<SharedBytes> read(pid_t caller, uint64_t offset, size_t size, const std::stop_token& stop);
  void flush(pid_t caller);

 private:
  const std::shared_ptr<Node> node_;
  const std::shared_ptr<views::ContentReader> reader_;
};

}  // namespace parquetfs::fs
