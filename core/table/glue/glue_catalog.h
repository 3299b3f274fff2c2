#pragma once

#include <string>
#include <string_view>

#include "core/table/catalog/catalog.h"

namespace parquetfs::table {

/// `glue://[DATABASE[/TABLE]]`, with no last `/`. Throws Fault::kUsage for anything else.
std::string glue_source_path(std::string_view source);

/// `path` is from glue_source_path(). Connects to nothing yet.
CatalogSource open_glue_catalog(const ReadOptions& options, std::string_view path);

}  // namespace parquetfs::table
