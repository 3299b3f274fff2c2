#pragma once

#include <string>
#include <vector>

#include "core/json/json.h"
#include "core/parquet/read/binding.h"

namespace parquetfs::table::delta {

/// What a table's protocol changes about reading it.
struct Features {
  bool column_mapping = false;
  bool type_widening = false;
};

/// Refuses by name a reader version or feature that is not supported.
Features features_of(const json::Json& protocol);

/// A table's columns at one version. They have ids only under column mapping.
struct TableSchema {
  std::vector<Field> fields;
  std::vector<Field> partition_fields;  ///< Each is among `fields` too.
  parquet::Matching matching;
  bool may_be_widened = false;

  /// What statistics and partition values call a field.
  const std::string& stored_name(const Field& field) const;
};

/// From a `metaData` action. Refuses by name a type change, file format or mapping mode that is not supported. A type
/// that is not supported is Kind::kUnreadable.
TableSchema schema_of(const json::Json& metadata, const Features& features);

}  // namespace parquetfs::table::delta
