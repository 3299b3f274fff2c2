#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/table/table_log.h"

namespace parquetfs {

/// `source` is a folder that holds `metadata/`, or one metadata file. Reads no more than it takes to choose that file.
std::shared_ptr<const TableLog> open_iceberg_log(Runtime& runtime, std::shared_ptr<Store> store,
                                                 const FileInfo& source);

}  // namespace parquetfs
