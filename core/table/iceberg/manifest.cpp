#include "core/table/iceberg/manifest.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/table/iceberg/avro.h"
#include "core/table/iceberg/single_value.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::table::iceberg {

Metrics::Metrics(const AvroValue& file, uint64_t rows) {
  add_bounds(file["lower_bounds"], Says::kLower);
  add_bounds(file["upper_bounds"], Says::kUpper);
  add_counts_equal_to(0, file["null_value_counts"], Says::kNoNulls);
  add_counts_equal_to(rows, file["null_value_counts"], Says::kOnlyNulls);
  add_counts_equal_to(0, file["nan_value_counts"], Says::kNoNans);
  std::ranges::sort(facts_, {}, &Fact::id);
  facts_.shrink_to_fit();
  bounds_.shrink_to_fit();
}

void Metrics::add_bounds(const AvroValue& bounds, Says says) {
  for (size_t i = 0, count = bounds.size(); i < count; ++i) {
    const AvroValue pair = bounds.item(i);
    const AvroValue bound = pair["value"];
    if (bound.is_null() || !std::in_range<uint16_t>(bound.bytes().size())) continue;
    const std::string_view bytes = bound.bytes();
    facts_.push_back(
        {pair["key"].id(), says, static_cast<uint16_t>(bytes.size()), static_cast<uint32_t>(bounds_.size())});
    bounds_ += bytes;
  }
}

void Metrics::add_counts_equal_to(uint64_t wanted, const AvroValue& counts, Says says) {
  for (size_t i = 0, count = counts.size(); i < count; ++i) {
    const AvroValue pair = counts.item(i);
    if (pair["value"].integer_or_null() == static_cast<int64_t>(wanted)) facts_.push_back({pair["key"].id(), says});
  }
}

ColumnMetrics Metrics::of(int32_t id) const {
  ColumnMetrics column;
  for (auto fact = std::ranges::lower_bound(facts_, id, {}, &Fact::id); fact != facts_.end() && fact->id == id;
       ++fact) {
    const std::string_view bound = std::string_view(bounds_).substr(fact->offset, fact->size);
    switch (fact->says) {
      case Says::kLower: column.lower = bound; break;
      case Says::kUpper: column.upper = bound; break;
      case Says::kNoNulls: column.has_no_nulls = true; break;
      case Says::kOnlyNulls: column.has_only_nulls = true; break;
      case Says::kNoNans: column.has_no_nans = true; break;
    }
  }
  return column;
}

namespace {

constexpr int64_t kDeletedStatus = 2;

void refuse_if_encrypted(const AvroValue& record, std::string_view path) {
  const AvroValue key = record["key_metadata"];
  if (!key.is_null() && !key.bytes().empty()) unsupported("{} is encrypted; Iceberg encryption is not supported", path);
}

/// `status` is "added" or "existing". Java once had other names for these counts.
std::optional<uint64_t> files_with_status(const AvroValue& record, std::string_view status) {
  for (const std::string_view suffix : {"_files_count", "_data_files_count"}) {
    const std::string name = fmt::format("{}{}", status, suffix);
    if (const int64_t count = record[name].integer_or_null().value_or(-1); count >= 0) return count;
  }
  return std::nullopt;
}

std::vector<Value> partition_values(const AvroValue& record, const PartitionSpec& spec) {
  std::vector<Value> values(spec.fields.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    if (field.transform.name == Transform::Name::kVoid) continue;
    const std::span<const AvroShape> stored = record.fields();
    auto index = static_cast<size_t>(std::ranges::find(stored, field.id, &AvroShape::id) - stored.begin());
    if (index == stored.size()) {
      if (stored.size() != values.size()) corrupt("it lacks the field {} of partition spec {}", field.id, spec.id);
      index = i;
    }
    values[i] = record.field(index).scalar();
  }
  return values;
}

Entry::Content content_of(const AvroValue& file, std::string_view path) {
  static constexpr Entry::Content kByNumber[] = {Entry::Content::kData, Entry::Content::kPositionDeletes,
                                                 Entry::Content::kEqualityDeletes};
  const int64_t number = file["content"].integer_or_null().value_or(0);
  if (number < 0 || number >= std::ssize(kByNumber)) corrupt("{} has the unknown content {}", path, number);
  const Entry::Content content = kByNumber[number];
  const std::string_view format = file["file_format"].bytes();
  if (content == Entry::Content::kPositionDeletes && same_letters(format, "puffin")) {
    return Entry::Content::kDeletionVector;
  }
  if (!same_letters(format, "parquet")) {
    unsupported("{} is in the format {}, which is not supported; only Parquet is", path, format);
  }
  return content;
}

void read_delete_fields(const AvroValue& file, Entry& entry) {
  const AvroValue referenced = file["referenced_data_file"];
  if (entry.content == Entry::Content::kEqualityDeletes) {
    const AvroValue ids = file["equality_ids"];
    for (size_t i = 0; i < ids.size(); ++i) entry.equality_ids.push_back(ids.item(i).id());
    if (entry.equality_ids.empty()) corrupt("the equality deletes in {} name no column", entry.path);
  } else if (entry.content == Entry::Content::kDeletionVector) {
    entry.referenced_path = referenced.bytes();
    entry.vector_offset = file["content_offset"].count();
    entry.vector_size = file["content_size_in_bytes"].count();
  } else if (!referenced.is_null()) {
    entry.referenced_path = referenced.bytes();
  }
}

Entry entry_of(const AvroValue& record, const ListedManifest& listed,
               const std::shared_ptr<const PartitionSpec>& spec) {
  const AvroValue file = record["data_file"];
  const std::string_view path = file["file_path"].bytes();
  refuse_if_encrypted(file, path);
  const std::optional<int64_t> version_id = record["snapshot_id"].integer_or_null();
  Entry entry{.content = content_of(file, path),
              .path = std::string(path),
              .size = file["file_size_in_bytes"].count(),
              .rows = file["record_count"].count(),
              .sequence = record["sequence_number"].integer_or_null().value_or(listed.sequence),
              .version_id = version_id ? version_id : listed.version_id,
              .spec = spec,
              .partition = partition_values(file["partition"], *spec)};
  entry.metrics = Metrics(file, entry.rows);
  if (entry.content != Entry::Content::kData) read_delete_fields(file, entry);
  return entry;
}

}  // namespace

std::string partition_key(const Entry& entry) {
  std::string key = std::to_string(entry.spec->id);
  for (const Value& value : entry.partition) {
    if (const auto* bytes = std::get_if<std::string>(&value)) {
      key += fmt::format(" {}:{}", bytes->size(), *bytes);
    } else if (const auto* integer = std::get_if<Int128>(&value)) {
      key += fmt::format(" {}", *integer);
    } else {
      key += is_null(value) ? " null" : is_nan(value) ? " nan" : fmt::format(" {}", std::get<double>(value));
    }
  }
  return key;
}

std::vector<ListedManifest> parse_manifest_list(std::string_view bytes) {
  std::vector<ListedManifest> manifests;
  AvroFile(bytes).for_each_record([&](const AvroValue& record) {
    const std::string_view path = record["manifest_path"].bytes();
    refuse_if_encrypted(record, path);
    const std::optional<uint64_t> added = files_with_status(record, "added");
    const std::optional<uint64_t> existing = files_with_status(record, "existing");
    manifests.push_back({.path = std::string(path),
                         .size = record["manifest_length"].integer_or_null(),
                         .spec_id = record["partition_spec_id"].id(),
                         .sequence = record["sequence_number"].integer_or_null().value_or(0),
                         .version_id = record["added_snapshot_id"].integer_or_null(),
                         .live_files = added && existing ? std::optional(*added + *existing) : std::nullopt});
  });
  return manifests;
}

Manifest parse_manifest(std::string_view bytes, const ListedManifest& listed, const Metadata& metadata) {
  const AvroFile file(bytes);
  const auto own_spec_id = whole_number<int32_t>(file.header("partition-spec-id").value_or(""));
  const auto& spec = metadata.spec(listed.spec_id.value_or(own_spec_id.value_or(0)));
  Manifest manifest;
  file.for_each_record([&](const AvroValue& record) {
    const int64_t status = record["status"].integer();
    if (status < 0 || status > kDeletedStatus) corrupt("an entry has the unknown status {}", status);
    if (status != kDeletedStatus) manifest.push_back(entry_of(record, listed, spec));
  });
  manifest.shrink_to_fit();
  return manifest;
}

void check_is_whole(const Manifest& manifest, uint64_t size, const ListedManifest& listed, const Version& version) {
  // Tools that move a table rewrite its manifests and keep the old sizes, so a count is the better witness.
  if (listed.size != static_cast<int64_t>(size) && manifest.size() < listed.live_files.value_or(0)) {
    corrupt("it is cut short: it holds {} of its {} files", manifest.size(), *listed.live_files);
  }
  const bool is_counted = listed.live_files || version.summary.contains("total-data-files");
  if (!is_counted && listed.size > static_cast<int64_t>(size)) {
    corrupt("it is cut short: it has {} of its {} bytes", size, *listed.size);
  }
}

namespace {

/// Writers keep at least this much of a long value.
constexpr size_t kShortestCutBound = 16;

/// Tables converted from Delta have maxima that were cut short, and not rounded up.
Value safe_maximum(const Type& type, Value stated) {
  if (const auto* bytes = std::get_if<std::string>(&stated); bytes != nullptr && bytes->size() >= kShortestCutBound) {
    return above_all_with_prefix(*bytes);
  }
  if (const auto* ticks = std::get_if<Int128>(&stated); ticks != nullptr && type.kind == Kind::kTimestamp) {
    const Int128 millisecond = ten_to_the(type.scale - 3);
    if (*ticks % millisecond == 0) return *ticks + millisecond - 1;
  }
  return stated;
}

Bounds bounds_from(const ColumnMetrics& metrics, const Type& type, bool is_in_struct) {
  // Some writers leave out of a field's count the rows in which its struct is null.
  return {.min = metrics.lower ? decode_bound(type, *metrics.lower) : Value(),
          .max = metrics.upper ? safe_maximum(type, decode_bound(type, *metrics.upper)) : Value(),
          .may_have_null = is_in_struct || !metrics.has_no_nulls,
          .may_have_value = !metrics.has_only_nulls,
          .may_have_nan = !metrics.has_no_nans};
}

/// Java copies an imported file's timestamp bounds in the file's own unit. Returns the least and greatest microseconds
/// that a bound may stand for: small ones may be milliseconds, and huge ones nanoseconds.
std::pair<Int128, Int128> in_any_unit(Int128 bound) {
  constexpr Int128 kMillisToYear10000 = 253'402'300'800'000;
  constexpr Int128 kMicrosToYear2286 = ten_to_the(16);
  const Int128 size = bound < 0 ? -bound : bound;
  if (size <= kMillisToYear10000) return std::minmax(bound, bound * 1000);
  if (size >= kMicrosToYear2286) return {std::min(bound, bound / 1000 - 1), std::max(bound, bound / 1000)};
  return {bound, bound};
}

void narrow(const Type& type, const Bounds& other, Bounds& bounds) {
  if (!is_null(other.min) && (is_null(bounds.min) || std::is_gt(compare(type, other.min, bounds.min)))) {
    bounds.min = other.min;
  }
  if (!is_null(other.max) && (is_null(bounds.max) || std::is_lt(compare(type, other.max, bounds.max)))) {
    bounds.max = other.max;
  }
  bounds.may_have_null &= other.may_have_null;
  bounds.may_have_value &= other.may_have_value;
  bounds.may_have_nan &= other.may_have_nan;
}

bool makes_sense(const Type& type, const Bounds& bounds) {
  if (is_nan(bounds.min) || is_nan(bounds.max) || (!bounds.may_have_null && !bounds.may_have_value)) return false;
  return is_null(bounds.min) || is_null(bounds.max) || std::is_lteq(compare(type, bounds.min, bounds.max));
}

class EntryFacts final : public FileFacts {
 public:
  EntryFacts(std::shared_ptr<const Entry> entry, bool may_be_imported)
      : entry_(std::move(entry)), may_be_imported_(may_be_imported) {}

  std::optional<uint64_t> rows() const override { return entry_->rows; }

  Bounds bounds(FieldPath column) const override {
    const Field& field = *column.back();
    if (!field.id) return {};
    Bounds bounds = bounds_from(entry_->metrics.of(*field.id), field.type, column.size() > 1);
    if (may_be_imported_ && field.type.kind == Kind::kTimestamp && field.type.scale == 6) {
      if (!is_null(bounds.min)) bounds.min = in_any_unit(std::get<Int128>(bounds.min)).first;
      if (!is_null(bounds.max)) bounds.max = in_any_unit(std::get<Int128>(bounds.max)).second;
    }
    for (size_t i = 0; i < entry_->partition.size(); ++i) {
      const PartitionField& part = entry_->spec->fields[i];
      if (part.source_id == field.id)
        narrow(field.type, part.transform.bounds(field.type, entry_->partition[i]), bounds);
    }
    return makes_sense(field.type, bounds) ? bounds : Bounds();
  }

  bool may_hold(FieldPath column, const Value& value) const override {
    const Field& field = *column.back();
    for (size_t i = 0; field.id && i < entry_->partition.size(); ++i) {
      const PartitionField& part = entry_->spec->fields[i];
      if (part.source_id == field.id && !part.transform.may_hold(field.type, entry_->partition[i], value)) return false;
    }
    return true;
  }

 private:
  std::shared_ptr<const Entry> entry_;
  bool may_be_imported_;
};

}  // namespace

std::shared_ptr<const FileFacts> facts_of(std::shared_ptr<const Entry> entry, bool may_be_imported) {
  return std::make_shared<const EntryFacts>(std::move(entry), may_be_imported);
}

}  // namespace parquetfs::table::iceberg
