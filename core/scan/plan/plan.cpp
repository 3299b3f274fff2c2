#include "core/scan/plan/plan.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/scan/plan/shard.h"
#include "core/scan/prune/by_footer.h"
#include "core/scan/prune/by_snapshot.h"
#include "core/scan/prune/spot_check.h"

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

uint64_t rows_in_slice(const PlannedGroup& group) {
  if (group.rows <= kLargestUnsliced / group.row_bytes) return group.rows;
  const uint64_t rows = std::max({uint64_t{1}, kSliceBytes / group.row_bytes, group.rows / kMostSlicesInGroup});
  if (rows < kUsualPageRows / 2) return rows;
  return (rows + kUsualPageRows / 2) / kUsualPageRows * kUsualPageRows;
}

void check_types_are_readable(const Query& query) {
  std::ranges::for_each(query.columns, &ColumnRef::require_readable);
  for (const Filter& filter : query.filters) {
    for (const Condition& condition : filter.any_of) condition.column.require_readable();
  }
}

struct FilePlan {
  const table::DataFile* file = nullptr;
  FileShare share;
  bool was_read = false;
  uint64_t rows = 0;
  uint64_t empty_groups = 0;
  std::vector<PlannedGroup> groups;
  std::vector<Skip> skips;
  std::vector<ChunkInTable> unproven;  ///< Ruled out by the statistics of a writer that is not known to be sound.
};

class Planner {
 public:
  Planner(const IoContext& io, const table::Snapshot& snapshot, const Query& query)
      : io_(io), snapshot_(snapshot), query_(query) {
    plan_.counters.filters.resize(query.filters.size());
  }

  ScanPlan run() {
    std::vector<FilePlan> files = choose_files();
    plan_files(files);
    if (!spot_check(files)) {
      doubts_unproven_ = true;
      for (FilePlan& file : files) file = {file.file, file.share};
      plan_files(files);
    }
    for (FilePlan& file : files) add(file);
    return std::move(plan_);
  }

 private:
  void plan_files(std::span<FilePlan> files) {
    parallel_for(io_, files.size(), [&](size_t i) {
      try {
        plan_file(files[i]);
      } catch (Error& error) {
        throw error.in_file(files[i].file->path());
      }
    });
  }

  bool spot_check(std::span<const FilePlan> files) {
    std::vector<ChunkInTable> chunks;
    for (const FilePlan& file : files) chunks.insert(chunks.end(), file.unproven.begin(), file.unproven.end());
    return passes_spot_check(io_, *snapshot_.store, chunks);
  }

  std::vector<FilePlan> choose_files() {
    ScanCounters& counters = plan_.counters;
    std::vector<FilePlan> files;
    const std::vector<FileShare> shares = query_.shard ? deal_files(snapshot_, query_) : std::vector<FileShare>();
    const std::span<const Filter> filters = io_.options().skipping ? query_.filters : std::span<const Filter>();
    for (size_t i = 0; i < snapshot_.files.size(); ++i) {
      const table::DataFile& file = snapshot_.files[i];
      const auto share = std::ranges::lower_bound(shares, i, {}, &FileShare::file);
      ++counters.files_total;
      counters.bytes_total += file.size();
      if (const auto filter = filter_that_excludes(file, filters)) {
        ++counters.files_skipped_by_partition;
        ++counters.filters[*filter].files_skipped;
      } else if (query_.shard && (share == shares.end() || share->file != i)) {
        ++counters.files_of_other_shards;
      } else {
        files.push_back({&file, query_.shard ? *share : FileShare{i}});
      }
    }
    std::vector<const table::DataFile*> left(files.size());
    std::ranges::transform(files, left.begin(), &FilePlan::file);
    const std::vector<std::optional<size_t>> excluded = filters_that_facts_exclude(io_, snapshot_, left, filters);
    for (size_t i = 0; i < files.size(); ++i) {
      if (!excluded[i]) continue;
      ++counters.files_skipped_by_table_stats;
      ++counters.filters[*excluded[i]].files_skipped;
      files[i].file = nullptr;
    }
    std::erase_if(files, [](const FilePlan& file) { return file.file == nullptr; });
    return files;
  }

  void plan_file(FilePlan& plan) {
    const std::shared_ptr<const parquet::Footer> footer = footer_of(*plan.file);
    if (!footer) return;
    plan.was_read = true;
    const std::shared_ptr<const BoundQuery> bound = binder_.bind(*plan.file, *footer);
    const bool is_sound = footer->faults.sound_statistics;
    const bool uses_statistics = io_.options().skipping && (is_sound || !doubts_unproven_);
    std::set<uint32_t> relied_on;
    for (const size_t number : plan.share.row_groups(*footer)) {
      const GroupUnderQuery group{query_, *bound, *plan.file, *footer, number, uses_statistics};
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
          plan.unproven.push_back({plan.file, number, leaf, std::hash<std::string_view>()(footer->created_by)});
      }
      if (pruning.skip) {
        plan.skips.push_back(*pruning.skip);
      } else {
        plan.groups.push_back({plan.file, bound, footer, number, rows, estimate_row_bytes(group),
                               std::move(pruning.undecided), uses_statistics});
      }
    }
    for (PlannedGroup& group : plan.groups) group.relied_on.assign(relied_on.begin(), relied_on.end());
  }

  /// Null for a file that --ignore-corrupt-files leaves out.
  std::shared_ptr<const parquet::Footer> footer_of(const table::DataFile& file) const {
    try {
      return parquet::load_footer(io_, *snapshot_.store, file.info());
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

  void add(FilePlan& file) {
    if (!file.was_read) return;
    ScanCounters& counters = plan_.counters;
    ++counters.files_read;
    counters.rows_total += file.rows;
    counters.row_groups_total += file.groups.size() + file.skips.size() + file.empty_groups;
    counters.row_groups_read += file.empty_groups;
    for (const Skip& skip : file.skips) skip.count_in(counters);
    for (PlannedGroup& group : file.groups) plan_.add(std::move(group));
  }

  const IoContext io_;
  const table::Snapshot& snapshot_;
  const Query& query_;
  ScanPlan plan_;
  bool doubts_unproven_ = false;
  QueryBinder binder_{snapshot_, query_};
};

}  // namespace

std::shared_ptr<const parquet::Footer> PlannedGroup::load_footer(const IoContext& io,
                                                                 const table::Snapshot& snapshot) const {
  if (auto alive = footer.lock()) return alive;
  return parquet::load_footer(io, *snapshot.store, file->info());
}

void ScanPlan::add(PlannedGroup group) {
  const uint64_t step = rows_in_slice(group);
  group.is_sliced = step < group.rows;
  for (uint64_t row = 0; row < group.rows; row += step) {
    slices.push_back({groups.size(), {row, std::min(group.rows, row + step)}});
  }
  groups.push_back(std::move(group));
}

std::shared_ptr<const BoundQuery> QueryBinder::bind(const table::DataFile& file, const parquet::Footer& footer) {
  const parquet::Defaults* defaults = file.defaults();
  const Lock lock(mutex_);
  std::shared_ptr<const BoundQuery>& bound = bound_[{footer.schema.get(), defaults}];
  if (!bound) bound = std::make_shared<const BoundQuery>(query_, footer.schema, snapshot_.matching.with(defaults));
  return bound;
}

uint64_t estimate_row_bytes(const GroupUnderQuery& group) {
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
  return static_cast<uint64_t>(std::min(std::max(bytes / rows, least), kMostRowBytes));
}

ScanPlan plan_scan(const IoContext& io, const table::Snapshot& snapshot, const Query& query) {
  check_types_are_readable(query);
  const auto turn = io.take_turn(TurnQueue::Work::kStart);
  return Planner(io, snapshot, query).run();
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
