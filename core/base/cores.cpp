#include "core/base/cores.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <thread>

#include "core/base/system.h"

namespace parquetfs::inline base {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

/// 0 for "max" and "-1", the two spellings of no limit.
uint64_t leading_number(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::optional<size_t> quota_of_group(const std::string& folder, bool unified) {
  const std::string setting = read_kernel_file(folder + (unified ? "/cpu.max" : "/cpu.cfs_quota_us"));
  std::string_view rest = setting;
  const uint64_t quota = leading_number(take_until(rest, ' '));
  if (quota == 0) return std::nullopt;
  const uint64_t period =
      unified ? leading_number(rest) : leading_number(read_kernel_file(folder + "/cpu.cfs_period_us"));
  if (period == 0) return std::nullopt;
  return (quota + period - 1) / period;
}

bool controls_cpu(std::string_view controllers) {
  while (!controllers.empty()) {
    if (take_until(controllers, ',') == "cpu") return true;
  }
  return false;
}

size_t cores_in_affinity_mask() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return std::thread::hardware_concurrency();
  return static_cast<size_t>(CPU_COUNT(&mask));
}

}  // namespace

std::optional<size_t> quota_in_cores(std::string_view membership, const std::string& root) {
  std::optional<size_t> tightest;
  while (!membership.empty()) {
    std::string_view line = take_until(membership, '\n');  // "number:controllers:/group"
    take_until(line, ':');
    const std::string_view controllers = take_until(line, ':');
    const bool unified = controllers.empty();
    if (!unified && !controls_cpu(controllers)) continue;
    std::string folder = unified ? root : root + "/cpu";
    while (!line.empty()) {
      folder.append("/").append(take_until(line, '/'));
      if (const auto quota = quota_of_group(folder, unified)) tightest = std::min(*quota, tightest.value_or(*quota));
    }
  }
  return tightest;
}

size_t usable_cores() {
  static const std::optional<size_t> quota = quota_in_cores(read_kernel_file("/proc/self/cgroup"), "/sys/fs/cgroup");
  const size_t cores = std::max<size_t>(cores_in_affinity_mask(), 1);
  return std::min(cores, quota.value_or(cores));
}

void move_to_another_core(std::thread& thread) {
  // The first thread's, since the caller may itself be on its way to another core, and pass a narrow mask on.
  cpu_set_t allowed;
  const int here = sched_getcpu();
  if (here < 0 || sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2) return;
  cpu_set_t others = allowed;
  CPU_CLR(here, &others);
  pthread_setaffinity_np(thread.native_handle(), sizeof others, &others);
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
}

size_t threads_for_remote(size_t memory) {
  constexpr size_t kMemoryPerThread = size_t{16} << 20;
  constexpr size_t kMost = 64;
  return std::max(usable_cores(), std::min(memory / kMemoryPerThread, kMost));
}

}  // namespace parquetfs::inline base
