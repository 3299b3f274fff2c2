#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>

#include "core/base/error.h"
#include "core/io/http/url.h"
#include "fs/cli/command.h"
#include "fs/cli/mount_helper.h"

namespace parquetfs::fs {
namespace {

struct Role {
  void (*run)(const std::vector<std::string>& arguments);
  int exit_usage;
  int exit_failed;
};

void run_command_line(const std::vector<std::string>& arguments) {
  if (!arguments.empty() && arguments.front() == "complete") run_complete({arguments.begin() + 1, arguments.end()});
  run_command(parse_command_line(arguments));
}

constexpr Role kProgram = {run_command_line, kExitUsage, kExitFailed};
constexpr Role kMountHelper = {run_mount_helper, kHelperExitUsage, kHelperExitFailed};

/// A URL that is mistyped, or typed in the wrong place, is repeated like any other word. Its query may be a signature.
std::string without_queries(std::string message, const std::vector<std::string>& arguments) {
  for (const std::string_view word : arguments) {
    const size_t mark = word.find('?', word.find(":/"));
    if (mark == std::string_view::npos) continue;
    const std::string_view query = word.substr(mark + 1);
    const size_t equals = query.find('=');
    if (equals == std::string_view::npos || !io::is_word(query.substr(0, equals), "-_.")) continue;
    // What is taken for a path may lose a doubled or a last `/`, so the rest of the word goes.
    const std::string_view start = word.substr(mark, equals + 2);
    for (size_t at = 0; (at = message.find(start, at)) != std::string::npos; ++at) {
      size_t end = std::min(message.find_first_of(" \n", at), message.size());
      if (message[end - 1] == ':' || message[end - 1] == '\'') --end;
      message.replace(at, end - at, "?...");
    }
  }
  return message;
}

}  // namespace
}  // namespace parquetfs::fs

int main(int argc, char** argv) {
  using namespace parquetfs;
  using namespace parquetfs::fs;
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on a file's size is then an error like a full disk.
  const Role& role = is_mount_helper(argv[0]) ? kMountHelper : kProgram;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto complain = [&](const char* message, int status) {
    std::fprintf(stderr, "parquetfs: %s\n", without_queries(message, arguments).c_str());
    return status;
  };
  try {
    role.run(arguments);
    return kExitDone;
  } catch (const Error& error) {
    return complain(error.what(), error.fault() == Fault::kUsage ? role.exit_usage : role.exit_failed);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", role.exit_failed);
  } catch (const std::exception& error) {
    return complain(error.what(), role.exit_failed);
  }
}
