#include "core/table/deletes/row_mask.h"

#include <bit>

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace parquetfs::table {

RowMask::RowMask(uint64_t rows, size_t memory) : rows_(rows) {
  if (rows / 8 > memory) past_limit("marking which of {} rows are deleted needs a larger --memory", rows);
  words_.assign(rows / kWordRows + 2, 0);  // bits() reads two words from any row.
}

uint64_t RowMask::bits(uint64_t row, uint64_t end, uint64_t flip) const {
  const uint64_t found = static_cast<uint64_t>(load<UInt128>(&words_[row / kWordRows]) >> row % kWordRows) ^ flip;
  return end - row >= kWordRows ? found : found & ((uint64_t{1} << (end - row)) - 1);
}

void RowMask::set_from(const RowMask& whole, uint64_t first) {
  for (uint64_t row = 0; row < rows_; row += kWordRows)
    words_[row / kWordRows] |= whole.bits(first + row, first + rows_);
}

uint64_t RowMask::count_in(parquet::RowRange rows) const {
  uint64_t count = 0;
  for (uint64_t row = rows.begin; row < rows.end; row += kWordRows) {
    count += static_cast<uint64_t>(std::popcount(bits(row, rows.end)));
  }
  return count;
}

parquet::RowSelection RowMask::live_rows(parquet::RowRange run, Array<uint32_t>& picks) const {
  if (count_in(run) == 0) return {run.begin, run.size()};
  picks.resize(run.size());
  uint32_t* next = picks.data();
  for (uint32_t at = 0; at < run.size(); at += kWordRows) {
    for (uint64_t live = bits(run.begin + at, run.end, UINT64_MAX); live != 0; live &= live - 1) {
      *next++ = at + static_cast<uint32_t>(std::countr_zero(live));
    }
  }
  return {run.begin, static_cast<size_t>(next - picks.data()), picks.data()};
}

}  // namespace parquetfs::table
