#include "core/scan/scan.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/scan/plan/limit.h"
#include "core/scan/plan/plan.h"
#include "core/scan/plan/shard.h"
#include "core/scan/prune/by_snapshot.h"
#include "core/scan/read/open_groups.h"
#include "core/scan/read/slice_reader.h"
#include "core/table/plain/walk.h"
#include "core/table/snapshot.h"

namespace parquetfs::scan {
namespace {

class SegmentReader : public BatchReader {
 public:
  SegmentReader(OpenGroups& groups, std::span<const Slice> slices, const KeptMatches& kept)
      : groups_(groups), slices_(slices), kept_(kept) {}

  const Batch* next() override {
    while (!reader_ || !reader_->read(kept_, batch_)) {
      reader_.reset();
      if (slices_.empty()) return nullptr;
      reader_.emplace(groups_, slices_.front());
      slices_ = slices_.subspan(1);
    }
    return &batch_;
  }

 private:
  OpenGroups& groups_;
  std::span<const Slice> slices_;
  const KeptMatches& kept_;
  std::optional<SliceReader> reader_;
  Batch batch_;
};

/// Adds what was read before there was a plan: magic numbers, and footers that gave only their schema.
void count_opening_reads(Runtime& runtime, const table::Snapshot& snapshot, const Query& query,
                         ScanCounters& counters) {
  const auto count = [&](uint64_t bytes, uint64_t requests) {
    counters.bytes_read += bytes;
    counters.requests += requests;
  };
  for (const table::DataFile& file : snapshot.files) {
    if (const uint64_t bytes = table::bytes_to_recognise(file.info); bytes > 0) count(bytes, 1);
  }
  if (snapshot.declared) return;
  if (counters.files_skipped_by_partition + counters.files_of_other_shards == 0) return;
  const Query::TypedBy typed_by = snapshot.is_hand_named ? Query::TypedBy::kAllFiles : query.typed_by;
  if (typed_by == Query::TypedBy::kShard) return;
  const std::vector<size_t> left = select_files(snapshot, query.filters);
  const std::vector<FileShare> planned = deal_files(snapshot, query);
  for (size_t i = 0; i < snapshot.files.size(); ++i) {
    if (std::ranges::binary_search(planned, i, {}, &FileShare::file)) continue;
    if (typed_by == Query::TypedBy::kFilesLeft && !std::ranges::binary_search(left, i)) continue;
    try {
      const auto footer = parquet::load_footer(runtime, *snapshot.store, snapshot.files[i].info);
      count(footer->bytes_read, footer->requests);
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;  // Damage in a file that the query skips is none of its concern.
    }
  }
}

void count_deletes(const table::Snapshot& snapshot, const table::DeletedRows::Totals& deleted, ScanCounters& counters) {
  counters.rows_deleted = deleted.rows;
  counters.bytes_read_for_deletes = deleted.reads.bytes;
  counters.bytes_read += deleted.reads.bytes;
  counters.requests += deleted.reads.requests;
  std::vector<const table::DataFile*> with_deletes;
  for (const table::DataFile& file : snapshot.files) {
    if (file.deletes) with_deletes.push_back(&file);
  }
  counters.bytes_total += table::delete_storage_of(with_deletes).bytes;
}

}  // namespace

struct Scan::State {
  State(Runtime& runtime, std::shared_ptr<const table::Snapshot> table, Query asked, const std::stop_token& stop)
      : snapshot(std::move(table)),
        query(std::move(asked)),
        plan(plan_scan(runtime, *snapshot, query, stop)),
        groups(runtime, *snapshot, query, plan) {
    if (query.limit.take != Limit::Take::kAll) {
      LimitedPlan limited = apply_limit(runtime, plan, query.limit, match_counter(stop));
      plan.slices = std::move(limited.slices);
      kept = std::move(limited.kept);
      limited_rows = limited.rows;
    }
    cuts = cut_segments(plan, snapshot->store->costs());
  }

  MatchCounter match_counter(const std::stop_token& stop) {
    return
        [this, &stop](const Slice& slice, uint64_t enough) { return SliceReader(groups, slice).count(enough, stop); };
  }

  const std::shared_ptr<const table::Snapshot> snapshot;
  const Query query;
  ScanPlan plan;
  OpenGroups groups;
  KeptMatches kept;
  std::optional<uint64_t> limited_rows;
  std::vector<size_t> cuts;
};

Scan::Scan(Runtime& runtime, std::shared_ptr<const table::Snapshot> snapshot, Query query, const std::stop_token& stop)
    : state_(std::make_unique<State>(runtime, std::move(snapshot), std::move(query), stop)) {}

Scan::~Scan() = default;

const Query& Scan::query() const { return state_->query; }

size_t Scan::segment_count() const { return state_->cuts.size() - 1; }

std::unique_ptr<BatchReader> Scan::open(size_t segment) const {
  const Slice* slices = state_->plan.slices.data();
  const std::span<const Slice> own(slices + state_->cuts[segment], slices + state_->cuts[segment + 1]);
  return std::make_unique<SegmentReader>(state_->groups, own, state_->kept);
}

uint64_t Scan::count(const std::stop_token& stop) const {
  if (state_->limited_rows) return *state_->limited_rows;
  const std::vector<uint64_t> matches =
      count_all_matches(state_->groups.runtime(), state_->plan, state_->match_counter(stop));
  return std::reduce(matches.begin(), matches.end());
}

std::vector<uint64_t> Scan::segment_weights(const std::stop_token& stop) const {
  const ScanPlan& plan = state_->plan;
  const std::vector<uint64_t> matches = count_all_matches(state_->groups.runtime(), plan, state_->match_counter(stop));
  std::vector<uint64_t> weights(segment_count());
  for (size_t segment = 0; segment < weights.size(); ++segment) {
    for (size_t i = state_->cuts[segment]; i < state_->cuts[segment + 1]; ++i) {
      const Slice& slice = plan.slices[i];
      const uint64_t rows = state_->kept.count_in({slice.matches_before, slice.matches_before + matches[i]});
      weights[segment] += rows * plan.groups[slice.group].row_bytes;
    }
  }
  return weights;
}

std::vector<std::pair<const table::DataFile*, size_t>> Scan::row_groups_left(const std::stop_token& stop) const {
  const ScanPlan& plan = state_->plan;
  std::vector<Slice> firsts;
  std::ranges::unique_copy(plan.slices, std::back_inserter(firsts), {}, &Slice::group);
  std::vector<uint8_t> is_left(firsts.size(), 1);
  parallel_for(state_->groups.runtime().pool(), firsts.size(), [&](size_t i) {
    check_stop(stop);
    if (!plan.groups[firsts[i].group].undecided.empty() && SliceReader(state_->groups, firsts[i]).is_skipped())
      is_left[i] = 0;
  });
  std::vector<std::pair<const table::DataFile*, size_t>> left;
  for (size_t i = 0; i < firsts.size(); ++i) {
    const PlannedGroup& group = plan.groups[firsts[i].group];
    if (is_left[i] != 0) left.emplace_back(group.file, group.number);
  }
  return left;
}

ScanCounters Scan::analyze(const std::stop_token& stop) const {
  state_->groups.count_all_pages();
  std::atomic<uint64_t> rows = 0;
  parallel_for(state_->groups.runtime().pool(), segment_count(), [&](size_t segment) {
    check_stop(stop);
    const std::unique_ptr<BatchReader> reader = open(segment);
    while (const Batch* batch = reader->next()) {
      check_stop(stop);
      rows += batch->rows;
    }
  });
  ScanCounters counters = state_->groups.counters();
  counters.rows = rows;
  count_opening_reads(state_->groups.runtime(), *state_->snapshot, state_->query, counters);
  count_deletes(*state_->snapshot, state_->groups.deleted_rows().totals(), counters);
  return counters;
}

namespace {

std::optional<uint64_t> recorded_live_rows(const table::DataFile& file) {
  const std::optional<uint64_t> stored = file.facts ? file.facts->rows() : std::nullopt;
  if (!stored || !file.deletes) return stored;
  const std::optional<table::DeletionVector>& vector = file.deletes->vector;
  if (!file.deletes->files.empty() || !vector || !vector->cardinality || *vector->cardinality > *stored) {
    return std::nullopt;
  }
  return *stored - *vector->cardinality;
}

bool passes_whole(const table::DataFile& file, std::span<const Filter> filters) {
  const auto is_true = [&](const Condition& condition) { return decided_in(file, condition) == true; };
  return std::ranges::all_of(filters,
                             [&](const Filter& filter) { return std::ranges::any_of(filter.any_of, is_true); });
}

}  // namespace

uint64_t count_rows(Runtime& runtime, const std::shared_ptr<const table::Snapshot>& snapshot, Query query,
                    const std::stop_token& stop) {
  const bool trusts_log = snapshot->log && runtime.options().skipping && !runtime.options().ignore_corrupt_files;
  if (!trusts_log || query.shard || query.limit.take != Limit::Take::kAll) {
    return Scan(runtime, snapshot, std::move(query), stop).count(stop);
  }
  uint64_t settled = 0;
  auto rest = std::make_shared<table::Snapshot>(*snapshot);
  std::erase_if(rest->files, [&](const table::DataFile& file) {
    const std::optional<uint64_t> rows = passes_whole(file, query.filters) ? recorded_live_rows(file) : std::nullopt;
    settled += rows.value_or(0);
    return rows.has_value();
  });
  return settled + Scan(runtime, std::move(rest), std::move(query), stop).count(stop);
}

}  // namespace parquetfs::scan
