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

/// The scalars of one row as bytes, which are equal exactly when the scalars are. Null equals null, and NaN equals NaN.
struct RowKey {
  std::string_view bytes;  ///< Never empty.
  uint64_t hash = 0;
};

/// Makes the keys of batches whose columns are scalars and structs, with at least one scalar among them.
class RowKeyMaker {
 public:
  /// One for each row, valid until the next call.
  std::span<const RowKey> keys_of(const Batch& batch);

 private:
  void append_scalars(const Column& column, size_t row);

  Buffer bytes_;
  Array<size_t> ends_;
  Array<RowKey> keys_;
};

/// A hash set of keys, whose bytes must outlive it.
class KeySet {
 public:
  KeySet() { slots_.assign(kFewestSlots, {}); }

  void add(const RowKey& key);
  void add_all(const KeySet& other);
  bool contains(const RowKey& key) const { return !slots_[slot_of(key)].bytes.empty(); }

  size_t size() const { return size_; }
  size_t memory_size() const { return slots_.size() * sizeof(RowKey); }

 private:
  static constexpr size_t kFewestSlots = 8;

  /// Where the key is, or would be put.
  size_t slot_of(const RowKey& key) const;
  void make_room(size_t keys);

  Array<RowKey> slots_;  ///< A power of two of them, of which a quarter or more are empty.
  size_t size_ = 0;
};

/// What an Iceberg equality delete file lists: the values of some columns, which no older row may have.
class EqualityDeletes {
 public:
  /// Reads all of the file. Errors name it.
  EqualityDeletes(const IoContext& io, const Snapshot& snapshot, const DeleteFile& file);

  const std::vector<Field>& columns() const { return columns_; }
  const KeySet& keys() const { return keys_; }
  size_t memory_size() const { return sizeof(*this) + key_bytes_ + keys_.memory_size(); }

 private:
  std::vector<Field> columns_;
  Arena arena_;
  size_t key_bytes_ = 0;
  KeySet keys_;
};

/// Differs for any two lists of columns that are read differently.
std::string identity_of(std::span<const Field> columns);

/// Reads the columns that the deletes name in one row group of a data file, and sets the rows that any of them lists.
void mark_equal_rows(const IoContext& io, const Snapshot& snapshot, const DataFile& file,
                     const parquet::FileRowGroup& group, std::vector<const EqualityDeletes*> deletes, RowMask& mask);

}  // namespace parquetfs::table
