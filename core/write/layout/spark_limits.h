#pragma once

#include <span>
#include <string>

#include "core/value/type.h"

namespace parquetfs::write {

/// Why Spark 4.1 would refuse to open a table that is written with these columns. Empty if it would not.
/// Those at the places `in_folders` are partition columns.
std::string spark_refusal(std::span<const Field> fields, std::span<const size_t> in_folders);

}  // namespace parquetfs::write
