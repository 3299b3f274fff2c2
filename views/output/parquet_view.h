#pragma once

#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "views/path/selection.h"
#include "views/stream/producer.h"

namespace parquetfs::views {

/// The rows as a Parquet file whose segments are the opening magic, each row group, and the tail. What the tail needs
/// of a row group is noted whenever the group is made or measured, and stays in the cache between producers.
ProducerFactory parquet_view(const IoContext& io, Selection selection, std::vector<std::string> columns);

}  // namespace parquetfs::views
