#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/base/memory.h"
#include "core/base/mutex.h"
#include "core/table/data_file.h"

namespace parquetfs::table {

/// A snapshot's files by their FileGroup, and its groups by their partition values, so that finding a partition costs
/// the same in a table of any size. Groups are numbered in order of their first files. Safe from any thread.
class GroupIndex {
 public:
  /// A partition column, in one of its two forms.
  struct Key {
    size_t column = 0;
    bool is_shown = false;

    auto operator<=>(const Key&) const = default;
  };

  /// It keeps pointers to the files' groups.
  explicit GroupIndex(std::span<const DataFile> files);

  size_t size() const { return groups_.size(); }
  std::span<const PartitionValue> partition(uint32_t group) const { return groups_[group].group->partition; }

  /// In order, every group that has one of the listed values for each key, or lacks a value for some key. A few others
  /// may be among them. Takes a step for each combination of the values.
  std::vector<uint32_t> candidates(const std::vector<Key>& keys, std::span<const std::vector<Value>> values) const;
  /// The files of distinct groups, in order, as indices into the snapshot's.
  std::vector<size_t> files_of(std::span<const uint32_t> groups) const;

 private:
  /// Files of one group that lie side by side. It ends where the next run starts.
  struct Run {
    uint32_t first_file;
    uint32_t earlier;  ///< The group's run before it.
  };
  struct Group {
    const FileGroup* group;
    uint32_t last_run;
  };
  struct ByValues;

  std::shared_ptr<const ByValues> by_values(const std::vector<Key>& keys) const;

  Array<Run> runs_;
  Array<Group> groups_;
  mutable Mutex mutex_;
  mutable std::map<std::vector<Key>, std::shared_ptr<const ByValues>> by_keys_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::table
