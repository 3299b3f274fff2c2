// The life of a mount, from its checks to its removal.

#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "core/base/cores.h"
#include "core/base/heap.h"
#include "core/base/process.h"
#include "core/base/system.h"
#include "core/table/catalog/source_names.h"
#include "fs/cli/command.h"
#include "fs/fuse/filesystem.h"
#include "fs/fuse/mount_point.h"
#include "fs/fuse/session.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::fs {
namespace {

/// The background half of a process. Until it is ready it still has the terminal, so it can fail like any command.
class Daemon {
 public:
  /// Forks, so it must come before any thread. Only the child returns. The parent ends with status 0 at
  /// report_ready(), or with the child's status if that ends first.
  Daemon();

  /// Lets go of the terminal, the standard streams and the current folder.
  void report_ready() const;

 private:
  int null_device_ = -1;
};

constexpr int kReadyPipe = STDERR_FILENO + 1;

/// Also fills any standard stream that was closed, so that no real file takes its number and is later replaced.
int open_null_device() {
  int descriptor = 0;
  while (descriptor <= STDERR_FILENO) {
    descriptor = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (descriptor < 0) system_failure("/dev/null");
  }
  return descriptor;
}

[[noreturn]] void wait_for_daemon(pid_t child, int ready_pipe) {
  char ready = 0;
  if (read(ready_pipe, &ready, 1) == 1) std::_Exit(kExitDone);
  int status = 0;
  if (waitpid(child, &status, 0) < 0) system_failure("the mount's process was lost");
  if (WIFSIGNALED(status)) refused("the mount's process was ended by signal {}", WTERMSIG(status));
  std::_Exit(WEXITSTATUS(status));
}

Daemon::Daemon() {
  close(open_null_device());
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the child's status would be thrown away.
  int ends[2];
  if (pipe(ends) != 0) system_failure("cannot make a pipe");
  const pid_t child = fork();
  if (child < 0) system_failure("cannot start the mount's process");
  if (child > 0) {
    close(ends[1]);
    wait_for_daemon(child, ends[0]);
  }
  // An inherited pipe or lock would be held for as long as the mount lasts.
  dup2(ends[1], kReadyPipe);
  closefrom(kReadyPipe + 1);
  fcntl(kReadyPipe, F_SETFD, FD_CLOEXEC);
  null_device_ = open_null_device();
}

void Daemon::report_ready() const {
  setsid();
  if (chdir("/") != 0) system_failure("/");
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null_device_, stream);
  close(null_device_);
  if (::write(kReadyPipe, "", 1) != 1) system_failure("the mount command did not wait");
  close(kReadyPipe);
}

/// Posted by a signal, or when the kernel ends the session.
sem_t time_to_leave;

void leave_on_signals() {
  sem_init(&time_to_leave, 0, 0);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    // nohup has the last word.
    if (signal == SIGHUP && std::signal(signal, SIG_IGN) == SIG_IGN) continue;
    std::signal(signal, [](int /*signal*/) { sem_post(&time_to_leave); });
  }
}

std::string kernel_options(const Command& command) {
  std::string options = command.allow_other ? "allow_other,default_permissions," : "";
  options += "ro,noexec,subtype=parquetfs,fsname=";
  for (const char c : real_path(table::shown_source(command.sources.front()))) {
    if (c == ',' || c == '\\') options += '\\';
    options += c;
  }
  return options;
}

/// With many readers at once, each arena grows to a peak of its own, so a mount affords fewer than one a thread.
size_t arenas_for(const ReadOptions& options) {
  constexpr size_t kMountBudgetPerArena = size_t{128} << 20;
  return std::min(std::min(options.threads, usable_cores()) / 2, options.memory / kMountBudgetPerArena);
}

/// The mount point as it was typed, unless that starts from the folder that the mount covers.
std::string typed_folder(const Command& command, const std::string& folder) {
  if (starting_folder() == folder) return folder;
  std::string typed = command.target;
  while (typed.ends_with('/')) typed.pop_back();
  return typed.starts_with('-') || typed.starts_with('~') ? "./" + typed : typed;
}

bool is_table_at(views::Tree& tree, const std::string& folder) {
  try {
    tree.resolve(folder + "/@head~1");
    return true;
  } catch (const Error& error) {
    if (error.fault() != Fault::kNotFound) throw;
    return false;
  }
}

/// The first table, as "" or "/a/b". It is only for an example, so the search is short and ends at any failure.
std::optional<std::string> find_example_table(views::Tree& tree) {
  constexpr size_t kFoldersTried = 6;
  std::vector<std::string> ahead = {""};
  try {
    for (size_t tried = 0; tried < kFoldersTried && !ahead.empty(); ++tried) {
      std::string folder = std::move(ahead.back());
      ahead.pop_back();
      if (is_table_at(tree, folder)) return folder;
      const std::vector<views::ListedName> names = tree.list(folder);
      for (size_t i = std::min(names.size(), kFoldersTried); i-- > 0;) ahead.push_back(folder + "/" + names[i].name);
    }
  } catch (const Error& error) {
    log(LogLevel::kWarning, error.what());
  }
  return std::nullopt;
}

std::string what_to_try(views::Tree& tree, const std::string& folder) {
  const auto word = [&](const std::string& path) { return views::shell_word(folder + path, "~"); };
  std::string commands = fmt::format("`ls {}`, to find a table", word(""));
  if (const std::optional<std::string> table = find_example_table(tree)) {
    commands = fmt::format("`ls {}`, `cat {}` or `cat {}`", word(""), word(*table + "/@head~5/@all.table"),
                           word(*table + "/@help.txt"));
  }
  return fmt::format("Try {}.\nIf a path fails, `parquetfs why` gives the reason.\n", commands);
}

}  // namespace

void run_mount(const Command& command) {
  const std::string folder = real_path(command.target);
  check_mount_point(folder, command.sources);
  starting_folder();
  std::optional<Daemon> daemon;
  if (!command.foreground) daemon.emplace();
  configure_log({.level = command.log.level, .file = command.log.file, .syslog = daemon.has_value()});

  Runtime runtime(table::options_for(command.sources, command.read));
  tune_heap(arenas_for(runtime.options()));
  use_huge_pages();
  raise_open_file_limit();
  views::Tree tree(runtime, command.sources);
  tree.check_source();
  if (command.allow_other) tree.follow_permissions();
  Filesystem filesystem(tree, command.sizes, command.listed, command.allow_other);
  const bool is_watched = !command.is_quiet && isatty(STDOUT_FILENO) != 0;
  const std::string hint = is_watched ? what_to_try(tree, typed_folder(command, folder)) : "";
  leave_on_signals();
  {
    const Session session(runtime, filesystem, folder, kernel_options(command), [] { sem_post(&time_to_leave); });
    log(LogLevel::kInfo, fmt::format("mounted {} on {}", table::shown_source(command.sources.front()), folder));
    if (is_watched) dprintf(STDOUT_FILENO, "%s", hint.c_str());
    if (daemon) daemon->report_ready();
    while (sem_wait(&time_to_leave) != 0) continue;
  }
  log(LogLevel::kInfo, "unmounted " + folder);
  std::_Exit(kExitDone);
}

void run_unmount(const Command& command) { unmount(real_path(command.target)); }

}  // namespace parquetfs::fs
