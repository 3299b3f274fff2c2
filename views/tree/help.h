#pragma once

#include <string>

#include "core/base/runtime.h"
#include "views/path/selection.h"

namespace parquetfs::views {

/// `@help.txt`: how to read this folder, with commands that work in it, made from its own columns and first rows.
std::string help_text(const IoContext& io, const Selection& selection);

}  // namespace parquetfs::views
