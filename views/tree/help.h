#pragma once

#include <stop_token>
#include <string>

#include "views/path/selection.h"

namespace parquetfs::views {

/// `@help.txt`: how to read this folder, with commands that work in it, made from its own columns and first rows.
std::string help_text(const Selection& selection, const std::stop_token& stop);

}  // namespace parquetfs::views
