#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "views/meta/report/selected_groups.h"
#include "views/meta/table/column_ranges.h"

namespace parquetfs::views {

struct ChunkRef {
  const SelectedFile* file = nullptr;
  size_t row_group = 0;
  size_t leaf = 0;
};

/// Some of a column's chunks.
struct ChunkTally {
  uint64_t count = 0;
  uint64_t bytes = 0;
  ChunkRef first;
};

/// What the footers say of one stored column.
struct ColumnFacts : LeafColumn {
  ChunkTally chunks;
  ChunkTally int96;
  ChunkTally uncompressed;
  ChunkTally unbounded;  ///< With no min/max that may be trusted, though a writer could have given one.
  ChunkTally unindexed;  ///< Of several pages, with no page index.
  ChunkTally fallen_back;
  std::vector<ChunkRef> bloom_filters;
  uint64_t values = 0;  ///< Not null.

  /// The share of the row groups that min/max leaves for one value. Empty if unknown, or if there is only one value.
  std::optional<double> overlap;
  bool descends = false;
  bool counts_rows = false;  ///< Its integers span as many values as there are rows, as a serial number's do.
};

struct SortKey {
  std::string column;
  bool descending = false;

  bool operator==(const SortKey&) const = default;
};

/// What the footers say of some row groups. The row groups must outlive it.
struct TableFacts {
  TableFacts(const IoContext& io, const SelectedGroups& selected);

  const SelectedGroups* groups;
  std::vector<ColumnFacts> columns;
  std::vector<const table::DataFile*> files;  ///< Only the readable files.
  uint64_t file_bytes = 0;
  uint64_t page_bytes = 0;
  uint64_t rows = 0;
  uint64_t row_groups = 0;
  uint64_t median_group_rows = 0;
  uint64_t largest_group_rows = 0;
  uint64_t largest_group_bytes = 0;
  std::vector<SortKey> declared_order;  ///< The keys on which all row groups agree.

  /// Whether the column's ranges lie apart enough for min/max to skip most row groups.
  bool is_clustered(const ColumnFacts& column) const;
};

/// The default of `--row-group-rows`.
inline constexpr uint64_t kWrittenGroupRows = uint64_t{1} << 20;
/// With fewer rows, a row group's metadata and requests start to cost more than its values.
inline constexpr uint64_t kFewestGroupRows = 10'000;

/// The options of a `parquetfs write` command.
struct Rewrite {
  std::vector<std::string> partition_by;
  std::vector<SortKey> sort_by;
  std::vector<std::string> bloom;
  uint64_t row_group_rows = 0;  ///< 0 for the default.
  bool names_compression = false;
  std::vector<Field> schema;  ///< Empty for the table's own.

  /// Puts the column before the other sort keys.
  void sort_first_by(const std::string& column);
};

/// Keeps a whole table's partitions, order, Bloom filters and, where skipping gains by it, the size of its row groups.
Rewrite rewrite_as_is(const TableFacts& table);

/// `parquetfs write SOURCE... DEST`, quoted for a shell.
std::string write_command(const IoContext& io, const table::Snapshot& snapshot);
/// What follows it, with a space before each word.
std::string write_options(const Rewrite& rewrite);

/// What opening a file and fetching its footer costs, as bytes that could be read in the same time.
inline constexpr uint64_t kFileCost = uint64_t{64} * 1024;
/// A finding that gains less is not worth a rewrite.
inline constexpr uint64_t kLeastGain = uint64_t{128} * 1024;

struct Finding {
  /// An estimate that only ranks findings: the bytes that a read which suffers from it would be spared.
  uint64_t gain = 0;
  std::string title;
  std::vector<std::string> lines;
  Rewrite fix;
  std::string sort_column;  ///< Set if the fix is to sort by that column first.
};
using Findings = std::vector<Finding>;

/// What advice is given on.
struct Subject {
  const IoContext& io;
  const TableFacts& facts;  ///< Of the row groups that the path leaves.
  const TableQuery& bound;  ///< The path's filters.
  bool filters_rows = false;
  Rewrite as_is;  ///< What every fix starts from.

  /// The path's tests of a column.
  std::vector<const scan::Predicate*> tests_of(const ColumnFacts& column) const;
  /// The filtered columns, or all of them if no rows are filtered.
  std::vector<const ColumnFacts*> columns_that_matter() const;
};

/// The columns that have some trouble, and their chunks that do.
struct Affected {
  Affected(std::span<const ColumnFacts* const> candidates, ChunkTally ColumnFacts::*trouble);

  std::vector<const ColumnFacts*> columns;
  uint64_t chunks = 0;
  uint64_t all_chunks = 0;  ///< Of those columns.
  uint64_t bytes = 0;

  /// "a, b, c and 4 more".
  std::string names() const;
};

/// A column's name, fit for a line of a report.
std::string shown_name(std::string_view column);

/// Whether a column whose ranges are about to overlap would then lack a Bloom filter.
bool needs_bloom_once_unsorted(const ColumnFacts& column);

// Each family of findings has a file of its own.
void advise_on_order(const Subject& subject, Findings& findings);
void advise_on_sizes(const Subject& subject, Findings& findings);
void advise_on_bloom_filters(const Subject& subject, Findings& findings);
void advise_on_statistics(const Subject& subject, Findings& findings);
void advise_on_encodings(const Subject& subject, Findings& findings);
void advise_on_schemas(const Subject& subject, Findings& findings);

/// One rewrite for all of the findings. Each of theirs starts from the table as it is, and so undoes the others.
struct CombinedFix {
  Rewrite rewrite;
  std::vector<std::string> remarks;  ///< What it cannot do, and what it does that no finding asked for.
};

CombinedFix combine_fixes(const Subject& subject, const Findings& findings);

/// `.meta/advice.txt`: what makes the selected row groups slow to read, largest gain first, and how to fix it.
std::string advice_text(const IoContext& io, const SelectedGroups& groups, const Selection& selection);

}  // namespace parquetfs::views
