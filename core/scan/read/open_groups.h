#pragma once

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "core/parquet/read/chunk_pages.h"
#include "core/parquet/read/row_selection.h"
#include "core/scan/plan/bound_query.h"
#include "core/scan/plan/plan.h"
#include "core/scan/prune/by_indexes.h"
#include "core/scan/read/transposer.h"
#include "core/table/deletes/deleted_rows.h"

namespace parquetfs::scan {

/// The rows that a query is likely to read once it has found its first, if it wants only a few from there on.
std::optional<uint64_t> short_head(const Query& query);

/// A row group that is being read. The readers of its slices share it.
struct OpenGroup {
  OpenGroup(std::shared_ptr<const parquet::Footer> footer, const PlannedGroup& planned, parquet::PageAccess access)
      : pages(std::move(footer), planned.number, planned.rules->bound->all_leaves, access),
        candidates({0, planned.rows}) {}

  parquet::RowGroupPages pages;
  parquet::RowRanges candidates;
  std::shared_ptr<parquet::Blocks> blocks;  ///< Null unless the file is remote.
};

/// Opens a plan's row groups as slices come to them, and remembers what that took. Safe from any thread.
class OpenGroups final : public Reclaimer {
 public:
  /// All must outlive it.
  OpenGroups(const table::Snapshot& snapshot, const Query& query, const ScanPlan& plan);

  const Query& query() const { return query_; }
  const ScanPlan& plan() const { return plan_; }
  table::DeletedRows& deleted_rows() { return deleted_rows_; }
  Transposer& transposer() { return transposer_; }

  std::shared_ptr<const parquet::Footer> footer(const IoContext& io, size_t group);
  /// The footer must outlive the reader.
  parquet::RangeReader reader(const IoContext& io, size_t group, const parquet::Footer& footer);
  /// Null if its indexes rule it out.
  std::shared_ptr<const OpenGroup> open(size_t group, const std::shared_ptr<const parquet::Footer>& footer,
                                        parquet::RangeReader& reader);

  bool was_opened(size_t group) const { return progress_[group] != Progress::kUnopened; }
  /// Keeps a row group open until all its slices have begun, though threads may come to them far apart in time.
  void note_begun(const IoContext& io, const Slice& slice, const std::shared_ptr<const OpenGroup>& open);
  /// Notes that a slice has rows to give, and returns how many did so before.
  size_t note_fruitful_slice() { return fruitful_slices_++; }

  /// From now on, also find out how many pages each row group has, even if that takes reading.
  void count_all_pages() {
    counts_all_pages_ = true;
    transposer_.be_counted();
  }
  /// Notes that a slice has been read, with `decoded` of its rows looked at, if somebody counts.
  void finish(const Slice& slice, const OpenGroup& open, parquet::RangeReader& reader, uint64_t decoded);
  /// The plan's counters, and what reading has added since. The context's tally has the bytes.
  ScanCounters counters();

  /// Lets go of the row groups that are kept for a next slice.
  void reclaim(ReclaimLevel level) override;

 private:
  enum class Progress : uint8_t { kUnopened, kOpened, kSkipped };

  /// A row group of several slices, whose readers open it once.
  struct Shared {
    Mutex mutex;
    std::weak_ptr<const OpenGroup> open GUARDED_BY(mutex);
  };

  struct Unfinished {
    size_t group = 0;
    uint64_t rows_begun = 0;
    std::shared_ptr<const OpenGroup> open;
  };

  /// What a row group's slices have read, however often they were read.
  struct Usage {
    uint64_t rows_decoded = 0;
    uint64_t pages_total = 0;
    uint64_t pages_read = 0;
  };

  std::shared_ptr<const OpenGroup> open_anew(size_t group, const std::shared_ptr<const parquet::Footer>& footer,
                                             parquet::RangeReader& reader);
  std::vector<table::RowGroupRef> planned_row_groups() const;
  void count_once(size_t group, const IndexPruning& pruning);
  /// Keeps the latest few alive, for the slice that comes next.
  void keep(std::shared_ptr<const OpenGroup> group);

  const table::Snapshot& snapshot_;
  const Query& query_;
  const ScanPlan& plan_;
  std::vector<std::atomic<Progress>> progress_;
  std::map<size_t, Shared> shared_;  ///< Its keys never change.

  Mutex counted_mutex_;
  ScanCounters counted_ GUARDED_BY(counted_mutex_);
  std::vector<Usage> usage_ GUARDED_BY(counted_mutex_);  ///< Empty unless somebody counts.

  table::DeletedRows deleted_rows_{snapshot_, [this] { return planned_row_groups(); }};
  Transposer transposer_{query_};
  bool counts_all_pages_ = false;
  std::atomic<size_t> fruitful_slices_ = 0;

  Mutex kept_mutex_;
  std::array<std::shared_ptr<const OpenGroup>, 2> kept_ GUARDED_BY(kept_mutex_);
  std::list<Unfinished> unfinished_ GUARDED_BY(kept_mutex_);  ///< The oldest first.
  size_t next_kept_ GUARDED_BY(kept_mutex_) = 0;
  std::chrono::steady_clock::time_point last_kept_ GUARDED_BY(kept_mutex_);
  const table::DataFile* latest_file_ GUARDED_BY(kept_mutex_) = nullptr;
  /// For the file's next row group, since the cache may refuse it.
  std::shared_ptr<const parquet::Footer> latest_footer_ GUARDED_BY(kept_mutex_);
};

}  // namespace parquetfs::scan
