#pragma once

#include <cstdint>
#include "core/table/catalog/listing.h"

namespace parquetfs::views {

/// Who may read something, besides the user who runs parquetfs.
struct ReadAccess {
  enum class Of { kNobody, kGroup, kEveryone };

  Of of = Of::kEveryone;
  uint32_t group = 0;  ///< For Of::kGroup.
};

/// Users who can list every folder and read every file of a local listing. It may leave some out, but never adds one.
/// What the user's keys may open is for nobody else.
ReadAccess read_access_of(const IoContext& io, const table::Listing& listing);

}  // namespace parquetfs::views
