#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/table/snapshot.h"

namespace parquetfs::write {

/// The names of the `key=value` folders in some folders, in order, by the path of each inside its table.
using PartitionNames = std::map<std::string, std::vector<std::string>>;

/// What an append looks at in place of a large table.
struct TableSample {
  std::shared_ptr<const table::Snapshot> files;  ///< Spread over the table, from its first to its last.
  PartitionNames partitions;                     ///< In the folders that lead to those.
};

/// Reads the names in a few folders, however many the table has. Empty if the table must be listed whole: it is as
/// small as a sample, or a sample cannot tell whether it is one plain table.
std::optional<TableSample> sample_table(const IoContext& io, const std::string& folder);

}  // namespace parquetfs::write
