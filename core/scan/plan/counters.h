#pragma once

#include <cstdint>
#include <vector>

namespace parquetfs::scan {

/// Row groups that each kind of metadata ruled out.
struct SkippedRowGroups {
  uint64_t min_max = 0;
  uint64_t null_count = 0;
  uint64_t dictionary = 0;
  uint64_t bloom = 0;
  uint64_t page_index = 0;  ///< It left none of their pages.

  uint64_t total() const { return min_max + null_count + dictionary + bloom + page_index; }
};

/// What one filter did. A skipped row group counts for the first filter that ruled it out.
struct FilterCounters {
  SkippedRowGroups skipped;
  uint64_t files_skipped = 0;
  uint64_t rows_skipped_by_page_index = 0;
};

/// What a scan did, as if nothing had been cached before it.
struct ScanCounters {
  uint64_t rows = 0;
  uint64_t rows_total = 0;              ///< In the files read.
  uint64_t rows_decoded = 0;            ///< Rows that skipping left, so that some column of them was looked at.
  uint64_t rows_deleted = 0;            ///< In the row groups read, whether or not they would pass the filters.
  uint64_t bytes_read = 0;              ///< With the footers, also those read only for the schema.
  uint64_t bytes_total = 0;             ///< Of all the table's files.
  uint64_t bytes_read_for_deletes = 0;  ///< Part of bytes_read.
  uint64_t requests = 0;

  uint64_t files_total = 0;
  uint64_t files_read = 0;
  uint64_t files_skipped_by_partition = 0;
  uint64_t files_of_other_shards = 0;
  uint64_t files_skipped_by_table_stats = 0;

  uint64_t row_groups_total = 0;  ///< In the files read, less those of other shards; so is rows_total.
  uint64_t row_groups_read = 0;
  SkippedRowGroups row_groups_skipped;

  uint64_t pages_total = 0;  ///< Data pages of the query's columns, in the row groups read.
  uint64_t pages_read = 0;

  std::vector<FilterCounters> filters;  ///< One for each of the query's.
};

}  // namespace parquetfs::scan
