#include "core/parquet/meta/bloom_filter.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>

#include "core/base/error.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/meta/calendar.h"
#include "core/parquet/meta/thrift.h"
#include "core/parquet/read/stored_values.h"

namespace parquetfs::parquet {
namespace {

// Where a hash has its bits in a split-block Bloom filter.

/// A salt for each 32-bit word of a block.
inline constexpr std::array<uint32_t, 8> kBloomSalts = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                        0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
inline constexpr uint64_t kBloomBlockSize = sizeof(kBloomSalts);

inline uint64_t bloom_block_offset(uint64_t hash, uint64_t filter_size) {
  return ((hash >> 32) * (filter_size / kBloomBlockSize) >> 32) * kBloomBlockSize;
}

/// The bit that a hash sets in one word of its block, as a mask.
inline uint32_t bloom_bit(uint64_t hash, size_t word) {
  return uint32_t{1} << (static_cast<uint32_t>(hash) * kBloomSalts[word] >> 27);
}

/// A header takes under 20 bytes, and a filter's first block comes after it.
constexpr uint64_t kBloomHeaderGuess = 40;

SharedBytes decrypt_bloom_header(RangeReader& file, ByteRange space, const ChunkDecryptor& decryptor) {
  // parquet-java pads what it encrypts to 100 bytes.
  constexpr uint64_t kLongestHeader = 1024;
  const SharedBytes stored = file.read({space.offset, std::min(space.size, kLongestHeader)});
  return decryptor.open(Module::kBloomFilterHeader, stored.view.substr(0, module_size(stored.view)));
}

/// Where the blocks are; empty unless the header is of a split-block, xxHash, uncompressed filter that fits its place.
std::optional<ByteRange> locate_blocks(RangeReader& file, ByteRange filter, const ChunkDecryptor* decryptor) {
  const uint64_t room = filter.size != 0 ? filter.size : file.footer().file_size - filter.offset;
  const uint64_t overhead = decryptor != nullptr ? kModuleOverhead : 0;
  const SharedBytes header = decryptor != nullptr ? decrypt_bloom_header(file, {filter.offset, room}, *decryptor)
                                                  : file.read({filter.offset, std::min(room, kBloomHeaderGuess)});
  ThriftReader reader(header.view);
  uint64_t size = 0;
  std::array<int, 3> choices{};  // Of algorithm, hash and compression.
  try {
    reader.read_struct([&](ThriftField field) {
      switch (field.id) {
        case 1: size = static_cast<uint64_t>(reader.read_i32(field.wire)); break;
        case 2:
        case 3:
        case 4: choices[static_cast<size_t>(field.id) - 2] = reader.read_union_id(field.wire); break;
        default: reader.skip(field.wire);
      }
    });
  } catch (const Error&) {
    return std::nullopt;
  }
  const uint64_t header_size = decryptor != nullptr ? header.view.size() + overhead : reader.position();
  const uint64_t left = room - header_size - std::min(room - header_size, overhead);
  const bool fits = filter.size != 0 ? size == left : size <= left;
  if (choices != std::array{1, 1, 1} || size == 0 || size % kBloomBlockSize != 0 || !fits) return std::nullopt;
  return ByteRange{filter.offset + header_size, size};
}

bool block_has(const char* block, uint64_t hash) {
  for (size_t i = 0; i < kBloomSalts.size(); ++i) {
    if ((load<uint32_t>(block + i * sizeof(uint32_t)) & bloom_bit(hash, i)) == 0) return false;
  }
  return true;
}

template <typename T>
std::string plain_bytes(T value) {
  std::string bytes(sizeof(T), '\0');
  store(bytes.data(), value);
  return bytes;
}

/// Big-endian two's complement in `length` bytes. A value that needs more is in no row, so any answer will do.
std::string fixed_decimal_bytes(const Value& value, size_t length) {
  std::string bytes;
  if (const auto* number = std::get_if<Int128>(&value)) {
    bytes = plain_bytes(*number);
    std::ranges::reverse(bytes);
  } else {
    bytes = std::get<std::string>(value);
  }
  if (bytes.size() >= length) return bytes.substr(bytes.size() - length);
  return std::string(length - bytes.size(), !bytes.empty() && (bytes[0] & 0x80) != 0 ? '\xFF' : '\0') + bytes;
}

/// The bytes that the leaf stores for a value; empty if there could be others.
std::optional<std::string> stored_bytes(const Leaf& leaf, const Value& value) {
  const auto* integer = std::get_if<Int128>(&value);
  const auto* real = std::get_if<double>(&value);
  const auto* text = std::get_if<std::string>(&value);
  const bool is_fixed = leaf.physical == Physical::kFixedLenByteArray;
  if (is_null(value) || (real != nullptr && std::isnan(*real))) return std::nullopt;
  if (integer != nullptr && leaf.rebaser && !leaf.rebaser->is_stored_as_itself(*integer)) return std::nullopt;
  if (integer != nullptr && leaf.physical == Physical::kInt32) return plain_bytes(static_cast<uint32_t>(*integer));
  if (integer != nullptr && leaf.physical == Physical::kInt64) return plain_bytes(static_cast<uint64_t>(*integer));
  if (real != nullptr && leaf.physical == Physical::kFloat) return plain_bytes(static_cast<float>(*real));
  if (real != nullptr && leaf.physical == Physical::kDouble) return plain_bytes(*real);
  if (leaf.type.kind == Kind::kDecimal) {
    // A filter's value is short, and padding it to a huge fixed length is not worth a probe.
    constexpr size_t kLongestDecimal = 512;
    if (is_fixed && leaf.type_length <= kLongestDecimal) return fixed_decimal_bytes(value, leaf.type_length);
    return std::nullopt;
  }
  if (text != nullptr && (is_fixed || leaf.physical == Physical::kByteArray)) return *text;
  return std::nullopt;
}

/// A narrow integer as a writer stores it that takes it for signed when it is not, or the other way round.
Int128 otherwise_extended(const Type& type, Int128 value) {
  const Int128 count = Int128{1} << type.bits;
  return value < 0 ? value + count : value >= count / 2 ? value - count : value;
}

/// Empty if the filter cannot answer for one of the values.
std::optional<std::vector<uint64_t>> bloom_hashes(const Leaf& leaf, std::span<const Value> values) {
  std::vector<uint64_t> hashes;
  const auto add = [&](const Value& value) {
    const std::optional<std::string> bytes = stored_bytes(leaf, value);
    if (bytes) hashes.push_back(XXH64(bytes->data(), bytes->size(), 0));
    return bytes.has_value();
  };
  for (const Value& value : values) {
    const auto* real = std::get_if<double>(&value);
    const bool is_zero = real != nullptr && *real == 0;
    if (!add(value) || (is_zero && !add(-*real))) return std::nullopt;
    if (is_narrow_integer(leaf)) add(otherwise_extended(leaf.type, std::get<Int128>(value)));
  }
  return hashes;
}

/// A value sets one of the 32 bits in each word of one block, so a bit is left clear with a chance of
/// (1 - 1 / (32 * blocks)) to the power of the number of values.
uint64_t values_that_set(uint64_t set_bits, uint64_t bits) {
  const auto all = static_cast<double>(bits);
  const double clear = std::max(static_cast<double>(bits - set_bits), 0.5) / all;
  return static_cast<uint64_t>(std::llround(std::log(clear) / std::log1p(-double{kBloomSalts.size()} / all)));
}

}  // namespace

std::optional<ByteRange> locate_bloom_blocks(RangeReader& reader, const Chunk& chunk) {
  return chunk.bloom_filter.offset == 0 ? std::nullopt : locate_blocks(reader, chunk.bloom_filter, chunk.decryptor);
}

SharedBytes read_bloom_blocks(RangeReader& reader, const Chunk& chunk, ByteRange blocks) {
  if (chunk.decryptor == nullptr) return reader.read(blocks);
  if (blocks.size > reader.io().budget().limit()) {
    past_limit("an encrypted Bloom filter takes {} MiB: raise --memory", (blocks.size >> 20) + 1);
  }
  return chunk.decryptor->open(Module::kBloomFilterBitset,
                               reader.read({blocks.offset, blocks.size + kModuleOverhead}).view);
}

bool bloom_blocks_may_contain(std::string_view blocks, const Leaf& leaf, const Value& value) {
  const auto is_set = [&](uint64_t hash) { return block_has(&blocks[bloom_block_offset(hash, blocks.size())], hash); };
  const std::optional<std::vector<uint64_t>> hashes = bloom_hashes(leaf, {&value, 1});
  return !hashes || std::ranges::any_of(*hashes, is_set);
}

bool bloom_may_contain(RangeReader& reader, const Leaf& leaf, const Chunk& chunk, std::span<const Value> values) {
  const std::optional<std::vector<uint64_t>> hashes = bloom_hashes(leaf, values);
  if (!hashes) return true;
  // A scan probes the filters of many row groups at once, so it is their bytes that take the time.
  constexpr uint64_t kDearestProbe = uint64_t{128} << 10;
  const uint64_t cost_of_probes =
      hashes->size() * (kBloomBlockSize + std::min(reader.costs().bridged_gap, kDearestProbe));
  if (reader.costs().remote && chunk.bloom_filter.size <= cost_of_probes) reader.prefetch({chunk.bloom_filter});
  const std::optional<ByteRange> blocks = locate_bloom_blocks(reader, chunk);
  if (!blocks) return true;
  const bool is_encrypted = chunk.decryptor != nullptr;
  if (is_encrypted && blocks->size > reader.io().budget().limit()) return true;

  const SharedBytes all =
      is_encrypted || blocks->size <= cost_of_probes ? read_bloom_blocks(reader, chunk, *blocks) : SharedBytes{};
  return std::ranges::any_of(*hashes, [&](uint64_t hash) {
    const uint64_t at = bloom_block_offset(hash, blocks->size);
    const SharedBytes block = all.owner ? all.slice(at) : reader.read({blocks->offset + at, kBloomBlockSize});
    return block_has(block.view.data(), hash);
  });
}

std::optional<BloomSurvey> survey_bloom_filter(RangeReader& reader, const Chunk& chunk) {
  constexpr uint64_t kPieceSize = uint64_t{1} << 20;
  const std::optional<ByteRange> blocks = locate_bloom_blocks(reader, chunk);
  if (!blocks) return std::nullopt;

  const uint64_t piece_size = chunk.decryptor != nullptr ? blocks->size : kPieceSize;
  uint64_t set_bits = 0;
  double sum_of_rates = 0;
  for (uint64_t at = blocks->offset; at < blocks->end(); at += piece_size) {
    const SharedBytes piece = read_bloom_blocks(reader, chunk, {at, std::min(piece_size, blocks->end() - at)});
    for (size_t block = 0; block < piece.view.size(); block += kBloomBlockSize) {
      double rate = 1;
      for (size_t word = block; word < block + kBloomBlockSize; word += sizeof(uint32_t)) {
        const int set = std::popcount(load<uint32_t>(piece.view.data() + word));
        set_bits += static_cast<uint64_t>(set);
        rate *= set / 32.0;
      }
      sum_of_rates += rate;
    }
  }
  const uint64_t bits = blocks->size * 8;
  return BloomSurvey{.bytes = blocks->size,
                     .fill = static_cast<double>(set_bits) / static_cast<double>(bits),
                     .estimated_values = values_that_set(set_bits, bits),
                     .false_positive_rate = sum_of_rates * kBloomBlockSize / static_cast<double>(blocks->size)};
}

namespace {

/// The number of values in a block follows Poisson's law, and each sets one of 32 bits in each of its words.
double expected_false_positives(double values_per_block) {
  constexpr int kFullBlock = 400;
  if (2 * values_per_block > kFullBlock) return 1;
  double rate = 0;
  double chance = std::exp(-values_per_block);
  double clear = 1;
  for (int values = 1; values <= kFullBlock; ++values) {
    chance *= values_per_block / values;
    clear *= 31.0 / 32;
    rate += chance * std::pow(1 - clear, kBloomSalts.size());
  }
  return rate;
}

/// A power of two and at most 128 MiB: Arrow reads no other.
size_t filter_size(size_t distinct, double false_positive_rate) {
  constexpr size_t kLargest = size_t{128} << 20;
  const auto rate_at = [&](size_t size) {
    return expected_false_positives(static_cast<double>(distinct * kBloomBlockSize) / static_cast<double>(size));
  };
  size_t size = kBloomBlockSize;
  while (size < kLargest && rate_at(size) > false_positive_rate) size *= 2;
  return size;
}

}  // namespace

void BloomBuilder::add_plain(std::string_view plain, size_t width) {
  while (!plain.empty()) {
    const size_t size = width > 0 ? width : load<uint32_t>(plain.data());
    if (width == 0) plain.remove_prefix(sizeof(uint32_t));
    hashes_.push_back(XXH64(plain.data(), size, 0));
    plain.remove_prefix(size);
  }
}

Buffer BloomBuilder::finish(double false_positive_rate) {
  std::ranges::sort(hashes_);
  hashes_.resize(hashes_.size() - std::ranges::unique(hashes_).size());
  const size_t size = filter_size(hashes_.size(), false_positive_rate);

  ThriftWriter header;
  header.i32(1, size);
  for (const int id : {2, 3, 4}) header.choice(id, 1);  // Split blocks, xxHash, and no compression.
  Buffer filter;
  filter.append(header.finish());
  char* const blocks = filter.extend(size);
  std::fill_n(blocks, size, 0);
  for (const uint64_t hash : hashes_) {
    char* const block = blocks + bloom_block_offset(hash, size);
    for (size_t i = 0; i < kBloomSalts.size(); ++i) {
      char* const word = block + i * sizeof(uint32_t);
      store(word, load<uint32_t>(word) | bloom_bit(hash, i));
    }
  }
  return filter;
}

}  // namespace parquetfs::parquet
