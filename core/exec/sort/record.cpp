#include "core/exec/sort/record.h"

#include <array>
#include <bit>
#include <cmath>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/value/value.h"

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

/// Leaves out the high bytes that are zero.
template <typename Bits>
void pack_bits(Bits bits, Buffer& out) {
  size_t width = std::bit_width(static_cast<uint64_t>(bits));
  if constexpr (sizeof(Bits) > sizeof(uint64_t)) {
    if (const auto high = static_cast<uint64_t>(bits >> 64)) width = 64 + std::bit_width(high);
  }
  const size_t size = (width + 7) / 8;
  char* to = out.extend(1 + size);
  *to = static_cast<char>(size + 1);
  store(to + 1, bits);
}

template <typename Bits>
Bits unpack_bits(const char* from, size_t size) {
  const auto bits = load<Bits>(from);
  return size == sizeof(Bits) ? bits : bits & ((Bits{1} << 8 * size) - 1);
}

void pack_text(std::string_view text, Buffer& out) {
  constexpr size_t kShort = 32;
  if (text.size() > kShort) {
    pack_count(text.size() + 1, out);
    return out.append(text);
  }
  char* to = out.extend(1 + text.size());
  *to = static_cast<char>(text.size() + 1);
  std::memcpy(to + 1, text.data(), kShort);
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

void pack_value(const Column& column, size_t slot, Buffer& out) {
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

constexpr uint64_t kSignBit = uint64_t{1} << 63;

void append_key_word(uint64_t word, Buffer& out) { store(out.extend(sizeof word), __builtin_bswap64(word)); }

uint64_t ordered_bits(double value) {
  if (std::isnan(value)) return UINT64_MAX;
  const auto bits = std::bit_cast<uint64_t>(value == 0 ? 0.0 : value);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

/// Ends in a zero byte. So that no other is zero, the bytes 0 and 1 become the pairs (1, 1) and (1, 2).
void append_text_key(std::string_view text, Buffer& out) {
  out.reserve(out.size() + 2 * text.size() + 1);
  char* to = out.end();
  for (const char byte : text) {
    const bool is_low = static_cast<uint8_t>(byte) <= 1;
    if (is_low) *to++ = 1;
    *to++ = is_low ? static_cast<char>(byte + 1) : byte;
  }
  *to++ = 0;
  out.resize(static_cast<size_t>(to - out.data()));
}

/// The sign and the number of bytes that matter come first.
void append_long_decimal_key(std::string_view bytes, Buffer& out) {
  const bool negative = has_sign_bit(bytes);
  bytes = significant_bytes(bytes);
  append_key_word(negative ? kSignBit - 1 - bytes.size() : kSignBit + bytes.size(), out);
  out.append(bytes);
}

/// By months, then days, then milliseconds.
void append_interval_key(std::string_view bytes, Buffer& out) {
  for (size_t part = 0; part < 3; ++part) append_key_word(load<uint32_t>(bytes.data() + part * sizeof(uint32_t)), out);
}

void append_ascending_key(const Column& column, size_t slot, Buffer& out) {
  const Type& type = *column.type;
  switch (type.storage()) {
    case Storage::kDouble: return append_key_word(ordered_bits(column.at<double>(slot)), out);
    case Storage::kInt128: {
      const auto value = column.at<Int128>(slot);
      append_key_word(static_cast<uint64_t>(value >> 64) ^ kSignBit, out);
      return append_key_word(static_cast<uint64_t>(value), out);
    }
    case Storage::kBytes: {
      const auto bytes = column.at<std::string_view>(slot);
      if (type.kind == Kind::kDecimal) return append_long_decimal_key(bytes, out);
      return type.kind == Kind::kInterval ? append_interval_key(bytes, out) : append_text_key(bytes, out);
    }
    default:
      return append_key_word(static_cast<uint64_t>(column.at<int64_t>(slot)) ^ (type.is_uint64() ? 0 : kSignBit), out);
  }
}

}  // namespace

void append_sort_key(const Column& column, size_t slot, bool descending, Buffer& out, bool nulls_first) {
  out.push_back(column.is_null(slot) != nulls_first ? 1 : 0);
  if (column.is_null(slot)) return;
  const size_t start = out.size();
  append_ascending_key(column, slot, out);
  if (!descending) return;
  for (char& byte : std::span(out).subspan(start)) byte = static_cast<char>(~byte);
}

void append_partition_key(const Column& column, size_t slot, Buffer& out) {
  append_sort_key(column, slot, false, out);
  if (column.type->kind != Kind::kFloat || column.is_null(slot)) return;
  const auto value = column.at<double>(slot);
  out.push_back(value == 0 && std::signbit(value) ? 0 : 1);
}

Batch unpack_records(std::span<const Field> fields, std::span<const Record> records) {
  Batch batch{records.size(), std::vector<Column>(fields.size())};
  for (size_t i = 0; i < fields.size(); ++i) {
    Column& column = batch.columns[i];
    column.reset(fields[i].type);
    column.valid.reserve(batch.rows);
    if (!column.type->is_nested()) column.values.reserve(batch.rows * width_of(column.type->storage()));
  }
  // Few enough records that they stay in the processor's cache from one column to the next.
  std::array<const char*, 128> cursors{};
  while (!records.empty()) {
    const size_t count = std::min(cursors.size(), records.size());
    for (size_t i = 0; i < count; ++i) records[i].prefetch();
    for (size_t i = 0; i < count; ++i) cursors[i] = records[i].values().data();
    for (Column& column : batch.columns) unpack_values({cursors.data(), count}, column);
    records = records.subspan(count);
  }
  for (Column& column : batch.columns) finish_unpacking(column);
  return batch;
}

}  // namespace parquetfs::exec
