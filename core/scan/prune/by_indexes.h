#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/parquet/read/chunk_pages.h"
#include "core/parquet/read/row_selection.h"
#include "core/scan/prune/by_footer.h"

namespace parquetfs::scan {

struct IndexPruning {
  std::optional<Skip> skip;
  parquet::RowRanges candidates;       ///< No other row passes the filters.
  std::vector<uint64_t> rows_removed;  ///< By the page index, for each of the query's filters. May be empty.
};

/// Holds the undecided filters against the metadata that must be read first: dictionaries, Bloom filters and the page
/// index, the cheapest first.
IndexPruning prune_by_indexes(const GroupUnderQuery& group, std::span<const uint32_t> undecided,
                              const parquet::RowGroupPages& pages, parquet::RangeReader& reader);

}  // namespace parquetfs::scan
