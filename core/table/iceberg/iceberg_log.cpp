#include "core/table/iceberg/iceberg_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/mutex.h"
#include "core/table/iceberg/assembly.h"
#include "core/table/iceberg/avro.h"
#include "core/table/iceberg/compression.h"
#include "core/table/iceberg/facts.h"
#include "core/table/iceberg/manifest.h"
#include "core/table/iceberg/metadata.h"
#include "core/table/plain/sources.h"

namespace parquetfs::table {

namespace iceberg {
namespace {

constexpr std::string_view kMetadataFolder = "metadata/";

template <typename Work>
auto naming_file(const std::string& path, Work work) {
  try {
    return work();
  } catch (Error& error) {
    if (error.is_lasting()) error.in_file(path);
    throw;
  }
}

Metadata read_metadata(const IoContext& io, io::Store& store, const io::FileInfo& file, const Metadata* previous) {
  log(LogLevel::kInfo, fmt::format("{}: read as the Iceberg table's metadata", file.path));
  std::string text = io::read_whole(io, store, file, kMaxMetadataBytes);
  return naming_file(file.path, [&] {
    text = expand_if_gzip(std::move(text));
    const Reservation parsing(io.budget(), text.size() * json::kParsedSizeFactor);
    return parse_metadata(io.budget(), text, previous);
  });
}

io::FileInfo current_metadata_file(const IoContext& io, io::Store& store, std::string_view table) {
  const std::string folder = fmt::format("{}{}metadata", table, table.ends_with('/') ? "" : "/");
  std::set<std::string> compared;
  io::FileInfo file = choose_metadata_file(io, store, folder, [&](const io::FileInfo& candidate) {
    return io.cached<UpdateTimes>(*compared.insert(candidate.identity()).first, [&] {
      const auto times = std::make_shared<const UpdateTimes>(read_metadata(io, store, candidate, nullptr).times);
      return Cached<UpdateTimes>{times, times->earlier_ms.size() * sizeof(int64_t)};
    });
  });
  // One file that a failed commit left behind has the times of every later commit compared.
  if (!compared.empty()) {
    io.runtime().cache<UpdateTimes>().erase_if(
        [&](const std::string& key) { return key.starts_with(folder) && !compared.contains(key); });
  }
  return file;
}

std::string table_folder_of(std::string_view metadata_file) {
  std::string_view path = parent_of(metadata_file);
  if (path == kMetadataFolder || path.ends_with(fmt::format("/{}", kMetadataFolder))) {
    path.remove_suffix(kMetadataFolder.size());
  }
  if (path.size() > 1) path.remove_suffix(1);
  return path.empty() ? "." : std::string(path);
}

/// A record of a manifest list, and its manifest once that was read. The lists of later versions take over the records
/// that they repeat, so a manifest is read once, and goes with the last list that has it. Safe from any thread.
class ManifestSlot {
 public:
  ManifestSlot(MemoryBudget& budget, ListedManifest listed)
      : listed_(std::move(listed)), held_(budget, sizeof(*this) + listed_.memory_size()) {}

  const ListedManifest& listed() const { return listed_; }

  /// Null until it was read.
  std::shared_ptr<const Manifest> manifest() {
    const Lock lock(mutex_);
    return manifest_;
  }

  void keep(std::shared_ptr<const Manifest> manifest) {
    const Lock lock(mutex_);
    manifest_.swap(manifest);
  }

 private:
  const ListedManifest listed_;
  Reservation held_;
  Mutex mutex_;
  std::shared_ptr<const Manifest> manifest_ GUARDED_BY(mutex_);
};

using ManifestList = std::vector<std::shared_ptr<ManifestSlot>>;

/// One metadata file, and how to read what it leads to. The cache keeps nothing of this, since a commit outdates it.
/// It only lets callers share what somebody holds.
class LoadedTable {
 public:
  LoadedTable(const IoContext& io, std::shared_ptr<io::Store> store, io::FileInfo file, const LoadedTable* previous)
      : store_(std::move(store)),
        file_(std::move(file)),
        folder_(table_folder_of(file_.path)),
        metadata_(read_metadata(io, *store_, file_, previous != nullptr ? &previous->metadata_ : nullptr)),
        locations_(io, *store_, metadata_, parent_of(file_.path)),
        held_(io.budget(), metadata_.memory_size()) {}

  /// Of a catalog's table.
  LoadedTable(const IoContext& io, std::shared_ptr<io::Store> store, io::FileInfo file, Metadata metadata)
      : store_(std::move(store)),
        file_(std::move(file)),
        folder_(store_->locate(metadata.location).value_or(metadata.location)),
        metadata_(std::move(metadata)),
        locations_(*store_),
        held_(io.budget(), metadata_.memory_size()) {}

  const io::Store* store() const { return store_.get(); }
  const io::FileInfo& file() const { return file_; }
  const Metadata& metadata() const { return metadata_; }
  TableContext context() const { return {metadata_, locations_, folder_}; }

  /// Whether the manifests that were read for `earlier` hold for this too, since commits led from one to the other.
  bool continues(const LoadedTable& earlier) const {
    if (file_.path == earlier.file_.path) return file_ == earlier.file_;
    const Metadata& before = earlier.metadata_;
    const auto is_as_before = [&](const auto& spec) {
      const auto old = before.specs.find(spec.first);
      return old == before.specs.end() || *old->second == *spec.second;
    };
    // Equal versions are one object.
    const Version* head = before.find_version(before.current_version_id);
    const bool is_same_table = !before.uuid.empty() || (head != nullptr && head == metadata_.find_version(head->id));
    return is_same_table && metadata_.uuid == before.uuid && place() == earlier.place() &&
           std::ranges::all_of(metadata_.specs, is_as_before);
  }

  /// Takes over the records of `known`, which may be null.
  std::shared_ptr<const ManifestList> list_of(const IoContext& io, const Version& version,
                                              const ManifestList* known) const {
    return io.cached<ManifestList>(fmt::format("{} {}", file_.identity(), version.id), [&] {
      std::unordered_map<std::string_view, const std::shared_ptr<ManifestSlot>*> by_path;
      if (known != nullptr) {
        for (const std::shared_ptr<ManifestSlot>& slot : *known) by_path.emplace(slot->listed().path, &slot);
      }
      ManifestList list;
      for (ListedManifest& listed : read_list(io, version)) {
        const auto old = by_path.find(listed.path);
        const bool is_known = old != by_path.end() && (*old->second)->listed() == listed;
        list.push_back(is_known ? *old->second : std::make_shared<ManifestSlot>(io.budget(), std::move(listed)));
      }
      const size_t bytes = list.capacity() * sizeof(ManifestList::value_type);
      return Cached<ManifestList>{io.budget().counted(std::move(list), bytes), Cached<ManifestList>::kNotKept};
    });
  }

  /// The manifests of those records that are wanted, in the list's order.
  Manifests load(const IoContext& io, const Version& version, const ManifestList& list,
                 const std::function<bool(const ListedManifest&)>& is_wanted) const {
    std::vector<ManifestSlot*> wanted;
    Manifests manifests;
    std::vector<size_t> unread;
    for (const std::shared_ptr<ManifestSlot>& slot : list) {
      if (!naming_file(file_.path, [&] { return is_wanted(slot->listed()); })) continue;
      const std::shared_ptr<const Manifest>& known = manifests.emplace_back(slot->manifest());
      if (!known || known->is_stale) unread.push_back(wanted.size());
      wanted.push_back(slot.get());
    }
    const bool has_totals = version.summary.find("total-data-files").has_value();
    parallel_for(io, unread.size(), [&](size_t i) {
      ManifestSlot& slot = *wanted[unread[i]];
      manifests[unread[i]] = load_manifest(io, slot.listed());
      slot.keep(manifests[unread[i]]);
    });
    for (size_t i = 0; i < wanted.size(); ++i) manifests[i]->check_is_whole(wanted[i]->listed(), has_totals);
    return manifests;
  }

  /// Throws if the snapshot's summary shows that its list or a manifest was cut short.
  void check_totals(const IoContext& io, const Version& version, const ManifestList& list) const {
    // The list's own counts stand in for the manifests that were not read. They may clear a snapshot, but never fail
    // it.
    std::string shortfall = totals_of(version, list).shortfall();
    if (shortfall.empty()) return;
    bool is_borne = is_inherited(io, version, list, /*by_lists=*/true);
    if (!is_borne) {
      load(io, version, list, is_any);
      shortfall = totals_of(version, list).shortfall();
      if (shortfall.empty()) return;
      is_borne = io.options().ignore_corrupt_files || is_inherited(io, version, list, /*by_lists=*/false);
    }
    const std::string path = version.manifest_list.empty() ? file_.path : resolve(version.manifest_list);
    if (!is_borne) {
      for (const std::shared_ptr<ManifestSlot>& slot : list) slot->manifest()->is_stale = true;
      corrupt(
          "{}: it is cut short, or a manifest is: they hold {} in the summary of snapshot {}; if that summary is "
          "wrong, --ignore-corrupt-files reads what they hold",
          path, shortfall, version.id);
    }
    if (warned_of_.exchange(&version) == &version) return;
    log(LogLevel::kWarning,
        fmt::format("{}: its manifests hold {} in the summary of snapshot {}", path, shortfall, version.id));
  }

 private:
  static bool is_any(const ListedManifest& /*listed*/) { return true; }

  static bool is_counted(const ManifestList& list) {
    return std::ranges::all_of(list,
                               [](const auto& slot) { return slot->listed().live_files && slot->listed().live_rows; });
  }

  static Totals totals_of(const Version& version, const ManifestList& list) {
    FileCounts counts;
    for (const std::shared_ptr<ManifestSlot>& slot : list) {
      const std::shared_ptr<const Manifest> manifest = slot->manifest();
      counts += manifest ? manifest->counts : FileCounts::of(slot->listed());
    }
    return {version, counts};
  }

  bool is_inherited(const IoContext& io, const Version& version, const ManifestList& list, bool by_lists) const {
    const Version* parent = version.parent == version.id ? nullptr : metadata_.find_version(version.parent);
    if (parent == nullptr || (by_lists && !is_counted(list))) return false;
    try {
      const std::shared_ptr<const ManifestList> before = list_of(io, *parent, &list);
      if (by_lists && !is_counted(*before)) return false;
      if (!by_lists) load(io, *parent, *before, is_any);
      return totals_of(version, list).inherits_error_of(totals_of(*parent, *before));
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      return false;  // The parent cannot be read.
    }
  }

  /// All that decides what a recorded path becomes.
  std::string place() const { return fmt::format("{}{}{}", folder_, '\0', locations_.text()); }

  std::string resolve(std::string_view recorded_path) const {
    return naming_file(file_.path, [&] { return locations_.resolve(recorded_path); });
  }

  io::FileInfo find_file(const IoContext& io, const std::string& path) const {
    std::optional<io::FileInfo> file = store_->stat(io, path);
    if (!file || file->is_folder) corrupt("{}: is missing, but the Iceberg table's metadata names it", path);
    return *std::move(file);
  }

  std::vector<ListedManifest> read_list(const IoContext& io, const Version& version) const {
    if (version.is_encrypted) unsupported("{}: Iceberg encryption is not supported", file_.path);
    std::vector<ListedManifest> list;
    if (version.manifest_list.empty()) {
      for (const std::string& path : version.manifests) list.push_back({.path = path, .version_id = version.id});
    } else {
      read_avro(io, *store_, find_file(io, resolve(version.manifest_list)),
                [&](AvroFile& avro) { list = parse_manifest_list(avro); });
    }
    return list;
  }

  std::shared_ptr<const Manifest> load_manifest(const IoContext& io, const ListedManifest& listed) const {
    const std::string path = resolve(listed.path);
    // The list's size spares a request, unless it is wrong.
    if (store_->costs().remote && listed.size > 0) {
      try {
        return load_manifest(io, listed, io::recorded_file(path, static_cast<uint64_t>(*listed.size), 0, ""));
      } catch (const Error& error) {
        if (error.fault() != Fault::kCorrupt && error.fault() != Fault::kLimit) throw;
      }
    }
    return load_manifest(io, listed, find_file(io, path));
  }

  std::shared_ptr<const Manifest> load_manifest(const IoContext& io, const ListedManifest& listed,
                                                const io::FileInfo& file) const {
    VersionHash hash;
    hash.add(file.identity()).add(metadata_.uuid).add(place());
    hash.add(fmt::format("{} {} {}", listed.spec_id.value_or(-1), listed.sequence, listed.version_id.value_or(-1)));
    const uint64_t key = hash.value();
    Cache<uint64_t, Manifest>& shared = io.runtime().cache<Manifest, uint64_t>();
    if (const std::shared_ptr<const Manifest> known = shared.find(key); known && known->is_stale) shared.erase(key);
    return shared.get_or_load(key, io.stop(), [&] {
      return Cached<Manifest>{std::make_shared<const Manifest>(io, *store_, file, listed, context(), key),
                              Cached<Manifest>::kNotKept};
    });
  }

  std::shared_ptr<io::Store> store_;
  io::FileInfo file_;
  std::string folder_;
  Metadata metadata_;
  Locations locations_;
  Reservation held_;
  mutable std::atomic<const Version*> warned_of_ = nullptr;
};

/// The specs of the manifests that hold data.
std::set<int32_t> data_specs_of(const IoContext& io, const LoadedTable& table, const Version& version,
                                const ManifestList& list) {
  std::set<int32_t> specs;
  for (const std::shared_ptr<ManifestSlot>& slot : list) {
    const ListedManifest& listed = slot->listed();
    if (listed.spec_id && !listed.holds_deletes && listed.live_files != 0U) specs.insert(*listed.spec_id);
  }
  // Without a list, only a manifest knows its spec.
  for (const auto& manifest : table.load(io, version, list, [](const ListedManifest& one) { return !one.spec_id; })) {
    if (manifest->counts.data.files > 0) specs.insert(manifest->spec->id);
  }
  return specs;
}

/// The manifests that may hold data that is not ruled out, or deletes for it.
Manifests load_chosen(const IoContext& io, const LoadedTable& table, const Version& version, const ManifestList& list,
                      const RuleOut& rule_out) {
  const auto may_matter = [&](const ListedManifest& listed) {
    return !rule_out || !listed.spec_id || !rule_out(SummaryFacts(*table.metadata().spec(*listed.spec_id), listed));
  };
  Manifests manifests = table.load(
      io, version, list, [&](const ListedManifest& listed) { return !listed.holds_deletes && may_matter(listed); });
  if (rule_out && manifests.empty()) return manifests;
  std::set<int32_t> specs;
  for (const std::shared_ptr<const Manifest>& manifest : manifests) specs.insert(manifest->spec->id);
  const Manifests deletes = table.load(io, version, list, [&](const ListedManifest& listed) {
    // A delete that names its data file applies in any spec, and then its own partition says nothing of that file.
    return listed.holds_deletes && (specs.size() != 1 || *specs.begin() != listed.spec_id || may_matter(listed));
  });
  manifests.insert(manifests.end(), deletes.begin(), deletes.end());
  return manifests;
}

size_t known_groups_of(const ManifestList& list) {
  size_t count = 0;
  for (const std::shared_ptr<ManifestSlot>& slot : list) {
    if (const std::shared_ptr<const Manifest> manifest = slot->manifest()) count += manifest->groups.size();
  }
  return count;
}

class IcebergLog final : public TableLog {
 public:
  /// `previous` may be null.
  IcebergLog(const IoContext& io, std::shared_ptr<io::Store> store, const io::FileInfo& source,
             const IcebergLog* previous)
      : store_(std::move(store)),
        source_(source),
        file_(source.is_folder ? current_metadata_file(io, *store_, source.path) : source),
        assembler_(previous != nullptr ? previous->assembler_ : std::make_shared<Assembler>()),
        kept_(previous != nullptr ? previous->kept() : Kept()) {}

  /// Loads the metadata at once, so as not to hold the catalog's answer.
  IcebergLog(const IoContext& io, std::shared_ptr<io::Store> store, CatalogEntry entry,
             const std::optional<json::Json>& answer, const IcebergLog* previous)
      : IcebergLog(io, std::move(store), entry.metadata_file, previous) {
    entry_ = std::move(entry);
    const Kept before = kept();
    if (before.table && before.table->file() == file_ && before.table->store() == store_.get()) return;
    const Metadata* known = before.table ? &before.table->metadata() : nullptr;
    Metadata metadata = answer ? parse_metadata(io.budget(), *answer, known) : read_metadata(io, *store_, file_, known);
    take_over(before, std::make_shared<const LoadedTable>(io, store_, file_, std::move(metadata)));
  }

  std::string source() const override { return entry_ ? entry_->source : table_folder_of(file_.path); }
  std::vector<io::FileInfo> evidence() const override { return {file_}; }
  bool takes_choice() const override { return true; }

  Snapshot read(const IoContext& io, const VersionChoice& choice, const FileChoice& choose) const override {
    try {
      return snapshot_at(io, choice, choose);
    } catch (const Error& error) {
      // Manifests are read when a path needs them, and by then a later commit may have expired them.
      if (error.fault() != Fault::kCorrupt || !has_changed(io)) throw;
      fail(Fault::kStale, "the table has changed since it was listed: {}", error.what());
    }
  }

  CurrentVersion current(const IoContext& io) const override {
    return {own_table(io)->metadata().current_version_id, file_.path};
  }

  std::vector<Commit> history(const IoContext& io) const override { return commits_of(own_table(io)->metadata()); }

 private:
  /// Each part is an earlier log's, until this one has read its own.
  struct Kept {
    std::shared_ptr<const LoadedTable> table;
    std::shared_ptr<const ManifestList> list;  ///< Of the current version.
  };

  bool has_changed(const IoContext& io) const {
    if (entry_) return entry_->has_changed(io);
    return source_.is_folder && current_metadata_file(io, *store_, source_.path) != file_;
  }

  Snapshot snapshot_at(const IoContext& io, const VersionChoice& choice, const FileChoice& choose) const {
    const std::shared_ptr<const LoadedTable> table = own_table(io);
    const Metadata& metadata = table->metadata();
    const ChosenVersion chosen = naming_file(file_.path, [&] { return choose_version(metadata, choice); });
    const auto outline = [&](const std::set<int32_t>& specs) {
      return naming_file(file_.path, [&] { return outline_of(store_, metadata, chosen, specs); });
    };
    if (chosen.version == nullptr) return outline({});
    const Version& version = *chosen.version;
    const std::shared_ptr<const ManifestList> list = list_of(io, *table, version);
    Snapshot snapshot = outline(data_specs_of(io, *table, version, *list));
    const RuleOut rule_out = choose ? choose(snapshot) : nullptr;
    Manifests manifests = load_chosen(io, *table, version, *list, rule_out);
    table->check_totals(io, version, *list);
    naming_file(file_.path, [&] {
      assembler_->add_files(io, table->context(), *chosen.schema, std::move(manifests), rule_out,
                            known_groups_of(*list), snapshot);
    });
    snapshot.storage.push_back(list);  // For other choices among the files of an older version.
    snapshot.lifetime = list;
    return snapshot;
  }

  Kept kept() const {
    const Lock lock(mutex_);
    return kept_;
  }

  std::shared_ptr<const LoadedTable> own_table(const IoContext& io) const {
    const Kept before = kept();
    if (before.table && before.table->file() == file_) return before.table;
    std::shared_ptr<const LoadedTable> table = io.cached<LoadedTable>(file_.identity(), [&] {
      return Cached<LoadedTable>{std::make_shared<const LoadedTable>(io, store_, file_, before.table.get()),
                                 Cached<LoadedTable>::kNotKept};
    });
    return take_over(before, table);
  }

  std::shared_ptr<const LoadedTable> take_over(const Kept& before,
                                               const std::shared_ptr<const LoadedTable>& table) const {
    const bool keeps_list = before.table && table->metadata().current_version_id && table->continues(*before.table);
    const Lock lock(mutex_);
    if (kept_.table == before.table) kept_ = {table, keeps_list ? before.list : nullptr};
    return kept_.table;
  }

  std::shared_ptr<const ManifestList> list_of(const IoContext& io, const LoadedTable& table,
                                              const Version& version) const {
    const Kept before = kept();
    std::shared_ptr<const ManifestList> list = table.list_of(io, version, before.list.get());
    const Lock lock(mutex_);
    if (version.id == table.metadata().current_version_id) kept_.list = list;
    return list;
  }

  std::shared_ptr<io::Store> store_;
  io::FileInfo source_;
  io::FileInfo file_;
  std::optional<CatalogEntry> entry_;
  std::shared_ptr<Assembler> assembler_;
  mutable Mutex mutex_;
  mutable Kept kept_ GUARDED_BY(mutex_);
};

}  // namespace
}  // namespace iceberg

std::shared_ptr<const TableLog> open_iceberg_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                                 const io::FileInfo& source, const TableLog* previous) {
  return std::make_shared<const iceberg::IcebergLog>(io, std::move(store), source,
                                                     dynamic_cast<const iceberg::IcebergLog*>(previous));
}

std::shared_ptr<const TableLog> open_cataloged_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                                   CatalogEntry entry, const std::optional<json::Json>& metadata,
                                                   const TableLog* previous) {
  return std::make_shared<const iceberg::IcebergLog>(io, std::move(store), std::move(entry), metadata,
                                                     dynamic_cast<const iceberg::IcebergLog*>(previous));
}

}  // namespace parquetfs::table
