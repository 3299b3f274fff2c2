#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/table/iceberg/schema.h"
#include "core/table/iceberg/transform.h"
#include "core/table/table_log.h"

namespace parquetfs::table::iceberg {

struct PartitionField {
  int32_t id = 0;
  std::optional<int32_t> source_id;  ///< Empty for a transform of several columns.
  Transform transform;
};

struct PartitionSpec {
  int32_t id = 0;
  std::vector<PartitionField> fields;

  bool is_unpartitioned() const;
  /// Where among the fields a column's own value is.
  std::optional<size_t> identity_of(int32_t column_id) const;
};

/// What Iceberg calls a snapshot.
struct Version {
  int64_t id = 0;
  std::optional<int64_t> parent;
  int64_t sequence = 0;
  int64_t time_ms = 0;
  std::optional<int32_t> schema_id;
  std::string manifest_list;
  std::vector<std::string> manifests;  ///< In format 1, in place of the list.
  std::map<std::string, std::string> summary;
  bool is_encrypted = false;
};

struct Ref {
  int64_t version_id = 0;
  bool is_branch = false;
};

/// From this time on, the version was the current one.
struct LogEntry {
  int64_t time_ms = 0;
  int64_t version_id = 0;
};

/// One metadata file.
struct Metadata {
  std::string uuid;
  std::string location;
  std::optional<std::string> metadata_path;  ///< Where new metadata goes, if not to `metadata` under the location.
  int64_t updated_ms = 0;
  std::vector<int64_t> earlier_ms;  ///< The `updated_ms` of the last few files that this one follows, oldest first.
  std::vector<Schema> schemas;      ///< Oldest first.
  int32_t current_schema_id = 0;
  NameMapping name_mapping;
  std::map<int32_t, std::shared_ptr<const PartitionSpec>> specs;
  int32_t default_spec_id = 0;
  std::map<int64_t, Version> versions;
  std::optional<int64_t> current_version_id;
  std::map<std::string, Ref> refs;
  std::vector<LogEntry> log;

  // Each lookup throws if nothing has the id.
  const Schema& schema(int32_t id) const;
  const std::shared_ptr<const PartitionSpec>& spec(int32_t id) const;
  const Version& version(int64_t id) const;
};

Metadata parse_metadata(std::string_view text);

/// Finds the files that a table's metadata names, wherever the table lies now.
class Locations {
 public:
  /// `folder` is where the metadata file lies, with its last slash. The store must outlive this.
  Locations(const IoContext& io, io::Store& store, const Metadata& metadata, std::string_view folder);

  /// Throws if the path leads to another kind of store.
  std::string resolve(std::string_view recorded_path) const;

 private:
  /// Both end with a slash, unless they are empty.
  struct Move {
    std::string from, to;
  };

  const io::Store& store_;
  std::string recorded_;
  std::optional<Move> move_;  ///< A recorded folder, and where it is now, if that is known.
};

using LoadMetadata = std::function<std::shared_ptr<const Metadata>(const io::FileInfo&)>;

/// The current metadata file among what a `metadata` folder lists: the one with the highest number, unless a catalog
/// has begun the numbers again. Reads a file only where the names leave a doubt, and throws if that does not settle it.
io::FileInfo choose_metadata_file(const IoContext& io, io::Store& store, std::string_view folder,
                                  std::span<const io::FileInfo> listed, const LoadMetadata& load);

/// Points into the Metadata.
struct ChosenVersion {
  const Version* version = nullptr;  ///< Null for a table that nothing was written to.
  const Schema* schema = nullptr;
  int64_t changed_ms = 0;
};

ChosenVersion choose_version(const Metadata& metadata, const VersionChoice& choice);

std::vector<Commit> commits_of(const Metadata& metadata);

}  // namespace parquetfs::table::iceberg
