#include "core/scan/plan/plan.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/scan/plan/shard.h"
#include "core/scan/progress.h"
#include "core/scan/prune/by_footer.h"
#include "core/scan/prune/by_snapshot.h"
#include "core/scan/prune/spot_check.h"
#include "core/scan/scan.h"

namespace parquetfs::scan {
namespace {

constexpr uint64_t kSliceBytes = uint64_t{2} << 20;
constexpr uint64_t kLargestUnsliced = uint64_t{4} << 20;
constexpr uint64_t kMostSlicesInGroup = uint64_t{1} << 20;
constexpr uint64_t kSmallestSegment = uint64_t{512} << 10;
/// Opening a slice costs about as much as making this much text.
constexpr uint64_t kSliceOverhead = uint64_t{8} << 10;
/// Most writers end a page after this many rows, so slices that are a multiple of it share few pages.
constexpr uint64_t kUsualPageRows = 20'000;

uint32_t estimate_row_bytes(const GroupUnderQuery& group) {
  constexpr double kValueBytes = 8;
  constexpr double kMostRowBytes = 1 << 30;
  const auto rows = static_cast<double>(group.row_group().rows);
  double bytes = 0;
  for (const uint32_t leaf : group.bound.all_leaves) {
    const parquet::Chunk chunk = group.footer.chunk(group.number, leaf);
    bytes +=
        std::max(static_cast<double>(chunk.uncompressed_size), static_cast<double>(chunk.value_count) * kValueBytes);
  }
  const double least = kValueBytes * static_cast<double>(std::max<size_t>(1, group.query.columns.size()));
  return static_cast<uint32_t>(std::min(std::max(bytes / rows, least), kMostRowBytes));
}

void check_types_are_readable(const Query& query) {
  std::ranges::for_each(query.columns, &ColumnRef::require_readable);
  for (const Filter& filter : query.filters) {
    for (const Condition& condition : filter.any_of) condition.column.require_readable();
  }
}

/// What one footer adds to a plan.
struct FilePlan {
  bool was_read = false;
  uint64_t rows = 0;
  uint64_t empty_groups = 0;
  std::vector<GroupToPlan> groups;
  std::vector<Skip> skips;
  std::vector<ChunkInTable> unproven;  ///< Ruled out by the statistics of a writer that is not known to be sound.
};

class Planner {
 public:
  Planner(const IoContext& io, const table::Snapshot& snapshot, const Query& query)
      : io_(io), snapshot_(snapshot), query_(query) {
    of_files_.filters.resize(query.filters.size());
    check_types_are_readable(query);
  }

  /// Takes the files that partition values leave, and of those the shard's.
  void choose_files() {
    const std::span<const Filter> filters = io_.options().skipping ? query_.filters : std::span<const Filter>();
    const std::vector<size_t> selected = select_files(snapshot_, filters);
    if (!query_.shard) return take_files(selected);
    for (const FileShare& share : deal_files(snapshot_, query_)) {
      files_.push_back(&snapshot_.files[share.file]);
      if (!share.is_whole()) cut_files_.emplace(files_.back(), share);
    }
    of_files_.files_of_other_shards = selected.size() - files_.size();
  }

  void take_files(std::span<const size_t> files) {
    files_.reserve(files.size());
    for (const size_t file : files) files_.push_back(&snapshot_.files[file]);
  }

  ScanPlan run() {
    const auto turn = io_.take_turn(TurnQueue::Work::kStart);
    if (snapshot_.statistics) skip_by_table_statistics();
    if (ScanPlan plan = plan_files(); spot_check_.passes(io_, *snapshot_.store)) return plan;
    doubts_unproven_ = true;
    return plan_files();
  }

 private:
  void skip_by_table_statistics() {
    const std::vector<std::optional<size_t>> excluded =
        filters_that_facts_exclude(io_, snapshot_, files_, query_.filters);
    for (size_t i = 0; i < files_.size(); ++i) {
      if (!excluded[i]) continue;
      ++of_files_.files_skipped_by_table_stats;
      ++of_files_.filters[*excluded[i]].files_skipped;
      files_[i] = nullptr;
    }
    std::erase(files_, nullptr);
  }

  /// Reads the footers in waves, from the end that a limit takes, until the rows that are sure to match reach it.
  ScanPlan plan_files() {
    constexpr size_t kFirstWave = 64;
    constexpr size_t kLargestWave = 2048;
    const bool backwards = query_.limit.take == Limit::Take::kTail;
    const bool may_stop = io_.options().skipping && (backwards || query_.limit.take == Limit::Take::kHead);
    ScanPlan plan(io_.budget());
    plan.counters = of_files_;
    uint64_t sure_rows = 0;
    for (size_t done = 0; done < files_.size() && !(may_stop && done > 0 && sure_rows >= query_.limit.rows);) {
      std::vector<FilePlan> wave(std::min(std::clamp(done, kFirstWave, kLargestWave), files_.size() - done));
      const size_t first = backwards ? files_.size() - done - wave.size() : done;
      parallel_for(io_, wave.size(), [&](size_t i) {
        try {
          plan_file(*files_[first + i], wave[i]);
        } catch (Error& error) {
          throw error.in_file(files_[first + i]->path());
        }
      });
      if (backwards) std::ranges::reverse(wave);
      for (FilePlan& file : wave) {
        if (backwards) std::ranges::reverse(file.groups);
        sure_rows += add(file, plan);
      }
      done += wave.size();
    }
    if (backwards) std::ranges::reverse(plan.groups);
    return plan;
  }

  void plan_file(const table::DataFile& file, FilePlan& plan) {
    const std::shared_ptr<const parquet::Footer> footer = footer_of(file);
    if (!footer) return;
    plan.was_read = true;
    const std::shared_ptr<const BoundQuery> bound = binder_.bind(file, *footer);
    const bool is_sound = footer->faults.sound_statistics;
    const bool uses_statistics = io_.options().skipping && (is_sound || !doubts_unproven_);
    const auto cut = cut_files_.find(&file);
    std::set<uint32_t> relied_on;
    for (const size_t number : (cut == cut_files_.end() ? FileShare() : cut->second).row_groups(*footer)) {
      const GroupUnderQuery group{query_, *bound, file, *footer, number, uses_statistics};
      const uint64_t rows = group.row_group().rows;
      plan.rows += rows;
      if (rows == 0) {
        ++plan.empty_groups;
        continue;
      }
      FooterPruning pruning = prune(group);
      for (const uint32_t leaf : pruning.relied_on) {
        relied_on.insert(leaf);
        if (!is_sound)
          plan.unproven.push_back({&file, number, leaf, std::hash<std::string_view>()(footer->created_by)});
      }
      if (pruning.skip) {
        plan.skips.push_back(*pruning.skip);
      } else {
        plan.groups.emplace_back(group, GroupRules{bound, std::move(pruning.undecided), {}, uses_statistics});
      }
    }
    for (GroupToPlan& group : plan.groups) group.rules.relied_on.assign(relied_on.begin(), relied_on.end());
  }

  /// Null for a file that --ignore-corrupt-files leaves out.
  std::shared_ptr<const parquet::Footer> footer_of(const table::DataFile& file) const {
    try {
      return parquet::load_footer(io_, *snapshot_.store, file.info(), files_.size());
    } catch (const Error& error) {
      if (!error.is_skippable() || !io_.options().ignore_corrupt_files) throw;
      log(LogLevel::kWarning, fmt::format("left out {}", error.what()));
      return nullptr;
    }
  }

  FooterPruning prune(const GroupUnderQuery& group) const {
    if (io_.options().skipping) return prune_by_footer(group);
    FooterPruning nothing{.undecided = std::vector<uint32_t>(query_.filters.size())};
    std::iota(nothing.undecided.begin(), nothing.undecided.end(), 0);
    return nothing;
  }

  /// Returns the rows that are sure to match.
  uint64_t add(FilePlan& file, ScanPlan& plan) {
    if (!file.was_read) return 0;
    ScanCounters& counters = plan.counters;
    ++counters.files_read;
    counters.rows_total += file.rows;
    counters.row_groups_total += file.groups.size() + file.skips.size() + file.empty_groups;
    counters.row_groups_read += file.empty_groups;
    for (const Skip& skip : file.skips) skip.count_in(counters);
    for (const ChunkInTable& chunk : file.unproven) spot_check_.add(chunk);
    uint64_t sure_rows = 0;
    for (GroupToPlan& group : file.groups) {
      plan.add(std::move(group));
      if (plan.groups.back().is_decided()) sure_rows += plan.groups.back().rows;
    }
    return sure_rows;
  }

  const IoContext io_;
  const table::Snapshot& snapshot_;
  const Query& query_;
  std::vector<const table::DataFile*> files_;
  std::map<const table::DataFile*, FileShare> cut_files_;  ///< Those that other shards have a part of.
  ScanCounters of_files_;                                  ///< What was skipped before any footer was read.
  SpotCheck spot_check_;
  bool doubts_unproven_ = false;
  QueryBinder binder_{snapshot_, query_};
};

ScanPlan with_progress_begun(const IoContext& io, ScanPlan plan) {
  uint64_t rows = 0;
  for (const PlannedGroup& group : plan.groups) rows += group.rows;
  auto& progress = io.runtime().shared<ScanProgress>();
  progress.read_rows = 0;
  progress.planned_rows = rows;
  return plan;
}

}  // namespace

GroupToPlan::GroupToPlan(const GroupUnderQuery& source, GroupRules its_rules)
    : group{&source.file, nullptr, source.row_group().rows, estimate_row_bytes(source),
            static_cast<uint32_t>(source.number)},
      rules(std::move(its_rules)) {}

void ScanPlan::add(GroupToPlan planned) {
  PlannedGroup& group = planned.group;
  const bool is_as_before = !groups.empty() && *groups.back().rules == planned.rules;
  group.rules = is_as_before ? groups.back().rules : &*rules_.insert(std::move(planned.rules)).first;
  group.is_sliced = group.rows_in_slice() < group.rows;
  groups.push_back(group);
  held_.grow(sizeof(PlannedGroup));
}

uint64_t PlannedGroup::batch_rows() const {
  constexpr uint64_t kMostRows = 4096;
  constexpr uint64_t kBatchBytes = uint64_t{1} << 20;
  // Turning to a column costs as much as many of its values.
  constexpr uint64_t kLeastColumnBytes = 256;
  return std::clamp<uint64_t>(std::max(kBatchBytes, breadth() * kLeastColumnBytes) / row_bytes, 1, kMostRows);
}

uint64_t PlannedGroup::rows_in_slice() const {
  // Opening a slice costs something for each column, so a slice must not shrink as they multiply.
  constexpr size_t kManyColumns = 256;
  if (breadth() >= kManyColumns) {
    const uint64_t batches = std::max<uint64_t>(breadth() < 4096 ? 2 : 4, rows / kMostSlicesInGroup);
    return std::min(rows, batches * batch_rows());
  }
  if (rows <= kLargestUnsliced / row_bytes) return rows;
  const uint64_t fitting = std::max({uint64_t{1}, kSliceBytes / row_bytes, rows / kMostSlicesInGroup});
  if (fitting < kUsualPageRows / 2) return fitting;
  return (fitting + kUsualPageRows / 2) / kUsualPageRows * kUsualPageRows;
}

void ScanPlan::cut_slices() {
  size_t count = 0;
  for (const PlannedGroup& group : groups) count += (group.rows - 1) / group.rows_in_slice() + 1;
  slices.reserve(count);
  held_.grow(count * sizeof(Slice));
  for (size_t i = 0; i < groups.size(); ++i) {
    const uint64_t rows = groups[i].rows;
    const uint64_t step = groups[i].rows_in_slice();
    for (uint64_t row = 0; row < rows; row += step) slices.push_back({i, {row, std::min(rows, row + step)}});
  }
}

std::shared_ptr<const BoundQuery> QueryBinder::bind(const table::DataFile& file, const parquet::Footer& footer) {
  const parquet::Defaults* defaults = file.defaults();
  const Lock lock(mutex_);
  std::shared_ptr<const BoundQuery>& bound = bound_[{footer.schema.get(), defaults}];
  if (bound) return bound;
  if (defaults == nullptr) return bound = std::make_shared<const BoundQuery>(query_, footer.schema, snapshot_.matching);
  bound = std::make_shared<const BoundQuery>(query_, footer.schema, snapshot_.matching.with(defaults));
  return bound;
}

ScanPlan plan_scan(const IoContext& io, const table::Snapshot& snapshot, const Query& query) {
  Planner planner(io, snapshot, query);
  planner.choose_files();
  return with_progress_begun(io, planner.run());
}

ScanPlan plan_scan(const IoContext& io, const table::Snapshot& snapshot, const Query& query,
                   std::span<const size_t> files) {
  Planner planner(io, snapshot, query);
  planner.take_files(files);
  return with_progress_begun(io, planner.run());
}

std::vector<size_t> cut_segments(const ScanPlan& plan, const io::Store::Costs& costs) {
  // A segment's slices are read in turn, so remote ones would wait for each other's requests.
  const uint64_t smallest = costs.remote ? 0 : kSmallestSegment;
  std::vector<size_t> cuts{0};
  uint64_t bytes = 0;
  for (size_t i = 0; i < plan.slices.size(); ++i) {
    const Slice& slice = plan.slices[i];
    bytes += kSliceOverhead + slice.rows.size() * plan.groups[slice.group].row_bytes;
    if (bytes >= smallest || i + 1 == plan.slices.size()) {
      cuts.push_back(i + 1);
      bytes = 0;
    }
  }
  return cuts;
}

}  // namespace parquetfs::scan
