#pragma once

#include <fuse3/fuse_lowlevel.h>

namespace parquetfs::fs {

// The session's user data must be a Filesystem.

/// Lookups, attributes and listings.
void add_name_operations(fuse_lowlevel_ops& operations);
/// Opening and reading files, and the settings of the page cache.
void add_file_operations(fuse_lowlevel_ops& operations);

}  // namespace parquetfs::fs
