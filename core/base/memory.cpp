#include "core/base/memory.h"

#include <atomic>
#include <cstdint>
#include <new>

#include "core/base/heap.h"

namespace parquetfs::inline base {
namespace {

std::atomic<int64_t> counted_bytes{0};

/// Threads report in steps, so that small arrays do not make every core fight over one cache line.
class ThreadTally {
 public:
  ~ThreadTally() { report(); }

  void add(int64_t bytes) {
    constexpr int64_t kStep = int64_t{256} * 1024;
    unreported_ += bytes;
    if (unreported_ >= kStep || unreported_ <= -kStep) report();
  }

 private:
  void report() { counted_bytes.fetch_add(std::exchange(unreported_, 0), std::memory_order_relaxed); }

  int64_t unreported_ = 0;
};

thread_local ThreadTally tally;

}  // namespace

size_t bytes_in_arrays() {
  return static_cast<size_t>(std::max<int64_t>(0, counted_bytes.load(std::memory_order_relaxed)));
}

void* allocate_counted(size_t bytes) {
  expect_block(bytes);
  void* memory = ::operator new(bytes + kPadding);
  tally.add(static_cast<int64_t>(bytes));
  return memory;
}

void free_counted(void* memory, size_t bytes) noexcept {
  if (memory == nullptr) return;
  tally.add(-static_cast<int64_t>(bytes));
  ::operator delete(memory);
}

SharedBytes share(Buffer buffer) {
  auto owner = std::make_shared<const Buffer>(std::move(buffer));
  return {view_of(*owner), owner};
}

void Arena::clear() {
  if (blocks_.empty()) return;
  blocks_.erase(blocks_.begin(), blocks_.end() - 1);
  blocks_.back().clear();
}

void Arena::add_block(size_t size) {
  constexpr size_t kFirstBlock = 1024;
  constexpr size_t kLargestBlock = size_t{1} << 20;
  const size_t usual = blocks_.empty() ? kFirstBlock : std::min(kLargestBlock, blocks_.back().capacity() * 2);
  blocks_.emplace_back().reserve(std::max(size, usual));
}

}  // namespace parquetfs::inline base
