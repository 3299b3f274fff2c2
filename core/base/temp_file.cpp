#include "core/base/temp_file.h"

#include <fcntl.h>

#include <cstdlib>

#include "core/base/process.h"

namespace parquetfs::inline base {

std::string temp_folder(const ReadOptions& options) {
  return first_given({options.temp_dir, environment_variable("TMPDIR"), "/var/tmp"});
}

/// Unlike O_TMPFILE, unlinking works on every filesystem.
FileDescriptor open_unnamed_file(const std::string& folder) {
  std::string path = folder + "/.spill-XXXXXX";
  FileDescriptor file(mkostemp(path.data(), O_CLOEXEC));
  return file.is_open() && unlink(path.c_str()) == 0 ? std::move(file) : FileDescriptor(-1);
}

bool write_at(const FileDescriptor& file, uint64_t offset, std::string_view bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pwrite(file.number(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done)));
    if (count < 0) return false;
    done += static_cast<size_t>(count);
  }
  return true;
}

bool read_at(const FileDescriptor& file, uint64_t offset, std::span<char> out) {
  for (size_t done = 0; done < out.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(file.number(), out.data() + done, out.size() - done, static_cast<off_t>(offset + done)));
    if (count == 0) errno = EIO;
    if (count <= 0) return false;
    done += static_cast<size_t>(count);
  }
  return true;
}

}  // namespace parquetfs::inline base
