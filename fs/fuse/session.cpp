#include "fs/fuse/session.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>
#include <thread>

#include "core/base/heap.h"

namespace parquetfs::fs {
namespace {

constexpr int kFirstWorkers = 3;
constexpr int kMostIdleWorkers = 8;

/// The kernel wants room for the largest WRITE that libfuse allows, and its header, even on a read-only mount.
size_t request_room() { return size_t{256 + 1} * static_cast<size_t>(getpagesize()); }

class Workers {
 public:
  Workers(fuse_session* session, void (*on_end)()) : session_(session), on_end_(on_end) {}

  /// At the system's limits it adds none, and requests wait for the workers that there are.
  bool add() {
    void* room = mmap(nullptr, request_room(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) return false;
    ++idle_;
    try {
      std::thread([this, room] {
        work(room);
        munmap(room, request_room());
      }).detach();
      return true;
    } catch (const std::system_error&) {
      --idle_;
      munmap(room, request_room());
      return false;
    }
  }

 private:
  void work(void* room) {
    prepare_thread_heap();
    do {
      fuse_buf request{.mem = room};
      int size = 0;
      while ((size = fuse_session_receive_buf(session_, &request)) == -EINTR) continue;
      if (size <= 0) return on_end_();
      if (--idle_ == 0) add();
      fuse_session_process_buf(session_, &request);
    } while (rejoin_idle());
  }

  bool rejoin_idle() {
    for (int idle = idle_; idle < kMostIdleWorkers;) {
      if (idle_.compare_exchange_weak(idle, idle + 1)) return true;
    }
    return false;
  }

  fuse_session* const session_;
  void (*const on_end_)();
  std::atomic<int> idle_ = 0;
};

}  // namespace

void start_workers(fuse_session* session, void (*on_end)()) {
  static Workers workers(session, on_end);
  if (!workers.add()) return on_end();
  for (int started = 1; started < kFirstWorkers; ++started) workers.add();
}

}  // namespace parquetfs::fs
