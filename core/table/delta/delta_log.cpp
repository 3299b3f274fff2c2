#include "core/table/delta/delta_log.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "core/table/delta/actions.h"
#include "core/table/delta/log_files.h"
#include "core/table/delta/replay.h"
#include "core/table/delta/statistics.h"
#include "core/table/packing.h"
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

/// What the logs of one table hand on, for as long as each finds the log of the one before with only more versions.
struct Succession {
  explicit Succession(uint64_t first_generation = 0) : generation(first_generation) {}

  Mutex mutex;
  SharedState newest GUARDED_BY(mutex);
  std::weak_ptr<const TableState> older GUARDED_BY(mutex);  ///< The last that was asked for. Its snapshots hold it.
  /// The oldest file that history or an old version was found among. Cleaning up starts there.
  std::optional<io::FileInfo> oldest_file GUARDED_BY(mutex);
  /// A file that some state rests on has changed or gone.
  std::atomic<bool> is_broken = false;
  /// Goes up when the next log must not be taken for the last one, though their evidence is the same.
  std::atomic<uint64_t> generation;
};

class DeltaLog final : public TableLog {
 public:
  DeltaLog(const IoContext& io, std::shared_ptr<io::Store> store, const io::FileInfo& folder, const DeltaLog* previous)
      : store_(std::move(store)), folder_(folder.path) {
    if (previous != nullptr && previous->folder_ != folder_) previous = nullptr;
    const SharedState state = previous != nullptr ? follow(io, *previous) : nullptr;
    if (!state) {
      listing_ = list_recent_log(io, *store_, folder_.ends_with('/') ? folder_ : folder_ + '/');
      succession_ = std::make_shared<Succession>(previous != nullptr ? previous->next_generation() : 0);
    }
    collect_evidence(state.get());
  }

  std::string source() const override { return folder_; }

  std::vector<io::FileInfo> evidence() const override { return evidence_; }

  Snapshot read(const IoContext& io, const VersionChoice& choice, const FileChoice& /*choose*/) const override {
    try {
      return snapshot_at(io, version_for(io, choice));
    } catch (Error& error) {
      // Whatever mends the log may lie outside the evidence.
      if (error.fault() == Fault::kStale || (error.is_lasting() && choice.text().empty())) ++succession_->generation;
      if (error.is_lasting()) error.in_file(listing_->folder());
      throw;
    }
  }

  CurrentVersion current(const IoContext& /*io*/) const override { return {listing_->newest_version()}; }

  std::vector<Commit> history(const IoContext& io) const override {
    return read_history(io, *store_, *list_from(io, 0));
  }

 private:
  /// The first of the newest commits, which each refresh looks at again.
  int64_t first_watched() const {
    constexpr int64_t kWatchedCommits = 32;
    return listing_->empty() ? 0 : std::max(listing_->from, listing_->newest_version() - kWatchedCommits + 1);
  }

  /// For a log that starts a new succession. One that nobody has read from needs no telling apart.
  uint64_t next_generation() const {
    const Lock lock(succession_->mutex);
    return succession_->generation + (succession_->newest || succession_->is_broken ? 1 : 0);
  }

  /// Lists what is new, and joins the succession of `previous`. Gives its state, or null if that cannot be built on.
  SharedState follow(const IoContext& io, const DeltaLog& previous) {
    Succession& succession = *previous.succession_;
    Lock lock(succession.mutex);
    SharedState state = succession.newest;
    const std::optional<io::FileInfo> oldest_file = succession.oldest_file;
    lock.unlock();
    if (!state || succession.is_broken) return nullptr;

    const LogFiles& before = *previous.listing_;
    listing_ = list_log(io, *store_, before.table, std::min(previous.first_watched(), state->version));
    const auto is_there = [&](const io::FileInfo& file) { return listing_->still_has(io, *store_, file); };
    // Those after the state count too, since an old version may have been made from them.
    for (auto commit = before.commits.lower_bound(listing_->from); commit != before.commits.end(); ++commit) {
      if (!is_there(commit->second)) return nullptr;
    }
    // Statistics are read from the files that were replayed, and cleaning up takes the oldest first.
    if (!is_there(state->last_file) || (state->first_commit && !is_there(*state->first_commit)) ||
        (!state->checkpoint.empty() && !is_there(state->checkpoint.front()))) {
      return nullptr;
    }
    if (oldest_file && !is_there(*oldest_file)) {
      lock.lock();
      succession.oldest_file.reset();
      succession.older.reset();
      ++succession.generation;
    }
    succession_ = previous.succession_;
    return state;
  }

  /// Where the replay starts, and the watched commits. So a checkpoint that need not be read changes nothing.
  void collect_evidence(const TableState* state) {
    if (listing_->empty()) return;
    if (state != nullptr) {
      evidence_ = state->checkpoint;
      if (evidence_.empty() && state->first_commit) evidence_ = {*state->first_commit};
    } else if (!listing_->checkpoints.empty()) {
      evidence_ = listing_->checkpoints.front().parts;
    } else {
      evidence_ = {listing_->commits.begin()->second};
    }
    const std::map<int64_t, io::FileInfo>& commits = listing_->commits;
    for (auto commit = commits.lower_bound(first_watched()); commit != commits.end(); ++commit) {
      evidence_.push_back(commit->second);
    }
    evidence_.push_back(*listing_->file_of(listing_->newest_version()));
    evidence_.back().version += fmt::format("#{}", succession_->generation.load());
  }

  /// The listing, if it goes back so far, or else a new one that ends with the same version.
  LogListing list_from(const IoContext& io, int64_t from) const {
    LogListing listing = listing_;
    if (from < listing_->from) {
      const int64_t newest = listing_->newest_version();
      listing = list_log(io, *store_, listing_->table, from, newest);
      if (!listing->still_has(io, *store_, *listing_->file_of(newest))) {
        fail(Fault::kStale, "{}: the log was cleaned up or changed after it was listed", listing_->folder());
      }
    }
    watch_oldest(*listing);
    return listing;
  }

  void watch_oldest(const LogFiles& listing) const {
    if (listing.commits.empty()) return;
    const io::FileInfo& first = listing.commits.begin()->second;
    const Lock lock(succession_->mutex);
    if (!succession_->oldest_file || first.path < succession_->oldest_file->path) succession_->oldest_file = first;
  }

  SharedState state_at(const IoContext& io, int64_t version, bool is_current) const {
    Succession& succession = *succession_;
    Lock lock(succession.mutex);
    const std::array known{succession.newest, succession.older.lock()};
    lock.unlock();
    const auto relist = [&](int64_t from) { return list_from(io, from); };
    if (!is_current) watch_oldest(*listing_);
    SharedState state = replay(io, {*store_, listing_, relist, known}, version);
    lock.lock();
    if (!is_current) {
      succession.older = state;
    } else if (!succession.newest || succession.newest->version < version) {
      succession.newest = state;
    }
    return state;
  }

  Snapshot snapshot_at(const IoContext& io, int64_t version) const {
    const bool is_current = version == listing_->newest_version();
    const SharedState state = state_at(io, version, is_current);
    const std::shared_ptr<const TableSchema>& schema = state->schema;
    Snapshot snapshot;
    reserve_files(snapshot.files, state->live.files().size());
    snapshot.files = state->live.files();
    snapshot.storage = state->live.storage();
    if (!is_current) snapshot.storage.push_back(state);
    snapshot.lifetime = state;
    snapshot.statistics = log_statistics(store_, schema, [succession = succession_] { succession->is_broken = true; });
    for (const Field& field : schema->partition_fields) snapshot.partition_columns.push_back({field, field.type});
    snapshot.mtime_ns = state->last_file.mtime_ns;
    snapshot.declared = {schema, &schema->fields};
    snapshot.matching = schema->matching;
    return snapshot;
  }

  int64_t version_for(const IoContext& io, const VersionChoice& choice) const {
    const int64_t newest = listing_->newest_version();
    if (choice.as_of_ms) return version_as_of(io, *store_, *list_from(io, 0), *choice.as_of_ms);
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
  LogListing listing_;
  std::shared_ptr<Succession> succession_;
  std::vector<io::FileInfo> evidence_;
};

}  // namespace

}  // namespace delta

std::shared_ptr<const TableLog> open_delta_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                               const io::FileInfo& folder, const TableLog* previous) {
  return std::make_shared<const delta::DeltaLog>(io, std::move(store), folder,
                                                 dynamic_cast<const delta::DeltaLog*>(previous));
}

}  // namespace parquetfs::table
