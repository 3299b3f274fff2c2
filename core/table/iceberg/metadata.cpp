#include "core/table/iceberg/metadata.h"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/json/json.h"
#include "core/table/catalog/logged_table.h"
#include "core/table/catalog/table_stores.h"
#include "core/table/packing.h"
#include "core/value/print/print.h"

namespace parquetfs::table::iceberg {
namespace {

constexpr int64_t kNewestFormat = 3;
constexpr int32_t kFirstPartitionFieldId = 1000;
constexpr int64_t kNoVersion = -1;

void read_schemas(const json::Json& root, Metadata& metadata) {
  for (const json::Json& schema : root.array_at("schemas")) metadata.schemas.push_back(parse_schema(schema));
  std::optional<int32_t> current = root.find_int32("current-schema-id");
  if (metadata.schemas.empty() || !current) {
    Schema only = parse_schema(root.at("schema"));
    current = only.id;
    std::erase_if(metadata.schemas, [&](const Schema& schema) { return schema.id == only.id; });
    metadata.schemas.push_back(std::move(only));
  }
  std::ranges::sort(metadata.schemas, {}, &Schema::id);
  metadata.current_schema_id = *current;
}

void add_spec(int32_t id, const json::Items& fields, Metadata& metadata) {
  PartitionSpec spec{id};
  for (const json::Json& field : fields) {
    const json::Items& sources = field.array_at("source-ids");
    spec.fields.push_back(
        {.id = field.find_int32("field-id").value_or(kFirstPartitionFieldId + static_cast<int32_t>(spec.fields.size())),
         .source_id = sources.empty()       ? field.at("source-id").as_int32()
                      : sources.size() == 1 ? std::optional(sources.front().as_int32())
                                            : std::nullopt,
         .transform = Transform::named(field.at("transform").as_string())});
  }
  metadata.specs[id] = std::make_shared<const PartitionSpec>(std::move(spec));
}

void read_specs(const json::Json& root, Metadata& metadata) {
  metadata.default_spec_id = root.find_int32("default-spec-id").value_or(0);
  for (const json::Json& spec : root.array_at("partition-specs"))
    add_spec(spec.at("spec-id").as_int32(), spec.array_at("fields"), metadata);
  if (metadata.specs.empty()) add_spec(metadata.default_spec_id, root.array_at("partition-spec"), metadata);
}

Version parse_version(const json::Json& snapshot) {
  Version version{.id = snapshot.at("snapshot-id").as_int64(),
                  .parent = snapshot.find_int64("parent-snapshot-id"),
                  .sequence = snapshot.find_int64("sequence-number").value_or(0),
                  .time_ms = snapshot.at("timestamp-ms").as_int64(),
                  .schema_id = snapshot.find_int32("schema-id"),
                  .is_encrypted = snapshot.find("key-id").has_value()};
  if (version.parent == kNoVersion) version.parent.reset();
  if (snapshot.find("manifest-list") || !snapshot.find("manifests")) {
    version.manifest_list = snapshot.at("manifest-list").as_string();
    if (version.manifest_list.empty()) corrupt("the snapshot {} has an empty 'manifest-list'", version.id);
  } else {
    for (const json::Json& path : snapshot.array_at("manifests")) version.manifests.push_back(path.as_string());
  }
  for (const json::Json& member : snapshot.object_at("summary")) {
    if (!member.is_null() && !member.is_nested()) version.summary.add(member.key, member.text);
  }
  return version;
}

std::shared_ptr<const Version> shared_version(MemoryBudget& budget, const Version& version, const Metadata* previous) {
  if (previous != nullptr) {
    const auto old = previous->versions.find(version.id);
    if (old != previous->versions.end() && *old->second == version) return old->second;
  }
  size_t bytes = sizeof(version) + version.manifest_list.size() + version.summary.memory_size();
  for (const std::string& path : version.manifests) bytes += sizeof(std::string) + path.size();
  return budget.counted(version, bytes);  // A copy has no spare room.
}

void read_versions(MemoryBudget& budget, const json::Json& root, const Metadata* previous, Metadata& metadata) {
  metadata.oldest_ms = metadata.times.updated_ms;
  for (const json::Json& snapshot : root.array_at("snapshots")) {
    const Version version = parse_version(snapshot);
    metadata.versions[version.id] = shared_version(budget, version, previous);
    metadata.oldest_ms = std::min(metadata.oldest_ms, version.time_ms);
  }
  for (const json::Json& ref : root.object_at("refs")) {
    metadata.refs.emplace(ref.key, Ref{ref.at("snapshot-id").as_int64(), ref.at("type").as_string() == "branch"});
  }
  if (const int64_t current = root.find_int64("current-snapshot-id").value_or(kNoVersion); current != kNoVersion) {
    metadata.current_version_id = current;
    metadata.refs["main"] = {current, true};
  }
  for (const json::Json& entry : root.array_at("snapshot-log")) {
    metadata.log.push_back({entry.at("timestamp-ms").as_int64(), entry.at("snapshot-id").as_int64()});
  }
}

size_t memory_size_of(const std::vector<Field>& fields) {
  size_t bytes = fields.capacity() * sizeof(Field);
  for (const Field& field : fields) bytes += field.name.size() + memory_size_of(field.type.children);
  return bytes;
}

}  // namespace

bool PartitionSpec::is_unpartitioned() const {
  return std::ranges::all_of(fields, [](const auto& field) { return field.transform.name == Transform::Name::kVoid; });
}

void Summary::add(std::string_view name, std::string_view text) {
  pack_text(name, packed_);
  pack_text(text, packed_);
}

std::optional<std::string_view> Summary::find(std::string_view name) const {
  for (Unpacker items{packed_}; !items.rest.empty();) {
    const bool is_wanted = items.text() == name;
    if (const std::string_view text = items.text(); is_wanted) return text;
  }
  return std::nullopt;
}

std::map<std::string_view, std::string_view> Summary::by_name() const {
  std::map<std::string_view, std::string_view> all;
  for (Unpacker items{packed_}; !items.rest.empty();) {
    const std::string_view name = items.text();
    all.emplace(name, items.text());
  }
  return all;
}

const Schema& Metadata::schema(int32_t id) const {
  const auto found = std::ranges::find(schemas, id, &Schema::id);
  if (found == schemas.end()) corrupt("the table's metadata lacks the schema {}", id);
  return *found;
}

const std::shared_ptr<const PartitionSpec>& Metadata::spec(int32_t id) const {
  const auto found = specs.find(id);
  if (found == specs.end()) corrupt("the table's metadata lacks the partition spec {}", id);
  return found->second;
}

const Version& Metadata::version(int64_t id) const {
  const Version* found = find_version(id);
  if (found == nullptr) corrupt("the table's metadata lacks the snapshot {}", id);
  return *found;
}

const Version* Metadata::find_version(std::optional<int64_t> id) const {
  const auto found = id ? versions.find(*id) : versions.end();
  return found == versions.end() ? nullptr : found->second.get();
}

std::vector<const Field*> Metadata::path_to_any_field(const Schema& schema, int32_t id) const {
  std::vector<const Field*> path = path_to_field(schema.fields, id);
  for (auto other = schemas.rbegin(); path.empty() && other != schemas.rend(); ++other) {
    path = path_to_field(other->fields, id);
  }
  return path;
}

size_t Metadata::memory_size() const {
  constexpr size_t kBytesInMapNode = 64;
  size_t bytes = sizeof(*this) + log.capacity() * sizeof(LogEntry) +
                 (versions.size() + refs.size() + 2 * name_mapping.size()) * kBytesInMapNode;
  for (const Schema& one : schemas) bytes += memory_size_of(one.fields);
  return bytes;
}

int64_t nanoseconds_of(int64_t time_ms) {
  constexpr int64_t kNanosPerMilli = 1'000'000;
  return std::clamp<int64_t>(time_ms, 0, INT64_MAX / kNanosPerMilli) * kNanosPerMilli;
}

Metadata parse_metadata(MemoryBudget& budget, std::string_view text, const Metadata* previous) {
  return parse_metadata(budget, json::parse_json(text, "Iceberg metadata"), previous);
}

Metadata parse_metadata(MemoryBudget& budget, const json::Json& root, const Metadata* previous) {
  if (root.find("view-uuid")) unsupported("Iceberg views are not supported");
  if (const int64_t format = root.at("format-version").as_int64(); format < 1 || format > kNewestFormat) {
    unsupported("Iceberg format version {} is not supported; versions 1 to {} are", format, kNewestFormat);
  }
  Metadata metadata{.uuid = root.find_string("table-uuid").value_or(""),
                    .location = root.at("location").as_string(),
                    .times = {root.find_int64("last-updated-ms").value_or(0)}};
  read_schemas(root, metadata);
  read_specs(root, metadata);
  read_versions(budget, root, previous, metadata);
  for (const json::Json& entry : root["metadata-log"].items) {
    metadata.times.earlier_ms.push_back(entry["timestamp-ms"].count().value_or(0));
  }
  if (const std::optional<json::Json> properties = root.find("properties")) {
    metadata.metadata_path = properties->find_string("write.metadata.path");
    if (properties->find("encryption.key-id")) unsupported("Iceberg encryption is not supported");
    if (const std::optional<json::Json> mapping = properties->find("schema.name-mapping.default")) {
      metadata.name_mapping = parse_name_mapping(mapping->as_string());
    }
  }
  return metadata;
}

namespace {

/// One spelling for the several that writers have of the same place.
std::string plain_spelling(std::string_view path) {
  static constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
      {"file://localhost/", "/"}, {"file://", ""}, {"file:", ""}, {"s3a://", "s3://"}, {"s3n://", "s3://"}};
  std::string plain;
  for (const auto& [synonym, usual] : kSynonyms) {
    if (!path.starts_with(synonym)) continue;
    path.remove_prefix(synonym.size());
    plain = usual;
    break;
  }
  while (path.starts_with("./")) path.remove_prefix(2);
  return plain.append(path);
}

std::string with_one_slash(std::string_view folder) {
  return fmt::format("{}/", folder.substr(0, folder.find_last_not_of('/') + 1));
}

/// Whether the current snapshot's manifest list was written to `recorded`, and lies in `folder`.
bool has_manifest_list(const IoContext& io, io::Store& store, const Metadata& metadata, std::string_view recorded,
                       std::string_view folder) {
  const Version* current = metadata.find_version(metadata.current_version_id);
  if (current == nullptr) return false;
  const std::string list = plain_spelling(current->manifest_list);
  return list.starts_with(recorded) && store.stat(io, fmt::format("{}{}", folder, list.substr(recorded.size())));
}

}  // namespace

Locations::Locations(const IoContext& io, io::Store& store, const Metadata& metadata, std::string_view folder)
    : store_(store), recorded_(plain_spelling(with_one_slash(metadata.location))) {
  std::string written_to = recorded_ + "metadata/";
  // Some writers ignore the property.
  if (metadata.metadata_path && !has_manifest_list(io, store, metadata, written_to, folder)) {
    written_to = plain_spelling(with_one_slash(*metadata.metadata_path));
  }
  if (written_to.starts_with(recorded_)) {
    const std::string below = "/" + written_to.substr(recorded_.size());
    if (fmt::format("/{}", folder).ends_with(below)) {
      const std::string_view table = folder.substr(0, folder.size() + 1 - below.size());
      move_ = {recorded_, table.empty() ? "./" : std::string(table)};
    }
  } else if (has_manifest_list(io, store, metadata, written_to, folder)) {
    // Where the metadata lies says nothing of where the data does.
    move_ = {written_to, std::string(folder)};
  }
}

std::string Locations::resolve(std::string_view recorded_path) const {
  if (recorded_path.find('\0') != std::string_view::npos) corrupt("a path in the table's metadata holds a zero byte");
  const std::string path = plain_spelling(recorded_path);
  if (move_ && path.starts_with(move_->from)) return move_->to + path.substr(move_->from.size());
  std::optional<std::string> elsewhere = store_.locate(recorded_path);
  if (!elsewhere && recorded_.empty()) return remote_path_of(recorded_path);  // It says what is wrong.
  if (!elsewhere) corrupt("{} is outside the table's location {}, and not in the same store", recorded_path, recorded_);
  return *std::move(elsewhere);
}

std::string Locations::text() const { return move_ ? fmt::format("{}{}{}", move_->from, '\0', move_->to) : ""; }

namespace {

using Files = std::vector<const io::FileInfo*>;
using FilesByNumber = std::map<uint64_t, Files>;

constexpr std::string_view kHintName = "version-hint.text";
constexpr uint64_t kMaxHintBytes = 1 << 20;

/// The folder has three or more files for each commit, so it is listed by names alone.
io::FileInfo with_details(const IoContext& io, io::Store& store, const io::FileInfo& listed) {
  if (!listed.version.empty()) return listed;
  std::optional<io::FileInfo> file = store.stat(io, listed.path);
  if (!file) fail(Fault::kStale, "{}: the file was removed after it was listed", listed.path);
  return *std::move(file);
}

std::string_view stem_of(std::string_view name) {
  for (const std::string_view suffix : {".gz", ".metadata.json", ".gz"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return name;
}

/// A commit that has not been renamed yet has such a name, which may start with digits.
bool is_uuid(std::string_view stem) {
  return stem.size() == 36 && stem[8] == '-' && stem[13] == '-' && stem[18] == '-' && stem[23] == '-';
}

std::optional<uint64_t> number_of(const io::FileInfo& file) {
  std::string_view stem = stem_of(file.name());
  if (is_uuid(stem)) return std::nullopt;
  if (stem.starts_with('v')) stem.remove_prefix(1);
  return whole_number<uint64_t>(stem.substr(0, stem.find('-')));
}

/// Null unless the hint names exactly one of them.
const io::FileInfo* hinted(const IoContext& io, io::Store& store, std::span<const io::FileInfo> listed,
                           Files candidates) {
  const auto hint_file = std::ranges::find(listed, kHintName, &io::FileInfo::name);
  if (hint_file == listed.end()) return nullptr;
  const std::string text = io::read_whole(io, store, with_details(io, store, *hint_file), kMaxHintBytes);
  std::string_view hint = trimmed(text);
  hint.remove_prefix(hint.rfind('/') + 1);
  std::erase_if(candidates, [&](const io::FileInfo* file) {
    const std::string_view stem = stem_of(file->name());
    return file->name() != hint && stem != hint && stem != fmt::format("v{}", hint);
  });
  return candidates.size() == 1 ? candidates.front() : nullptr;
}

Files highest_of(const FilesByNumber& files) { return files.empty() ? Files() : files.rbegin()->second; }

int64_t last_update_of(const Files& files, const LoadTimes& load) {
  int64_t last = 0;
  for (const io::FileInfo* file : files) last = std::max(last, load(*file)->updated_ms);
  return last;
}

/// A file of a commit that failed may be the later one too, but follows only older files.
bool follows(const UpdateTimes& later, const UpdateTimes& earlier) {
  if (later.updated_ms <= earlier.updated_ms || later.earlier_ms.empty()) return false;
  return later.earlier_ms.front() > earlier.updated_ms || std::ranges::count(later.earlier_ms, earlier.updated_ms) > 0;
}

/// A table that is registered in another catalog is numbered from 0 again, so that its newest file repeats a number.
Files newest_of_catalogs(const FilesByNumber& files, const LoadTimes& load) {
  Files highest = highest_of(files);
  const auto descending = std::views::reverse(files);
  const auto repeated = std::ranges::find_if(descending, [](const auto& same) { return same.second.size() > 1; });
  if (highest.size() != 1 || repeated == descending.end()) return highest;
  const std::shared_ptr<const UpdateTimes> presumed = load(*highest.front());
  Files later;
  std::ranges::copy_if(repeated->second, std::back_inserter(later), [&](const io::FileInfo* file) {
    try {
      return follows(*load(*file), *presumed);
    } catch (const Error& error) {
      if (!error.is_skippable()) throw;
      return false;  // A commit that failed may leave half a file.
    }
  });
  return later.empty() ? highest : later;
}

/// `vN` and `N-UUID` are counted apart, so time decides between them before number does.
Files newest_of(FilesByNumber of_file_system, const FilesByNumber& of_catalogs, const LoadTimes& load) {
  Files theirs = newest_of_catalogs(of_catalogs, load);
  Files own = highest_of(of_file_system);
  if (own.empty() || theirs.empty()) return own.empty() ? theirs : own;
  const auto age = last_update_of(own, load) <=> last_update_of(theirs, load);
  if (std::is_neq(age)) return std::is_gt(age) ? own : theirs;
  for (const io::FileInfo* file : theirs) of_file_system[*number_of(*file)].push_back(file);
  return highest_of(of_file_system);
}

io::FileInfo current_among(const IoContext& io, io::Store& store, std::string_view folder,
                           std::span<const io::FileInfo> listed, const LoadTimes& load) {
  FilesByNumber of_file_system;
  FilesByNumber of_catalogs;
  Files unnumbered;
  for (const io::FileInfo& file : listed) {
    if (!is_iceberg_metadata(file)) continue;
    const std::optional<uint64_t> number = number_of(file);
    (!number                        ? unnumbered
     : file.name().starts_with('v') ? of_file_system[*number]
                                    : of_catalogs[*number])
        .push_back(&file);
  }
  Files highest = newest_of(std::move(of_file_system), of_catalogs, load);
  Files candidates = highest;
  candidates.insert(candidates.end(), unnumbered.begin(), unnumbered.end());
  if (candidates.empty()) corrupt("{}: holds no Iceberg metadata file", folder);
  if (candidates.size() == 1) return *candidates.front();
  if (const io::FileInfo* file = hinted(io, store, listed, candidates)) return *file;
  if (highest.size() == 1) return *highest.front();

  Files& tied = highest.empty() ? unnumbered : highest;
  std::ranges::sort(tied, {}, &io::FileInfo::path);
  refused("{}: only the table's catalog knows whether {} or {} is current; give that file as the source", folder,
          tied[0]->name(), tied[1]->name());
}

}  // namespace

io::FileInfo choose_metadata_file(const IoContext& io, io::Store& store, const std::string& folder,
                                  const LoadTimes& load) {
  std::vector<io::FileInfo> listed;
  store.list_each(io, folder, {.details = io::ListQuery::Details::kOfNone}, [&](io::FileInfo file) {
    if (is_iceberg_metadata(file) || file.name() == kHintName) listed.push_back(std::move(file));
  });
  const auto load_listed = [&](const io::FileInfo& file) { return load(with_details(io, store, file)); };
  return with_details(io, store, current_among(io, store, folder, listed, load_listed));
}

namespace {

ChosenVersion with_current_schema(const Metadata& metadata, std::optional<int64_t> id) {
  return {id ? &metadata.version(*id) : nullptr, &metadata.schema(metadata.current_schema_id),
          metadata.times.updated_ms};
}

ChosenVersion with_own_schema(const Metadata& metadata, int64_t id) {
  const Version& version = metadata.version(id);
  return {&version, &metadata.schema(version.schema_id.value_or(metadata.current_schema_id)), version.time_ms};
}

ChosenVersion version_named(const Metadata& metadata, const std::string& name) {
  std::optional<int64_t> id = whole_number<int64_t>(name);
  if (const auto large = whole_number<uint64_t>(name)) id = static_cast<int64_t>(*large);
  if (id && metadata.versions.contains(*id)) return with_own_schema(metadata, *id);
  if (const auto found = metadata.refs.find(name); found != metadata.refs.end()) {
    const Ref& ref = found->second;
    return ref.is_branch ? with_current_schema(metadata, ref.version_id) : with_own_schema(metadata, ref.version_id);
  }
  if (name == "main") return with_current_schema(metadata, std::nullopt);
  not_found("the table has no snapshot, branch or tag '{}'; see .meta/history.csv", name);
}

ChosenVersion version_at(const Metadata& metadata, int64_t time_ms) {
  const auto entry = std::find_if(metadata.log.rbegin(), metadata.log.rend(),
                                  [&](const LogEntry& logged) { return logged.time_ms <= time_ms; });
  const std::string time = value_text(Type::timestamp(3, true), Int128{time_ms});
  if (entry == metadata.log.rend()) not_found("the table's log has no snapshot as of {}; see .meta/history.csv", time);
  if (!metadata.versions.contains(entry->version_id)) {
    not_found("the snapshot {}, which was current at {}, has expired", entry->version_id, time);
  }
  return with_own_schema(metadata, entry->version_id);
}

/// Goes by parents, not by time, so a snapshot that was rolled back, or is on another branch, does not count.
ChosenVersion ancestor(const Metadata& metadata, uint64_t back) {
  std::optional<int64_t> id = metadata.current_version_id;
  for (uint64_t steps = 0; steps < back; ++steps) {
    if (id) id = metadata.version(*id).parent;
    if (!id)
      not_found("the table has no snapshot {} before its current one, only {}; see .meta/history.csv", back, steps);
    if (!metadata.versions.contains(*id)) {
      not_found("the table has no snapshot {} before its current one: the snapshot {} has expired", back, *id);
    }
    if (steps >= metadata.versions.size()) corrupt("the snapshot {} is its own ancestor", *id);
  }
  return with_own_schema(metadata, *id);
}

Commit commit_of(const Version& version) {
  Commit commit{.version = version.id, .parent = version.parent, .time_ms = version.time_ms};
  std::vector<json::Json> details;
  for (const auto& [key, value] : version.summary.by_name()) {
    if (key == "operation") {
      commit.operation = value;
    } else {
      details.push_back({json::Json::Is::kString, key, value});
    }
  }
  if (!details.empty()) commit.details = json::to_text(json::Json::nested(json::Json::Is::kObject, details));
  return commit;
}

}  // namespace

ChosenVersion choose_version(const Metadata& metadata, const VersionChoice& choice) {
  if (choice.name) return version_named(metadata, *choice.name);
  if (choice.as_of_ms) return version_at(metadata, *choice.as_of_ms);
  if (choice.back > 0U) return ancestor(metadata, *choice.back);
  return with_current_schema(metadata, metadata.current_version_id);
}

std::vector<Commit> commits_of(const Metadata& metadata) {
  std::map<int64_t, Commit> by_id;
  for (const auto& [id, version] : metadata.versions) by_id[id] = commit_of(*version);
  for (const auto& [name, ref] : metadata.refs) {
    if (const auto found = by_id.find(ref.version_id); found != by_id.end()) found->second.refs.push_back(name);
  }
  // A snapshot from a branch becomes current later than it was written.
  for (const LogEntry& entry : std::views::reverse(metadata.log)) {
    if (const auto found = by_id.find(entry.version_id); found != by_id.end()) found->second.time_ms = entry.time_ms;
  }
  std::vector<Commit> commits;
  commits.reserve(by_id.size());
  for (auto& [id, commit] : by_id) commits.push_back(std::move(commit));
  std::ranges::stable_sort(commits, {}, [&](const Commit& commit) {
    const Version& version = metadata.version(commit.version);
    return std::pair(version.sequence, version.time_ms);
  });
  return commits;
}

}  // namespace parquetfs::table::iceberg
