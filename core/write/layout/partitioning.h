#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/value/type.h"
#include "core/value/value.h"
#include "core/write/layout/table_writer.h"

namespace parquetfs::write {

/// Throws unless the column's values can name folders.
void check_partition_column(const Field& field);

/// `key=value/`, escaped. Throws, naming the column, for a value that would not be read back as itself.
std::string partition_folder(const Field& field, const Value& value);

/// Which of a source's columns go into the files, and which into the names of folders.
struct ColumnSplit {
  /// Throws Fault::kUsage for a layout that these fields cannot have.
  ColumnSplit(std::span<const Field> fields, const Layout& layout);

  std::vector<size_t> stored;  ///< Places among the source's fields.
  std::vector<Field> stored_fields;
  std::vector<Field> partition_fields;
  parquet::FileOptions file;  ///< With routes among the stored fields.
};

}  // namespace parquetfs::write
