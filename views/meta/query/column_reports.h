#pragma once

#include <stop_token>
#include <string>

#include "views/meta/report/records.h"
#include "views/path/selection.h"

// The reports on the very rows of a path, for one column as it was typed.

namespace parquetfs::views {

/// `values/<column>.csv`. Nested values are counted by their JSON.
Records values_records(const Selection& selection, const std::string& column, const std::stop_token& stop);

/// `summary/<column>.csv`. A partition column counts as the number or date that it compares as.
Records summary_records(const Selection& selection, const std::string& column, const std::stop_token& stop);

}  // namespace parquetfs::views
