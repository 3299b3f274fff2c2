#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/table/table_log.h"

namespace parquetfs::table {

/// `source` is a folder that holds `metadata/`, or one metadata file. Reads no more than it takes to choose that file.
std::shared_ptr<const TableLog> open_iceberg_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                                 const io::FileInfo& source);

}  // namespace parquetfs::table
