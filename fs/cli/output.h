#pragma once

#include <cstddef>
#include <string_view>

namespace parquetfs::fs {

/// Writes bytes to a descriptor. For one thread at a time.
///
/// write() to a pipe allocates and fills 4 KiB at a time under the pipe's lock, which the reader waits for. So a long
/// output is copied to a huge page, and that is lent to the pipe with vmsplice(). A reader may pass such a page on and
/// hold it for any time, so no byte is ever written twice: a full page is given up, and the kernel supplies another.
class Output {
 public:
  explicit Output(int descriptor);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  /// False once nobody reads the output.
  bool print(std::string_view bytes);

 private:
  bool renew_page();
  bool send(std::string_view bytes, bool lends);

  int descriptor_;
  bool can_lend_;  ///< It is a pipe, and the kernel has had huge pages for it.
  size_t printed_ = 0;
  void* mapping_ = nullptr;
  char* next_ = nullptr;  ///< In the page.
  size_t room_ = 0;
};

}  // namespace parquetfs::fs
