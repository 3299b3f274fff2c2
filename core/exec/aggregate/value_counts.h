#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/value/column.h"

namespace parquetfs::exec {

/// How often each value of a scalar type occurs. All NaNs are one value, and so are the two zeros.
class ValueCounts {
 public:
  struct Entry {
    std::string_view key;  ///< Text, or the bytes of a number.
    uint64_t count = 0;
  };

  /// Throws, naming --memory, as soon as it needs more than `max_bytes`. The type must outlive it.
  ValueCounts(const Type& type, size_t max_bytes) : type_(type), max_bytes_(max_bytes) {}

  /// Counts by index where the column has a dictionary.
  void add(const Column& column);
  void absorb(ValueCounts& other);

  /// Commonest first, then in order of value, with null last. Nothing may be added afterwards.
  std::span<const Entry> sorted();
  Value value_of(const Entry& entry) const;

 private:
  void count_slot(const Column& column, size_t slot, uint64_t count);
  void count_key(std::string_view key, uint64_t count);
  Entry& place_of(std::string_view key);
  void grow();
  void flush_dictionary();

  const Type& type_;
  size_t max_bytes_;
  Array<Entry> table_;  ///< Open addressing; a count of 0 marks a free place.
  size_t distinct_ = 0;
  Arena keys_;
  size_t key_bytes_ = 0;
  uint64_t nulls_ = 0;
  std::shared_ptr<const Dictionary> dictionary_;
  Array<uint64_t> by_index_;
};

}  // namespace parquetfs::exec
