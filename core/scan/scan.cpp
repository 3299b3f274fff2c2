#include "core/scan/scan.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/scan/plan/limit.h"
#include "core/scan/plan/plan.h"
#include "core/scan/prune/by_snapshot.h"
#include "core/scan/read/open_groups.h"
#include "core/scan/read/slice_reader.h"
#include "core/table/schema/merged_schema.h"
#include "core/table/snapshot.h"

namespace parquetfs::scan {
namespace {

class SegmentReader : public exec::BatchReader {
 public:
  SegmentReader(IoContext io, OpenGroups& groups, std::span<const Slice> slices, const KeptMatches& kept)
      : io_(std::move(io)), groups_(groups), slices_(slices), kept_(kept) {}

  const Batch* next() override {
    while (!reader_ || !reader_->read(kept_, batch_)) {
      reader_.reset();
      if (slices_.empty()) return nullptr;
      reader_.emplace(io_, groups_, slices_.front());
      slices_ = slices_.subspan(1);
    }
    return &batch_;
  }

  void locate(Error& error) const override {
    if (reader_) reader_->locate(error);
  }

 private:
  const IoContext io_;
  OpenGroups& groups_;
  std::span<const Slice> slices_;
  const KeptMatches& kept_;
  std::optional<SliceReader> reader_;
  Batch batch_;
};

MatchCounter match_counter(const IoContext& io, OpenGroups& groups) {
  return [&io, &groups](const Slice& slice, uint64_t enough) { return SliceReader(io, groups, slice).count(enough); };
}

uint64_t count_matches(const IoContext& io, OpenGroups& groups) {
  const std::vector<uint64_t> matches = count_all_matches(io, groups.plan(), match_counter(io, groups));
  return std::reduce(matches.begin(), matches.end());
}

}  // namespace

struct Scan::State {
  State(const IoContext& io, std::shared_ptr<const table::Snapshot> table, Query asked)
      : snapshot(std::move(table)),
        query(std::move(asked)),
        plan(plan_scan(io, *snapshot, query)),
        groups(*snapshot, query, plan) {
    plan.cut_slices();
    for (const ColumnRef& column : query.columns) fields.push_back({column.label, column.type()});
    if (query.limit.take != Limit::Take::kAll) {
      LimitedPlan limited = apply_limit(io, plan, query.limit, match_counter(io, groups));
      plan.slices = std::move(limited.slices);
      kept = std::move(limited.kept);
      limited_rows = limited.rows;
    }
    cuts = cut_segments(plan, snapshot->store->costs());
  }

  const std::shared_ptr<const table::Snapshot> snapshot;
  const Query query;
  ScanPlan plan;
  OpenGroups groups;
  std::vector<Field> fields;
  KeptMatches kept;
  std::optional<uint64_t> limited_rows;
  std::vector<size_t> cuts;
};

Scan::Scan(const IoContext& io, std::shared_ptr<const table::Snapshot> snapshot, Query query)
    : state_(std::make_shared<State>(io, std::move(snapshot), std::move(query))) {
  io.budget().add_reclaimer(std::shared_ptr<Reclaimer>(state_, &state_->groups));
}

Scan::~Scan() = default;

const Query& Scan::query() const { return state_->query; }

std::span<const Field> Scan::fields() const { return state_->fields; }

size_t Scan::segment_count() const { return state_->cuts.size() - 1; }

std::unique_ptr<exec::BatchReader> Scan::open(size_t segment, const IoContext& io) const {
  const Slice* slices = state_->plan.slices.data();
  const std::span<const Slice> own(slices + state_->cuts[segment], slices + state_->cuts[segment + 1]);
  return std::make_unique<SegmentReader>(io, state_->groups, own, state_->kept);
}

std::optional<uint64_t> Scan::known_rows(size_t segment) const {
  uint64_t rows = 0;
  for (size_t i = state_->cuts[segment]; i < state_->cuts[segment + 1]; ++i) {
    const Slice& slice = state_->plan.slices[i];
    if (!state_->plan.groups[slice.group].is_decided()) return std::nullopt;
    rows += state_->kept.count_in({slice.matches_before, slice.matches_before + slice.rows.size()});
  }
  return rows;
}

uint64_t Scan::count(const IoContext& io) const {
  return state_->limited_rows ? *state_->limited_rows : count_matches(io, state_->groups);
}

std::vector<uint64_t> Scan::segment_weights(const IoContext& io) const {
  const ScanPlan& plan = state_->plan;
  const std::vector<uint64_t> matches = count_all_matches(io, plan, match_counter(io, state_->groups));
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

std::vector<std::pair<const table::DataFile*, size_t>> Scan::row_groups_left(const IoContext& io) const {
  const ScanPlan& plan = state_->plan;
  std::vector<const Slice*> firsts;
  for (const Slice& slice : plan.slices) {
    if (firsts.empty() || firsts.back()->group != slice.group) firsts.push_back(&slice);
  }
  parallel_for(io, firsts.size(), [&](size_t i) {
    const bool is_filtered = !plan.groups[firsts[i]->group].rules->undecided.empty();
    if (is_filtered && SliceReader(io, state_->groups, *firsts[i]).is_skipped()) firsts[i] = nullptr;
  });
  std::erase(firsts, nullptr);
  std::vector<std::pair<const table::DataFile*, size_t>> left;
  left.reserve(firsts.size());
  for (const Slice* first : firsts) left.emplace_back(plan.groups[first->group].file, plan.groups[first->group].number);
  return left;
}

ScanCounters Scan::analyze(const IoContext& io) const {
  return analyze(io, [&] {
    std::atomic<uint64_t> rows = 0;
    parallel_for(io, segment_count(), [&](size_t segment) {
      const auto turn = io.take_turn();
      const std::unique_ptr<exec::BatchReader> reader = open(segment, io);
      while (const Batch* batch = reader->next()) rows += batch->rows;
    });
    return rows.load();
  });
}

ScanCounters Scan::analyze(const IoContext& io, const std::function<uint64_t()>& read) const {
  state_->groups.count_all_pages();
  const uint64_t rows = read();
  ScanCounters counters = state_->groups.counters();
  counters.rows = rows;
  count_reads(io, *state_->snapshot, state_->query, state_->groups.deleted_rows().totals(), counters);
  return counters;
}

void count_reads(const IoContext& io, const table::Snapshot& snapshot, const Query& query,
                 const table::DeletedRows::Totals& deleted, ScanCounters& counters) {
  counters.rows_deleted = deleted.rows;
  counters.bytes_read_for_deletes = deleted.reads.bytes;
  counters.bytes_read = io.tally()->bytes() + deleted.reads.bytes;
  counters.requests = io.tally()->requests() + deleted.reads.requests;
  std::vector<const table::DataFile*> with_deletes;
  for (const table::DataFile& file : snapshot.files) {
    ++counters.files_total;
    counters.bytes_total += file.size();
    if (const auto filter = io.options().skipping ? filter_that_excludes(file, query.filters) : std::nullopt) {
      ++counters.files_skipped_by_partition;
      ++counters.filters[*filter].files_skipped;
    }
    if (file.deletes()) with_deletes.push_back(&file);
  }
  counters.bytes_total += table::delete_storage_of(with_deletes).bytes;
}

namespace {

std::optional<uint64_t> live_rows(const table::DataFile& file, std::optional<uint64_t> stored) {
  if (!stored || !file.deletes()) return stored;
  const std::optional<table::DeletionVector>& vector = file.deletes()->vector;
  if (!file.deletes()->files.empty() || !vector || !vector->cardinality || *vector->cardinality > *stored) {
    return std::nullopt;
  }
  return *stored - *vector->cardinality;
}

bool passes_whole(const table::DataFile& file, std::span<const Filter> filters) {
  const auto is_true = [&](const Condition& condition) { return decided_in(file, condition) == true; };
  return std::ranges::all_of(filters,
                             [&](const Filter& filter) { return std::ranges::any_of(filter.any_of, is_true); });
}

/// A count, as far as metadata settles it.
struct PartialCount {
  uint64_t rows = 0;
  std::vector<size_t> rest;  ///< The files whose rows are still to be counted.
};

PartialCount count_by_log(const IoContext& io, const table::Snapshot& snapshot, std::span<const Filter> filters,
                          std::span<const size_t> files) {
  std::vector<const table::DataFile*> whole;
  for (const size_t file : files) {
    if (passes_whole(snapshot.files[file], filters)) whole.push_back(&snapshot.files[file]);
  }
  const std::vector<std::optional<uint64_t>> stored = table::recorded_rows(io, snapshot, whole);
  PartialCount count;
  size_t next = 0;
  for (const size_t file : files) {
    const bool is_whole = next < whole.size() && whole[next] == &snapshot.files[file];
    const std::optional<uint64_t> rows = is_whole ? live_rows(snapshot.files[file], stored[next++]) : std::nullopt;
    count.rows += rows.value_or(0);
    if (!rows) count.rest.push_back(file);
  }
  return count;
}

/// Binding a query has merged the files' schemas, and so added up their rows, unless the columns are declared.
PartialCount count_by_schema(const IoContext& io, const table::Snapshot& snapshot, std::span<const Filter> filters,
                             std::vector<size_t> files) {
  const auto is_whole = [&](size_t file) {
    return !snapshot.files[file].deletes() && passes_whole(snapshot.files[file], filters);
  };
  if (!snapshot.declared && std::ranges::all_of(files, is_whole)) {
    const auto schema = table::stored_schema(io, snapshot, files);
    if (!schema->failure) return {schema->rows, {}};
  }
  return {0, std::move(files)};
}

/// Empty if only a whole Scan can count.
std::optional<PartialCount> count_by_metadata(const IoContext& io, const table::Snapshot& snapshot,
                                              const Query& query) {
  if (!io.options().skipping || query.shard || query.limit.take != Limit::Take::kAll) return std::nullopt;
  std::vector<size_t> files = select_files(snapshot, query.filters);
  if (snapshot.log && !io.options().ignore_corrupt_files) return count_by_log(io, snapshot, query.filters, files);
  return count_by_schema(io, snapshot, query.filters, std::move(files));
}

}  // namespace

std::optional<uint64_t> known_count(const IoContext& io, const table::Snapshot& snapshot, const Query& query) {
  const std::optional<PartialCount> count = count_by_metadata(io, snapshot, query);
  return count && count->rest.empty() ? std::optional(count->rows) : std::nullopt;
}

uint64_t count_rows(const IoContext& io, const std::shared_ptr<const table::Snapshot>& snapshot, Query query) {
  const std::optional<PartialCount> count = count_by_metadata(io, *snapshot, query);
  if (!count) return Scan(io, snapshot, std::move(query)).count(io);
  ScanPlan plan = plan_scan(io, *snapshot, query, count->rest);
  plan.cut_slices();
  OpenGroups groups(*snapshot, query, plan);
  return count->rows + count_matches(io, groups);
}

}  // namespace parquetfs::scan
