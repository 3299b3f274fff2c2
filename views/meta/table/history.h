#pragma once

#include "core/table/table_log.h"
#include "views/meta/report/records.h"

namespace parquetfs {

/// A row for each Delta version or Iceberg snapshot, oldest first.
Records history_records(const TableLog& log);

/// `current.json`.
std::string current_json(const TableLog& log);

}  // namespace parquetfs
