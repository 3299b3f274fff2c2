#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>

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

// A varint has seven bits in each byte, lowest first. Thrift, Parquet's encodings and Avro all use it.

template <typename Bytes>
void append_varint(uint64_t value, Bytes& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

/// `next_byte` checks the bounds, and throws its format's own error. Empty if the varint has more than ten bytes.
template <typename NextByte>
[[gnu::always_inline]] inline std::optional<uint64_t> read_varint(NextByte next_byte) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(next_byte());
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

/// Counts 0, -1, 1, -2 and so on, so that a small negative number makes a short varint.
constexpr uint64_t to_zigzag(int64_t value) {
  return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
}
constexpr int64_t from_zigzag(uint64_t zigzag) { return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1)); }

}  // namespace parquetfs::inline base
