#include "core/table/group_index.h"

#include <algorithm>
#include <bit>

#include "core/base/error.h"

namespace parquetfs::table {
namespace {

constexpr uint32_t kNoEntry = UINT32_MAX;

uint64_t fold_hash(uint64_t hash, uint64_t part) {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  return (std::rotl(hash, 29) ^ part) * kOddMultiplier;
}

uint64_t fold_hash(uint64_t hash, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return fold_hash(hash, std::hash<std::string>()(*text));
  if (const auto* number = std::get_if<double>(&value)) return fold_hash(hash, std::hash<double>()(*number));
  const auto* integer = std::get_if<Int128>(&value);
  if (integer == nullptr) return fold_hash(hash, UINT64_MAX / 3);
  return fold_hash(fold_hash(hash, static_cast<uint64_t>(*integer >> 64)), static_cast<uint64_t>(*integer));
}

/// A hash table of the numbers below a limit, in two allocations. A snapshot that is new after each commit cannot
/// afford one for each entry.
class HashChains {
 public:
  explicit HashChains(size_t limit) : shift_(63 - std::bit_width(limit)), next_(limit) {
    heads_.assign(size_t{1} << (64 - shift_), kNoEntry);
  }

  void add(uint64_t hash, uint32_t entry) { next_[entry] = std::exchange(heads_[hash >> shift_], entry); }
  uint32_t first(uint64_t hash) const { return heads_[hash >> shift_]; }
  uint32_t next(uint32_t entry) const { return next_[entry]; }

 private:
  size_t shift_;
  Array<uint32_t> heads_, next_;
};

}  // namespace

struct GroupIndex::ByValues {
  explicit ByValues(size_t groups) : chains(groups) {}

  HashChains chains;
  Array<uint32_t> lacking;  ///< The groups that have no value for some key.
};

GroupIndex::GroupIndex(std::span<const DataFile> files) {
  if (files.size() >= kNoEntry) past_limit("the table's {} files are past the limit of {}", files.size(), kNoEntry - 1);
  for (uint32_t file = 0; file < files.size(); ++file) {
    if (file == 0 || files[file].group() != files[file - 1].group()) runs_.push_back({file, kNoEntry});
  }
  HashChains known(runs_.size());
  for (uint32_t run = 0; run < runs_.size(); ++run) {
    const FileGroup* group = files[runs_[run].first_file].group();
    const uint64_t hash = fold_hash(0, std::hash<const FileGroup*>()(group));
    uint32_t number = known.first(hash);
    while (number != kNoEntry && groups_[number].group != group) number = known.next(number);
    if (number == kNoEntry) {
      known.add(hash, static_cast<uint32_t>(groups_.size()));
      groups_.push_back({group, run});
    } else {
      runs_[run].earlier = std::exchange(groups_[number].last_run, run);
    }
  }
  runs_.push_back({static_cast<uint32_t>(files.size()), kNoEntry});
}

std::shared_ptr<const GroupIndex::ByValues> GroupIndex::by_values(const std::vector<Key>& keys) const {
  constexpr size_t kMostKept = 16;
  const Lock lock(mutex_);
  if (const auto known = by_keys_.find(keys); known != by_keys_.end()) return known->second;
  const auto made = std::make_shared<ByValues>(size());
  for (uint32_t group = 0; group < size(); ++group) {
    uint64_t hash = 0;
    bool has_all = true;
    for (const Key& key : keys) {
      const PartitionValue& value = partition(group)[key.column];
      has_all &= value.present;
      hash = fold_hash(hash, key.is_shown ? value.shown : value.compared);
    }
    if (has_all) {
      made->chains.add(hash, group);
    } else {
      made->lacking.push_back(group);
    }
  }
  if (by_keys_.size() == kMostKept) by_keys_.clear();
  return by_keys_[keys] = made;
}

std::vector<uint32_t> GroupIndex::candidates(const std::vector<Key>& keys,
                                             std::span<const std::vector<Value>> values) const {
  std::vector<uint64_t> hashes{0};
  for (const std::vector<Value>& of_key : values) {
    for (const uint64_t so_far : std::exchange(hashes, {})) {
      for (const Value& value : of_key) hashes.push_back(fold_hash(so_far, value));
    }
  }
  const std::shared_ptr<const ByValues> table = by_values(keys);
  std::vector<uint32_t> groups(table->lacking.begin(), table->lacking.end());
  for (const uint64_t hash : hashes) {
    for (uint32_t group = table->chains.first(hash); group != kNoEntry; group = table->chains.next(group))
      groups.push_back(group);
  }
  std::ranges::sort(groups);
  groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
  return groups;
}

std::vector<size_t> GroupIndex::files_of(std::span<const uint32_t> groups) const {
  std::vector<uint32_t> runs;
  size_t count = 0;
  for (const uint32_t group : groups) {
    for (uint32_t run = groups_[group].last_run; run != kNoEntry; run = runs_[run].earlier) {
      runs.push_back(run);
      count += runs_[run + 1].first_file - runs_[run].first_file;
    }
  }
  std::ranges::sort(runs);
  std::vector<size_t> files;
  files.reserve(count);
  for (const uint32_t run : runs) {
    for (size_t file = runs_[run].first_file; file < runs_[run + 1].first_file; ++file) files.push_back(file);
  }
  return files;
}

}  // namespace parquetfs::table
