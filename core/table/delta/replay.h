#pragma once

#include <cstdint>
#include <deque>

#include "core/base/runtime.h"
#include "core/table/delta/actions.h"

namespace parquetfs::table::delta {

/// What the actions up to one version come to.
struct TableState {
  json::Json protocol;
  json::Json metadata;
  std::deque<FileAction> files;
  int64_t mtime_ns = 0;  ///< Of the version's commit, or else its checkpoint.
};

/// Reads commits back to the first checkpoint that can be read, or to the start. Throws if one of them is missing:
/// Fault::kNotFound if the version is an old one whose log was cleaned up.
TableState replay(const IoContext& io, io::Store& store, const LogFiles& log, int64_t version);

}  // namespace parquetfs::table::delta
