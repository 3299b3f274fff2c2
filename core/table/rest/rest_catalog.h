#pragma once

#include <string>
#include <string_view>

#include "core/table/catalog/catalog.h"

namespace parquetfs::table {

/// `iceberg+https://HOST[/PATH][#NAMESPACE[/TABLE]]`, in one spelling. Throws Fault::kUsage for anything else, and does
/// not repeat the text.
std::string rest_source_path(std::string_view source);

/// `path` is from rest_source_path(). Connects to nothing yet.
CatalogSource open_rest_catalog(const ReadOptions& options, std::string_view path);

}  // namespace parquetfs::table
