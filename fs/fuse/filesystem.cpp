#include "fs/fuse/filesystem.h"

#include <cerrno>
#include <chrono>
#include <thread>

#include "core/base/heap.h"

namespace parquetfs::fs {
namespace {

constexpr std::chrono::milliseconds kMaintenancePeriod{50};
constexpr std::chrono::seconds kIdleAfter{5};
constexpr size_t kNodesKept = 1024;

int errno_of(Fault fault) {
  switch (fault) {
    case Fault::kNotFound: return ENOENT;
    case Fault::kStale: return ESTALE;
    case Fault::kCancelled: return EINTR;
    case Fault::kUsage: return EINVAL;
    default: return EIO;
  }
}

Error as_error(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Fault::kIo, "out of memory"};
  } catch (const std::exception& error) {
    return {Fault::kIo, error.what()};
  }
}

/// There is no end to the names that can be looked up, and the kernel forgets none until it is short of memory.
void shed_old_nodes(fuse_session* session, const Nodes& nodes) {
  for (const std::shared_ptr<Node>& node : nodes.surplus(kNodesKept)) {
    fuse_lowlevel_notify_inval_entry(session, node->parent, node->name().data(), node->name().size());
  }
}

}  // namespace

int Filesystem::report(std::string_view path, const std::exception_ptr& failure) noexcept {
  try {
    const Error error = as_error(failure);
    if (error.fault() != Fault::kCancelled) tree.report(path, error);
    return errno_of(error.fault());
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

void Filesystem::run_maintenance(fuse_session* session, const std::stop_token& stop) {
  // Shedding a node waits for the lookups in its folder, so those must end before this thread can.
  const std::stop_callback on_stop(stop, [this] { requests.close(); });
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(kMaintenancePeriod);
    requests.stop_abandoned();
    shed_old_nodes(session, nodes);
    if (requests.idle_for() < kIdleAfter) continue;
    tree.rest();
    rest_heap();
    if (requests.idle_for() >= kIdleAfter) requests.wait_for_work(stop);
    wake_heap();
  }
}

}  // namespace parquetfs::fs
