#include "core/io/local/local_store.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <system_error>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/system.h"
#include "core/io/local/file_version.h"
#include "core/io/store.h"

namespace parquetfs::io {
namespace {

using KnownStatus = struct statx;

constexpr int kMostLinks = 40;  // As in the kernel.
constexpr dev_t kNoDevice = 0;
/// The errno for a path that leads into the mount.
constexpr int kLeadsIntoOwnMount = EDEADLK;

/// The device of the mount that this run serves. Every bind of a mount has the mount's device.
struct OwnMount {
  std::atomic<dev_t> device = kNoDevice;
};

/// What the kernel knows without asking the filesystem.
bool peek(int folder, const char* path, KnownStatus& status) {
  return ::statx(folder, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0;
}

dev_t device_of(const KnownStatus& status) { return makedev(status.stx_dev_major, status.stx_dev_minor); }

FileDescriptor failure(int code) {
  errno = code;
  return FileDescriptor(-1);
}

/// Takes the first name, or the `/` that stands for the root, off a path.
std::string take_name(std::string& path) {
  std::string name = path.substr(0, path.starts_with('/') ? 1 : path.find('/'));
  path.erase(0, path.find_first_not_of('/', name.size()));
  return name;
}

/// Fails with EXDEV, before it asks anything of another mount, if the path leaves the one that it starts on.
FileDescriptor open_on_same_mount(int start, const std::string& path, int flags) {
  const open_how how{.flags = static_cast<unsigned>(flags), .resolve = RESOLVE_NO_XDEV};
  return FileDescriptor(static_cast<int>(::syscall(SYS_openat2, start, path.c_str(), &how, sizeof how)));
}

FileDescriptor open_name_by_name(dev_t own_device, int start, std::string rest, int flags) {
  FileDescriptor reached(-1);
  for (int links = 0; links <= kMostLinks;) {
    const int folder = reached.is_open() ? reached.number() : start;
    const std::string name = take_name(rest);
    FileDescriptor next(::openat(folder, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    KnownStatus status{};
    if (!next.is_open() || !peek(next.number(), "", status)) return failure(errno);
    if (device_of(status) == own_device) return failure(kLeadsIntoOwnMount);
    if (S_ISLNK(status.stx_mode)) {
      char target[PATH_MAX];
      const ssize_t size = ::readlinkat(next.number(), "", target, sizeof target);
      if (size < 0) return failure(errno);
      rest.insert(0, rest.empty() ? "" : "/").insert(0, target, static_cast<size_t>(size));
      ++links;
    } else if (!rest.empty()) {
      reached = std::move(next);
      if (FileDescriptor file = open_on_same_mount(reached.number(), rest, flags); file.is_open()) return file;
    } else if ((flags & O_PATH) != 0) {
      return next;
    } else {
      return FileDescriptor(::openat(folder, name.c_str(), flags | O_NOFOLLOW));
    }
  }
  return failure(ELOOP);
}

/// openat(), except that it enters the run's own mount through no link or bind.
FileDescriptor open_outside_own_mount(const IoContext& io, int folder, const std::string& path, int flags) {
  io.check_stop();
  const dev_t own_device = io.runtime().shared<OwnMount>().device;
  if (own_device == kNoDevice) return FileDescriptor(::openat(folder, path.c_str(), flags));
  if (FileDescriptor file = open_on_same_mount(folder, path, flags); file.is_open()) return file;
  return open_name_by_name(own_device, folder, path, flags);
}

using FileStatus = struct stat;

bool leads_nowhere(int code) {
  return code == ENOENT || code == ENOTDIR || code == ELOOP || code == kLeadsIntoOwnMount;
}

[[noreturn]] void fail_on(const std::string& path, Fault fault, std::string cause) {
  throw Error(fault, std::move(cause)).in_file(path);
}

/// Reports errno. A path that was there a moment ago and is gone now has changed; it is not damaged.
[[noreturn]] void fail_to(std::string_view action, const std::string& path) {
  const int code = errno;
  const Fault fault = leads_nowhere(code) || code == ESTALE ? Fault::kStale
                      : code == EACCES || code == EPERM     ? Fault::kDenied
                                                            : Fault::kIo;
  fail_on(path, fault,
          fmt::format(
              "cannot {}: {}", action,
              code == kLeadsIntoOwnMount ? "it leads into the mount itself" : std::generic_category().message(code)));
}

bool is_file_or_folder(const FileStatus& status) { return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode); }

std::string folder_version(const FileStatus& status) { return fmt::format("{:x}.{:x}", status.st_dev, status.st_ino); }

/// `folder` is the tag of the folder that holds it.
FileInfo info_of(std::string path, const FileStatus& status, uint64_t folder) {
  const bool is_folder = S_ISDIR(status.st_mode);
  return {.path = std::move(path),
          .is_folder = is_folder,
          .size = is_folder ? 0 : static_cast<uint64_t>(status.st_size),
          .mtime_ns = static_cast<int64_t>(nanoseconds_of(status.st_mtim)),
          .version = is_folder ? folder_version(status) : FileVersion::of(status, folder).encode()};
}

/// A lookup can enter a folder just before a write swaps it out and empties it. The next one finds the new folder.
FileDescriptor open_despite_swap(const IoContext& io, const std::string& path, int flags) {
  FileDescriptor found = open_outside_own_mount(io, AT_FDCWD, path, flags);
  if (found.is_open() || errno != ENOENT) return found;
  return open_outside_own_mount(io, AT_FDCWD, path, flags);
}

/// Empty if the folder that holds the file cannot be read.
std::optional<uint64_t> tag_of_parent(const IoContext& io, const std::string& path) {
  const FileDescriptor folder =
      open_despite_swap(io, path.substr(0, path.rfind('/') + 1) + '.', O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  return folder.is_open() ? std::optional(folder_tag(folder.number())) : std::nullopt;
}

/// Follows links. Sets errno if it fails.
bool look_at(const IoContext& io, int folder, const std::string& path, FileStatus& status) {
  io.check_stop();
  if (io.runtime().shared<OwnMount>().device == kNoDevice) return ::fstatat(folder, path.c_str(), &status, 0) == 0;
  const FileDescriptor found = open_outside_own_mount(io, folder, path, O_PATH | O_CLOEXEC);
  return found.is_open() && ::fstat(found.number(), &status) == 0;
}

DIR* open_folder(const IoContext& io, const std::string& path) {
  FileDescriptor folder = open_despite_swap(io, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR* stream = folder.is_open() ? ::fdopendir(folder.number()) : nullptr;
  if (stream == nullptr) fail_to("list the folder", path);
  folder.release();
  return stream;
}

class LocalFile final : public ByteSource {
 public:
  /// O_NONBLOCK does nothing to a regular file, but a FIFO that took its name would wait for a writer.
  LocalFile(const IoContext& io, const FileInfo& info)
      : io_(io),
        path_(info.path),
        size_(info.size),
        file_(open_despite_swap(io, path_, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
    if (!file_.is_open() && info.is_recorded && leads_nowhere(errno)) {
      fail_on(path_, Fault::kCorrupt, "the table names this file, but it is not there");
    }
    if (!file_.is_open()) fail_to("open the file", path_);
    listed_ = info.is_recorded ? adopt_version() : FileVersion::decode(info.version).value_or(FileVersion());
    accepted_change_ = listed_.change;
    if (!info.is_recorded) check_unchanged();
  }

  void read(uint64_t offset, std::span<char> out) override {
    if (const size_t size = read_some(offset, out); size < out.size()) {
      check_unchanged();
      fail_on(path_, Fault::kCorrupt, fmt::format("the file has no byte at offset {}", offset + size));
    }
    if (out.empty() || offset + out.size() != size_) return;
    const TailDigest tail = TailDigest::of({out.data(), out.size()});
    const Lock lock(mutex_);
    unchecked_tail_ = tail;
  }

  void check_unchanged() override {
    const std::optional<TailDigest> tail = take_unchecked_tail();
    const FileStatus found = status();
    const FileVersion now = FileVersion::of(found, 0);
    // Losing the last name moves the change time, and so could hide a write that came before it.
    if (now.content != listed_.content ||
        (now.change != accepted_change_ && (found.st_nlink == 0 || !was_only_linked(found)))) {
      fail_on(path_, Fault::kStale, "the file changed after it was listed");
    }
    accepted_change_ = now.change;
    if (tail) io_.runtime().shared<VersionHistories>().add_tail(listed_, *tail);
  }

 private:
  /// Less than all only at the end of the file.
  size_t read_some(uint64_t offset, std::span<char> out) const {
    size_t done = 0;
    while (done < out.size()) {
      io_.check_stop();
      const ssize_t size = ::pread(file_.number(), &out[done], out.size() - done, static_cast<off_t>(offset + done));
      if (size == 0) break;
      if (size < 0 && errno != EINTR) fail_to("read the file", path_);
      if (size > 0) done += static_cast<size_t>(size);
    }
    return done;
  }

  FileStatus status() const {
    FileStatus found{};
    if (::fstat(file_.number(), &found) != 0) fail_to("check the file", path_);
    return found;
  }

  FileVersion adopt_version() {
    const FileStatus found = status();
    const uint64_t size = S_ISDIR(found.st_mode) ? 0 : static_cast<uint64_t>(found.st_size);
    if (size != size_)
      fail_on(path_, Fault::kCorrupt, fmt::format("it has {} bytes, but the table says {}", size, size_));
    knows_folder_ = false;
    return FileVersion::of(found, 0);
  }

  /// See file_version.h. A file that is all tail needs no links to speak for it.
  bool was_only_linked(const FileStatus& found) const {
    VersionHistories& histories = io_.runtime().shared<VersionHistories>();
    const std::optional<uint64_t> folder = knows_folder_ ? tag_of_parent(io_, path_) : 0;
    const FileVersion now = FileVersion::of(found, folder.value_or(0));
    const VersionHistory known = histories.find(listed_);
    if (known.was_rewritten) return false;
    if (now.change == known.change) return true;
    const bool is_explained = known.tail.size == size_ || (folder && now.links != known.links);
    const bool is_same = is_explained && ends_with(known.tail);
    is_same ? histories.accept(listed_, now) : histories.reject(listed_);
    return is_same;
  }

  bool ends_with(const TailDigest& tail) const {
    if (tail.size == 0) return true;
    std::string bytes(std::min<uint64_t>(tail.size, size_), '\0');
    bytes.resize(read_some(size_ - bytes.size(), bytes));
    return TailDigest::of(bytes) == tail;
  }

  std::optional<TailDigest> take_unchecked_tail() {
    const Lock lock(mutex_);
    return std::exchange(unchecked_tail_, std::nullopt);
  }

  const IoContext io_;
  const std::string path_;
  const uint64_t size_;
  const FileDescriptor file_;
  FileVersion listed_;
  bool knows_folder_ = true;
  std::atomic<uint32_t> accepted_change_ = 0;  ///< The listed one, or a later one that links explain.
  Mutex mutex_;
  std::optional<TailDigest> unchecked_tail_ GUARDED_BY(mutex_);  ///< Read, but not yet known to be of this version.
};

class LocalFolder {
 public:
  LocalFolder(const IoContext& io, const std::string& path)
      : io_(io),
        path_(path),
        prefix_(path.ends_with('/') ? path : path + '/'),
        stream_(open_folder(io, path), ::closedir) {}

  /// When a name was last added or removed, or 0 if that cannot be told.
  uint64_t modified_ns() const {
    FileStatus own{};
    return ::fstat(::dirfd(stream_.get()), &own) == 0 ? nanoseconds_of(own.st_mtim) : 0;
  }

  /// The next entry that the query asks for, if there is one.
  std::optional<FileInfo> next(const ListQuery& query) {
    while (const dirent* entry = next_entry()) {
      io_.check_stop();
      const std::string_view name = entry->d_name;
      if (name == "." || name == ".." || name <= query.after) continue;
      const bool is_folder = entry->d_type == DT_DIR;
      if (is_folder ? query.details != ListQuery::Details::kOfAll
                    : entry->d_type == DT_REG && query.details == ListQuery::Details::kOfNone) {
        return FileInfo{.path = path_of(name), .is_folder = is_folder};
      }
      if (std::optional<FileInfo> info = describe(*entry)) return info;
    }
    return std::nullopt;
  }

  /// A write empties the folder that it has swapped out, so what was read of one may lack any of its entries.
  bool was_replaced() const {
    FileStatus own{};
    FileStatus named{};
    return ::fstat(::dirfd(stream_.get()), &own) != 0 || !look_at(io_, AT_FDCWD, path_, named) ||
           own.st_dev != named.st_dev || own.st_ino != named.st_ino;
  }

 private:
  std::string path_of(std::string_view name) const {
    std::string path;
    path.reserve(prefix_.size() + name.size());
    path.append(prefix_).append(name);
    return path;
  }

  const dirent* next_entry() {
    errno = 0;
    const dirent* entry = ::readdir(stream_.get());  // NOLINT(concurrency-mt-unsafe): the stream is not shared.
    if (entry == nullptr && errno != 0) fail_to("list the folder", path_);
    return entry;
  }

  std::optional<FileInfo> describe(const dirent& entry) {
    std::string path = path_of(entry.d_name);
    FileStatus status{};
    const int folder = ::dirfd(stream_.get());
    const bool is_plain_file = entry.d_type == DT_REG &&
                               ::fstatat(folder, entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                               S_ISREG(status.st_mode);
    if (!is_plain_file && !look_at(io_, folder, entry.d_name, status)) {
      if (!leads_nowhere(errno)) fail_to("look at the file", path);
      if (errno == kLeadsIntoOwnMount) {
        log(LogLevel::kWarning, path + ": left out, since it leads into the mount itself");
      } else if (entry.d_type == DT_LNK) {
        log(LogLevel::kWarning, path + ": left out, since the link leads nowhere");
      }
      return std::nullopt;
    }
    if (!is_file_or_folder(status)) return std::nullopt;
    if (!tag_ && S_ISREG(status.st_mode)) tag_ = folder_tag(folder);
    return info_of(std::move(path), status, tag_.value_or(0));
  }

  const IoContext& io_;
  std::string path_, prefix_;
  std::unique_ptr<DIR, int (*)(DIR*)> stream_;
  std::optional<uint64_t> tag_;
};

[[noreturn]] void fail_as_replaced(const std::string& folder) {
  fail_on(folder, Fault::kStale, "the folder was replaced while it was listed");
}

struct FirstEntries {
  std::vector<FileInfo> entries;
  std::unique_ptr<LocalFolder> rest;  ///< Null if those are all.
};

/// Up to `most` entries. Starts again if the folder is replaced meanwhile.
FirstEntries list_first(const IoContext& io, const std::string& path, const ListQuery& query, size_t most) {
  constexpr int kMostTries = 10;
  for (int tries = 0; tries < kMostTries; ++tries) {
    FirstEntries first{.rest = std::make_unique<LocalFolder>(io, path)};
    while (first.entries.size() < most) {
      std::optional<FileInfo> entry = first.rest->next(query);
      if (!entry) break;
      first.entries.push_back(*std::move(entry));
    }
    if (first.rest->was_replaced()) continue;
    if (first.entries.size() < most) first.rest.reset();
    return first;
  }
  fail_as_replaced(path);
}

class LocalStore final : public Store {
 public:
  std::optional<FileInfo> stat(const IoContext& io, const std::string& path) override {
    FileStatus status{};
    const auto look = [&] { return look_at(io, AT_FDCWD, path, status); };
    // Twice, for the reason that open_despite_swap() gives.
    if (!look() && (errno != ENOENT || !look())) {
      if (leads_nowhere(errno) || errno == ENAMETOOLONG) return std::nullopt;
      fail_to("look at the file", path);
    }
    if (!is_file_or_folder(status)) return std::nullopt;
    return info_of(path, status, S_ISREG(status.st_mode) ? tag_of_parent(io, path).value_or(0) : 0);
  }

  std::vector<FileInfo> list(const IoContext& io, const std::string& folder) override {
    return list_first(io, folder, {}, SIZE_MAX).entries;
  }

  void list_each(const IoContext& io, const std::string& folder, const ListQuery& query,
                 const std::function<void(FileInfo)>& take) override {
    // What was handed over cannot be taken back, so only a folder of up to so many entries is listed again.
    // Bare names are asked of a table's metadata, which no append swaps, and which grows with every commit.
    const size_t most_held = query.details == ListQuery::Details::kOfNone ? 0 : 10'000;
    FirstEntries first = list_first(io, folder, query, most_held);
    const uint64_t modified = first.rest ? first.rest->modified_ns() : 0;
    const bool was_in_place = first.rest && !first.rest->was_replaced();
    for (FileInfo& entry : first.entries) take(std::move(entry));
    if (!first.rest) return;
    while (std::optional<FileInfo> entry = first.rest->next(query)) take(*std::move(entry));
    // One that was swapped out is still whole until its first name is removed.
    const bool is_whole = was_in_place && modified != 0 && first.rest->modified_ns() == modified;
    if (!is_whole && first.rest->was_replaced()) fail_as_replaced(folder);
  }

  std::unique_ptr<ByteSource> open(const IoContext& io, const FileInfo& file) override {
    return std::make_unique<LocalFile>(io, file);
  }
};

}  // namespace

std::shared_ptr<Store> local_store() { return std::make_shared<LocalStore>(); }

void keep_out_of_mount(Runtime& runtime, const std::string& folder) {
  KnownStatus status{};
  if (!peek(AT_FDCWD, folder.c_str(), status)) system_failure(folder);
  runtime.shared<OwnMount>().device = device_of(status);
}

}  // namespace parquetfs::io
