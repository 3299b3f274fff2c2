#include "fs/fuse/operations.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "fs/fuse/caller.h"
#include "fs/fuse/filesystem.h"
#include "fs/fuse/mount_point.h"
#include "fs/fuse/size_policy.h"

namespace parquetfs::fs {
namespace {

/// One request, as its operation sees it.
struct Call {
  Filesystem& fs;
  const std::shared_ptr<Node> node;
  pid_t caller;
  uid_t user;
  const Requests::Pending& pending;
  std::stop_token stop = pending.stop_token();
};

Filesystem& filesystem_of(fuse_req_t request) { return *static_cast<Filesystem*>(fuse_req_userdata(request)); }

struct CallDetails {
  const char* child = nullptr;          ///< The name that is looked up.
  const void* read_ahead_of = nullptr;  ///< See Requests::Pending.
};

/// Runs `operation(call)`, which replies or throws. The one place where an exception becomes an errno.
template <typename Operation>
void answer(fuse_req_t request, NodeId id, const Operation& operation, CallDetails details = {}) {
  Filesystem& fs = filesystem_of(request);
  const pid_t caller = fuse_req_ctx(request)->pid;
  const uid_t user = fuse_req_ctx(request)->uid;
  // The store keeps out of the mount, but another filesystem, such as an overlay, can still lead back here.
  if (is_own_thread(caller) && !fs.kernel.sought_by(caller)) return void(fuse_reply_err(request, ENOENT));
  const Requests::Pending pending(fs.requests, request, id, details.read_ahead_of);
  std::string path;
  try {
    const Call call{fs, fs.nodes.at(id), caller, user, pending};
    path = details.child != nullptr ? call.node->path_of(details.child) : call.node->path;
    operation(call);
  } catch (...) {
    const bool was_meant = details.child == nullptr || !is_probe(details.child);
    pending.reply(fuse_reply_err,
                  fs.report(path, was_meant ? std::optional(user) : std::nullopt, std::current_exception()));
  }
}

/// What OPEN or OPENDIR left with the kernel. A request that was abandoned may outlast the RELEASE, so it takes a share
/// before it is listed.
template <typename Handle>
std::shared_ptr<Handle>& handle_of(const fuse_file_info* info) {
  return *reinterpret_cast<std::shared_ptr<Handle>*>(info->fh);
}

/// Leaves `handle` with the kernel, which gives it back in RELEASE or RELEASEDIR.
template <typename Handle>
void reply_with_handle(const Call& call, fuse_file_info* info, std::shared_ptr<Handle> handle) {
  info->fh = reinterpret_cast<uint64_t>(new std::shared_ptr(std::move(handle)));
  if (!call.pending.reply(fuse_reply_open, info)) delete &handle_of<Handle>(info);
}

template <typename Handle>
void release_handle(fuse_req_t request, fuse_ino_t /*id*/, fuse_file_info* info) {
  delete &handle_of<Handle>(info);
  fuse_reply_err(request, 0);
}

/// Holds the version that the call's file shows. If that has gone, it gives null and replies ESTALE, upon which the
/// kernel looks the name up again. That is no failure, unless the caller comes back to the same node, as it does
/// through a bind mount of the file itself.
views::HeldSpec hold_version(const Call& call) {
  if (views::HeldSpec spec = call.node->entry.content->find_spec(call.stop)) return spec;
  if (call.node->turned_away.exchange(call.caller) == call.caller && call.caller != 0) {
    fail(Fault::kStale, "the table has changed since this view was looked up; name the view again");
  }
  call.pending.reply(fuse_reply_err, ESTALE);
  return nullptr;
}

/// The kernel's default of 12 would let two slow views hold up the read-ahead of all the others.
constexpr unsigned kMostBackgroundReads = 1024;

void on_init(void* filesystem, fuse_conn_info* connection) {
  Filesystem& fs = *static_cast<Filesystem*>(filesystem);
  fs.kernel.set_protocol(connection->proto_minor);
  fs.is_answering_init = true;
  // A node's size changes while its bytes do not, so its cached pages must survive that.
  connection->want |= connection->capable & FUSE_CAP_EXPLICIT_INVAL_DATA;
  connection->want &= ~FUSE_CAP_AUTO_INVAL_DATA;
  // One after another, the parts of an O_DIRECT read stop at the first that is short.
  connection->want &= ~FUSE_CAP_ASYNC_DIO;
  connection->max_readahead = kReadAheadBytes;
  connection->max_background = kMostBackgroundReads;
}

void on_open(fuse_req_t request, fuse_ino_t id, fuse_file_info* info) {
  answer(request, id, [&](const Call& call) {
    const views::HeldSpec version = hold_version(call);
    if (!version) return;
    call.node->entry.content->check(call.stop);
    const SizePolicy::Opening opening = call.fs.size_policy.open(*call.node, call.caller, call.stop);
    if (opening == SizePolicy::Opening::kAgain) return void(call.pending.reply(fuse_reply_err, ESTALE));
    info->keep_cache = 1;
    info->direct_io = opening == SizePolicy::Opening::kDirect;
    call.fs.recent_lookups.end(call.caller, id);
    // Not at the lookup, which a prompt repeats for its folder after every command.
    if (const auto& notes = call.node->entry.notes; !notes.empty())
      call.fs.latest.set(call.user, {.path = call.node->path, .notes = notes});
    reply_with_handle(call, info, std::make_shared<FileHandle>(call.node, call.caller));
  });
}

size_t total_size(const std::vector<SharedBytes>& pieces) {
  size_t total = 0;
  for (const SharedBytes& piece : pieces) total += piece.view.size();
  return total;
}

/// The kernel copies straight from the rendered segments, unless there are more than one call can name.
void reply_with_bytes(const Call& call, const std::vector<SharedBytes>& pieces) {
  if (pieces.size() < IOV_MAX) {
    std::vector<iovec> vectors;
    vectors.reserve(pieces.size());
    for (const SharedBytes& piece : pieces)
      vectors.push_back({const_cast<char*>(piece.view.data()), piece.view.size()});
    call.pending.reply(fuse_reply_iov, vectors.data(), static_cast<int>(vectors.size()));
  } else {
    std::string joined;
    for (const SharedBytes& piece : pieces) joined += piece.view;
    call.pending.reply(fuse_reply_buf, joined.data(), joined.size());
  }
}

void on_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t position, fuse_file_info* info) {
  const auto file = handle_of<FileHandle>(info);
  const auto offset = static_cast<uint64_t>(position);
  // Only a READ that bypasses the page cache names an owner. O_DIRECT proves nothing: after a short direct read, the
  // kernel tries for the rest through the cache.
  const bool direct = info->lock_owner != 0;
  // When read-ahead fails, the kernel asks for the one page that a program waits for. Only that error reaches it.
  const bool is_read_ahead = !direct && size > static_cast<size_t>(getpagesize());
  const auto read = [&](const Call& call) {
    const std::vector<SharedBytes> pieces = file->read(call.caller, offset, size, call.stop);
    if (direct || total_size(pieces) == size ||
        call.fs.size_policy.may_answer_short_read(*call.node, call.caller, offset, is_read_ahead, call.stop)) {
      return reply_with_bytes(call, pieces);
    }
    call.pending.reply(fuse_reply_err, EIO);
  };
  answer(request, id, read, {.read_ahead_of = is_read_ahead ? file.get() : nullptr});
}

/// All that a killed reader sends: RELEASE waits for its READs. A duplicate of the descriptor may still read on.
void on_flush(fuse_req_t request, fuse_ino_t id, fuse_file_info* info) {
  const auto file = handle_of<FileHandle>(info);
  answer(request, id, [&](const Call& call) {
    call.fs.requests.stop_read_ahead(file.get());
    file->flush(call.caller);
    call.fs.kernel.await_lookups_of(id, call.stop);
    call.pending.reply(fuse_reply_err, 0);
  });
}

/// Only SEEK_DATA and SEEK_HOLE come here. A view has no holes.
void on_lseek(fuse_req_t request, fuse_ino_t id, off_t offset, int whence, fuse_file_info* /*info*/) {
  answer(request, id, [&](const Call& call) {
    const auto end = static_cast<off_t>(call.fs.size_policy.end_for_seek(*call.node, call.caller, call.stop));
    if (offset < 0 || offset >= end) {
      call.pending.reply(fuse_reply_err, ENXIO);
    } else {
      call.pending.reply(fuse_reply_lseek, whence == SEEK_HOLE ? end : offset);
    }
  });
}

constexpr blksize_t kPreferredReadBytes = 1 << 20;
/// How long the kernel may keep an exact size: the bytes behind a node never change.
constexpr double kForever = 1e9;

double fresh_seconds(const views::Entry& entry) { return std::chrono::duration<double>(entry.fresh_for).count(); }

/// The same for every node of one path, and never 0, which would hide a name from listings.
ino_t inode_number(std::string_view path) {
  return path.empty() ? Nodes::kRoot : (std::hash<std::string_view>{}(path) >> 1) + Nodes::kRoot + 1;
}

mode_t mode_of(const Node& node, views::ReadAccess access) {
  mode_t users = S_IRWXU;
  if (access.of != views::ReadAccess::Of::kNobody) users |= S_IRWXG;
  if (access.of == views::ReadAccess::Of::kEveryone) users |= S_IRWXO;
  return node.is_folder() ? S_IFDIR | (0555 & users) : S_IFREG | (0444 & users);
}

struct stat attributes_of(const Node& node, const views::Entry& entry, ReportedSize size) {
  static const uid_t owner = getuid();
  static const gid_t group = getgid();
  const std::chrono::nanoseconds mtime(entry.mtime_ns);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(mtime);
  struct stat status {};
  status.st_ino = inode_number(node.path);
  status.st_mode = mode_of(node, entry.access);
  status.st_nlink = 1;  // For a folder: the number of its subfolders is not known.
  status.st_uid = owner;
  status.st_gid = entry.access.of == views::ReadAccess::Of::kGroup ? entry.access.group : group;
  status.st_size = static_cast<off_t>(size.bytes);
  status.st_blksize = kPreferredReadBytes;
  status.st_blocks = (status.st_size + S_BLKSIZE - 1) / S_BLKSIZE;  // With fewer, cp and tar would look for holes.
  status.st_atim = status.st_ctim = status.st_mtim = {seconds.count(), (mtime - seconds).count()};
  return status;
}

/// Leads a thread of LinuxKernel::install_size() through a folder of its own to the node that it seeks.
void reply_with_way_to(NodeId sought, const Call& call, const char* name) {
  Nodes& nodes = call.fs.nodes;
  const std::shared_ptr<Node> node =
      call.node->id == Nodes::kRoot ? nodes.look_up(Nodes::kRoot, name, {}) : nodes.look_up_again(sought);
  const fuse_entry_param reply{.ino = node->id,
                               .attr = attributes_of(*node, node->entry, SizePolicy::size_at_once(*node, call.caller)),
                               .attr_timeout = kForever};
  if (!call.pending.reply(fuse_reply_entry, &reply)) nodes.forget(node->id, 1);
}

void on_lookup(fuse_req_t request, fuse_ino_t parent, const char* name) {
  const auto look_up = [&](const Call& call) {
    if (const auto sought = call.fs.kernel.sought_by(call.caller)) return reply_with_way_to(*sought, call, name);
    const std::string path = call.node->path_of(name);
    const views::Entry entry = call.fs.tree.resolve(path, call.stop);
    const bool sizes_now = entry.content && call.fs.sizes == Sizes::kExact;
    if (sizes_now && !call.fs.nodes.has_shared(path, entry)) entry.content->size(call.stop);
    const std::shared_ptr<Node> node = call.fs.nodes.look_up(parent, path, entry);
    if (entry.spec) call.fs.recent_lookups.add(call.caller, node->id, entry.spec);
    const ReportedSize size = SizePolicy::size_at_once(*node, call.caller);
    const bool lasts = node->is_folder() || (size.exact && !entry.version.empty());
    const fuse_entry_param reply{
        .ino = node->id,
        .attr = attributes_of(*node, node->is_folder() ? entry : node->entry, size),
        // A folder's filters are checked only in GETATTR, so stat() must get that far.
        .attr_timeout = size.exact && !node->is_folder() ? kForever : 0,
        .entry_timeout = lasts ? fresh_seconds(entry) : 0,
    };
    if (!call.pending.reply(fuse_reply_entry, &reply)) call.fs.nodes.forget(node->id, 1);
  };
  answer(request, parent, look_up, {.child = name});
}

void on_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups) {
  filesystem_of(request).nodes.forget(id, lookups);
  fuse_reply_none(request);
}

void on_forget_many(fuse_req_t request, size_t count, fuse_forget_data* forgotten) {
  Nodes& nodes = filesystem_of(request).nodes;
  for (const fuse_forget_data& one : std::span(forgotten, count)) nodes.forget(one.ino, one.nlookup);
  fuse_reply_none(request);
}

void reply_with_folder_attributes(const Call& call) {
  const views::Entry entry = call.fs.tree.resolve(call.node->path, call.stop);
  if (entry.content) fail(Fault::kStale, "the folder has become a file");
  call.fs.tree.check_folder(call.node->path, call.stop);
  const struct stat status = attributes_of(*call.node, entry, {});
  call.pending.reply(fuse_reply_attr, &status, fresh_seconds(entry));
}

void on_getattr(fuse_req_t request, fuse_ino_t id, fuse_file_info* handle) {
  answer(request, id, [&](const Call& call) {
    if (call.node->is_folder()) return reply_with_folder_attributes(call);
    const bool is_sized = call.node->entry.content->known_size().has_value();
    const views::HeldSpec version = is_sized ? nullptr : hold_version(call);
    if (!is_sized && !version) return;
    const ReportedSize size = call.fs.size_policy.size_for(*call.node, call.caller, handle != nullptr, call.stop);
    if (!call.fs.kernel_checks_modes) call.fs.recent_lookups.end(call.caller, id);
    const struct stat status = attributes_of(*call.node, call.node->entry, size);
    call.pending.reply(fuse_reply_attr, &status, size.exact ? kForever : 0);
  });
}

/// Also sent for chdir(). The kernel refuses writing by itself.
void on_access(fuse_req_t request, fuse_ino_t id, int wanted) {
  answer(request, id, [&](const Call& call) {
    const bool executes = (wanted & X_OK) != 0;
    if (call.node->is_folder()) {
      call.fs.tree.check_folder(call.node->path, call.stop);
    } else {
      const views::HeldSpec version = hold_version(call);
      if (!version) return;
      call.node->entry.content->check(call.stop);
      call.fs.recent_lookups.end(call.caller, id);
    }
    call.pending.reply(fuse_reply_err, executes && !call.node->is_folder() ? EACCES : 0);
  });
}

/// A folder's names as they were when it was opened, so that offsets into them hold. Null after kOpenToAsk.
using OpenFolder = std::vector<views::ListedName>;

void on_opendir(fuse_req_t request, fuse_ino_t id, fuse_file_info* info) {
  answer(request, id, [&](const Call& call) {
    if ((info->flags & kOpenToAsk) == kOpenToAsk) return reply_with_handle<OpenFolder>(call, info, nullptr);
    call.fs.tree.check_folder(call.node->path, call.stop);
    auto names = std::make_shared<OpenFolder>(call.fs.tree.list(call.node->path, call.fs.listed, call.stop));
    names->insert(names->begin(), {{".", true}, {"..", true}});
    reply_with_handle(call, info, std::move(names));
  });
}

std::string listed_path(const Call& call, const std::string& name) {
  if (name == ".") return call.node->path;
  if (name != "..") return call.node->path_of(name);
  const size_t slash = call.node->path.rfind('/');
  return call.node->path.substr(0, slash == std::string::npos ? 0 : slash);
}

void on_readdir(fuse_req_t request, fuse_ino_t id, size_t room, off_t offset, fuse_file_info* info) {
  const auto folder = handle_of<OpenFolder>(info);
  if (!folder) return void(fuse_reply_err(request, EBADF));
  answer(request, id, [&](const Call& call) {
    const OpenFolder& names = *folder;
    std::string reply(room, '\0');
    size_t used = 0;
    for (auto i = static_cast<size_t>(offset); i < names.size(); ++i) {
      struct stat status {};
      status.st_ino = inode_number(listed_path(call, names[i].name));
      status.st_mode = names[i].is_folder ? S_IFDIR : S_IFREG;
      const size_t needed = fuse_add_direntry(request, reply.data() + used, room - used, names[i].name.c_str(), &status,
                                              static_cast<off_t>(i + 1));
      if (needed > room - used) break;
      used += needed;
    }
    call.pending.reply(fuse_reply_buf, reply.data(), used);
  });
}

User user_of(fuse_req_t request) {
  User user{.id = fuse_req_ctx(request)->uid, .groups = std::vector<gid_t>(NGROUPS_MAX)};
  const int count = fuse_req_getgroups(request, NGROUPS_MAX, user.groups.data());
  user.groups.resize(static_cast<size_t>(std::clamp(count, 0, NGROUPS_MAX)));
  user.groups.push_back(fuse_req_ctx(request)->gid);
  return user;
}

/// Answers `parquetfs why`. Its paths start from the folder that is asked, which a bind mount may have made a root.
void on_ioctl(fuse_req_t request, fuse_ino_t id, unsigned question, void* /*address*/, fuse_file_info* /*info*/,
              unsigned flags, const void* input, size_t input_size, size_t /*output_size*/) {
  const bool is_known = question == kAskOfPath || question == kAskForLatest;
  if (!is_known || (flags & FUSE_IOCTL_DIR) == 0) return void(fuse_reply_err(request, ENOTTY));
  const User user = user_of(request);
  answer(request, id, [&](const Call& call) {
    const std::string folder = call.node->path_of("");
    Finding finding;
    if (question == kAskOfPath) {
      const std::string path = decode_finding({static_cast<const char*>(input), input_size}).path;
      finding = diagnose(call.fs.tree, folder + path, user, call.stop);
    } else if (Finding latest = call.fs.latest.of(user.id); latest.path.starts_with(folder)) {
      finding = as_told_to(user, call.fs.tree, std::move(latest), call.stop);
    }
    finding.path.erase(0, folder.size());
    const FindingBytes bytes = encode_finding(finding);
    call.pending.reply(fuse_reply_ioctl, 0, bytes.data(), bytes.size());
  });
}

void on_statfs(fuse_req_t request, fuse_ino_t /*id*/) {
  // `df` hides a filesystem of no blocks, and monitors take one with no free block for a full disk.
  const struct statvfs one_free_block = {.f_bsize = kPreferredReadBytes,
                                         .f_frsize = S_BLKSIZE,
                                         .f_blocks = 1,
                                         .f_bfree = 1,
                                         .f_bavail = 1,
                                         .f_namemax = NAME_MAX};
  fuse_reply_statfs(request, &one_free_block);
}

}  // namespace

fuse_lowlevel_ops filesystem_operations() {
  fuse_lowlevel_ops operations{};
  operations.lookup = on_lookup;
  operations.forget = on_forget;
  operations.forget_multi = on_forget_many;
  operations.getattr = on_getattr;
  operations.access = on_access;
  operations.opendir = on_opendir;
  operations.readdir = on_readdir;
  operations.releasedir = release_handle<OpenFolder>;
  operations.ioctl = on_ioctl;
  operations.statfs = on_statfs;
  operations.init = on_init;
  operations.open = on_open;
  operations.read = on_read;
  operations.flush = on_flush;
  operations.lseek = on_lseek;
  operations.release = release_handle<FileHandle>;
  return operations;
}

}  // namespace parquetfs::fs
