#pragma once

#include <stop_token>
#include <string>

#include "core/base/runtime.h"
#include "core/io/store.h"

namespace parquetfs::views {

/// `check.txt`: "ok", or a line for each fault of the file, up to a limit. Damage is text; a stale file throws.
std::string check_text(Runtime& runtime, io::Store& store, const io::FileInfo& file, const std::stop_token& stop);

}  // namespace parquetfs::views
