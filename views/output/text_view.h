#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "views/output/text/text_format.h"
#include "views/path/selection.h"
#include "views/stream/producer.h"

namespace parquetfs::views {

/// The text of a query's rows: a segment for each of the scan's, with the header in the first.
std::shared_ptr<const Producer> rows_producer(const IoContext& io, TableQuery bound, TextFormat format);

}  // namespace parquetfs::views
