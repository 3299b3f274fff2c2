#include "core/table/delta/replay.h"

#include <algorithm>
#include <span>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/json/json.h"
#include "core/table/delta/actions.h"

namespace parquetfs::table::delta {
namespace {

/// Applies a checkpoint and commits, oldest first. It holds the live files and a like number of actions, however many
/// files have come and gone.
class StateBuilder {
 public:
  StateBuilder(const IoContext& io, io::Store& store, const Locator& locator, const TableState* start)
      : io_(io), store_(store), locator_(locator), changes_(io.budget(), locator) {
    if (start == nullptr) return;
    header_ = *start;
    live_ = &start->live;
  }

  /// Throws unless all its parts and sidecars are there, with the table's protocol and metadata.
  void take_checkpoint(const Checkpoint& checkpoint, const LogFiles& log) {
    try {
      if (checkpoint.parts.size() != checkpoint.part_count) {
        corrupt("the checkpoint has only {} of its {} parts", checkpoint.parts.size(), checkpoint.part_count);
      }
      const std::vector<json::Json> sidecars = take_parts(checkpoint.parts, checkpoint.version, 0);
      if (header_.protocol.is_null() || header_.metadata.is_null())
        corrupt("the checkpoint lacks the table's protocol or metaData");
      take_parts(files_of(sidecars, {store_, log.folder() + "/_sidecars/"}), checkpoint.version,
                 checkpoint.parts.size());
      check_is_whole(checkpoint, log);
    } catch (Error& error) {
      throw error.in_file(checkpoint.parts.front().path);
    }
    header_.version = checkpoint.version;
    header_.checkpoint = checkpoint.parts;
    header_.last_file = *log.file_of(checkpoint.version);
  }

  /// Those of the next versions, in order.
  void take_commits(std::span<const io::FileInfo* const> commits) {
    constexpr uint64_t kBytesAtATime = uint64_t{16} << 20;
    constexpr size_t kSectionsAtATime = 1024;
    constexpr size_t kActionsWorthApplying = 65'536;
    if (commits.empty()) return;
    if (!header_.first_commit) header_.first_commit = *commits.front();
    header_.last_file = *commits.back();
    for (size_t next = 0; next < commits.size();) {
      if (changes_.size() >= std::max(kActionsWorthApplying, live_->files().size())) apply_changes();
      Sections sections;
      for (uint64_t bytes = 0; next < commits.size() && bytes < kBytesAtATime && sections.size() < kSectionsAtATime;) {
        const io::FileInfo& commit = *commits[next++];
        std::ranges::move(sections_of(io_, store_, commit, ++header_.version, {}), std::back_inserter(sections));
        bytes += commit.size;
      }
      take_sections(sections);
    }
  }

  TableState finish() && {
    if (header_.protocol.is_null()) corrupt("the log has no protocol action");
    if (header_.metadata.is_null()) corrupt("the log has no metaData action");
    if (!header_.schema) {
      // The fields take about twice the room of their text.
      const size_t bytes = 2 * header_.metadata["schemaString"].text.size();
      header_.schema = io_.budget().counted(schema_of(header_.metadata, features_of(header_.protocol)), bytes);
    }
    apply_changes();
    // Fifteen digits fit inside a string, and there is one for each group.
    const std::string stamp = fmt::format("{:x}", VersionHash().add(header_.metadata["id"].text).value() >> 4);
    own_.describe(io_.budget(), *header_.schema, stamp, locator_);
    return {std::move(header_), std::move(own_)};
  }

 private:
  /// A sidecar's name holds a UUID, so its name and size tell it from any other file.
  static std::vector<io::FileInfo> files_of(std::span<const json::Json> sidecars, const Locator& locator) {
    std::vector<io::FileInfo> files;
    for (const json::Json& sidecar : sidecars) {
      files.push_back(io::recorded_file(locator.path_of(sidecar.string_at("path")), sidecar.count_at("sizeInBytes"), 0,
                                        sidecar["modificationTime"].text));
    }
    return files;
  }

  std::vector<json::Json> take_parts(std::span<const io::FileInfo> files, int64_t version, size_t first_part) {
    std::vector<Sections> by_file(files.size());
    parallel_for(io_, files.size(), [&](size_t i) {
      by_file[i] = sections_of(io_, store_, files[i], version, static_cast<uint32_t>(first_part + i));
    });
    Sections sections;
    for (Sections& some : by_file) std::ranges::move(some, std::back_inserter(sections));
    return take_sections(sections);
  }

  /// Gives their sidecar actions.
  std::vector<json::Json> take_sections(const Sections& sections) {
    std::vector<TableActions> found(sections.size());
    parallel_for(io_, sections.size(), [&](size_t i) {
      found[i] = read_actions(io_, store_, *sections[i], [&](auto actions) { changes_.add(*sections[i], actions); });
    });
    std::vector<json::Json> sidecars;
    for (size_t i = 0; i < sections.size(); ++i) {
      replace(header_.protocol, std::move(found[i].protocol), sections[i]->version);
      replace(header_.metadata, std::move(found[i].metadata), sections[i]->version);
      std::ranges::move(found[i].sidecars, std::back_inserter(sidecars));
    }
    return sidecars;
  }

  void replace(json::Json& kept, json::Json action, int64_t version) {
    if (action.is_null()) return;
    kept = std::move(action);
    header_.schema = nullptr;
    header_.unchanged_since = version;
  }

  /// JSON that is cut at the end of a line is still valid. Parquet that is cut is not.
  void check_is_whole(const Checkpoint& checkpoint, const LogFiles& log) const {
    if (!checkpoint.parts.front().path.ends_with(".json") || !log.last_checkpoint) return;
    const json::Json last = read_witness(io_, store_, *log.last_checkpoint);
    const int64_t stated = last["numOfAddFiles"].count().value_or(0);
    if (last["version"].count() == checkpoint.version && std::cmp_less(changes_.size(), stated)) {
      corrupt("it is cut short: it holds {} of the {} files in _last_checkpoint", changes_.size(), stated);
    }
  }

  void apply_changes() {
    own_ = live_->after(io_.budget(), changes_);
    live_ = &own_;
  }

  const IoContext& io_;
  io::Store& store_;
  const Locator& locator_;
  TableHeader header_;
  LiveFiles own_;
  const LiveFiles* live_ = &own_;  ///< Those of the starting state, until changes are applied.
  Changes changes_;
};

class Replay {
 public:
  Replay(const IoContext& io, const ReplaySources& sources, int64_t version)
      : io_(io), sources_(sources), store_(sources.store), log_(sources.listing), version_(version) {}

  SharedState run() {
    for (const SharedState& state : sources_.known) {
      if (state && state->version == version_) return state;
    }
    list_back_to(version_);
    const TableState* earlier = nullptr;
    for (const SharedState& state : sources_.known) {
      if (!state) continue;
      if (can_rewind(*state)) return checked(rewound(*state));
      if (state->version < version_ && (earlier == nullptr || state->version > earlier->version)) earlier = state.get();
    }
    if (earlier != nullptr && is_worth_continuing(*earlier)) {
      try {
        return checked(continued(*earlier));
      } catch (const Error& error) {
        // A checkpoint may get past the commit that failed.
        if (!error.is_lasting() && error.fault() != Fault::kNotFound) throw;
      }
    }
    return checked(from_scratch());
  }

 private:
  /// Lists some versions more than needed, which most often reaches a checkpoint.
  void list_back_to(int64_t version) {
    constexpr int64_t kLikelyInterval = 200;
    if (version < log_->from) log_ = sources_.list_from(std::max<int64_t>(version - kLikelyInterval, 0));
  }

  /// Where later commits only added files, the version's are among the state's.
  bool can_rewind(const TableState& state) const {
    return version_ < state.version && version_ >= std::max(state.unchanged_since, state.live.last_removal()) &&
           log_->file_of(version_) != nullptr;
  }

  TableState rewound(const TableState& later) const {
    TableState state{later, later.live.up_to(version_)};
    state.version = version_;
    state.last_file = *log_->file_of(version_);
    return state;
  }

  /// Null if none was listed.
  const Checkpoint* nearest_checkpoint() const {
    const auto found = std::ranges::find_if(log_->checkpoints, [&](const Checkpoint& one) {
      return one.version <= version_ && one.parts.size() == one.part_count;
    });
    return found != log_->checkpoints.end() ? &*found : nullptr;
  }

  /// Reading a checkpoint pays if it saves opening many commits: now, or whenever a query needs their statistics.
  bool is_worth_continuing(const TableState& state) {
    if (nearest_checkpoint() == nullptr) list_back_to(state.version + 1);
    const Checkpoint* checkpoint = nearest_checkpoint();
    if (checkpoint == nullptr || checkpoint->version <= state.newest_checkpoint) return true;
    const bool is_remote = store_.costs().remote;
    // Opening a commit takes as long as reading so many files from a checkpoint.
    const size_t as_dear = state.live.files().size() / (is_remote ? 1000 : 16);
    const size_t saved_now = std::max<int64_t>(checkpoint->version - state.version, 0);
    return saved_now <= std::max<size_t>(as_dear, 10) &&
           state.live.commits_behind() <= std::max<size_t>(as_dear, is_remote ? 100 : 1000);
  }

  TableState continued(const TableState& earlier) {
    list_back_to(earlier.version + 1);
    StateBuilder builder(io_, store_, locator_, &earlier);
    builder.take_commits(commits_after(earlier.version));
    return std::move(builder).finish();
  }

  TableState from_scratch() {
    for (int64_t untried = version_;;) {
      for (const Checkpoint& checkpoint : log_->checkpoints) {
        if (checkpoint.version > untried) continue;
        if (std::optional<TableState> state = from_checkpoint(&checkpoint)) return std::move(*state);
      }
      if (log_->from == 0) return *from_checkpoint(nullptr);
      untried = log_->from - 1;
      log_ = sources_.list_from(0);
    }
  }

  /// From the first commit, if there is no checkpoint. Empty if the checkpoint cannot be read.
  std::optional<TableState> from_checkpoint(const Checkpoint* checkpoint) {
    const std::vector<const io::FileInfo*> commits = commits_after(checkpoint != nullptr ? checkpoint->version : -1);
    StateBuilder builder(io_, store_, locator_, nullptr);
    if (checkpoint != nullptr) {
      newest_tried_ = std::max(newest_tried_, checkpoint->version);
      try {
        builder.take_checkpoint(*checkpoint, *log_);
      } catch (const Error& error) {
        if (!error.is_lasting()) throw;
        if (passed_over_.empty()) passed_over_ = error.what();
        return std::nullopt;
      }
    }
    builder.take_commits(commits);
    if (!passed_over_.empty()) log(LogLevel::kWarning, "read the log without " + passed_over_);
    TableState state = std::move(builder).finish();
    state.newest_checkpoint = newest_tried_;
    return state;
  }

  std::vector<const io::FileInfo*> commits_after(int64_t last_left) {
    std::vector<const io::FileInfo*> commits;
    for (int64_t version = version_; version > last_left; --version) commits.push_back(&commit_of(version));
    std::ranges::reverse(commits);
    return commits;
  }

  const io::FileInfo& commit_of(int64_t version) {
    if (const auto listed = log_->commits.find(version); listed != log_->commits.end()) return listed->second;
    // A listing that runs beside a writer may see a commit and miss the one before it.
    std::optional<io::FileInfo> late = store_.stat(io_, log_->commit_path(version));
    if (!late) refuse_gap(version);
    return late_commits_.insert_or_assign(version, std::move(*late)).first->second;
  }

  [[noreturn]] void refuse_gap(int64_t missing) const {
    if (!passed_over_.empty()) {
      corrupt("version {} needs the commit of version {}, which is missing, or else {}", version_, missing,
              passed_over_);
    }
    const bool is_before_log = log_->commits.empty() || missing < log_->commits.begin()->first;
    if (is_before_log && !log_->checkpoints.empty() && version_ < log_->checkpoints.back().version) {
      not_found("version {} can no longer be read, since its log was cleaned up; the oldest version is {}", version_,
                log_->checkpoints.back().version);
    }
    corrupt("version {} cannot be read, since the commit of version {} is missing", version_, missing);
  }

  SharedState checked(TableState state) const {
    check_totals(state.live.files());
    const size_t bytes = state.live.files().capacity() * sizeof(DataFile);
    return io_.budget().counted(std::move(state), bytes);
  }

  /// The checksum of a small table lists its files.
  bool is_of_another_table(const json::Json& checksum) const {
    const json::Items listed = checksum["allFiles"].items;
    return !listed.empty() && std::ranges::none_of(listed, [&](const json::Json& add) {
      const std::optional<std::string> path = locator_.find(add["path"].text);
      return !path || store_.stat(io_, *path);
    });
  }

  /// A commit that is cut at the end of a line loses adds or removes. Either total, if it is right, clears the log.
  void check_totals(std::span<const DataFile> live) const {
    const auto file = log_->checksums.find(version_);
    if (file == log_->checksums.end()) return;
    const json::Json checksum = read_witness(io_, store_, file->second);
    const std::optional<int64_t> files = checksum["numFiles"].count();
    if (!files || files == std::ssize(live)) return;
    Int128 bytes = 0;
    for (const DataFile& one : live) bytes += one.size();
    if (checksum["tableSizeBytes"].count() == bytes || is_of_another_table(checksum)) return;
    const std::string flaw = fmt::format("the log gives version {} {} files, but {} says {}", version_, live.size(),
                                         file->second.name(), *files);
    if (!io_.options().ignore_corrupt_files) {
      corrupt("{}, so a commit is cut short or was changed; --ignore-corrupt-files reads the log as it is", flaw);
    }
    log(LogLevel::kWarning, fmt::format("{}: {}", log_->folder(), flaw));
  }

  const IoContext& io_;
  const ReplaySources& sources_;
  io::Store& store_;
  LogListing log_;
  const int64_t version_;
  const Locator locator_{store_, log_->table};
  std::map<int64_t, io::FileInfo> late_commits_;
  int64_t newest_tried_ = -1;
  std::string passed_over_;  ///< What is wrong with the newest checkpoint that could not be read.
};

}  // namespace

SharedState replay(const IoContext& io, const ReplaySources& sources, int64_t version) {
  return Replay(io, sources, version).run();
}

}  // namespace parquetfs::table::delta
