#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "core/parquet/meta/footer.h"
#include "core/parquet/read/row_selection.h"
#include "core/scan/plan/bound_query.h"
#include "core/scan/plan/counters.h"
#include "core/table/snapshot.h"

// A table may have millions of row groups, so a plan keeps 64 bytes for each and no footer. Whoever reads a row group
// loads its footer again, from the cache if the table's footers fit there.

namespace parquetfs::scan {

/// How to read a row group. Most of a plan's row groups share one.
struct GroupRules {
  std::shared_ptr<const BoundQuery> bound;
  std::vector<uint32_t> undecided;  ///< The filters that its rows must still be held against.
  std::vector<uint32_t> relied_on;  ///< The leaves whose statistics decided on rows anywhere in its file.
  bool uses_statistics = true;      ///< With the page index, dictionaries and Bloom filters.

  auto operator<=>(const GroupRules&) const = default;
};

/// A row group that the snapshot and the footer could not rule out.
struct PlannedGroup {
  const table::DataFile* file = nullptr;
  const GroupRules* rules = nullptr;
  uint64_t rows = 0;
  uint32_t row_bytes = 0;    ///< About what a row takes, decoded or as text.
  uint32_t number : 31 = 0;  ///< In its file.
  bool is_sliced : 1 = false;

  /// How many columns its rows have, each field of a struct among them.
  size_t breadth() const { return std::max(rules->bound->all_leaves.size(), rules->bound->columns.size()); }
  /// The most rows that are decoded at once.
  uint64_t batch_rows() const;

  /// Whether every row is known to match.
  bool is_decided() const { return rules->undecided.empty() && !file->deletes(); }
  uint64_t rows_in_slice() const;
};

/// The unit of work: rows of one row group.
struct Slice {
  size_t group = 0;
  parquet::RowRange rows;
  uint64_t matches_before = 0;  ///< Under a limit: the rows that pass the filters in earlier slices.
};

struct GroupUnderQuery;

/// A row group on its way into a plan.
struct GroupToPlan {
  GroupToPlan(const GroupUnderQuery& source, GroupRules its_rules);

  PlannedGroup group;
  GroupRules rules;
};

/// It counts against the budget.
class ScanPlan {
 public:
  explicit ScanPlan(MemoryBudget& budget) : held_(budget) {}

  void add(GroupToPlan planned);
  /// Fills `slices`, once all the row groups are there.
  void cut_slices();

  std::deque<PlannedGroup> groups;
  std::vector<Slice> slices;
  /// What planning skipped. The files that partition values rule out are left to count_reads().
  ScanCounters counters;

 private:
  std::set<GroupRules> rules_;
  Reservation held_;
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

/// Reads footers, and a few pages to spot-check the statistics of writers that are not known to be sound. If those
/// fail, the plan does without all such statistics. Files that a head or a tail is sure not to reach may be left out.
/// Cuts no slices. The snapshot and the query must outlive the plan.
ScanPlan plan_scan(const IoContext& io, const table::Snapshot& snapshot, const Query& query);
/// Of these files alone, which select_files() must leave, for a query without a shard.
ScanPlan plan_scan(const IoContext& io, const table::Snapshot& snapshot, const Query& query,
                   std::span<const size_t> files);

/// Groups small slices into segments. Segment i has the slices from result[i] up to result[i + 1].
std::vector<size_t> cut_segments(const ScanPlan& plan, const io::Store::Costs& costs);

}  // namespace parquetfs::scan
