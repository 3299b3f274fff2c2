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

/// The format of table whose metadata is in this subfolder, if any is.
std::optional<LogFormat> log_format_marked_by(const IoContext& io, io::Store& store, const io::FileInfo& subfolder);
/// The format of the table in a folder, whose path ends in `/`. One with both kinds of metadata is a Delta table.
std::optional<LogFormat> log_format_at(const IoContext& io, io::Store& store, std::string_view folder);
/// The same, but empty where access is denied: a policy that allows one prefix hides what lies above it.
std::optional<LogFormat> visible_log_format_at(const IoContext& io, io::Store& store, std::string_view folder);

/// Whether a folder of this name may be a part of such a table: a partition, or Iceberg's `data`.
bool is_inner_folder_name(std::string_view name);

/// Refuses a partition folder or the `data` folder of such a table.
void refuse_part_of_logged_table(const IoContext& io, io::Store& store, const io::FileInfo& folder);

std::shared_ptr<const TableLog> open_log(const IoContext& io, std::shared_ptr<io::Store> store, LogFormat format,
                                         const io::FileInfo& source, const TableLog* previous);

/// Equal for two logs exactly when their evidence is.
std::string version_of(const TableLog& log);

}  // namespace parquetfs::table
