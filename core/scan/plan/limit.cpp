#include "core/scan/plan/limit.h"

#include <algorithm>
#include <numeric>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/parallel.h"

namespace parquetfs::scan {
namespace {

constexpr uint64_t kNeverEnough = std::numeric_limits<uint64_t>::max();

/// SplitMix64. Samples must not change between releases, which the standard library's distributions may.
class FixedRandom {
 public:
  uint64_t below(uint64_t limit) {
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return static_cast<uint64_t>(UInt128{mixed ^ (mixed >> 31)} * limit >> 64);
  }

 private:
  uint64_t state_ = 0;
};

Array<uint64_t> draw_distinct(uint64_t count, uint64_t total) {
  FixedRandom random;
  Array<uint64_t> drawn;
  drawn.reserve(count);
  if (count > total / 4) {
    for (uint64_t next = 0; drawn.size() < count; ++next) {
      if (random.below(total - next) < count - drawn.size()) drawn.push_back(next);
    }
  }
  while (drawn.size() < count) {
    while (drawn.size() < count) drawn.push_back(random.below(total));
    std::ranges::sort(drawn);
    drawn.resize(static_cast<size_t>(std::unique(drawn.begin(), drawn.end()) - drawn.begin()));
  }
  return drawn;
}

bool is_decided(const ScanPlan& plan, const Slice& slice) { return plan.groups[slice.group].is_decided(); }

/// The matches of each slice, from one end of the table until there are `wanted`. The rest stay 0.
std::vector<uint64_t> count_from_end(const IoContext& io, const ScanPlan& plan, Limit limit,
                                     const MatchCounter& count) {
  const bool backwards = limit.take == Limit::Take::kTail;
  const size_t slices = plan.slices.size();
  const auto slice_at = [&](size_t step) { return backwards ? slices - 1 - step : step; };
  std::vector<uint64_t> matches(slices);
  uint64_t found = 0;
  size_t done = 0;
  for (; done < slices && found < limit.rows && is_decided(plan, plan.slices[slice_at(done)]); ++done) {
    found += matches[slice_at(done)] = plan.slices[slice_at(done)].rows.size();
  }
  if (found >= limit.rows) return matches;
  run_ordered(io.pool(), slices - done, 2 * io.pool().width(), [&](size_t step) -> Delivery {
    const size_t i = slice_at(done + step);
    const Slice& slice = plan.slices[i];
    const uint64_t in_slice =
        is_decided(plan, slice) ? slice.rows.size() : count(slice, backwards ? kNeverEnough : limit.rows);
    return [&, i, in_slice] {
      found += matches[i] = in_slice;
      return found < limit.rows;
    };
  });
  return matches;
}

}  // namespace

KeptMatches choose_matches(Limit limit, uint64_t total, const MemoryBudget& budget) {
  if (limit.rows >= total) return KeptMatches({0, total});
  if (limit.take == Limit::Take::kHead) return KeptMatches({0, limit.rows});
  if (limit.take == Limit::Take::kTail) return KeptMatches({total - limit.rows, total});
  if (limit.rows > budget.share(shares::kSample) / sizeof(uint64_t))
    past_limit("a sample of {} rows needs a larger --memory", limit.rows);
  return KeptMatches::sample(limit.rows, total);
}

KeptMatches KeptMatches::sample(uint64_t count, uint64_t total) { return listed(draw_distinct(count, total), total); }

KeptMatches KeptMatches::listed(Array<uint64_t> matches, uint64_t total) {
  KeptMatches kept({0, total});
  kept.is_listed_ = true;
  kept.listed_ = std::move(matches);
  return kept;
}

std::span<const uint64_t> KeptMatches::listed_in(parquet::RowRange matches) const {
  return {std::ranges::lower_bound(listed_, matches.begin), std::ranges::lower_bound(listed_, matches.end)};
}

uint64_t KeptMatches::count_in(parquet::RowRange matches) const {
  return is_listed_ ? listed_in(matches).size() : range_.overlap(matches).size();
}

parquet::RowSelection KeptMatches::narrow(const parquet::RowSelection& rows, uint64_t first_match,
                                          Array<uint32_t>& picks) const {
  const parquet::RowRange matches{first_match, first_match + rows.count};
  if (count_in(matches) == rows.count) return rows;
  picks.resize(0);
  const auto pick = [&](uint64_t match) {
    picks.push_back(static_cast<uint32_t>(rows.row(match - first_match) - rows.first));
  };
  if (is_listed_) {
    std::ranges::for_each(listed_in(matches), pick);
  } else {
    for (parquet::RowRange kept = range_.overlap(matches); !kept.empty(); ++kept.begin) pick(kept.begin);
  }
  return {rows.first, picks.size(), picks.data()};
}

std::vector<uint64_t> count_all_matches(const IoContext& io, const ScanPlan& plan, const MatchCounter& count_matches) {
  std::vector<uint64_t> matches;
  matches.reserve(plan.slices.size());
  std::vector<size_t> undecided;
  for (const Slice& slice : plan.slices) {
    if (!is_decided(plan, slice)) undecided.push_back(matches.size());
    matches.push_back(slice.rows.size());
  }
  parallel_for(io, undecided.size(),
               [&](size_t i) { matches[undecided[i]] = count_matches(plan.slices[undecided[i]], kNeverEnough); });
  return matches;
}

LimitedPlan apply_limit(const IoContext& io, const ScanPlan& plan, Limit limit, const MatchCounter& count_matches) {
  const std::vector<uint64_t> matches = limit.take == Limit::Take::kSample
                                            ? count_all_matches(io, plan, count_matches)
                                            : count_from_end(io, plan, limit, count_matches);
  const uint64_t total = std::reduce(matches.begin(), matches.end());
  LimitedPlan limited{{}, choose_matches(limit, total, io.budget()), std::min(limit.rows, total)};
  uint64_t before = 0;
  for (size_t i = 0; i < matches.size(); before += matches[i++]) {
    if (limited.kept.count_in({before, before + matches[i]}) == 0) continue;
    limited.slices.push_back({plan.slices[i].group, plan.slices[i].rows, before});
  }
  return limited;
}

}  // namespace parquetfs::scan
