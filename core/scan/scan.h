#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/runtime.h"
#include "core/exec/rows.h"
#include "core/scan/plan/counters.h"
#include "core/scan/query.h"
#include "core/table/deletes/deleted_rows.h"
#include "core/table/snapshot.h"
#include "core/value/column.h"

// A scan is planned once and then read in any order. plan/ opens the footers, has prune/ rule out files and row groups,
// and cuts the rest into slices of a few megabytes, which it groups into segments. In read/, the first slice to reach a
// row group opens it: prune/ then uses its dictionaries, Bloom filters and page index, and later slices share the
// result and the pages. A SliceReader runs the exact filter (filter/) on what is left, a batch at a time, and decodes
// the other columns only for the rows that pass.

namespace parquetfs::scan {

/// The files, as indices into the snapshot's, that partition values and `@file` leave. Opens none of them,
/// and visits no other file unless a filter is on `@file`.
std::vector<size_t> select_files(const table::Snapshot& snapshot, std::span<const Filter> filters);

/// A query over a snapshot, cut into segments whose rows, in order, are the answer. The cuts depend on the data and
/// the query alone, and a segment may be read any number of times, from any thread. A segment is sized to make a few
/// megabytes of text at most, but dictionaries can hide far more.
class Scan final : public exec::Rows {
 public:
  /// Reads the footers and plans. With a limit it also runs the filters as far as it must.
  Scan(const IoContext& io, std::shared_ptr<const table::Snapshot> snapshot, Query query);
  ~Scan() override;

  const Query& query() const;
  /// Named by the labels of the query's columns.
  std::span<const Field> fields() const override;
  size_t segment_count() const override;
  std::unique_ptr<exec::BatchReader> open(size_t segment, const IoContext& io) const override;
  /// Known where metadata decides every filter, and no row is deleted.
  std::optional<uint64_t> known_rows(size_t segment) const override;

  /// The number of rows in the answer. Decodes only filter columns, and only where metadata leaves a doubt.
  uint64_t count(const IoContext& io) const;
  /// Costs what count() does.
  std::vector<uint64_t> segment_weights(const IoContext& io) const override;
  /// The row groups that skipping and the limit leave, in order. Reads indexes and dictionaries, but no data page.
  std::vector<std::pair<const table::DataFile*, size_t>> row_groups_left(const IoContext& io) const;
  /// Decodes every segment once, in parallel, and tells what that took. For a scan that has read nothing yet.
  /// The context needs a tally, which should also have counted the binding and the making of the scan.
  ScanCounters analyze(const IoContext& io) const;
  /// The same, where `read` does the reading and returns the number of rows to report.
  ScanCounters analyze(const IoContext& io, const std::function<uint64_t()>& read) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Adds what the context's tally has counted, what deletes took, and the files that partition values rule out.
void count_reads(const IoContext& io, const table::Snapshot& snapshot, const Query& query,
                 const table::DeletedRows::Totals& deleted, ScanCounters& counters);

/// The number of rows in the answer, if the table's own metadata tells it, or the footers that its columns came from.
std::optional<uint64_t> known_count(const IoContext& io, const table::Snapshot& snapshot, const Query& query);

/// What Scan::count() gives, without opening the files whose share the table's own metadata settles.
uint64_t count_rows(const IoContext& io, const std::shared_ptr<const table::Snapshot>& snapshot, Query query);

/// A query over a stream, which must outlive it and whose files the snapshot describes. It reads the stream to its end
/// whatever the limit, since the last row may change the types. A shard is a share of the rows that pass the filters.
/// A shard, a tail and a sample need the number of those rows, which wait for it in a nameless file in `spill_folder`.
exec::RowsPtr scan_stream(const exec::Stream& stream, const std::shared_ptr<const table::Snapshot>& snapshot,
                          const Query& query, const std::vector<Field>& fields, const std::string& spill_folder);

}  // namespace parquetfs::scan
