#include "core/table/catalog/logged_table.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/io/http/client.h"
#include "core/table/delta/delta_log.h"
#include "core/table/iceberg/iceberg_log.h"
#include "core/table/plain/folder.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/sources.h"

namespace parquetfs::table {
namespace {

constexpr std::string_view kDeltaLogFolder = "_delta_log";
constexpr std::string_view kIcebergMetadataFolder = "metadata";
constexpr std::string_view kIcebergDataFolder = "data";

}  // namespace

std::string_view name_of(LogFormat format) { return format == LogFormat::kDelta ? "Delta" : "Iceberg"; }

bool is_iceberg_metadata(const io::FileInfo& file) {
  const std::string_view name = file.name();
  return !file.is_folder && !name.starts_with('.') &&
         (name.ends_with("metadata.json") || name.ends_with("metadata.json.gz"));
}

std::optional<LogFormat> log_format_marked_by(const IoContext& io, io::Store& store, const io::FileInfo& subfolder) {
  if (!subfolder.is_folder) return std::nullopt;
  if (subfolder.name() == kDeltaLogFolder) return LogFormat::kDelta;
  const bool is_iceberg = subfolder.name() == kIcebergMetadataFolder &&
                          find_entry(io, store, subfolder, io::ListQuery::Details::kOfNone, is_iceberg_metadata);
  return is_iceberg ? std::optional(LogFormat::kIceberg) : std::nullopt;
}

std::optional<LogFormat> log_format_at(const IoContext& io, io::Store& store, std::string_view folder) {
  for (const std::string_view name : {kDeltaLogFolder, kIcebergMetadataFolder}) {
    const std::optional<io::FileInfo> found = store.stat(io, fmt::format("{}{}", folder, name));
    if (const auto format = found ? log_format_marked_by(io, store, *found) : std::nullopt) return format;
  }
  return std::nullopt;
}

std::optional<LogFormat> visible_log_format_at(const IoContext& io, io::Store& store, std::string_view folder) {
  try {
    return log_format_at(io, store, folder);
  } catch (const Error& error) {
    if (!io::is_denial(error)) throw;
    log(LogLevel::kInfo,
        fmt::format("{}: cannot tell whether it is a Delta or Iceberg table: {}", folder, error.what()));
    return std::nullopt;
  }
}

bool is_inner_folder_name(std::string_view name) { return is_partition_name(name) || name == kIcebergDataFolder; }

void refuse_part_of_logged_table(const IoContext& io, io::Store& store, const io::FileInfo& folder) {
  for (std::string_view path = folder.path;;) {
    const std::string_view above = parent_of(path);
    const std::string_view name = path.substr(above.size());
    const bool is_bucket = above.ends_with("://");
    if (is_bucket || !is_inner_folder_name(name)) return;
    if (const std::optional<LogFormat> format = visible_log_format_at(io, store, above)) {
      refused("{}: is inside the {} table {}, and may hold deleted rows; name the table, and filter it", folder.path,
              name_of(*format), above);
    }
    path = above.substr(0, above.size() - 1);
  }
}

std::shared_ptr<const TableLog> open_log(const IoContext& io, std::shared_ptr<io::Store> store, LogFormat format,
                                         const io::FileInfo& source, const TableLog* previous) {
  if (!io.options().schema.empty()) {
    refused("{}: --schema is for plain files; this {} table's own schema decides", source.path, name_of(format));
  }
  return (format == LogFormat::kDelta ? open_delta_log : open_iceberg_log)(io, std::move(store), source, previous);
}

std::string version_of(const TableLog& log) {
  VersionHash hash;
  for (const io::FileInfo& file : log.evidence()) hash.add(file.path).add(file.version);
  return fmt::format("log-{:x}", hash.add(log.source()).value());
}

}  // namespace parquetfs::table
