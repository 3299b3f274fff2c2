#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/memory.h"
#include "core/base/runtime.h"
#include "core/parquet/read/file_rows.h"
#include "core/table/deletes/row_mask.h"
#include "core/table/snapshot.h"
#include "core/value/column.h"

namespace parquetfs::table {

/// What an Iceberg equality delete file lists: the values of some columns, which no older row may have. Each row's
/// scalars make a key of bytes, and keys are equal exactly when the scalars are. Null equals null, and NaN equals NaN.
class EqualityDeletes {
 public:
  /// Reads all of the file. Errors name it.
  EqualityDeletes(const IoContext& io, const Snapshot& snapshot, const io::FileInfo& file,
                  std::span<const Field> columns);

  /// Each key follows its size.
  std::string_view keys() const { return view_of(keys_); }
  size_t memory_size() const { return sizeof(*this) + keys_.capacity() + kPadding; }

 private:
  Buffer keys_;
};

/// The keys of many files of a series, each with the newest file that lists it. So a row costs one lookup, however many
/// commits came after it.
class EqualityIndex {
 public:
  using File = EqualityDeletes;

  EqualityIndex() { slots_.assign(kFewestSlots, 0); }

  /// `number` is the file's place in its series, and grows from call to call.
  void add(const std::shared_ptr<const EqualityDeletes>& file, size_t number);
  /// Whether a file from `first` on lists the key.
  bool lists(std::string_view key, size_t first) const;

  size_t memory_size() const { return sizeof(*this) + entries_.capacity() + slots_.capacity() * sizeof(uint64_t); }

 private:
  static constexpr size_t kFewestSlots = 8;

  /// Where the key is, or would be put.
  size_t slot_of(std::string_view key, uint64_t hash) const;
  void double_slots();

  Buffer entries_;  ///< For each key: the number of a file, the key's size, and the key.
  /// A power of two of them, of which a quarter or more are 0. The others hold the top of a key's hash, and below that
  /// where its size is in `entries_`.
  Array<uint64_t> slots_;
  size_t size_ = 0;
};

/// Differs for any two lists of columns that are read differently.
std::string identity_of(std::span<const Field> columns);

/// Reads the series' columns in one row group of a data file, and sets the rows that `deletes` list. The index holds
/// those files at least.
void mark_equal_rows(const IoContext& io, const Snapshot& snapshot, const DataFile& file,
                     const parquet::FileRowGroup& group, DeleteFiles deletes, const EqualityIndex& index,
                     RowMask& mask);

}  // namespace parquetfs::table
