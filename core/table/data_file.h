// A table may have millions of files, and a mount may hold several of its versions. So what is known of one file is
// packed into a few dozen bytes, once, and a version is an array of handles to those records.
//
//   PackedFiles   owns records. It is filled once, and then shared by every version that has any of them
//   FileGroup     is what many files have in common, such as their folder and partition values
//   DataFile      is a handle: a record, its group, and its deletes in this version
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/store.h"
#include "core/parquet/read/binding.h"
#include "core/value/value.h"

namespace parquetfs::table {

struct Deletes;

struct PartitionValue {
  bool present = false;  ///< If not, the file's own column of that name is read, or null.
  Value shown;           ///< Of the column's field.type.
  Value compared;        ///< Of the column's compare_as. Null for a folder such as `key=NULL` among numbers.
};

/// What one file does not share with its group.
struct FileRecord {
  std::string_view tail;  ///< What its path and its name both end with.
  uint64_t size = 0;
  int64_t mtime_ns = 0;
  std::string_view version;      ///< As its store gave it. Empty for a file that a table's metadata names.
  std::optional<uint64_t> rows;  ///< Stored rows, where they are known at no cost.
  std::string_view extra;        ///< For its format's own use, such as where its statistics are.
};

/// A record inside some PackedFiles.
class PackedRecord {
 public:
  PackedRecord() = default;

  std::string_view tail() const;
  FileRecord unpack() const;
  bool operator==(const PackedRecord&) const = default;

 private:
  friend class PackedFiles;
  explicit PackedRecord(const char* bytes) : bytes_(bytes) {}

  const char* bytes_ = nullptr;
};

/// Records that never move. They count against the budget, which must outlive them.
class PackedFiles {
 public:
  explicit PackedFiles(MemoryBudget& budget) : held_(budget) {}

  PackedRecord add(const FileRecord& record);
  size_t memory_size() const { return bytes_; }

 private:
  std::vector<std::vector<char>> chunks_;
  size_t bytes_ = 0;
  Reservation held_;
};

struct FileGroup {
  std::string path_prefix;                ///< With a record's tail, the file's path in its store.
  std::string name_prefix;                ///< With a record's tail, the file's path inside the table.
  std::vector<PartitionValue> partition;  ///< One for each partition column.
  /// Set for files that a table's metadata names: see io::recorded_file().
  std::optional<std::string> stamp;
  bool may_have_wrong_size = false;  ///< See io::FileInfo::recorded_rows.
  /// Values of partition fields that `partition` does not hold, such as nested ones. Null if there are none.
  std::shared_ptr<const parquet::Defaults> defaults;

  size_t memory_size() const;
};

/// It owns nothing: its Snapshot keeps the record, the group and the deletes alive.
class DataFile {
 public:
  DataFile(PackedRecord record, const FileGroup* group, const Deletes* deletes = nullptr)
      : record_(record), group_(group), deletes_(deletes) {}

  // These three build strings, so a loop over a whole table should avoid them.
  io::FileInfo info() const;
  std::string path() const;
  /// Its path inside the table.
  std::string name() const;

  /// Orders by name, as bytes.
  std::strong_ordering compare_name(const DataFile& other) const;
  std::strong_ordering compare_name(std::string_view name) const;

  uint64_t size() const { return record_.unpack().size; }
  std::span<const PartitionValue> partition() const { return group_->partition; }
  /// Null if none of its rows was deleted.
  const Deletes* deletes() const { return deletes_; }
  const parquet::Defaults* defaults() const { return group_->defaults.get(); }

  PackedRecord record() const { return record_; }
  /// Files of one group have the same partition values, so whatever those decide can be decided once.
  const FileGroup* group() const { return group_; }

 private:
  PackedRecord record_;
  const FileGroup* group_;
  const Deletes* deletes_;
};

inline bool is_named_before(const DataFile& a, const DataFile& b) { return std::is_lt(a.compare_name(b)); }

/// The first of some files in order of name that is not named before `name`. Null if there is none.
const DataFile* first_named_from(std::span<const DataFile> files, std::string_view name);

/// How a file's path splits into a group's prefix and a record's tail, for a table that lies in `folder`. A file
/// outside that folder goes by its whole path.
struct PlaceInTable {
  std::string_view path_prefix, name;
};
PlaceInTable place_in_table(std::string_view folder, std::string_view path);

}  // namespace parquetfs::table
