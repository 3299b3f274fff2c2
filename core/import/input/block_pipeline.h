#pragma once

#include <functional>
#include <memory>

#include "core/base/parallel.h"

namespace parquetfs::import {

/// The work on one block of text. Jobs run in parallel.
using BlockJob = std::function<Delivery()>;
/// Reads the next block. It is called by one thread at a time, until it returns null or throws.
using NextBlock = std::function<BlockJob()>;

/// run_ordered() for blocks whose number is not known, and for a caller who asks for each delivery.
class BlockPipeline {
 public:
  BlockPipeline(ThreadPool& pool, size_t window, NextBlock next);
  /// Waits for the jobs that have started.
  ~BlockPipeline();

  /// Runs the next delivery, or throws in its place. Once it has returned false it must not be called again.
  bool deliver();

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace parquetfs::import
