#include "core/table/delta/actions.h"

#include <algorithm>
#include <tuple>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/json/json.h"
#include "core/parquet/read/file_rows.h"
#include "core/table/plain/hive_names.h"
#include "core/value/parse/ddl.h"
#include "core/value/parse/text_cursor.h"

namespace parquetfs::table::delta {
namespace {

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
  if (commits.empty() && checkpoints.empty()) corrupt("the log has no commit");
  return std::max(commits.empty() ? 0 : commits.rbegin()->first, checkpoints.empty() ? 0 : checkpoints.front().version);
}

LogFiles list_log(const IoContext& io, io::Store& store, const io::FileInfo& table) {
  constexpr std::string_view kCheckpoint = ".checkpoint.";
  LogFiles log{.table = table.path.ends_with('/') ? table.path : table.path + '/'};
  std::map<std::pair<int64_t, uint64_t>, std::vector<io::FileInfo>> parts;
  for (io::FileInfo& file : store.list(io, log.folder())) {
    if (file.name() == "_last_checkpoint" && !file.is_folder) log.last_checkpoint = file;
    const std::optional<int64_t> version = leading_version(file.name());
    if (!version || file.is_folder) continue;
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
  }
  for (auto& [of, files] : parts) {
    std::ranges::sort(files, {}, &io::FileInfo::path);
    log.checkpoints.push_back({of.first, of.second, std::move(files)});
  }
  std::ranges::sort(log.checkpoints, std::greater(), [](const Checkpoint& checkpoint) {
    return std::tie(checkpoint.version, checkpoint.parts.front().path);
  });
  return log;
}

namespace {

/// Some writers leave the colons of a relative path as they are, so a scheme counts only before a slash.
bool is_absolute_uri(std::string_view uri) {
  constexpr std::string_view kSchemeLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.";
  const size_t end = uri.find_first_not_of(kSchemeLetters);
  return uri.starts_with('/') || (end != std::string_view::npos && uri.substr(end).starts_with(":/"));
}

}  // namespace

std::optional<std::string> Locator::find(std::string_view uri) const {
  while (uri.starts_with("./")) uri.remove_prefix(2);
  const std::string plain = percent_decoded(uri);
  if (plain.empty() || plain.find('\0') != std::string::npos) corrupt("'{}' is not the path of a file", uri);
  return is_absolute_uri(uri) ? store.locate(plain) : base + plain;
}

std::string Locator::path_of(std::string_view uri) const {
  std::optional<std::string> path = find(uri);
  if (!path) corrupt("it names {}, which is not in the same storage as the table", uri);
  return std::move(*path);
}

namespace {

constexpr uint64_t kMaxCommitBytes = uint64_t{2} << 30;

/// A checkpoint's removes concern only VACUUM. Read as a string, `stats_parsed` gives the same JSON as `stats`.
constexpr std::string_view kCheckpointColumns = R"(
    add struct<path: string, partitionValues: map<string, string>, size: bigint, modificationTime: bigint,
               stats: string, stats_parsed: string,
               deletionVector: struct<storageType: string, pathOrInlineDv: string, offset: bigint,
                                      sizeInBytes: bigint, cardinality: bigint>>,
    metaData struct<id: string, format: struct<provider: string>, schemaString: string,
                    partitionColumns: array<string>, configuration: map<string, string>>,
    protocol struct<minReaderVersion: bigint, readerFeatures: array<string>>,
    sidecar struct<path: string, sizeInBytes: bigint, modificationTime: bigint>)";

FileAction file_named_by(const json::Json& action) {
  const json::Json& vector = action["deletionVector"];
  // Some writers fill a checkpoint's absent descriptors with empty fields.
  const bool has_vector = !vector["storageType"].text.empty() || !vector["pathOrInlineDv"].text.empty();
  if (!has_vector && vector["cardinality"].count() > 0) corrupt("a deletion vector does not say where it is stored");
  return {action.string_at("path"), has_vector ? std::make_shared<const json::Json>(vector) : nullptr};
}

FileAction file_added_by(const json::Json& add) {
  FileAction file = file_named_by(add);
  file.size = add.count_at("size");
  file.mtime_ms = add["modificationTime"].count().value_or(0);
  for (const json::Json& value : add.object_at("partitionValues")) file.partition.emplace_back(value.key, value.text);
  file.stats = add[add["stats"].text.empty() ? "stats_parsed" : "stats"].text;
  return file;
}

void take_action(std::string_view kind, const json::Json& action, Actions& actions) {
  if (action.is_null()) return;
  if (kind == "add") actions.adds.push_back(file_added_by(action));
  if (kind == "remove") actions.removes.push_back(file_named_by(action));
  if (kind == "sidecar") actions.sidecars.push_back(action);
  if (kind == "protocol") actions.protocol = action;
  if (kind == "metaData") actions.metadata = action;
}

void for_each_line(const IoContext& io, io::Store& store, const io::FileInfo& file,
                   const std::function<void(std::string_view)>& take_line) {
  const std::string text = io::read_whole(io, store, file, kMaxCommitBytes);
  if (text.empty()) throw Error(Fault::kCorrupt, "the file is empty").in_file(file.path);
  for (size_t start = 0, number = 1; start < text.size(); ++number) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view line = std::string_view(text).substr(start, end - start);
    try {
      if (line.find_first_not_of(" \t\r") != std::string_view::npos) take_line(line);
    } catch (Error& error) {
      throw error.at(fmt::format("line {}", number)).in_file(file.path);
    }
    start = end + 1;
  }
}

Actions read_checkpoint_file(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  if (file.path.ends_with(".json")) return read_commit(io, store, file);
  static const std::vector<Field> kColumns = parse_ddl(kCheckpointColumns);
  Actions actions;
  parquet::read_file_rows(io, store, file, kColumns, {}, [&](const Batch& batch, uint64_t /*first_row*/) {
    for (size_t i = 0; i < kColumns.size(); ++i) {
      for (size_t row = 0; row < batch.rows; ++row) {
        take_action(kColumns[i].name, json::json_of(batch.columns[i], row), actions);
      }
    }
  });
  return actions;
}

void read_checkpoint_files(const IoContext& io, io::Store& store, std::span<const io::FileInfo> files,
                           std::vector<Actions>& out) {
  const size_t first = out.size();
  out.resize(first + files.size());
  parallel_for(io, files.size(), [&](size_t i) { out[first + i] = read_checkpoint_file(io, store, files[i]); });
}

/// A sidecar's name holds a UUID, so its name and size tell it from any other file.
std::vector<io::FileInfo> sidecars_of(std::span<const Actions> parts, const Locator& locator) {
  std::vector<io::FileInfo> files;
  for (const Actions& part : parts) {
    for (const json::Json& sidecar : part.sidecars) {
      files.push_back(io::recorded_file(locator.path_of(sidecar.string_at("path")), sidecar.count_at("sizeInBytes"), 0,
                                        sidecar["modificationTime"].text));
    }
  }
  return files;
}

}  // namespace

Actions read_commit(const IoContext& io, io::Store& store, const io::FileInfo& commit) {
  Actions actions;
  for_each_line(io, store, commit, [&](std::string_view line) {
    const json::Json json = json::parse_json(line);
    if (json.is != json::Json::Is::kObject) corrupt("an action must be a JSON object");
    for (const json::Json& action : json.items) take_action(action.key, action, actions);
  });
  return actions;
}

json::Json read_commit_info(const IoContext& io, io::Store& store, const io::FileInfo& commit) {
  json::Json info;
  for_each_line(io, store, commit, [&](std::string_view line) {
    if (info.is_null() && line.find("\"commitInfo\"") != std::string_view::npos)
      info = json::parse_json(line)["commitInfo"];
  });
  return info;
}

std::vector<Actions> read_checkpoint(const IoContext& io, io::Store& store, const LogFiles& log,
                                     const Checkpoint& checkpoint) {
  try {
    if (checkpoint.parts.size() != checkpoint.part_count) {
      corrupt("the checkpoint has only {} of its {} parts", checkpoint.parts.size(), checkpoint.part_count);
    }
    std::vector<Actions> parts;
    read_checkpoint_files(io, store, checkpoint.parts, parts);
    if (std::ranges::all_of(parts, &json::Json::is_null, &Actions::protocol) ||
        std::ranges::all_of(parts, &json::Json::is_null, &Actions::metadata)) {
      corrupt("the checkpoint lacks the table's protocol or metaData");
    }
    read_checkpoint_files(io, store, sidecars_of(parts, {store, log.folder() + "/_sidecars/"}), parts);
    return parts;
  } catch (Error& error) {
    throw error.in_file(checkpoint.parts.front().path);
  }
}

}  // namespace parquetfs::table::delta
