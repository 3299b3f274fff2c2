#include "core/table/iceberg/facts.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/table/iceberg/single_value.h"
#include "core/table/packing.h"

namespace parquetfs::table::iceberg {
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

/// The least and greatest partition values. Null where the summary does not say.
std::pair<Value, Value> range_of(const FieldSummary& summary, const Transform& transform, const Type& source) {
  if (!summary.lower || !summary.upper) return {};
  const bool keeps_type = transform.name == Transform::Name::kIdentity || transform.name == Transform::Name::kTruncate;
  const Type& type = keeps_type ? source : Type::integer(64);
  const Bounds range{decode_bound(type, *summary.lower), decode_bound(type, *summary.upper)};
  if (is_null(range.min) || is_null(range.max) || !makes_sense(type, range)) return {};
  return {range.min, range.max};
}

/// The metrics of one stretch of a manifest, and the files that a visit wants there.
struct WantedStretch {
  const Manifest* manifest = nullptr;
  size_t number = 0;
  std::vector<std::pair<size_t, uint32_t>> files;  ///< Each is an index of the visit and an entry of the manifest.
};

std::vector<WantedStretch> by_stretch(std::span<const DataFile* const> files) {
  std::vector<WantedStretch> wanted;
  std::unordered_map<const Manifest::Stretch*, size_t> places;
  for (size_t i = 0; i < files.size(); ++i) {
    prefetch_ahead(files, i);
    const auto [manifest, entry] = Manifest::origin_of(*files[i]);
    const size_t number = manifest->stretch_of(entry);
    const auto [place, is_new] = places.try_emplace(&manifest->stretches[number], wanted.size());
    if (is_new) wanted.push_back({manifest, number});
    wanted[place->second].files.emplace_back(i, entry);
  }
  return wanted;
}

using StretchMetrics = std::vector<std::shared_ptr<const MetricsColumn>>;

/// One for each id. Those that are not cached are read together.
StretchMetrics load_metrics(const IoContext& io, io::Store& store, const WantedStretch& stretch,
                            std::span<const int32_t> ids) {
  Cache<std::string, MetricsColumn>& cache = io.runtime().cache<MetricsColumn>();
  const auto key_of = [&](int32_t id) { return fmt::format("{:x} {} {}", stretch.manifest->key, stretch.number, id); };
  StretchMetrics columns;
  std::vector<int32_t> missing;
  for (const int32_t id : ids) {
    if (!columns.emplace_back(cache.find(key_of(id)))) missing.push_back(id);
  }
  if (missing.empty()) return columns;
  std::vector<MetricsColumn> read = stretch.manifest->read_metrics(io, store, stretch.number, missing);
  for (size_t i = 0, next = 0; i < ids.size(); ++i) {
    if (columns[i]) continue;
    columns[i] = std::make_shared<const MetricsColumn>(std::move(read[next++]));
    cache.insert(key_of(ids[i]), {columns[i], columns[i]->memory_size()});
  }
  return columns;
}

/// What a data file's metrics and its partition say together.
class EntryFacts final : public FileFacts {
 public:
  EntryFacts(const WantedStretch& stretch, std::span<const int32_t> ids, StretchMetrics columns, bool may_be_imported)
      : manifest_(*stretch.manifest),
        first_entry_(manifest_.stretches[stretch.number].first_entry),
        ids_(ids),
        columns_(std::move(columns)),
        may_be_imported_(may_be_imported) {}

  void move_to(uint32_t entry) {
    const uint32_t group = manifest_.entries[entry].group;
    if (!partition_ || group != manifest_.entries[entry_].group) {
      partition_.emplace(*manifest_.spec, manifest_.partition_of(group));
    }
    entry_ = entry;
  }

  std::optional<uint64_t> rows() const override { return manifest_.entries[entry_].record.unpack().rows; }

  Bounds bounds(FieldPath column) const override {
    const Field& field = *column.back();
    if (!field.id) return {};
    Bounds bounds = bounds_from(metrics_of(*field.id), field.type, column.size() > 1);
    if (may_be_imported_ && field.type.kind == Kind::kTimestamp && field.type.scale == 6) {
      if (!is_null(bounds.min)) bounds.min = in_any_unit(std::get<Int128>(bounds.min)).first;
      if (!is_null(bounds.max)) bounds.max = in_any_unit(std::get<Int128>(bounds.max)).second;
    }
    narrow(field.type, partition_->bounds(column), bounds);
    return makes_sense(field.type, bounds) ? bounds : Bounds();
  }

  bool may_hold(FieldPath column, const Value& value) const override { return partition_->may_hold(column, value); }

 private:
  ColumnMetrics metrics_of(int32_t id) const {
    const auto found = std::ranges::lower_bound(ids_, id);
    if (found == ids_.end() || *found != id) return {};
    return columns_[static_cast<size_t>(found - ids_.begin())]->at(entry_ - first_entry_);
  }

  const Manifest& manifest_;
  uint32_t first_entry_;
  std::span<const int32_t> ids_;
  StretchMetrics columns_;
  bool may_be_imported_;
  uint32_t entry_ = 0;
  std::optional<PartitionFacts> partition_;
};

}  // namespace

Bounds PartitionFacts::bounds(FieldPath column) const {
  const Field& field = *column.back();
  Bounds bounds;
  for (size_t i = 0; field.id && i < values_.size(); ++i) {
    const PartitionField& part = spec_.fields[i];
    if (part.source_id == field.id) narrow(field.type, part.transform.bounds(field.type, values_[i]), bounds);
  }
  return makes_sense(field.type, bounds) ? bounds : Bounds();
}

bool PartitionFacts::may_hold(FieldPath column, const Value& value) const {
  const Field& field = *column.back();
  for (size_t i = 0; field.id && i < values_.size(); ++i) {
    const PartitionField& part = spec_.fields[i];
    if (part.source_id == field.id && !part.transform.may_hold(field.type, values_[i], value)) return false;
  }
  return true;
}

SummaryFacts::SummaryFacts(const PartitionSpec& spec, const ListedManifest& listed) : spec_(spec) {
  if (listed.partitions.size() == spec.fields.size()) summaries_ = listed.partitions;
}

Bounds SummaryFacts::bounds(FieldPath column) const {
  const Field& field = *column.back();
  Bounds bounds;
  for (size_t i = 0; field.id && i < summaries_.size(); ++i) {
    const auto& [id, source_id, transform] = spec_.fields[i];
    if (source_id != field.id || transform.tells_nothing()) continue;
    // No bounds should mean that all values are null or NaN, but a writer may also have left them out.
    const auto [least, greatest] = range_of(summaries_[i], transform, field.type);
    Bounds own = is_null(least) ? Bounds() : transform.bounds(field.type, least, greatest);
    own.may_have_null = summaries_[i].may_have_null;
    own.may_have_nan = summaries_[i].may_have_nan;
    narrow(field.type, own, bounds);
  }
  return makes_sense(field.type, bounds) ? bounds : Bounds();
}

bool SummaryFacts::may_hold(FieldPath column, const Value& value) const {
  const Field& field = *column.back();
  for (size_t i = 0; field.id && i < summaries_.size(); ++i) {
    const auto& [id, source_id, transform] = spec_.fields[i];
    if (source_id != field.id || transform.name != Transform::Name::kBucket) continue;
    const auto [least, greatest] = range_of(summaries_[i], transform, field.type);
    if (!transform.may_hold(field.type, least, greatest, value)) return false;
  }
  return true;
}

void ManifestStatistics::visit(const IoContext& io, std::span<const DataFile* const> files,
                               std::span<const FieldPath> columns, const Take& take) const {
  std::vector<int32_t> ids;
  for (const FieldPath column : columns) {
    if (column.back()->id) ids.push_back(*column.back()->id);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  const std::vector<WantedStretch> wanted = by_stretch(files);
  // Like the rest of a table's metadata, this is no part of what a query is said to read.
  const IoContext uncounted = io.counting_in(nullptr);
  parallel_for(io, wanted.size(), [&](size_t i) {
    EntryFacts facts(wanted[i], ids, load_metrics(uncounted, *store_, wanted[i], ids), may_be_imported_);
    for (const auto& [index, entry] : wanted[i].files) {
      facts.move_to(entry);
      take(index, facts);
    }
  });
}

}  // namespace parquetfs::table::iceberg
