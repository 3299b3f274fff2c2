#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/base/memory.h"
#include "core/base/mutex.h"
#include "core/parquet/encoding/codec.h"
#include "core/parquet/read/page_header.h"
#include "core/value/column.h"

namespace parquetfs::parquet {

/// Where some of a page's PLAIN byte arrays start. One is found only by passing all before it, so the readers that
/// share a huge page would otherwise each walk it from the start. Safe from any thread.
class ByteArrayOffsets {
 public:
  static constexpr size_t kSpacing = 512;

  /// The values from number `mark * kSpacing` on. `values` are all of the page's. Throws if they end before it.
  std::string_view from(std::string_view values, const LazyBytes* lazy, size_t mark) const;

 private:
  mutable Mutex mutex_;
  mutable std::vector<size_t> offsets_ GUARDED_BY(mutex_);
};

/// What all the pages of one chunk have in common.
struct PageFormat {
  const Leaf& leaf;
  const WriterFaults& faults;
  Codec codec = Codec::kUncompressed;
  size_t max_bytes = 0;  ///< A page that unpacks to more is refused, in words that name --memory.

  /// A checksum covers a page's body but not its header. So where a sound writer stored one, the header must agree
  /// exactly with the body and the footer, and none of the slack that other writers need is allowed.
  bool is_strict_about(const PageHeader& header) const { return header.checksum && faults.sound_statistics; }
};

/// A data page of either version, decompressed and split into its parts.
struct DataPage {
  uint32_t value_count = 0;  ///< With nulls and empty lists.
  uint32_t rows = 0;         ///< That start in it.
  Encoding encoding = Encoding::kPlain;
  SharedBytes values;
  std::unique_ptr<const LazyBytes> lazy;  ///< If set, `values` are a part of these, and are PLAIN.
  ByteArrayOffsets byte_array_offsets;

  /// Outside lists: data for an RleDecoder, if the leaf has definition levels.
  SharedBytes packed_definitions;
  /// Inside lists: one of each for every value, since rows can be found only by looking at them.
  Array<uint8_t> repetitions, definitions;
};

/// How many of the levels equal `level`.
inline size_t count_level(const uint8_t* levels, size_t count, uint8_t level) {
  constexpr size_t kBlock = 64;
  size_t total = 0;
  for (; count >= kBlock; levels += kBlock, count -= kBlock) {
    uint8_t in_block = 0;
    for (size_t i = 0; i < kBlock; ++i) in_block += levels[i] == level ? 1 : 0;
    total += in_block;
  }
  for (size_t i = 0; i < count; ++i) total += levels[i] == level ? 1 : 0;
  return total;
}

std::shared_ptr<const DataPage> unpack_data_page(const PageFormat& format, const PageHeader& header,
                                                 const SharedBytes& body);

/// The entries have the leaf's type, which must outlive them.
std::shared_ptr<Dictionary> unpack_dictionary(const PageFormat& format, const PageHeader& header,
                                              const SharedBytes& body);

/// The first `count` entries alone. Null if that would save little, or they were not where their share of the page
/// ends.
std::shared_ptr<Dictionary> unpack_dictionary_front(const PageFormat& format, StoredPage& page, RangeReader& reader,
                                                    size_t count);

/// For a chunk that has no dictionary page.
std::shared_ptr<Dictionary> empty_dictionary(const Leaf& leaf);

}  // namespace parquetfs::parquet
