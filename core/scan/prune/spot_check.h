#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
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

/// Checks a few of each writer's chunks of each column, evenly spaced. A writer's fault shows in most of its chunks, so
/// a few are enough to find it before any row is returned.
class SpotCheck {
 public:
  void add(const ChunkInTable& chunk);
  /// Decodes those few, and returns whether their values keep to their statistics.
  bool passes(const IoContext& io, io::Store& store) const;

 private:
  /// Of the chunks that were added for one writer and column, each `stride`th.
  struct Thinned {
    std::vector<ChunkInTable> chunks;
    size_t added = 0;
    size_t stride = 1;
  };

  std::map<std::pair<size_t, uint32_t>, Thinned> alike_;
};

/// Whether a chunk's pages keep to their bounds in its column index. Empty if the chunk is too large to check.
std::optional<bool> keeps_to_page_bounds(const parquet::ChunkPages& chunk, std::vector<Bounds> bounds,
                                         parquet::RangeReader& reader);

}  // namespace parquetfs::scan
