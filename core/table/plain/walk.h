#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/table/catalog/logged_table.h"

namespace parquetfs::table {

/// What one folder holds, less all that is not data. In no order.
struct Folder {
  std::vector<io::FileInfo> files;
  std::vector<io::FileInfo> partitions;  ///< `key=value` folders.
  std::vector<io::FileInfo> others;      ///< The other folders.
  std::optional<io::FileInfo> success;   ///< `_SUCCESS`.
  std::optional<LogFormat> log_format;   ///< If it is set, nothing else is.
};

/// All that the store lists there, or nothing if the folder has gone since it was seen.
std::vector<io::FileInfo> entries_of(const IoContext& io, io::Store& store, const io::FileInfo& folder);

/// Whether the file has bytes, and is named `.parquet` or starts with Parquet's magic. Opens it only for the latter.
bool is_data_file(const IoContext& io, io::Store& store, const io::FileInfo& file);

/// What is_data_file() reads of a data file.
uint64_t bytes_to_recognise(const io::FileInfo& file);

/// Tells apart the entries of one folder.
Folder read_folder(const IoContext& io, io::Store& store, std::vector<io::FileInfo> entries);

/// Folders inside folders, counted from a source.
inline constexpr size_t kMaxFolderDepth = 100;
/// How often, in all, one walk may come back to folders that links give further `key=value` names.
inline constexpr size_t kMaxFolderRevisits = 20'000;

/// The versions of a folder and of those that lead to it. A link back to one of them is a loop.
using Lineage = std::vector<std::string>;

/// Which of a folder's partitions to walk, as ascending indices. Choosing none is no choice: all are walked.
using PartitionChoice = std::function<std::vector<size_t>(std::span<const io::FileInfo> partitions)>;

struct WalkedFolder {
  std::string name;  ///< Its path inside the table, ending in `/`; empty for the table's own folder.
  io::FileInfo info;
  Lineage lineage;
  Folder holds;                        ///< Less any link that loops.
  std::vector<io::FileInfo> left_out;  ///< Partitions that were not chosen, and are not among those it holds.

  /// Equal for two routes that give the same rows: those to one folder through the same `key=value` names.
  std::string identity() const;
};

/// Throws if it is a Delta or Iceberg table, whose files cannot join those of other folders.
void refuse_if_logged(const WalkedFolder& folder);

enum class Reach {
  kTable,       ///< The `key=value` folders, and every folder below those.
  kEverything,  ///< The plain folders too.
};

/// Reads `root`, which comes first, and the folders in reach, one for each identity. `choose` is asked for as long as
/// the walk has not branched, and the table has nothing there but partitions.
std::vector<WalkedFolder> walk_table(const IoContext& io, io::Store& store, const io::FileInfo& root,
                                     const Lineage& above, Reach reach = Reach::kTable,
                                     const PartitionChoice& choose = nullptr);

/// As walk_table(), from several folders, each with its name and the lineage above it, so that loops between them show.
std::vector<WalkedFolder> walk_folders(const IoContext& io, io::Store& store, std::vector<WalkedFolder> level,
                                       Reach reach, const PartitionChoice& choose = nullptr);

}  // namespace parquetfs::table
