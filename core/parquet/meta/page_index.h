#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/parquet/meta/footer.h"
#include "core/value/value.h"

namespace parquetfs::parquet {

/// A data page, with its header.
struct PageLocation {
  ByteRange bytes;
  uint64_t first_row = 0;  ///< In the row group.
};

/// An OffsetIndex structure as stored, right or wrong. Throws if it is malformed.
std::vector<PageLocation> read_offset_index(std::string_view thrift);

/// An OffsetIndex structure. Empty unless it is well formed and its pages run unbroken to the chunk's end, starting at
/// row 0 and each below `rows`, and later than the page before.
std::vector<PageLocation> parse_offset_index(std::string_view thrift, const Footer& footer, const Chunk& chunk,
                                             uint64_t rows);

/// What may be believed of each page from a ColumnIndex structure, as values of the leaf's own type. Empty if the
/// index is malformed, contradicts `pages` or itself, or is from a writer that gets this kind of column wrong.
std::optional<std::vector<Bounds>> page_bounds(std::string_view thrift, const Footer& footer, size_t leaf,
                                               std::span<const PageLocation> pages, uint64_t rows);

}  // namespace parquetfs::parquet
