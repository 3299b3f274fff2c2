// New files are made in the work folder, in a tree of folders like the destination's. The commit then changes the table
// in one step, which is the smallest that will do:
//
//   one new file                      a link
//   one new folder and what it holds  a rename
//   one file that is rewritten        a swap of that file
//   anything else                     a swap of the smallest folder that holds every change. The new folder has hard
//                                     links to the files that stay

#include "core/write/commit/staging.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/io/local/file_version.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/sources.h"
#include "core/table/snapshot.h"
#include "core/write/commit/partition_folders.h"

namespace parquetfs::write {
namespace {

/// The disk starts on this much while the rest is being made, which leaves the commit little to wait for.
constexpr uint64_t kWriteBehind = uint64_t{4} << 20;

class DiskFile final : public OutputFile {
 public:
  DiskFile(const Path& path, const Path& destination, std::atomic<uint64_t>& total)
      : destination_(destination),
        total_(total),
        file_(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE)) {
    if (!file_.is_open()) fail_to_write();
  }

  void write(std::string_view bytes) override {
    total_ += bytes.size();
    unflushed_ += bytes.size();
    if (!write_all(file_, bytes)) fail_to_write();
    if (unflushed_ >= kWriteBehind) start_flush();
  }

  void close() override {
    start_flush();
    if (::close(file_.release()) != 0) fail_to_write();
  }

 private:
  void start_flush() {
    sync_file_range(file_.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unflushed_ = 0;
  }
  [[noreturn]] void fail_to_write() const { system_failure(destination_.native()); }

  const Path& destination_;
  std::atomic<uint64_t>& total_;
  FileDescriptor file_;
  uint64_t unflushed_ = 0;
};

class StagedFile final : public Staging {
 public:
  using Staging::Staging;

  std::unique_ptr<OutputFile> create(const std::string& /*partition*/) override {
    const Lock held(work_.mutex());
    std::unique_ptr<OutputFile> file = create_at(path_);
    if (destination_.stamp && destination_.is_one_file) copy_permissions(destination_.path, path_);
    return file;
  }

  std::unique_ptr<OutputFile> replace(const std::string& /*name*/) override { return create(""); }
  void remove(const std::string& /*name*/) override {
    refused("{}: is one file, which must stay", destination_.path.native());
  }

  void commit(const IoContext& /*io*/) override {
    sync_path(path_);
    refuse_if_changed();
    if (!destination_.stamp) return work_.publish({}, [&] { move_in(); });
    const Stamp& old = *destination_.stamp;
    work_.publish({.old_inode = old.inode, .replaced = {{"", old}}, .kept = destination_.kept}, [&] { swap_in(); });
  }

 private:
  void refuse_if_changed() const {
    if (stamp_of(destination_.path) != destination_.stamp) refuse_change("it");
  }

  /// A swap hands over what it replaced, even if that came after the last look.
  void swap_in() const {
    if (exchange(path_, destination_.path)) return;
    if (!destination_.kept.path.empty()) make_spare();
    refuse_if_changed();
    if (rename(path_.c_str(), destination_.path.c_str()) != 0) system_failure(destination_.path.native());
  }

  void make_spare() const {
    const Path spare = spare_in(work_.path());
    if (link(destination_.path.c_str(), spare.c_str()) != 0) std::filesystem::copy_file(destination_.path, spare);
    sync_path(spare);
    sync_path(work_.path());
  }
};

}  // namespace

Staging::Staging(WorkFolder& work, const Destination& destination)
    : work_(work), destination_(destination), path_(work.staged()) {
  const Lock held(work_.mutex());
  remove_tree(path_);
  remove_tree(tree_in(work_.path()));
}

std::unique_ptr<OutputFile> Staging::create_at(const Path& path) {
  ++files_;
  return std::make_unique<DiskFile>(path, destination_.path, bytes_);
}

void Staging::refuse_change(std::string_view name) const {
  refused("{}: someone else changed {} during the write; nothing was written", destination_.path.native(), name);
}

void Staging::move_in() const {
  try {
    move_to_new(path_, destination_.path);
  } catch (const Error&) {
    if (is_taken(destination_.path)) refuse_change("it");
    throw;
  }
}

std::unique_ptr<Staging> stage_file(WorkFolder& work, const Destination& destination) {
  return std::make_unique<StagedFile>(work, destination);
}

namespace {

constexpr size_t kUsualDigits = 5;
constexpr uint64_t kLastPart = uint64_t{1} << 63;

std::string part_stem(uint64_t number) {
  std::string digits = fmt::format("{:0{}}", number, kUsualDigits);
  if (digits.size() > kUsualDigits) digits.insert(0, 1, static_cast<char>('a' + digits.size() - kUsualDigits - 1));
  return "part-" + digits;
}

/// Names that sort as their numbers do: `part-99999.parquet`, `part-a100000.parquet`, `part-b1000000.parquet`.
std::string part_name(uint64_t number) { return part_stem(number) + ".parquet"; }

/// Finds the first number whose name sorts after others, whoever chose those. Names that sort after every number's are
/// passed over.
class NextPart {
 public:
  void follow(std::string_view name) {
    static const std::string kLastStem = part_stem(kLastPart);
    if (name > last_ && name < kLastStem) last_ = name;
  }

  uint64_t number() const {
    if (part_stem(0) > last_) return 0;
    uint64_t low = 0;
    for (uint64_t high = kLastPart; low < high;) {
      const uint64_t middle = low + (high - low) / 2;
      if (part_stem(middle) > last_) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

 private:
  std::string last_;
};

std::string unfinished_name(size_t number) { return fmt::format(".unfinished-{}", number); }

/// These list the table's row groups, and readers that trust them would miss the new row groups.
constexpr auto kSummaryFiles = std::to_array<std::string_view>({"_metadata", "._metadata.crc"});

/// Where Hadoop keeps a file's checksums. It refuses to read another file by them.
std::string checksum_name(std::string_view name) {
  const std::string_view folder = table::parent_of(name);
  return fmt::format("{}.{}.crc", folder, name.substr(folder.size()));
}

/// Each start of a path that ends in `/`, the longest first.
std::vector<std::string_view> folders_above(std::string_view name) {
  std::vector<std::string_view> folders;
  for (name = name.substr(0, name.rfind('/') + 1); !name.empty(); name = table::parent_of(name))
    folders.push_back(name);
  return folders;
}

/// The deepest folder that holds both, which are empty or end in `/`.
std::string_view common_folder(std::string_view one, std::string_view other) {
  while (!other.starts_with(one)) one = table::parent_of(one);
  return one;
}

/// The start of a folder's path that has only `key=value` names. Only such a part of a table can be swapped, since a
/// writer of any other would not look for the table's lock.
std::string_view leading_partitions(std::string_view folder) {
  size_t size = 0;
  for (const std::string_view name : table::folder_names(folder)) {
    if (!table::is_partition_name(name)) break;
    size += name.size() + 1;
  }
  return folder.substr(0, size);
}

/// With `before` taken off the start of each name, and `after` put there.
Inventory renamed(Inventory entries, std::string_view before, std::string_view after) {
  if (before == after) return entries;
  Inventory result;
  while (!entries.empty()) {
    Inventory::node_type entry = entries.extract(entries.begin());
    entry.key().replace(0, before.size(), after);
    result.insert(result.end(), std::move(entry));
  }
  return result;
}

/// Names are paths inside the destination, and those of folders are empty or end in `/`.
class StagedFolder final : public Staging {
 public:
  StagedFolder(WorkFolder& work, const Destination& destination, std::vector<Field> partition_columns)
      : Staging(work, destination), spellings_(destination, std::move(partition_columns)) {
    const Lock held(work_.mutex());
    make_folder("");
  }

  std::unique_ptr<OutputFile> create(const std::string& partition) override {
    const std::string folder = spellings_.respell(partition);
    const Lock held(work_.mutex());
    make_folder(folder);
    if (partition.find("=/") != std::string::npos) empty_partition_ = folder;
    return create_at(staged_path(folder) / unfinished_name(new_files_[folder]++));
  }

  std::unique_ptr<OutputFile> replace(const std::string& name) override {
    const Lock held(work_.mutex());
    retire(name);
    make_folder(std::string(table::parent_of(name)));
    successors_.push_back(name);
    const Path made = successor_path(successors_.size() - 1);
    std::unique_ptr<OutputFile> file = create_at(made);
    copy_permissions(destination_.path / name, made);
    return file;
  }

  void remove(const std::string& name) override { retire(name); }

  void commit(const IoContext& io) override {
    sync_new_files(io);
    if (!destination_.table) return commit_new_table(io);
    if (!is_taken(destination_.path)) refuse_change("it");
    const bool appends = destination_.mode == WriteMode::kAppend;
    const Inventory doomed = appends ? Inventory() : replaced_among(destination_.entries);
    const std::string changed = changed_folder(doomed);
    const std::optional<std::string> summarised = outermost_summary(changed);
    const std::string target = summarised.value_or(changed);
    work_.exclude_part_writers(target);

    if (!summarised && destination_.kept.path.empty()) {
      const bool adds_one = appends && files() == 1 && new_files_.contains(target);
      if (adds_one && is_taken(old_path(target))) return commit_one_link(target);
      const bool replaces_one = doomed.size() == 1 && successors_.size() == 1;
      if (replaces_one && table::parent_of(successors_[0]) == target) return commit_one_successor();
    }
    make_folder(target);
    stage(target);
    if (doomed.empty() && !is_taken(old_path(target)) && try_to_add_folder(io)) return;
    commit_swap(io, doomed);
  }

 private:
  Path old_path(std::string_view name) const { return inside(destination_.path, name); }
  /// Once a folder is staged, only for what it holds.
  Path staged_path(std::string_view name) const { return inside(root_, name.substr(target_.size())); }

  /// It gets its namesake's permissions at once, for its files to inherit.
  void make_folder(const std::string& folder) {
    if (folders_.contains(folder)) return;
    if (!folder.empty()) make_folder(std::string(table::parent_of(folder)));
    const Path old = old_path(folder);
    const Path made = staged_path(folder);
    if (mkdir(made.c_str(), ACCESSPERMS) != 0) system_failure(old.native());
    folders_.insert(folder);
    const std::optional<Stamp> stamp = stamp_of(old);
    if (!stamp) return;
    if (!stamp->is_folder) refused("{}: is a link or a file, so no rows can be put there", old.native());
    copy_permissions(old, made);
  }

  /// The smallest folder that holds every change, and that stays or is new.
  std::string changed_folder(const Inventory& doomed) const {
    if (destination_.mode == WriteMode::kOverwrite || !destination_.kept.path.empty()) return "";
    std::optional<std::string_view> common;
    const auto add = [&](std::string_view folder) { common = common_folder(common.value_or(folder), folder); };
    for (const auto& [folder, count] : new_files_) add(folder);
    for (const auto& [name, stamp] : doomed) add(table::parent_of(name));
    std::string_view folder = leading_partitions(common.value_or(""));
    while (!folder.empty() && (is_emptied(folder) || !is_taken(old_path(table::parent_of(folder))))) {
      folder = table::parent_of(folder);
    }
    return std::string(folder);
  }

  /// Whether a deletion leaves a folder with nothing but markers, as far as was known at the start.
  bool is_emptied(std::string_view folder) const {
    if (folders_.contains(std::string(folder))) return false;
    const Inventory& entries = destination_.entries;
    for (auto entry = entries.lower_bound(std::string(folder)); entry != entries.end(); ++entry) {
      const auto& [name, stamp] = *entry;
      if (!name.starts_with(folder)) break;
      if (!stamp.is_folder && !is_marker(name, stamp) && !retired_.contains(name)) return false;
    }
    return true;
  }

  /// The first folder on the way to `folder`, itself included, whose summary must go in the same step.
  std::optional<std::string> outermost_summary(std::string_view folder) const {
    std::optional<std::string> found;
    for (;; folder = table::parent_of(folder)) {
      const auto is_there = [&](std::string_view name) { return is_taken(old_path(folder) / name); };
      if (std::ranges::any_of(kSummaryFiles, is_there)) found = folder;
      if (folder.empty()) return found;
    }
  }

  /// Gives a folder of the tree the name from which it is published.
  void stage(const std::string& folder) {
    move_to_staged(staged_path(folder));
    root_ = path_;
    target_ = folder;
  }

  void move_to_staged(const Path& path) const {
    if (rename(path.c_str(), path_.c_str()) != 0) system_failure(destination_.path.native());
  }

  void commit_new_table(const IoContext& io) {
    stage("");
    name_new_files(io, {});
    sync_folders(io);
    work_.publish({}, [&] {
      if (!destination_.stamp) return move_in();
      // A plain rename replaces a folder only while it is empty.
      if (rename(path_.c_str(), destination_.path.c_str()) == 0) return;
      if (errno == ENOTEMPTY) refuse_change("it");
      system_failure(destination_.path.native());
    });
  }

  void commit_one_link(const std::string& folder) {
    move_to_staged(staged_path(folder) / unfinished_name(0));
    NextPart next;
    for (const std::string& name : names_in(old_path(folder))) next.follow(name);
    uint64_t number = next.number();
    work_.publish({.target = folder + part_name(number)}, [&] {
      while (!link_to_new(path_, old_path(folder) / part_name(number))) ++number;
    });
  }

  void commit_one_successor() {
    const std::string& name = successors_[0];
    const Stamp& old = destination_.entries.at(name);
    work_.exclude_part_writers(name);
    move_to_staged(successor_path(0));
    if (stamp_of(old_path(name)) != old) refuse_change(name);
    work_.publish({.target = name, .old_inode = old.inode, .replaced = {{"", old}}}, [&] { swap_with(name); });
  }

  /// Returns false, with all as it was, if someone else has just made that folder.
  bool try_to_add_folder(const IoContext& io) {
    name_new_files(io, {});
    sync_folders(io);
    try {
      work_.publish({.target = target_}, [&] { move_to_new(path_, old_path(target_)); });
      return true;
    } catch (const Error&) {
      if (!is_taken(old_path(target_)) || !is_taken(path_)) throw;
    }
    for (const auto& [folder, count] : new_files_) {
      const Path path = staged_path(folder);
      for (size_t i = 0; i < count; ++i) move_to_new(path / part_name(i), path / unfinished_name(i));
    }
    start_journal(work_.path());
    return false;
  }

  /// `doomed` is what the write would have replaced at its start.
  void commit_swap(const IoContext& io, const Inventory& doomed) {
    const bool appends = destination_.mode == WriteMode::kAppend;
    if (appends) {
      // The other modes did both at the start.
      require_exchange(work_);
      work_.exclude_table_writers();
    }
    const Path old = old_path(target_);
    Journal journal{.target = target_, .old_inode = inode_of(old).value_or(0), .kept = destination_.kept};
    if (!stamp_of(old).value_or(Stamp()).is_folder) refuse_change(target_.empty() ? "it" : target_);
    journal.linked = renamed(take_inventory(old, work_.note(), io.stop()), "", target_);
    journal.replaced = replaced_among(journal.linked);
    for (const auto& [name, stamp] : journal.replaced) journal.linked.erase(name);
    if (const auto name = appends ? std::nullopt : changed_file(doomed, journal.replaced)) refuse_change(*name);
    drop_emptied_folders(journal);
    link_all(io, journal.linked);
    name_new_files(io, journal.linked);
    sync_folders(io);
    journal.linked = renamed(std::move(journal.linked), target_, "");
    journal.replaced = renamed(std::move(journal.replaced), target_, "");
    work_.publish(std::move(journal), [&] { swap_with(target_); });
  }

  void swap_with(std::string_view name) const {
    if (!exchange(path_, old_path(name))) system_failure(old_path(name).native());
  }

  void retire(const std::string& name) {
    Path path = destination_.path;
    for (const Path& step : Path(name)) {
      path /= step;
      if (!std::filesystem::is_symlink(path)) continue;
      refused("{}: is a link, and the rows would stay in what it leads to; nothing was changed", path.native());
    }
    const auto known = destination_.entries.find(name);
    if (known == destination_.entries.end() || known->second != stamp_of(path)) refuse_change(name);
    retired_.insert({name, checksum_name(name)});
  }

  Path successor_path(size_t number) const {
    return staged_path(table::parent_of(successors_[number])) / unfinished_name(number);
  }

  /// A folder that has lost a file goes too, with its markers, if it holds nothing else.
  void drop_emptied_folders(Journal& journal) const {
    std::set<std::string_view> emptied;
    for (const std::string& name : retired_) {
      for (const std::string_view folder : folders_above(name)) {
        if (!folders_.contains(std::string(folder))) emptied.insert(folder);
      }
    }
    if (emptied.empty()) return;
    for (const auto& [name, stamp] : journal.linked) {
      if (stamp.is_folder || is_marker(name, stamp)) continue;
      for (const std::string_view folder : folders_above(name)) emptied.erase(folder);
    }
    std::erase_if(journal.linked, [&](const auto& entry) {
      const std::string path = entry.first + (entry.second.is_folder ? "/" : "");
      const auto goes = [&](std::string_view folder) { return emptied.contains(folder); };
      return std::ranges::any_of(folders_above(path), goes) && journal.replaced.insert(entry).second;
    });
  }

  void sync_new_files(const IoContext& io) const {
    std::vector<std::string> paths;
    paths.reserve(files());
    for (size_t i = 0; i < successors_.size(); ++i) paths.push_back(successor_path(i));
    for (const auto& [folder, count] : new_files_) {
      for (size_t i = 0; i < count; ++i) paths.push_back(staged_path(folder) / unfinished_name(i));
    }
    parallel_for(io, paths.size(), [&](size_t i) { sync_path(paths[i]); });
  }

  void sync_folders(const IoContext& io) const {
    // The others lead to the target, and so sort before it.
    const std::vector<std::string_view> folders(folders_.lower_bound(target_), folders_.end());
    parallel_for(io, folders.size(), [&](size_t i) { sync_path(staged_path(folders[i])); });
  }

  bool is_in_written_partition(std::string_view name) const {
    const std::string folder = spellings_.respell(name);
    return std::ranges::any_of(folders_above(folder),
                               [&](std::string_view above) { return new_files_.contains(std::string(above)); });
  }

  /// In a partition, what was known at the start to be neither data nor a marker stays.
  bool is_replaced(const std::string& name, const Stamp& stamp) const {
    if (destination_.keeps_rows() && is_kept(name)) return false;
    const std::string_view last = std::string_view(name).substr(table::parent_of(name).size());
    if (!stamp.is_folder && std::ranges::count(kSummaryFiles, last) > 0) return true;
    if (destination_.mode == WriteMode::kDelete) return retired_.contains(name);
    if (destination_.mode != WriteMode::kOverwritePartitions) return destination_.mode == WriteMode::kOverwrite;
    if (stamp.is_folder || !is_in_written_partition(name)) return false;
    return is_marker(name, stamp) || !destination_.entries.contains(name) ||
           std::ranges::binary_search(destination_.table->files, name, std::less<>(), &table::DataFile::name);
  }

  Inventory replaced_among(const Inventory& entries) const {
    Inventory replaced;
    for (const auto& [name, stamp] : entries) {
      if (is_replaced(name, stamp)) replaced.emplace(name, stamp);
    }
    return replaced;
  }

  void link_all(const IoContext& io, const Inventory& staying) {
    std::optional<std::string_view> marked;
    for (const auto& [name, stamp] : staying) {
      io.check_stop();
      if (stamp.is_folder) {
        make_folder(name + "/");
        continue;
      }
      if (const std::string_view folder = table::parent_of(name); std::exchange(marked, folder) != folder) {
        io::mark_as_linked(old_path(folder).c_str());
      }
      if (const Path file = destination_.path / name; link(file.c_str(), staged_path(name).c_str()) != 0) {
        const int code = errno;
        system_failure(
            fmt::format("{}: cannot link it into the new table{}", file.native(),
                        code == EPERM ? " (that needs hard links, and a file that you own or may write)" : ""),
            code);
      }
    }
  }

  void name_new_files(const IoContext& io, const Inventory& staying) const {
    for (size_t i = 0; i < successors_.size(); ++i) move_to_new(successor_path(i), staged_path(successors_[i]));
    std::map<std::string_view, NextPart> next_parts;
    for (const auto& [name, stamp] : staying) {
      const std::string_view folder = table::parent_of(name);
      next_parts[folder].follow(std::string_view(name).substr(folder.size()));
    }
    for (const auto& [folder, count] : new_files_) {
      const Path path = staged_path(folder);
      const uint64_t first = next_parts[folder].number();
      for (size_t i = 0; i < count; ++i) {
        io.check_stop();
        move_to_new(path / unfinished_name(i), path / part_name(first + i));
      }
    }
  }

  PartitionFolders spellings_;
  Path root_ = tree_in(work_.path());  ///< Where the new `target_` is.
  std::string target_;                 ///< The folder that is staged.
  std::set<std::string> folders_;
  std::map<std::string, size_t> new_files_;  ///< How many each folder has.
  std::set<std::string> retired_;            ///< The destination's files that are replaced or removed by name.
  std::vector<std::string> successors_;      ///< The names that the replacements will take.
};

}  // namespace

std::unique_ptr<Staging> stage_folder(WorkFolder& work, const Destination& destination,
                                      std::vector<Field> partition_columns) {
  return std::make_unique<StagedFolder>(work, destination, std::move(partition_columns));
}

}  // namespace parquetfs::write
