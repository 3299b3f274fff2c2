#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/error.h"
#include "core/base/runtime.h"
#include "core/parquet/read/column_reader.h"
#include "core/scan/plan/bound_query.h"
#include "core/scan/plan/limit.h"
#include "core/scan/read/members.h"
#include "core/scan/read/open_groups.h"
#include "core/scan/read/shredded_reader.h"
#include "core/table/snapshot.h"

namespace parquetfs::scan {

/// Where a slice's rows come from.
struct SliceSource {
  const table::DataFile& file;
  const parquet::RowGroupPages& pages;
  parquet::RangeReader& reader;
  parquet::RowRange rows;
  bool skipping = true;  ///< If not, stored values are decoded whether or not their rows are chosen.
};

/// Some rows of a slice, chosen from a run of them.
struct ChosenRows {
  parquet::RowRange run;
  parquet::RowSelection rows;  ///< Its `first` is the run's.
};

/// As take(), of the part of a column that a path leads to. It may overwrite the slots. Throws if the path
/// leads into text that is not JSON.
void take_part(const Column& whole, std::span<const ColumnRef::Access> path, std::span<uint32_t> slots, Column& out,
               const RowOfPlace& row_of = {});

/// Reads what a ColumnRef names, whatever its origin, forwards through one slice. Its arguments must outlive it.
class RefReader {
 public:
  RefReader(const ColumnRef& ref, const BoundColumn& bound, const SliceSource& source);

  /// Replaces `out` by a slot for each chosen row, valid until the next call.
  void read(const ChosenRows& chosen, Column& out);
  /// In place of read(), marks the chosen rows that meet the condition for which the column was bound.
  void evaluate(const ChosenRows& chosen, const Predicate& predicate, Column& scratch, uint8_t* out);

 private:
  void read_stored(const ChosenRows& chosen, Column& out);
  void read_row_numbers(const parquet::RowSelection& rows, Column& out) const;

  const ColumnRef& ref_;
  const BoundColumn& bound_;
  const SliceSource& source_;
  std::optional<Value> constant_;
  std::optional<parquet::ColumnReader> stored_;
  std::unique_ptr<ShreddedReader> shredded_;  ///< In place of `stored_`.
  Column whole_;                              ///< What was decoded, when only part of it is wanted.
  Array<uint32_t> slots_;
};

/// The exact test of a slice's rows. Each filter decodes its columns only for the rows that passed the ones before.
class RowFilter {
 public:
  /// Applies the query's filters that are numbered in `filters`. All arguments must outlive it.
  RowFilter(const Query& query, const BoundQuery& bound, std::span<const uint32_t> filters, const SliceSource& source);

  /// The chosen rows that pass, valid until the next call. Runs must ascend.
  ChosenRows apply(ChosenRows chosen);

 private:
  struct Test {
    const Predicate& predicate;
    RefReader reader;
  };

  void narrow(std::vector<Test>& any_of, ChosenRows& chosen);

  bool skipping_;
  std::vector<std::vector<Test>> filters_;
  Column column_;
  Array<uint8_t> passes_, passes_one_;
  Array<uint32_t> picks_;
};

/// Reads one slice once, less its deleted rows, for one thread at a time. Errors name the file and the row group, and
/// are Fault::kStale if the file has changed. Its arguments must outlive it.
class SliceReader {
 public:
  SliceReader(const IoContext& io, OpenGroups& groups, const Slice& slice);

  /// Whether indexes ruled out its whole row group.
  bool is_skipped() const { return !group_; }
  /// Replaces `batch` by the next rows that pass the filters and are kept. False at the end.
  bool read(const KeptMatches& kept, Batch& batch);
  /// Counts the rows that pass the filters, and may stop once it has `enough`. Decodes no other column.
  uint64_t count(uint64_t enough);
  /// Adds the file and the row group to a failure.
  Error& locate(Error& error) const;

 private:
  /// Lets some columns be read on a thread of their own.
  struct Lane {
    explicit Lane(const SliceSource& first)
        : reader(first.reader.twin()), source{first.file, first.pages, reader, first.rows, first.skipping} {}

    parquet::RangeReader reader;
    SliceSource source;
  };

  void open();
  parquet::RowSelection live_rows(parquet::RowRange run);
  std::optional<ChosenRows> next_matches();
  bool read_next(const KeptMatches& kept, Batch& batch);
  void read_columns(const ChosenRows& chosen, Batch& batch);
  void open_columns(const ChosenRows& chosen, parquet::HeldPages& preloaded);
  size_t lanes_for(const ChosenRows& chosen) const;
  void preload_next_group();
  void check_and_close();
  void fetch(std::span<const uint32_t> leaves, uint64_t first_row);
  void finish();
  [[noreturn]] void rethrow(Error& error);

  OpenGroups& groups_;
  const Slice& slice_;
  const PlannedGroup& planned_;
  const std::shared_ptr<const parquet::Footer> footer_;
  parquet::RangeReader reader_;
  const bool keeps_to_stripes_;
  Reservation held_;

  std::shared_ptr<const OpenGroup> group_;
  std::optional<SliceSource> source_;
  std::optional<RowFilter> filter_;
  bool is_transposed_ = keeps_to_stripes_;             ///< Until the transposer declines.
  std::list<Lane> lanes_;                              ///< If any, the columns take them in turn.
  std::vector<std::pair<size_t, RefReader>> columns_;  ///< Those that are not transposed, by their place.
  bool has_opened_columns_ = false;
  std::shared_ptr<const table::RowMask> deleted_;

  std::vector<parquet::RowRange> runs_;  ///< What is left to look at, last first.
  double candidate_share_ = 1;
  uint64_t rows_seen_ = 0;
  uint64_t matches_ = 0;
  uint64_t rows_kept_ = 0;
  size_t live_in_run_ = 0;
  Array<uint32_t> live_picks_, kept_picks_;
};

}  // namespace parquetfs::scan
