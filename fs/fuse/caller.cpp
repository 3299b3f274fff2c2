#include "fs/fuse/caller.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>

#include "core/base/system.h"

namespace parquetfs::fs {
namespace {

struct KnownProgram {
  std::string_view name;
  SizeUse use;
};

/// A program that is missing here is only slow, and one that is wrongly here may lose rows: `head -n -3` and `wc -c`
/// trust the size. tests/mount/test_sizes.py runs each.
constexpr KnownProgram kKnownPrograms[] = {
    {"cat", SizeUse::kStreams},
    {"cut", SizeUse::kStreams},
    {"grep", SizeUse::kStreams},
    {"jq", SizeUse::kStreams},
    {"md5sum", SizeUse::kStreams},
    {"nl", SizeUse::kStreams},
    {"paste", SizeUse::kStreams},
    {"sha256sum", SizeUse::kStreams},
    {"uniq", SizeUse::kStreams},
    {"awk", SizeUse::kStreamsAndWrites},
    {"gawk", SizeUse::kStreamsAndWrites},
    {"sed", SizeUse::kStreamsAndWrites},
    {"bash", SizeUse::kTests},
    {"dash", SizeUse::kTests},
    {"sh", SizeUse::kTests},
    {"du", SizeUse::kLists},
    {"find", SizeUse::kLists},
    {"ls", SizeUse::kLists},
    {"tree", SizeUse::kLists},
};

constexpr uint64_t signal_bit(int signal) { return uint64_t{1} << (signal - 1); }

/// The kernel turns any other fatal signal into a pending SIGKILL.
constexpr uint64_t kStopSignals =
    signal_bit(SIGINT) | signal_bit(SIGTERM) | signal_bit(SIGHUP) | signal_bit(SIGQUIT) | signal_bit(SIGKILL);

/// If not, /proc is that of another PID namespace, where a caller's number is some other process's.
bool proc_is_ours() {
  std::error_code ignored;
  static const bool ours = std::filesystem::read_symlink("/proc/self", ignored) == std::to_string(getpid());
  return ours;
}

/// Empty if it cannot be read.
std::string read_proc_file(pid_t thread, std::string_view name) {
  return proc_is_ours() ? read_kernel_file(fmt::format("/proc/{}/{}", thread, name)) : "";
}

/// gawk's extensions, such as readfile.so, can do anything with a size. Unlike libraries, they are not named lib*.
bool may_have_extensions(pid_t caller) {
  std::ifstream mappings(fmt::format("/proc/{}/maps", caller));
  for (std::string line; std::getline(mappings, line);) {
    const std::string_view name = std::string_view(line).substr(line.rfind('/') + 1);
    if (name.ends_with(".so") && !name.starts_with("lib") && !name.starts_with("ld-")) return true;
  }
  return !mappings.eof();
}

/// `find -size` and `find -empty` choose files by their size.
bool may_choose_by_size(pid_t caller) {
  std::ifstream words(fmt::format("/proc/{}/cmdline", caller));
  for (std::string word; std::getline(words, word, '\0');) {
    if (word == "-size" || word == "-empty") return true;
  }
  return !words.eof();
}

uint64_t signal_set(std::string_view status, std::string_view label) {
  uint64_t set = 0;
  if (const size_t at = status.find(label); at != std::string_view::npos) {
    std::from_chars(status.data() + at + label.size(), status.data() + status.size(), set, 16);
  }
  return set;
}

std::string program_of(pid_t caller) {
  std::string name = read_proc_file(caller, "comm");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

}  // namespace

SizeUse size_use_of(pid_t caller) {
  const std::string name = program_of(caller);
  const auto* known = std::ranges::find(kKnownPrograms, name, &KnownProgram::name);
  if (known == std::end(kKnownPrograms)) return SizeUse::kTrusts;
  if (name.ends_with("awk") && may_have_extensions(caller)) return SizeUse::kTrusts;
  if (name == "find" && may_choose_by_size(caller)) return SizeUse::kTrusts;
  return known->use;
}

bool reads_large_blocks(pid_t caller) {
  const std::string name = program_of(caller);
  return name == "cat" || name == "grep";
}

bool is_opening_to_read(pid_t caller) {
  // The call is shown only once the thread has gone to sleep, which can be after its request has arrived.
  constexpr int kTries = 1000;
  std::string call = read_proc_file(caller, "syscall");
  for (int tries = 1; tries < kTries && call.starts_with("running"); ++tries) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    call = read_proc_file(caller, "syscall");
  }
  long number = -1;
  uint64_t arguments[3] = {};
  std::istringstream words(call);
  if (!(words >> number >> std::hex >> arguments[0] >> arguments[1] >> arguments[2])) return false;
  const auto only_reads = [](uint64_t flags) { return (flags & (O_ACCMODE | O_TRUNC)) == O_RDONLY; };
#ifdef SYS_open
  if (number == SYS_open && only_reads(arguments[1])) return true;
#endif
  return number == SYS_openat && only_reads(arguments[2]);
}

bool is_leaving(pid_t caller) {
  if (caller == 0) return false;  // In another PID namespace.
  const std::string status = read_proc_file(caller, "status");
  if (status.empty()) return kill(caller, 0) != 0 && errno == ESRCH;
  const uint64_t pending = signal_set(status, "\nSigPnd:\t") | signal_set(status, "\nShdPnd:\t");
  uint64_t stops = pending & ~signal_set(status, "\nSigBlk:\t") & kStopSignals;
  // A program that handles the signal may carry on, and a shell would then take the file for empty.
  if (const uint64_t handled = stops & signal_set(status, "\nSigCgt:\t"); handled != 0) {
    const uint64_t heeded = signal_bit(SIGINT) | (size_use_of(caller) == SizeUse::kTests ? 0 : signal_bit(SIGTERM));
    stops &= ~handled | heeded;
  }
  const bool ended = status.find("\nState:\tZ") != std::string::npos;
  return stops != 0 || ended;
}

bool is_own_thread(pid_t caller) { return tgkill(getpid(), caller, 0) == 0; }

}  // namespace parquetfs::fs
