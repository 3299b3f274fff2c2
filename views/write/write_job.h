#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/table/schema/merged_schema.h"
#include "core/write/commit/staging.h"
#include "views/write/sources.h"
#include "views/write/write_options.h"

namespace parquetfs::views {

struct WriteTotals {
  uint64_t rows = 0;  ///< Written, or deleted.
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t removed_files = 0;  ///< By `--delete`.
};

/// One `parquetfs write`, from taking the destination's lock to the commit. Destroying it clears what is left over.
class WriteJob {
 public:
  /// Checks the options.
  WriteJob(Runtime& runtime, std::vector<std::string> sources, const std::string& destination, WriteOptions options,
           TakeNote note);

  /// If it throws, the destination has not changed.
  WriteTotals run();

  // The rest are safe from any thread.
  /// The share of the source that has been read, if that is known.
  std::optional<double> progress() const;
  /// The rows that have been taken for writing, since it last had to start again.
  uint64_t rows_taken() const { return rows_taken_; }
  /// Clears what was written, for a process that will end at once: run() gets no further. Returns false, and does
  /// nothing, if the destination has already been changed.
  bool abandon();

 private:
  WriteTotals write();
  WriteTotals delete_rows();
  void inspect_destination();
  void open_table();
  /// What text is read as, where it fits.
  std::vector<Field> expected_fields() const;
  void open_text();
  /// Empty if the write must start again.
  std::optional<WriteTotals> attempt();
  std::optional<WriteTotals> write_rows(exec::RowsPtr source);
  void commit(write::Staging& staging);
  /// Tells of a pandas index that is lost, and keeps the old table if that was its only home.
  void guard_index(std::string_view lost);

  const IoContext io_;
  std::vector<std::string> sources_;
  WriteOptions options_;
  TakeNote note_;
  std::shared_ptr<io::Store> remote_store_;  ///< Null for local sources, and for a catalog.
  std::vector<import::TextFile> remote_text_;
  bool is_text_, is_one_file_;
  Runtime plain_runtime_;  ///< For files that the reading options say nothing about.
  const IoContext plain_io_{plain_runtime_};
  write::WorkFolder work_;
  write::Destination destination_;
  std::shared_ptr<const table::MergedSchema> old_schema_;  ///< Of the table that the rows join.
  std::vector<Field> old_fields_;
  std::atomic<double> progress_ = -1;  ///< Negative while it is not known.
  std::atomic<uint64_t> rows_taken_ = 0;
  exec::RowsPtr table_;
  std::optional<TextTable> text_;
  bool is_reading_ = false;  ///< The current attempt has got as far as the rows.
};

}  // namespace parquetfs::views
