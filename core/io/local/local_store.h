#pragma once

#include <cerrno>
#include <string>

#include "core/base/system.h"

namespace parquetfs::io {

// A thread that looks up a name in the mount that its own process serves can wait for itself in the kernel, where no
// reply can refuse it. So while there is such a mount, a path that crosses mounts is followed name by name.

/// The errno for a path that leads into the mount.
inline constexpr int kLeadsIntoOwnMount = EDEADLK;

/// Says that this process serves the mount on `folder`. Asks nothing of the mount, which need not be answering yet.
void keep_out_of_mount(const std::string& folder);

/// openat(), except that it enters that mount through no link or bind.
FileDescriptor open_outside_own_mount(int folder, const std::string& path, int flags);

}  // namespace parquetfs::io
