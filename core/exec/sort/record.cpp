#include "core/exec/sort/record.h"

#include <array>
#include <bit>

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace parquetfs::exec {
namespace {

// Every value starts with a count, which is 0 for null. Otherwise it is one more than the bytes of a scalar or the
// elements of a list or a map, and 1 for a struct. The fields of a struct follow even if it is null.

/// Marks a count that is in the next eight bytes.
constexpr uint8_t kLongCount = 255;

void pack_count(uint64_t count, Buffer& out) {
  out.push_back(static_cast<char>(std::min<uint64_t>(count, kLongCount)));
  if (count >= kLongCount) store(out.extend(sizeof count), count);
}

uint64_t unpack_count(const char*& cursor) {
  const auto first = static_cast<uint8_t>(*cursor++);
  if (first != kLongCount) return first;
  return load<uint64_t>(std::exchange(cursor, cursor + sizeof(uint64_t)));
}

template <typename Bits>
void pack_bits(Bits bits, Buffer& out) {
  out.reserve(out.size() + 1 + sizeof bits);
  out.resize(static_cast<size_t>(put_packed_bits(bits, out.end()) - out.data()));
}

template <typename Bits>
Bits unpack_bits(const char* from, size_t size) {
  const auto bits = load<Bits>(from);
  return size == sizeof(Bits) ? bits : bits & ((Bits{1} << 8 * size) - 1);
}

void pack_text(std::string_view text, Buffer& out) {
  if (text.size() <= kShortText) {
    put_packed_text(text, out.extend(1 + text.size()));
    return;
  }
  pack_count(text.size() + 1, out);
  out.append(text);
}

bool has_elements(const Type& type) { return type.kind == Kind::kList || type.kind == Kind::kMap; }

void pack_nested(const Column& column, size_t slot, Buffer& out) {
  if (!has_elements(*column.type)) {
    pack_count(column.is_null(slot) ? 0 : 1, out);
    for (const Column& field : column.children) pack_value(field, slot, out);
    return;
  }
  if (column.is_null(slot)) return pack_count(0, out);
  const size_t first = column.offsets[slot];
  const size_t end = column.offsets[slot + 1];
  pack_count(end - first + 1, out);
  for (size_t element = first; element < end; ++element) {
    for (const Column& child : column.children) pack_value(child, element, out);
  }
}

/// `read` makes a value of some bytes, and the harmless value of none.
template <typename Read>
void unpack_scalars(std::span<const char*> cursors, uint8_t* valid, Buffer& values, Read read) {
  using T = decltype(read(nullptr, 0));
  auto* to = reinterpret_cast<T*>(values.extend(cursors.size() * sizeof(T)));
  for (const char*& cursor : cursors) {
    const char* from = cursor;
    const uint64_t count = unpack_count(from);
    const size_t size = count - (count != 0 ? 1 : 0);
    *valid++ = count != 0 ? 1 : 0;
    *to++ = read(from, size);
    cursor = from + size;
  }
}

void unpack_nested(std::span<const char*> cursors, uint8_t* valid, Column& out) {
  if (!has_elements(*out.type)) {
    for (const char*& cursor : cursors) *valid++ = static_cast<uint8_t>(unpack_count(cursor));
    for (Column& field : out.children) unpack_values(cursors, field);
    return;
  }
  if (out.offsets.empty()) out.offsets.push_back(0);
  for (const char*& cursor : cursors) {
    const uint64_t count = unpack_count(cursor);
    *valid++ = count != 0 ? 1 : 0;
    for (uint64_t element = 1; element < count; ++element) {
      for (Column& child : out.children) unpack_values({&cursor, 1}, child);
    }
    if (out.children[0].size >= kNoSlot) past_limit("the lists of one batch hold too many elements");
    out.offsets.push_back(static_cast<uint32_t>(out.children[0].size));
  }
}

}  // namespace

// Kept out of line, or RowPacker::pack would flatten all that it calls.
[[gnu::noinline]] void pack_value(const Column& column, size_t slot, Buffer& out) {
  const Storage storage = column.type->storage();
  if (storage == Storage::kNested) return pack_nested(column, slot, out);
  if (column.is_null(slot)) return pack_count(0, out);
  switch (storage) {
    case Storage::kBytes: return pack_text(column.at<std::string_view>(slot), out);
    case Storage::kInt128: return pack_bits(static_cast<UInt128>(column.at<Int128>(slot)), out);
    case Storage::kDouble: return pack_bits(std::bit_cast<uint64_t>(column.at<double>(slot)), out);
    default: return pack_bits(static_cast<uint64_t>(column.at<int64_t>(slot)), out);
  }
}

void unpack_values(std::span<const char*> cursors, Column& out) {
  out.size += cursors.size();
  uint8_t* valid = out.valid.extend(cursors.size());
  const auto unpack = [&](auto read) { unpack_scalars(cursors, valid, out.values, read); };
  switch (out.type->storage()) {
    case Storage::kNested: return unpack_nested(cursors, valid, out);
    case Storage::kBytes: return unpack([](const char* from, size_t size) { return std::string_view(from, size); });
    case Storage::kInt128:
      return unpack([](const char* from, size_t size) { return unpack_bits<UInt128>(from, size); });
    case Storage::kDouble:
      return unpack(
          [](const char* from, size_t size) { return std::bit_cast<double>(unpack_bits<uint64_t>(from, size)); });
    case Storage::kInt64:
      return unpack([](const char* from, size_t size) { return unpack_bits<uint64_t>(from, size); });
  }
}

namespace {

void finish_unpacking(Column& column) {
  if (column.size > 0 && std::memchr(column.valid.data(), 0, column.size) == nullptr) column.valid.clear();
  if (has_elements(*column.type) && column.offsets.empty()) column.offsets.push_back(0);
  for (Column& child : column.children) finish_unpacking(child);
}

/// `start_of` is asked for the rows in order.
template <typename StartOf>
void unpack_batch(std::span<const Field> fields, size_t rows, StartOf start_of, Batch& batch) {
  batch.rows = rows;
  batch.columns.resize(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    Column& column = batch.columns[i];
    column.reset(fields[i].type);
    column.valid.reserve(rows);
    if (!column.type->is_nested()) column.values.reserve(rows * width_of(column.type->storage()));
  }
  // Few enough rows that they stay in the processor's cache from one column to the next.
  std::array<const char*, 128> cursors{};
  for (size_t first = 0; first < rows; first += cursors.size()) {
    const size_t count = std::min(cursors.size(), rows - first);
    for (size_t i = 0; i < count; ++i) cursors[i] = start_of(first + i);
    for (Column& column : batch.columns) unpack_values({cursors.data(), count}, column);
  }
  for (Column& column : batch.columns) finish_unpacking(column);
}

}  // namespace

void unpack_rows(std::span<const Field> fields, const char* values, std::span<const size_t> starts, Batch& batch) {
  unpack_batch(
      fields, starts.size(), [&](size_t row) { return values + starts[row]; }, batch);
}

Batch unpack_records(std::span<const Field> fields, std::span<const Record> records) {
  const auto start_of = [&](size_t row) {
    prefetch_ahead(records, row);
    return records[row].values().data();
  };
  Batch batch;
  unpack_batch(fields, records.size(), start_of, batch);
  return batch;
}

}  // namespace parquetfs::exec
