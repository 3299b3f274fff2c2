#pragma once

#include <functional>
#include <memory>

#include "core/table/delta/table_schema.h"
#include "core/table/snapshot.h"

namespace parquetfs::table::delta {

/// For the files of a LiveFiles. `on_stale` is called when a file of the log turns out to have changed or gone.
std::shared_ptr<const Statistics> log_statistics(std::shared_ptr<io::Store> store,
                                                 std::shared_ptr<const TableSchema> schema,
                                                 std::function<void()> on_stale);

}  // namespace parquetfs::table::delta
