#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "core/parquet/meta/footer.h"
#include "core/table/deletes/row_mask.h"
#include "core/table/snapshot.h"

namespace parquetfs::table {

struct DeleteReads {
  uint64_t bytes = 0;
  uint64_t requests = 0;
};

/// The vectors and delete files of these data files, each counted once, in full and as one request.
DeleteReads delete_storage_of(std::span<const DataFile* const> files);

struct RowGroupRef {
  const DataFile* file = nullptr;
  size_t number = 0;

  auto operator<=>(const RowGroupRef&) const = default;
};

class SeriesMarker;

/// Finds which rows of a snapshot's files are deleted, a row group at a time, through the cache. Safe from any thread.
class DeletedRows {
 public:
  /// The snapshot must outlive it. `planned` lists the row groups that may be asked for, in their likely order.
  DeletedRows(const Snapshot& snapshot, std::function<std::vector<RowGroupRef>()> planned);
  ~DeletedRows();

  /// For a file that has deletes. Rows are numbered from the row group's first.
  std::shared_ptr<const RowMask> in_group(const IoContext& io, const DataFile& file,
                                          const std::shared_ptr<const parquet::Footer>& footer, size_t number);

  struct Totals {
    uint64_t rows = 0;
    DeleteReads reads;
  };
  /// Of the row groups that were asked for, as if nothing had been cached.
  Totals totals();

 private:
  struct Group;
  struct Found {
    uint64_t rows = 0;
    DeleteReads key_columns;
  };

  Group resolve(const IoContext& io, const DataFile& file, const std::shared_ptr<const parquet::Footer>& footer,
                size_t number);

  const Snapshot& snapshot_;
  const std::unique_ptr<SeriesMarker> marker_;
  Mutex mutex_;
  std::map<RowGroupRef, Found> found_ GUARDED_BY(mutex_);
  /// What the latest row group of each thread needed. The next will likely need it too, and the cache may have refused
  /// it.
  std::deque<std::vector<std::shared_ptr<const void>>> held_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::table
