#pragma once

#include <fuse_lowlevel.h>

#include <memory>
#include <string>
#include <thread>

#include "core/base/runtime.h"
#include "fs/fuse/filesystem.h"

namespace parquetfs::fs {

/// Serves a filesystem on a folder for as long as it lives. Its workers end only with the process, which must follow.
class Session {
 public:
  /// `on_end` is called, by any number of threads, once the kernel has ended the session.
  Session(Runtime& runtime, Filesystem& filesystem, const std::string& folder, const std::string& options,
          void (*on_end)());
  ~Session();

 private:
  Filesystem& filesystem_;
  fuse_session* session_ = nullptr;
  std::jthread watcher_, maintenance_;
};

}  // namespace parquetfs::fs
