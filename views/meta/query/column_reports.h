#pragma once

#include <string>

#include "core/base/runtime.h"
#include "views/meta/report/table_report.h"
#include "views/path/selection.h"

// The reports on the very rows of a path, for one column as it was typed.

namespace parquetfs::views {

/// `values/<column>.csv`. Nested values are counted by their JSON.
exec::RowsPtr values_report(const IoContext& io, const Selection& selection, const std::string& column);

/// `summary/<column>.csv`. A partition column counts as the number or date that it compares as.
exec::RowsPtr summary_report(const IoContext& io, const Selection& selection, const std::string& column);

}  // namespace parquetfs::views
