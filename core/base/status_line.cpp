#include "core/base/status_line.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "core/base/mutex.h"

namespace parquetfs::inline base {
namespace {

struct StatusLine {
  Mutex mutex;
  bool is_shown GUARDED_BY(mutex) = false;
  size_t pauses GUARDED_BY(mutex) = 0;
};

constinit StatusLine the_status_line;

/// The cursor's line is then another program's, most often the shell's prompt.
bool is_background_job() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

/// A line that wraps cannot be wiped, so there must be room for the terminal to echo `^C`.
size_t status_line_width() {
  constexpr size_t kUsualWidth = 80, kSpare = 3;
  winsize size{};
  const size_t width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualWidth;
  return width > kSpare ? width - kSpare : 0;
}

}  // namespace

void show_status_line(std::string_view text) {
  const Lock lock(the_status_line.mutex);
  the_status_line.is_shown = the_status_line.pauses == 0 && !is_background_job();
  if (the_status_line.is_shown) {
    std::fputs(fmt::format("\r{}\033[K", text.substr(0, status_line_width())).c_str(), stderr);
  }
}

void wipe_status_line() { const StatusLinePause moment; }

StatusLinePause::StatusLinePause() {
  const Lock lock(the_status_line.mutex);
  ++the_status_line.pauses;
  if (std::exchange(the_status_line.is_shown, false) && !is_background_job()) std::fputs("\r\033[K", stderr);
}

StatusLinePause::~StatusLinePause() {
  const Lock lock(the_status_line.mutex);
  --the_status_line.pauses;
}

}  // namespace parquetfs::inline base
