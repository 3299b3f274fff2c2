// Files of our own, read and written by position. A failure leaves its cause in errno.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/base/runtime.h"
#include "core/base/system.h"

namespace parquetfs::inline base {

/// `--temp-dir`, or else $TMPDIR, or else /var/tmp.
std::string temp_folder(const ReadOptions& options);

/// A file that has no name, so that nothing is left however the process ends. Not open after a failure.
FileDescriptor open_unnamed_file(const std::string& folder);

[[nodiscard]] bool write_at(const FileDescriptor& file, uint64_t offset, std::string_view bytes);
/// Fails with EIO if the file ends first.
[[nodiscard]] bool read_at(const FileDescriptor& file, uint64_t offset, std::span<char> out);

}  // namespace parquetfs::inline base
