#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "core/base/runtime.h"
#include "core/scan/plan/counters.h"
#include "core/scan/query.h"
#include "core/table/snapshot.h"
#include "core/value/column.h"

namespace parquetfs::scan {

/// The files, as indices into the snapshot's, that partition values and `@file` leave. Opens none of them.
std::vector<size_t> select_files(const table::Snapshot& snapshot, std::span<const Filter> filters);

/// The batches of one segment, for one thread at a time.
class BatchReader {
 public:
  virtual ~BatchReader() = default;

  /// The next batch, never empty, with the query's columns; valid until the next call. Null at the end.
  virtual const Batch* next() = 0;
};

/// A query over a snapshot, cut into segments whose rows, in order, are the answer. The cuts depend on the data and
/// the query alone, and a segment may be read any number of times, from any thread. A segment is sized to make a few
/// megabytes of text at most, but dictionaries can hide far more.
class Scan {
 public:
  /// Reads the footers and plans. With a limit it also runs the filters as far as it must, which `stop` can end.
  Scan(Runtime& runtime, std::shared_ptr<const table::Snapshot> snapshot, Query query,
       const std::stop_token& stop = {});
  ~Scan();

  const Query& query() const;
  size_t segment_count() const;
  /// The reader must not outlive the scan.
  std::unique_ptr<BatchReader> open(size_t segment) const;

  /// The number of rows in the answer. Decodes only filter columns, and only where metadata leaves a doubt.
  uint64_t count(const std::stop_token& stop = {}) const;
  /// About how many bytes each segment's rows take once decoded; 0 exactly if it has none. Costs what count() does.
  std::vector<uint64_t> segment_weights(const std::stop_token& stop = {}) const;
  /// The row groups that skipping and the limit leave, in order. Reads indexes and dictionaries, but no data page.
  std::vector<std::pair<const table::DataFile*, size_t>> row_groups_left(const std::stop_token& stop = {}) const;
  /// Decodes every segment once, in parallel, and tells what that took. For a scan that has read nothing yet.
  ScanCounters analyze(const std::stop_token& stop = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// What Scan::count() gives, without opening the files whose share the table's own metadata settles.
uint64_t count_rows(Runtime& runtime, const std::shared_ptr<const table::Snapshot>& snapshot, Query query,
                    const std::stop_token& stop);

}  // namespace parquetfs::scan
