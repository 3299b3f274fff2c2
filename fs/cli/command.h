#pragma once

#include <string>
#include <vector>

#include "core/base/log.h"
#include "core/base/runtime.h"
#include "fs/fuse/mount_point.h"
#include "views/tree/tree.h"
#include "views/write/write_options.h"

namespace parquetfs::fs {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

/// What a command line asks for.
struct Command {
  void (*run)(const Command&) = nullptr;
  std::vector<std::string> sources;
  std::string target;  ///< The mount point, the path inside the tree, or DEST.
  bool has_target = false;
  ReadOptions read;
  views::WriteOptions write;
  LogTarget log;
  Sizes sizes = Sizes::kLazy;
  views::Listed listed = views::Listed::kAll;
  bool foreground = false;
  bool allow_other = false;
  bool is_quiet = false;  ///< As mount(8) is, even on a terminal.
};

/// Throws Fault::kUsage. `--help` and `--version` are printed, and end the process.
Command parse_command_line(const std::vector<std::string>& arguments);

/// Reads the keys first: `--keys` may name a pipe, which a mount closes as it goes into the background.
void run_command(const Command& command);

// Each command throws Error, and may end the process rather than take its threads and caches apart.
void run_cat(const Command& command);
void run_ls(const Command& command);
void run_mount(const Command& command);
void run_unmount(const Command& command);
void run_why(const Command& command);
void run_write(const Command& command);

struct OptionSpec {
  std::string name;   ///< With its dashes.
  std::string value;  ///< As the help shows it: `FILE`, `lazy|exact`. Empty for a flag.
};

struct CommandSpec {
  std::string name;
  std::vector<OptionSpec> options;
};

/// What parse_command_line() takes, read from its own definitions.
std::vector<CommandSpec> describe_commands();

/// `parquetfs complete WORDS...`, for the scripts in packaging/completions. The words are those after the program's
/// name, unquoted, and the last is the one to complete. Prints `files` if the shell should offer file names, or else
/// `words` and then a word to a line, with a tab after one that is finished. Says nothing on failure or after 2
/// seconds.
[[noreturn]] void run_complete(std::vector<std::string> words);

}  // namespace parquetfs::fs
