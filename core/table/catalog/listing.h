#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/runtime.h"
#include "core/table/plain/walk.h"
#include "core/table/snapshot.h"

namespace parquetfs::table {

/// A table's own folder, or one inside it that leads to data.
struct TableFolder {
  std::string name;       ///< Its path inside the table, ending in `/`; empty for the table's own.
  int64_t newest_ns = 0;  ///< Of itself and all that is below it.
  std::optional<io::FileInfo> success;
};

/// What a source, or a plain folder inside one, held at one moment.
struct Listing {
  enum class Of { kFile, kFolder, kRecursive, kSeveralSources, kLog };

  Of of = Of::kFolder;
  std::shared_ptr<const Snapshot> snapshot;  ///< Its files are in order of name. A plain folder has none.
  std::vector<TableFolder> folders;          ///< In order of name, so the table's own is first.
  std::vector<io::FileInfo> others;          ///< Subfolders that are no part of the table, in order of name.
  io::FileInfo own_folder;                   ///< Only of Of::kFolder, like the lineage.
  Lineage lineage;
  /// Why the current version of a Delta or Iceberg table cannot be read. Its older ones still may be.
  std::optional<Error> failure;

  // Each gives null if there is none of that name.
  const DataFile* find_file(std::string_view name) const;
  const TableFolder* find_folder(std::string_view name) const;
  const io::FileInfo* find_other(std::string_view name) const;
};

/// One Parquet file as a table.
Listing list_file(const IoContext& io, std::shared_ptr<io::Store> store, const io::FileInfo& file);

Listing list_folder(const IoContext& io, const std::shared_ptr<io::Store>& store, const io::FileInfo& folder,
                    const Lineage& above = {}, const PartitionChoice& choose = nullptr);

/// Every data file below `folder`, at any depth, as one table.
Listing list_recursively(const IoContext& io, std::shared_ptr<io::Store> store, const io::FileInfo& folder,
                         const Lineage& above);

/// Another version of a listing of Of::kLog.
Listing list_version(const IoContext& io, const Listing& current, const VersionChoice& choice);

/// One file or folder; or several, or globs, as one table that keeps the `key=value` folders that lead to them. The
/// paths are absolute. Throws if one is missing, or is a file but not Parquet, or is a glob or one of several and has
/// no data.
Listing list_sources(const IoContext& io, std::shared_ptr<io::Store> store, std::span<const std::string> paths,
                     const PartitionChoice& choose = nullptr);

/// Whether it has data that belongs together, or is a Delta or Iceberg table. Reads footers only where people named all
/// the files of a folder. Throws the listing's failure.
bool is_table(const IoContext& io, const Listing& listing);

}  // namespace parquetfs::table
