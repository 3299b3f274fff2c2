#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "core/base/mutex.h"
#include "core/scan/read/bands.h"

// Reading columns side by side holds a page and a dictionary of each, which thousands of columns cannot all have. A row
// group like that is transposed instead. Its columns are cut into Bands, and one band at a time is decoded, packed and
// let go. Each band's values are packed in stripes of one batch's rows, so a batch is one stripe of every band.
//
//                band 0   band 1   band 2
//    stripe 0    block    block    block      written down the columns, to a SpillFile,
//    stripe 1    block    block    block      and read along the rows
//
// So a page is decoded once however many batches it is in. A window of some 20,000 rows is transposed at a time. Where
// only a batch or two may be wanted, just their rows are decoded, and nothing is written.
//
// This only saves memory. If a window cannot be decoded or spilled, its rows are read side by side, which reports what
// is wrong with the rows that the query wants, and nothing else.

namespace parquetfs::scan {

/// Reads the row groups of a scan that are too wide for the budget. Safe from any thread.
class Transposer {
 public:
  /// Whether read() may be asked for the group. If so, no batch may cross a multiple of its batch_rows().
  static bool considers(const IoContext& io, const PlannedGroup& group);

  /// The query must outlive it.
  explicit Transposer(const Query& query) : query_(query) {}

  /// Makes what is read the same in every run. Before any read().
  void be_counted() { is_counted_ = true; }

  /// Replaces the columns that Bands::take() by a slot for each of the rows, which are not none. Returns false if they
  /// are to be read side by side. The group must outlive the transposer.
  bool read(const PlannedGroup& group, const GroupSource& source, const parquet::RowSelection& rows,
            std::span<Column> columns);

 private:
  class Window;

  std::shared_ptr<Window> window_of(const PlannedGroup& group, const GroupSource& source, uint64_t row);
  /// Makes the row's window the last used, if it has one.
  bool bring_forward(const PlannedGroup& group, uint64_t row) REQUIRES(mutex_);

  const Query& query_;
  bool is_counted_ = false;
  std::atomic<bool> can_spill_ = true;
  Mutex mutex_;
  std::vector<std::shared_ptr<Window>> windows_ GUARDED_BY(mutex_);  ///< The last used comes last.
};

}  // namespace parquetfs::scan
