#pragma once

#include <string_view>

// A line of progress at the foot of the terminal that standard error goes to. Safe from any thread.

namespace parquetfs::inline base {

/// Replaces the line by as much of an ASCII text as fits. A background job shows none.
void show_status_line(std::string_view text);
void wipe_status_line();

/// Wipes the line, and keeps it away for as long as it lives. Whatever else writes to standard error must hold one.
class StatusLinePause {
 public:
  StatusLinePause();
  StatusLinePause(const StatusLinePause&) = delete;
  StatusLinePause& operator=(const StatusLinePause&) = delete;
  ~StatusLinePause();
};

}  // namespace parquetfs::inline base
