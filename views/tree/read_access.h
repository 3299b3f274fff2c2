#pragma once

#include <cstdint>

namespace parquetfs {

struct Listing;

/// Who may read something, besides the user who runs parquetfs.
struct ReadAccess {
  enum class Of { kNobody, kGroup, kEveryone };

  Of of = Of::kEveryone;
  uint32_t group = 0;  ///< For Of::kGroup.
};

/// Users who can list every folder and read every file of a local listing. It may leave some out, but never adds one.
ReadAccess read_access_of(const Listing& listing);

}  // namespace parquetfs
