#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/base/mutex.h"
#include "core/table/deletes/deleted_rows.h"

// The files of a series are joined in an index, so that a row costs one lookup. A scan goes through its files by name,
// which may take it from series to series and back, and their indexes may not all fit in the cache. An index that has
// to be built a second time is therefore used at once for the scan's other row groups, whose masks are far smaller.

namespace parquetfs::table {

/// Applies series of delete files to the row groups of one scan. Safe from any thread.
class SeriesMarker {
 public:
  /// As for DeletedRows.
  SeriesMarker(const Snapshot& snapshot, std::function<std::vector<RowGroupRef>()> planned)
      : snapshot_(snapshot), planned_(std::move(planned)) {}

  /// Sets the rows that `files` delete, and adds what was read of the row group for that. Returns any index that it
  /// used, which can be found again for as long as it is held.
  std::shared_ptr<const void> mark(const IoContext& io, RowGroupRef group,
                                   const std::shared_ptr<const parquet::Footer>& footer, DeleteFiles files,
                                   RowMask& mask, DeleteReads& reads);

 private:
  /// A row group, and the first file of a series that applies to it.
  struct Target {
    RowGroupRef group;
    size_t first = 0;
  };

  struct Marks {
    std::optional<RowMask> mask;  ///< Unset if no row is deleted.
    DeleteReads reads;
  };
  using MarkedGroups = std::map<RowGroupRef, Marks>;

  /// What the scan has done with one series.
  struct Progress {
    size_t indexed = 0;  ///< The most files that it has needed an index of.
    size_t rebuilds = 0;
    std::shared_ptr<const MarkedGroups> latest;
  };

  template <typename Index>
  std::shared_ptr<const void> mark_by(const IoContext& io, RowGroupRef group,
                                      const std::shared_ptr<const parquet::Footer>& footer, DeleteFiles files,
                                      RowMask& mask, DeleteReads& reads);
  /// The marks of `own`, and of as many row groups around it as there is room for, by an index of `count` files.
  template <typename Index>
  MarkedGroups mark_around(const IoContext& io, const DeleteSeries& series, size_t count, Target own);
  /// The scan's other row groups that the series applies to.
  std::vector<Target> nearest_first(const DeleteSeries& series, RowGroupRef own);

  const Snapshot& snapshot_;
  const std::function<std::vector<RowGroupRef>()> planned_;
  Mutex mutex_;
  std::unordered_map<const DeleteSeries*, Progress> progress_ GUARDED_BY(mutex_);
  /// In the scan's order. Empty until an index is built a second time.
  std::unordered_map<const DeleteSeries*, std::vector<Target>> targets_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::table
