#include "core/write/commit/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <random>
#include <tuple>

#include "core/base/system.h"
#include "core/write/commit/work_folder.h"

namespace parquetfs::write {
namespace {

constexpr int kMostLinks = 40;
constexpr uid_t kSameOwner = -1;

void copy_access_list(const Path& from, const Path& to, const char* attribute) {
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(from.c_str(), attribute, list.data(), list.size());
  if (size < 0 && (errno == ENODATA || errno == ENOTSUP)) {
    removexattr(to.c_str(), attribute);
  } else if (size < 0 || setxattr(to.c_str(), attribute, list.data(), static_cast<size_t>(size), 0) != 0) {
    system_failure(fmt::format("{}: cannot keep its access list", from.native()));
  }
}

void make_writable(const Path& folder) {
  chmod(folder.c_str(), S_IRWXU);
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (!entry.is_symlink() && entry.is_directory()) make_writable(entry.path());
  }
}

}  // namespace

Path resolved(const Path& path) {
  Path whole = std::filesystem::absolute(path);
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code error;
    whole = std::filesystem::weakly_canonical(whole, error);
    if (error) system_failure(path.native(), error.value());
    if (!whole.has_filename()) whole = whole.parent_path();
    if (!std::filesystem::is_symlink(whole, error)) return whole;
    whole = whole.parent_path() / std::filesystem::read_symlink(whole);
  }
  system_failure(path.native(), ELOOP);
}

Path inside(const Path& folder, std::string_view name) {
  if (name.ends_with('/')) name.remove_suffix(1);
  return name.empty() ? folder : folder / name;
}

bool is_taken(const Path& path) { return inode_of(path).has_value(); }

std::optional<uint64_t> inode_of(const Path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) == 0) return status.st_ino;
  if (errno != ENOENT && errno != ENOTDIR) system_failure(path.native());
  return std::nullopt;
}

std::vector<std::string> names_in(const Path& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  while (stream) {
    errno = 0;
    const dirent* entry = readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): the stream is not shared.
    if (entry == nullptr) break;
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0 && !means_gone(errno)) system_failure(folder.native());
  return names;
}

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

bool write_all(const FileDescriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

void sync_path(const Path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // EINVAL: some network filesystems have no way, and no need, to sync a folder.
  if (!file.is_open() || (fsync(file.number()) != 0 && errno != EINVAL)) system_failure(path.native());
}

void copy_permissions(const Path& from, const Path& to) {
  struct stat status {};
  if (stat(from.c_str(), &status) != 0) system_failure(from.native());
  // Only root may give a file away, and only a group's members may give it to the group.
  std::ignore = chown(to.c_str(), kSameOwner, status.st_gid);
  std::ignore = chown(to.c_str(), status.st_uid, kSameOwner);
  copy_access_list(from, to, "system.posix_acl_access");
  copy_access_list(from, to, "system.posix_acl_default");
  if (chmod(to.c_str(), status.st_mode & ALLPERMS) != 0) system_failure(to.native());
}

void move_to_new(const Path& from, const Path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return;
  if (errno != EINVAL) system_failure(to.native());
  // NFS takes no flags, but new tables must be possible there. Its server refuses a link to a name that is taken.
  if (link(from.c_str(), to.c_str()) == 0) return remove_unless_full(from);
  if (errno == EEXIST || is_taken(to)) system_failure(to.native(), EEXIST);
  if (rename(from.c_str(), to.c_str()) != 0) system_failure(to.native());
}

bool link_to_new(const Path& from, const Path& to) {
  if (link(from.c_str(), to.c_str()) == 0) return true;
  const int code = errno;
  // A network filesystem may lose the answer to a link that it made.
  if (const std::optional<uint64_t> taken = inode_of(to)) return taken == inode_of(from);
  if (code == EEXIST) return false;
  if (code != EPERM && code != ENOSYS && code != EOPNOTSUPP) system_failure(to.native(), code);
  move_to_new(from, to);
  return true;
}

bool exchange(const Path& one, const Path& other) {
  if (renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP) system_failure(other.native());
  return false;
}

void remove_unless_full(const Path& path) {
  const auto is_done = [&] { return std::remove(path.c_str()) == 0 || errno == ENOENT || errno == ENOTEMPTY; };
  if (is_done()) return;
  const int code = errno;
  if (code == EACCES && chmod(path.parent_path().c_str(), S_IRWXU) == 0 && is_done()) return;
  system_failure(fmt::format("cannot remove {}", path.native()), code);
}

void remove_tree(const Path& folder) {
  std::error_code error;
  std::filesystem::remove_all(folder, error);
  if (error == std::errc::permission_denied) {
    make_writable(folder);
    std::filesystem::remove_all(folder, error);
  }
  if (error) system_failure(fmt::format("cannot remove {}", folder.native()), error.value());
}

namespace {

/// The names in a folder, once the work folders among them are cleared.
std::vector<std::string> settled_names(const Path& folder, const TakeNote& note, const std::stop_token& stop) {
  std::vector<std::string> names = names_in(folder);
  const auto is_work = [&](const std::string& name) {
    return is_work_name(name) && stamp_of(folder / name).value_or(Stamp()).is_folder;
  };
  if (std::ranges::none_of(names, is_work)) return names;
  for (const std::string& name : names) {
    if (!is_work(name)) continue;
    const auto served = std::ranges::find(names, Path(name), work_path);
    clear_work_folder(folder / name, served == names.end() ? folder / name : folder / *served, note, stop);
  }
  names = names_in(folder);
  if (std::ranges::any_of(names, is_work)) refused("{}: another parquetfs write is writing in it", folder.native());
  return names;
}

void add_entries(const Path& folder, const std::string& prefix, Inventory& inventory, const TakeNote& note,
                 const std::stop_token& stop) {
  for (const std::string& name : settled_names(folder, note, stop)) {
    check_stop(stop);
    const Path path = folder / name;
    const std::optional<Stamp> stamp = stamp_of(path);
    if (!stamp) continue;
    inventory.emplace(prefix + name, *stamp);
    if (stamp->is_folder) add_entries(path, prefix + name + "/", inventory, note, stop);
  }
}

std::optional<std::string> file_only_in(const Inventory& one, const Inventory& other) {
  for (const auto& [name, stamp] : one) {
    const auto twin = other.find(name);
    if (!stamp.is_folder && (twin == other.end() || twin->second != stamp)) return name;
  }
  return std::nullopt;
}

}  // namespace

int64_t modified_ns(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

std::optional<Stamp> stamp_of(const Path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) {
    if (errno == ENOENT) return std::nullopt;
    system_failure(path.native());
  }
  if (S_ISDIR(status.st_mode)) return Stamp{.is_folder = true};
  return Stamp{false, status.st_ino, static_cast<uint64_t>(status.st_size), modified_ns(status)};
}

Inventory take_inventory(const Path& folder, const TakeNote& note, const std::stop_token& stop) {
  Inventory inventory;
  add_entries(folder, "", inventory, note, stop);
  return inventory;
}

std::optional<std::string> changed_file(const Inventory& before, const Inventory& after) {
  const std::optional<std::string> added = file_only_in(after, before);
  return added ? added : file_only_in(before, after);
}

}  // namespace parquetfs::write
