#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/table/table_log.h"

namespace parquetfs::table {

/// `folder` is the one that holds `_delta_log`. Lists the log, and reads none of it.
std::shared_ptr<const TableLog> open_delta_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                               const io::FileInfo& folder);

}  // namespace parquetfs::table
