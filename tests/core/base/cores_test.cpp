
#include <sched.h>

#include <semaphore>
#include <thread>

#include "core/base/cores.h"
#include "core/base/runtime.h"
#include "tests/core/io/scratch_folder.h"

namespace parquetfs::inline base {
namespace {

using Quota = io::ScratchFolder;

TEST_F(Quota, IsTheTightestOfAllAncestorsRoundedUp) {
  write("cpu.max", "800000 100000\n");
  write("a/cpu.max", "250000 100000\n");
  write("a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(quota_in_cores("0::/a/b\n", root()), 3);
  EXPECT_EQ(quota_in_cores("0::/\n", root()), 8);
}

TEST_F(Quota, ReadsVersionOneGroups) {
  write("cpu/cpu.cfs_quota_us", "-1\n");
  write("cpu/job/cpu.cfs_quota_us", "50000\n");
  write("cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota_in_cores("3:memory:/other\n2:cpu,cpuacct:/job\n0::/\n", root()), 1);
  EXPECT_EQ(quota_in_cores("3:cpuset:/job\n2:cpu,cpuacct:/\n", root()), std::nullopt);
}

TEST(Runtime, ThreadsFollowTheAffinityMaskUnlessGiven) {
  const std::jthread pinned([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(Runtime().options().threads, 1);
    EXPECT_EQ(Runtime({.threads = 5}).pool().width(), 5);
  });
}

TEST(Cores, AThreadThatWasMovedMayStillRunOnEveryCore) {
  std::binary_semaphore moved(0);
  size_t cores = 0;
  std::thread thread([&] {
    moved.acquire();
    cores = usable_cores();
  });
  move_to_another_core(thread);
  moved.release();
  thread.join();
  EXPECT_EQ(cores, usable_cores());
}

}  // namespace
}  // namespace parquetfs::inline base
