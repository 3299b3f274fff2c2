#pragma once

#include <cstddef>

// Settings of malloc, which hold for the whole process.

namespace parquetfs::inline base {

/// Makes malloc keep what is freed. Threads in different arenas never wait for each other, but cannot reuse each
/// other's freed memory either. Call it before any thread starts.
void tune_heap(size_t arenas);

/// Makes one fault bring 2 MB, not 4 KB. Call it right after tune_heap.
void use_huge_pages();

/// Faults in the first huge page of the main thread, and then that of the caller. Clearing one takes a tenth of a small
/// query's time, so a thread that has no work yet may do it.
void warm_heap();

/// Extends use_huge_pages, if it was called, to a thread that has just started.
void prepare_thread_heap();

/// Asks for huge pages under a large block, which may lie past the part of the heap that has them anyway.
void advise_huge_pages(const void* block, size_t size);

/// Tells of a block that is about to be allocated. A large one brings huge pages back after ease_heap.
void expect_block(size_t size);

/// Lets the heap grow by small pages, unless a large block was expected since the last call.
void ease_heap();

/// Gives the kernel back all that is free.
void rest_heap();

/// Goes back to huge pages after rest_heap.
void wake_heap();

}  // namespace parquetfs::inline base
