#include "fs/cli/progress.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>
#include <set>

#include "core/base/process.h"
#include "core/base/status_line.h"
#include "core/base/text.h"
#include "core/scan/progress.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::fs {
namespace {

/// Tells the watcher that the command has ended.
constexpr int kWakeSignal = SIGURG;
constexpr timespec kFirstDrawAfter{.tv_sec = 1};
constexpr timespec kRedrawEvery{.tv_nsec = 200'000'000};

bool can_show_progress() { return isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb"; }

/// Puts a command's progress into words. What matters most comes first, since a narrow terminal cuts the line.
class ProgressText {
 public:
  std::string of(const Progress& progress) {
    const double now = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    if (progress.rows_read == 0) rows_since_ = now;
    if (progress.bytes_written == 0) bytes_since_ = now;
    const auto rate = [&](uint64_t amount, double since) {
      return static_cast<uint64_t>(static_cast<double>(amount) / (now - since));
    };
    const auto seconds = static_cast<uint64_t>(now);
    // A sort or a grouping may have much left to do, and "100%" would look like a hang.
    if (progress.share >= 1.0 && progress.bytes_written == 0) {
      return fmt::format("{} read, processing, {} s", views::counted(progress.rows_read, "row"), seconds);
    }
    std::string text;
    if (progress.share) text = fmt::format("{}%", static_cast<int>(std::clamp(*progress.share, 0.0, 1.0) * 100));
    if (progress.bytes_written > 0) {
      views::add_item(text, fmt::format("{} written, {}/s", views::size_text(progress.bytes_written),
                                        views::size_text(rate(progress.bytes_written, bytes_since_))));
    } else if (progress.rows_read > 0) {
      views::add_item(text, fmt::format("{} read, {}/s", views::counted(progress.rows_read, "row"),
                                        views::counted(rate(progress.rows_read, rows_since_), "row")));
    } else {
      views::add_item(text, "reading");
    }
    return fmt::format("{}, {} s", text, seconds);
  }

 private:
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double rows_since_ = 0, bytes_since_ = 0;  ///< When there were last none, in seconds.
};

/// Does what the signal would have done. Returns if that is to stop the process, once it goes on.
void obey_signal(int number) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  std::raise(number);
  pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

/// What a process's descriptor is open on, as /proc spells it: a path, `pipe:[N]` or `socket:[N]`. Empty if the process
/// has ended or is another user's.
std::string opened_as(const std::filesystem::path& process, const char* descriptor) {
  std::error_code hidden;
  return std::filesystem::read_symlink(process / "fd" / descriptor, hidden);
}

/// Follows the standard output from each program of a pipeline to the next. One that cannot be followed may well end
/// on the terminal, where a status line would overwrite rows or a pager's screen.
bool output_ends_in_files() {
  std::multimap<std::string, std::string> output_by_input;
  std::error_code unlisted;
  for (std::filesystem::directory_iterator at("/proc", unlisted), end; at != end; at.increment(unlisted)) {
    if (!whole_number<pid_t>(at->path().filename().native())) continue;
    const std::string input = opened_as(at->path(), "0");
    if (input.starts_with("pipe:")) output_by_input.emplace(input, opened_as(at->path(), "1"));
  }
  std::set<std::string> seen;
  for (std::vector pending{opened_as("/proc/self", "1")}; !pending.empty();) {
    const std::string output = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(output).second) continue;
    const auto [first, last] = output_by_input.equal_range(output);
    for (auto reader = first; reader != last; ++reader) pending.push_back(reader->second);
    struct stat status {};
    const bool is_file = output == "/dev/null" || (stat(output.c_str(), &status) == 0 && S_ISREG(status.st_mode));
    if (first == last && !is_file) return false;
  }
  return true;
}

}  // namespace

Progress progress_of_scan(Runtime& runtime) {
  const auto& scan = runtime.shared<scan::ScanProgress>();
  const uint64_t planned = scan.planned_rows, read = scan.read_rows;
  if (planned == 0 || read > planned) return {.rows_read = read};
  return {static_cast<double>(read) / static_cast<double>(planned), read};
}

sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kWakeSignal);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGTSTP}) {
    if (number == SIGTSTP && !can_show_progress()) continue;
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

std::jthread watch(const sigset_t& signals, MeasureProgress measure, std::function<bool()> is_welcome,
                   std::function<bool()> may_end) {
  return std::jthread([signals, measure = std::move(measure), is_welcome = std::move(is_welcome),
                       may_end = std::move(may_end)](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [self = pthread_self()] { pthread_kill(self, kWakeSignal); });
    ProgressText text;
    std::optional<bool> draws;
    while (!stop.stop_requested()) {
      const timespec* wait = !draws.has_value() ? &kFirstDrawAfter : *draws ? &kRedrawEvery : nullptr;
      const int number = sigtimedwait(&signals, nullptr, wait);
      if (number < 0 && errno == EAGAIN) {
        if (!draws.has_value()) draws = can_show_progress() && is_welcome();
        if (*draws) show_status_line(text.of(measure()));
      } else if (number > 0 && number != kWakeSignal) {
        wipe_status_line();
        if (number == SIGTSTP || may_end()) obey_signal(number);
      }
    }
    wipe_status_line();
  });
}

OutputWatcher::OutputWatcher(MeasureProgress measure) {
  if (!can_show_progress() || isatty(STDOUT_FILENO) != 0) return;
  signals_ = block_signals();
  thread_ = watch(signals_, std::move(measure), output_ends_in_files, [] { return true; });
}

void OutputWatcher::end() {
  if (!thread_.joinable()) return;
  thread_ = {};
  pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
}

}  // namespace parquetfs::fs
