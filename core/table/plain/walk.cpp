#include "core/table/plain/walk.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/sources.h"

namespace parquetfs::table {
namespace {

constexpr size_t kMagicSize = 4;

/// Whether one version of a file is data. It is worked out once, however often the folder is listed.
struct Recognised {
  bool is_data = false;
};

template <typename Find>
bool remembered(const IoContext& io, const io::FileInfo& file, Find find) {
  const auto load = [&] { return Cached<Recognised>{std::make_shared<const Recognised>(Recognised{find()})}; };
  return io.cached<Recognised>(file.identity(), load)->is_data;
}

bool is_named_parquet(const io::FileInfo& file) { return file.path.ends_with(".parquet"); }

bool starts_with_magic(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  std::array<char, kMagicSize> start{};
  store.open(io, file)->read(0, start);
  const std::string_view magic(start.data(), start.size());
  return magic == "PAR1" || magic == "PARE";
}

/// So that is_data_file() finds its answers remembered.
void recognise_in_parallel(const IoContext& io, io::Store& store, const std::vector<io::FileInfo>& entries) {
  std::vector<const io::FileInfo*> unknown;
  for (const io::FileInfo& entry : entries) {
    if (!entry.is_folder && !is_hidden_name(entry.name()) && !is_named_parquet(entry)) unknown.push_back(&entry);
  }
  parallel_for(io, unknown.size(), [&](size_t i) { is_data_file(io, store, *unknown[i]); });
}

}  // namespace

std::vector<io::FileInfo> entries_of(const IoContext& io, io::Store& store, const io::FileInfo& folder) {
  try {
    return store.list(io, folder.path);
  } catch (const Error&) {
    if (store.stat(io, folder.path)) throw;
    return {};
  }
}

bool is_data_file(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  const bool named_parquet = is_named_parquet(file);
  if (file.size == 0 && (named_parquet || is_engine_part(file.name()))) {
    return remembered(io, file, [&] {
      log(LogLevel::kWarning, fmt::format("{}: left out, because it has no bytes", file.path));
      return false;
    });
  }
  if (named_parquet) return true;
  if (file.size < kMagicSize) return false;
  try {
    return remembered(io, file, [&] { return starts_with_magic(io, store, file); });
  } catch (const Error& error) {
    if (!error.is_lasting() && error.fault() != Fault::kStale) throw;
    return true;  // It may hold rows, so the reads that need it must fail.
  }
}

uint64_t bytes_to_recognise(const io::FileInfo& file) {
  return file.is_recorded || is_named_parquet(file) ? 0 : kMagicSize;
}

Folder read_folder(const IoContext& io, io::Store& store, std::vector<io::FileInfo> entries) {
  Folder found{.log_format = log_format_of(io, store, entries)};
  if (found.log_format) return found;
  if (store.costs().remote) recognise_in_parallel(io, store, entries);
  for (io::FileInfo& entry : entries) {
    const std::string_view name = entry.name();
    if (entry.is_folder) {
      if (is_partition_name(name)) {
        found.partitions.push_back(std::move(entry));
      } else if (!is_hidden_name(name)) {
        found.others.push_back(std::move(entry));
      }
    } else if (name == "_SUCCESS") {
      found.success = std::move(entry);
    } else if (!is_hidden_name(name) && is_data_file(io, store, entry)) {
      found.files.push_back(std::move(entry));
    }
  }
  return found;
}

namespace {

/// What the partition folders of a remote table hold at every depth, learnt in a few requests and not in one for each.
class FlatListing {
 public:
  /// Notes the partitions of one folder for the next fetch(), which will list nothing in those that were `left_out`.
  void add(const std::vector<io::FileInfo>& partitions, const std::vector<io::FileInfo>& left_out);
  void fetch(const IoContext& io, io::Store& store);

  bool knows(const io::FileInfo& folder) const { return entries_.contains(folder.path); }
  /// Of a folder that it knows, once. Safe from any thread.
  std::vector<io::FileInfo> take(const io::FileInfo& folder) { return std::move(entries_.at(folder.path)); }

 private:
  std::vector<std::string> prefixes_;
  std::unordered_map<std::string, std::vector<io::FileInfo>> entries_;  ///< By the path of their folder.
};

/// A listing's pages come in turn, so many folders are shared out among several listings.
constexpr size_t kMostFoldersInListing = 64;

struct Candidate {
  std::string path;  ///< Ends in `/`, so that none starts with another.
  bool is_wanted = false;
};

/// Adds prefixes that cover the wanted folders and no other. They are sorted.
void add_prefixes(std::span<const Candidate> folders, std::vector<std::string>& prefixes) {
  if (std::ranges::none_of(folders, &Candidate::is_wanted)) return;
  if (folders.size() == 1) return prefixes.push_back(folders.front().path);
  const std::string& first = folders.front().path;
  const auto common = static_cast<size_t>(std::ranges::mismatch(first, folders.back().path).in1 - first.begin());
  const size_t name_start = parent_of(first).size();
  size_t whole = common;
  while (whole > name_start && continues_character(first[whole])) --whole;
  // Without the `=`, a prefix could reach into plain folders, which may be other tables.
  if (first.find('=', name_start) < whole && folders.size() <= kMostFoldersInListing &&
      std::ranges::all_of(folders, &Candidate::is_wanted)) {
    prefixes.push_back(first.substr(0, whole));
    return;
  }
  while (!folders.empty()) {
    // A prefix cannot end inside a character, so folders part where the next whole one differs.
    const std::string& path = folders.front().path;
    size_t end = common + 1;
    while (end < path.size() && continues_character(path[end])) ++end;
    const std::string_view prefix = std::string_view(path).substr(0, end);
    const auto past =
        std::ranges::find_if(folders, [&](const Candidate& one) { return !one.path.starts_with(prefix); });
    add_prefixes({folders.begin(), past}, prefixes);
    folders = {past, folders.end()};
  }
}

void FlatListing::add(const std::vector<io::FileInfo>& partitions, const std::vector<io::FileInfo>& left_out) {
  std::vector<Candidate> folders;
  folders.reserve(partitions.size() + left_out.size());
  for (const io::FileInfo& folder : partitions) folders.push_back({folder.path + '/', !knows(folder)});
  for (const io::FileInfo& folder : left_out) folders.push_back({folder.path + '/', false});
  std::ranges::sort(folders, {}, &Candidate::path);
  add_prefixes(folders, prefixes_);
}

void FlatListing::fetch(const IoContext& io, io::Store& store) {
  std::vector<std::vector<io::ListedFolder>> listed(prefixes_.size());
  parallel_for(io, listed.size(), [&](size_t i) { listed[i] = store.list_all(io, prefixes_[i]); });
  prefixes_.clear();
  for (std::vector<io::ListedFolder>& folders : listed) {
    for (io::ListedFolder& folder : folders) entries_[std::move(folder.path)] = std::move(folder.entries);
  }
}

void visit_folder(const IoContext& io, io::Store& store, FlatListing& listed, WalkedFolder& folder) {
  if (folder.lineage.size() >= kMaxFolderDepth) {
    past_limit("{}: folders nest more than {} deep", folder.info.path, kMaxFolderDepth);
  }
  folder.lineage.push_back(folder.info.version);
  folder.holds =
      read_folder(io, store, listed.knows(folder.info) ? listed.take(folder.info) : entries_of(io, store, folder.info));
  const auto loops = [&](const io::FileInfo& below) { return std::ranges::count(folder.lineage, below.version) > 0; };
  std::erase_if(folder.holds.partitions, loops);
  std::erase_if(folder.holds.others, loops);
}

/// Returns whether the walk goes on through one partition alone.
bool narrow(WalkedFolder& folder, const PartitionChoice& choose) {
  Folder& holds = folder.holds;
  if (holds.partitions.empty() || !holds.files.empty() || (!holds.others.empty() && !folder.name.empty())) return false;
  if (const std::vector<size_t> chosen = choose(holds.partitions); !chosen.empty()) {
    std::vector<io::FileInfo> all = std::exchange(holds.partitions, {});
    for (size_t i = 0; i < all.size(); ++i) {
      (std::ranges::binary_search(chosen, i) ? holds.partitions : folder.left_out).push_back(std::move(all[i]));
    }
  }
  return holds.partitions.size() == 1;
}

/// The `key=value` names in a folder's name, each with its `/`.
std::string partition_steps(std::string_view name) {
  std::string steps;
  while (!name.empty()) {
    const std::string_view step = name.substr(0, name.find('/') + 1);
    if (is_partition_name(step)) steps += step;
    name.remove_prefix(step.size());
  }
  return steps;
}

/// Which folder leads to which, as far as the walk has seen. Decides which routes are worth taking.
class Routes {
 public:
  explicit Routes(Reach reach) : reach_(reach) {}

  void learn(const WalkedFolder& folder) {
    const auto [known, is_new] = below_.try_emplace(folder.info.version);
    if (!is_new) return;
    for (const io::FileInfo* info : subfolders(folder)) known->second.insert(info->version);
  }

  void add_subfolders(const WalkedFolder& parent, std::vector<WalkedFolder>& to) {
    for (const io::FileInfo* info : subfolders(parent)) {
      if (leads_to(info->version, parent.info.version)) continue;
      WalkedFolder folder{fmt::format("{}{}/", parent.name, info->name()), *info, parent.lineage};
      if (!identities_.insert(folder.identity()).second) continue;
      versions_.insert(info->version);
      if (identities_.size() - versions_.size() > kMaxFolderRevisits) {
        past_limit("{}: links lead to the same folders by more than {} routes", info->path, kMaxFolderRevisits);
      }
      to.push_back(std::move(folder));
    }
  }

 private:
  /// In order of name, so that the same one of two routes always wins.
  std::vector<const io::FileInfo*> subfolders(const WalkedFolder& folder) const {
    std::vector<const io::FileInfo*> found;
    found.reserve(folder.holds.partitions.size() + folder.holds.others.size());
    for (const io::FileInfo& info : folder.holds.partitions) found.push_back(&info);
    if (reach_ == Reach::kEverything || !partition_steps(folder.name).empty()) {
      for (const io::FileInfo& info : folder.holds.others) found.push_back(&info);
    }
    std::ranges::sort(found, std::less<>(), &io::FileInfo::path);
    return found;
  }

  bool leads_to(const std::string& from, const std::string& goal) const {
    std::unordered_set<const std::string*> seen;
    for (std::vector pending{&from}; !pending.empty();) {
      const auto known = below_.find(*pending.back());
      pending.pop_back();
      if (known == below_.end() || !seen.insert(&known->first).second) continue;
      if (known->second.contains(goal)) return true;
      for (const std::string& version : known->second) pending.push_back(&version);
    }
    return false;
  }

  Reach reach_;
  std::unordered_map<std::string, std::unordered_set<std::string>> below_;  ///< By version.
  std::unordered_set<std::string> identities_, versions_;                   ///< Of the routes taken.
};

}  // namespace

std::string WalkedFolder::identity() const { return info.version + '/' + partition_steps(name); }

void refuse_if_logged(const WalkedFolder& folder) {
  if (!folder.holds.log_format) return;
  refused("{}: {} tables are read one at a time, not as part of another table", folder.info.path,
          name_of(*folder.holds.log_format));
}

std::vector<WalkedFolder> walk_table(const IoContext& io, io::Store& store, const io::FileInfo& root,
                                     const Lineage& above, Reach reach, const PartitionChoice& choose) {
  return walk_folders(io, store, {{"", root, above}}, reach, choose);
}

std::vector<WalkedFolder> walk_folders(const IoContext& io, io::Store& store, std::vector<WalkedFolder> level,
                                       Reach reach, const PartitionChoice& choose) {
  Routes routes(reach);
  std::vector<WalkedFolder> walked;
  FlatListing listed;
  for (bool is_choosing = choose && level.size() == 1; !level.empty();) {
    parallel_for(io, level.size(), [&](size_t i) { visit_folder(io, store, listed, level[i]); });
    is_choosing = is_choosing && narrow(level.front(), choose);
    if (store.costs().remote && !is_choosing) {
      for (const WalkedFolder& folder : level) listed.add(folder.holds.partitions, folder.left_out);
      listed.fetch(io, store);
    }
    for (const WalkedFolder& folder : level) routes.learn(folder);
    std::vector<WalkedFolder> next;
    for (WalkedFolder& folder : level) {
      routes.add_subfolders(folder, next);
      walked.push_back(std::move(folder));
    }
    level = std::move(next);
  }
  return walked;
}

}  // namespace parquetfs::table
