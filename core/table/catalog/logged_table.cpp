#include "core/table/catalog/logged_table.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/table/delta/delta_log.h"
#include "core/table/iceberg/iceberg_log.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/sources.h"
#include "core/table/plain/walk.h"

namespace parquetfs::table {
namespace {

constexpr std::string_view kDeltaLogFolder = "_delta_log";
constexpr std::string_view kIcebergMetadataFolder = "metadata";
constexpr std::string_view kIcebergDataFolder = "data";

bool holds_iceberg_metadata(const IoContext& io, io::Store& store, const io::FileInfo& folder) {
  return folder.is_folder && std::ranges::any_of(entries_of(io, store, folder), is_iceberg_metadata);
}

std::string version_name(const TableLog& log, const VersionChoice& choice) {
  VersionHash hash;
  for (const io::FileInfo& file : log.evidence()) hash.add(file.path).add(file.version);
  hash.add(log.folder());
  return fmt::format("log-{:x}-{}", hash.value(), choice.text());
}

}  // namespace

std::string_view name_of(LogFormat format) { return format == LogFormat::kDelta ? "Delta" : "Iceberg"; }

bool is_iceberg_metadata(const io::FileInfo& file) {
  const std::string_view name = file.name();
  return !file.is_folder && !name.starts_with('.') &&
         (name.ends_with("metadata.json") || name.ends_with("metadata.json.gz"));
}

std::optional<LogFormat> log_format_of(const IoContext& io, io::Store& store, std::span<const io::FileInfo> entries) {
  const auto delta = std::ranges::find(entries, kDeltaLogFolder, &io::FileInfo::name);
  if (delta != entries.end() && delta->is_folder) return LogFormat::kDelta;
  const auto metadata = std::ranges::find(entries, kIcebergMetadataFolder, &io::FileInfo::name);
  if (metadata != entries.end() && holds_iceberg_metadata(io, store, *metadata)) return LogFormat::kIceberg;
  return std::nullopt;
}

std::optional<LogFormat> log_format_at(const IoContext& io, io::Store& store, std::string_view folder) {
  if (store.stat(io, fmt::format("{}{}", folder, kDeltaLogFolder))) return LogFormat::kDelta;
  const std::optional<io::FileInfo> metadata = store.stat(io, fmt::format("{}{}", folder, kIcebergMetadataFolder));
  return metadata && holds_iceberg_metadata(io, store, *metadata) ? std::optional(LogFormat::kIceberg) : std::nullopt;
}

bool is_inner_folder_name(std::string_view name) { return is_partition_name(name) || name == kIcebergDataFolder; }

void refuse_part_of_logged_table(const IoContext& io, io::Store& store, const io::FileInfo& folder) {
  for (std::string_view path = folder.path;;) {
    const std::string_view above = parent_of(path);
    const std::string_view name = path.substr(above.size());
    const bool is_bucket = above.ends_with("://");
    if (is_bucket || !is_inner_folder_name(name)) return;
    if (const std::optional<LogFormat> format = log_format_at(io, store, above)) {
      refused("{}: is inside the {} table {}, and may hold deleted rows; name the table, and filter it", folder.path,
              name_of(*format), above);
    }
    path = above.substr(0, above.size() - 1);
  }
}

std::shared_ptr<const TableLog> open_log(const IoContext& io, std::shared_ptr<io::Store> store, LogFormat format,
                                         const io::FileInfo& source, const TableLog* previous) {
  if (!io.options().schema.empty()) {
    refused("{}: --schema is for plain files; a {} table's own schema decides", source.path, name_of(format));
  }
  return (format == LogFormat::kDelta ? open_delta_log : open_iceberg_log)(io, std::move(store), source, previous);
}

std::shared_ptr<const Snapshot> snapshot_of(const IoContext& io, const std::shared_ptr<io::Store>& store,
                                            const std::shared_ptr<const TableLog>& log, const VersionChoice& choice) {
  const std::string version = version_name(*log, choice);
  return io.cached<Snapshot>(version, [&] {
    Snapshot snapshot = log->read(io, choice, nullptr);
    snapshot.store = store;
    snapshot.version = version;
    snapshot.log = log;
    const size_t bytes = snapshot.memory_size();
    return Cached<Snapshot>{io.budget().counted(std::move(snapshot), bytes), Cached<Snapshot>::kNotKept};
  });
}

}  // namespace parquetfs::table
