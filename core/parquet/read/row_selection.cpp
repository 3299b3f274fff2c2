#include "core/parquet/read/row_selection.h"

#include <iterator>

namespace parquetfs::parquet {

void RowRanges::add(RowRange range) {
  if (range.empty()) return;
  if (!ranges_.empty() && range.begin <= ranges_.back().end) {
    ranges_.back().end = std::max(ranges_.back().end, range.end);
  } else {
    ranges_.push_back(range);
  }
}

RowRanges RowRanges::intersection(const RowRanges& other) const {
  RowRanges both;
  auto mine = ranges_.begin();
  auto theirs = other.ranges_.begin();
  while (mine != ranges_.end() && theirs != other.ranges_.end()) {
    both.add(mine->overlap(*theirs));
    ++(mine->end < theirs->end ? mine : theirs);
  }
  return both;
}

RowRanges RowRanges::united(const RowRanges& other) const {
  std::vector<RowRange> merged;
  std::ranges::merge(ranges_, other.ranges_, std::back_inserter(merged), {}, &RowRange::begin, &RowRange::begin);
  RowRanges either;
  for (const RowRange range : merged) either.add(range);
  return either;
}

uint64_t RowRanges::rows() const {
  uint64_t rows = 0;
  for (const RowRange range : ranges_) rows += range.size();
  return rows;
}

}  // namespace parquetfs::parquet
