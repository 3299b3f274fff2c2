#pragma once

#include <memory>
#include <string>

#include "core/base/runtime.h"
#include "views/path/selection.h"

namespace parquetfs::views {

/// Runs the query and tells a person what it read and what it skipped: `<columns>.meta`.
std::string explain_text(const IoContext& io, const Selection& selection, std::span<const std::string> columns);

/// The same for programs: `<columns>.meta.json`.
std::string explain_json(const IoContext& io, const Selection& selection, std::span<const std::string> columns);

}  // namespace parquetfs::views
