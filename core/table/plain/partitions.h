#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/table/snapshot.h"
#include "core/value/value.h"

namespace parquetfs::table {

// How writers spell values in `key=value` folders.

/// Whether the text is one that writers put for a missing number or time: `NULL`, `NaN`, `None`, nothing at all.
bool is_missing_marker(std::string_view text);

/// A date or a timestamp in the form that filters read, from one whose parts are not padded, or that ends at the hour:
/// `2026-5-1`, `2026-05-01-09`. Any other text stays as it is.
std::string in_iso_form(std::string_view text);

/// Whether text in that form is a date with no time.
bool is_date(std::string_view iso);

/// Whether a date, a timestamp or a time of day starts with parts of full width, so that it sorts as text too.
bool is_padded(std::string_view text);

/// What holds every timestamp that a folder can spell.
Type folder_timestamp_type();

/// Gives the snapshot a partition column for each key of the `key=value` folders in its files' names, in order of first
/// appearance, and each file its values. Throws if one file's folders give a key two values. Reads the footers of
/// files that lack a key, and no others.
void add_hive_partitions(const IoContext& io, Snapshot& snapshot);
/// The same for a snapshot of what a walk found, whose groups are its own, with `--schema` applied.
void add_source_columns(const IoContext& io, Snapshot& snapshot, std::span<const Snapshot::EditedGroup> groups);

/// The names of some `key=value` folders. Safe from any thread.
class PartitionNames {
 public:
  explicit PartitionNames(std::vector<std::string> names);

  /// In order, and each once.
  std::span<const std::string> names() const { return names_; }
  /// Empty unless all have the same.
  const std::string& key() const { return key_; }
  bool operator==(const PartitionNames& other) const { return names_ == other.names_; }

  /// A table with one file for each name, in their order. It is made once. They must all have one key.
  const std::shared_ptr<const Snapshot>& table(const IoContext& io) const;
  /// Whether any value is a date with a time.
  bool has_times(const IoContext& io) const { return table(io) && has_times_; }

 private:
  std::vector<std::string> names_;
  std::string key_;
  mutable std::once_flag made_;
  mutable std::shared_ptr<const Snapshot> table_;
  mutable bool has_times_ = false;
};

/// The folders that a walk saw at one depth, which are all of one key.
struct PartitionLevel {
  std::shared_ptr<const PartitionNames> names;
  bool is_whole = false;  ///< No folder above was left unlisted.
};

/// For a snapshot of some partitions: marks the partition columns whose types the others could change.
void note_doubts(const IoContext& io, Snapshot& snapshot, std::span<const PartitionLevel> levels);

}  // namespace parquetfs::table
