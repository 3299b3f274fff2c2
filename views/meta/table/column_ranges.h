#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/runtime.h"
#include "views/meta/report/selected_groups.h"

namespace parquetfs::views {

/// A leaf that some selected file stores, or a partition column.
struct LeafColumn {
  std::string name;  ///< Its path, joined by dots.
  Type type;         ///< Widened over the files, or unreadable if they disagree. A partition's is how filters read it.
  std::optional<size_t> partition;  ///< Its place among the partition columns.
  bool repeated = false;            ///< Inside a list or a map, where no filter skips by its range.
  bool is_left_out = false;         ///< Stored, but no part of the table's declared schema.
  bool has_default = false;         ///< A file that lacks it does not read as null.
};

/// The leaves of the selected files, in the order of their first appearance; then the partitions. They match by path,
/// unless a declared schema or field ids decide: then they have the table's names and types.
class LeafColumns {
 public:
  LeafColumns(const IoContext& io, const SelectedGroups& groups);

  const std::vector<LeafColumn>& all() const { return columns_; }
  /// For each leaf of a selected file, its place in all().
  const std::vector<size_t>& of_file(const SelectedFile& file) const { return by_schema_.at(file.schema); }

 private:
  std::vector<LeafColumn> columns_;
  std::unordered_map<const parquet::FileSchema*, std::vector<size_t>> by_schema_;
};

/// What metadata says of one column's values in one row group.
struct GroupRange {
  enum class State : uint8_t {
    kOnlyNulls,  ///< Also where the file lacks the column.
    kKnown,
    kAbsent,
    kUntrusted,
  };

  State state = State::kOnlyNulls;
  uint64_t rows = 0;
  Value min, max;          ///< If kKnown.
  bool truncated = false;  ///< The writer says that a bound is not itself a value.
  std::string why;         ///< If kAbsent or kUntrusted.

  bool is_known() const { return state == State::kKnown; }
  bool is_unknown() const { return state == State::kAbsent || state == State::kUntrusted; }
};

/// The range of a chunk, in values of `type`: the leaf's own, or one that it widens to.
GroupRange chunk_range(const parquet::Footer& footer, size_t row_group, size_t leaf, const parquet::Chunk& chunk,
                       const Type& type);
/// Of a chunk whose metadata cannot be read.
GroupRange unreadable_range(const parquet::Footer& footer, size_t row_group, const Error& error);
GroupRange partition_range(const table::PartitionValue& value, uint64_t rows);

struct ColumnRanges {
  const LeafColumn* column = nullptr;
  size_t row_groups = 0;           ///< All that are selected.
  std::vector<GroupRange> ranges;  ///< One for each of a sample of those, in the table's order.
};

size_t row_group_count(const SelectedGroups& groups);

/// The row groups whose ranges stand for all, counted through the selected files, in order. That is all of them unless
/// so many columns would have over 100,000 ranges. Else it is at least 64, with the first and the last.
std::vector<size_t> sample_row_groups(size_t row_groups, size_t columns);

/// Visits the first `count` of the columns in order, holding the ranges of only a few at a time.
void visit_column_ranges(const IoContext& io, const SelectedGroups& groups, const LeafColumns& columns, size_t count,
                         std::span<const size_t> sample, const std::function<void(const ColumnRanges&)>& visit);

/// The share of the row groups, 0 to 1, that min/max leaves for a lookup of one value: 1/n at best, and 1 if nothing
/// can be skipped. It is the mean, by rows, over lookups of the middle of each known range. Empty if none is known.
std::optional<double> overlap(const ColumnRanges& column);

}  // namespace parquetfs::views
