// The commands that read the tree with no mount.

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/base/cores.h"
#include "core/base/heap.h"
#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/table/catalog/source_names.h"
#include "fs/cli/command.h"
#include "fs/cli/output.h"
#include "fs/cli/progress.h"
#include "views/tree/tree.h"

namespace parquetfs::fs {
namespace {

void prepare_heap(Runtime& runtime) {
  const ReadOptions& options = runtime.options();
  constexpr size_t kBudgetPerArena = size_t{32} << 20;
  tune_heap(std::min({options.threads, usable_cores(), options.memory / kBudgetPerArena}));
  use_huge_pages();
  if (options.threads > 1) runtime.pool().submit(warm_heap);
}

/// Takes `/`, `.` and `..` as the kernel would on its way to a mount.
std::string tree_path(std::string_view typed) {
  std::string path;
  for (size_t start = 0; start < typed.size();) {
    const std::string_view name = typed.substr(start, typed.find('/', start) - start);
    start += name.size() + 1;
    if (name == "..") {
      if (path.empty()) not_found("{}: the path leads out of the source", typed);
      path.erase(path.rfind('/'));
    } else if (!name.empty() && name != ".") {
      path.append("/").append(name);
    }
  }
  return path.erase(0, 1);
}

/// Of the terminal at the standard output. One on a serial line does not know its own.
size_t terminal_width() {
  constexpr size_t kUsualWidth = 80;
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  const char* columns = std::getenv("COLUMNS");
  const size_t stated = whole_number<uint16_t>(columns != nullptr ? columns : "").value_or(0);
  return stated > 0 ? stated : kUsualWidth;
}

[[noreturn]] void finish_printing(OutputWatcher& watcher) {
  watcher.end();
  // Network filesystems report a full disk only now.
  if (close(STDOUT_FILENO) != 0) system_failure("cannot write the output");
  std::_Exit(kExitDone);
}

}  // namespace

void run_cat(const Command& command) {
  configure_log(command.log);
  Runtime runtime(table::options_for(command.sources, command.read));
  std::atomic<double> share = 0;
  std::atomic<uint64_t> printed = 0;
  OutputWatcher watcher([&] {
    return printed > 0 ? Progress{.share = share.load(), .bytes_written = printed} : progress_of_scan(runtime);
  });
  prepare_heap(runtime);
  const std::string path = command.has_target ? tree_path(command.target) : "@all.csv";
  views::Tree tree(runtime, command.sources, nullptr, path);
  const views::Entry entry = tree.resolve(path);
  if (!entry.content) {
    tree.check_folder(path);
    not_found("'{}' is a folder; name a view in it, such as {}@all.csv", command.target,
              path.empty() ? "" : path + "/");
  }
  Output output(STDOUT_FILENO);
  if (!command.has_target && isatty(STDOUT_FILENO) != 0) {
    output.print(tree.preview(terminal_width()));
    finish_printing(watcher);
  }
  const auto print = [&](std::string_view bytes) {
    printed += bytes.size();
    return output.print(bytes);
  };
  entry.content->write_to(print, [&](double done) { share = done; });
  finish_printing(watcher);
}

void run_ls(const Command& command) {
  configure_log(command.log);
  Runtime runtime(table::options_for(command.sources, command.read));
  OutputWatcher watcher([&] { return progress_of_scan(runtime); });
  prepare_heap(runtime);
  const std::string path = tree_path(command.target);
  views::Tree tree(runtime, command.sources, nullptr, path);
  std::string lines;
  if (tree.resolve(path).content) {
    lines = command.target + "\n";
  } else {
    tree.check_folder(path);
    for (const views::ListedName& listed : tree.list(path, command.listed))
      lines.append(listed.name).append(listed.is_folder ? "/\n" : "\n");
  }
  Output(STDOUT_FILENO).print(lines);
  finish_printing(watcher);
}

}  // namespace parquetfs::fs
