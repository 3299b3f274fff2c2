#include "core/table/catalog/listing.h"

#include <algorithm>
#include <deque>
#include <map>

#include "core/table/plain/hive_names.h"
#include "core/table/plain/partitions.h"
#include "core/table/plain/sources.h"
#include "core/table/schema/merged_schema.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::table {
namespace {

template <typename Item, typename NameOf>
const Item* find_sorted(const std::vector<Item>& items, std::string_view name, NameOf name_of) {
  const auto found = std::ranges::lower_bound(items, name, std::less<>(), name_of);
  return found != items.end() && std::invoke(name_of, *found) == name ? &*found : nullptr;
}

std::vector<TableFolder> folders_with_data(const std::vector<WalkedFolder>& walked) {
  struct Summary {
    TableFolder folder;
    bool has_data = false;
  };
  std::map<std::string_view, Summary> summaries;
  for (const WalkedFolder& folder : walked) {
    int64_t newest = folder.info.mtime_ns;
    for (const io::FileInfo& file : folder.holds.files) newest = std::max(newest, file.mtime_ns);
    if (folder.holds.success) summaries[folder.name].folder.success = folder.holds.success;
    for (std::string_view name = folder.name;; name = parent_of(name)) {
      Summary& summary = summaries[name];
      summary.folder.newest_ns = std::max(summary.folder.newest_ns, newest);
      summary.has_data |= !folder.holds.files.empty();
      if (name.empty()) break;
    }
  }
  std::vector<TableFolder> folders;
  for (auto& [name, summary] : summaries) {
    if (summary.has_data || name.empty()) folders.emplace_back(std::move(summary.folder)).name = name;
  }
  return folders;
}

void add_files(const IoContext& io, const std::vector<WalkedFolder>& walked, Snapshot& snapshot) {
  const auto packed = std::make_shared<PackedFiles>(io.budget());
  const auto groups = std::make_shared<std::deque<FileGroup>>();
  snapshot.storage = {packed, groups};
  for (const WalkedFolder& folder : walked) {
    const FileGroup* group = nullptr;
    for (const io::FileInfo& file : folder.holds.files) {
      const std::string_view parent = parent_of(file.path);
      if (group == nullptr || group->path_prefix != parent)
        group = &groups->emplace_back(FileGroup{std::string(parent), folder.name});
      snapshot.files.emplace_back(packed->add({file.name(), file.size, file.mtime_ns, file.version}), group);
    }
  }
  std::ranges::sort(snapshot.files, is_named_before);
}

std::string version_of(const Snapshot& snapshot) {
  const std::vector<DataFile>& files = snapshot.files;
  VersionHash hash;
  for (const std::string& partition : snapshot.left_out) hash.add(partition);
  for (const DataFile& file : files) hash.add(file.name()).add(file.path()).add(file.info().version);
  return fmt::format("{}-{:x}", files.size(), hash.value());
}

Listing assemble(const IoContext& io, Listing::Of of, std::shared_ptr<io::Store> store,
                 std::vector<WalkedFolder> walked) {
  for (const WalkedFolder& folder : walked) refuse_if_logged(folder);
  Listing listing{.of = of, .folders = folders_with_data(walked)};
  Snapshot snapshot{.store = std::move(store)};
  add_files(io, walked, snapshot);
  for (const WalkedFolder& folder : walked) {
    for (const io::FileInfo& partition : folder.left_out)
      snapshot.left_out.push_back(std::string(folder.name).append(partition.name()));
  }
  snapshot.mtime_ns = listing.folders.front().newest_ns;
  snapshot.version = version_of(snapshot);
  snapshot.is_hand_named = of == Listing::Of::kFolder && listing.folders.size() == 1 && snapshot.files.size() > 1 &&
                           std::ranges::none_of(snapshot.files, is_engine_part, &DataFile::name);
  if (io.options().field_ids) snapshot.matching.by = parquet::Matching::By::kId;
  add_hive_partitions(io, snapshot);
  if (!io.options().schema.empty()) declare_schema(snapshot, parse_ddl(io.options().schema));
  const size_t bytes = snapshot.memory_size();
  listing.snapshot = io.budget().counted(std::move(snapshot), bytes);
  return listing;
}

Listing listing_of_version(std::shared_ptr<const Snapshot> snapshot) {
  const TableFolder top{.newest_ns = snapshot->mtime_ns};
  return {.of = Listing::Of::kLog, .snapshot = std::move(snapshot), .folders = {top}};
}

Listing list_logged(const IoContext& io, const std::shared_ptr<io::Store>& store, LogFormat format,
                    const io::FileInfo& source) {
  const std::shared_ptr<const TableLog> log = open_log(io, store, format, source, nullptr);
  try {
    return listing_of_version(snapshot_of(io, store, log, {}));
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
    Listing listing = listing_of_version(std::make_shared<const Snapshot>(
        Snapshot{.store = store, .mtime_ns = source.mtime_ns, .version = "unreadable", .log = log}));
    listing.failure = error;
    return listing;
  }
}

}  // namespace

const DataFile* Listing::find_file(std::string_view name) const {
  const DataFile* file = first_named_from(snapshot->files, name);
  return file != nullptr && file->compare_name(name) == 0 ? file : nullptr;
}

const TableFolder* Listing::find_folder(std::string_view name) const {
  return find_sorted(folders, name, &TableFolder::name);
}

const io::FileInfo* Listing::find_other(std::string_view name) const {
  return find_sorted(others, name, &io::FileInfo::name);
}

Listing list_file(const IoContext& io, std::shared_ptr<io::Store> store, const io::FileInfo& file) {
  return assemble(io, Listing::Of::kFile, std::move(store), {{.holds = {.files = {file}}}});
}

Listing list_folder(const IoContext& io, const std::shared_ptr<io::Store>& store, const io::FileInfo& folder,
                    const Lineage& above, const PartitionChoice& choose) {
  std::vector<WalkedFolder> walked = walk_table(io, *store, folder, above, Reach::kTable, choose);
  if (const auto format = walked.front().holds.log_format) return list_logged(io, store, *format, folder);
  std::vector<io::FileInfo> others = std::move(walked.front().holds.others);
  Lineage lineage = std::move(walked.front().lineage);
  std::ranges::sort(others, std::less<>(), &io::FileInfo::path);
  Listing listing = assemble(io, Listing::Of::kFolder, store, std::move(walked));
  if (!listing.snapshot->left_out.empty() && listing.snapshot->files.empty())
    return list_folder(io, store, folder, above);
  listing.others = std::move(others);
  listing.own_folder = folder;
  listing.lineage = std::move(lineage);
  return listing;
}

Listing list_recursively(const IoContext& io, std::shared_ptr<io::Store> store, const io::FileInfo& folder,
                         const Lineage& above) {
  std::vector<WalkedFolder> walked = walk_table(io, *store, folder, above, Reach::kEverything);
  return assemble(io, Listing::Of::kRecursive, std::move(store), std::move(walked));
}

Listing list_version(const IoContext& io, const Listing& current, const VersionChoice& choice) {
  return listing_of_version(snapshot_of(io, current.snapshot->store, current.snapshot->log, choice));
}

Listing list_sources(const IoContext& io, std::shared_ptr<io::Store> store, std::span<const std::string> paths,
                     const PartitionChoice& choose) {
  if (paths.size() == 1 && !parse_source_glob(io, *store, paths.front())) {
    const io::FileInfo source = stat_source(io, *store, paths.front());
    if (is_iceberg_metadata(source)) return list_logged(io, store, LogFormat::kIceberg, source);
    return source.is_folder ? list_folder(io, store, source, {}, choose) : list_file(io, std::move(store), source);
  }
  std::vector<WalkedFolder> walked = walk_sources(io, *store, paths);
  return assemble(io, Listing::Of::kSeveralSources, std::move(store), std::move(walked));
}

bool is_table(const IoContext& io, const Listing& listing) {
  if (listing.failure) throw Error(*listing.failure);
  if (listing.of == Listing::Of::kLog) return true;
  if (!listing.snapshot->is_hand_named) return !listing.snapshot->files.empty();
  const auto schema = merged_schema(io, *listing.snapshot);
  return schema->shared_columns * 2 >= schema->fields.size();
}

}  // namespace parquetfs::table
