#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace parquetfs::fs {

/// Rewrites each `-o name=value,flag` as `--name=value --flag`, less the words that are meant for mount(8).
/// A comma stays in a value when what follows it does not look like an option, as in `schema=a int, b decimal(9,2)`.
std::vector<std::string> expand_fstab_options(const std::vector<std::string>& arguments);

// The exit statuses of mount(8), which hands on its helper's.
inline constexpr int kHelperExitUsage = 1;
inline constexpr int kHelperExitFailed = 32;

/// Whether the program was started through one of its links for mount(8), such as /sbin/mount.parquetfs.
bool is_mount_helper(std::string_view program);

/// Mounts as mount(8) asks a helper to: `SOURCE DIR [-sfnv] [-o OPTIONS] [-t TYPE]`.
void run_mount_helper(const std::vector<std::string>& arguments);

}  // namespace parquetfs::fs
