#pragma once

#include <optional>
#include <vector>

#include "views/path/selection.h"

namespace parquetfs::views {

/// What a folder's value is as `type`, if it prints the same that way.
std::optional<Value> spelt_alike(const Type& type, const table::PartitionValue& value);

/// The fields under which a query's columns go into a Parquet file. Changes `bound` so that a scan gives their types.
///
/// A Hive partition column becomes a number or a date if all its values then print as their folders spell them.
/// A column that the query names again is `name_1`, `name_2` and so on, since most readers refuse a name twice.
std::vector<Field> prepare_written_fields(TableQuery& bound);

}  // namespace parquetfs::views
