// The `write` command: its signals, its progress and what it says.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <thread>

#include "core/base/heap.h"
#include "core/base/mutex.h"
#include "core/base/status_line.h"
#include "core/table/catalog/source_names.h"
#include "fs/cli/command.h"
#include "fs/cli/progress.h"
#include "views/meta/report/plain_text.h"
#include "views/write/write_job.h"

namespace parquetfs::fs {
namespace {

Progress progress_of_job(Runtime& runtime, const views::WriteJob& job) {
  // A step such as @sort scans before the job has its first row.
  const std::optional<double> share = job.progress();
  return share || job.rows_taken() > 0 ? Progress{share, job.rows_taken()} : progress_of_scan(runtime);
}

views::WriteTotals run_job(Runtime& runtime, const Command& command) {
  const sigset_t signals = block_signals();
  Mutex mutex;
  // A write that starts again would repeat itself.
  const TakeNote print_new_note = each_once([](const std::string& text) {
    const StatusLinePause pause;
    std::fputs(fmt::format("parquetfs: note: {}\n", views::one_line(text)).c_str(), stderr);
  });
  views::WriteJob job(runtime, command.sources, command.target, command.write, [&](const std::string& text) {
    const Lock lock(mutex);
    print_new_note(text);
  });
  const auto abandon = [&job] {
    if (!job.abandon()) return false;
    std::fputs("parquetfs: interrupted; nothing was written\n", stderr);
    return true;
  };
  const auto measure = [&] { return progress_of_job(runtime, job); };
  const auto nobody_types = [&] { return std::ranges::count(command.sources, "-") == 0 || isatty(STDIN_FILENO) == 0; };
  const std::jthread watcher = watch(signals, measure, nobody_types, abandon);
  return job.run();
}

std::string summary(const Command& command, const views::WriteTotals& totals) {
  const std::string rows = views::counted(totals.rows, "row");
  const std::string files = views::counted(totals.files, "file");
  if (!command.write.deleted) return fmt::format("wrote {} in {}, {}", rows, files, views::size_text(totals.bytes));
  if (totals.rows == 0) return "deleted 0 rows, and changed nothing";
  return fmt::format("deleted {}: rewrote {} and removed {}", rows, files, views::count_text(totals.removed_files));
}

}  // namespace

void run_write(const Command& command) {
  configure_log(command.log);
  std::signal(SIGPIPE, SIG_IGN);  // The status must say what became of DEST, even if no one reads the notes.
  const auto start = std::chrono::steady_clock::now();
  Runtime runtime(table::options_for(command.sources, command.read));
  tune_heap(1);  // Rows are made by one thread and freed by another, and each arena would keep its own peak.
  const views::WriteTotals totals = run_job(runtime, command);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::fputs(fmt::format("{}, in {:.1f} s\n", summary(command, totals), taken.count()).c_str(), stderr);
}

}  // namespace parquetfs::fs
