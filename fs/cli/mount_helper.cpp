#include "fs/cli/mount_helper.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "fs/cli/command.h"

namespace parquetfs::fs {
namespace {

std::string_view name_of_option(std::string_view option) { return option.substr(0, option.find('=')); }

/// A note for some other program, such as x-systemd.automount or X-mount.mkdir.
bool is_annotation(std::string_view option) { return option.starts_with("x-") || option.starts_with("X-"); }

/// A mount is always read-only, with no devices or programs, so none of these can change anything.
bool is_for_mount_itself(std::string_view option) {
  static constexpr auto kWords =
      std::to_array<std::string_view>({"", "defaults", "ro", "rw", "_netdev", "comment", "nofail", "async", "sync",
                                       "dirsync", "silent", "loud", "default_permissions"});
  static constexpr auto kWordsThatTakeNo =
      std::to_array<std::string_view>({"auto", "user", "users", "owner", "group", "dev", "suid", "exec", "atime",
                                       "diratime", "relatime", "strictatime", "lazytime", "iversion", "mand"});
  const std::string_view name = name_of_option(option);
  return is_annotation(option) || std::ranges::count(kWords, name) > 0 ||
         std::ranges::count(kWordsThatTakeNo, name.substr(name.starts_with("no") ? 2 : 0)) > 0;
}

bool looks_like_option(std::string_view text) {
  return is_annotation(text) || name_of_option(text) == "sigv4" ||
         name_of_option(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz-_") == std::string_view::npos;
}

std::vector<std::string> split_options(std::string_view list) {
  std::vector<std::string> options;
  for (size_t start = 0; start <= list.size();) {
    const std::string_view piece = list.substr(start, list.find(',', start) - start);
    if (options.empty() || looks_like_option(piece)) {
      options.emplace_back(piece);
    } else {
      options.back().append(",").append(piece);
    }
    start += piece.size() + 1;
  }
  return options;
}

void append_long_options(std::string_view list, std::vector<std::string>& arguments) {
  for (std::string& option : split_options(list)) {
    if (is_for_mount_itself(option)) continue;
    if (option == "remount") fail(Fault::kUsage, "a mount's options cannot change: unmount it, then mount it again");
    std::replace(option.begin(), std::ranges::find(option, '='), '_', '-');
    arguments.push_back("--" + option);
  }
}

}  // namespace

std::vector<std::string> expand_fstab_options(const std::vector<std::string>& arguments) {
  std::vector<std::string> expanded;
  auto next = arguments.begin();
  for (; next != arguments.end() && *next != "--"; ++next) {
    if (*next == "-o") {
      if (++next == arguments.end()) fail(Fault::kUsage, "-o needs a list of options, such as -o threads=4");
      append_long_options(*next, expanded);
    } else if (next->starts_with("-o")) {
      append_long_options(std::string_view(*next).substr(2), expanded);
    } else {
      expanded.push_back(*next);
    }
  }
  expanded.insert(expanded.end(), next, arguments.end());
  return expanded;
}

namespace {

[[noreturn]] void fail_with_helper_usage() {
  fail(Fault::kUsage, "usage: mount.parquetfs SOURCE DIR [-sfnv] [-o OPTIONS]");
}

bool is_helper_flags(std::string_view word) {
  return word.starts_with('-') && word.find_first_not_of("sfnv", 1) == std::string_view::npos;
}

}  // namespace

bool is_mount_helper(std::string_view program) { return program.substr(program.rfind('/') + 1).starts_with("mount."); }

void run_mount_helper(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) fail_with_helper_usage();
  std::vector<std::string> words = {"mount"};
  std::string flags;
  for (auto next = arguments.begin() + 2; next != arguments.end(); ++next) {
    const std::string& word = *next;
    if (is_helper_flags(word)) {
      flags += word;
    } else if ((word == "-o" || word == "-t") && ++next != arguments.end()) {
      if (word == "-o") words.insert(words.end(), {word, *next});
    } else {
      fail_with_helper_usage();
    }
  }
  // -n and -v ask nothing of us: there is no mtab to write, and nothing more to say.
  const bool sloppy = flags.find('s') != std::string::npos;
  const bool fake = flags.find('f') != std::string::npos;
  if (sloppy) words.emplace_back("--sloppy");
  words.insert(words.end(), {"--", arguments[0], arguments[1]});
  Command command = parse_command_line(words);
  command.is_quiet = true;
  if (!fake) run_command(command);
}

}  // namespace parquetfs::fs
