// `parquetfs why`: asks the processes of mounts for the reasons that an errno leaves out.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <future>
#include <optional>
#include <thread>

#include "core/base/process.h"
#include "core/base/system.h"
#include "fs/cli/command.h"
#include "fs/fuse/findings.h"
#include "fs/fuse/mount_point.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::fs {
namespace {

using views::one_line;

constexpr std::chrono::seconds kWaitInSilence{3};

struct MountedPath {
  std::string mount;
  std::string path;  ///< From the mount's root.
};

/// Follows links and `..` as the kernel does, but looks up no name in a mount, where that would be one more failure.
std::optional<MountedPath> locate(const std::string& typed, const std::vector<std::string>& mounts) {
  namespace files = std::filesystem;
  const files::path whole = typed.starts_with('/') ? files::path(typed) : files::current_path() / typed;
  std::deque<files::path> ahead(whole.begin(), whole.end());
  files::path reached;
  const auto find_mount = [&] {
    return std::ranges::find_if(mounts, [&](const std::string& mount) { return is_within(reached, mount); });
  };
  for (int links_left = 40; !ahead.empty() && links_left > 0;) {
    const files::path name = std::move(ahead.front());
    ahead.pop_front();
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      if (access(reached.c_str(), X_OK) != 0) break;
      reached = reached.parent_path();
      continue;
    }
    reached /= name;
    if (std::error_code ignored; find_mount() == mounts.end() && files::is_symlink(reached, ignored)) {
      const files::path target = files::read_symlink(reached);
      ahead.insert(ahead.begin(), target.begin(), target.end());
      reached = reached.parent_path();
      --links_left;
    }
  }
  const auto mount = find_mount();
  if (mount == mounts.end()) return std::nullopt;
  return MountedPath{*mount, reached.string().erase(0, mount->size() + 1)};
}

/// Throws Fault::kDenied for a mount that is closed to this user, and Fault::kStale for a dead one.
Finding ask(const std::string& mount, unsigned question, const std::string& path = {}) {
  FindingBytes bytes = encode_finding({.path = path});
  const FileDescriptor root(open(mount.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC | kOpenToAsk));
  if (root.is_open() && ioctl(root.number(), question, bytes.data()) == 0)
    return decode_finding({bytes.data(), bytes.size()});
  const int error = errno;
  if (error == ENOTCONN || error == ECONNABORTED) fail(Fault::kStale, "{}", dead_mount_advice(mount));
  if (error == EACCES) {
    fail(Fault::kDenied,
         "the mount on {} is closed to you: only the user who mounted can read it, unless it has "
         "--allow-other and a local source that you can read",
         one_line(mount));
  }
  if (error == ENOTTY || error == ENOSYS) {
    refused("the mount on {} was made by a parquetfs that cannot be asked; read its .meta/errors.log", one_line(mount));
  }
  system_failure("cannot ask the mount on " + one_line(mount), error);
}

/// On a thread that nothing waits for, since a mount may hang.
std::future<Finding> ask_aside(const std::string& mount, unsigned question, const std::string& path = {}) {
  std::packaged_task<Finding()> task([=] { return ask(mount, question, path); });
  std::future<Finding> answer = task.get_future();
  std::thread(std::move(task)).detach();
  return answer;
}

void warn(const std::string& message) { std::fprintf(stderr, "parquetfs: %s\n", message.c_str()); }

/// "5 minutes ago", or nothing for what has just happened.
std::string age_text(int64_t time_ns) {
  const auto age = std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(time_ns);
  const int64_t minutes = std::chrono::floor<std::chrono::minutes>(age).count();
  if (minutes < 1) return "";
  const bool in_hours = minutes >= 120;
  return views::counted(static_cast<uint64_t>(in_hours ? minutes / 60 : minutes), in_hours ? "hour" : "minute") +
         " ago";
}

std::string finding_text(const std::string& path, const Finding& finding) {
  std::string text = one_line(path);
  text += !finding.reason.empty() ? ": " + finding.reason : finding.notes.empty() ? " is fine" : " can be read";
  for (const std::string& note : finding.notes) text += "\nnote: " + note;
  return text + "\n";
}

[[noreturn]] void conclude(const std::string& text, bool has_failed) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) system_failure("cannot write the output");
  std::_Exit(has_failed ? kExitFailed : kExitDone);
}

[[noreturn]] void refuse_unmounted(const std::string& typed, const std::vector<std::string>& mounts) {
  std::string list;
  for (const std::string& mount : mounts) views::add_item(list, one_line(mount));
  refused("{} is not in a parquetfs mount; {}", one_line(typed),
          mounts.empty() ? "nothing is mounted" : "tables are mounted on " + list);
}

[[noreturn]] void explain_path(const std::string& typed, const std::vector<std::string>& mounts) {
  const std::optional<MountedPath> found = locate(typed, mounts);
  if (!found) refuse_unmounted(typed, mounts);
  Finding finding, latest;
  try {
    std::future<Finding> answer = ask_aside(found->mount, kAskOfPath, found->path.substr(0, PATH_MAX));
    if (answer.wait_for(kWaitInSilence) == std::future_status::timeout && isatty(STDERR_FILENO) != 0)
      warn("waiting for the mount, which reads a whole view to look for damage; Ctrl-C stops it");
    finding = answer.get();
    if (finding.reason.empty()) latest = ask(found->mount, kAskForLatest);
  } catch (const Error& error) {
    if (error.fault() != Fault::kDenied && error.fault() != Fault::kStale) throw;
    finding.reason = error.what();
  }
  // The kernel has rules of its own, such as for a name that is too long, or a slash after a file.
  if (finding.reason.empty() && access(typed.c_str(), R_OK) != 0)
    finding.reason = std::generic_category().message(errno);
  std::string text = finding_text(typed, finding);
  if (finding.reason.empty() && !latest.reason.empty() && latest.path == found->path)
    text += fmt::format("It failed {}: {}\n", first_given({age_text(latest.time_ns), "just now"}), latest.reason);
  conclude(text, !finding.reason.empty());
}

[[noreturn]] void explain_latest(const std::vector<std::string>& mounts) {
  if (mounts.empty()) refused("nothing is mounted, so there is no failure to explain");
  std::vector<std::future<Finding>> answers;
  answers.reserve(mounts.size());
  for (const std::string& mount : mounts) answers.push_back(ask_aside(mount, kAskForLatest));
  const auto deadline = std::chrono::steady_clock::now() + kWaitInSilence;
  Finding latest;
  std::string asked;
  for (size_t i = 0; i < mounts.size(); ++i) {
    try {
      if (answers[i].wait_until(deadline) == std::future_status::timeout)
        refused("the mount on {} does not answer", one_line(mounts[i]));
      Finding finding = answers[i].get();
      views::add_item(asked, one_line(mounts[i]));
      finding.path = finding.path.empty() ? mounts[i] : mounts[i] + "/" + finding.path;
      if (!finding.is_empty() && finding.time_ns > latest.time_ns) latest = std::move(finding);
    } catch (const Error& error) {
      if (error.fault() != Fault::kDenied) warn(error.what());
    }
  }
  if (asked.empty()) refused("no mount that you can read has answered");
  if (latest.is_empty()) conclude(fmt::format("Nothing has failed for you in {}\n", asked), false);
  const std::string age = age_text(latest.time_ns);
  conclude(finding_text(latest.path, latest) + (age.empty() ? "" : "That was " + age + ".\n"), !latest.reason.empty());
}

}  // namespace

void run_why(const Command& command) {
  try {
    if (command.has_target) explain_path(command.target, parquetfs_mounts());
    explain_latest(parquetfs_mounts());
  } catch (const std::exception& error) {
    // Status 1 is an answer, so having none takes the other.
    fail(Fault::kUsage, "{}", error.what());
  }
}

}  // namespace parquetfs::fs
