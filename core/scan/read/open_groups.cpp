#include "core/scan/read/open_groups.h"

#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/fetch/range_reader.h"

namespace parquetfs::scan {
namespace {

// What a scan tells a reader with blocks to expect of one row group. Parts that are expected together share requests,
// so each call names only those that are likely to be needed together.

/// Gives a reader of a remote file its blocks. Null for any other.
std::shared_ptr<parquet::Blocks> start_blocks(const Query& query, const BoundQuery& bound,
                                              parquet::RangeReader& reader) {
  constexpr uint64_t kHeadBlock = uint64_t{512} << 10;
  parquet::BlockLimits limits = parquet::BlockLimits::for_columns(reader.io(), bound.all_leaves.size());
  if (short_head(query)) limits.size = std::min(limits.size, kHeadBlock);
  return reader.start_blocks(limits);
}

/// Before pruning: the page index, and what the filters may test of their own columns.
void expect_indexes(const BoundQuery& bound, const parquet::RowGroupPages& pages, parquet::RangeReader& reader) {
  constexpr uint64_t kCheaperWhole = uint64_t{64} << 10;
  std::vector<parquet::ByteRange> indexes;
  std::vector<parquet::ByteRange> tested;
  const auto add_index = [&](const parquet::ChunkPages& chunk, parquet::ByteRange index) {
    if (chunk.can_read_index(index)) indexes.push_back(index);
  };
  for (const parquet::ChunkPages* chunk : pages.readable_chunks(bound.all_leaves))
    add_index(*chunk, chunk->chunk().offset_index);
  for (const parquet::ChunkPages* chunk : pages.readable_chunks(bound.filter_leaves)) {
    add_index(*chunk, chunk->chunk().column_index);
    tested.push_back(chunk->bytes().size <= kCheaperWhole ? chunk->bytes() : chunk->dictionary_bytes());
  }
  reader.expect(std::move(indexes));
  reader.expect(std::move(tested));
}

/// After pruning: the pages of the candidates, with the filters' columns apart from the others.
void expect_pages(const BoundQuery& bound, const parquet::RowGroupPages& pages, const parquet::RowRanges& candidates,
                  parquet::RangeReader& reader) {
  pages.expect(reader, bound.filter_leaves, candidates.ranges());
  pages.expect(reader, bound.all_leaves, candidates.ranges());
}

}  // namespace

std::optional<uint64_t> short_head(const Query& query) {
  constexpr uint64_t kMostRows = 10'000;
  const bool is_short = query.limit.take == Limit::Take::kHead && query.limit.rows <= kMostRows;
  return is_short ? std::optional(query.limit.rows) : std::nullopt;
}

OpenGroups::OpenGroups(const table::Snapshot& snapshot, const Query& query, const ScanPlan& plan)
    : snapshot_(snapshot), query_(query), plan_(plan), progress_(plan.groups.size()), counted_(plan.counters) {
  for (size_t group = 0; group < plan.groups.size(); ++group) {
    if (plan.groups[group].is_sliced) shared_.try_emplace(group);
  }
}

std::shared_ptr<const parquet::Footer> OpenGroups::footer(const IoContext& io, size_t group) {
  const std::deque<PlannedGroup>& groups = plan_.groups;
  const table::DataFile* file = groups[group].file;
  const bool is_needed_again = groups[group].is_sliced || (group > 0 && groups[group - 1].file == file) ||
                               (group + 1 < groups.size() && groups[group + 1].file == file);
  if (!is_needed_again) return parquet::load_footer(io, *snapshot_.store, file->info(), groups.size());
  {
    const Lock lock(kept_mutex_);
    if (latest_file_ == file) return latest_footer_;
  }
  std::shared_ptr<const parquet::Footer> footer = parquet::load_footer(io, *snapshot_.store, file->info());
  const Lock lock(kept_mutex_);
  latest_file_ = file;
  latest_footer_.swap(footer);
  return latest_footer_;
}

parquet::RangeReader OpenGroups::reader(const IoContext& io, size_t group, const parquet::Footer& footer) {
  return {io, *snapshot_.store, plan_.groups[group].file->info(), footer};
}

std::shared_ptr<const OpenGroup> OpenGroups::open(size_t group, const std::shared_ptr<const parquet::Footer>& footer,
                                                  parquet::RangeReader& reader) {
  const auto found = shared_.find(group);
  if (found == shared_.end()) return open_anew(group, footer, reader);
  Shared& shared = found->second;
  const Lock lock(shared.mutex);
  std::shared_ptr<const OpenGroup> opened = shared.open.lock();
  if (opened) {
    reader.share_blocks(opened->blocks);
  } else {
    shared.open = opened = open_anew(group, footer, reader);
    if (opened) keep(opened);
  }
  return opened;
}

std::shared_ptr<const OpenGroup> OpenGroups::open_anew(size_t group,
                                                       const std::shared_ptr<const parquet::Footer>& footer,
                                                       parquet::RangeReader& reader) {
  if (progress_[group] == Progress::kSkipped) return nullptr;
  const PlannedGroup& planned = plan_.groups[group];
  const GroupRules& rules = *planned.rules;
  const IoContext& io = reader.io();
  const bool jumps = planned.is_sliced || !rules.undecided.empty() || query_.limit.take != Limit::Take::kAll;
  const parquet::PageAccess access{io.budget(), planned.is_sliced ? io.pool().width() + 1 : 1,
                                   io.options().skipping && jumps, planned.is_sliced ? planned.rows_in_slice() : 0};
  auto opened = std::make_shared<OpenGroup>(footer, planned, access);
  opened->blocks = start_blocks(query_, *rules.bound, reader);
  if (opened->blocks && access.offset_index) expect_indexes(*rules.bound, opened->pages, reader);
  opened->pages.rely_on_statistics(rules.relied_on);
  IndexPruning pruning;
  if (rules.uses_statistics && !rules.undecided.empty()) {
    pruning = prune_by_indexes({query_, *rules.bound, *planned.file, *footer, planned.number}, rules.undecided,
                               opened->pages, reader);
    reader.check_unchanged();
    opened->candidates = std::move(pruning.candidates);
  }
  count_once(group, pruning);
  if (pruning.skip) return nullptr;
  expect_pages(*rules.bound, opened->pages, opened->candidates, reader);
  return opened;
}

std::vector<table::RowGroupRef> OpenGroups::planned_row_groups() const {
  std::vector<table::RowGroupRef> groups;
  groups.reserve(plan_.groups.size());
  for (const PlannedGroup& planned : plan_.groups) groups.push_back({planned.file, planned.number});
  return groups;
}

void OpenGroups::count_once(size_t group, const IndexPruning& pruning) {
  if (progress_[group].exchange(pruning.skip ? Progress::kSkipped : Progress::kOpened) != Progress::kUnopened) return;
  const Lock lock(counted_mutex_);
  if (pruning.skip) return pruning.skip->count_in(counted_);
  ++counted_.row_groups_read;
  for (size_t i = 0; i < pruning.rows_removed.size(); ++i) {
    counted_.filters[i].rows_skipped_by_page_index += pruning.rows_removed[i];
  }
}

void OpenGroups::keep(std::shared_ptr<const OpenGroup> group) {
  const Lock lock(kept_mutex_);
  kept_[next_kept_++ % kept_.size()].swap(group);
  last_kept_ = std::chrono::steady_clock::now();
}

void OpenGroups::note_begun(const IoContext& io, const Slice& slice, const std::shared_ptr<const OpenGroup>& open) {
  const PlannedGroup& planned = plan_.groups[slice.group];
  if (!planned.is_sliced) return;
  const size_t most = io.budget().has_room() ? 2 * io.pool().width() : 0;
  std::list<Unfinished> destroyed_after_the_lock;
  const Lock lock(kept_mutex_);
  const auto drop = [&](auto one) REQUIRES(kept_mutex_) {
    destroyed_after_the_lock.splice(destroyed_after_the_lock.end(), unfinished_, one);
  };
  auto own = std::ranges::find(unfinished_, slice.group, &Unfinished::group);
  if (own == unfinished_.end()) own = unfinished_.insert(own, {.group = slice.group, .open = open});
  own->rows_begun += slice.rows.size();
  if (own->rows_begun >= planned.rows) drop(own);
  while (unfinished_.size() > most) drop(unfinished_.begin());
}

void OpenGroups::reclaim(ReclaimLevel level) {
  if (level < ReclaimLevel::kPausedReaders) return;
  decltype(kept_) destroyed_after_the_lock;
  std::list<Unfinished> unfinished;
  const Lock lock(kept_mutex_);
  unfinished.swap(unfinished_);
  const bool is_paused = std::chrono::steady_clock::now() - last_kept_ > kPause;
  if (is_paused || level == ReclaimLevel::kAllReaders) destroyed_after_the_lock.swap(kept_);
}

void OpenGroups::finish(const Slice& slice, const OpenGroup& open, parquet::RangeReader& reader, uint64_t decoded) {
  if (!counts_all_pages_ && !reader.io().counts_reads()) return;
  // Slices take turns, so that the pages are counted once.
  const auto shared = shared_.find(slice.group);
  Mutex unshared;
  const Lock turn(shared == shared_.end() ? unshared : shared->second.mutex);
  Usage usage;
  {
    const Lock lock(counted_mutex_);
    usage_.resize(plan_.groups.size());
    usage = usage_[slice.group];
  }
  usage.rows_decoded = std::min(usage.rows_decoded + decoded, open.candidates.rows());
  usage.pages_read = std::max(usage.pages_read, open.pages.pages_loaded());
  if (counts_all_pages_ && usage.pages_total == 0) usage.pages_total = open.pages.count_data_pages(reader);
  // A transposed row group may load a page more than once.
  if (usage.pages_total > 0) usage.pages_read = std::min(usage.pages_read, usage.pages_total);
  const Lock lock(counted_mutex_);
  usage_[slice.group] = usage;
}

ScanCounters OpenGroups::counters() {
  const Lock lock(counted_mutex_);
  ScanCounters counters = counted_;
  for (const Usage& usage : usage_) {
    counters.rows_decoded += usage.rows_decoded;
    counters.pages_total += std::max(usage.pages_total, usage.pages_read);
    counters.pages_read += usage.pages_read;
  }
  return counters;
}

}  // namespace parquetfs::scan
