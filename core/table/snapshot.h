#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/io/store.h"
#include "core/parquet/read/binding.h"
#include "core/table/data_file.h"
#include "core/value/value.h"

namespace parquetfs::table {

/// A scalar column of a table: one of its declared fields, then the fields of structs that lead down from it.
using FieldPath = std::span<const Field* const>;

/// The least date or timestamp that is the same in Spark 2's calendar, and that no older one is rebased past.
inline Int128 first_modern(const Type& type) {
  constexpr int64_t kFirstGregorianDay = -141'427;
  constexpr int64_t kThirdDayOf1900 = -2'208'816'000;
  return type.kind == Kind::kDate ? kFirstGregorianDay : kThirdDayOf1900 * ten_to_the(type.scale);
}

inline bool depends_on_calendar(const Type& type, const Value& value) {
  const bool has_date = type.kind == Kind::kDate || type.kind == Kind::kTimestamp;
  return has_date && !is_null(value) && std::get<Int128>(value) < first_modern(type);
}

/// What a table's metadata says of one data file, or of all those in one manifest, before any is opened. It holds for
/// the stored rows, deleted ones too, and never claims more than the format promises.
class FileFacts {
 public:
  virtual ~FileFacts() = default;

  virtual std::optional<uint64_t> rows() const = 0;
  /// As values of the last field's type. Old dates and timestamps may be in the calendar that the file stores.
  virtual Bounds bounds(FieldPath column) const = 0;
  /// False only if no row has the value, which is not null. For what bounds cannot say, such as a hash bucket.
  virtual bool may_hold(FieldPath /*column*/, const Value& /*value*/) const { return true; }
};

/// The statistics in a table's metadata. They are many times the size of its list of files, so they are read when a
/// query asks, and only for the columns that it names. Safe from any thread.
class Statistics {
 public:
  using Take = std::function<void(size_t index, const FileFacts& facts)>;

  virtual ~Statistics() = default;

  /// Calls `take` at most once for each of the files, in any order and from several threads at once. The facts last for
  /// that call, and know the number of rows and these columns. They are the same every time: if the metadata that held
  /// them has gone, this throws Fault::kStale.
  virtual void visit(const IoContext& io, std::span<const DataFile* const> files, std::span<const FieldPath> columns,
                     const Take& take) const = 0;
};

// Where a table keeps the rows that it has deleted from a data file. Descriptions only: making one reads nothing.

/// Expires once a part of a table is in no version that a mount still holds. What was cached for it can then go.
using Lifetime = std::weak_ptr<const void>;

/// A bitmap of row numbers, as Delta and Iceberg both store it.
struct DeletionVector {
  /// The vector itself, from its magic number on, if it is stored in the log.
  std::string inline_bytes;
  /// Otherwise, the file in which it lies between its size and its checksum.
  std::string path;
  uint64_t offset = 0;  ///< Of its size.
  uint64_t size = 0;    ///< From the magic number to the end of the bitmap.
  std::optional<uint64_t> cardinality;
};

/// Iceberg's Parquet files that delete rows of the same data files in the same way, oldest first. Each applies to the
/// data that is older than itself, so those of one data file are the series from some point on.
struct DeleteSeries {
  std::vector<DataFile> files;
  std::vector<Lifetime> lifetimes;  ///< One for each file.
  /// The columns whose values they list, with their ids and the table's types. A column inside a struct comes as that
  /// struct with only the listed fields. Empty if they list paths and row numbers.
  std::vector<Field> equal_on;
  uint64_t name = 0;     ///< A hash that later versions of the table give the series too.
  uint64_t version = 0;  ///< A hash of the files and columns.
};

/// The files of a series from `first` on, which are one or more.
struct DeleteFiles {
  const DeleteSeries* series = nullptr;
  size_t first = 0;
};

/// All that applies to one data file. Many files may share it.
struct Deletes {
  std::optional<DeletionVector> vector;
  std::vector<DeleteFiles> files;
  /// The data file's path as its manifest spells it is this, and then its record's tail less `skipped` bytes.
  std::string recorded_prefix;
  size_t skipped = 0;
  /// The paths of the table's other data files that differ from it only in scheme or host.
  std::vector<std::string> namesakes;
};

class GroupIndex;
class TableLog;

/// A column whose value is the same throughout each file.
struct PartitionColumn {
  Field field;      ///< How it prints. For a Hive folder, a string: the folder's own spelling.
  Type compare_as;  ///< How filters read it.
  /// Only ranges go by `compare_as`, and other filters by the folders' text: `7` and `007` are both there, say.
  bool by_spelling = false;
  // What the partitions that the snapshot left out could change.
  bool may_print_otherwise = false;
  bool may_compare_otherwise = false;
  bool may_hide_times = false;  ///< They may have times of a day whose date alone names a folder.
};

/// Folds the names and versions of files into a snapshot's version.
class VersionHash {
 public:
  VersionHash& add(std::string_view part) {
    constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
    value_ = (value_ + std::hash<std::string_view>()(part)) * kOddMultiplier;
    return *this;
  }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0;
};

/// Made on first use. A copy starts without one, since a snapshot is copied in order to be changed.
class LazyGroupIndex {
 public:
  LazyGroupIndex() = default;
  LazyGroupIndex(const LazyGroupIndex& /*other*/) noexcept {}
  LazyGroupIndex& operator=(const LazyGroupIndex& other) noexcept;

  const GroupIndex& of(std::span<const DataFile> files) const;

 private:
  mutable Mutex mutex_;
  mutable std::shared_ptr<const GroupIndex> index_ GUARDED_BY(mutex_);
};

/// How much of its table a snapshot has.
enum class Coverage {
  kWhole,
  kChosen,   ///< At least the files that may hold a row of one path.
  kGlimpse,  ///< Enough to tell its folders from mistakes, and never to answer with.
};

/// A table at one moment. It never changes; whoever holds it reads that version or gets Fault::kStale.
struct Snapshot {
  std::shared_ptr<io::Store> store;
  std::vector<DataFile> files;                       ///< In the order of their rows.
  std::vector<std::shared_ptr<const void>> storage;  ///< Owns what `files` point to. Other versions share it.
  std::shared_ptr<const Statistics> statistics;      ///< Null if the table's metadata has none.
  std::vector<PartitionColumn> partition_columns;
  Coverage coverage = Coverage::kWhole;
  int64_t mtime_ns = 0;        ///< Of the newest file or folder.
  std::string version;         ///< Equal for two snapshots exactly when they have the same versions of the same files.
  bool is_hand_named = false;  ///< A folder of files that people named: only their footers tell if they are a table.
  bool is_one_file = false;    ///< Made of a file that was named alone, and not of the folder that holds it.
  /// The columns, where the table or `--schema` states them. Null where the files' footers decide.
  std::shared_ptr<const std::vector<Field>> declared;
  parquet::Matching matching;
  std::shared_ptr<const TableLog> log;  ///< Of a Delta or Iceberg table.
  Lifetime lifetime;                    ///< Of that table's version, which may outlast the snapshot.
  LazyGroupIndex group_index;

  /// Once this has been called, the files may change only through the next two.
  const GroupIndex& groups() const { return group_index.of(files); }

  /// Adds a listed file in a group of its own, which is dear: for tables of a few files.
  void add_file(MemoryBudget& budget, const io::FileInfo& file, std::string name = {},
                std::vector<PartitionValue> partition = {}, std::shared_ptr<const Deletes> deletes = nullptr);

  struct EditedGroup {
    const DataFile& first_file;
    std::vector<PartitionValue>& partition;
  };
  /// Gives the files copies of their groups, whose values may be changed until the snapshot is shared.
  std::vector<EditedGroup> edit_partitions();

  /// Less the storage, which counts by itself.
  size_t memory_size() const {
    return sizeof(Snapshot) + files.capacity() * sizeof(DataFile) + storage.capacity() * sizeof(storage.front());
  }
};

/// The stored rows of some of a snapshot's files, where its metadata says. Reads statistics only if it has to.
std::vector<std::optional<uint64_t>> recorded_rows(const IoContext& io, const Snapshot& snapshot,
                                                   std::span<const DataFile* const> files);

}  // namespace parquetfs::table
