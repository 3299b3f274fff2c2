#include "fs/fuse/session.h"

#include <linux/fuse.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <thread>

#include "core/base/heap.h"
#include "core/base/log.h"
#include "core/io/local/local_store.h"
#include "fs/fuse/operations.h"

namespace parquetfs::fs {
namespace {

constexpr int kFirstWorkers = 3;
constexpr int kMostIdleWorkers = 8;

/// The kernel wants room for the largest WRITE that libfuse allows, and its header, even on a read-only mount.
size_t request_room() { return size_t{256 + 1} * static_cast<size_t>(getpagesize()); }

/// Answers requests. One that waits for a scan holds a thread, so there is always one more for its INTERRUPT or FLUSH.
///
/// libfuse's own loop takes a megabyte from malloc for each thread. It uses one page of that, but what it takes is
/// mostly freed buffers that are resident, so a crowd of readers would double the size of the process.
class Workers : public std::enable_shared_from_this<Workers> {
 public:
  Workers(fuse_session* session, void (*on_end)()) : session_(session), on_end_(on_end) {}

  /// At the system's limits it adds none, and requests wait for the workers that there are.
  bool add() {
    void* room = mmap(nullptr, request_room(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) return false;
    ++idle_;
    try {
      std::thread([self = shared_from_this(), room] {
        self->work(room);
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

void log_for_libfuse(fuse_log_level level, const char* format, va_list arguments) {
  char line[1024];
  std::vsnprintf(line, sizeof line, format, arguments);
  const std::string_view message = line;
  log(level <= FUSE_LOG_WARNING ? LogLevel::kError : LogLevel::kDebug, message.substr(0, message.find('\n')));
}

/// Without FUSE_PARALLEL_DIROPS the kernel lets one lookup or listing into a folder at a time, behind a lock that no
/// signal breaks. libfuse 3.14 never passes that flag on, so it is set here, as the reply to INIT goes out.
ssize_t write_reply(int device, iovec* parts, int count, void* filesystem) {
  std::atomic<bool>& is_answering_init = static_cast<Filesystem*>(filesystem)->is_answering_init;
  if (is_answering_init && count == 2 && parts[1].iov_len == sizeof(fuse_init_out)) {
    is_answering_init = false;
    static_cast<fuse_init_out*>(parts[1].iov_base)->flags |= FUSE_PARALLEL_DIROPS;
  }
  return writev(device, parts, count);
}

ssize_t read_request(int device, void* room, size_t size, void* /*filesystem*/) { return read(device, room, size); }

}  // namespace

Session::Session(Runtime& runtime, Filesystem& filesystem, const std::string& folder, const std::string& options,
                 void (*on_end)())
    : filesystem_(filesystem) {
  const char* words[] = {"parquetfs", "-o", options.c_str()};
  fuse_args arguments = FUSE_ARGS_INIT(std::size(words), const_cast<char**>(words));
  const fuse_lowlevel_ops operations = filesystem_operations();
  session_ = fuse_session_new(&arguments, &operations, sizeof operations, &filesystem);
  fuse_opt_free_args(&arguments);
  // libfuse or fusermount3 has printed why.
  if (session_ == nullptr || fuse_session_mount(session_, folder.c_str()) != 0) refused("cannot mount {}", folder);
  fuse_set_log_func(log_for_libfuse);
  const fuse_custom_io device{.writev = write_reply, .read = read_request};
  fuse_session_custom_io(session_, &device, fuse_session_fd(session_));
  io::keep_out_of_mount(runtime, folder);
  widen_read_ahead(folder);
  filesystem.kernel.attach(session_, folder);
  watcher_ = std::jthread([&filesystem](const std::stop_token& stop) { filesystem.requests.watch(stop); });
  maintenance_ = std::jthread([&](const std::stop_token& stop) { filesystem.run_maintenance(runtime, stop); });
  const auto workers = std::make_shared<Workers>(session_, on_end);
  if (!workers->add()) on_end();
  for (int started = 1; started < kFirstWorkers; ++started) workers->add();
}

Session::~Session() {
  // Dropping a name waits for the lookups in its folder, so those must end before the maintenance can.
  filesystem_.requests.close();
  watcher_ = {};
  maintenance_ = {};
  fuse_session_exit(session_);
  fuse_session_unmount(session_);
}

}  // namespace parquetfs::fs
