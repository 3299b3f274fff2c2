#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace parquetfs::parquet {

/// Rows of one row group, from `begin` up to `end`.
struct RowRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
  RowRange overlap(RowRange other) const {
    const uint64_t from = std::max(begin, other.begin);
    return {from, std::max(from, std::min(end, other.end))};
  }
  bool operator==(const RowRange&) const = default;
};

/// The rows of one batch: `count` of them from `first` on or, with `picks`, at those ascending distances from `first`.
struct RowSelection {
  uint64_t first = 0;
  size_t count = 0;
  const uint32_t* picks = nullptr;

  uint64_t row(size_t i) const { return first + (picks != nullptr ? picks[i] : i); }
};

/// A set of rows, as ascending ranges that neither touch nor are empty.
class RowRanges {
 public:
  RowRanges() = default;
  explicit RowRanges(RowRange range) { add(range); }

  /// The range must not start before any that is there.
  void add(RowRange range);

  RowRanges intersection(const RowRanges& other) const;
  RowRanges united(const RowRanges& other) const;

  const std::vector<RowRange>& ranges() const { return ranges_; }
  bool empty() const { return ranges_.empty(); }
  uint64_t rows() const;

 private:
  std::vector<RowRange> ranges_;
};

}  // namespace parquetfs::parquet
