#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/table/plain/walk.h"
#include "views/tree/location.h"

// A command that prints one view need not list the partitions that its path rules out. They are chosen by their names,
// before the table is known, so the choice is checked afterwards: unless it cannot have changed the view, the table is
// listed whole.

namespace parquetfs::views {

/// Null if the path is not that of a view of rows, or if the options make every file count.
table::PartitionChoice choose_partitions_for(Runtime& runtime, std::string_view path);

/// Whether the view of that name, in a listing that left partitions out, is sure to be what the whole table gives.
/// May throw the mistakes of the path, which the whole table may not find so.
bool is_settled(const Location& location, std::string_view name);

}  // namespace parquetfs::views
