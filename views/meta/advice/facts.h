#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "views/meta/report/selected_groups.h"
#include "views/meta/table/column_ranges.h"

namespace parquetfs::views {

struct ChunkRef {
  const SelectedFile* file = nullptr;
  size_t row_group = 0;
  size_t leaf = 0;
};

/// Some of a column's chunks.
struct ChunkTally {
  uint64_t count = 0;
  uint64_t bytes = 0;
  ChunkRef first;
};

/// What the footers say of one stored column.
struct ColumnFacts : LeafColumn {
  ChunkTally chunks;
  ChunkTally int96;
  ChunkTally uncompressed;
  ChunkTally unbounded;  ///< With no min/max that may be trusted, though a writer could have given one.
  ChunkTally unindexed;  ///< Of several pages, with no page index.
  ChunkTally fallen_back;
  std::vector<ChunkRef> bloom_filters;
  uint64_t values = 0;  ///< Not null.

  /// The share of the row groups that min/max leaves for one value. Empty if unknown, or if there is only one value.
  std::optional<double> overlap;
  bool descends = false;
  bool counts_rows = false;  ///< Its integers span as many values as there are rows, as a serial number's do.
};

struct SortKey {
  std::string column;
  bool descending = false;

  bool operator==(const SortKey&) const = default;
};

/// What the footers say of some row groups. Those must outlive it.
struct TableFacts {
  TableFacts(const IoContext& io, const SelectedGroups& selected);

  const SelectedGroups* groups;
  std::vector<ColumnFacts> columns;
  std::vector<const table::DataFile*> files;  ///< Those that can be read.
  uint64_t file_bytes = 0;
  uint64_t page_bytes = 0;
  uint64_t rows = 0;
  uint64_t row_groups = 0;
  uint64_t median_group_rows = 0;
  uint64_t largest_group_rows = 0;
  uint64_t largest_group_bytes = 0;
  std::vector<SortKey> declared_order;  ///< As far as every row group declares the same.

  /// Whether the column's ranges lie apart enough for min/max to skip most row groups.
  bool is_clustered(const ColumnFacts& column) const;
};

}  // namespace parquetfs::views
