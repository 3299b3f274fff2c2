#include "core/scan/read/slice_reader.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/scan/progress.h"
#include "core/scan/prune/by_snapshot.h"
#include "core/scan/read/open_groups.h"

namespace parquetfs::scan {
namespace {

bool key_equals(const Column& keys, uint32_t slot, const Value& key) {
  if (keys.is_null(slot) || is_null(key)) return false;
  if (keys.type->kind == Kind::kString) return keys.at<std::string_view>(slot) == std::get<std::string>(key);
  return std::is_eq(compare(*keys.type, value_at(keys, slot), key));
}

/// Replaces each slot of a map by the slot of its value for the key. Of equal keys, the last counts.
void find_map_values(const Column& map, const Value& key, std::span<uint32_t> slots) {
  for (uint32_t& slot : slots) {
    if (slot == kNoSlot) continue;
    const uint32_t first = map.offsets[slot];
    uint32_t entry = map.offsets[slot + 1];
    while (entry > first && !key_equals(map.children[0], entry - 1, key)) --entry;
    slot = entry > first ? entry - 1 : kNoSlot;
  }
}

}  // namespace

void take_part(const Column& whole, std::span<const ColumnRef::Access> path, std::span<uint32_t> slots, Column& out,
               const RowOfPlace& row_of) {
  const Column* column = &whole;
  for (; !path.empty(); path = path.subspan(1)) {
    const ColumnRef::Access& access = path.front();
    if (access.member) return take_members(*column, member_names(path), slots, out, row_of);
    if (column->type->kind == Kind::kMap) find_map_values(*column, access.key, slots);
    column = &column->children[access.child];
  }
  take(*column, slots, out);
}

RefReader::RefReader(const ColumnRef& ref, const BoundColumn& bound, const SliceSource& source)
    : ref_(ref), bound_(bound), source_(source), constant_(constant_in(source.file, ref)) {
  if (constant_ || ref.origin == ColumnRef::Origin::kRowNumber) return;
  try {
    if (bound.member) {
      shredded_ = std::make_unique<ShreddedReader>(*bound.member, source.pages, source.reader, source.rows);
    } else {
      stored_.emplace(bound.binding, source.pages, source.reader, source.rows);
    }
  } catch (Error& error) {
    throw error.in_column(ref.label);
  }
}

void RefReader::read(const ChosenRows& chosen, Column& out) {
  if (constant_) return fill_column(ref_.type(), *constant_, chosen.rows.count, out);
  if (!stored_ && !shredded_) return read_row_numbers(chosen.rows, out);
  try {
    read_stored(chosen, out);
  } catch (Error& error) {
    throw error.in_column(ref_.label);
  }
}

void RefReader::evaluate(const ChosenRows& chosen, const Predicate& predicate, Column& scratch, uint8_t* out) {
  try {
    if (shredded_ && source_.skipping) return shredded_->evaluate(chosen.rows, predicate, scratch, out);
    read(chosen, scratch);
    predicate.evaluate(scratch, out);
  } catch (Error& error) {
    throw error.in_column(ref_.label);
  }
}

void RefReader::read_stored(const ChosenRows& chosen, Column& out) {
  const parquet::RowSelection& rows = chosen.rows;
  const bool reads_whole_run = !source_.skipping && rows.count < chosen.run.size();
  const std::span<const ColumnRef::Access> path = shredded_ ? bound_.rest.first(0) : bound_.rest;
  const auto decode = [&](const parquet::RowSelection& some, Column& to) {
    shredded_ ? shredded_->read(some, to) : stored_->read(some, to);
  };
  if (!reads_whole_run && path.empty()) return decode(rows, out);

  decode(reads_whole_run ? parquet::RowSelection{chosen.run.begin, chosen.run.size()} : rows, whole_);
  slots_.resize(rows.count);
  if (reads_whole_run && rows.picks != nullptr) {
    std::copy_n(rows.picks, rows.count, slots_.data());
  } else {
    std::iota(slots_.begin(), slots_.end(), 0);
  }
  take_part(whole_, path, slots_, out, [&](size_t i) { return source_.pages.row_group().first_row + rows.row(i); });
}

void RefReader::read_row_numbers(const parquet::RowSelection& rows, Column& out) const {
  out.reset(ref_.type());
  out.size = rows.count;
  out.values.resize(rows.count * sizeof(int64_t));
  const uint64_t first_row = source_.pages.row_group().first_row;
  for (size_t i = 0; i < rows.count; ++i) out.data<uint64_t>()[i] = first_row + rows.row(i);
}

namespace {

/// Writes the picks whose byte in `passes` is 1, and returns how many. `out` may be the selection's own picks.
size_t keep_passing(const parquet::RowSelection& rows, uint8_t* passes, uint32_t* out) {
  constexpr size_t kBlock = 64;
  // Gathers the lowest bit of each of eight bytes into the top byte.
  constexpr uint64_t kGather = 0x0102040810204080;
  std::fill_n(passes + rows.count, kBlock, 0);
  size_t kept = 0;
  for (size_t block = 0; block < rows.count; block += kBlock) {
    uint64_t bits = 0;
    for (size_t i = 0; i < kBlock; i += 8) bits |= (load<uint64_t>(passes + block + i) * kGather) >> 56 << i;
    for (; bits != 0; bits &= bits - 1) {
      const auto at = static_cast<uint32_t>(block + static_cast<size_t>(std::countr_zero(bits)));
      out[kept++] = rows.picks != nullptr ? rows.picks[at] : at;
    }
  }
  return kept;
}

}  // namespace

RowFilter::RowFilter(const Query& query, const BoundQuery& bound, std::span<const uint32_t> filters,
                     const SliceSource& source)
    : skipping_(source.skipping) {
  for (const uint32_t filter : filters) {
    const std::vector<Condition>& conditions = query.filters[filter].any_of;
    if (std::ranges::any_of(conditions, [&](const Condition& one) { return decided_in(source.file, one) == true; })) {
      continue;
    }
    std::vector<Test>& tests = filters_.emplace_back();
    for (size_t i = 0; i < conditions.size(); ++i) {
      const auto& [column, predicate] = conditions[i];
      if (!decided_in(source.file, conditions[i]))
        tests.push_back({predicate, {column, bound.conditions[filter][i], source}});
    }
  }
}

ChosenRows RowFilter::apply(ChosenRows chosen) {
  for (std::vector<Test>& any_of : filters_) {
    if (chosen.rows.count == 0 && skipping_) break;
    narrow(any_of, chosen);
  }
  return chosen;
}

void RowFilter::narrow(std::vector<Test>& any_of, ChosenRows& chosen) {
  const size_t count = chosen.rows.count;
  passes_.assign(count, 0);
  passes_one_.resize(count);
  for (Test& test : any_of) {
    if (&test == &any_of.front()) {
      test.reader.evaluate(chosen, test.predicate, column_, passes_.data());
    } else {
      test.reader.evaluate(chosen, test.predicate, column_, passes_one_.data());
      std::ranges::transform(passes_, passes_one_, passes_.begin(), std::bit_or<uint8_t>());
    }
  }
  picks_.reserve(chosen.run.size());
  const size_t kept = keep_passing(chosen.rows, passes_.data(), picks_.data());
  if (kept < count) chosen.rows = {chosen.run.begin, kept, picks_.data()};
}

namespace {

/// What a reader, its batch and whoever prints that hold for each column, apart from Arrays.
constexpr size_t kBytesBesideColumn = 1024;

constexpr size_t kFewSlices = 4;

double share_of(uint64_t part, uint64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

SliceReader::SliceReader(const IoContext& io, OpenGroups& groups, const Slice& slice)
    : groups_(groups),
      slice_(slice),
      planned_(groups.plan().groups[slice.group]),
      footer_(groups.footer(io, slice.group)),
      reader_(groups.reader(io, slice.group, *footer_)),
      keeps_to_stripes_(Transposer::considers(io, planned_)),
      held_(io.budget(), keeps_to_stripes_ ? planned_.breadth() * kBytesBesideColumn : 0) {
  try {
    open();
  } catch (Error& error) {
    rethrow(error);
  }
}

void SliceReader::open() {
  group_ = groups_.open(slice_.group, footer_, reader_);
  if (!group_) return;
  groups_.note_begun(reader_.io(), slice_, group_);
  const bool skipping = reader_.io().options().skipping;
  // Such a file had no say in the table's types, so its pages may not convert to them.
  if (!skipping && filter_that_excludes(*planned_.file, groups_.query().filters)) return;

  const parquet::RowRanges runs = group_->candidates.intersection(parquet::RowRanges(slice_.rows));
  runs_.assign(runs.ranges().rbegin(), runs.ranges().rend());
  candidate_share_ = share_of(group_->candidates.rows(), planned_.rows);
  if (const Limit limit = groups_.query().limit; limit.take != Limit::Take::kAll) {
    candidate_share_ = std::min(candidate_share_, share_of(limit.rows, planned_.rows));
  }
  source_.emplace(SliceSource{*planned_.file, group_->pages, reader_, slice_.rows, skipping});
  if (!planned_.rules->undecided.empty() && !planned_.is_sliced && candidate_share_ == 1) {
    group_->pages.prefetch(reader_, planned_.rules->bound->filter_leaves);
  }
  filter_.emplace(groups_.query(), *planned_.rules->bound, planned_.rules->undecided, *source_);
}

parquet::RowSelection SliceReader::live_rows(parquet::RowRange run) {
  if (!planned_.file->deletes()) return {run.begin, run.size()};
  if (!deleted_) deleted_ = groups_.deleted_rows().in_group(reader_.io(), *planned_.file, footer_, planned_.number);
  return deleted_->live_rows(run, live_picks_);
}

std::optional<ChosenRows> SliceReader::next_matches() {
  if (runs_.empty()) return std::nullopt;
  reader_.io().check_stop();
  parquet::RowRange& rest = runs_.back();
  const uint64_t batch_rows = planned_.batch_rows();
  const uint64_t most_rows = keeps_to_stripes_ ? batch_rows - rest.begin % batch_rows : batch_rows;
  const parquet::RowRange run{rest.begin, rest.begin + std::min(rest.size(), most_rows)};
  rest.begin = run.end;
  if (rest.empty()) runs_.pop_back();
  if (rows_seen_ == 0 && !planned_.rules->undecided.empty()) fetch(planned_.rules->bound->filter_leaves, run.begin);
  rows_seen_ += run.size();
  const parquet::RowSelection live = live_rows(run);
  live_in_run_ = live.count;
  return filter_->apply({run, live});
}

bool SliceReader::read(const KeptMatches& kept, Batch& batch) {
  try {
    const bool has_rows = read_next(kept, batch);
    if (!has_rows) finish();
    check_and_close();
    return has_rows;
  } catch (Error& error) {
    rethrow(error);
  }
}

bool SliceReader::read_next(const KeptMatches& kept, Batch& batch) {
  while (slice_.matches_before + matches_ < kept.end()) {
    std::optional<ChosenRows> chosen = next_matches();
    if (!chosen) break;
    const uint64_t first_match = slice_.matches_before + std::exchange(matches_, matches_ + chosen->rows.count);
    chosen->rows = kept.narrow(chosen->rows, first_match, kept_picks_);
    if (chosen->rows.count > 0 || !source_->skipping) read_columns(*chosen, batch);
    if (chosen->rows.count > 0) return true;
  }
  return false;
}

void SliceReader::read_columns(const ChosenRows& chosen, Batch& batch) {
  rows_kept_ += chosen.rows.count;
  batch.rows = chosen.rows.count;
  batch.density = candidate_share_ * share_of(rows_kept_, rows_seen_);
  batch.columns.resize(groups_.query().columns.size());
  if (is_transposed_ && !groups_.transposer().read(planned_, {group_->pages, reader_}, chosen.rows, batch.columns)) {
    is_transposed_ = false;
    has_opened_columns_ = false;
  }
  const bool is_first = !std::exchange(has_opened_columns_, true);
  parquet::HeldPages preloaded;
  if (is_first) open_columns(chosen, preloaded);
  const auto read_every = [&](size_t step, size_t first) {
    for (size_t i = first; i < columns_.size(); i += step)
      columns_[i].second.read(chosen, batch.columns[columns_[i].first]);
  };
  if (!is_first || lanes_.empty()) return read_every(1, 0);
  parallel_for(reader_.io(), lanes_.size(), [&](size_t lane) { read_every(lanes_.size(), lane); });
}

/// A few rows cost whole pages and dictionaries in every column. They tend to lie in so few slices that other threads
/// have nothing to do meanwhile.
size_t SliceReader::lanes_for(const ChosenRows& chosen) const {
  constexpr size_t kFewRows = 16;
  constexpr size_t kMostLanes = 8;
  constexpr uint64_t kWorthAThread = uint64_t{1} << 20;
  const bool are_few = chosen.rows.count <= kFewRows || short_head(groups_.query());
  if (!are_few || !source_->skipping || reader_.io().pool().width() == 1) return 0;
  const size_t columns = groups_.query().columns.size();
  return columns > 1 && planned_.rows >= kWorthAThread / planned_.row_bytes ? std::min(columns, kMostLanes) : 0;
}

/// For a reader that would otherwise wait while another unpacks a huge page. The next row group is likely to have one
/// too.
void SliceReader::preload_next_group() {
  const size_t next = slice_.group + 1;
  const IoContext& io = reader_.io();
  const bool will_read_it = next < groups_.plan().groups.size() && groups_.query().limit.take == Limit::Take::kAll;
  if (!will_read_it || slice_.rows.begin == 0 || reader_.costs().remote || !io.budget().is_half_free()) return;
  const PlannedGroup& planned = groups_.plan().groups[next];
  if (groups_.was_opened(next) || !planned.is_sliced || !planned.is_decided() || Transposer::considers(io, planned))
    return;
  try {
    const std::shared_ptr<const parquet::Footer> footer = groups_.footer(io, next);
    parquet::RangeReader reader = groups_.reader(io, next, *footer);
    if (const auto group = groups_.open(next, footer, reader)) {
      parquet::HeldPages kept_by_their_chunks;
      group->pages.preload(reader, planned.rules->bound->output_leaves, 0, kept_by_their_chunks);
    }
  } catch (const Error&) {
    return;  // Its own readers meet the failure in their turn.
  }
}

void SliceReader::check_and_close() {
  reader_.check_and_close();
  for (Lane& lane : lanes_) lane.reader.check_and_close();
}

void SliceReader::open_columns(const ChosenRows& chosen, parquet::HeldPages& preloaded) {
  const std::vector<ColumnRef>& refs = groups_.query().columns;
  const BoundQuery& bound = *planned_.rules->bound;
  columns_.clear();
  if (!is_transposed_) {
    const uint64_t first_row = chosen.rows.count > 0 ? chosen.rows.row(0) : chosen.run.begin;
    fetch(bound.output_leaves, first_row);
    if (!planned_.is_sliced && candidate_share_ == 1) group_->pages.prefetch(reader_, bound.output_leaves);
    // Where many slices have rows, each thread has one of its own to work on.
    const bool is_among_many =
        groups_.note_fruitful_slice() >= std::max<size_t>(reader_.io().pool().width(), kFewSlices);
    if (const size_t lanes = is_among_many ? 0 : lanes_for(chosen); lanes > 0) {
      group_->pages.prefetch_offset_indexes(reader_, bound.output_leaves);
      while (lanes_.size() < lanes) lanes_.emplace_back(*source_);
    } else if (planned_.is_sliced && (is_among_many || chosen.rows.count == live_in_run_)) {
      if (!group_->pages.preload(reader_, bound.output_leaves, first_row, preloaded)) preload_next_group();
    }
    columns_.reserve(refs.size());
  }
  for (size_t i = 0; i < refs.size(); ++i) {
    if (is_transposed_ && Bands::take(refs[i], bound.columns[i])) continue;
    const SliceSource& source =
        lanes_.empty() ? *source_ : std::next(lanes_.begin(), static_cast<ptrdiff_t>(i % lanes_.size()))->source;
    columns_.emplace_back(i, RefReader(refs[i], bound.columns[i], source));
  }
}

void SliceReader::fetch(std::span<const uint32_t> leaves, uint64_t first_row) {
  const uint64_t left = slice_.rows.end - first_row;
  const uint64_t rows = std::clamp<uint64_t>(short_head(groups_.query()).value_or(left), 1, left);
  group_->pages.fetch(reader_, leaves, {first_row, first_row + rows});
}

uint64_t SliceReader::count(uint64_t enough) {
  const auto turn = reader_.io().take_turn();
  try {
    while (matches_ < enough) {
      const std::optional<ChosenRows> chosen = next_matches();
      if (!chosen) break;
      matches_ += chosen->rows.count;
    }
    finish();
    reader_.check_unchanged();
    return matches_;
  } catch (Error& error) {
    rethrow(error);
  }
}

void SliceReader::finish() {
  reader_.io().runtime().shared<ScanProgress>().read_rows += slice_.rows.size();
  if (group_) groups_.finish(slice_, *group_, reader_, planned_.rules->undecided.empty() ? rows_kept_ : rows_seen_);
}

void SliceReader::rethrow(Error& error) {
  if (!error.is_lasting()) throw error.in_file(planned_.file->path());
  // Bytes from another version of the file look like damage.
  check_and_close();
  throw locate(error);
}

Error& SliceReader::locate(Error& error) const {
  return error.at(fmt::format("row group {}", planned_.number)).in_file(planned_.file->path());
}

}  // namespace parquetfs::scan
