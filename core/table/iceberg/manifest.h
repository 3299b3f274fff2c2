#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/table/iceberg/metadata.h"
#include "core/table/snapshot.h"

namespace parquetfs::table::iceberg {

class AvroValue;

/// What a manifest says of one column in one file. The defaults claim nothing.
struct ColumnMetrics {
  std::optional<std::string_view> lower;
  std::optional<std::string_view> upper;
  bool has_no_nulls = false;
  bool has_only_nulls = false;
  bool has_no_nans = false;
};

/// The metrics of a file's columns. Packed, since a snapshot holds them for every file.
class Metrics {
 public:
  Metrics() = default;
  /// From a manifest's `data_file` record.
  Metrics(const AvroValue& file, uint64_t rows);

  ColumnMetrics of(int32_t id) const;
  size_t memory() const { return facts_.size() * sizeof(Fact) + bounds_.size(); }

 private:
  enum class Says : uint8_t { kLower, kUpper, kNoNulls, kOnlyNulls, kNoNans };

  struct Fact {
    int32_t id = 0;
    Says says{};
    uint16_t size = 0;    ///< Of a bound.
    uint32_t offset = 0;  ///< Of a bound, in `bounds_`.
  };

  void add_bounds(const AvroValue& bounds, Says says);
  void add_counts_equal_to(uint64_t wanted, const AvroValue& counts, Says says);

  std::vector<Fact> facts_;  ///< In order of id.
  std::string bounds_;
};

/// A record of a manifest list. Format 1 may give only the path.
struct ListedManifest {
  std::string path;
  std::optional<int64_t> size;
  std::optional<int32_t> spec_id;
  int64_t sequence = 0;
  std::optional<int64_t> version_id;  ///< That added it.
  std::optional<uint64_t> live_files;
};

/// A data or delete file that is part of a snapshot.
struct Entry {
  enum class Content { kData, kPositionDeletes, kEqualityDeletes, kDeletionVector };

  Content content = Content::kData;
  std::string path;  ///< As it was recorded.
  uint64_t size = 0;
  uint64_t rows = 0;
  int64_t sequence = 0;
  std::optional<int64_t> version_id;  ///< That added it.
  std::shared_ptr<const PartitionSpec> spec;
  std::vector<Value> partition;  ///< One for each of the spec's fields, as AvroValue::scalar() gives it.
  Metrics metrics;

  std::vector<int32_t> equality_ids;
  std::string referenced_path;  ///< Of the one data file that it deletes from, if it says.
  uint64_t vector_offset = 0;
  uint64_t vector_size = 0;  ///< With its length and checksum.
};

/// Equal for the same spec and values, also where a column was promoted in between.
std::string partition_key(const Entry& entry);

using Manifest = std::vector<Entry>;

std::vector<ListedManifest> parse_manifest_list(std::string_view bytes);

/// Leaves out the files that were deleted, and refuses any file that cannot be read.
Manifest parse_manifest(std::string_view bytes, const ListedManifest& listed, const Metadata& metadata);

/// Throws if the list shows that a manifest of `size` bytes was cut short.
void check_is_whole(const Manifest& manifest, uint64_t size, const ListedManifest& listed, const Version& version);

/// What a data file's metrics and its partition say together. `may_be_imported` is for a table that took in files
/// of other writers, whose metrics were copied from their footers.
std::shared_ptr<const FileFacts> facts_of(std::shared_ptr<const Entry> entry, bool may_be_imported);

}  // namespace parquetfs::table::iceberg
