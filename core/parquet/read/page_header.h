#pragma once

#include <cstdint>
#include <optional>

#include "core/base/memory.h"
#include "core/parquet/fetch/range_reader.h"
#include "core/parquet/meta/format.h"

namespace parquetfs::parquet {

struct PageHeader {
  uint64_t offset = 0;  ///< Of the header, in the file.
  uint32_t header_size = 0;
  PageType type = PageType::kIndex;
  uint32_t compressed_size = 0;
  uint32_t uncompressed_size = 0;
  std::optional<uint32_t> checksum;
  uint32_t value_count = 0;  ///< With nulls and empty lists.
  Encoding encoding = Encoding::kPlain;

  // Version 1 data pages.
  Encoding definition_encoding = Encoding::kRle;
  Encoding repetition_encoding = Encoding::kRle;

  // Version 2 data pages.
  uint32_t null_count = 0;
  uint32_t row_count = 0;
  uint32_t definition_bytes = 0;
  uint32_t repetition_bytes = 0;
  bool is_compressed = true;

  // Encrypted pages. Their sizes are as stored, with what encryption adds.
  uint32_t ordinal = 0;  ///< The number of data pages before it.
  const ChunkDecryptor* decryptor = nullptr;

  bool is_data() const { return type == PageType::kData || type == PageType::kDataV2; }
  ByteRange body() const { return {offset + header_size, compressed_size}; }
};

/// A page as the file holds it.
struct StoredPage {
  PageHeader header;
  SharedBytes fetched;  ///< The start of its body, as far as that has been read.

  /// All of the body, decrypted. Throws if its checksum is wrong, or it fails authentication.
  SharedBytes body(RangeReader& reader) const;
  /// The first `size` bytes of the body, which stay in `fetched`. Reads no others, unless it has a checksum.
  /// Not for an encrypted page.
  SharedBytes front(RangeReader& reader, size_t size);
};

/// Enough for a header without long statistics.
inline constexpr uint64_t kPageHeaderGuess = 128;

/// The page of the chunk that starts `space` and must end within it. `ordinal` data pages come before it. The first
/// read is of `guess` bytes.
StoredPage read_page_header(RangeReader& reader, const Chunk& chunk, ByteRange space, size_t ordinal,
                            uint64_t guess = kPageHeaderGuess);

/// The PageHeader structure that the header was parsed from.
SharedBytes read_header_thrift(RangeReader& reader, const PageHeader& header);

/// The bytes that a chunk's pages must lie in. Throws if they cannot be read: outside the file, or locked.
ByteRange pages_of(const Footer& footer, const Chunk& chunk);

}  // namespace parquetfs::parquet
