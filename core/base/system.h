#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "core/base/error.h"

namespace parquetfs::inline base {

/// Throws "`subject`: what `code` means".
[[noreturn]] inline void system_failure(std::string_view subject, int code = errno) {
  fail(Fault::kIo, "{}: {}", subject, std::generic_category().message(code));
}

/// Owns the result of open(), which is negative if that failed.
class FileDescriptor {
 public:
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(other.release()) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (is_open()) ::close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  /// Leaves the closing to the caller.
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// The first 8 KiB of a file in /proc or /sys, from one read. Empty if it cannot be read.
std::string read_kernel_file(const std::string& path);

/// The cores that this process may use: its affinity mask, or its control group's quota if that is less.
size_t usable_cores();

/// Threads that read a remote source mostly wait for it, so there are as many as `memory` has room for.
size_t threads_for_remote(size_t memory);

/// The tightest CPU quota, in cores rounded up, on the groups in `membership` (the text of /proc/self/cgroup) and on
/// their ancestors. `root` is where control groups are mounted.
std::optional<size_t> quota_in_cores(std::string_view membership, const std::string& root);

}  // namespace parquetfs::inline base
