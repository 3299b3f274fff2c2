#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/table/table_log.h"

// How a Delta table is read. Its log is a folder of numbered commits, each a list of actions in JSON, and of
// checkpoints, each the sum of all commits up to its version.
//
//   log_files      lists the log, from a version on
//   actions        reads the actions in a section of a commit or checkpoint
//   live_files     applies adds and removes to packed files, which versions share
//   replay         reaches a version from a known state or a checkpoint
//   table_schema   turns the `metaData` action into fields, with their stored names
//   data_files     reads a file's partition values and deletion vector
//   statistics     goes back to the log for the statistics that a query needs
//   delta_log      follows the log from one refresh to the next, chooses the version, and gives the history

namespace parquetfs::table {

/// `folder` is the one that holds `_delta_log`. Lists the log, and reads no commit or checkpoint. `previous` is the
/// last log that was opened there, of either format, or null.
std::shared_ptr<const TableLog> open_delta_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                               const io::FileInfo& folder, const TableLog* previous);

}  // namespace parquetfs::table
