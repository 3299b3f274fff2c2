#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include "core/parquet/meta/footer.h"
#include "core/scan/query.h"
#include "core/table/snapshot.h"

// The files that partition filters leave are laid end to end and cut into equal ranges of bytes, and a row group goes
// to the range that its middle is in. Machines that share a table must agree, so nothing else may count, and the rule
// must not change between releases.

namespace parquetfs::scan {

using GroupNumbers = std::ranges::iota_view<size_t, size_t>;

/// A file that a shard's range touches.
struct FileShare {
  size_t file = 0;  ///< In the snapshot.
  uint64_t begin = 0;
  uint64_t end = UINT64_MAX;  ///< Of the range, in the file; this value if it goes to the file's end.

  bool is_whole() const { return begin == 0 && end == UINT64_MAX; }
  /// The shard's row groups, which may be none.
  GroupNumbers row_groups(const parquet::Footer& footer) const;
};

/// In order. Opens no file.
std::vector<FileShare> deal_files(const table::Snapshot& snapshot, std::span<const size_t> files, Shard shard);
/// Of the files that the query's filters leave. Without a shard, each of those is whole.
std::vector<FileShare> deal_files(const table::Snapshot& snapshot, const Query& query);

}  // namespace parquetfs::scan
