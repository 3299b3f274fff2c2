#pragma once

#include <string>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "views/meta/file/chunk_tables.h"

namespace parquetfs::views {

/// `check.txt`: "ok", or a line for each fault of the file, up to a limit. Damage is text; a stale file throws.
std::string check_text(const IoContext& io, io::Store& store, const io::FileInfo& file);

/// The footer for a person, a block a row group.
std::string file_summary(const IoContext& io, const InspectedFile& file);

}  // namespace parquetfs::views
