#include "core/table/iceberg/manifest_list.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace parquetfs::table::iceberg {
namespace {

std::optional<uint64_t> sum_of_counts(const AvroValue& record, std::string_view added, std::string_view existing) {
  const int64_t first = record[added].integer_or_null().value_or(-1);
  const int64_t second = record[existing].integer_or_null().value_or(-1);
  if (first < 0 || second < 0) return std::nullopt;
  return static_cast<uint64_t>(first) + static_cast<uint64_t>(second);
}

std::optional<uint64_t> live_files_of(const AvroValue& record) {
  const std::optional<uint64_t> count = sum_of_counts(record, "added_files_count", "existing_files_count");
  // Java once had other names for these.
  return count ? count : sum_of_counts(record, "added_data_files_count", "existing_data_files_count");
}

std::vector<FieldSummary> summaries_of(const AvroValue& partitions) {
  const auto bound = [](const AvroValue& value) {
    return value.is_null() ? std::nullopt : std::optional(std::string(value.bytes()));
  };
  std::vector<FieldSummary> summaries(partitions.size());
  for (size_t i = 0; i < summaries.size(); ++i) {
    const AvroValue field = partitions.item(i);
    summaries[i] = {bound(field["lower_bound"]), bound(field["upper_bound"]), !field["contains_null"].is_false(),
                    !field["contains_nan"].is_false()};
  }
  return summaries;
}

}  // namespace

size_t ListedManifest::memory_size() const {
  size_t bytes = sizeof(*this) + path.size();
  for (const FieldSummary& field : partitions) {
    bytes += sizeof(field) + (field.lower ? field.lower->size() : 0) + (field.upper ? field.upper->size() : 0);
  }
  return bytes;
}

void refuse_if_encrypted(const AvroValue& record, std::string_view path) {
  const AvroValue key = record["key_metadata"];
  if (!key.is_null() && !key.bytes().empty()) unsupported("{} is encrypted; Iceberg encryption is not supported", path);
}

std::vector<ListedManifest> parse_manifest_list(AvroFile& file) {
  std::vector<ListedManifest> manifests;
  file.for_each_record([&](const AvroValue& record) {
    const std::string_view path = record["manifest_path"].bytes();
    refuse_if_encrypted(record, path);
    manifests.push_back({.path = std::string(path),
                         .size = record["manifest_length"].integer_or_null(),
                         .spec_id = record["partition_spec_id"].id(),
                         .holds_deletes = record["content"].integer_or_null() == 1,
                         .sequence = record["sequence_number"].integer_or_null().value_or(0),
                         .version_id = record["added_snapshot_id"].integer_or_null(),
                         .live_files = live_files_of(record),
                         .live_rows = sum_of_counts(record, "added_rows_count", "existing_rows_count"),
                         .partitions = summaries_of(record["partitions"])});
  });
  return manifests;
}

FileCounts FileCounts::of(const ListedManifest& listed) {
  const Count count{listed.live_files.value_or(0), listed.live_rows.value_or(0)};
  return listed.holds_deletes ? FileCounts{.deletes = count} : FileCounts{.data = count};
}

FileCounts& FileCounts::operator+=(const FileCounts& other) {
  data = {data.files + other.data.files, data.rows + other.data.rows};
  deletes = {deletes.files + other.deletes.files, deletes.rows + other.deletes.rows};
  return *this;
}

Totals::Totals(const Version& version, const FileCounts& found) {
  const auto stated = [&](std::string_view key) -> std::optional<Int128> {
    return whole_number<uint64_t>(version.summary.find(key).value_or(""));
  };
  added_files_ = stated("added-data-files").value_or(0);
  data_ = {{stated("total-data-files"), found.data.files}, {stated("total-records"), found.data.rows}};
  deletes_ = {{stated("total-delete-files"), found.deletes.files},
              {stated("total-position-deletes").value_or(0) + stated("total-equality-deletes").value_or(0),
               found.deletes.rows}};
}

std::string Totals::Tally::shortfall(std::string_view kind) const {
  if (!files.stated) {
    return rows.excess() > 0 ? fmt::format("{} of the {} rows of {} files", rows.found, *rows.stated, kind) : "";
  }
  const bool has_every_row = rows.found > 0 && rows.excess() == 0;
  return files.excess() > 0 && !has_every_row ? fmt::format("{} of the {} {} files", files.found, *files.stated, kind)
                                              : "";
}

std::string Totals::shortfall() const {
  // DuckDB has counted delete files as data files, and never taken them off again.
  const bool miscounts_deletes = deletes_.files.found > deletes_.files.stated.value_or(0);
  std::string lacking = miscounts_deletes ? "" : data_.shortfall("data");
  if (lacking.empty()) lacking = deletes_.shortfall("delete");
  if (lacking.empty() && data_.files.found + deletes_.files.found < added_files_) {
    lacking = fmt::format("{} of the {} added files", data_.files.found, added_files_);
  }
  return lacking;
}

bool Totals::inherits_error_of(const Totals& parent) const {
  const auto is_as_before = [](const Tally& own, const Tally& before) {
    return own.shortfall("").empty() ||
           (own.files.excess() == before.files.excess() && own.rows.excess() == before.rows.excess());
  };
  return data_.files.found >= added_files_ && is_as_before(data_, parent.data_) &&
         is_as_before(deletes_, parent.deletes_);
}

}  // namespace parquetfs::table::iceberg
