#include "core/base/system.h"

#include <fcntl.h>

#include <algorithm>

namespace parquetfs::inline base {

std::string read_kernel_file(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return {};
  char text[8192];
  const ssize_t size = read(file.number(), text, sizeof text);
  return {text, static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace parquetfs::inline base
