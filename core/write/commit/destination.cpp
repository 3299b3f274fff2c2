#include "core/write/commit/destination.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "core/base/system.h"
#include "core/io/local/local_store.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/table/catalog/listing.h"
#include "core/table/catalog/logged_table.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/sources.h"

namespace parquetfs::write {
namespace {

/// A file that such a table's log does not list is no part of it, and one that it lists must stay.
void refuse_logged_table(const IoContext& io, io::Store& store, const Destination& found) {
  const auto is_inner = [](const Path& path) { return table::is_inner_folder_name(path.filename().native()); };
  const auto refuse = [&](const Path& folder, std::string_view relation) {
    const std::optional<table::LogFormat> format = table::log_format_at(io, store, (folder / "").native());
    if (!format) return;
    refused("{}: {} the {} table {}, and parquetfs writes only plain Parquet tables", found.path.native(), relation,
            name_of(*format), folder.native());
  };
  if (found.stamp && found.stamp->is_folder) refuse(found.path, "is");
  if (!found.stamp && !is_inner(found.path)) return;
  Path folder = found.path;
  do {
    folder = folder.parent_path();
    refuse(folder, "is inside");
  } while (is_inner(folder));
}

/// New files are plain. In the place of encrypted ones, or beside them, they would lay open what the table keeps
/// secret.
void refuse_encrypted_table(const IoContext& io, const Destination& found) {
  const table::Snapshot& table = *found.table;
  parallel_for(io, table.files.size(), [&](size_t i) {
    try {
      if (!parquet::is_encrypted(io, *table.store, table.files[i].info())) return;
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      return;  // A damaged file may be overwritten.
    }
    refused("{}: is encrypted, and parquetfs writes only plain files; nothing was changed, so write to another DEST",
            table.files[i].path());
  });
}

void require_replaceable(const Path& path) {
  struct statx status {};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_TYPE, &status) != 0) system_failure(path.native());
  if (!S_ISREG(status.stx_mode) && !S_ISDIR(status.stx_mode)) refused("{}: is not a file or a folder", path.native());
  if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    refused("{}: is a mount point, which cannot be replaced in one step; write to a folder inside it", path.native());
  }
  if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) system_failure(path.native());
}

void inspect_table(const IoContext& io, const WorkFolder& work, const io::FileInfo& folder, Destination& found) {
  const table::Listing listing = table::list_folder(io, io::local_store(), folder);
  found.table = listing.snapshot;
  refuse_encrypted_table(io, found);
  const bool has_data = !found.table->files.empty();
  if (has_data && !table::is_table(io, listing)) {
    refused("{}: is not one table, since its files share under half of their columns", folder.path);
  }
  if (found.mode == WriteMode::kOverwrite || !has_data) {
    for (const auto& [name, stamp] : found.entries) {
      if (stamp.is_folder || listing.find_file(name) != nullptr || is_marker(name, stamp)) continue;
      refused("{}: is not a plain Parquet table, since it holds {}; nothing was changed", folder.path, name);
    }
  }
  // An append may need no swap.
  if (found.mode != WriteMode::kAppend) require_exchange(work);
}

}  // namespace

bool names_one_file(const std::string& typed) {
  std::error_code missing;
  return typed.ends_with(".parquet") && !std::filesystem::is_directory(typed, missing);
}

Destination inspect_destination(const IoContext& io, const WorkFolder& work, bool is_one_file, WriteMode mode) {
  const std::string& path = work.destination().native();
  const std::shared_ptr<io::Store> store = io::local_store();
  Destination found{path, mode, is_one_file, stamp_of(path)};
  if (found.stamp && found.stamp->is_folder == is_one_file) {
    refused("{}: exists and is not a folder; only a DEST that ends in .parquet is one file", path);
  }
  refuse_logged_table(io, *store, found);
  if (!found.stamp) return found;

  const bool is_empty_folder = !is_one_file && std::filesystem::is_empty(path);
  if (mode == WriteMode::kError && !is_empty_folder) {
    refused("{}: already exists; see --mode {}", path,
            is_one_file ? "overwrite" : "append, overwrite and overwrite-partitions");
  }
  require_replaceable(path);
  if (is_empty_folder) return found;

  const io::FileInfo info = store->stat(io, path).value_or(io::FileInfo{path});
  if (is_one_file) {
    if (mode != WriteMode::kOverwrite && mode != WriteMode::kDelete)
      refused("{}: is one file, which only --mode overwrite can change", path);
    table::Snapshot alone{store};
    alone.add_file(io.budget(), info);
    found.table = std::make_shared<const table::Snapshot>(std::move(alone));
    refuse_encrypted_table(io, found);
  } else {
    found.entries = take_inventory(path, work.note());
    inspect_table(io, work, info, found);
  }
  return found;
}

void require_exchange(const WorkFolder& work) {
  const Path one = work.path() / "one";
  const Path other = work.path() / "other";
  for (const Path& folder : {one, other}) {
    if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) system_failure(work.path().native());
  }
  if (exchange(one, other)) return;
  refused(
      "{}: its filesystem cannot swap two folders in one step, so a table there cannot be changed safely; write "
      "to a new folder",
      work.destination().native());
}

bool is_marker(std::string_view path, const Stamp& stamp) {
  static constexpr auto kStarts =
      std::to_array<std::string_view>({"_SUCCESS", "_committed_", "_started_", "_metadata", "_common_metadata"});
  const std::string_view name = path.substr(table::parent_of(path).size());
  if (name.starts_with('.')) return name.ends_with(".crc");
  if (stamp.size == 0 && (name.ends_with(".parquet") || name.ends_with("_$folder$") || table::is_engine_part(name)))
    return true;
  return std::ranges::any_of(
      kStarts, [&](std::string_view start) { return start.ends_with('_') ? name.starts_with(start) : name == start; });
}

}  // namespace parquetfs::write
