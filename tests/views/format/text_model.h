#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/output/text/escape.h"
#include "views/output/text/text_format.h"

// The formats, written the slow and obvious way.

namespace parquetfs::views::format {

std::string model_escaped(Escaping escaping, std::string_view text);
std::string model_row(TextFormat format, const std::vector<std::string>& labels, const Batch& batch, size_t row);

}  // namespace parquetfs::views::format
