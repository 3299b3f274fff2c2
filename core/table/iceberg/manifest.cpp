#include "core/table/iceberg/manifest.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/table/deletes/position_deletes.h"
#include "core/table/iceberg/avro.h"
#include "core/table/packing.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::table::iceberg {
namespace {

using Content = Manifest::Content;

/// The column of a position delete file that holds paths.
constexpr int32_t kFilePathId = 2147483546;

enum MetricFlags : uint8_t { kHasLower = 1, kHasUpper = 2, kNoNulls = 4, kOnlyNulls = 8, kNoNans = 16 };

/// Sets one of `columns` for each of the ids, which ascend. `file` is a manifest's `data_file` record.
void find_metrics(const AvroValue& file, std::span<const int32_t> ids, std::span<ColumnMetrics> columns) {
  std::ranges::fill(columns, ColumnMetrics());
  const auto for_each_wanted = [&](std::string_view name, const auto& take) {
    const auto visit = [&](int32_t id, const AvroValue& value) {
      const auto found = std::ranges::lower_bound(ids, id);
      if (found != ids.end() && *found == id && !value.is_null()) {
        take(columns[static_cast<size_t>(found - ids.begin())], value);
      }
    };
    file[name].for_each_pair(std::cref(visit));
  };
  const auto bound = [](const AvroValue& value) {
    return std::in_range<uint16_t>(value.bytes().size()) ? std::optional(value.bytes()) : std::nullopt;
  };
  const int64_t rows = file["record_count"].integer();
  for_each_wanted("lower_bounds", [&](ColumnMetrics& column, const AvroValue& value) { column.lower = bound(value); });
  for_each_wanted("upper_bounds", [&](ColumnMetrics& column, const AvroValue& value) { column.upper = bound(value); });
  for_each_wanted("null_value_counts", [&](ColumnMetrics& column, const AvroValue& value) {
    column.has_no_nulls = value.integer() == 0;
    column.has_only_nulls = value.integer() == rows;
  });
  for_each_wanted("nan_value_counts",
                  [](ColumnMetrics& column, const AvroValue& value) { column.has_no_nans = value.integer() == 0; });
}

void pack_partition(const AvroValue& record, const PartitionSpec& spec, std::string& out) {
  append_varint(to_zigzag(spec.id), out);
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    if (field.transform.name == Transform::Name::kVoid) {
      pack_value({}, out);
      continue;
    }
    const std::span<const AvroShape> stored = record.fields();
    auto index = static_cast<size_t>(std::ranges::find(stored, field.id, &AvroShape::id) - stored.begin());
    if (index == stored.size()) {
      if (stored.size() != spec.fields.size()) corrupt("it lacks the field {} of partition spec {}", field.id, spec.id);
      index = i;
    }
    pack_value(record.field(index).scalar(), out);
  }
}

bool is_live(const AvroValue& record) {
  constexpr int64_t kDeleted = 2;
  const int64_t status = record["status"].integer();
  if (status < 0 || status > kDeleted) corrupt("an entry has the unknown status {}", status);
  return status != kDeleted;
}

Content content_of(const AvroValue& file, std::string_view path) {
  static constexpr Content kByNumber[] = {Content::kData, Content::kPositionDeletes, Content::kEqualityDeletes};
  const int64_t number = file["content"].integer_or_null().value_or(0);
  if (number < 0 || number >= std::ssize(kByNumber)) corrupt("{} has the unknown content {}", path, number);
  const Content content = kByNumber[number];
  const std::string_view format = file["file_format"].bytes();
  if (content == Content::kPositionDeletes && same_letters(format, "puffin")) return Content::kDeletionVector;
  if (!same_letters(format, "parquet")) {
    unsupported("{} is in the format {}, which is not supported; only Parquet is", path, format);
  }
  return content;
}

std::string equality_ids_of(const AvroValue& file, std::string_view path) {
  const AvroValue listed = file["equality_ids"];
  std::vector<int32_t> ids(listed.size());
  if (ids.empty()) corrupt("the equality deletes in {} name no column", path);
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = listed.item(i).id();
  std::ranges::sort(ids);
  std::string packed;
  for (const int32_t id : ids) pack_fixed(id, packed);
  return packed;
}

void pack_delete_details(const AvroValue& file, Content content, std::string_view path, std::string& out) {
  const AvroValue referenced = file["referenced_data_file"];
  const bool is_vector = content == Content::kDeletionVector;
  const bool names_one = is_vector || (content == Content::kPositionDeletes && !referenced.is_null());
  ColumnMetrics paths;
  if (content == Content::kPositionDeletes && !names_one) find_metrics(file, {&kFilePathId, 1}, {&paths, 1});
  pack_text(content == Content::kEqualityDeletes ? equality_ids_of(file, path) : "", out);
  pack_text(names_one ? referenced.bytes() : "", out);
  pack_text(paths.lower.value_or(""), out);
  pack_text(paths.upper.value_or(""), out);
  append_varint(is_vector ? file["content_offset"].count() : 0, out);
  append_varint(is_vector ? file["content_size_in_bytes"].count() : 0, out);
}

/// What a data file's record holds beyond what all formats have.
struct Origin {
  const Manifest* manifest;
};

class ManifestDecoder {
 public:
  ManifestDecoder(Manifest& manifest, const ListedManifest& listed, const TableContext& table)
      : manifest_(manifest), listed_(listed), table_(table) {}

  void decode(AvroFile& file) {
    const auto own_spec_id = whole_number<int32_t>(file.header("partition-spec-id").value_or(""));
    manifest_.spec = table_.metadata.spec(listed_.spec_id.value_or(own_spec_id.value_or(0)));
    manifest_.stretches.push_back({file.block_offset()});
    uint64_t block = file.block_offset();
    file.for_each_record([&](const AvroValue& record) {
      if (std::exchange(block, file.block_offset()) != file.block_offset()) start_block(block);
      if (is_live(record)) add(record);
    });
  }

 private:
  /// A filter on one partition of a huge manifest then reads little more than that partition's metrics.
  void start_block(uint64_t offset) {
    constexpr size_t kEntriesInStretch = 4096;
    const auto next = static_cast<uint32_t>(manifest_.entries.size());
    if (next - manifest_.stretches.back().first_entry >= kEntriesInStretch) {
      manifest_.stretches.push_back({offset, next});
    }
  }

  void add(const AvroValue& record) {
    const AvroValue file = record["data_file"];
    const std::string_view recorded = file["file_path"].bytes();
    refuse_if_encrypted(file, recorded);
    const Content content = content_of(file, recorded);
    const std::string path = table_.locations.resolve(recorded);
    const PlaceInTable place = place_in_table(table_.folder, path);
    const uint32_t group = group_of(file["partition"], prefixes_of(recorded, place));
    extra_.clear();
    if (content == Content::kData) {
      pack_fixed(Origin{&manifest_}, extra_);
      append_varint(manifest_.entries.size(), extra_);
      ++manifest_.groups[group].data_files;
    } else {
      pack_delete_details(file, content, recorded, extra_);
    }
    const uint64_t rows = file["record_count"].count();
    const FileRecord packed{place.name, file["file_size_in_bytes"].count(), mtime_of(record), "", rows, extra_};
    const int64_t sequence = record["sequence_number"].integer_or_null().value_or(listed_.sequence);
    manifest_.entries.push_back({manifest_.records.add(packed), sequence, group, content});
    manifest_.stretches.back().paths.add(recorded);
    FileCounts::Count& count = content == Content::kData ? manifest_.counts.data : manifest_.counts.deletes;
    count = {count.files + 1, count.rows + rows};
  }

  /// A file is as old as the commit that added it, so that what is cached of it serves every later version.
  int64_t mtime_of(const AvroValue& record) const {
    const std::optional<int64_t> own = record["snapshot_id"].integer_or_null();
    const Version* added = table_.metadata.find_version(own ? own : listed_.version_id);
    return nanoseconds_of(added != nullptr ? added->time_ms : table_.metadata.oldest_ms);
  }

  uint32_t prefixes_of(std::string_view recorded, const PlaceInTable& place) {
    const std::string_view bare = bare_path(recorded);
    const std::string_view name = place.name;
    const auto common =
        bare.ends_with(name)
            ? name.size()
            : static_cast<size_t>(std::mismatch(name.rbegin(), name.rend(), bare.rbegin(), bare.rend()).first -
                                  name.rbegin());
    prefixes_.in_store = place.path_prefix;
    prefixes_.recorded = recorded.substr(0, recorded.size() - common);
    prefixes_.skipped = name.size() - common;
    prefixes_.origin_size = recorded.size() - bare.size();
    const auto [found, is_new] = prefix_numbers_.try_emplace(prefixes_, manifest_.prefixes.size());
    if (is_new) manifest_.prefixes.push_back(prefixes_);
    return found->second;
  }

  uint32_t group_of(const AvroValue& partition, uint32_t prefixes) {
    key_.clear();
    pack_partition(partition, *manifest_.spec, key_);
    const size_t size = key_.size();
    append_varint(prefixes, key_);
    const auto [found, is_new] = group_numbers_.try_emplace(key_, manifest_.groups.size());
    if (is_new) {
      manifest_.groups.push_back({manifest_.partitions.size(), prefixes});
      pack_text(std::string_view(key_).substr(0, size), manifest_.partitions);
    }
    return found->second;
  }

  Manifest& manifest_;
  const ListedManifest& listed_;
  const TableContext& table_;
  std::map<PathPrefixes, uint32_t> prefix_numbers_;
  std::unordered_map<std::string, uint32_t> group_numbers_;
  // Kept between entries for their memory.
  PathPrefixes prefixes_;
  std::string key_, extra_;
};

template <typename Container>
size_t shrunk_size(Container& items) {
  items.shrink_to_fit();
  return items.size() * sizeof(typename Container::value_type);
}

}  // namespace

void MetricsColumn::add(const ColumnMetrics& metrics) {
  starts_.push_back(static_cast<uint32_t>(bytes_.size()));
  const auto flag = [](bool is_set, MetricFlags bit) { return is_set ? static_cast<uint64_t>(bit) : 0; };
  append_varint(flag(metrics.lower.has_value(), kHasLower) | flag(metrics.upper.has_value(), kHasUpper) |
                    flag(metrics.has_no_nulls, kNoNulls) | flag(metrics.has_only_nulls, kOnlyNulls) |
                    flag(metrics.has_no_nans, kNoNans),
                bytes_);
  if (metrics.lower) pack_text(*metrics.lower, bytes_);
  if (metrics.upper) pack_text(*metrics.upper, bytes_);
}

void MetricsColumn::shrink_to_fit() {
  starts_.shrink_to_fit();
  bytes_.shrink_to_fit();
}

ColumnMetrics MetricsColumn::at(size_t file) const {
  Unpacker packed{std::string_view(bytes_).substr(starts_[file])};
  const uint64_t flags = packed.number();
  const auto bound = [&](MetricFlags bit) { return (flags & bit) != 0 ? std::optional(packed.text()) : std::nullopt; };
  return {bound(kHasLower), bound(kHasUpper), (flags & kNoNulls) != 0, (flags & kOnlyNulls) != 0,
          (flags & kNoNans) != 0};
}

std::vector<Value> values_of(PartitionKey key) {
  Unpacker packed{key};
  packed.number();
  std::vector<Value> values;
  while (!packed.rest.empty()) values.push_back(packed.value());
  return values;
}

DeleteDetails DeleteDetails::of(const FileRecord& record) {
  Unpacker packed{record.extra};
  return {packed.text(), packed.text(), packed.text(), packed.text(), packed.number(), packed.number()};
}

Manifest::Manifest(const IoContext& io, io::Store& store, const io::FileInfo& file, const ListedManifest& listed,
                   const TableContext& table, uint64_t unique_key)
    : key(unique_key), path(file.path), size(file.size), records(io.budget()), held(io.budget()) {
  read_avro(io, store, file, [&](AvroFile& avro) { ManifestDecoder(*this, listed, table).decode(avro); });
  held.grow(sizeof(*this) + path.size() + shrunk_size(entries) + shrunk_size(groups) + shrunk_size(partitions) +
            shrunk_size(prefixes) + shrunk_size(stretches));
  for (const PathPrefixes& own : prefixes) held.grow(own.in_store.size() + own.recorded.size());
}

std::pair<const Manifest*, uint32_t> Manifest::origin_of(const DataFile& file) {
  Unpacker packed{file.record().unpack().extra};
  return {packed.fixed<Origin>().manifest, static_cast<uint32_t>(packed.number())};
}

PartitionKey Manifest::partition_of(uint32_t group) const {
  return Unpacker{std::string_view(partitions).substr(groups[group].partition)}.text();
}

std::string Manifest::recorded_path_of(const Entry& entry) const {
  const PathPrefixes& own = prefixes_of(entry.group);
  return fmt::format("{}{}", own.recorded, entry.record.tail().substr(own.skipped));
}

size_t Manifest::stretch_of(uint32_t entry) const {
  return static_cast<size_t>(std::ranges::upper_bound(stretches, entry, {}, &Stretch::first_entry) -
                             stretches.begin()) -
         1;
}

std::vector<MetricsColumn> Manifest::read_metrics(const IoContext& io, io::Store& store, size_t stretch,
                                                  std::span<const int32_t> ids) const {
  const uint64_t start = stretches[stretch].offset;
  const uint64_t end = stretch + 1 < stretches.size() ? stretches[stretch + 1].offset : size;
  std::vector<MetricsColumn> columns(ids.size());
  std::vector<ColumnMetrics> metrics(ids.size());
  VersionHash paths;
  bool is_in_metrics = false;
  try {
    // Not by the store's version, which a copy or a hard link changes while a mount keeps the manifest.
    const std::unique_ptr<io::ByteSource> source = store.open(io, io::recorded_file(path, size, 0, ""));
    AvroFile avro(*source, end, stretch == 0 ? read_size_for(store) : stretches.front().offset);
    avro.skip_to(start, read_size_for(store));
    avro.for_each_record([&](const AvroValue& record) {
      if (!is_live(record)) return;
      const AvroValue file = record["data_file"];
      paths.add(file["file_path"].bytes());
      is_in_metrics = true;
      find_metrics(file, ids, metrics);
      is_in_metrics = false;
      for (size_t i = 0; i < ids.size(); ++i) columns[i].add(metrics[i]);
    });
    if (paths.value() != stretches[stretch].paths.value()) corrupt("it lists other files");
  } catch (Error& error) {
    // All but the metrics was read without a fault before.
    if (is_in_metrics || error.fault() != Fault::kCorrupt) throw error.in_file(path);
    is_stale = true;
    fail(Fault::kStale, "{}: the manifest was removed or changed after it was first read", path);
  }
  for (MetricsColumn& column : columns) column.shrink_to_fit();
  return columns;
}

void Manifest::check_is_whole(const ListedManifest& listed, bool has_totals) const {
  // Tools that move a table rewrite its manifests and keep the old sizes, so a count is the better witness.
  if (listed.size != static_cast<int64_t>(size) && entries.size() < listed.live_files.value_or(0)) {
    is_stale = true;
    corrupt("{}: it is cut short: it holds {} of its {} files", path, entries.size(), *listed.live_files);
  }
  if (!listed.live_files && !has_totals && listed.size > static_cast<int64_t>(size)) {
    is_stale = true;
    corrupt("{}: it is cut short: it has {} of its {} bytes", path, size, *listed.size);
  }
}

}  // namespace parquetfs::table::iceberg
