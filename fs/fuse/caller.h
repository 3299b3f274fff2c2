#pragma once

#include <sys/types.h>

namespace parquetfs::fs {

// What /proc tells of the thread behind a request.

/// What a program does with the size of a file.
enum class SizeUse {
  kTrusts,            ///< Any program that is not known to do otherwise.
  kStreams,           ///< Asks, and then reads to the end whatever the answer was.
  kStreamsAndWrites,  ///< The same, but it can also append to a file or rename it.
  kTests,             ///< A shell: compares it with 0, unless it has opened the file. It can also append to a file.
  kLists,             ///< Shows it, and reads nothing.
};

SizeUse size_use_of(pid_t caller);

/// Whether the program is known to go through a file once, in reads that are large enough to need no page cache.
bool reads_large_blocks(pid_t caller);

/// Whether the thread is seen to wait in an open() that cannot change the file.
bool is_opening_to_read(pid_t caller);

/// Whether the thread is seen to have gone, or to have been sent a signal that asks a program to stop.
bool is_leaving(pid_t caller);

bool is_own_thread(pid_t caller);

}  // namespace parquetfs::fs
