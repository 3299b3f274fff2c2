#pragma once

#include <functional>
#include <memory>

#include "core/base/budget.h"
#include "core/base/parallel.h"

namespace parquetfs::import {

/// The work on one block of text. Jobs run in parallel.
struct BlockJob {
  std::function<Delivery()> run;
  size_t bytes = 0;  ///< Of the text.
};
/// Reads the next block. It is called by one thread at a time, until it returns no job or throws.
using NextBlock = std::function<BlockJob()>;

/// The text that a pipeline may hold.
size_t most_text_ahead(const MemoryBudget& budget);

/// run_ordered() for blocks whose number is not known, and for a caller who asks for each delivery.
class BlockPipeline {
 public:
  /// Works on up to `window` blocks, but reads no further while they hold `most_bytes`, so long rows go one at a time.
  /// A block counts until the delivery after its own is asked for.
  BlockPipeline(ThreadPool& pool, size_t window, size_t most_bytes, NextBlock next);
  /// Waits for the jobs that have started.
  ~BlockPipeline();

  /// Runs the next delivery, or throws in its place. Once it has returned false it must not be called again.
  bool deliver();

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace parquetfs::import
