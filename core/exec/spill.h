#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/base/memory.h"
#include "core/base/runtime.h"
#include "core/base/temp_file.h"

// A step that must see all its input holds what its StepMemory allows, and puts the rest in a SpillFile.

namespace parquetfs::exec {

/// One step's part of `shares::kSteps`, which all the steps and results of a run divide. For one thread at a time.
class StepMemory {
 public:
  explicit StepMemory(Runtime& runtime);
  StepMemory(const StepMemory&) = delete;
  StepMemory& operator=(const StepMemory&) = delete;
  ~StepMemory();

  /// Makes its part `bytes` in all. Changes nothing, and returns false, if the others leave too little for that. It may
  /// always shrink, and always have `shares::kSmallStep`.
  bool try_hold(size_t bytes);
  size_t held() const { return held_; }
  /// For a result that could as well be on disk. Once another step is refused memory, `spill` is run on the thread
  /// pool, perhaps after this has gone. It must not throw.
  void offer_back(std::function<void()> spill);

 private:
  struct Shared;

  void call_in_offers();

  Runtime& runtime_;
  Shared& shared_;
  size_t held_ = 0;
};

/// Some consecutive blocks or bytes of a SpillFile.
struct SpillRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool empty() const { return begin == end; }
};

/// Blocks of bytes in a file that has no name, so that nothing is left however the process ends. Safe from any thread.
class SpillFile {
 public:
  /// The tally, if there is one, must outlive the last append().
  explicit SpillFile(std::string folder, ReadTally* tally = nullptr);
  explicit SpillFile(const IoContext& io) : SpillFile(temp_folder(io.options()), io.tally()) {}

  uint64_t size() const { return size_; }
  SpillRange append(std::string_view block);
  /// Takes the first block off a range that is not empty.
  Buffer take_block(SpillRange& range) const;

  // For bytes that tell by themselves where they end, and so need not be blocks.
  SpillRange append_bytes(std::string_view bytes);
  void read_bytes(uint64_t offset, char* to, size_t size) const;

 private:
  void write_bytes(uint64_t offset, std::string_view bytes) const;
  [[noreturn]] void fail_to(std::string_view action, int error) const;

  std::string folder_;
  ReadTally* tally_;
  FileDescriptor file_;
  std::atomic<uint64_t> size_ = 0;
};

}  // namespace parquetfs::exec
