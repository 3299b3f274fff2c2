#pragma once

#include <chrono>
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
  std::string name;                     ///< Its path inside the table, ending in `/`; empty for the table's own.
  int64_t newest_ns = 0;                ///< Of itself and all that is below it.
  std::shared_ptr<const Folder> holds;  ///< Null if it was not listed.

  /// Null if it has no `_SUCCESS`.
  const io::FileInfo* success() const { return holds ? holds->success.get() : nullptr; }
};

/// What a source, or a plain folder or a namespace inside one, held at one moment.
struct Listing {
  enum class Of { kFile, kFolder, kRecursive, kSeveralSources, kLog, kNamespace };

  Of of = Of::kFolder;
  std::shared_ptr<const Snapshot> snapshot;  ///< Its files are in order of name. A plain folder has none.
  std::vector<TableFolder> folders;          ///< In order of name, so the table's own is first.
  std::vector<io::FileInfo> others;          ///< Subfolders that are no part of the table, in order of name.
  io::FileInfo own_folder;                   ///< Of Of::kFolder, like the lineage above it, or of a namespace.
  Lineage above;
  std::chrono::steady_clock::duration age{0};  ///< Of the oldest thing in it, when it was made.
  /// Why the current version of a Delta or Iceberg table cannot be read. Its older ones still may be.
  std::optional<Error> failure;

  // Each gives null if there is none of that name.
  const DataFile* find_file(std::string_view name) const;
  const TableFolder* find_folder(std::string_view name) const;
  const io::FileInfo* find_other(std::string_view name) const;

  bool is_whole() const { return snapshot->coverage == Coverage::kWhole; }
};

/// One Parquet file as a table.
Listing list_file(const IoContext& io, std::shared_ptr<io::Store> store, const io::FileInfo& file);

/// What an earlier listing may lend to a new one.
struct Earlier {
  std::optional<FolderReader::Clock::time_point> trusted_since;  ///< See FolderReader.
  std::shared_ptr<const TableLog> log;                           ///< Of the same folder.
};

// A table is listed in two steps. Its top is its own folder, or its log, and is quick to list however large the table
// is. Where there is nothing to choose from, such as in a folder of files, the top is the whole table.

Listing list_top(const IoContext& io, const std::shared_ptr<io::Store>& store, const io::FileInfo& folder,
                 const Lineage& above, const Earlier& earlier);
/// Of one file or folder; or of several, or globs, as one table that keeps the `key=value` folders that lead to them.
/// The paths are absolute. Throws if one is missing, or is a file but not Parquet, or is a glob or one of several and
/// has no data.
Listing list_top_of_sources(const IoContext& io, const std::shared_ptr<io::Store>& store,
                            std::span<const std::string> paths, const Earlier& earlier);

/// Of a table whose log is at hand.
Listing list_top_of_log(const IoContext& io, std::shared_ptr<io::Store> store, std::shared_ptr<const TableLog> log,
                        int64_t mtime_ns = 0);

/// What to list of a table. By default, all of its current version.
struct Part {
  bool is_recursive = false;  ///< Every data file below a plain folder, at any depth, as one table.
  VersionChoice version;

  Coverage coverage = Coverage::kWhole;
  std::string choice_name;     ///< Differs for any two choices.
  PartitionChoice partitions;  ///< For plain files.
  FileChoice files;            ///< For a log that takes one.
};

/// `top` is of Of::kFolder or Of::kLog.
Listing list_part(const IoContext& io, const Listing& top, const Part& part, const Earlier& earlier);

// Both steps at once.

Listing list_folder(const IoContext& io, const std::shared_ptr<io::Store>& store, const io::FileInfo& folder);
Listing list_sources(const IoContext& io, const std::shared_ptr<io::Store>& store, std::span<const std::string> paths);

/// Whether it has data that belongs together, or is a Delta or Iceberg table. Reads footers only where people named all
/// the files of a folder. Throws the listing's failure.
bool is_table(const IoContext& io, const Listing& listing);

}  // namespace parquetfs::table
