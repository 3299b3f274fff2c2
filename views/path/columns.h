#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/scan/query.h"
#include "core/table/schema/merged_schema.h"
#include "core/table/snapshot.h"
#include "core/value/field_index.h"

namespace parquetfs::views {

inline constexpr std::string_view kAllColumns = "@all";
inline constexpr std::string_view kFileColumn = "@file";
inline constexpr std::string_view kRowColumn = "@row";

/// Whether a typed name, such as `@all` or `@3`, means something only among all the columns of a table.
bool needs_whole_table(std::string_view typed);

/// The place, among the fields that Columns was given, of the column that a stored ref starts at.
size_t place_of(std::span<const Field> fields, const scan::ColumnRef& column);

/// The columns of a table: the stored ones, then the other partition columns. Borrows what it is given.
class Columns {
 public:
  Columns(std::span<const Field> stored, std::span<const table::PartitionColumn> partitions);
  /// The same, with the index that the schema keeps from one path to the next.
  static Columns of(const table::MergedSchema& schema, std::span<const table::PartitionColumn> partitions) {
    return {schema.index, partitions, {}};
  }

  std::vector<scan::ColumnRef> all() const;
  /// For each of all(), a name that finds it and fits a file name.
  std::vector<std::string> typed_names() const;

  /// A column, a struct's field, a map's value, a field of a variant or of JSON text, `@3`, `@file` or `@row`. Throws
  /// Fault::kNotFound if several fit.
  std::optional<scan::ColumnRef> find(std::string_view typed) const;
  /// Throws Fault::kNotFound, with a near name, where find() gives nothing.
  scan::ColumnRef get(std::string_view typed) const;

 private:
  struct Indexed {};

  Columns(std::shared_ptr<const FieldIndex> stored, std::span<const table::PartitionColumn> partitions, Indexed);

  size_t size() const { return stored_->fields().size() + added_; }
  const Field& field(size_t index) const;
  scan::ColumnRef at(size_t index, size_t occurrence) const;
  scan::ColumnRef at(size_t index) const;

  std::shared_ptr<const FieldIndex> stored_;
  std::span<const table::PartitionColumn> partitions_;
  std::map<size_t, size_t> partition_at_;  ///< By place. One takes the place of a stored column of its name.
  size_t added_ = 0;                       ///< How many come after the stored columns.
};

}  // namespace parquetfs::views
