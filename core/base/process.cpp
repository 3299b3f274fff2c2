#include "core/base/process.h"

#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "core/base/parallel.h"
#include "core/base/scope_exit.h"
#include "core/base/status_line.h"
#include "core/base/system.h"

namespace parquetfs::inline base {
namespace {

constexpr size_t kLargestUserText = size_t{16} << 20;

/// A mount that fstab starts has no HOME.
std::string home_folder() {
  if (std::string home = environment_variable("HOME"); !home.empty()) return home;
  passwd entry{}, *user = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &user);
  return user != nullptr ? user->pw_dir : "";
}

std::string read_to_end(const FileDescriptor& file, std::string_view name) {
  std::string text;
  std::array<char, 4096> block{};
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.number(), block.data(), block.size()))) {
    if (count < 0) system_failure(name);
    text.append(block.data(), static_cast<size_t>(count));
    if (text.size() > kLargestUserText) past_limit("{}: it is past the limit of {} MiB", name, kLargestUserText >> 20);
  }
  return text;
}

/// Empty if a quote is left open.
std::optional<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  char quote = 0;
  bool in_word = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const bool is_blank = quote == 0 && (c == ' ' || c == '\t' || c == '\n');
    if (!std::exchange(in_word, !is_blank) && in_word) words.emplace_back();
    if (is_blank) continue;
    const char next = i + 1 < line.size() ? line[i + 1] : '\0';
    if (c == '\\' && next != 0 && (quote == 0 || (quote == '"' && (next == '"' || next == '\\')))) {
      words.back() += line[++i];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return quote == 0 ? std::optional(std::move(words)) : std::nullopt;
}

/// Unlike a pipe, it cannot fill up, and a child that outlives the command cannot keep us waiting on it.
FileDescriptor memory_file(std::string_view bytes) {
  FileDescriptor file(memfd_create("command", MFD_CLOEXEC));
  if (!file.is_open() || pwrite(file.number(), bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size())) {
    system_failure("cannot run a command");
  }
  return file;
}

/// Returns an errno. The child gets none of our descriptors, and none of the signals that we ignore or block.
int start_child(pid_t& child, const std::vector<std::string>& words, int input, int output) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.data()); });
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const ScopeExit tidy([&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  });
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  // A mount may outlive that folder.
  if (access(starting_folder().c_str(), X_OK) == 0) {
    posix_spawn_file_actions_addchdir_np(&actions, starting_folder().c_str());
  }
  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the child's status would be thrown away.
  return posix_spawnp(&child, arguments.front(), &actions, &attributes, arguments.data(), environ);
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets a variable.
  return value != nullptr ? value : "";
}

std::string first_given(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if_not(choices, &std::string::empty);
  return found != choices.end() ? *found : "";
}

const std::string& starting_folder() {
  std::error_code removed;
  static const std::string folder = std::filesystem::current_path(removed);
  return folder;
}

std::string user_path(std::string_view path) {
  if (path.starts_with("~/")) return home_folder().append(path.substr(1));
  return std::filesystem::path(starting_folder()) / path;
}

std::optional<std::string> read_user_file(std::string_view path) {
  const std::string whole = user_path(path);
  const FileDescriptor file(open(whole.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open() && errno != ENOENT && errno != ENOTDIR && errno != EACCES) system_failure(whole);
  struct stat status {};
  if (!file.is_open() || (fstat(file.number(), &status) == 0 && S_ISDIR(status.st_mode))) return std::nullopt;
  return read_to_end(file, whole);
}

/// The soft limit is low only for the sake of select(), which nothing here calls.
void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

UserCommand::UserCommand(std::string setting, std::string_view line) : setting_(std::move(setting)) {
  std::optional<std::vector<std::string>> words = split_words(line);
  if (!words || words->empty()) fail(Fault::kUsage, "{} {}", setting_, words ? "is blank" : "leaves a quote open");
  words_ = *std::move(words);
}

std::string UserCommand::run(const std::stop_token& stop, std::chrono::milliseconds patience,
                             const std::vector<std::string>& more_arguments, std::string_view input) const {
  std::vector<std::string> words = words_;
  words.insert(words.end(), more_arguments.begin(), more_arguments.end());
  const FileDescriptor given = memory_file(input), printed = memory_file({});
  const StatusLinePause pause;  // The program may ask for a passphrase.
  pid_t child = 0;
  if (const int error = start_child(child, words, given.number(), printed.number())) {
    // The word is not repeated, since it may be a token that was given in place of its command.
    fail(Fault::kIo, "{}: its program cannot be run: {}", setting_, std::generic_category().message(error));
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const bool prints_too_much = lseek(printed.number(), 0, SEEK_CUR) > static_cast<off_t>(kLargestUserText);
    if (stop.stop_requested() || prints_too_much || std::chrono::steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
      check_stop(stop);
      fail_because(prints_too_much ? "prints too much" : "did not end within --timeout");
    }
    sleep_for(std::chrono::milliseconds(2), stop);
  }
  if (WIFSIGNALED(status)) fail_because(fmt::format("was ended by signal {}", WTERMSIG(status)));
  if (WEXITSTATUS(status) != 0) fail_because(fmt::format("failed with status {}", WEXITSTATUS(status)));
  lseek(printed.number(), 0, SEEK_SET);
  return read_to_end(printed, "the output of " + setting_);
}

void UserCommand::fail_because(std::string_view cause) const {
  fail(Fault::kIo, "{}: '{}' {}", setting_, words_.front(), cause);
}

}  // namespace parquetfs::inline base
