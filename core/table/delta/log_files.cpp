#include "core/table/delta/log_files.h"

#include <algorithm>
#include <tuple>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/value/parse/text_cursor.h"

namespace parquetfs::table::delta {
namespace {

constexpr std::string_view kLastCheckpoint = "_last_checkpoint";
constexpr size_t kVersionDigits = 20;
constexpr size_t kPartDigits = 10;
constexpr size_t kUuidLetters = 36;

std::optional<int64_t> leading_version(std::string_view name) {
  const std::string_view digits = TextCursor(name).digits();
  return digits.size() == kVersionDigits ? whole_number<int64_t>(digits) : std::nullopt;
}

/// The 3 of `0000000002.0000000003.parquet`.
std::optional<int64_t> part_count_in(std::string_view ending) {
  TextCursor cursor(ending);
  const auto part = cursor.number(kPartDigits, kPartDigits);
  const auto count = cursor.skip(".") ? cursor.number(kPartDigits, kPartDigits) : std::nullopt;
  return part && count && *part >= 1 && *part <= *count && cursor.skip_last(".parquet") ? count : std::nullopt;
}

bool names_whole_checkpoint(std::string_view ending) {
  const std::string_view after_uuid = ending.substr(std::min(kUuidLetters, ending.size()));
  return ending == "parquet" || after_uuid == ".parquet" || after_uuid == ".json";
}

}  // namespace

std::string LogFiles::commit_path(int64_t version) const { return fmt::format("{}/{:020}.json", folder(), version); }

int64_t LogFiles::newest_version() const {
  if (empty()) corrupt("the log has no commit");
  return std::max(commits.empty() ? 0 : commits.rbegin()->first, checkpoints.empty() ? 0 : checkpoints.front().version);
}

const io::FileInfo* LogFiles::file_of(int64_t version) const {
  if (const auto commit = commits.find(version); commit != commits.end()) return &commit->second;
  const auto checkpoint = std::ranges::find(checkpoints, version, &Checkpoint::version);
  return checkpoint != checkpoints.end() ? &checkpoint->parts.front() : nullptr;
}

bool LogFiles::still_has(const IoContext& io, io::Store& store, const io::FileInfo& file) const {
  const auto is_same = [&](const io::FileInfo& now) { return now.path == file.path && now.version == file.version; };
  const int64_t version = leading_version(file.name()).value_or(-1);
  if (version < from) {
    const std::optional<io::FileInfo> now = store.stat(io, file.path);
    return now && is_same(*now);
  }
  if (const auto commit = commits.find(version); commit != commits.end() && is_same(commit->second)) return true;
  return std::ranges::any_of(checkpoints, [&](const Checkpoint& checkpoint) {
    return checkpoint.version == version && std::ranges::any_of(checkpoint.parts, is_same);
  });
}

LogListing list_log(const IoContext& io, io::Store& store, const std::string& table, int64_t from, int64_t last) {
  constexpr std::string_view kCheckpoint = ".checkpoint.";
  constexpr size_t kBytesPerEntry = sizeof(io::FileInfo) + 64;
  LogFiles log{.table = table, .from = from};
  std::map<std::pair<int64_t, uint64_t>, std::vector<io::FileInfo>> parts;
  size_t bytes = 0;
  const io::ListQuery query{.after = from > 0 ? fmt::format("{:020}", from) : "",
                            .details = io::ListQuery::Details::kOfFiles};
  store.list_each(io, log.folder(), query, [&](io::FileInfo file) {
    if (file.is_folder) return;
    if (file.name() == kLastCheckpoint) log.last_checkpoint = file;
    const std::optional<int64_t> version = leading_version(file.name());
    if (!version || *version > last) return;
    bytes += kBytesPerEntry + file.path.size() + file.version.size();
    const std::string_view kind = file.name().substr(kVersionDigits);
    if (kind == ".json") {
      log.commits.emplace(*version, std::move(file));
    } else if (kind == ".crc") {
      log.checksums.emplace(*version, std::move(file));
    } else if (kind.starts_with(kCheckpoint)) {
      const std::string_view ending = kind.substr(kCheckpoint.size());
      if (const std::optional<int64_t> count = part_count_in(ending)) {
        parts[{*version, *count}].push_back(std::move(file));
      } else if (names_whole_checkpoint(ending)) {
        log.checkpoints.push_back({.version = *version, .parts = {std::move(file)}});
      }
    }
  });
  for (auto& [of, files] : parts) {
    std::ranges::sort(files, {}, &io::FileInfo::path);
    log.checkpoints.push_back({of.first, of.second, std::move(files)});
  }
  std::ranges::sort(log.checkpoints, std::greater(), [](const Checkpoint& checkpoint) {
    return std::tie(checkpoint.version, checkpoint.parts.front().path);
  });
  return io.budget().counted(std::move(log), bytes);
}

LogListing list_recent_log(const IoContext& io, io::Store& store, const std::string& table) {
  const std::optional<io::FileInfo> hint =
      store.stat(io, fmt::format("{}/{}", LogFiles{.table = table}.folder(), kLastCheckpoint));
  // The listing goes on to the end, so a wrong hint hides no newer version.
  const int64_t from = hint && !hint->is_folder ? read_witness(io, store, *hint)["version"].count().value_or(0) : 0;
  LogListing log = list_log(io, store, table, from);
  return from > 0 && log->checkpoints.empty() ? list_log(io, store, table, 0) : log;
}

json::Json read_witness(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  constexpr uint64_t kMaxBytes = uint64_t{16} << 20;
  try {
    return json::parse_json(io::read_whole(io, store, file, kMaxBytes));
  } catch (const Error& error) {
    if (!error.is_lasting() && error.fault() != Fault::kStale) throw;
    return {};
  }
}

}  // namespace parquetfs::table::delta
