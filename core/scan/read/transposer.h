#pragma once

#include <array>
#include <memory>
#include <span>

#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "core/parquet/read/chunk_pages.h"
#include "core/scan/plan/plan.h"
#include "core/value/column.h"

// Reading columns side by side holds a page and a dictionary of each, which thousands of columns cannot all have. A row
// group like that is transposed instead. Its columns are cut into bands, and one band at a time is decoded, packed and
// let go. Each band's values are packed in stripes of one batch's rows, so a batch is one stripe of every band.
//
//                band 0   band 1   band 2
//    stripe 0    block    block    block      written down the columns, to a SpillFile,
//    stripe 1    block    block    block      and read along the rows
//
// So a page is decoded once however many batches it is in. A window of some 20,000 rows is transposed at a time. Where
// only a batch or two may be wanted, just their rows are decoded, and nothing is written.
//
// This only saves memory. After any failure the row group is read side by side, which reports what is wrong with the
// rows that the query wants, and nothing else.

namespace parquetfs::scan {

/// Where a TransposedGroup reads. All of it is that of the caller's slice.
struct GroupSource {
  const parquet::RowGroupPages& pages;
  const parquet::RangeReader& reader;
};

/// The transposed columns of one row group. Safe from any thread.
class TransposedGroup {
 public:
  virtual ~TransposedGroup() = default;

  /// Whether read() fills that column of the query. It leaves out those that are not simply stored.
  virtual bool has(size_t column) const = 0;

  /// Replaces its columns by a slot for each of the rows, which lie in one stripe of PlannedGroup::batch_rows().
  /// Returns false if they must be read side by side after all.
  virtual bool read(const GroupSource& source, const parquet::RowSelection& rows, std::span<Column> columns) = 0;
};

/// Chooses the row groups of a scan to transpose, and keeps the latest for their other slices. Safe from any thread.
class Transposer {
 public:
  /// Null if the pages of its columns fit the budget. The query and the group must outlive the result.
  std::shared_ptr<TransposedGroup> find(const IoContext& io, const Query& query, const PlannedGroup& group,
                                        const parquet::Footer& footer);

 private:
  Mutex mutex_;
  std::array<std::pair<const PlannedGroup*, std::shared_ptr<TransposedGroup>>, 3> latest_ GUARDED_BY(mutex_);
  size_t added_ GUARDED_BY(mutex_) = 0;
};

}  // namespace parquetfs::scan
