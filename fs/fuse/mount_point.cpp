#include "fs/fuse/mount_point.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "core/base/system.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::fs {
namespace {

bool holds_parquetfs(const std::string& folder) { return std::ranges::count(parquetfs_mounts(), folder) > 0; }

bool is_dead_mount(const std::string& folder) {
  struct statfs ignored {};
  return statfs(folder.c_str(), &ignored) != 0 && (errno == ENOTCONN || errno == ECONNABORTED);
}

bool is_empty_folder(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) system_failure("cannot mount on " + folder);
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") return false;
  }
  return true;
}

void unmount_as_user(const std::string& folder, bool lazily) {
  const char* const arguments[] = {"fusermount3", lazily ? "-uz" : "-u", "--", folder.c_str(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], nullptr, nullptr, const_cast<char**>(arguments), environ);
  if (error != 0) system_failure("cannot run fusermount3", error);
  int status = 0;
  if (waitpid(child, &status, 0) < 0 || status != 0) refused("cannot unmount {}", folder);
}

}  // namespace

std::string real_path(std::string path) {
  // With a slash at its end, the path would be looked into, and a dead mount cannot answer.
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  char resolved[PATH_MAX];
  if (realpath(path.c_str(), resolved) != nullptr) path = resolved;
  return path;
}

bool is_within(const std::string& path, const std::string& folder) {
  return (path + "/").starts_with(folder == "/" ? folder : folder + "/");
}

std::vector<std::string> parquetfs_mounts() {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  if (!table) system_failure("/proc/self/mounts");
  std::vector<std::string> folders;
  mntent mount{};
  std::string line(size_t{16} * PATH_MAX, '\0');
  while (getmntent_r(table.get(), &mount, line.data(), static_cast<int>(line.size())) != nullptr) {
    std::erase(folders, mount.mnt_dir);
    if (std::string_view(mount.mnt_type) == "fuse.parquetfs") folders.emplace_back(mount.mnt_dir);
  }
  return folders;
}

std::string dead_mount_advice(const std::string& folder) {
  return fmt::format("{} holds a dead mount, whose process has gone; remove it with `parquetfs unmount {}`",
                     views::one_line(folder), views::shell_word(folder));
}

void check_mount_point(const std::string& folder, const std::vector<std::string>& sources) {
  if (is_dead_mount(folder)) refused("{}", dead_mount_advice(folder));
  if (holds_parquetfs(folder)) refused("{} is busy: a table is already mounted there", folder);
  if (!is_empty_folder(folder)) refused("cannot mount on {}: the folder is not empty", folder);
  for (const std::string& source : sources) {
    if (is_within(folder, real_path(source))) refused("cannot mount on {}: it is inside the source {}", folder, source);
  }
  if (access("/dev/fuse", R_OK | W_OK) != 0) {
    refused("cannot use /dev/fuse: {}; `parquetfs cat` and `parquetfs ls` work without it",
            std::generic_category().message(errno));
  }
}

std::optional<dev_t> device_of(const std::string& folder) {
  struct statx status {};
  if (statx(AT_FDCWD, folder.c_str(), AT_STATX_DONT_SYNC, 0, &status) != 0) return std::nullopt;
  return makedev(status.stx_dev_major, status.stx_dev_minor);
}

void widen_read_ahead(const std::string& folder) {
  const std::optional<dev_t> device = device_of(folder);
  if (!device) return;
  const std::string setting = fmt::format("/sys/class/bdi/{}:{}/read_ahead_kb", major(*device), minor(*device));
  const int file = open(setting.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return;
  dprintf(file, "%u\n", kReadAheadBytes >> 10);
  close(file);
}

void unmount(const std::string& folder) {
  if (!holds_parquetfs(folder)) refused("{} is not a parquetfs mount", folder);
  // Programs that still have a dead mount open can get nothing more from it.
  const bool lazily = is_dead_mount(folder);
  if (umount2(folder.c_str(), UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)) == 0) return;
  if (errno == EBUSY) refused("{} is busy: a program has a file or its current folder there", folder);
  if (errno != EPERM) system_failure("cannot unmount " + folder);
  unmount_as_user(folder, lazily);
}

}  // namespace parquetfs::fs
