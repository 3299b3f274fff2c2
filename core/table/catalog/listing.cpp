#include "core/table/catalog/listing.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "core/table/packing.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/partitions.h"
#include "core/table/plain/sources.h"
#include "core/table/schema/merged_schema.h"

namespace parquetfs::table {
namespace {

template <typename Item, typename NameOf>
const Item* find_sorted(const std::vector<Item>& items, std::string_view name, NameOf name_of) {
  const auto found = std::ranges::lower_bound(items, name, std::less<>(), name_of);
  return found != items.end() && std::invoke(name_of, *found) == name ? &*found : nullptr;
}

/// The walked folders are in order of name.
std::vector<TableFolder> folders_with_data(const std::vector<WalkedFolder>& walked) {
  std::vector<TableFolder> folders(1);
  // The folders that lead to the present one. Those that turn out to have no data are the last, and are taken back.
  std::vector<size_t> way{0};
  size_t with_data = 1;
  for (const WalkedFolder& folder : walked) {
    for (; !folder.name.starts_with(folders[way.back()].name); way.pop_back())
      folders.resize(std::max(with_data, way.back()));
    for (size_t end = folders[way.back()].name.size(); end < folder.name.size();) {
      end = folder.name.find('/', end) + 1;
      way.push_back(folders.size());
      folders.push_back({folder.name.substr(0, end)});
    }
    const int64_t newest = std::max(folder.info.mtime_ns, folder.holds->newest_file_ns);
    for (const size_t above : way) folders[above].newest_ns = std::max(folders[above].newest_ns, newest);
    if (folders[way.back()].success() == nullptr) folders[way.back()].holds = folder.holds;
    if (!folder.holds->files.empty()) with_data = folders.size();
  }
  folders.resize(with_data);
  folders.shrink_to_fit();
  return folders;
}

/// What the files of a plain table point to.
struct PlainStorage {
  explicit PlainStorage(MemoryBudget& budget) : held(budget) {}

  std::vector<std::shared_ptr<const Folder>> folders;
  std::deque<FileGroup> groups;
  Reservation held;
};

void add_files(const IoContext& io, const std::vector<WalkedFolder>& walked, Snapshot& snapshot) {
  const auto storage = std::make_shared<PlainStorage>(io.budget());
  snapshot.storage = {storage};
  size_t count = 0;
  for (const WalkedFolder& folder : walked) count += folder.holds->files.size();
  reserve_files(snapshot.files, count);
  std::vector<DataFile> firsts;
  for (const WalkedFolder& folder : walked) {
    std::optional<std::string_view> slashes;
    for (const PackedRecord file : folder.holds->files) {
      const std::string_view extra = file.unpack().extra;
      if (std::exchange(slashes, extra) != extra)
        firsts.emplace_back(file, &storage->groups.emplace_back(FileGroup{path_in(folder.info, extra), folder.name}));
      snapshot.files.emplace_back(file, &storage->groups.back());
    }
    if (slashes) storage->folders.push_back(folder.holds);
  }
  if (!std::ranges::is_sorted(snapshot.files, is_named_before)) std::ranges::sort(snapshot.files, is_named_before);

  // Keys become columns in the order in which files show them.
  std::vector<size_t> order(firsts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) { return is_named_before(firsts[a], firsts[b]); });
  std::vector<Snapshot::EditedGroup> groups;
  groups.reserve(order.size());
  for (const size_t i : order) groups.push_back({firsts[i], storage->groups[i].partition});
  add_source_columns(io, snapshot, groups);
  for (const FileGroup& group : storage->groups) storage->held.grow(group.memory_size());
}

std::string version_of_files(const Snapshot& snapshot, const std::vector<WalkedFolder>& walked) {
  VersionHash hash;
  for (const WalkedFolder& folder : walked) {
    if (!folder.holds->files.empty()) hash.add(folder.name).add(std::to_string(folder.holds->files_hash));
  }
  // What is in doubt decides whether a path can do with these files.
  for (const PartitionColumn& column : snapshot.partition_columns)
    hash.add(fmt::format("{}{}{}", column.may_print_otherwise, column.may_compare_otherwise, column.may_hide_times));
  return fmt::format("{}-{}-{:x}", static_cast<int>(snapshot.coverage), snapshot.files.size(), hash.value());
}

/// `coverage` is that of the walk's choice, if it has left anything out.
Listing assemble(const IoContext& io, Listing::Of of, std::shared_ptr<io::Store> store, Walk walk,
                 Coverage coverage = Coverage::kWhole) {
  for (const WalkedFolder& folder : walk.folders) refuse_if_logged(folder.info.path, folder.holds->log_format);
  std::ranges::stable_sort(walk.folders, {}, &WalkedFolder::name);
  Listing listing{.of = of, .folders = folders_with_data(walk.folders), .age = walk.age};
  Snapshot snapshot{.store = std::move(store), .coverage = walk.is_partial ? coverage : Coverage::kWhole};
  if (io.options().field_ids) snapshot.matching.by = parquet::Matching::By::kId;
  add_files(io, walk.folders, snapshot);
  if (snapshot.coverage == Coverage::kChosen) note_doubts(io, snapshot, walk.levels);
  snapshot.mtime_ns = listing.folders.front().newest_ns;
  snapshot.version = version_of_files(snapshot, walk.folders);
  snapshot.is_hand_named = of == Listing::Of::kFolder && listing.folders.size() == 1 && snapshot.files.size() > 1 &&
                           std::ranges::none_of(snapshot.files, is_engine_part, &DataFile::name);
  snapshot.is_one_file = of == Listing::Of::kFile;
  const size_t bytes = snapshot.memory_size() + listing.folders.size() * sizeof(TableFolder);
  listing.snapshot = io.budget().counted(std::move(snapshot), bytes);
  return listing;
}

Listing listing_of_log(const IoContext& io, Snapshot snapshot) {
  const TableFolder top{.newest_ns = snapshot.mtime_ns};
  const size_t bytes = snapshot.memory_size();
  return {.of = Listing::Of::kLog, .snapshot = io.budget().counted(std::move(snapshot), bytes), .folders = {top}};
}

Listing list_log(const IoContext& io, const std::shared_ptr<io::Store>& store, LogFormat format,
                 const io::FileInfo& source, const Earlier& earlier) {
  return list_top_of_log(io, store, open_log(io, store, format, source, earlier.log.get()), source.mtime_ns);
}

Listing list_version(const IoContext& io, const Snapshot& top, const Part& part) {
  try {
    Snapshot snapshot = top.log->read(io, part.version, part.files);
    snapshot.store = top.store;
    snapshot.coverage = part.coverage;
    snapshot.version = fmt::format("{}-{:x}-{}{}", top.version, VersionHash().add(part.choice_name).value(),
                                   part.version.text(), snapshot.version);
    snapshot.log = top.log;
    return listing_of_log(io, std::move(snapshot));
  } catch (const Error& error) {
    if (!error.is_lasting() || !part.version.text().empty()) throw;
    Listing listing =
        listing_of_log(io, {.store = top.store, .mtime_ns = top.mtime_ns, .version = "unreadable", .log = top.log});
    listing.failure = error;
    return listing;
  }
}

/// Whether the table's own folder has lost its partitions, or has gone.
bool is_bare(const Walk& walk) { return walk.folders.front().holds->partitions == nullptr; }

Listing list_rest(const IoContext& io, Listing top, const Earlier& earlier) {
  return top.is_whole() ? std::move(top) : list_part(io, top, {}, earlier);
}

}  // namespace

const DataFile* Listing::find_file(std::string_view name) const {
  const DataFile* file = first_named_from(snapshot->files, name);
  return file != nullptr && std::is_eq(file->compare_name(name)) ? file : nullptr;
}

const TableFolder* Listing::find_folder(std::string_view name) const {
  return find_sorted(folders, name, &TableFolder::name);
}

const io::FileInfo* Listing::find_other(std::string_view name) const {
  return find_sorted(others, name, &io::FileInfo::name);
}

Listing list_file(const IoContext& io, std::shared_ptr<io::Store> store, const io::FileInfo& file) {
  const std::string_view parent = parent_of(file.path);
  const io::FileInfo folder{std::string(parent.substr(0, std::max<size_t>(parent.find_last_not_of('/') + 1, 1)))};
  return assemble(io, Listing::Of::kFile, std::move(store), {{{"", folder, {}, folder_of_files(io, {&file, 1})}}});
}

Listing list_top(const IoContext& io, const std::shared_ptr<io::Store>& store, const io::FileInfo& folder,
                 const Lineage& above, const Earlier& earlier) {
  // A log may lie among very many data files. Asking for it by name is worth a request only where one is expected.
  const bool asks = !store->costs().remote || earlier.log;
  if (const auto format = asks ? log_format_at(io, *store, path_in(folder, "")) : std::nullopt)
    return list_log(io, store, *format, folder, earlier);

  Walk walk = walk_folders(io, *store, {{"", folder, above}},
                           {.choice = {PartitionChoice::Aim::kTop}, .trusted_since = earlier.trusted_since});
  if (const auto format = walk.folders.front().holds->log_format) return list_log(io, store, *format, folder, earlier);
  std::vector<io::FileInfo> others = other_folders(io, *store, walk.folders.front());
  Listing listing = assemble(io, Listing::Of::kFolder, store, std::move(walk), Coverage::kGlimpse);
  listing.others = std::move(others);
  listing.own_folder = folder;
  listing.above = above;
  return listing;
}

Listing list_top_of_sources(const IoContext& io, const std::shared_ptr<io::Store>& store,
                            std::span<const std::string> paths, const Earlier& earlier) {
  if (paths.size() > 1 || parse_source_glob(io, *store, paths.front()))
    return assemble(io, Listing::Of::kSeveralSources, store, {walk_sources(io, *store, paths)});
  const io::FileInfo source = stat_source(io, *store, paths.front());
  if (is_iceberg_metadata(source)) return list_log(io, store, LogFormat::kIceberg, source, earlier);
  return source.is_folder ? list_top(io, store, source, {}, earlier) : list_file(io, store, source);
}

Listing list_top_of_log(const IoContext& io, std::shared_ptr<io::Store> store, std::shared_ptr<const TableLog> log,
                        int64_t mtime_ns) {
  std::string version = version_of(*log);
  return listing_of_log(io, {.store = std::move(store),
                             .coverage = Coverage::kGlimpse,
                             .mtime_ns = mtime_ns,
                             .version = std::move(version),
                             .log = std::move(log)});
}

Listing list_part(const IoContext& io, const Listing& top, const Part& part, const Earlier& earlier) {
  if (top.of == Listing::Of::kLog) return list_version(io, *top.snapshot, part);
  const std::shared_ptr<io::Store>& store = top.snapshot->store;
  const io::FileInfo folder = as_it_is_now(io, *store, top.own_folder);
  const Reach reach = part.is_recursive ? Reach::kEverything : Reach::kTable;
  Walk walk = walk_folders(io, *store, {{"", folder, top.above}}, {reach, part.partitions, earlier.trusted_since});
  if (walk.folders.front().holds->log_format || (!part.is_recursive && !top.is_whole() && is_bare(walk)))
    fail(Fault::kStale, "{}: the folder changed after it was listed", folder.path);
  if (part.is_recursive) return assemble(io, Listing::Of::kRecursive, store, std::move(walk));
  Listing listing = assemble(io, Listing::Of::kFolder, store, std::move(walk), part.coverage);
  listing.others = top.others;
  listing.own_folder = folder;
  listing.above = top.above;
  return listing;
}

Listing list_folder(const IoContext& io, const std::shared_ptr<io::Store>& store, const io::FileInfo& folder) {
  const Earlier earlier{FolderReader::Clock::now()};
  return list_rest(io, list_top(io, store, folder, {}, earlier), earlier);
}

Listing list_sources(const IoContext& io, const std::shared_ptr<io::Store>& store, std::span<const std::string> paths) {
  const Earlier earlier{FolderReader::Clock::now()};
  return list_rest(io, list_top_of_sources(io, store, paths, earlier), earlier);
}

bool is_table(const IoContext& io, const Listing& listing) {
  if (listing.failure) throw Error(*listing.failure);
  if (listing.of == Listing::Of::kLog) return true;
  if (!listing.snapshot->is_hand_named) return !listing.snapshot->files.empty();
  const auto schema = merged_schema(io, *listing.snapshot);
  return schema->shared_columns * 2 >= schema->fields.size();
}

}  // namespace parquetfs::table
