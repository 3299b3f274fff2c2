#pragma once

#include <span>
#include <string_view>

#include "core/base/runtime.h"
#include "core/table/plain/walk.h"

namespace parquetfs::views {

/// Passes over the partitions that the folders of a path rule out by their names. Null if the options make every file
/// count. It keeps the context.
table::PartitionChoice choose_partitions(const IoContext& io, std::span<const std::string_view> folders);

}  // namespace parquetfs::views
