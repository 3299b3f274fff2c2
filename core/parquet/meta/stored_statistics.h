#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/parquet/meta/footer.h"

// Statistics as a file holds them, trusted or not. Their views point into the Thrift. See statistics.h for what may be
// believed.

namespace parquetfs::parquet {

void read_statistics(ThriftReader& reader, Wire wire, Statistics& statistics);

/// The statistics inside a PageHeader structure.
Statistics read_page_statistics(std::string_view thrift);

/// Each list has an entry a page, or none if it is absent.
struct StoredColumnIndex {
  std::vector<bool> null_pages;
  std::vector<std::string_view> mins, maxes;
  std::vector<int64_t> null_counts, nan_counts;
  std::optional<int32_t> boundary_order;
};

/// Throws unless the ColumnIndex structure has bounds for every page. Without a `page_count`, its first list decides.
StoredColumnIndex read_column_index(std::string_view thrift, std::optional<size_t> page_count);

/// A chunk's SizeStatistics and GeospatialStatistics.
struct ChunkSizes {
  std::optional<int64_t> unencoded_bytes;
  std::vector<int64_t> repetition_levels, definition_levels;  ///< How many values have each level.
  std::vector<int64_t> geospatial_types;                      ///< As well-known binary numbers them.
  std::array<std::optional<double>, 8> box;                   ///< The least and greatest x, then y, z and m.
};

/// The ColumnChunk structures of a footer, row group by row group.
std::vector<std::string_view> chunk_structures(const Footer& footer);
ChunkSizes read_chunk_sizes(const Chunk& chunk, std::string_view chunk_structure);

}  // namespace parquetfs::parquet
