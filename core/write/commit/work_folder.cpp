#include "core/write/commit/work_folder.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <ranges>

#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/table/plain/hive_names.h"

namespace parquetfs::write {
namespace {

constexpr std::string_view kWorkPrefix = ".parquetfs-write-";
constexpr std::string_view kWriterPrefix = "writer-";

constexpr std::chrono::milliseconds kHeartbeat(500);
/// Longer than sshfs remembers a time.
constexpr std::chrono::seconds kLease(30);
/// However old the last heartbeat looks: clocks disagree, and some filesystems count in steps of two seconds.
constexpr std::chrono::seconds kShortestWatch(3);

[[noreturn]] void refuse_second_writer(const Path& destination, std::string_view where = "") {
  refused("{}: another parquetfs write is writing it{}", destination.native(), where);
}

/// A work folder that no one else on this mount has locked.
struct LockedFolder {
  FileDescriptor descriptor{-1};  ///< Not open if the folder is gone.
  /// Starts the names of the writers whose locks this lock would have met. Empty if the filesystem has no locks.
  std::optional<std::string> neighbours;
};

LockedFolder lock_folder(const Path& path, const Path& destination) {
  FileDescriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (!folder.is_open() || fstat(folder.number(), &status) != 0) {
    if (means_gone(errno)) return {};
    system_failure(fmt::format("cannot lock {}", path.native()));
  }
  const bool is_locked = flock(folder.number(), LOCK_EX | LOCK_NB) == 0;
  if (!is_locked && errno == EWOULDBLOCK) refuse_second_writer(destination);
  if (inode_of(path) != status.st_ino) return {};
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  if (!is_locked || boot.empty()) return {std::move(folder)};
  return {std::move(folder), fmt::format("{}{:016x}-", kWriterPrefix, XXH64(boot.data(), boot.size(), status.st_dev))};
}

bool is_on_shared_filesystem(const FileDescriptor& folder) {
  constexpr uint32_t kLustre = 0x0BD00BD0;
  constexpr uint32_t kGpfs = 0x47504653;
  static constexpr auto kShared =
      std::to_array<uint32_t>({NFS_SUPER_MAGIC, FUSE_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC,
                               V9FS_MAGIC, AFS_FS_MAGIC, kLustre, kGpfs});
  struct statfs status {};
  return fstatfs(folder.number(), &status) != 0 ||
         std::ranges::count(kShared, static_cast<uint32_t>(status.f_type)) > 0;
}

/// When a writer last touched its folder, or nothing if that is gone. Opening it makes NFS ask the server.
std::optional<int64_t> last_heartbeat(const Path& folder) {
  const FileDescriptor opened(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (opened.is_open() && fstat(opened.number(), &status) == 0) return modified_ns(status);
  if (!means_gone(errno)) system_failure(folder.native());
  return std::nullopt;
}

/// The first release has no heartbeat, but its files grow.
std::optional<int64_t> last_change_below(const Path& folder) {
  std::optional<int64_t> last = last_heartbeat(folder);
  for (const std::string& name : names_in(folder)) {
    const Stamp stamp = stamp_of(folder / name).value_or(Stamp());
    last = std::max(last, stamp.is_folder ? last_change_below(folder / name) : stamp.mtime_ns);
  }
  return last;
}

/// Returns once a writer has ended or its lease has. Throws at a sign of life.
void outwait(const std::function<std::optional<int64_t>()>& last_sign, const Path& destination, const TakeNote& note,
             const std::stop_token& stop) {
  const std::optional<int64_t> first = last_sign();
  // Counts its own sleeps: if the server was away, the other writer could give no sign either.
  for (std::chrono::milliseconds watched(0); first && watched < kLease; watched += kHeartbeat) {
    const auto silence = std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(*first);
    if (watched >= kShortestWatch && silence >= kLease) return;
    if (watched == kShortestWatch) {
      note(fmt::format("a write to {} from another host or mount seems to have died; waiting up to {} s to be sure",
                       destination.native(), kLease.count()));
    }
    sleep_for(kHeartbeat, stop);
    check_stop(stop);
    const std::optional<int64_t> last = last_sign();
    if (!last) return;
    if (last != first) refuse_second_writer(destination, ", from another host or mount");
  }
}

std::jthread start_heartbeat(const Path& folder) {
  return std::jthread([folder](const std::stop_token& stop) {
    for (sleep_for(kHeartbeat, stop); !stop.stop_requested(); sleep_for(kHeartbeat, stop)) {
      utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
    }
  });
}

}  // namespace

WorkFolder::WorkFolder(Path destination, TakeNote note)
    : destination_(std::move(destination)), shared_(work_path(destination_)), note_(std::move(note)) {}

WorkFolder::~WorkFolder() {
  const Lock held(mutex_);
  remove();
}

void WorkFolder::acquire() {
  constexpr int kMostTries = 100;
  for (int tries = 0; !try_to_own(); ++tries) {
    if (tries == kMostTries) refuse_second_writer(destination_);
    std::this_thread::sleep_for(std::chrono::milliseconds(tries));
    clear_work_folder(shared_, destination_, note_, stop());
  }
  heartbeat_ = start_heartbeat(path_);
}

void WorkFolder::exclude_table_writers() const {
  const auto is_in_table = [&](const Path& part) {
    return table::parse_partition_name(part.filename().native()) ||
           (part == destination_ && part.extension() == ".parquet");
  };
  for (Path part = destination_; is_in_table(part); part = part.parent_path()) {
    const Path table = part.parent_path();
    if (is_taken(work_path(table))) clear_work_folder(work_path(table), table, note_, stop());
  }
}

void WorkFolder::exclude_part_writers(std::string_view part) const {
  for (Path path = inside(destination_, part); path != destination_; path = path.parent_path()) {
    if (is_taken(work_path(path))) clear_work_folder(work_path(path), path, note_, stop());
  }
}

void WorkFolder::make_parents() {
  Path parent;
  for (const Path& name : destination_.parent_path()) {
    parent /= name;
    if (is_taken(parent)) continue;
    if (mkdir(parent.c_str(), ACCESSPERMS) == 0) {
      made_parents_.push_back(parent);
    } else if (errno != EEXIST) {
      system_failure(fmt::format("cannot make {}", parent.native()));
    }
  }
}

bool WorkFolder::try_to_own() {
  const Lock held(mutex_);
  const auto fail_to_stage = [&] {
    system_failure(
        fmt::format("{}: cannot stage the write in {}", destination_.native(), shared_.parent_path().native()));
  };
  make_parents();
  if (mkdir(shared_.c_str(), ACCESSPERMS) != 0) {
    if (errno != EEXIST) fail_to_stage();
    return false;
  }
  // While it is empty, another writer may take it for litter, and make its own.
  LockedFolder locked = lock_folder(shared_, destination_);
  if (!locked.descriptor.is_open()) return false;
  const Path own = shared_ / (locked.neighbours.value_or(std::string(kWriterPrefix)) + random_name());
  if (mkdir(own.c_str(), ACCESSPERMS) != 0) {
    if (!means_gone(errno)) fail_to_stage();
    return false;
  }
  path_ = own;
  if (names_in(shared_).size() > 1) {
    remove_unless_full(std::exchange(path_, {}));
    return false;
  }
  lock_ = std::move(locked.descriptor);
  start_journal(path_);
  return true;
}

void WorkFolder::publish(Journal journal, const std::function<void()>& swap) {
  journal.new_inode = inode_of(staged()).value_or(0);
  write_journal(path_, journal);
  const Path target = inside(destination_, journal.target);
  check_stop(stop());
  try {
    swap();
  } catch (const Error&) {
    // A network filesystem may lose the answer to a rename that it made.
    if (inode_of(target) != journal.new_inode || is_fenced(path_)) throw;
  }
  changed_folder_ = target.parent_path();
}

void WorkFolder::refuse_if_taken_over() const {
  if (path_.empty() || !is_fenced(path_)) return;
  refused("{}: another parquetfs write took this one for dead, and cleared its files; nothing was written",
          destination_.native());
}

void WorkFolder::remove() noexcept {
  if (std::exchange(is_removed_, true)) return;
  try {
    if (is_published()) {
      sync_path(changed_folder_);
      for (const Path& parent : made_parents_) sync_path(parent.parent_path());
    }
    if (!path_.empty()) settle(path_, destination_, note_, stop());
  } catch (const std::exception& error) {
    note_(is_published() ? fmt::format("{} has the new rows, so do not repeat the write, but syncing or clearing up "
                                       "failed: {}; the next write to it finishes what is left in {}",
                                       destination_.native(), error.what(), shared_.native())
                         : fmt::format("{}; the next write to {} clears up", error.what(), destination_.native()));
  }
  rmdir(shared_.c_str());
  lock_ = FileDescriptor(-1);
  for (const Path& parent : std::views::reverse(made_parents_)) rmdir(parent.c_str());
}

/// Not the destination's own name, which may be too long, or hold the `=` that makes even a hidden folder a partition.
Path work_path(const Path& destination) {
  const std::string name = destination.filename();
  return destination.parent_path() / fmt::format("{}{:016x}", kWorkPrefix, XXH64(name.data(), name.size(), 0));
}

bool is_work_name(std::string_view name) { return name.starts_with(kWorkPrefix); }

void clear_work_folder(const Path& folder, const Path& destination, const TakeNote& note, const std::stop_token& stop) {
  const LockedFolder locked = lock_folder(folder, destination);
  if (!locked.descriptor.is_open()) return;
  const auto is_writer = [](const std::string& name) { return name.starts_with(kWriterPrefix); };
  const std::vector<std::string> names = names_in(folder);
  for (const std::string& name : names) {
    if (!is_writer(name)) continue;
    if (!locked.neighbours || !name.starts_with(*locked.neighbours)) {
      outwait([&] { return last_heartbeat(folder / name); }, destination, note, stop);
    }
    settle(folder / name, destination, note);
  }
  // The first release works in the folder itself, and does not say where it runs.
  if (!std::ranges::all_of(names, is_writer)) {
    if (is_on_shared_filesystem(locked.descriptor))
      outwait([&] { return last_change_below(folder); }, destination, note, stop);
    settle_without_journal(folder, destination, note);
    for (const std::string& name : names_in(folder)) {
      if (!is_writer(name)) remove_tree(folder / name);
    }
  }
  remove_unless_full(folder);
}

}  // namespace parquetfs::write
