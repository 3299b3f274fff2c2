#pragma once

#include <unistd.h>

#include <cerrno>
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

}  // namespace parquetfs::inline base
