#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/runtime.h"
#include "core/parquet/meta/schema.h"
#include "core/table/snapshot.h"
#include "core/value/type.h"

namespace parquetfs::table {

/// Merges the columns of several files by name and occurrence, and so the fields of their structs. Scalars widen. Where
/// types clash, at any depth, that part alone becomes Kind::kUnreadable, with a note that names two files.
class FieldMerger {
 public:
  /// With `by_id`, fields that have ids merge by those instead.
  explicit FieldMerger(bool by_id = false);
  ~FieldMerger();

  /// Both must outlive the merger. A field is named as where its `rank` is highest.
  void add(const std::vector<Field>& fields, std::string_view file, size_t rank = 0);

  /// In order of first appearance.
  std::vector<Field> fields() const;
  /// How many of those every file has.
  size_t shared_count() const;

 private:
  struct Node;
  std::unique_ptr<Node> root_;
  bool by_id_;
};

/// What the footers of some files of a snapshot say together. Files are indices into the snapshot's, in order.
struct MergedSchema {
  /// Files that have one schema.
  struct Group {
    std::shared_ptr<const parquet::FileSchema> schema;
    std::vector<uint32_t> files;
  };

  std::span<const Field> fields;  ///< See FieldMerger. Partition columns are not among them.
  size_t shared_columns = 0;      ///< How many of them every readable file has.
  uint64_t rows = 0;
  std::vector<Group> groups;
  std::vector<size_t> unreadable;     ///< Files whose footers could not be read.
  std::optional<Error> failure;       ///< Why the first of those could not, unless `--ignore-corrupt-files` excuses it.
  std::shared_ptr<const void> owner;  ///< Of `fields`.
  std::shared_ptr<const FieldIndex> index;  ///< Of `fields`.
};

/// Loads the footers in parallel. The answer is cached unless it holds a failure. Throws only faults that may pass.
std::shared_ptr<const MergedSchema> stored_schema(const IoContext& io, const Snapshot& snapshot,
                                                  std::span<const size_t> files);

/// The table's columns: stored_schema(), unless the snapshot declares them. Then it has only those, and reads nothing.
std::shared_ptr<const MergedSchema> merged_schema(const IoContext& io, const Snapshot& snapshot,
                                                  std::span<const size_t> files);
/// Of all the files.
std::shared_ptr<const MergedSchema> merged_schema(const IoContext& io, const Snapshot& snapshot);

/// The snapshot less the files that the schema found unreadable. Throws the schema's failure, if it has one.
std::shared_ptr<const Snapshot> readable_part(std::shared_ptr<const Snapshot> snapshot, const MergedSchema& schema);

/// Gives a snapshot of plain files exactly these columns, then its other partition columns. A Hive partition column
/// that is among them takes its type, or becomes Kind::kUnreadable if a folder's value is not of that type.
void declare_schema(Snapshot& snapshot, std::vector<Field> fields);

}  // namespace parquetfs::table
