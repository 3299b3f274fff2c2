#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "core/parquet/meta/footer.h"
#include "core/parquet/read/row_selection.h"
#include "core/scan/plan/bound_query.h"
#include "core/scan/plan/counters.h"
#include "core/table/snapshot.h"

namespace parquetfs::scan {

/// A row group that the snapshot and the footer could not rule out.
struct PlannedGroup {
  const table::DataFile* file = nullptr;
  std::shared_ptr<const BoundQuery> bound;
  std::weak_ptr<const parquet::Footer> footer;  ///< Weak, since all of a table's footers may not fit the budget.
  size_t number = 0;                            ///< In its file.
  uint64_t rows = 0;
  uint64_t row_bytes = 0;           ///< About what a row takes, decoded or as text.
  std::vector<uint32_t> undecided;  ///< The filters that its rows must still be held against.
  bool uses_statistics = true;      ///< With the page index, dictionaries and Bloom filters.
  std::vector<uint32_t> relied_on;  ///< The leaves whose statistics decided on rows anywhere in its file.
  bool is_sliced = false;

  /// Whether every row is known to match.
  bool is_decided() const { return undecided.empty() && !file->deletes(); }
  /// Loads it again if it has to.
  std::shared_ptr<const parquet::Footer> load_footer(const IoContext& io, const table::Snapshot& snapshot) const;
};

/// The unit of work: rows of one row group.
struct Slice {
  size_t group = 0;
  parquet::RowRange rows;
  uint64_t matches_before = 0;  ///< Under a limit: the rows that pass the filters in earlier slices.
};

struct ScanPlan {
  std::vector<PlannedGroup> groups;
  std::vector<Slice> slices;
  ScanCounters counters;  ///< What planning skipped.

  /// Adds a row group and its slices.
  void add(PlannedGroup group);
};

/// Binds a query once for all the files that are alike. Its arguments must outlive it. Safe from any thread.
class QueryBinder {
 public:
  QueryBinder(const table::Snapshot& snapshot, const Query& query) : snapshot_(snapshot), query_(query) {}

  std::shared_ptr<const BoundQuery> bind(const table::DataFile& file, const parquet::Footer& footer);

 private:
  const table::Snapshot& snapshot_;
  const Query& query_;
  Mutex mutex_;
  std::map<std::pair<const parquet::FileSchema*, const parquet::Defaults*>, std::shared_ptr<const BoundQuery>> bound_
      GUARDED_BY(mutex_);
};

struct GroupUnderQuery;

/// For PlannedGroup::row_bytes.
uint64_t estimate_row_bytes(const GroupUnderQuery& group);

/// Reads footers, and a few pages to spot-check the statistics of writers that are not known to be sound. If those
/// fail, the plan does without all such statistics. The snapshot and the query must outlive the plan.
ScanPlan plan_scan(const IoContext& io, const table::Snapshot& snapshot, const Query& query);

/// Groups small slices into segments. Segment i has the slices from result[i] up to result[i + 1].
std::vector<size_t> cut_segments(const ScanPlan& plan, const io::Store::Costs& costs);

}  // namespace parquetfs::scan
