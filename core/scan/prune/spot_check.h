#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/base/runtime.h"
#include "core/parquet/fetch/range_reader.h"
#include "core/parquet/read/chunk_pages.h"
#include "core/table/snapshot.h"

namespace parquetfs::scan {

struct ChunkInTable {
  const table::DataFile* file = nullptr;
  size_t row_group = 0;
  uint32_t leaf = 0;  ///< Outside any list.
  size_t writer = 0;  ///< A hash of its name and version.
};

/// Decodes a few of each writer's chunks of each column, evenly spaced, and returns whether their values keep to their
/// statistics. A writer's fault shows in most of its chunks, so a few are enough to find it before any row is returned.
bool passes_spot_check(const IoContext& io, io::Store& store, std::span<const ChunkInTable> chunks);

/// Whether a chunk's pages keep to their bounds in its column index. Empty if the chunk is too large to check.
std::optional<bool> keeps_to_page_bounds(const parquet::ChunkPages& chunk, std::vector<Bounds> bounds,
                                         parquet::RangeReader& reader);

}  // namespace parquetfs::scan
