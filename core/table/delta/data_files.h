#pragma once

#include "core/table/delta/actions.h"
#include "core/table/delta/replay.h"
#include "core/table/snapshot.h"

namespace parquetfs::table::delta {

/// What TableLog::read() gives: the schema, and each live file with its partition values, statistics and deletes.
Snapshot snapshot_from(const IoContext& io, TableState state, const Locator& locator);

}  // namespace parquetfs::table::delta
