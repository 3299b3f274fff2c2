// What is kept of each file or snapshot of a table lies in one string, as numbers and texts one after another.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/bytes.h"
#include "core/table/data_file.h"
#include "core/value/value.h"

namespace parquetfs::table {

inline void pack_text(std::string_view text, std::string& out) {
  append_varint(text.size(), out);
  out += text;
}

/// The number is below UINT64_MAX.
inline void pack_optional(std::optional<uint64_t> number, std::string& out) {
  append_varint(number ? *number + 1 : 0, out);
}

template <typename T>
void pack_fixed(const T& value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

/// All NaNs give the same bytes, so that packed values can be keys.
void pack_value(const Value& value, std::string& out);

/// Reads what this process packed, and so checks nothing.
struct Unpacker {
  std::string_view rest;

  std::string_view bytes(size_t size) { return std::exchange(rest, rest.substr(size)).substr(0, size); }
  /// Of append_varint().
  uint64_t number() {
    return read_varint([this] { return bytes(1).front(); }).value_or(0);
  }
  std::string_view text() { return bytes(number()); }
  std::optional<uint64_t> optional_number() {
    const uint64_t packed = number();
    return packed > 0 ? std::optional(packed - 1) : std::nullopt;
  }
  template <typename T>
  T fixed() {
    return load<T>(bytes(sizeof(T)).data());
  }
  Value value();
};

/// Reserves room for a version's files, in steps of an eighth. A table that grows by one file would otherwise never fit
/// the memory that its last version has freed.
inline void reserve_files(std::vector<DataFile>& files, size_t count) {
  const size_t step = std::bit_floor(count) / 8 + 1;
  files.reserve((count + step - 1) / step * step);
}

/// How many files ahead a loop asks for memory.
inline constexpr size_t kFilesAhead = 16;

/// Records lie in the order of their log and not of their names, so a loop over files would spend most of its time
/// waiting for memory.
inline void prefetch_record(const DataFile& file) {
  constexpr size_t kCacheLine = 64;
  const auto* record = std::bit_cast<const char*>(file.record());
  for (size_t line = 0; line < 3; ++line) __builtin_prefetch(record + line * kCacheLine);
}

/// For a loop that unpacks the record of each file, and is at `index`.
inline void prefetch_ahead(std::span<const DataFile* const> files, size_t index) {
  prefetch_record(*files[std::min(index + kFilesAhead, files.size() - 1)]);
}

}  // namespace parquetfs::table
