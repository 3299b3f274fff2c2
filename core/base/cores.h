#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace parquetfs::inline base {

/// The cores that this process may use: its affinity mask, or its control group's quota if that is less.
size_t usable_cores();

/// Threads that read a remote source mostly wait for it, so there are as many as `memory` has room for.
size_t threads_for_remote(size_t memory);

/// The tightest CPU quota, in cores rounded up, on the groups in `membership` (the text of /proc/self/cgroup) and on
/// their ancestors. `root` is where control groups are mounted.
std::optional<size_t> quota_in_cores(std::string_view membership, const std::string& root);

/// The kernel often queues a new thread behind its maker, for longer than a small query takes. This starts it on
/// another core, and leaves it free to go anywhere from there.
void move_to_another_core(std::thread& thread);

}  // namespace parquetfs::inline base
