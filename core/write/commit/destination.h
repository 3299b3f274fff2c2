#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/base/runtime.h"
#include "core/table/snapshot.h"
#include "core/write/commit/disk.h"
#include "core/write/commit/work_folder.h"

namespace parquetfs::write {

/// What to do with a destination that exists. kDelete replaces or removes some of its files, by name.
enum class WriteMode { kError, kAppend, kOverwrite, kOverwritePartitions, kDelete };

/// What a write found at its destination.
struct Destination {
  Path path;
  WriteMode mode = WriteMode::kError;
  bool is_one_file = false;
  std::optional<Stamp> stamp;  ///< Empty if nothing is there.
  Inventory entries;
  /// The data files that are there. Null for an empty folder, as for nothing.
  std::shared_ptr<const table::Snapshot> table;
  KeptTable kept;  ///< Set by whoever wants that table to outlive the write.

  /// Whether the new rows join a table that is there.
  bool keeps_rows() const { return table && mode != WriteMode::kOverwrite; }
};

/// Whether a DEST, as typed, is one file and not a table's folder.
bool names_one_file(const std::string& typed);

/// Throws unless the mode may do its work there, with nothing lost that is not a part of a plain table.
Destination inspect_destination(const IoContext& io, const WorkFolder& work, bool is_one_file, WriteMode mode);

/// Throws unless the destination's filesystem can swap two folders.
void require_exchange(const WorkFolder& work);

/// Whether a file that holds no rows belongs to the table around it: `_SUCCESS`, `.part-0.parquet.crc`.
bool is_marker(std::string_view path, const Stamp& stamp);

}  // namespace parquetfs::write
