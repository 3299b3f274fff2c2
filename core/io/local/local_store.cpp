#include "core/io/local/local_store.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <system_error>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/system.h"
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

/// Unsigned, so that a date centuries away wraps instead of overflowing.
uint64_t nanoseconds_of(const timespec& time) {
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

/// The change time exposes a rewrite that restored the size and the modification time.
std::string version_of(const FileStatus& status) {
  if (S_ISDIR(status.st_mode)) return fmt::format("{:x}.{:x}", status.st_dev, status.st_ino);
  return fmt::format("{:x}.{:x}.{:x}.{:x}.{:x}", status.st_dev, status.st_ino, status.st_size,
                     nanoseconds_of(status.st_mtim), nanoseconds_of(status.st_ctim));
}

bool is_file_or_folder(const FileStatus& status) { return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode); }

FileInfo info_of(std::string path, const FileStatus& status) {
  const bool is_folder = S_ISDIR(status.st_mode);
  return {.path = std::move(path),
          .is_folder = is_folder,
          .size = is_folder ? 0 : static_cast<uint64_t>(status.st_size),
          .mtime_ns = static_cast<int64_t>(nanoseconds_of(status.st_mtim)),
          .version = version_of(status)};
}

/// Follows links. Sets errno if it fails.
bool look_at(const IoContext& io, int folder, const std::string& path, FileStatus& status) {
  const FileDescriptor found = open_outside_own_mount(io, folder, path, O_PATH | O_CLOEXEC);
  return found.is_open() && ::fstat(found.number(), &status) == 0;
}

DIR* open_folder(const IoContext& io, const std::string& path) {
  FileDescriptor folder = open_outside_own_mount(io, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR* stream = folder.is_open() ? ::fdopendir(folder.number()) : nullptr;
  if (stream == nullptr) fail_to("list the folder", path);
  folder.release();
  return stream;
}

class LocalFile final : public ByteSource {
 public:
  /// O_NONBLOCK does nothing to a regular file, but a FIFO that took its name would wait for a writer.
  LocalFile(const IoContext& io, FileInfo info)
      : io_(io),
        info_(std::move(info)),
        file_(open_outside_own_mount(io, AT_FDCWD, info_.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
    if (!file_.is_open() && info_.is_recorded && leads_nowhere(errno)) {
      fail_on(info_.path, Fault::kCorrupt, "the table names this file, but it is not there");
    }
    if (!file_.is_open()) fail_to("open the file", info_.path);
    info_.is_recorded ? adopt_version() : check_unchanged();
  }

  void read(uint64_t offset, std::span<char> out) override {
    while (!out.empty()) {
      io_.check_stop();
      const ssize_t size = ::pread(file_.number(), out.data(), out.size(), static_cast<off_t>(offset));
      if (size < 0 && errno == EINTR) continue;
      if (size < 0) fail_to("read the file", info_.path);
      if (size == 0) {
        check_unchanged();
        fail_on(info_.path, Fault::kCorrupt, fmt::format("the file has no byte at offset {}", offset));
      }
      offset += static_cast<uint64_t>(size);
      out = out.subspan(static_cast<size_t>(size));
    }
  }

  /// Unlinking counts as a change: it moves the change time, and so could hide a write that came before it.
  void check_unchanged() override {
    if (version_of(status()) != info_.version)
      fail_on(info_.path, Fault::kStale, "the file changed after it was listed");
  }

 private:
  FileStatus status() const {
    FileStatus found{};
    if (::fstat(file_.number(), &found) != 0) fail_to("check the file", info_.path);
    return found;
  }

  void adopt_version() {
    const FileInfo real = info_of({}, status());
    if (real.size != info_.size) {
      fail_on(info_.path, Fault::kCorrupt,
              fmt::format("it has {} bytes, but the table says {}", real.size, info_.size));
    }
    info_.version = real.version;
  }

  const IoContext io_;
  FileInfo info_;
  FileDescriptor file_;
};

class LocalFolder {
 public:
  LocalFolder(const IoContext& io, const std::string& path)
      : io_(io),
        path_(path),
        prefix_(path.ends_with('/') ? path : path + '/'),
        stream_(open_folder(io, path), ::closedir) {}

  void list(const ListQuery& query, const std::function<void(FileInfo)>& take) {
    while (const dirent* entry = next_entry()) {
      io_.check_stop();
      const std::string_view name = entry->d_name;
      if (name == "." || name == ".." || name <= query.after) continue;
      const bool is_folder = entry->d_type == DT_DIR;
      if (is_folder ? query.details != ListQuery::Details::kOfAll
                    : entry->d_type == DT_REG && query.details == ListQuery::Details::kOfNone) {
        take({.path = prefix_ + entry->d_name, .is_folder = is_folder});
      } else if (std::optional<FileInfo> info = describe(*entry)) {
        take(std::move(*info));
      }
    }
  }

 private:
  const dirent* next_entry() {
    errno = 0;
    const dirent* entry = ::readdir(stream_.get());  // NOLINT(concurrency-mt-unsafe): the stream is not shared.
    if (entry == nullptr && errno != 0) fail_to("list the folder", path_);
    return entry;
  }

  std::optional<FileInfo> describe(const dirent& entry) {
    std::string path = prefix_ + entry.d_name;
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
    return info_of(std::move(path), status);
  }

  const IoContext& io_;
  std::string path_, prefix_;
  std::unique_ptr<DIR, int (*)(DIR*)> stream_;
};

class LocalStore final : public Store {
 public:
  std::optional<FileInfo> stat(const IoContext& io, const std::string& path) override {
    FileStatus status{};
    if (!look_at(io, AT_FDCWD, path, status)) {
      if (leads_nowhere(errno) || errno == ENAMETOOLONG) return std::nullopt;
      fail_to("look at the file", path);
    }
    if (!is_file_or_folder(status)) return std::nullopt;
    return info_of(path, status);
  }

  std::vector<FileInfo> list(const IoContext& io, const std::string& folder) override {
    std::vector<FileInfo> entries;
    list_each(io, folder, {}, [&](FileInfo entry) { entries.push_back(std::move(entry)); });
    return entries;
  }

  void list_each(const IoContext& io, const std::string& folder, const ListQuery& query,
                 const std::function<void(FileInfo)>& take) override {
    LocalFolder(io, folder).list(query, take);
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
