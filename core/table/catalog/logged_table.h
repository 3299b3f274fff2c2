#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/runtime.h"
#include "core/table/table_log.h"

// Tables whose own metadata says which files and rows they have. Read as plain folders, they would show deleted rows.

namespace parquetfs::table {

enum class LogFormat { kDelta, kIceberg };

std::string_view name_of(LogFormat format);

bool is_iceberg_metadata(const io::FileInfo& file);

/// The format of the table whose folder has these entries. One that has both kinds of metadata is a Delta table.
std::optional<LogFormat> log_format_of(const IoContext& io, io::Store& store, std::span<const io::FileInfo> entries);
/// As log_format_of(), for a folder that has not been listed. Its path ends in `/`.
std::optional<LogFormat> log_format_at(const IoContext& io, io::Store& store, std::string_view folder);

/// Whether a folder of this name may be a part of such a table: a partition, or Iceberg's `data`.
bool is_inner_folder_name(std::string_view name);

/// Refuses a partition folder or the `data` folder of such a table.
void refuse_part_of_logged_table(const IoContext& io, io::Store& store, const io::FileInfo& folder);

std::shared_ptr<const TableLog> open_log(const IoContext& io, std::shared_ptr<io::Store> store, LogFormat format,
                                         const io::FileInfo& source, const TableLog* previous);

/// Reads the log only if nobody still holds this version of it.
std::shared_ptr<const Snapshot> snapshot_of(const IoContext& io, const std::shared_ptr<io::Store>& store,
                                            const std::shared_ptr<const TableLog>& log, const VersionChoice& choice);

}  // namespace parquetfs::table
