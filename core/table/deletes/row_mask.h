#pragma once

#include <cstdint>

#include "core/base/memory.h"
#include "core/parquet/read/row_selection.h"

namespace parquetfs::table {

/// One bit for each row of a file or of a row group, set if the row is deleted.
class RowMask {
 public:
  /// With none deleted. Throws if it would take more than `memory` bytes.
  RowMask(uint64_t rows, size_t memory);

  void set(uint64_t row) { words_[row / kWordRows] |= uint64_t{1} << row % kWordRows; }
  /// Sets the rows that are set in `whole`, of which this covers the part from row `first` on.
  void set_from(const RowMask& whole, uint64_t first);

  uint64_t count() const { return count_in({0, rows_}); }
  uint64_t count_in(parquet::RowRange rows) const;
  /// The rows of the run that are not deleted. The result may point into `picks`.
  parquet::RowSelection live_rows(parquet::RowRange run, Array<uint32_t>& picks) const;

  size_t memory_size() const { return sizeof(*this) + words_.size() * sizeof(uint64_t); }

 private:
  static constexpr uint64_t kWordRows = 64;

  /// The bits of up to 64 rows, from `row` up to `end`, inverted where `flip` is set.
  uint64_t bits(uint64_t row, uint64_t end, uint64_t flip = 0) const;

  uint64_t rows_;
  Array<uint64_t> words_;
};

}  // namespace parquetfs::table
