#pragma once

#include <string>

#include "core/base/runtime.h"
#include "views/path/selection.h"

// `.meta/schema.txt` and `schema.json`: the merged columns of the selected files, then the files that differ from them.

namespace parquetfs::views {

std::string schema_text(const IoContext& io, const Selection& selection);
std::string schema_json(const IoContext& io, const Selection& selection);

}  // namespace parquetfs::views
