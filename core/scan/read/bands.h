#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/base/runtime.h"
#include "core/parquet/read/chunk_pages.h"
#include "core/scan/plan/plan.h"
#include "core/value/column.h"

namespace parquetfs::scan {

/// Where a row group is read. Both are those of the caller's slice.
struct GroupSource {
  const parquet::RowGroupPages& pages;
  const parquet::RangeReader& reader;
};

/// The stored columns of one row group, cut into bands that are each narrow enough to read side by side. A wide struct
/// is cut between its fields. A block is one band's values for some rows, packed. Safe from any thread.
class Bands {
 public:
  /// Whether the pages of all the query's columns together are too much for the budget.
  static bool are_needed(const IoContext& io, const PlannedGroup& group, const parquet::Footer& footer);
  /// Whether a column is in some band. Those that are not simply stored are left to a RefReader.
  static bool take(const ColumnRef& ref, const BoundColumn& bound);

  /// The query and the group must outlive it.
  Bands(const IoContext& io, const Query& query, const PlannedGroup& group, const parquet::Footer& footer);
  Bands(const Bands&) = delete;
  Bands& operator=(const Bands&) = delete;

  size_t size() const { return bands_.size(); }

  /// Decodes a band, and calls `use` with its block for each of some runs of rows, which ascend. No page outlives it.
  void pack(size_t band, const GroupSource& source, std::span<const parquet::RowSelection> runs,
            const std::function<void(Buffer&)>& use) const;

  /// Readies the query's columns for a block of each band.
  void reset(std::span<Column> columns) const;
  /// Puts a block's rows, or only those in `slots`, into the query's columns. Several bands may do so at once.
  void unpack(size_t band, Buffer block, std::optional<std::span<const uint32_t>> slots,
              std::span<Column> columns) const;

 private:
  /// A column, or a piece of a wide struct.
  struct Part {
    const parquet::Binding* binding = nullptr;
    size_t column = 0;
    std::vector<uint32_t> fields;  ///< The way down from the column.

    /// Only the nulls of a struct whose fields are parts of their own.
    bool is_frame = false;
  };

  struct Band {
    std::span<const Part> parts;
    std::vector<uint32_t> leaves;  ///< Ascending.
    uint64_t working_bytes = 0;
  };

  void add_parts(size_t column, std::vector<uint32_t> fields, const parquet::Binding& binding);
  void cut(uint64_t band_bytes, const parquet::Footer& footer);

  const Query& query_;
  const PlannedGroup& group_;
  const Type no_fields_ = Type::of(Kind::kStruct);
  std::deque<parquet::Binding> frames_;
  std::vector<Part> parts_;
  std::vector<Band> bands_;
};

}  // namespace parquetfs::scan
