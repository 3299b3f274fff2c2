#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/value/column.h"

namespace parquetfs::exec {

/// One row in padded memory: two sizes, a key that orders it, and its values.
/// Keys compare as bytes, and none is the start of another.
class Record {
 public:
  static constexpr size_t kHeaderSize = 2 * sizeof(uint32_t);

  Record() = default;
  explicit Record(const char* start) : start_(start) {}

  std::string_view bytes() const { return {start_, load<uint32_t>(start_)}; }
  std::string_view key() const { return {start_ + kHeaderSize, load<uint32_t>(start_ + sizeof(uint32_t))}; }
  std::string_view values() const { return bytes().substr(kHeaderSize + key().size()); }

  /// Eight bytes of the key from `offset` on, as a number that orders as they do. Zeros follow the key's end.
  uint64_t key_word(size_t offset) const {
    if (offset >= key().size()) return 0;
    const uint64_t word = __builtin_bswap64(load<uint64_t>(key().data() + offset));
    const size_t left = key().size() - offset;
    return left >= sizeof word ? word : word & ~(UINT64_MAX >> 8 * left);
  }

  /// Asks for its first cache lines, without waiting to learn its size.
  void prefetch() const {
    for (const size_t offset : {0, 64, 128}) __builtin_prefetch(start_ + offset);
  }

 private:
  const char* start_;
};

/// Adds a record whose parts the two functions append to `out`.
template <typename AppendKey, typename AppendValues>
void append_record(Buffer& out, AppendKey append_key, AppendValues append_values) {
  const size_t start = out.size();
  out.extend(Record::kHeaderSize);
  append_key();
  const size_t key_size = out.size() - start - Record::kHeaderSize;
  append_values();
  const size_t size = out.size() - start;
  if (size > UINT32_MAX) past_limit("a row of 4 GiB or more cannot be sorted or partitioned");
  store(out.data() + start, static_cast<uint32_t>(size));
  store(out.data() + start + sizeof(uint32_t), static_cast<uint32_t>(key_size));
}

/// A block is whole records, end to end.
template <typename Use>
void for_each_record(std::string_view block, Use use) {
  while (!block.empty()) {
    const Record record(block.data());
    block.remove_prefix(record.bytes().size());
    use(record);
  }
}

// The argument is valid during the call.
using TakeBlock = std::function<void(std::string_view)>;
using TakeRecords = std::function<void(std::span<const Record>)>;

// Values of any type as compact bytes that say where they end, so that a row can move as one piece.

void pack_value(const Column& column, size_t slot, Buffer& out);

/// Adds to `out` the value at each cursor, and moves the cursor past it. Text stays where it is.
void unpack_values(std::span<const char*> cursors, Column& out);

/// The rows of records whose values start with a value for each field. Text stays where it is.
Batch unpack_records(std::span<const Field> fields, std::span<const Record> records);

/// Appends bytes that order as the scalar does, and are the start of no other value's. The place of nulls does not
/// depend on the direction, NaN is greater than every number, and -0.0 equals 0.0.
void append_sort_key(const Column& column, size_t slot, bool descending, Buffer& out, bool nulls_first = false);

/// An ascending key that also tells -0.0 from 0.0, as the names of their folders do.
void append_partition_key(const Column& column, size_t slot, Buffer& out);

}  // namespace parquetfs::exec
