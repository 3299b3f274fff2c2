#include "core/base/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <latch>
#include <mutex>
#include <semaphore>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace parquetfs::inline base {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
/// Larger blocks get mappings of their own. malloc accepts no higher threshold.
constexpr size_t kLargestHeapBlock = size_t{32} << 20;
constexpr size_t kMostArenas = 64;

size_t arena_count = 1;
std::atomic<int> arenas_to_prepare{0};
/// An arena starts with up to this much in small pages, which lasts until warm_heap() has had its turn.
constexpr size_t kSmallStart = size_t{64} << 10;
char* main_huge_page = nullptr;
thread_local char* first_huge_page = nullptr;
/// Never used or freed: each fills an arena up to its small start.
std::array<void* volatile, kMostArenas> arena_fillers;

std::atomic<bool> has_seen_large_block = false;
std::mutex switching_pages;
bool is_eased = false;

void allow_huge_pages(bool allow) { prctl(PR_SET_THP_DISABLE, allow ? 0 : 1, 0, 0, 0); }

size_t bytes_to_huge_page(const void* address) { return (0 - reinterpret_cast<uintptr_t>(address)) % kHugePage; }

/// The advice outlasts the block, and so holds for whatever malloc puts there next.
char* allocate_advised() {
  constexpr size_t kSize = kLargestHeapBlock - kHugePage;
  auto* block = static_cast<char*>(std::malloc(kSize));
  if (block != nullptr) madvise(block + bytes_to_huge_page(block), kSize - kHugePage, MADV_HUGEPAGE);
  return block;
}

void keep_freed_memory(bool keep) {
  mallopt(M_TRIM_THRESHOLD, keep ? 128 << 20 : 0);
  mallopt(M_TOP_PAD, keep ? 1 << 20 : 0);
}

/// malloc_trim leaves the top of every arena but the first, which shrinks only when a large block is freed there.
/// New threads get the arenas that have no thread, and then each arena in turn, so twice as many visit them all.
void shrink_other_arenas() {
  keep_freed_memory(false);
  std::latch all_started(1);
  std::binary_semaphore visited(0);
  std::vector<std::jthread> visitors;
  visitors.reserve(2 * arena_count);
  try {
    while (visitors.size() < 2 * arena_count) {
      visitors.emplace_back([&] {
        void* volatile block = std::malloc(kHugePage / 16);
        std::free(block);
        visited.release();
        all_started.wait();
      });
      visited.acquire();
    }
  } catch (const std::system_error&) {
    // At the system's limit of threads, some memory stays until the next rest.
  }
  all_started.count_down();
  visitors.clear();
  keep_freed_memory(true);
}

}  // namespace

/// A scan frees and allocates buffers of megabytes all the time. Left alone, malloc hands each back to the kernel and
/// faults it in again.
void tune_heap(size_t arenas) {
  arena_count = std::clamp<size_t>(arenas, 1, kMostArenas);
  mallopt(M_ARENA_MAX, static_cast<int>(arena_count));
  mallopt(M_MMAP_THRESHOLD, kLargestHeapBlock);
  keep_freed_memory(true);
}

void use_huge_pages() {
  arenas_to_prepare = static_cast<int>(arena_count);
  prepare_thread_heap();
  main_huge_page = first_huge_page;
}

void warm_heap() {
  for (char* page : {main_huge_page, first_huge_page}) {
    if (page != nullptr) madvise(page, 1, MADV_POPULATE_WRITE);
  }
}

void prepare_thread_heap() {
  if (arenas_to_prepare <= 0) return;
  const int arena = --arenas_to_prepare;
  if (arena < 0) return;
  char* first = allocate_advised();
  std::free(allocate_advised());
  const size_t gap = bytes_to_huge_page(first);
  first_huge_page = first + gap;
  std::free(first);
  arena_fillers[static_cast<size_t>(arena)] = std::malloc(gap - std::min(gap, kSmallStart));
}

void advise_huge_pages(const void* block, size_t size) {
  if (size < kHugePage) return;
  const auto start = reinterpret_cast<uintptr_t>(block);
  const size_t into_page = start % static_cast<size_t>(getpagesize());
  madvise(reinterpret_cast<void*>(start - into_page), into_page + size, MADV_HUGEPAGE);
}

void expect_block(size_t size) {
  constexpr size_t kLargeBlock = size_t{256} << 10;
  if (size < kLargeBlock || has_seen_large_block.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock(switching_pages);
  has_seen_large_block = true;
  if (std::exchange(is_eased, false)) allow_huge_pages(true);
}

void ease_heap() {
  const std::scoped_lock lock(switching_pages);
  if (has_seen_large_block.exchange(false)) return;
  is_eased = true;
  allow_huge_pages(false);
}

void rest_heap() {
  // Or the kernel would fill the holes again, to make huge pages of what is left.
  allow_huge_pages(false);
  malloc_trim(0);
  if (arena_count > 1) shrink_other_arenas();
}

void wake_heap() {
  allow_huge_pages(true);
  std::free(allocate_advised());
}

}  // namespace parquetfs::inline base
