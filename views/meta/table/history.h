#pragma once

#include "core/base/runtime.h"
#include "core/table/table_log.h"
#include "views/meta/report/table_report.h"

namespace parquetfs::views {

/// A row for each Delta version or Iceberg snapshot, oldest first.
exec::RowsPtr history_report(const IoContext& io, const table::TableLog& log);

/// `current.json`.
std::string current_json(const IoContext& io, const table::TableLog& log);

}  // namespace parquetfs::views
