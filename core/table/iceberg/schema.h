#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/json/json.h"
#include "core/parquet/read/binding.h"

namespace parquetfs::table::iceberg {

struct Schema {
  int32_t id = 0;
  /// Every field, at any depth, has an id. One whose type or default is not supported is Kind::kUnreadable.
  std::vector<Field> fields;
  parquet::Defaults defaults;  ///< `initial-default`.
};

Schema parse_schema(const json::Json& schema);

/// By field id, the names that it has in files without ids.
using NameMapping = std::map<int32_t, std::vector<std::string>>;

NameMapping parse_name_mapping(std::string_view text);

/// For files with neither ids nor a name mapping. As in Java, the column with id 1 is the first, and so on. The fields
/// of a struct lie in the order of their ids.
std::map<int32_t, parquet::Ordinal> ordinals_of(std::span<const Schema> schemas);

/// The fields that lead through structs to the field with this id, which is the last. None if there is no such field.
std::vector<const Field*> path_to_field(const std::vector<Field>& fields, int32_t id);

}  // namespace parquetfs::table::iceberg
