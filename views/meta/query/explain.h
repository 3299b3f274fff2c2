#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "core/base/runtime.h"
#include "core/scan/query.h"
#include "core/table/snapshot.h"

namespace parquetfs::views {

/// Runs the query and tells a person what it read and what it skipped: `<columns>.meta`.
std::string explain_text(Runtime& runtime, const std::shared_ptr<const table::Snapshot>& snapshot,
                         const scan::Query& query, const std::stop_token& stop);

/// The same for programs: `<columns>.meta.json`.
std::string explain_json(Runtime& runtime, const std::shared_ptr<const table::Snapshot>& snapshot,
                         const scan::Query& query, const std::stop_token& stop);

}  // namespace parquetfs::views
