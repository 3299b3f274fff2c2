#include "fs/fuse/linux_kernel.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

#include "core/base/parallel.h"
#include "fs/fuse/mount_point.h"

namespace parquetfs::fs {
namespace {

/// Looks a file up until its inode has the size, and gives an errno or 0. The inode ignores a lookup's reply if a late
/// placeholder got there first.
int look_up_until_sized(const std::string& path, uint64_t size) {
  constexpr int kMostLookups = 1000;
  for (int lookups = 0; lookups < kMostLookups; ++lookups) {
    struct statx status {};
    if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_SIZE, &status) != 0) return errno;
    if (status.stx_size == size) return 0;
  }
  return EAGAIN;
}

}  // namespace

void LinuxKernel::attach(fuse_session* session, std::string folder) {
  session_ = session;
  folder_ = std::move(folder);
  device_ = device_of(folder_);
}

void LinuxKernel::set_protocol(unsigned minor_version) {
  // 7.35 came with Linux 5.16, as did commit 484ce65715b0.
  constexpr unsigned kFirstToHeedShortReads = 35;
  heeds_short_reads_ = minor_version >= kFirstToHeedShortReads;
}

SizeUse LinuxKernel::size_use_of(pid_t caller) { return fs::size_use_of(caller); }

bool LinuxKernel::reads_large_blocks(pid_t caller) { return fs::reads_large_blocks(caller); }

bool LinuxKernel::is_opening_to_read(pid_t caller) { return fs::is_opening_to_read(caller); }

bool LinuxKernel::outdate_replies(NodeId node, uint64_t larger_size) {
  // Each advances the inode's attr_version: the first since Linux 5.8, and the second in the kernels before.
  fuse_bufvec no_bytes{.count = 1};
  return fuse_lowlevel_notify_inval_inode(session_, node, -1, 0) == 0 &&
         fuse_lowlevel_notify_store(session_, node, static_cast<off_t>(larger_size), &no_bytes, {}) == 0;
}

/// A bind mount can outlive the mount that it was taken from.
bool LinuxKernel::can_install_size() { return device_ && device_of(folder_) == device_; }

void LinuxKernel::install_size(const Node& node, const std::stop_token& stop) {
  const auto outcome = std::make_shared<std::optional<int>>();
  const Lock lock(mutex_);
  for (int started = 0; started < 2 && !*outcome; ++started) {
    const auto lookup = lookups_.insert(lookups_.end(), {node.id, node.entry.content->known_size().value(), outcome});
    try {
      std::thread(&LinuxKernel::run, this, lookup).detach();
    } catch (const std::system_error& error) {
      lookups_.erase(lookup);
      *outcome = error.code().value();
    }
  }
  // A lookup of the view that holds the top folder's lock can itself be waiting for our READ, and must not for ever.
  constexpr std::chrono::seconds kPatience{20};
  lookup_ended_.wait_for(mutex_, stop, kPatience, [&]() REQUIRES(mutex_) { return outcome->has_value(); });
  check_stop(stop);
  if (const int error = outcome->value_or(ETIMEDOUT); error != 0) {
    fail(Fault::kIo, "cannot tell the kernel where the view ends, through {}: {}; open the view again", folder_,
         std::generic_category().message(error));
  }
}

void LinuxKernel::run(std::list<Lookup>::iterator lookup) {
  // If the process is killed, only the closing of the device ends this thread's wait, so it must not hold it open.
  if (unshare(CLONE_FILES) == 0) close(fuse_session_fd(session_));
  Lock lock(mutex_);
  lookup->thread = gettid();
  lock.unlock();
  const int error = look_up_until_sized(fmt::format("{}/.size-{}/view", folder_, lookup->thread), lookup->size);
  lock.lock();
  if (!*lookup->outcome) *lookup->outcome = error;
  lookups_.erase(lookup);
  lookup_ended_.notify_all();
}

/// libfuse 3.14 and Debian's headers predate FUSE_NOTIFY_PRUNE.
bool LinuxKernel::prune(std::span<const NodeId> nodes) {
  constexpr int32_t kNotifyPrune = 9;
  struct {
    fuse_out_header header;
    uint32_t count, padding;
    uint64_t spare;
  } notice{{.len = static_cast<uint32_t>(sizeof notice + nodes.size_bytes()), .error = kNotifyPrune},
           static_cast<uint32_t>(nodes.size())};
  const iovec parts[] = {{&notice, sizeof notice}, {const_cast<NodeId*>(nodes.data()), nodes.size_bytes()}};
  return writev(fuse_session_fd(session_), parts, std::size(parts)) >= 0 || errno != EINVAL;
}

void LinuxKernel::drop_name(const Node& file) {
  fuse_lowlevel_notify_inval_entry(session_, file.parent, file.name().data(), file.name().size());
}

std::optional<NodeId> LinuxKernel::sought_by(pid_t caller) {
  const Lock lock(mutex_);
  const auto lookup = std::ranges::find(lookups_, caller, &Lookup::thread);
  return caller == 0 || lookup == lookups_.end() ? std::nullopt : std::optional(lookup->node);
}

void LinuxKernel::await_lookups_of(NodeId node, const std::stop_token& stop) {
  const Lock lock(mutex_);
  lookup_ended_.wait(mutex_, stop,
                     [&]() REQUIRES(mutex_) { return std::ranges::count(lookups_, node, &Lookup::node) == 0; });
}

}  // namespace parquetfs::fs
