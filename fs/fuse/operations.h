#pragma once

#include <fuse_lowlevel.h>

namespace parquetfs::fs {

/// The session's user data must be a Filesystem.
fuse_lowlevel_ops filesystem_operations();

}  // namespace parquetfs::fs
