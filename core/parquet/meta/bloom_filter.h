#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/memory.h"
#include "core/parquet/fetch/range_reader.h"
#include "core/parquet/meta/footer.h"
#include "core/value/value.h"

namespace parquetfs::parquet {

/// False only if the chunk's Bloom filter proves that it holds none of `values`, which are of the leaf's own type.
/// Reads the filter's header and one block a value. A filter that is absent, malformed or of an unknown kind proves
/// nothing, and neither does one on a leaf whose equal values may be stored as different bytes.
/// An encrypted filter is read whole, and throws if it fails authentication.
bool bloom_may_contain(RangeReader& reader, const Leaf& leaf, const Chunk& chunk, std::span<const Value> values);

/// Where the bits of the chunk's Bloom filter are. Empty if it is absent, malformed or of an unknown kind.
std::optional<ByteRange> locate_bloom_blocks(RangeReader& reader, const Chunk& chunk);

/// All the bits that locate_bloom_blocks() found.
SharedBytes read_bloom_blocks(RangeReader& reader, const Chunk& chunk, ByteRange blocks);

/// As bloom_may_contain(), for a caller with many values who has read all of the bits.
bool bloom_blocks_may_contain(std::string_view blocks, const Leaf& leaf, const Value& value);

struct BloomSurvey {
  uint64_t bytes = 0;              ///< Of its bits, without the header.
  double fill = 0;                 ///< The share of them that is set, from 0 to 1.
  uint64_t estimated_values = 0;   ///< Distinct values. Only a lower limit when every bit is set.
  double false_positive_rate = 0;  ///< How often it answers "maybe" for a value that is absent, from 0 to 1.
};

/// Reads all of the chunk's Bloom filter. Empty if it is absent, malformed or of an unknown kind.
std::optional<BloomSurvey> survey_bloom_filter(RangeReader& reader, const Chunk& chunk);

/// Makes a split-block Bloom filter, sized once all its values are known.
class BloomBuilder {
 public:
  /// Adds PLAIN values of `width` bytes each, or each after its length if that is 0.
  void add_plain(std::string_view plain, size_t width);
  /// The header and the bits of the smallest filter that keeps to the rate of false positives.
  Buffer finish(double false_positive_rate);

  size_t bytes_held() const { return hashes_.size() * sizeof(uint64_t); }

 private:
  Array<uint64_t> hashes_;
};

}  // namespace parquetfs::parquet
