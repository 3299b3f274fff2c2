#include "fs/cli/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "core/base/system.h"

namespace parquetfs::fs {
namespace {

/// The most that an ordinary user may ask for. The default of 64 KiB costs a context switch for each.
constexpr int kPipeBytes = 1 << 20;
constexpr size_t kLentPage = size_t{2} << 20;
/// It has room for one aligned page.
constexpr size_t kLentMapping = 2 * kLentPage;

}  // namespace

Output::Output(int descriptor) : descriptor_(descriptor), can_lend_(fcntl(descriptor, F_SETPIPE_SZ, kPipeBytes) > 0) {}

Output::~Output() {
  if (mapping_ != nullptr) munmap(mapping_, kLentMapping);
}

bool Output::print(std::string_view bytes) {
  const bool is_long = (printed_ += bytes.size()) > kLentPage;
  while (is_long && can_lend_ && !bytes.empty()) {
    if (room_ == 0) can_lend_ = renew_page();
    if (!can_lend_) break;
    const std::string_view copy(next_, bytes.copy(next_, room_));
    next_ += copy.size();
    room_ -= copy.size();
    bytes.remove_prefix(copy.size());
    if (!send(copy, /*lends=*/true)) return false;
  }
  return send(bytes, /*lends=*/false);
}

/// False if the kernel gave small pages, which cost more to fault in than lending saves.
bool Output::renew_page() {
  if (mapping_ == nullptr) {
    void* mapping = mmap(nullptr, kLentMapping, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return false;
    mapping_ = mapping;
    madvise(mapping_, kLentMapping, MADV_HUGEPAGE);
  }
  next_ = static_cast<char*>(mapping_) + (0 - reinterpret_cast<uintptr_t>(mapping_)) % kLentPage;
  if (madvise(next_, kLentPage, MADV_DONTNEED) != 0) return false;
  room_ = kLentPage;
  *next_ = 0;
  const auto small_page = static_cast<size_t>(getpagesize());
  unsigned char has_last = 0;
  return mincore(next_ + kLentPage - small_page, small_page, &has_last) == 0 && (has_last & 1) != 0;
}

bool Output::send(std::string_view bytes, bool lends) {
  while (!bytes.empty()) {
    const iovec part{const_cast<char*>(bytes.data()), bytes.size()};
    const ssize_t written = lends ? vmsplice(descriptor_, &part, 1, 0) : writev(descriptor_, &part, 1);
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EPIPE) {
      return false;
    } else if (errno == EAGAIN) {
      pollfd output{.fd = descriptor_, .events = POLLOUT};
      poll(&output, 1, -1);
    } else if (errno != EINTR) {
      if (!lends) system_failure("cannot write the output");
      lends = can_lend_ = false;  // Sandboxes forbid vmsplice().
    }
  }
  return true;
}

}  // namespace parquetfs::fs
