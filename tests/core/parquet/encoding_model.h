#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/memory.h"

// Encoders that go bit by bit as the specification reads, and share nothing with the decoders.

namespace parquetfs::parquet::encoding_model {

using Numbers = std::vector<uint64_t>;
using Strings = std::vector<std::string>;
using Random = std::mt19937_64;

/// A copy with exactly the padding that decoders may touch, full of bytes that must not matter.
inline Buffer padded(std::string_view bytes) {
  Buffer buffer(bytes.size());
  std::fill_n(std::copy(bytes.begin(), bytes.end(), buffer.data()), kPadding, '\xA5');
  return buffer;
}

/// The message of the lasting error that `action` throws, or "" if it throws none.
template <typename Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_TRUE(error.is_lasting());
    return error.what();
  }
  return "";
}

inline uint64_t random_bits(Random& random, size_t width) { return width == 0 ? 0 : random() >> (64 - width); }

/// From 1 to `most`: as often a few as hundreds or thousands.
inline size_t random_step(Random& random, size_t most) {
  const size_t scale = 1 + random() % 12;
  return std::min<size_t>(most, 1 + random_bits(random, scale));
}

inline std::string little_endian(uint64_t value, size_t size) {
  std::string bytes;
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value > 127; value /= 128) bytes += static_cast<char>(128 + value % 128);
  return bytes + static_cast<char>(value);
}

inline std::string zigzag(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return varint(value < 0 ? ~bits * 2 + 1 : bits * 2);
}

inline std::string pack(std::span<const uint64_t> values, size_t width) {
  std::string bytes((values.size() * width + 7) / 8, '\0');
  for (size_t bit = 0; bit < values.size() * width; ++bit) {
    const auto is_set = static_cast<int>(values[bit / width] >> (bit % width) & 1);
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] | is_set << (bit % 8));
  }
  return bytes;
}

inline std::string repeated_run(uint64_t value, size_t count, size_t width) {
  return varint(count * 2) + little_endian(value, (width + 7) / 8);
}

/// Cut short unless the values fill whole groups.
inline std::string packed_run(const Numbers& values, size_t width) {
  return varint((values.size() + 7) / 8 * 2 + 1) + pack(values, width);
}

struct DeltaShape {
  size_t block = 128;
  size_t miniblocks = 4;
};

/// Filler and the widths of unused miniblocks are junk, which readers must accept.
inline std::string delta_block(Numbers deltas, DeltaShape shape) {
  auto least = static_cast<int64_t>(deltas.front());
  for (const uint64_t delta : deltas) least = std::min(least, static_cast<int64_t>(delta));
  for (uint64_t& delta : deltas) delta -= static_cast<uint64_t>(least);

  const size_t size = shape.block / shape.miniblocks;
  std::string widths;
  std::string bodies;
  for (size_t start = 0; start < deltas.size(); start += size) {
    Numbers miniblock(deltas.data() + start, deltas.data() + std::min(start + size, deltas.size()));
    size_t width = 0;
    for (uint64_t rest = *std::max_element(miniblock.begin(), miniblock.end()); rest != 0; rest /= 2) ++width;
    miniblock.resize(size, ~uint64_t{0});
    widths += static_cast<char>(width);
    bodies += pack(miniblock, width);
  }
  widths.resize(shape.miniblocks, '\xEE');
  return zigzag(least) + widths + bodies;
}

inline std::string delta_binary_packed(const Numbers& values, DeltaShape shape = {}) {
  std::string bytes = varint(shape.block) + varint(shape.miniblocks) + varint(values.size()) +
                      zigzag(values.empty() ? 0 : static_cast<int64_t>(values.front()));
  for (size_t start = 1; start < values.size(); start += shape.block) {
    Numbers deltas;
    for (size_t i = start; i < std::min(start + shape.block, values.size()); ++i) {
      deltas.push_back(values[i] - values[i - 1]);
    }
    bytes += delta_block(deltas, shape);
  }
  return bytes;
}

inline std::string end_to_end(const Strings& values) {
  std::string bytes;
  for (const std::string& value : values) bytes += value;
  return bytes;
}

inline std::string plain_byte_arrays(const Strings& values) {
  std::string bytes;
  for (const std::string& value : values) bytes += little_endian(value.size(), 4) + value;
  return bytes;
}

inline std::string delta_length_byte_arrays(const Strings& values) {
  Numbers lengths;
  for (const std::string& value : values) lengths.push_back(value.size());
  return delta_binary_packed(lengths) + end_to_end(values);
}

inline std::string delta_byte_arrays(const Strings& values, std::string previous = "") {
  Numbers prefixes;
  Strings suffixes;
  for (const std::string& value : values) {
    const auto differing = std::mismatch(value.begin(), value.end(), previous.begin(), previous.end()).first;
    prefixes.push_back(static_cast<uint64_t>(differing - value.begin()));
    suffixes.emplace_back(differing, value.end());
    previous = value;
  }
  return delta_binary_packed(prefixes) + delta_length_byte_arrays(suffixes);
}

inline std::string byte_stream_split(const Strings& values) {
  std::string bytes;
  for (size_t byte = 0; byte < values.front().size(); ++byte) {
    for (const std::string& value : values) bytes += value[byte];
  }
  return bytes;
}

}  // namespace parquetfs::parquet::encoding_model
