#include <csignal>
#include <cstdio>
#include <exception>

#include "core/base/error.h"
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

int complain(const char* message, int status) {
  std::fprintf(stderr, "parquetfs: %s\n", message);
  return status;
}

}  // namespace
}  // namespace parquetfs::fs

int main(int argc, char** argv) {
  using namespace parquetfs;
  using namespace parquetfs::fs;
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on a file's size is then an error like a full disk.
  const Role& role = is_mount_helper(argv[0]) ? kMountHelper : kProgram;
  try {
    role.run({argv + 1, argv + argc});
    return kExitDone;
  } catch (const Error& error) {
    return complain(error.what(), error.fault() == Fault::kUsage ? role.exit_usage : role.exit_failed);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", role.exit_failed);
  } catch (const std::exception& error) {
    return complain(error.what(), role.exit_failed);
  }
}
