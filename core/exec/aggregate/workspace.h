#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/base/mutex.h"
#include "core/exec/spill.h"

namespace parquetfs::exec {

/// The memory and the spill file that the threads of one grouping share. Safe from any thread.
class Workspace {
 public:
  explicit Workspace(const IoContext& io)
      : memory_(io.runtime()), folder_(temp_folder(io.options())), tally_(io.tally()) {}

  bool try_take(size_t bytes);
  void give_back(size_t bytes);
  /// Made on first use. Nothing may be appended once the context is gone.
  SpillFile& file();

 private:
  Mutex mutex_;
  StepMemory memory_ GUARDED_BY(mutex_);
  std::optional<SpillFile> file_ GUARDED_BY(mutex_);
  const std::string folder_;
  ReadTally* const tally_;
};

/// What one holder may take: `most` bytes if the other steps of the run leave that, and `least` in any case.
struct Allowance {
  size_t least = 0;
  size_t most = 0;
};

/// One holder's part of a workspace. It does not shrink, since memory that was used once is kept for use again.
class Lease {
 public:
  Lease(Workspace& workspace, Allowance allowance) : workspace_(&workspace), allowance_(allowance) {}
  Lease(Lease&& other) noexcept
      : workspace_(other.workspace_), allowance_(other.allowance_), held_(std::exchange(other.held_, 0)) {}
  ~Lease() { release(); }

  /// Whether the holder may have that many bytes in all.
  bool covers(size_t bytes);
  void release() { workspace_->give_back(std::exchange(held_, 0)); }
  const Allowance& allowance() const { return allowance_; }
  Workspace& workspace() const { return *workspace_; }

 private:
  Workspace* workspace_;
  Allowance allowance_;
  size_t held_ = 0;
};

/// Whole chunks, in memory or else in the workspace's file.
struct Block {
  Buffer bytes;
  SpillRange spilled;

  void spill(Workspace& workspace);
  /// The bytes, which are read into `room` if they were spilled.
  std::string_view view(Workspace& workspace, Buffer& room) const;
};

}  // namespace parquetfs::exec
