#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace parquetfs::fs {

inline constexpr uint32_t kReadAheadBytes = 4 << 20;

/// The absolute path with no links in it, or `path` itself if there is no such local file.
std::string real_path(std::string path);

/// Whether `path` is `folder` or lies below it, by their spelling alone.
bool is_within(const std::string& path, const std::string& folder);

/// The folders whose topmost mount is one of ours, alive or dead.
std::vector<std::string> parquetfs_mounts();

std::string dead_mount_advice(const std::string& folder);

/// Throws, with the reason, unless `sources` can be mounted on the real path `folder`.
void check_mount_point(const std::string& folder, const std::vector<std::string>& sources);

/// The device of the filesystem on `folder`. Asks nothing of that filesystem, which need not be answering yet.
std::optional<dev_t> device_of(const std::string& folder);

/// Raises the kernel's read-ahead for a new mount to kReadAheadBytes. Only root may: for others it does nothing.
void widen_read_ahead(const std::string& folder);

/// Removes the parquetfs mount on the real path `folder`, alive or dead.
void unmount(const std::string& folder);

/// When a mount works out a view's size: once a program needs it, or as soon as the view is named.
enum class Sizes { kLazy, kExact };

}  // namespace parquetfs::fs
