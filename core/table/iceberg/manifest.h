#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/table/iceberg/manifest_list.h"
#include "core/table/iceberg/metadata.h"
#include "core/table/snapshot.h"

namespace parquetfs::table::iceberg {

/// What a manifest says of one column in one file. The defaults claim nothing.
struct ColumnMetrics {
  std::optional<std::string_view> lower;
  std::optional<std::string_view> upper;
  bool has_no_nulls = false;
  bool has_only_nulls = false;
  bool has_no_nans = false;
};

/// The metrics of one column in many files, packed.
class MetricsColumn {
 public:
  void add(const ColumnMetrics& metrics);
  void shrink_to_fit();

  ColumnMetrics at(size_t file) const;
  size_t memory_size() const { return sizeof(*this) + starts_.size() * sizeof(uint32_t) + bytes_.size(); }

 private:
  std::vector<uint32_t> starts_;
  std::string bytes_;
};

/// A spec's id and a value for each of its fields, packed. Equal for the same spec and values, also where a column was
/// promoted in between.
using PartitionKey = std::string_view;

/// As AvroValue::scalar() gave them.
std::vector<Value> values_of(PartitionKey key);

/// What makes whole paths of the tails of records.
struct PathPrefixes {
  std::string in_store;
  /// The path as the manifest spells it is this, and then the tail less `skipped` bytes.
  std::string recorded;
  size_t skipped = 0;
  size_t origin_size = 0;  ///< Of the scheme and host in `recorded`.

  auto operator<=>(const PathPrefixes&) const = default;
};

/// What only a file of deletes has.
struct DeleteDetails {
  std::string_view equality_ids;            ///< Each an int32_t, ascending.
  std::string_view referenced_path;         ///< Of the one data file that it deletes from, if it says.
  std::string_view lower_path, upper_path;  ///< Bounds on the paths that it lists. Empty where unknown.
  uint64_t vector_offset = 0;
  uint64_t vector_size = 0;  ///< With its length and checksum.

  static DeleteDetails of(const FileRecord& record);
};

/// The table that a manifest is read for.
struct TableContext {
  const Metadata& metadata;
  const Locations& locations;
  std::string_view folder;
};

/// The live files of a manifest, less their metrics. Manifests never change, so every version that lists one shares it.
struct Manifest {
  enum class Content : uint8_t { kData, kPositionDeletes, kEqualityDeletes, kDeletionVector };

  struct Entry {
    PackedRecord record;  ///< Its tail is the file's name in the table.
    int64_t sequence = 0;
    uint32_t group = 0;
    Content content = Content::kData;
  };

  /// The entries that have the same partition and prefixes.
  struct Group {
    size_t partition = 0;  ///< Where its key is in `partitions`.
    uint32_t prefixes = 0;
    uint32_t data_files = 0;
  };

  /// Some Avro blocks, whose metrics are read together.
  struct Stretch {
    uint64_t offset = 0;
    uint32_t first_entry = 0;
    VersionHash paths;  ///< Shows whether the same entries are still there.
  };

  /// Refuses any file that cannot be read. `unique_key` differs for any two manifests.
  Manifest(const IoContext& io, io::Store& store, const io::FileInfo& file, const ListedManifest& listed,
           const TableContext& table, uint64_t unique_key);

  /// The manifest and the entry that a data file came from.
  static std::pair<const Manifest*, uint32_t> origin_of(const DataFile& file);

  PartitionKey partition_of(uint32_t group) const;
  const PathPrefixes& prefixes_of(uint32_t group) const { return prefixes[groups[group].prefixes]; }
  std::string recorded_path_of(const Entry& entry) const;
  size_t stretch_of(uint32_t entry) const;

  /// One column for each of the ids, which ascend. Throws Fault::kStale if the manifest is gone or has changed.
  std::vector<MetricsColumn> read_metrics(const IoContext& io, io::Store& store, size_t stretch,
                                          std::span<const int32_t> ids) const;

  /// Throws if the list shows that it was cut short. `has_totals` is whether the snapshot's summary counts its files.
  void check_is_whole(const ListedManifest& listed, bool has_totals) const;

  uint64_t key;
  std::string path;
  uint64_t size;
  std::shared_ptr<const PartitionSpec> spec;
  PackedFiles records;
  std::vector<Entry> entries;
  std::vector<Group> groups;
  std::string partitions;
  std::vector<PathPrefixes> prefixes;
  std::vector<Stretch> stretches;
  FileCounts counts;
  Reservation held;
  /// Set once its file has changed, or is found damaged and so may be replaced. The table's next read opens it again.
  mutable std::atomic<bool> is_stale = false;
};

}  // namespace parquetfs::table::iceberg
