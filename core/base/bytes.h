#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace parquetfs::inline base {

static_assert(std::endian::native == std::endian::little, "Parquet's integers are read in place");

using Int128 = __int128;
using UInt128 = unsigned __int128;

/// Reads a little-endian value at any alignment.
template <typename T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof(T));
}

/// Seven bits a byte, lowest first, as Thrift and the headers of RLE runs have them.
template <typename Bytes>
void append_varint(uint64_t value, Bytes& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

}  // namespace parquetfs::inline base
