#include "core/table/plain/walk.h"

#include <algorithm>
#include <atomic>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/sources.h"

namespace parquetfs::table {
namespace {

using WalkClock = FolderReader::Clock;
using Aim = PartitionChoice::Aim;

/// A listing's pages come in turn, so many folders are shared out among several listings.
constexpr size_t kMostFoldersInListing = 64;

struct Candidate {
  std::string path;  ///< Ends in `/`, so that none starts with another.
  bool is_wanted = false;
};

/// Going round a few folders among many would take more requests than listing them too.
bool are_worth_one_listing(std::span<const Candidate> folders) {
  constexpr size_t kMany = 8;
  const auto wanted = static_cast<size_t>(std::ranges::count_if(folders, &Candidate::is_wanted));
  return folders.size() <= kMostFoldersInListing &&
         (wanted == folders.size() || (wanted >= kMany && 4 * wanted >= 3 * folders.size()));
}

/// Adds prefixes that cover the wanted folders and few others. They are sorted.
void add_prefixes(std::span<const Candidate> folders, std::vector<std::string>& prefixes) {
  if (std::ranges::none_of(folders, &Candidate::is_wanted)) return;
  if (folders.size() == 1) return prefixes.push_back(folders.front().path);
  const std::string& first = folders.front().path;
  const auto common = static_cast<size_t>(std::ranges::mismatch(first, folders.back().path).in1 - first.begin());
  const size_t name_start = parent_of(first).size();
  size_t whole = common;
  while (whole > name_start && continues_character(first[whole])) --whole;
  // Without the `=`, a prefix could reach into plain folders, which may be other tables.
  if (first.find('=', name_start) < whole && are_worth_one_listing(folders)) {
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

/// Empty if it has gone. A remote folder has no time or identity of its own to ask for.
std::optional<io::FileInfo> look_at_subfolder(const IoContext& io, io::Store& store, const io::FileInfo& parent,
                                              std::string_view name) {
  const std::string path = path_in(parent, name);
  if (store.costs().remote) return io::FileInfo{.path = path, .is_folder = true, .version = path + '/'};
  std::optional<io::FileInfo> info = store.stat(io, path);
  return info && info->is_folder ? std::move(info) : std::nullopt;
}

/// For work of one `stat` each, a few of which cost less than waking a thread.
void for_each_stat(const IoContext& io, size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t kFew = 16;
  if (count > kFew) return parallel_for(io, count, work);
  for (size_t i = 0; i < count; ++i) work(i);
}

bool loops_back(const WalkedFolder& parent, const io::FileInfo& below) {
  return std::ranges::count(parent.lineage, below.version) > 0;
}

WalkedFolder subfolder_of(const WalkedFolder& parent, io::FileInfo info) {
  return {fmt::format("{}{}/", parent.name, info.name()), std::move(info), parent.lineage};
}

/// Which folder leads to which, as far as the walk has seen. Decides which routes are worth taking.
class Routes {
 public:
  void learn(const WalkedFolder& parent, const io::FileInfo& below) {
    below_[parent.info.version].insert(below.version);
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

  /// False if an earlier route gives the same rows.
  bool take(const WalkedFolder& folder) {
    if (!identities_.insert(folder.identity()).second) return false;
    versions_.insert(folder.info.version);
    if (identities_.size() - versions_.size() > kMaxFolderRevisits) {
      past_limit("{}: links lead to the same folders by more than {} routes", folder.info.path, kMaxFolderRevisits);
    }
    return true;
  }

 private:
  std::unordered_map<std::string, std::unordered_set<std::string>> below_;  ///< By version.
  std::unordered_set<std::string> identities_, versions_;                   ///< Of the routes taken.
};

class Walker {
 public:
  Walker(const IoContext& io, io::Store& store, FolderReader& reader, Reach reach, const PartitionChoice& choice)
      : io_(io), store_(store), reader_(reader), reach_(reach), choice_(choice), keys_ahead_(choice.keys) {
    if (!choice.surveyed_key.empty()) keys_ahead_.insert(choice.surveyed_key);
  }

  /// Empty if the partitions that it passed over turn out to be needed.
  std::optional<Walk> run(std::vector<WalkedFolder> level) {
    while (!level.empty() || !surveyed_.empty()) {
      parallel_for(io_, level.size(), [&](size_t i) { visit(level[i]); });
      parallel_for(io_, surveyed_.size(), [&](size_t i) { visit(surveyed_[i]); });
      std::vector<WalkedFolder> next = level_below(level);
      std::ranges::move(level, std::back_inserter(walk_.folders));
      level = std::move(next);
    }
    // Which links close a loop shows only once all the folders on it are known.
    if (walk_.is_partial && choice_.aim == Aim::kRows && has_met_loop_) return std::nullopt;
    if (walk_.is_partial && choice_.aim != Aim::kTop && !ensure_data()) return std::nullopt;
    return std::move(walk_);
  }

 private:
  /// How many folders the search for a first file may read.
  static constexpr size_t kMostTries = 32;

  struct Branch {
    const WalkedFolder* parent = nullptr;
    std::string_view name;
    bool is_surveyed = false;
    std::optional<io::FileInfo> info;
  };

  void visit(WalkedFolder& folder) {
    if (folder.lineage.size() >= kMaxFolderDepth) {
      past_limit("{}: folders nest more than {} deep", folder.info.path, kMaxFolderDepth);
    }
    folder.lineage.push_back(folder.info.version);
    folder.holds = reader_.read(folder.info);
  }

  std::vector<std::string_view> others_in_reach(const WalkedFolder& folder) const {
    std::vector<std::string_view> names;
    const bool are_all = reach_ == Reach::kEverything || !partition_steps(folder.name).empty();
    std::ranges::copy_if(folder.holds->others, std::back_inserter(names),
                         [&](const std::string& name) { return are_all || is_partition_name(name); });
    return names;
  }

  /// In order, so that the same one of two routes always wins.
  std::vector<std::string_view> subfolders(const WalkedFolder& folder) const {
    if (folder.holds->log_format) return {};
    std::vector<std::string_view> names = others_in_reach(folder);
    const auto others = static_cast<ptrdiff_t>(names.size());
    if (const auto& partitions = folder.holds->partitions) std::ranges::copy(partitions->names(), back_inserter(names));
    std::ranges::inplace_merge(names, names.begin() + others);
    return names;
  }

  bool is_choosing() const { return !is_past_choosing_ && (choice_.aim != Aim::kRows || !keys_ahead_.empty()); }

  /// The names in all the folders of a level. Null unless they hold only partitions, and those of one key.
  std::shared_ptr<const PartitionNames> partitions_of(const std::vector<WalkedFolder>& level) const {
    std::vector<std::shared_ptr<const PartitionNames>> all;
    for (const std::vector<WalkedFolder>* folders : {&level, &surveyed_}) {
      for (const WalkedFolder& folder : *folders) {
        const Folder& holds = *folder.holds;
        if (holds.log_format || !holds.files.empty() || !others_in_reach(folder).empty()) return nullptr;
        if (holds.partitions) all.push_back(holds.partitions);
      }
    }
    if (all.size() > 1) {
      std::vector<std::string> names;
      for (const auto& one : all) std::ranges::copy(one->names(), std::back_inserter(names));
      all = {std::make_shared<const PartitionNames>(std::move(names))};
    }
    return all.empty() || all.front()->key().empty() ? nullptr : all.front();
  }

  std::vector<Branch> chosen_branches(const std::vector<WalkedFolder>& level,
                                      const std::shared_ptr<const PartitionNames>& names) {
    walk_.levels.push_back({names, is_level_whole_});
    keys_ahead_.erase(names->key());
    const bool surveys = keys_ahead_.contains(choice_.surveyed_key);
    const auto indices = choice_.aim == Aim::kTop ? std::vector<size_t>() : choice_.choose(*names);
    std::vector<std::string_view> chosen;
    for (const size_t i : indices.value_or(std::vector<size_t>())) chosen.push_back(names->names()[i]);

    std::vector<Branch> branches;
    for (const WalkedFolder& parent : level) {
      if (!parent.holds->partitions) continue;
      const std::span<const std::string> own = parent.holds->partitions->names();
      const size_t before = branches.size();
      // Going by the shorter list keeps one partition of very many cheap.
      if (indices && !surveys && chosen.size() < own.size()) {
        for (const std::string_view name : chosen) {
          if (std::ranges::binary_search(own, name, std::less<>())) branches.push_back({&parent, name});
        }
      } else {
        for (const std::string& name : own) {
          const bool is_chosen = !indices || std::ranges::binary_search(chosen, name, std::less<>());
          walk_.is_partial |= !is_chosen;
          if (is_chosen || surveys) branches.push_back({&parent, name, !is_chosen});
        }
      }
      walk_.is_partial |= branches.size() - before < own.size();
    }
    for (const WalkedFolder& parent : surveyed_) {
      for (const std::string_view name : surveys ? subfolders(parent) : std::vector<std::string_view>())
        branches.push_back({&parent, name, true});
    }
    is_level_whole_ = is_level_whole_ && (surveys || !walk_.is_partial);
    return branches;
  }

  std::vector<Branch> branches_of(const std::vector<WalkedFolder>& level) {
    if (const auto names = is_choosing() ? partitions_of(level) : nullptr) return chosen_branches(level, names);
    is_past_choosing_ = true;
    std::vector<Branch> branches;
    for (const WalkedFolder& parent : level) {
      for (const std::string_view name : subfolders(parent)) branches.push_back({&parent, name});
    }
    return branches;
  }

  /// Also moves `surveyed_` down a level.
  std::vector<WalkedFolder> level_below(const std::vector<WalkedFolder>& level) {
    std::vector<Branch> branches = branches_of(level);
    for_each_stat(io_, branches.size(), [&](size_t i) {
      branches[i].info = look_at_subfolder(io_, store_, branches[i].parent->info, branches[i].name);
    });
    for (Branch& branch : branches) {
      if (branch.info && loops_back(*branch.parent, *branch.info)) {
        has_met_loop_ = true;
        branch.info.reset();
      }
      if (branch.info) routes_.learn(*branch.parent, *branch.info);
    }
    if (store_.costs().remote && branches.size() > 1) read_ahead(branches);
    std::vector<WalkedFolder> next, surveyed;
    for (Branch& branch : branches) {
      if (!branch.info) continue;
      if (routes_.leads_to(branch.info->version, branch.parent->info.version)) {
        has_met_loop_ = true;
        continue;
      }
      WalkedFolder folder = subfolder_of(*branch.parent, std::move(*branch.info));
      if (routes_.take(folder)) (branch.is_surveyed ? surveyed : next).push_back(std::move(folder));
    }
    surveyed_ = std::move(surveyed);
    return next;
  }

  /// One way down tells which keys are still to come, and about how large the folders at each depth are.
  void peek_into(const Branch& branch) {
    std::vector<WalkedFolder> way;
    size_t tries = kMostTries;
    if (!find_data(*branch.parent, branch.name, way, tries)) return;
    std::set<std::string> keys;
    for (const std::string_view name : folder_names(way.front().name)) {
      if (const auto partition = parse_partition_name(name)) keys.insert(partition->key);
    }
    std::erase_if(keys_ahead_, [&](const std::string& key) { return !keys.contains(key); });
    // Folders of up to two pages are listed whole in fewer requests than a level at a time.
    constexpr size_t kFewFiles = 2000;
    size_t files = 0;
    for (const WalkedFolder& folder : way) {
      files = files * subfolders(folder).size() + folder.holds->files.size();
      if (files > kFewFiles) break;
      small_below_depth_ = folder.lineage.size() - 1;
    }
  }

  /// Lists remote partitions at every depth, unless they are large and there is more to choose in them.
  void read_ahead(std::span<const Branch> branches) {
    if (is_choosing() && choice_.aim == Aim::kRows && !std::exchange(has_peeked_, true)) peek_into(branches.front());
    if (is_choosing() && branches.front().parent->lineage.size() < small_below_depth_) return;
    std::vector<std::string> prefixes;
    while (!branches.empty()) {
      const WalkedFolder& parent = *branches.front().parent;
      // The known ones are listed along with the rest, since going round them would take more requests.
      std::unordered_set<std::string_view> wanted;
      bool are_known = true;
      for (; !branches.empty() && branches.front().parent == &parent; branches = branches.subspan(1)) {
        const Branch& branch = branches.front();
        if (!branch.info) continue;
        wanted.insert(branch.name);
        are_known = are_known && reader_.knows(*branch.info);
      }
      if (are_known || !parent.holds->partitions) continue;
      std::vector<Candidate> folders;
      for (const std::string& name : parent.holds->partitions->names())
        folders.push_back({path_in(parent.info, name) + '/', wanted.contains(name)});
      std::ranges::sort(folders, {}, &Candidate::path);
      add_prefixes(folders, prefixes);
    }
    reader_.read_ahead(prefixes);
  }

  /// Goes depth first into one subfolder. Adds the folders on the way to its first file, the deepest first.
  bool find_data(const WalkedFolder& parent, std::string_view name, std::vector<WalkedFolder>& way, size_t& tries) {
    if (tries == 0) return false;
    --tries;
    std::optional<io::FileInfo> info = look_at_subfolder(io_, store_, parent.info, name);
    if (!info || loops_back(parent, *info)) return false;
    WalkedFolder folder = subfolder_of(parent, std::move(*info));
    visit(folder);
    const auto leads_to_data = [&](std::string_view below) { return find_data(folder, below, way, tries); };
    if (folder.holds->files.empty() && std::ranges::none_of(subfolders(folder), leads_to_data)) return false;
    way.push_back(std::move(folder));
    return true;
  }

  /// If no chosen folder has a file, adds the nearest that has.
  bool ensure_data() {
    std::unordered_set<std::string_view> walked;
    for (const WalkedFolder& folder : walk_.folders) {
      if (!folder.holds->files.empty()) return true;
      walked.insert(folder.name);
    }
    std::vector<WalkedFolder> way;
    size_t tries = kMostTries;
    for (auto parent = walk_.folders.rbegin(); parent != walk_.folders.rend() && way.empty(); ++parent) {
      for (const std::string_view name : subfolders(*parent)) {
        if (!walked.contains(fmt::format("{}{}/", parent->name, name)) && find_data(*parent, name, way, tries)) break;
      }
    }
    std::ranges::move(way, std::back_inserter(walk_.folders));
    return !way.empty();
  }

  const IoContext& io_;
  io::Store& store_;
  FolderReader& reader_;
  const Reach reach_;
  const PartitionChoice& choice_;
  std::set<std::string> keys_ahead_;    ///< Those of the choice that no level has had yet.
  std::vector<WalkedFolder> surveyed_;  ///< Of the present level: folders that are listed only for their names.
  Routes routes_;
  Walk walk_;
  size_t small_below_depth_ = SIZE_MAX;  ///< The subfolders of a folder with so long a lineage hold few files.
  bool is_level_whole_ = true;           ///< With the surveyed folders.
  bool is_past_choosing_ = false;
  bool has_peeked_ = false;
  bool has_met_loop_ = false;
};

/// If no local folder has changed since it was read, all were as they were read when the last one was.
bool are_unchanged(const IoContext& io, io::Store& store, const std::vector<WalkedFolder>& folders,
                   size_t first_level) {
  std::atomic<bool> is_same = true;
  for_each_stat(io, folders.size(), [&](size_t i) {
    if (!is_same || folders[i].holds->log_format) return;
    const std::optional<io::FileInfo> now = store.stat(io, folders[i].info.path);
    // One that the walk began with and that has gone would be no different next time.
    const bool is_kept =
        now ? now->version == folders[i].info.version && now->mtime_ns == folders[i].info.mtime_ns : i < first_level;
    if (!is_kept) is_same = false;
  });
  return is_same;
}

/// Remote folders that were listed far apart could show rows that have moved twice, or not at all.
bool are_listed_together(const FolderReader& reader, const std::vector<WalkedFolder>& folders) {
  constexpr std::chrono::seconds kTogether{1};
  const auto [earliest, latest] = reader.times();
  const auto has_files = [](const WalkedFolder& folder) { return !folder.holds->files.empty(); };
  return latest - earliest <= kTogether || std::ranges::count_if(folders, has_files) <= 1;
}

}  // namespace

std::string WalkedFolder::identity() const { return info.version + '/' + partition_steps(name); }

void refuse_if_logged(std::string_view path, std::optional<LogFormat> format) {
  if (format) refused("{}: {} tables are read one at a time, not as part of another table", path, name_of(*format));
}

Walk walk_folders(const IoContext& io, io::Store& store, const std::vector<WalkedFolder>& first_level,
                  const WalkOptions& options) {
  constexpr std::chrono::seconds kPatience{2};
  const WalkClock::time_point began = WalkClock::now();
  std::optional<WalkClock::time_point> trusted_since = options.trusted_since, give_up;
  std::vector<WalkedFolder> level = first_level;
  // It holds what the next walk finds unchanged.
  std::optional<Walk> walk;
  while (true) {
    FolderReader reader(io, store, began, trusted_since);
    walk = Walker(io, store, reader, options.reach, options.choice).run(level);
    if (!walk) walk = Walker(io, store, reader, options.reach, {}).run(level);
    Walk& made = walk.value();
    made.age = began - reader.times().first;
    if (give_up && WalkClock::now() > *give_up) return std::move(made);
    if (store.costs().remote) {
      if (trusted_since == began || are_listed_together(reader, made.folders)) return std::move(made);
      trusted_since = began;
    } else {
      if (are_unchanged(io, store, made.folders, level.size())) return std::move(made);
      for (WalkedFolder& folder : level) folder.info = as_it_is_now(io, store, folder.info);
    }
    if (!give_up) give_up = WalkClock::now() + kPatience;
  }
}

std::vector<io::FileInfo> other_folders(const IoContext& io, io::Store& store, const WalkedFolder& top) {
  std::vector<io::FileInfo> folders;
  for (const std::string& name : top.holds->others) {
    std::optional<io::FileInfo> info = look_at_subfolder(io, store, top.info, name);
    if (info && !is_partition_name(name) && !loops_back(top, *info)) folders.push_back(std::move(*info));
  }
  std::ranges::stable_sort(folders, {}, &io::FileInfo::name);
  return folders;
}

}  // namespace parquetfs::table
