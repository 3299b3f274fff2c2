#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the names of files and folders mean to Hive and the engines that follow it.

namespace parquetfs::table {

/// The value of a `key=value` folder whose rows have no value.
inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

struct PartitionName {
  std::string key;
  std::string value;
};

bool is_partition_name(std::string_view name);
/// Both halves of `key=value`, unescaped. Empty for any other name.
std::optional<PartitionName> parse_partition_name(std::string_view name);

/// Whether the name marks an engine's bookkeeping: `_SUCCESS`, `_temporary`, `.part-0.crc`.
bool is_hidden_name(std::string_view name);
/// Whether an engine, and not a person, chose this name for a data file.
bool is_engine_part(std::string_view name);

/// The names in a path that a `/` follows.
std::vector<std::string_view> folder_names(std::string_view path);

}  // namespace parquetfs::table
