#include "core/table/iceberg/assembly.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/base/error.h"
#include "core/table/deletes/position_deletes.h"
#include "core/table/iceberg/manifest.h"
#include "core/table/iceberg/single_value.h"
#include "core/table/snapshot.h"

#include "core/table/described_files.h"

namespace parquetfs::table::iceberg {
namespace {

/// A file of deletes, or a deletion vector, and how a scan will find it.
struct DeleteEntry {
  const Entry* entry = nullptr;
  std::shared_ptr<const DeleteFile> file;
};

/// The column of a position delete file that holds paths.
constexpr int32_t kFilePathId = 2147483546;
/// The length before a deletion vector and the checksum after it.
constexpr uint64_t kVectorFrameSize = 8;

/// Equality deletes in order of sequence number.
using EqualityDeletes = std::vector<const DeleteEntry*>;

std::span<const DeleteEntry* const> newer_than(const EqualityDeletes& deletes, int64_t sequence) {
  const auto sequence_of = [](const DeleteEntry* item) { return item->entry->sequence; };
  return {std::ranges::upper_bound(deletes, sequence, {}, sequence_of), deletes.end()};
}

class DeleteMatcher {
 public:
  explicit DeleteMatcher(std::span<const std::shared_ptr<const Entry>> data)
      : data_(data), by_path_(data.size()), by_position_(data.size()) {
    std::iota(by_path_.begin(), by_path_.end(), 0);
    std::ranges::sort(by_path_, {}, [&](size_t file) { return bare_path_of(file); });
    for (const size_t file : by_path_) partitions_[partition_key(*data[file])].by_path.push_back(file);
  }

  /// In order of sequence number, but with all vectors first.
  void add(const DeleteEntry& deletes) {
    const Entry& entry = *deletes.entry;
    if (entry.content == Entry::Content::kEqualityDeletes) {
      (entry.spec->is_unpartitioned() ? global_ : partitions_[partition_key(entry)].equality).push_back(&deletes);
      return;
    }
    for (const size_t file : targets_of(entry)) {
      if (data_[file]->sequence > entry.sequence) continue;
      if (!entry.referenced_path.empty() && !names_file(entry.referenced_path, path_of(file), namesakes_of(file)))
        continue;
      Deletes& found = by_position_[file];
      if (entry.content == Entry::Content::kDeletionVector) {
        if (found.vector) corrupt("{} has two deletion vectors", path_of(file));
        found.vector = vector_of(deletes);
      } else if (!found.vector) {
        found.files.push_back(deletes.file);
      }
    }
  }

  std::vector<std::shared_ptr<const Deletes>> finish() && {
    std::vector<std::shared_ptr<const Deletes>> all(data_.size());
    for (const auto& [key, partition] : partitions_) {
      // Files that only the same equality deletes apply to share one list.
      std::map<size_t, std::shared_ptr<const Deletes>> by_count;
      for (const size_t file : partition.by_path) {
        const auto local = newer_than(partition.equality, data_[file]->sequence);
        const auto global = newer_than(global_, data_[file]->sequence);
        Deletes& own = by_position_[file];
        const bool has_positions = own.vector || !own.files.empty();
        if (!has_positions && local.empty() && global.empty()) continue;
        std::shared_ptr<const Deletes>& made = has_positions ? all[file] : by_count[local.size() + global.size()];
        if (!made) {
          if (has_positions) {
            own.recorded_path = path_of(file);
            own.namesakes = namesakes_of(file);
          }
          for (const DeleteEntry* deletes : local) own.files.push_back(deletes->file);
          for (const DeleteEntry* deletes : global) own.files.push_back(deletes->file);
          made = std::make_shared<const Deletes>(std::move(own));
        }
        all[file] = made;
      }
    }
    return all;
  }

 private:
  struct Partition {
    std::vector<size_t> by_path;
    EqualityDeletes equality;
  };

  std::string_view path_of(size_t file) const { return data_[file]->path; }

  std::string_view bare_path_of(size_t file) const { return bare_path(path_of(file)); }

  std::span<const size_t> files_at(std::string_view path) const {
    const auto found =
        std::ranges::equal_range(by_path_, bare_path(path), {}, [&](size_t file) { return bare_path_of(file); });
    return {found.begin(), found.end()};
  }

  std::vector<std::string> namesakes_of(size_t file) const {
    std::vector<std::string> paths;
    for (const size_t other : files_at(path_of(file))) {
      if (path_of(other) != path_of(file)) paths.emplace_back(path_of(other));
    }
    return paths;
  }

  static DeletionVector vector_of(const DeleteEntry& deletes) {
    const Entry& entry = *deletes.entry;
    if (entry.vector_size <= kVectorFrameSize) corrupt("a deletion vector in {} has no bytes", entry.path);
    return {.path = deletes.file->info.path,
            .offset = entry.vector_offset,
            .size = entry.vector_size - kVectorFrameSize,
            .cardinality = entry.rows};
  }

  /// The data files whose paths a vector or a file of positions may name.
  std::span<const size_t> targets_of(const Entry& entry) {
    if (!entry.referenced_path.empty()) return files_at(entry.referenced_path);
    const std::vector<size_t>& files = partitions_[partition_key(entry)].by_path;
    const ColumnMetrics paths = entry.metrics.of(kFilePathId);
    if (!paths.lower || !paths.upper) return files;
    const std::string_view lower = bare_path(*paths.lower);
    const std::string_view upper = bare_path(*paths.upper);
    // Bounds order the bare paths only if both run past the same scheme and host.
    const std::string_view origin = paths.lower->substr(0, paths.lower->size() - lower.size());
    if (lower.size() < 2 || !lower.starts_with('/') || *paths.upper != fmt::format("{}{}", origin, upper)) return files;
    const auto path = [&](size_t file) { return bare_path_of(file); };
    const auto first = std::ranges::lower_bound(files, lower, {}, path);
    // The upper bound may have been cut short.
    return {first, std::partition_point(first, files.end(),
                                        [&](size_t file) { return path(file).substr(0, upper.size()) <= upper; })};
  }

  std::span<const std::shared_ptr<const Entry>> data_;
  std::vector<size_t> by_path_;  ///< In order of bare path, as in each partition.
  std::vector<Deletes> by_position_;
  std::unordered_map<std::string, Partition> partitions_;
  EqualityDeletes global_;
};

/// What applies to each data file, or null. The work grows with the answer, not with the number of pairs.
std::vector<std::shared_ptr<const Deletes>> match_deletes(std::span<const std::shared_ptr<const Entry>> data,
                                                          std::span<const DeleteEntry> deletes) {
  if (deletes.empty()) return std::vector<std::shared_ptr<const Deletes>>(data.size());
  std::vector<DeleteEntry> ordered(deletes.begin(), deletes.end());
  std::ranges::stable_sort(ordered, {}, [](const DeleteEntry& item) {
    return std::pair(item.entry->content != Entry::Content::kDeletionVector, item.entry->sequence);
  });
  DeleteMatcher matcher(data);
  for (const DeleteEntry& item : ordered) matcher.add(item);
  return std::move(matcher).finish();
}

int64_t nanoseconds_of(int64_t time_ms) {
  constexpr int64_t kNanosPerMilli = 1'000'000;
  return std::clamp<int64_t>(time_ms, 0, INT64_MAX / kNanosPerMilli) * kNanosPerMilli;
}

/// Adds the last field of the path to `fields`, inside structs that hold nothing else.
void add_along(FieldPath path, std::vector<Field>& fields) {
  const Field& wanted = *path.front();
  auto field = std::ranges::find(fields, wanted.id, &Field::id);
  if (field == fields.end()) {
    field = fields.insert(field, wanted);
    if (path.size() > 1) field->type.children.clear();
  }
  if (path.size() > 1) add_along(path.subspan(1), field->type.children);
}

Value partition_value(const Entry& entry, size_t index, const Field& column) {
  std::optional<Value> value = typed_partition_value(column.type, entry.partition[index]);
  if (!value) corrupt("the partition value of '{}' for {} is no {}", column.name, entry.path, type_name(column.type));
  return std::move(*value);
}

class Assembler {
 public:
  Assembler(const Metadata& metadata, const ChosenVersion& chosen, const Locations& locations)
      : metadata_(metadata), schema_(*chosen.schema), locations_(locations), oldest_ms_(chosen.changed_ms) {
    snapshot_.mtime_ns = nanoseconds_of(chosen.changed_ms);
    snapshot_.declared = std::make_shared<const std::vector<Field>>(schema_.fields);
    snapshot_.matching = {.by = parquet::Matching::By::kId,
                          .stored_names = metadata.name_mapping,
                          .defaults = schema_.defaults,
                          .floors_times = true};
    if (metadata.name_mapping.empty()) snapshot_.matching.ordinals = ordinals_of(metadata.schemas);
    for (const auto& [id, version] : metadata.versions) oldest_ms_ = std::min(oldest_ms_, version.time_ms);
  }

  Snapshot assemble(const IoContext& io, std::string_view folder,
                    std::span<const std::shared_ptr<const Manifest>> manifests) && {
    std::vector<std::shared_ptr<const Entry>> data;
    std::vector<DeleteEntry> deletes;
    for (const std::shared_ptr<const Manifest>& manifest : manifests) {
      for (const Entry& entry : *manifest) {
        if (entry.content == Entry::Content::kData) {
          data.emplace_back(manifest, &entry);
        } else {
          deletes.push_back({&entry, std::make_shared<const DeleteFile>(DeleteFile{info_of(entry), equal_on(entry)})});
        }
      }
    }
    choose_partition_columns(data);
    std::vector<std::shared_ptr<const Deletes>> matched = match_deletes(data, deletes);
    std::vector<DescribedFile> files;
    for (size_t i = 0; i < data.size(); ++i) {
      DescribedFile file{.info = info_of(*data[i]),
                         .partition = partition_of(*data[i]),
                         .facts = facts_of(data[i], has_imported_files()),
                         .deletes = std::move(matched[i])};
      file.defaults = unlisted_partition(*data[i], file);
      files.push_back(std::move(file));
    }
    pack_described(io, folder, metadata_.uuid, std::move(files), snapshot_);
    return std::move(snapshot_);
  }

 private:
  /// Whatever imports files gives the table a name mapping.
  bool has_imported_files() const { return !metadata_.name_mapping.empty(); }

  /// A file is as old as the commit that added it, so that what is cached of it serves every later version.
  io::FileInfo info_of(const Entry& entry) const {
    const auto added = entry.version_id ? metadata_.versions.find(*entry.version_id) : metadata_.versions.end();
    const int64_t time_ms = added == metadata_.versions.end() ? oldest_ms_ : added->second.time_ms;
    io::FileInfo info =
        io::recorded_file(locations_.resolve(entry.path), entry.size, nanoseconds_of(time_ms), metadata_.uuid);
    info.recorded_rows = entry.rows;
    return info;
  }

  std::vector<Field> equal_on(const Entry& entry) {
    std::vector<Field> fields;
    for (const int32_t id : entry.equality_ids) {
      const std::vector<const Field*> path = path_to_any_field(id);
      if (path.empty()) corrupt("the equality deletes in {} name the field {}, which no schema has", entry.path, id);
      add_along(path, fields);
    }
    return fields;
  }

  /// A dropped field is as the newest schema that has it. Files that lack it still read as its default.
  std::vector<const Field*> path_to_any_field(int32_t id) {
    if (std::vector<const Field*> path = path_to_field(schema_.fields, id); !path.empty()) return path;
    for (const Schema& schema : std::views::reverse(metadata_.schemas)) {
      std::vector<const Field*> path = path_to_field(schema.fields, id);
      if (path.empty()) continue;
      if (const auto value = schema.defaults.find(id); value != schema.defaults.end()) {
        snapshot_.matching.defaults.insert(*value);
      }
      return path;
    }
    return {};
  }

  /// The columns that any spec in use takes as they are, the current spec's first.
  void choose_partition_columns(std::span<const std::shared_ptr<const Entry>> data) {
    std::set<int32_t> in_use;
    for (const auto& entry : data) in_use.insert(entry->spec->id);
    if (data.empty() || in_use.contains(metadata_.default_spec_id)) add_partition_columns(metadata_.default_spec_id);
    for (const int32_t id : in_use) add_partition_columns(id);
  }

  void add_partition_columns(int32_t spec_id) {
    std::vector<PartitionColumn>& columns = snapshot_.partition_columns;
    for (const PartitionField& part : metadata_.spec(spec_id)->fields) {
      const auto source = std::ranges::find(schema_.fields, part.source_id, &Field::id);
      if (part.transform.name != Transform::Name::kIdentity || source == schema_.fields.end()) continue;
      if (source->type.is_nested() || source->type.kind == Kind::kUnreadable) continue;
      if (std::ranges::none_of(columns, [&](const PartitionColumn& column) { return column.field.id == source->id; })) {
        columns.push_back({*source, source->type});
      }
    }
  }

  std::vector<PartitionValue> partition_of(const Entry& entry) const {
    std::vector<PartitionValue> values(snapshot_.partition_columns.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const Field& column = snapshot_.partition_columns[i].field;
      const std::optional<size_t> index = entry.spec->identity_of(column.id.value_or(-1));
      if (!index) continue;
      const Value value = partition_value(entry, *index, column);
      // An imported file's value may have been copied from its footer, in Spark 2's calendar. Its own column knows
      // better.
      if (has_imported_files() && depends_on_calendar(column.type, value)) continue;
      values[i] = {true, value, value};
    }
    return values;
  }

  /// The file's identity values that its `partition` lacks. Only equality deletes can ask for a dropped field's.
  std::shared_ptr<const parquet::Defaults> unlisted_partition(const Entry& entry, const DescribedFile& file) {
    parquet::Defaults own;
    for (size_t i = 0; i < entry.spec->fields.size(); ++i) {
      const PartitionField& part = entry.spec->fields[i];
      if (part.transform.name != Transform::Name::kIdentity || !part.source_id || is_listed(*part.source_id, file))
        continue;
      const std::vector<const Field*> path =
          file.deletes ? path_to_any_field(*part.source_id) : path_to_field(schema_.fields, *part.source_id);
      if (path.empty() || path.back()->type.is_nested() || path.back()->type.kind == Kind::kUnreadable) continue;
      const parquet::Constant& value = own[*part.source_id] = {partition_value(entry, i, *path.back())};
      if (is_null(value.scalar)) continue;
      for (const Field* outer : FieldPath(path).first(path.size() - 1)) own[*outer->id] = {.is_nested = true};
    }
    if (own.empty()) return nullptr;
    // Files that share their defaults are bound to a query once.
    std::shared_ptr<const parquet::Defaults>& shared = unlisted_[{partition_key(entry), own.size()}];
    if (!shared) shared = std::make_shared<const parquet::Defaults>(std::move(own));
    return shared;
  }

  bool is_listed(int32_t id, const DescribedFile& file) const {
    for (size_t i = 0; i < file.partition.size(); ++i) {
      if (snapshot_.partition_columns[i].field.id == id) return file.partition[i].present;
    }
    return false;
  }

  const Metadata& metadata_;
  const Schema& schema_;
  const Locations& locations_;
  int64_t oldest_ms_;
  Snapshot snapshot_;
  std::map<std::pair<std::string, size_t>, std::shared_ptr<const parquet::Defaults>> unlisted_;
};

}  // namespace

Snapshot assemble_snapshot(const IoContext& io, std::string_view folder, const Metadata& metadata,
                           const ChosenVersion& chosen, const Locations& locations,
                           std::span<const std::shared_ptr<const Manifest>> manifests) {
  return Assembler(metadata, chosen, locations).assemble(io, folder, manifests);
}

}  // namespace parquetfs::table::iceberg
