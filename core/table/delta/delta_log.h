#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/table/table_log.h"

// How a Delta table is read. Its log is a folder of numbered commits, each a list of actions in JSON, and of
// checkpoints, each the sum of all commits up to its version.
//
//   actions        lists the log, and reads the actions of one commit or checkpoint
//   replay         reads back from a version to a checkpoint, and keeps the newest action for each data file
//   table_schema   turns the `metaData` action into fields, with their stored names
//   data_files     makes the Snapshot: partition values, statistics and deletion vectors
//   delta_log      chooses the version by number or by time, and gives the history

namespace parquetfs::table {

/// `folder` is the one that holds `_delta_log`. Lists the log, and reads none of it. `previous` is the last log
/// that was opened there, of either format, or null.
std::shared_ptr<const TableLog> open_delta_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                               const io::FileInfo& folder, const TableLog* previous);

}  // namespace parquetfs::table
