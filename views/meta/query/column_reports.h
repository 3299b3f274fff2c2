#pragma once

#include <string>

#include "core/base/runtime.h"
#include "views/meta/report/records.h"
#include "views/path/selection.h"

// The reports on the very rows of a path, for one column as it was typed.

namespace parquetfs::views {

/// `values/<column>.csv`. Nested values are counted by their JSON.
Records values_records(const IoContext& io, const Selection& selection, const std::string& column);

/// `summary/<column>.csv`. A partition column counts as the number or date that it compares as.
Records summary_records(const IoContext& io, const Selection& selection, const std::string& column);

}  // namespace parquetfs::views
