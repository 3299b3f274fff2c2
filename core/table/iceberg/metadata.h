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
#include "core/json/json.h"
#include "core/table/iceberg/schema.h"
#include "core/table/iceberg/transform.h"
#include "core/table/table_log.h"

namespace parquetfs::table::iceberg {

struct PartitionField {
  int32_t id = 0;
  std::optional<int32_t> source_id;  ///< Empty for a transform of several columns.
  Transform transform;

  bool operator==(const PartitionField&) const = default;
};

struct PartitionSpec {
  int32_t id = 0;
  std::vector<PartitionField> fields;

  bool is_unpartitioned() const;
  bool operator==(const PartitionSpec&) const = default;
};

/// What a snapshot's writer recorded of it: texts by name, packed. The first of a name counts.
class Summary {
 public:
  void add(std::string_view name, std::string_view text);
  std::optional<std::string_view> find(std::string_view name) const;
  std::map<std::string_view, std::string_view> by_name() const;

  size_t memory_size() const { return packed_.size(); }
  bool operator==(const Summary&) const = default;

 private:
  std::string packed_;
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
  Summary summary;
  bool is_encrypted = false;

  bool operator==(const Version&) const = default;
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

/// When a metadata file was written.
struct UpdateTimes {
  int64_t updated_ms = 0;
  std::vector<int64_t> earlier_ms;  ///< The same of the last few files that it follows, oldest first.
};

/// One metadata file.
struct Metadata {
  std::string uuid;
  std::string location;
  std::optional<std::string> metadata_path;  ///< Where new metadata goes, if not to `metadata` under the location.
  UpdateTimes times;
  int64_t oldest_ms = 0;        ///< Of it and all its versions.
  std::vector<Schema> schemas;  ///< Oldest first.
  int32_t current_schema_id = 0;
  NameMapping name_mapping;
  std::map<int32_t, std::shared_ptr<const PartitionSpec>> specs;
  int32_t default_spec_id = 0;
  std::map<int64_t, std::shared_ptr<const Version>> versions;
  std::optional<int64_t> current_version_id;
  std::map<std::string, Ref> refs;
  std::vector<LogEntry> log;

  // Each lookup throws if nothing has the id.
  const Schema& schema(int32_t id) const;
  const std::shared_ptr<const PartitionSpec>& spec(int32_t id) const;
  const Version& version(int64_t id) const;

  /// Null if there is none.
  const Version* find_version(std::optional<int64_t> id) const;
  /// As path_to_field() in `schema`. A field that it lacks is as the newest schema that has it.
  std::vector<const Field*> path_to_any_field(const Schema& schema, int32_t id) const;
  /// Whatever imports files gives the table a name mapping.
  bool has_imported_files() const { return !name_mapping.empty(); }
  /// Less the versions, which count by themselves.
  size_t memory_size() const;
};

/// Shares the versions that `previous` has too. That may be null.
Metadata parse_metadata(MemoryBudget& budget, std::string_view text, const Metadata* previous);
Metadata parse_metadata(MemoryBudget& budget, const json::Json& root, const Metadata* previous);

/// For a file's time, which cannot be before 1970 or after 2262.
int64_t nanoseconds_of(int64_t time_ms);

/// Finds the files that a table's metadata names, wherever the table lies now.
class Locations {
 public:
  /// `folder` is where the metadata file lies, with its last slash. The store must outlive this.
  Locations(const IoContext& io, io::Store& store, const Metadata& metadata, std::string_view folder);
  /// For a table that a catalog vouches for, and that has therefore not moved.
  explicit Locations(const io::Store& store) : store_(store) {}

  /// Throws if the path leads to another kind of store.
  std::string resolve(std::string_view recorded_path) const;
  /// Equal for two that resolve alike in one store.
  std::string text() const;

 private:
  /// Both end with a slash, unless they are empty.
  struct Move {
    std::string from, to;
  };

  const io::Store& store_;
  std::string recorded_;      ///< Empty for a catalog's table.
  std::optional<Move> move_;  ///< A recorded folder, and where it is now, if that is known.
};

using LoadTimes = std::function<std::shared_ptr<const UpdateTimes>(const io::FileInfo&)>;

/// The current metadata file in a `metadata` folder: the one with the highest number, unless a catalog
/// has begun the numbers again. Reads a file only where the names leave a doubt, and throws if that does not settle it.
io::FileInfo choose_metadata_file(const IoContext& io, io::Store& store, const std::string& folder,
                                  const LoadTimes& load);

/// Points into the Metadata.
struct ChosenVersion {
  const Version* version = nullptr;  ///< Null for a table that nothing was written to.
  const Schema* schema = nullptr;
  int64_t changed_ms = 0;
};

ChosenVersion choose_version(const Metadata& metadata, const VersionChoice& choice);

std::vector<Commit> commits_of(const Metadata& metadata);

}  // namespace parquetfs::table::iceberg
