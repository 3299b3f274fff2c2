// What the process inherited, and the programs that it runs for the user.
#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace parquetfs::inline base {

/// Empty if the variable is not set.
std::string environment_variable(const char* name);

/// The first that is not empty.
std::string first_given(std::initializer_list<std::string> choices);

/// The current folder at the first call. A mount calls this before it leaves that folder.
const std::string& starting_folder();

/// A path from the user's settings, made absolute. `~/` is the home folder.
std::string user_path(std::string_view path);

/// A file of settings or secrets, by its user_path(). Empty if there is none that this user may read.
std::optional<std::string> read_user_file(std::string_view path);

/// As far as the system allows.
void raise_open_file_limit();

/// A program that the user's options or profile name, run with no shell, in the starting_folder().
class UserCommand {
 public:
  /// Splits `line` into words at blanks. Quotes and backslashes work as in a shell, and nothing is expanded.
  /// Messages call it `setting`, and show neither its arguments nor its output, which may be secret.
  UserCommand(std::string setting, std::string_view line);

  /// What it prints, given `input` and the further arguments. Its standard error is ours.
  /// Throws Fault::kIo unless it ends with status 0 within `patience`.
  std::string run(const std::stop_token& stop, std::chrono::milliseconds patience,
                  const std::vector<std::string>& more_arguments = {}, std::string_view input = {}) const;

 private:
  [[noreturn]] void fail_because(std::string_view cause) const;

  std::string setting_;
  std::vector<std::string> words_;
};

}  // namespace parquetfs::inline base
