#include "core/table/delta/replay.h"

#include <algorithm>
#include <span>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/json/json.h"
#include "core/table/delta/actions.h"

namespace parquetfs::table::delta {
namespace {

/// Takes actions newest first, so that it never holds a file that a later commit removes.
class Reconciler {
 public:
  Reconciler(Locator locator, MemoryBudget& budget) : locator_(std::move(locator)), held_(budget) {}

  /// A commit's removes concern only the commits before it.
  void take(Actions actions) {
    constexpr size_t kBytesPerAction = 1024;
    held_.grow((actions.adds.size() + actions.removes.size()) * kBytesPerAction);
    if (state_.protocol.is_null()) state_.protocol = std::move(actions.protocol);
    if (state_.metadata.is_null()) state_.metadata = std::move(actions.metadata);
    for (FileAction& file : actions.adds) {
      std::string path = one_spelling(file);
      if (!removed_.empty() && removed_.contains(with_vector(path, file))) continue;
      if (live_.insert(std::move(path)).second) state_.files.push_back(std::move(file));
    }
    for (const FileAction& file : actions.removes) removed_.insert(with_vector(one_spelling(file), file));
  }

  TableState finish() && { return std::move(state_); }

 private:
  /// Two actions may escape a path differently, or give it once in full.
  std::string one_spelling(const FileAction& file) const {
    const std::string path = locator_.find(file.uri).value_or(file.uri);
    return path.starts_with(locator_.base) ? path.substr(locator_.base.size()) : path;
  }

  static std::string with_vector(const std::string& path, const FileAction& file) {
    if (!file.vector) return path;
    const json::Json& vector = *file.vector;
    return fmt::format("{}{}{}{}@{}", path, '\0', vector["storageType"].text, vector["pathOrInlineDv"].text,
                       vector["offset"].count().value_or(0));
  }

  Locator locator_;
  Reservation held_;
  TableState state_;
  std::unordered_set<std::string> live_, removed_;
};

/// A `.crc` or `_last_checkpoint`. Null if it cannot be parsed or has changed: writers need not put one in place at
/// once.
json::Json read_witness(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  constexpr uint64_t kMaxBytes = uint64_t{16} << 20;
  try {
    return json::parse_json(io::read_whole(io, store, file, kMaxBytes));
  } catch (const Error& error) {
    if (!error.is_lasting() && error.fault() != Fault::kStale) throw;
    return {};
  }
}

class Replay {
 public:
  Replay(const IoContext& io, io::Store& store, const LogFiles& files, int64_t version)
      : io_(io), store_(store), log_(files), version_(version), next_(version) {}

  TableState run() && {
    for (const Checkpoint& checkpoint : log_.checkpoints) {
      if (checkpoint.version > version_) continue;
      take_commits_after(checkpoint.version);
      if (take_checkpoint(checkpoint)) return std::move(*this).finish();
    }
    take_commits_after(-1);
    return std::move(*this).finish();
  }

 private:
  void take_commits_after(int64_t last_left) {
    constexpr size_t kCommitsAhead = 64;
    std::vector<io::FileInfo> commits;
    for (; next_ > last_left; --next_) commits.push_back(commit_of(next_));
    run_ordered(io_.pool(), commits.size(), kCommitsAhead, [&](size_t i) -> Delivery {
      return [this, actions = read_commit(io_, store_, commits[i])]() mutable {
        reconciler_.take(std::move(actions));
        return true;
      };
    });
  }

  bool take_checkpoint(const Checkpoint& checkpoint) {
    std::vector<Actions> parts;
    try {
      parts = read_checkpoint(io_, store_, log_, checkpoint);
      check_is_whole(checkpoint, parts);
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      if (passed_over_.empty()) passed_over_ = error.what();
      return false;
    }
    for (Actions& part : parts) {
      part.removes.clear();
      reconciler_.take(std::move(part));
    }
    checkpoint_mtime_ns_ = checkpoint.parts.front().mtime_ns;
    return true;
  }

  /// JSON that is cut at the end of a line is still valid. Parquet that is cut is not.
  void check_is_whole(const Checkpoint& checkpoint, std::span<const Actions> parts) const {
    const io::FileInfo& file = checkpoint.parts.front();
    if (!file.path.ends_with(".json") || !log_.last_checkpoint) return;
    const json::Json last = read_witness(io_, store_, *log_.last_checkpoint);
    int64_t found = 0;
    for (const Actions& part : parts) found += std::ssize(part.adds);
    const int64_t stated = last["numOfAddFiles"].count().value_or(0);
    if (last["version"].count() == checkpoint.version && found < stated) {
      corrupt("{}: it is cut short: it holds {} of the {} files in _last_checkpoint", file.path, found, stated);
    }
  }

  /// The checksum of a small table lists its files.
  bool is_of_another_table(const json::Json& checksum) const {
    const json::Items listed = checksum["allFiles"].items;
    return !listed.empty() && std::ranges::none_of(listed, [&](const json::Json& add) {
      const std::optional<std::string> path = Locator{store_, log_.table}.find(add["path"].text);
      return !path || store_.stat(io_, *path);
    });
  }

  /// A commit that is cut at the end of a line loses adds or removes. Either total, if it is right, clears the log.
  void check_totals(const TableState& state) const {
    const auto file = log_.checksums.find(version_);
    if (file == log_.checksums.end()) return;
    const json::Json checksum = read_witness(io_, store_, file->second);
    const std::optional<int64_t> files = checksum["numFiles"].count();
    Int128 bytes = 0;
    for (const FileAction& add : state.files) bytes += add.size;
    if (!files || files == std::ssize(state.files) || checksum["tableSizeBytes"].count() == bytes) return;
    if (is_of_another_table(checksum)) return;
    const std::string flaw = fmt::format("the log gives version {} {} files, but {} says {}", version_,
                                         state.files.size(), file->second.name(), *files);
    if (!io_.options().ignore_corrupt_files) {
      corrupt("{}, so a commit is cut short or was changed; --ignore-corrupt-files reads the log as it is", flaw);
    }
    log(LogLevel::kWarning, fmt::format("{}: {}", log_.folder(), flaw));
  }

  io::FileInfo commit_of(int64_t version) const {
    if (const auto listed = log_.commits.find(version); listed != log_.commits.end()) return listed->second;
    // A listing that runs beside a writer may see a commit and miss the one before it.
    if (std::optional<io::FileInfo> late = store_.stat(io_, log_.commit_path(version))) return std::move(*late);
    refuse_gap(version);
  }

  [[noreturn]] void refuse_gap(int64_t missing) const {
    if (!passed_over_.empty()) {
      corrupt("version {} needs the commit of version {}, which is missing, or else {}", version_, missing,
              passed_over_);
    }
    const bool is_before_log = log_.commits.empty() || missing < log_.commits.begin()->first;
    if (is_before_log && !log_.checkpoints.empty() && version_ < log_.checkpoints.back().version) {
      not_found("version {} can no longer be read, since its log was cleaned up; the oldest version is {}", version_,
                log_.checkpoints.back().version);
    }
    corrupt("version {} cannot be read, since the commit of version {} is missing", version_, missing);
  }

  TableState finish() && {
    if (!passed_over_.empty()) log(LogLevel::kWarning, "read the log without " + passed_over_);
    TableState state = std::move(reconciler_).finish();
    if (state.protocol.is_null()) corrupt("the log has no protocol action");
    if (state.metadata.is_null()) corrupt("the log has no metaData action");
    check_totals(state);
    const auto commit = log_.commits.find(version_);
    state.mtime_ns = commit != log_.commits.end() ? commit->second.mtime_ns : checkpoint_mtime_ns_;
    return state;
  }

  const IoContext io_;
  io::Store& store_;
  const LogFiles& log_;
  int64_t version_;
  int64_t next_;  ///< The newest commit that is not yet taken.
  Reconciler reconciler_{{store_, log_.table}, io_.budget()};
  std::string passed_over_;  ///< What is wrong with the newest checkpoint that could not be read.
  int64_t checkpoint_mtime_ns_ = 0;
};

}  // namespace

TableState replay(const IoContext& io, io::Store& store, const LogFiles& log, int64_t version) {
  return Replay(io, store, log, version).run();
}

}  // namespace parquetfs::table::delta
