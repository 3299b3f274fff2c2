#include "core/write/commit/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iomanip>
#include <ranges>
#include <sstream>

#include "core/base/system.h"
#include "core/table/plain/hive_names.h"

namespace parquetfs::write {
namespace {

constexpr std::string_view kKeptPrefix = ".parquetfs-kept-";
constexpr std::string_view kDraft = "draft";
constexpr std::string_view kJournal = "journal";
constexpr std::string_view kFenced = "fenced";

/// Names are any bytes, which JSON cannot hold.
std::string journal_text(const Journal& journal) {
  std::ostringstream out;
  out << journal.old_inode << ' ' << journal.new_inode << ' ' << journal.kept.path.filename() << '\n';
  if (!journal.target.empty()) out << "target " << std::quoted(journal.target) << '\n';
  for (const std::string& note : journal.kept.notes) out << "note " << std::quoted(note) << '\n';
  for (const Inventory* entries : {&journal.replaced, &journal.linked}) {
    for (const auto& [name, stamp] : *entries) {
      out << (entries == &journal.linked ? "linked " : "replaced ") << std::quoted(name) << ' ' << stamp.is_folder
          << ' ' << stamp.inode << ' ' << stamp.size << ' ' << stamp.mtime_ns << '\n';
    }
  }
  out << "end\n";
  return out.str();
}

/// Another host may know the destination's parent by another path.
Journal read_journal(const Path& path, const Path& parent) {
  Journal journal;
  if (stamp_of(path).value_or(Stamp()).size == 0) return journal;
  std::ifstream in(path);
  Path kept;
  in >> journal.old_inode >> journal.new_inode >> kept;
  if (!kept.empty()) journal.kept.path = parent / kept.filename();
  std::string kind;
  for (std::string text; in >> kind && kind != "end" && in >> std::quoted(text);) {
    if (kind == "note") {
      journal.kept.notes.push_back(text);
    } else if (kind == "target") {
      journal.target = text;
    } else {
      Stamp& stamp = (kind == "linked" ? journal.linked : journal.replaced)[text];
      in >> stamp.is_folder >> stamp.inode >> stamp.size >> stamp.mtime_ns;
    }
  }
  if (kind != "end") refused("{}: cannot be read to its end", path.native());
  return journal;
}

/// Does nothing if `from` is gone.
void move_if_there(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT) system_failure(from.native());
}

/// Limits the clearing up that follows a stop. Names are counted first, so that a few large files always go.
class GracePeriod {
 public:
  explicit GracePeriod(std::stop_token stop) : stop_(std::move(stop)) {}

  /// Call before each removal. Throws once the period is over.
  void check() {
    constexpr size_t kAlwaysRemoved = 1000;
    constexpr std::chrono::seconds kLength(1);
    if (!stop_.stop_requested()) return;
    const auto now = std::chrono::steady_clock::now();
    if (removals_++ == 0) end_ = now + kLength;
    if (removals_ > kAlwaysRemoved && now > end_) fail(Fault::kCancelled, "a signal cut the clearing up short");
  }

 private:
  std::stop_token stop_;
  size_t removals_ = 0;
  std::chrono::steady_clock::time_point end_;
};

/// Leaves whatever gives trouble to remove_tree().
void remove_within(GracePeriod& grace, const Path& path) {
  grace.check();
  if (std::remove(path.c_str()) == 0 || errno != ENOTEMPTY) return;
  for (const std::string& name : names_in(path)) remove_within(grace, path / name);
  rmdir(path.c_str());
}

/// The old table, or the part of it, that a swap has left in a writer's folder.
class OldTable {
 public:
  OldTable(Path path, const Path& destination, const Journal& journal, const TakeNote& note, GracePeriod& grace)
      : path_(std::move(path)),
        destination_(destination),
        target_(inside(destination, journal.target)),
        journal_(journal),
        note_(note),
        grace_(grace) {}

  void dispose() const {
    const Path& kept = journal_.kept.path;
    if (const std::optional<Stamp> stamp = stamp_of(path_)) {
      const bool is_accounted_for = stamp->is_folder ? sweep() : is_replaced(*stamp);
      if (!kept.empty()) {
        move_if_there(path_, kept);
      } else if (!is_accounted_for) {
        const Path aside = kept_path(destination_);
        move_if_there(path_, aside);
        note_(
            fmt::format("what a write replaced at {} may hold another program's rows, so it is "
                        "kept as {}",
                        target_.native(), aside.native()));
        return sync_path(aside.parent_path());
      }
    }
    if (kept.empty() || !is_taken(kept)) return;
    std::ranges::for_each(journal_.kept.notes, note_);
    sync_path(kept.parent_path());
  }

 private:
  /// Under any name.
  bool is_replaced(const Stamp& stamp) const {
    return std::ranges::any_of(journal_.replaced, [&](const auto& entry) { return entry.second == stamp; });
  }

  /// Whether it came, or changed, between the writer's last look and the swap, or through an open folder since.
  bool is_late(const std::string& name, const Stamp& stamp) const {
    // A file that was linked is the new table's too, whatever was written to it.
    const auto linked = journal_.linked.find(name);
    if (linked != journal_.linked.end() && linked->second.inode == stamp.inode) return false;
    const auto replaced = journal_.replaced.find(name);
    if (replaced != journal_.replaced.end() && replaced->second == stamp) return false;
    return stamp.is_folder || !is_replaced(stamp);
  }

  /// Rescues what is late and, unless the table is kept, removes the rest. Returns false if it cannot tell the two
  /// apart, or the table that the latecomers belong to is gone. Nothing is removed that it has not looked at.
  bool sweep() const {
    constexpr int kMostRounds = 100;
    if (inode_of(path_) != journal_.old_inode) return false;
    for (int round = 0; round < kMostRounds; ++round) {
      const Inventory found = take_inventory(path_, note_);
      std::vector<Path> spent{path_};
      for (const auto& [name, stamp] : found) {
        const bool is_rescued = is_late(name, stamp);
        if (is_rescued && inode_of(target_) != journal_.new_inode) return false;
        if (is_rescued) rescue(name, stamp, found);
        if (!is_rescued || stamp.is_folder) spent.push_back(path_ / name);
      }
      if (!journal_.kept.path.empty()) return true;
      for (const Path& path : std::views::reverse(spent)) {
        grace_.check();
        remove_unless_full(path);
      }
      if (!is_taken(path_)) return true;
    }
    return false;
  }

  /// It counts as having come just after the swap.
  void rescue(const std::string& name, const Stamp& stamp, const Inventory& found) const {
    Path to = target_ / name;
    std::filesystem::create_directories(stamp.is_folder ? to : to.parent_path());
    if (stamp.is_folder) return sync_path(to.parent_path());
    if (!table::is_hidden_name(to.filename().native())) drop_former_name(stamp, found);
    // A newer version of a file that stayed takes its place; nothing else is replaced.
    const auto linked = journal_.linked.find(name);
    if (linked != journal_.linked.end() && !linked->second.is_folder && stamp_of(to) == linked->second) {
      move_if_there(path_ / name, to);
    }
    while (inode_of(to).value_or(stamp.inode) != stamp.inode) {
      to.replace_filename(to.stem().native() + "-late" + to.extension().native());
    }
    if (!is_taken(to)) move_to_new(path_ / name, to);
    sync_path(to.parent_path());
    if (stamp_of(path_ / name) == stamp) remove_unless_full(path_ / name);  // The new table had a link to it.
  }

  /// A file that was renamed after it was linked would be in the new table twice.
  void drop_former_name(const Stamp& stamp, const Inventory& found) const {
    for (const auto& [name, linked] : journal_.linked) {
      if (linked.inode != stamp.inode || found.contains(name)) continue;
      if (stamp_of(target_ / name) == stamp) remove_unless_full(target_ / name);
    }
  }

  Path path_;
  const Path& destination_;
  Path target_;
  const Journal& journal_;
  const TakeNote& note_;
  GracePeriod& grace_;
};

struct Times {
  int64_t birth_ns = 0;  ///< 0 if the filesystem does not record it.
  int64_t change_ns = 0;
};

Times times_of(const Path& path) {
  struct statx status {};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_CTIME, &status) != 0 && errno != ENOENT) {
    system_failure(path.native());
  }
  const auto ns = [](const statx_timestamp& time) -> int64_t { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return {(status.stx_mask & STATX_BTIME) == 0 ? 0 : ns(status.stx_btime), ns(status.stx_ctime)};
}

}  // namespace

Path kept_path(const Path& destination) {
  // No `=`, which makes even a hidden folder a partition, and no `.parquet`, which a pattern would match.
  constexpr size_t kLongestName = 64;
  std::string name = destination.filename().native().substr(0, kLongestName);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
  return destination.parent_path() / fmt::format("{}{}-{}-{}", kKeptPrefix, name, time.data(), random_name());
}

bool is_kept(std::string_view path) {
  return std::ranges::any_of(table::folder_names(path),
                             [](std::string_view name) { return name.starts_with(kKeptPrefix); });
}

Path tree_in(const Path& folder) { return folder / "tree"; }
Path staged_in(const Path& folder) { return folder / "staged"; }
Path spare_in(const Path& folder) { return folder / "spare"; }

void start_journal(const Path& folder) {
  const Path draft = folder / kDraft;
  const FileDescriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
  if (!file.is_open()) system_failure(draft.native());
}

void write_journal(const Path& folder, const Journal& journal) {
  const Path draft = folder / kDraft;
  const bool replaces = journal.old_inode != 0;
  if (replaces) {
    const FileDescriptor file(open(draft.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file.is_open() || !write_all(file, journal_text(journal)) || fdatasync(file.number()) != 0) {
      system_failure(draft.native());
    }
  }
  if (rename(draft.c_str(), (folder / kJournal).c_str()) != 0) system_failure(draft.native());
  if (replaces) sync_path(folder);
}

bool is_fenced(const Path& folder) {
  // Unlike a look at a name, an open() is not answered from a cache.
  const auto is_gone = [&](std::string_view name) {
    const FileDescriptor file(open((folder / name).c_str(), O_RDONLY | O_CLOEXEC));
    return !file.is_open() && means_gone(errno);
  };
  return (is_gone(kDraft) && is_gone(kJournal)) || is_taken(folder / kFenced);
}

void settle(const Path& folder, const Path& destination, const TakeNote& note, const std::stop_token& stop) {
  // Its writer may be about to make the draft.
  if (names_in(folder).empty()) {
    remove_unless_full(folder);
    return;
  }
  const Path fenced = folder / kFenced;
  remove_unless_full(folder / kDraft);
  move_if_there(staged_in(folder), fenced);
  const Journal journal = read_journal(folder / kJournal, destination.parent_path());
  const std::optional<uint64_t> inode = inode_of(fenced);
  GracePeriod grace(stop);
  if (journal.old_inode != 0 && inode != journal.new_inode) {
    // The swap must be on the disk before the old table leaves it.
    if (const Path parent = inside(destination, journal.target).parent_path(); is_taken(parent)) sync_path(parent);
    OldTable(inode ? fenced : spare_in(folder), destination, journal, note, grace).dispose();
  }
  remove_unless_full(folder / kJournal);
  if (stop.stop_requested()) remove_within(grace, folder);
  remove_tree(folder);
}

void settle_without_journal(const Path& folder, const Path& destination, const TakeNote& note) {
  const Path fenced = folder / kFenced;
  move_if_there(staged_in(folder), fenced);
  // It is the old table only if it is older than the write.
  const int64_t start = times_of(folder).birth_ns;
  if (!stamp_of(fenced).value_or(Stamp()).is_folder || times_of(fenced).birth_ns >= start) return;
  Journal journal{.old_inode = inode_of(fenced).value_or(0)};
  if (times_of(destination).birth_ns >= start) journal.new_inode = inode_of(destination).value_or(0);
  for (const auto& [name, stamp] : take_inventory(fenced, note)) {
    const Times times = times_of(fenced / name);
    if (stamp.is_folder || times.change_ns < start || stamp_of(destination / name) == stamp) {
      journal.replaced.emplace(name, stamp);
    } else if (times.birth_ns < start) {
      journal.new_inode = 0;  // It was moved in late, or else linked and since deleted: only the user knows.
    }
  }
  GracePeriod endless({});
  OldTable(fenced, destination, journal, note, endless).dispose();
}

}  // namespace parquetfs::write
