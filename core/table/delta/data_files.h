#pragma once

#include "core/table/delta/actions.h"
#include "core/table/delta/replay.h"
#include "core/table/snapshot.h"

namespace parquetfs::table::delta {

/// As TableLog::read() gives it.
Snapshot snapshot_from(TableState state, const Locator& locator);

}  // namespace parquetfs::table::delta
