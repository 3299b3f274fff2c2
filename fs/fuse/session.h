#pragma once

#include <fuse3/fuse_lowlevel.h>

namespace parquetfs::fs {

/// Starts answering a session's requests, for the rest of the process. A request that waits for a scan holds a thread,
/// so there is always one more for its INTERRUPT or FLUSH. `on_end` is called, by any number of threads, once the
/// kernel has ended the session.
///
/// libfuse's own loop takes a megabyte from malloc for each thread. It uses one page of that, but what it takes is
/// mostly freed buffers that are resident, so a crowd of readers would double the size of the process.
void start_workers(fuse_session* session, void (*on_end)());

}  // namespace parquetfs::fs
