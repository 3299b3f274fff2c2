#include "core/table/iceberg/assembly.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/base/error.h"
#include "core/table/iceberg/delete_matching.h"
#include "core/table/iceberg/facts.h"
#include "core/table/iceberg/single_value.h"
#include "core/table/packing.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::table::iceberg {
namespace {

bool is_readable_scalar(const Type& type) { return !type.is_nested() && type.kind != Kind::kUnreadable; }

/// The columns that the spec takes as they are.
void add_partition_columns(const Schema& schema, const PartitionSpec& spec, std::vector<PartitionColumn>& columns) {
  for (const PartitionField& part : spec.fields) {
    if (part.transform.name != Transform::Name::kIdentity) continue;
    const auto source = std::ranges::find(schema.fields, part.source_id, &Field::id);
    if (source == schema.fields.end() || !is_readable_scalar(source->type)) continue;
    if (std::ranges::none_of(columns, [&](const PartitionColumn& column) { return column.field.id == source->id; })) {
      columns.push_back({*source, source->type});
    }
  }
}

/// Calls `visit` with the id of each field, at any depth.
template <typename Visit>
void for_each_id(const std::vector<Field>& fields, const Visit& visit) {
  for (const Field& field : fields) {
    if (field.id) visit(*field.id);
    for_each_id(field.type.children, visit);
  }
}

/// Equality deletes may name a dropped field, which files that lack it still read as its newest default.
void add_dropped_defaults(const Metadata& metadata, const Schema& schema, parquet::Defaults& defaults) {
  if (std::ranges::all_of(metadata.schemas, [](const Schema& one) { return one.defaults.empty(); })) return;
  std::unordered_set<int32_t> seen;
  for_each_id(schema.fields, [&](int32_t id) { seen.insert(id); });
  for (const Schema& other : std::views::reverse(metadata.schemas)) {
    for_each_id(other.fields, [&](int32_t id) {
      if (!seen.insert(id).second) return;
      if (const auto value = other.defaults.find(id); value != other.defaults.end()) defaults.insert(*value);
    });
  }
}

/// How the partition values of a snapshot's files become those of their FileGroups.
class GroupMaker {
 public:
  GroupMaker(const Metadata& metadata, const Schema& schema, const std::vector<PartitionColumn>& columns)
      : metadata_(metadata), columns_(columns) {
    for (const auto& [id, spec] : metadata.specs) {
      for (const PartitionField& part : spec->fields) {
        if (part.transform.name != Transform::Name::kIdentity || !part.source_id) continue;
        const auto [source, is_new] = sources_.try_emplace(*part.source_id);
        if (is_new) source->second = metadata.path_to_any_field(schema, *part.source_id);
      }
    }
  }

  /// Equal for two makers only if they make the same groups.
  std::string layout() const {
    std::string text = fmt::format("{} {}", metadata_.uuid, metadata_.has_imported_files());
    for (const PartitionColumn& column : columns_) text += fmt::format(" column {}", column.field.id.value_or(-1));
    for (const auto& [id, spec] : metadata_.specs) {
      text += fmt::format(" spec {}", id);
      for (const PartitionField& part : spec->fields) {
        text +=
            fmt::format(" {}", part.transform.name == Transform::Name::kIdentity ? part.source_id.value_or(-1) : -1);
      }
    }
    for (const auto& [id, path] : sources_) {
      text += fmt::format(" source {} {}", id, path.empty() ? "" : type_name(path.back()->type));
      for (const Field* field : path) text += fmt::format(" {}", field->id.value_or(-1));
    }
    return text;
  }

  FileGroup make(const Manifest& manifest, uint32_t number) const {
    FileGroup group{.path_prefix = manifest.prefixes_of(number).in_store,
                    .partition = std::vector<PartitionValue>(columns_.size()),
                    .stamp = metadata_.uuid,
                    .may_have_wrong_size = true};
    const std::vector<Value> stored = values_of(manifest.partition_of(number));
    // The identity values that `partition` lacks. Only equality deletes can ask for a dropped field's.
    parquet::Defaults unlisted;
    for (size_t i = 0; i < stored.size(); ++i) {
      const PartitionField& part = manifest.spec->fields[i];
      if (part.transform.name != Transform::Name::kIdentity || !part.source_id) continue;
      const FieldPath path = sources_.at(*part.source_id);
      if (path.empty() || !is_readable_scalar(path.back()->type)) continue;
      const Field& source = *path.back();
      const std::optional<Value> value = typed_partition_value(source.type, stored[i]);
      if (!value) {
        const Manifest::Entry& entry = *std::ranges::find(manifest.entries, number, &Manifest::Entry::group);
        corrupt("the partition value of '{}' for {} is no {}", source.name, manifest.recorded_path_of(entry),
                type_name(source.type));
      }
      const auto column =
          std::ranges::find(columns_, source.id, [](const PartitionColumn& one) { return one.field.id; });
      // An imported file's value may have been copied from its footer, in Spark 2's calendar. Its own column knows
      // better.
      if (column != columns_.end() && !(metadata_.has_imported_files() && depends_on_calendar(source.type, *value))) {
        group.partition[static_cast<size_t>(column - columns_.begin())] = {true, *value, *value};
        continue;
      }
      unlisted[*part.source_id] = {*value};
      if (is_null(*value)) continue;
      for (const Field* outer : path.first(path.size() - 1)) unlisted[*outer->id] = {.is_nested = true};
    }
    if (!unlisted.empty()) group.defaults = std::make_shared<const parquet::Defaults>(std::move(unlisted));
    return group;
  }

 private:
  const Metadata& metadata_;
  const std::vector<PartitionColumn>& columns_;
  std::map<int32_t, std::vector<const Field*>> sources_;  ///< Of identity transforms, by id.
};

/// Numbers the partitions that are not ruled out, asking once about each.
void choose_partitions(const IoContext& io, const RuleOut& rule_out, ChosenFiles& chosen) {
  std::unordered_map<PartitionKey, uint32_t> numbers;
  for (const std::shared_ptr<const Manifest>& manifest : chosen.manifests) {
    io.check_stop();
    std::vector<uint32_t>& own = chosen.partitions.emplace_back(manifest->groups.size());
    for (uint32_t group = 0; group < own.size(); ++group) {
      const PartitionKey key = manifest->partition_of(group);
      const auto [number, is_new] = numbers.try_emplace(key, ChosenFiles::kRuledOut);
      if (is_new && !(rule_out && rule_out(PartitionFacts(*manifest->spec, key)))) {
        number->second = chosen.partition_count++;
      }
      own[group] = number->second;
    }
  }
}

Array<EntryRef> data_in_order(const ChosenFiles& chosen, NameOrder& order) {
  size_t count = 0;
  size_t all = 0;
  for (size_t i = 0; i < chosen.manifests.size(); ++i) {
    const std::vector<Manifest::Group>& groups = chosen.manifests[i]->groups;
    for (size_t group = 0; group < groups.size(); ++group) {
      all += groups[group].data_files;
      if (chosen.partitions[i][group] != ChosenFiles::kRuledOut) count += groups[group].data_files;
    }
  }
  const auto is_ruled_out = [&](EntryRef file) { return chosen.partition_of(file) == ChosenFiles::kRuledOut; };
  constexpr size_t kSortedInAMoment = 4096;
  if (count > kSortedInAMoment) {
    Array<EntryRef> files = order.files_of(chosen.manifests);
    if (count < all)
      files.resize(static_cast<size_t>(std::ranges::remove_if(files, is_ruled_out).begin() - files.begin()));
    return files;
  }
  Array<EntryRef> files;
  for (EntryRef file; file.manifest < chosen.manifests.size(); ++file.manifest) {
    for (file.entry = 0; file.entry < chosen.manifests[file.manifest]->entries.size(); ++file.entry) {
      if (!is_ruled_out(file) && chosen.entry_of(file).content == Manifest::Content::kData) files.push_back(file);
    }
  }
  sort_by_name(chosen.manifests, files);
  return files;
}

}  // namespace

Snapshot outline_of(const std::shared_ptr<io::Store>& store, const Metadata& metadata, const ChosenVersion& chosen,
                    const std::set<int32_t>& data_specs) {
  const Schema& schema = *chosen.schema;
  Snapshot snapshot{.store = store,
                    .statistics = std::make_shared<const ManifestStatistics>(store, metadata.has_imported_files()),
                    .mtime_ns = nanoseconds_of(chosen.changed_ms),
                    .declared = std::make_shared<const std::vector<Field>>(schema.fields),
                    .matching = {.by = parquet::Matching::By::kId,
                                 .stored_names = metadata.name_mapping,
                                 .defaults = schema.defaults,
                                 .floors_times = true}};
  if (metadata.name_mapping.empty()) snapshot.matching.ordinals = ordinals_of(metadata.schemas);
  add_dropped_defaults(metadata, schema, snapshot.matching.defaults);
  if (data_specs.empty() || data_specs.contains(metadata.default_spec_id)) {
    add_partition_columns(schema, *metadata.spec(metadata.default_spec_id), snapshot.partition_columns);
  }
  for (const int32_t id : data_specs) add_partition_columns(schema, *metadata.spec(id), snapshot.partition_columns);
  return snapshot;
}

/// The FileGroups of one layout, one for each partition and prefix. They are only ever added. Safe from any thread.
class Assembler::Groups {
 public:
  Groups(MemoryBudget& budget, std::string layout) : layout_(std::move(layout)), held_(budget) {}

  const std::string& layout() const { return layout_; }
  size_t size() {
    const Lock lock(mutex_);
    return groups_.size();
  }

  const FileGroup* find(const GroupMaker& maker, const Manifest& manifest, uint32_t number) {
    const Lock lock(mutex_);
    key_.clear();
    pack_text(manifest.partition_of(number), key_);
    key_ += manifest.prefixes_of(number).in_store;
    auto found = groups_.find(key_);
    if (found == groups_.end()) {
      constexpr size_t kBookkeeping = 128;
      found = groups_.emplace(key_, maker.make(manifest, number)).first;
      held_.grow(found->second.memory_size() + key_.size() + kBookkeeping);
    }
    return &found->second;
  }

 private:
  const std::string layout_;
  Mutex mutex_;
  std::unordered_map<std::string, FileGroup> groups_ GUARDED_BY(mutex_);
  std::string key_ GUARDED_BY(mutex_);
  Reservation held_ GUARDED_BY(mutex_);
};

std::shared_ptr<Assembler::Groups> Assembler::groups_for(MemoryBudget& budget, std::string layout,
                                                         size_t known_groups) {
  std::shared_ptr<Groups> destroyed_after_the_lock;
  const Lock lock(mutex_);
  // Starting again is how the groups of partitions that have gone are dropped.
  constexpr size_t kSpareGroups = 64;
  if (!groups_ || groups_->layout() != layout || groups_->size() > known_groups + known_groups / 4 + kSpareGroups) {
    destroyed_after_the_lock = std::exchange(groups_, std::make_shared<Groups>(budget, std::move(layout)));
  }
  return groups_;
}

void Assembler::add_files(const IoContext& io, const TableContext& table, const Schema& schema, Manifests manifests,
                          const RuleOut& rule_out, size_t known_groups, Snapshot& snapshot) {
  if (manifests.empty()) return;
  ChosenFiles chosen{std::move(manifests)};
  choose_partitions(io, rule_out, chosen);
  chosen.data = data_in_order(chosen, order_);

  const GroupMaker maker(table.metadata, schema, snapshot.partition_columns);
  const std::shared_ptr<Groups> groups = groups_for(io.budget(), maker.layout(), known_groups);
  std::vector<const FileGroup*> of_partitions(chosen.partition_count);
  std::vector<std::vector<const FileGroup*>> of_manifests;
  for (size_t i = 0; i < chosen.manifests.size(); ++i) {
    const Manifest& manifest = *chosen.manifests[i];
    std::vector<const FileGroup*>& own = of_manifests.emplace_back(manifest.groups.size());
    for (uint32_t group = 0; group < own.size(); ++group) {
      if (chosen.partitions[i][group] == ChosenFiles::kRuledOut || manifest.groups[group].data_files == 0) continue;
      const FileGroup*& latest = of_partitions[chosen.partitions[i][group]];
      if (latest == nullptr || latest->path_prefix != manifest.prefixes_of(group).in_store) {
        latest = groups->find(maker, manifest, group);
      }
      own[group] = latest;
    }
  }

  reserve_files(snapshot.files, chosen.data.size());
  for (const EntryRef file : chosen.data) {
    const Manifest::Entry& entry = chosen.entry_of(file);
    snapshot.files.emplace_back(entry.record, of_manifests[file.manifest][entry.group]);
  }
  snapshot.storage.assign(chosen.manifests.begin(), chosen.manifests.end());
  snapshot.storage.push_back(groups);
  snapshot.storage.push_back(attach_deletes(io, table, schema, chosen, snapshot.files));
}

}  // namespace parquetfs::table::iceberg
