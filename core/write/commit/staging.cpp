// Whatever the mode, the whole new table is put together in the work folder, from the new files and from hard links to
// the files that stay, and then takes the old folder's place.

#include "core/write/commit/staging.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/sources.h"
#include "core/table/snapshot.h"
#include "core/value/parse/parse.h"
#include "core/value/print/print.h"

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

  void commit(ThreadPool& /*pool*/) override {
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

/// The first number whose name sorts after `name`, whoever chose that; 0 if there is no such number.
uint64_t first_part_after(std::string_view name) {
  if (part_stem(kLastPart) <= name) return 0;
  uint64_t low = 0;
  for (uint64_t high = kLastPart; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    if (part_stem(middle) > name) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// Finds a table's partitions by their values, however its writer spelt them: `month=9/` is `month=09/`.
class PartitionFolders {
 public:
  /// `columns` are the table's partition columns, with the types of the rows that are being added.
  PartitionFolders(const table::Snapshot& table, std::vector<Field> columns);

  /// The path of a folder, ending in `/`, with every name that the table has a spelling for spelt that way. Equal for
  /// two folders exactly when they have the same values.
  std::string respell(std::string_view folder) const;

 private:
  using Key = std::pair<std::string, std::string>;  ///< A column, and a value as it prints.
  std::optional<Key> key_of(std::string_view name) const;

  std::vector<Field> columns_;
  std::map<Key, std::string> spellings_;
};

PartitionFolders::PartitionFolders(const table::Snapshot& table, std::vector<Field> columns)
    : columns_(std::move(columns)) {
  for (const table::DataFile& file : table.files) {
    for (const std::string_view name : table::folder_names(file.group()->name_prefix)) {
      if (const std::optional<Key> key = key_of(name)) spellings_.try_emplace(*key, name);
    }
  }
}

std::optional<PartitionFolders::Key> PartitionFolders::key_of(std::string_view name) const {
  std::optional<table::PartitionName> partition = table::parse_partition_name(name);
  if (!partition) return std::nullopt;
  const auto column = std::ranges::find(columns_, partition->key, &Field::name);
  const std::optional<Value> value =
      column == columns_.end() ? std::nullopt : parse_value(column->type, partition->value);
  return Key{partition->key, value ? value_text(column->type, *value) : partition->value};
}

std::string PartitionFolders::respell(std::string_view folder) const {
  std::string path;
  for (const std::string_view name : table::folder_names(folder)) {
    const std::optional<Key> key = key_of(name);
    const auto known = key ? spellings_.find(*key) : spellings_.end();
    path.append(known == spellings_.end() ? name : known->second).append("/");
  }
  return path;
}

std::string unfinished_name(size_t number) { return fmt::format(".unfinished-{}", number); }

/// It lists the table's row groups, and readers that trust it would miss the new row groups.
bool is_summary_file(std::string_view name) { return name == "_metadata" || name == "._metadata.crc"; }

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

class StagedFolder final : public Staging {
 public:
  StagedFolder(WorkFolder& work, const Destination& destination, std::vector<Field> partition_columns)
      : Staging(work, destination),
        spellings_(destination.keeps_rows() ? *destination.table : table::Snapshot(), std::move(partition_columns)) {
    const Lock held(work_.mutex());
    make_folder("");
  }

  std::unique_ptr<OutputFile> create(const std::string& partition) override {
    const Lock held(work_.mutex());
    const std::string folder = spellings_.respell(partition);
    make_folder(folder);
    if (partition.find("=/") != std::string::npos) empty_partition_ = folder;
    return create_at(path_ / folder / unfinished_name(new_files_[folder]++));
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

  void commit(ThreadPool& pool) override {
    sync_new_files(pool);
    Journal journal{.kept = destination_.kept};
    if (destination_.table) {
      journal.old_inode = inode_of(destination_.path).value_or(0);
      if (journal.old_inode == 0) refuse_change("it");
      journal.linked = take_inventory(destination_.path, work_.note());
    }
    journal.replaced = replaced_among(journal.linked);
    std::erase_if(journal.linked, [&](const auto& entry) { return journal.replaced.contains(entry.first); });
    if (const auto name = changed_file(replaced_among(destination_.entries), journal.replaced)) refuse_change(*name);
    drop_emptied_folders(journal);
    link_all(journal.linked);
    name_new_files(journal.linked);
    const std::vector<std::string> folders(folders_.begin(), folders_.end());
    parallel_for(pool, folders.size(), [&](size_t i) { sync_path(path_ / folders[i]); });
    work_.publish(std::move(journal), [&] { swap_in(); });
  }

 private:
  /// `folder` is empty or ends in `/`. It gets its namesake's permissions at once, for its files to inherit.
  void make_folder(const std::string& folder) {
    if (folders_.contains(folder)) return;
    if (!folder.empty())
      make_folder(std::string(table::parent_of(std::string_view(folder).substr(0, folder.size() - 1))));
    const Path old = (destination_.path / folder).parent_path();
    const Path made = path_ / folder;
    if (mkdir(made.c_str(), ACCESSPERMS) != 0) system_failure(old.native());
    folders_.insert(folder);
    const std::optional<Stamp> stamp = stamp_of(old);
    if (stamp && !stamp->is_folder) refused("{}: is a link or a file, so no rows can be put there", old.native());
    if (stamp) copy_permissions(old, made);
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
    return path_ / table::parent_of(successors_[number]) / unfinished_name(number);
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
      const auto is_emptied = [&](std::string_view folder) { return emptied.contains(folder); };
      return std::ranges::any_of(folders_above(path), is_emptied) && journal.replaced.insert(entry).second;
    });
  }

  void sync_new_files(ThreadPool& pool) const {
    std::vector<std::string> paths;
    paths.reserve(files());
    for (size_t i = 0; i < successors_.size(); ++i) paths.push_back(successor_path(i));
    for (const auto& [folder, count] : new_files_) {
      for (size_t i = 0; i < count; ++i) paths.push_back(path_ / folder / unfinished_name(i));
    }
    parallel_for(pool, paths.size(), [&](size_t i) { sync_path(paths[i]); });
  }

  bool is_in_written_partition(std::string_view name) const {
    const std::string folder = spellings_.respell(name);
    return std::ranges::any_of(folders_above(folder),
                               [&](std::string_view above) { return new_files_.contains(std::string(above)); });
  }

  /// In a partition, what was known at the start to be neither data nor a marker stays.
  bool is_replaced(const std::string& name, const Stamp& stamp) const {
    if (destination_.keeps_rows() && is_kept(name)) return false;
    if (!stamp.is_folder && is_summary_file(std::string_view(name).substr(table::parent_of(name).size()))) return true;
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

  void link_all(const Inventory& staying) {
    for (const auto& [name, stamp] : staying) {
      if (stamp.is_folder) {
        make_folder(name + "/");
      } else if (const Path file = destination_.path / name; link(file.c_str(), (path_ / name).c_str()) != 0) {
        const int code = errno;
        system_failure(
            fmt::format("{}: cannot link it into the new table{}", file.native(),
                        code == EPERM ? " (that needs hard links, and a file that you own or may write)" : ""),
            code);
      }
    }
  }

  void name_new_files(const Inventory& staying) const {
    for (size_t i = 0; i < successors_.size(); ++i) move_to_new(successor_path(i), path_ / successors_[i]);
    std::map<std::string_view, uint64_t> first_numbers;
    for (const auto& [name, stamp] : staying) {
      const std::string_view folder = table::parent_of(name);
      uint64_t& first = first_numbers[folder];
      first = std::max(first, first_part_after(std::string_view(name).substr(folder.size())));
    }
    for (const auto& [folder, count] : new_files_) {
      for (size_t i = 0; i < count; ++i) {
        move_to_new(path_ / folder / unfinished_name(i), path_ / folder / part_name(first_numbers[folder] + i));
      }
    }
  }

  void swap_in() const {
    const Path& to = destination_.path;
    if (!destination_.stamp) return move_in();
    // A plain rename replaces a folder only while it is empty.
    const bool is_done = destination_.table ? exchange(path_, to) : rename(path_.c_str(), to.c_str()) == 0;
    if (!is_done && errno == ENOTEMPTY) refuse_change("it");
    if (!is_done) system_failure(to.native());
  }

  PartitionFolders spellings_;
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
