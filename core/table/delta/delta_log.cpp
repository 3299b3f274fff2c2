#include "core/table/delta/delta_log.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/runtime.h"
#include "core/table/delta/actions.h"
#include "core/table/delta/data_files.h"
#include "core/table/table_log.h"
#include "core/value/parse/text_cursor.h"
#include "core/value/print/print.h"

namespace parquetfs::table {

namespace delta {
namespace {

// A commit's time is its `inCommitTimestamp`, or else its file's mtime, moved to just after that of the commit before
// it if need be.

struct ListedCommit {
  int64_t version;
  const io::FileInfo* file;
  int64_t mtime_ms;
};

std::vector<ListedCommit> with_rising_mtimes(const LogFiles& log) {
  std::vector<ListedCommit> commits;
  for (const auto& [version, file] : log.commits) {
    const int64_t mtime_ms = file.mtime_ns / 1'000'000;
    commits.push_back({version, &file, commits.empty() ? mtime_ms : std::max(mtime_ms, commits.back().mtime_ms + 1)});
  }
  return commits;
}

std::optional<int64_t> in_commit_time(const json::Json& info) { return info["inCommitTimestamp"].count(); }

std::string instant_text(int64_t time_ms) { return value_text(Type::timestamp(3, true), Int128{time_ms}); }

/// Reads every commit.
std::vector<Commit> read_history(const IoContext& io, io::Store& store, const LogFiles& log) {
  const std::vector<ListedCommit> listed = with_rising_mtimes(log);
  std::vector<Commit> history(listed.size());
  parallel_for(io, listed.size(), [&](size_t i) {
    const json::Json info = read_commit_info(io, store, *listed[i].file);
    Commit& commit = history[i];
    commit.version = listed[i].version;
    if (commit.version > 0) commit.parent = commit.version - 1;
    commit.time_ms = in_commit_time(info).value_or(listed[i].mtime_ms);
    commit.operation = info["operation"].text;
    if (info.is_object()) commit.details = json::to_text(info);
  });
  return history;
}

/// The newest version that is not after the time. Reads few commits. Throws Fault::kNotFound if there is none.
int64_t version_as_of(const IoContext& io, io::Store& store, const LogFiles& log, int64_t time_ms) {
  const std::vector<ListedCommit> commits = with_rising_mtimes(log);
  if (commits.empty()) not_found("the log has no commit to tell the time of a version by");
  const auto own_time = [&](const ListedCommit& commit) {
    return in_commit_time(read_commit_info(io, store, *commit.file));
  };
  // Commits that hold their time come after those that do not, whose mtimes a copy may have made later than theirs.
  auto end = commits.end();
  if (own_time(commits.back())) {
    end = std::ranges::partition_point(commits, [&](const auto& commit) { return own_time(commit) <= time_ms; });
    if (end != commits.begin() && own_time(end[-1])) return end[-1].version;
  }
  end = std::ranges::upper_bound(commits.begin(), end, time_ms, {}, &ListedCommit::mtime_ms);
  if (end != commits.begin()) return end[-1].version;
  not_found("the table has no version as of {}: the oldest in its log, {}, is of {}", instant_text(time_ms),
            end->version, instant_text(own_time(*end).value_or(end->mtime_ms)));
}

class DeltaLog final : public TableLog {
 public:
  DeltaLog(const IoContext& io, std::shared_ptr<io::Store> store, const io::FileInfo& folder)
      : store_(std::move(store)), folder_(folder.path), files_(list_log(io, *store_, folder)) {}

  std::string folder() const override { return folder_; }

  std::vector<io::FileInfo> evidence() const override {
    std::vector<io::FileInfo> found;
    found.reserve(files_.commits.size() + files_.checkpoints.size());
    for (const auto& [version, commit] : files_.commits) found.push_back(commit);
    for (const Checkpoint& checkpoint : files_.checkpoints) {
      found.insert(found.end(), checkpoint.parts.begin(), checkpoint.parts.end());
    }
    return found;
  }

  Snapshot read(const IoContext& io, const VersionChoice& choice, const FileChoice& /*choose*/) const override {
    try {
      return snapshot_from(io, replay(io, *store_, files_, version_for(io, choice)), {*store_, files_.table});
    } catch (Error& error) {
      if (error.is_lasting()) error.in_file(files_.folder());
      throw;
    }
  }

  CurrentVersion current(const IoContext& /*io*/) const override { return {files_.newest_version()}; }

  std::vector<Commit> history(const IoContext& io) const override { return read_history(io, *store_, files_); }

 private:
  int64_t version_for(const IoContext& io, const VersionChoice& choice) const {
    const int64_t newest = files_.newest_version();
    if (choice.as_of_ms) return version_as_of(io, *store_, files_, *choice.as_of_ms);
    if (choice.back) {
      if (std::cmp_greater(*choice.back, newest)) {
        not_found("the table has no version {} before its newest, which is {}", *choice.back, newest);
      }
      return newest - static_cast<int64_t>(*choice.back);
    }
    if (!choice.name) return newest;
    TextCursor cursor(*choice.name);
    const std::optional<int64_t> version = cursor.number(1, 18);
    if (!version || !cursor.done() || *version > newest) {
      not_found("the table has no version '{}'; its newest is {}", *choice.name, newest);
    }
    return *version;
  }

  std::shared_ptr<io::Store> store_;
  std::string folder_;
  LogFiles files_;
};

}  // namespace

}  // namespace delta

std::shared_ptr<const TableLog> open_delta_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                               const io::FileInfo& folder, const TableLog* /*previous*/) {
  return std::make_shared<const delta::DeltaLog>(io, std::move(store), folder);
}

}  // namespace parquetfs::table
