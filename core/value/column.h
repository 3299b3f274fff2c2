#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/memory.h"
#include "core/base/mutex.h"
#include "core/value/type.h"
#include "core/value/value.h"

namespace parquetfs::inline value {

class Dictionary;

/// The values of one column for some rows. Scalars are in `values` or, with a dictionary, in `indices`.
/// A null slot holds a harmless value: zero, empty text, or the index one past the dictionary's last entry.
/// Every string_view points into padded memory (see kPadding) that `arena`, `keep` or the dictionary holds.
struct Column {
  const Type* type = nullptr;  ///< Outlives the column.
  size_t size = 0;
  Array<uint8_t> valid;  ///< 1 or 0 for each slot; empty when none is null.
  Buffer values;         ///< int64_t, Int128, double or std::string_view, by type->storage().
  std::shared_ptr<const Dictionary> dictionary;
  Array<uint32_t> indices;
  Array<uint32_t> offsets;       ///< Lists and maps: slot i has the children's slots from offsets[i] to offsets[i + 1].
  std::vector<Column> children;  ///< A struct's or variant's have one slot for each parent slot, and share its nulls.
  Arena arena;
  std::vector<std::shared_ptr<const void>> keep;

  /// Empties the column and its children, and keeps their memory.
  void reset(const Type& new_type);

  bool is_null(size_t slot) const { return !valid.empty() && valid[slot] == 0; }

  template <typename T>
  const T* data() const {
    return reinterpret_cast<const T*>(values.data());
  }
  template <typename T>
  T* data() {
    return reinterpret_cast<T*>(values.data());
  }
  /// The scalar in a slot that is not null, with or without a dictionary.
  template <typename T>
  T at(size_t slot) const;

  /// Replaces indices by the values that they stand for.
  void flatten();
};

/// The distinct values of a column chunk, shared by its batches and between threads.
class Dictionary {
 public:
  /// Has no nulls, and one harmless value past its size, for null slots to index.
  Column entries;
  /// About how many values refer to the entries. Work done once an entry pays when this is well above their number.
  uint64_t uses = 0;

  /// Something computed from the entries, such as their text, made once for each `key` and kept as long as they are.
  template <typename T>
  const T& derived(const void* key, const std::function<std::shared_ptr<const T>()>& make) const {
    const Lock lock(mutex_);
    for (const auto& [known, value] : derived_) {
      if (known == key) return *static_cast<const T*>(value.get());
    }
    return *static_cast<const T*>(derived_.emplace_back(key, make()).second.get());
  }

 private:
  mutable Mutex mutex_;
  mutable std::vector<std::pair<const void*, std::shared_ptr<const void>>> derived_ GUARDED_BY(mutex_);
};

template <typename T>
T Column::at(size_t slot) const {
  return dictionary ? dictionary->entries.data<T>()[indices[slot]] : data<T>()[slot];
}

/// Some rows of one file, in stored order.
struct Batch {
  size_t rows = 0;
  std::vector<Column> columns;
  /// The share of the stored rows nearby that the query keeps; scales Dictionary::uses.
  double density = 1;
};

/// The text of a null slot: empty, and padded like any other.
std::string_view empty_text();

/// The scalar in a slot.
Value value_at(const Column& column, size_t slot);

/// Adds one scalar, or a null of any type, to a column that has no dictionary. Text is copied.
void append_value(Column& column, const Value& value);

/// Ends a dictionary's entries with the harmless value that lies past their size.
void append_blank_entry(Column& entries);

/// Makes `out` hold `count` times the scalar, or a null of any type.
void fill_column(const Type& type, const Value& value, size_t count, Column& out);

inline constexpr uint32_t kNoSlot = UINT32_MAX;

/// Makes `out` hold the given slots of `from`, of any type; kNoSlot gives a null. Text still belongs to `from`.
void take(const Column& from, std::span<const uint32_t> slots, Column& out);

}  // namespace parquetfs::inline value
