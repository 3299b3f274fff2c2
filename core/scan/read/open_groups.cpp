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
    : snapshot_(snapshot), query_(query), plan_(plan), records_(plan.groups.size()) {}

std::shared_ptr<const parquet::Footer> OpenGroups::footer(const IoContext& io, size_t group) {
  const PlannedGroup& planned = plan_.groups[group];
  if (auto alive = planned.footer.lock()) return alive;
  {
    const Lock lock(kept_mutex_);
    if (reloaded_file_ == planned.file) return reloaded_footer_;
  }
  auto reloaded = parquet::load_footer(io, *snapshot_.store, planned.file->info());
  const Lock lock(kept_mutex_);
  reloaded_file_ = planned.file;
  return reloaded_footer_ = std::move(reloaded);
}

parquet::RangeReader OpenGroups::reader(const IoContext& io, size_t group, const parquet::Footer& footer) {
  return {io, *snapshot_.store, plan_.groups[group].file->info(), footer};
}

std::shared_ptr<const OpenGroup> OpenGroups::open(size_t group, const std::shared_ptr<const parquet::Footer>& footer,
                                                  parquet::RangeReader& reader) {
  Record& record = records_[group];
  const Lock lock(record.mutex);
  if (record.skip) return nullptr;
  if (auto shared = record.open.lock()) {
    reader.share_blocks(shared->blocks);
    return shared;
  }

  const PlannedGroup& planned = plan_.groups[group];
  const IoContext& io = reader.io();
  const bool jumps = planned.is_sliced || !planned.undecided.empty() || query_.limit.take != Limit::Take::kAll;
  const parquet::PageAccess access{io.budget(), planned.is_sliced ? io.pool().width() + 1 : 1,
                                   io.options().skipping && jumps};
  auto opened = std::make_shared<OpenGroup>(footer, planned, access);
  opened->blocks = start_blocks(query_, *planned.bound, reader);
  if (opened->blocks && access.offset_index) expect_indexes(*planned.bound, opened->pages, reader);
  opened->pages.rely_on_statistics(planned.relied_on);
  if (planned.uses_statistics && !planned.undecided.empty()) {
    IndexPruning pruning = prune_by_indexes({query_, *planned.bound, *planned.file, *footer, planned.number},
                                            planned.undecided, opened->pages, reader);
    reader.check_unchanged();
    record.skip = pruning.skip;
    record.rows_removed = std::move(pruning.rows_removed);
    opened->candidates = std::move(pruning.candidates);
  }
  if (record.skip) return nullptr;
  expect_pages(*planned.bound, opened->pages, opened->candidates, reader);
  record.was_opened = true;
  if (planned.is_sliced) {
    record.open = opened;
    keep(opened);
  }
  return opened;
}

void OpenGroups::keep(std::shared_ptr<const OpenGroup> group) {
  const Lock lock(kept_mutex_);
  kept_[next_kept_++ % kept_.size()].swap(group);
  last_kept_ = std::chrono::steady_clock::now();
}

void OpenGroups::reclaim(ReclaimLevel level) {
  if (level < ReclaimLevel::kPausedReaders) return;
  decltype(kept_) destroyed_after_the_lock;
  const Lock lock(kept_mutex_);
  const bool is_paused = std::chrono::steady_clock::now() - last_kept_ > kPause;
  if (is_paused || level == ReclaimLevel::kAllReaders) destroyed_after_the_lock.swap(kept_);
}

void OpenGroups::finish(const Slice& slice, const OpenGroup& open, parquet::RangeReader& reader, uint64_t decoded) {
  Record& record = records_[slice.group];
  const Lock lock(record.mutex);
  record.rows_decoded = std::min(record.rows_decoded + decoded, open.candidates.rows());
  record.pages_read = std::max(record.pages_read, open.pages.pages_loaded());
  if (counts_all_pages_ && record.pages_total == 0) record.pages_total = open.pages.count_data_pages(reader);
}

ScanCounters OpenGroups::counters() {
  ScanCounters counters = plan_.counters;

  for (Record& record : records_) {
    const Lock lock(record.mutex);
    if (record.skip) record.skip->count_in(counters);
    if (!record.was_opened) continue;
    ++counters.row_groups_read;
    counters.rows_decoded += record.rows_decoded;
    counters.pages_total += std::max(record.pages_total, record.pages_read);
    counters.pages_read += record.pages_read;
    for (size_t i = 0; i < record.rows_removed.size(); ++i) {
      counters.filters[i].rows_skipped_by_page_index += record.rows_removed[i];
    }
  }
  return counters;
}

}  // namespace parquetfs::scan
