#pragma once

#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>
#include <thread>

#include "core/base/runtime.h"

// The progress of a long command, as a status line. One thread draws it, and also takes the signals that end or stop
// the process, so that it can wipe the line first, whatever the other threads wait for.

namespace parquetfs::fs {

struct Progress {
  std::optional<double> share;  ///< From 0 to 1.
  uint64_t rows_read = 0;
  uint64_t bytes_written = 0;  ///< Shown in place of the rows, once there are any.
};

/// Called on the watcher's thread.
using MeasureProgress = std::function<Progress()>;

Progress progress_of_scan(Runtime& runtime);

/// Keeps the signals for the watcher, apart from those that nohup or a shell has turned off. Call it before any thread
/// starts.
sigset_t block_signals();

/// Starts the watcher. It draws after a second, if standard error is a terminal and `is_welcome` then agrees. A signal
/// ends the process if `may_end` agrees.
std::jthread watch(const sigset_t& signals, MeasureProgress measure, std::function<bool()> is_welcome,
                   std::function<bool()> may_end);

/// A watcher for a command that prints its result. It starts no thread if standard error is no terminal or standard
/// output is one, and shows nothing if the output reaches a terminal through a pipeline. Make it before any thread
/// starts.
class OutputWatcher {
 public:
  explicit OutputWatcher(MeasureProgress measure);
  OutputWatcher(const OutputWatcher&) = delete;
  OutputWatcher& operator=(const OutputWatcher&) = delete;
  ~OutputWatcher() { end(); }

  /// Wipes the line, and gives the signals back to the calling thread.
  void end();

 private:
  sigset_t signals_{};
  std::jthread thread_;
};

}  // namespace parquetfs::fs
