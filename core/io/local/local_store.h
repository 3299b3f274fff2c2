#pragma once

#include <string>

#include "core/io/store.h"

namespace parquetfs::io {

// A thread that looks up a name in the mount that its own process serves can wait for itself in the kernel, where no
// reply can refuse it. So while there is such a mount, a path that crosses mounts is followed name by name.

/// Says that this process serves the mount on `folder`. Asks nothing of the mount, which need not be answering yet.
void keep_out_of_mount(Runtime& runtime, const std::string& folder);

/// The machine's own filesystems, read with pread: a mapped file that its owner truncated would kill the process.
std::shared_ptr<Store> local_store();

}  // namespace parquetfs::io
