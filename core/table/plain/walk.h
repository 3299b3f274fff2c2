// A walk goes down a table's folders a level at a time. For as long as a level holds nothing but the `key=value`
// folders of one key, a PartitionChoice may pass over some of them. What is left out can still matter, since all of a
// key's values decide how it compares, so the walk keeps the names that it saw for note_doubts().
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/table/plain/folder.h"

namespace parquetfs::table {

/// Folders inside folders, counted from a source.
inline constexpr size_t kMaxFolderDepth = 100;
/// How often, in all, one walk may come back to folders that links give further `key=value` names.
inline constexpr size_t kMaxFolderRevisits = 20'000;

/// The versions of a folder and of those that lead to it. A link back to one of them is a loop.
using Lineage = std::vector<std::string>;

struct WalkedFolder {
  std::string name;  ///< Its path inside the table, ending in `/`; empty for the table's own folder.
  io::FileInfo info;
  Lineage lineage;
  std::shared_ptr<const Folder> holds;

  /// Equal for two routes that give the same rows: those to one folder through the same `key=value` names.
  std::string identity() const;
};

/// Throws for a Delta or Iceberg table, whose files cannot join those of other folders.
void refuse_if_logged(std::string_view path, std::optional<LogFormat> format);

enum class Reach {
  kTable,       ///< The `key=value` folders, and every folder below those.
  kEverything,  ///< The plain folders too.
};

struct PartitionChoice {
  enum class Aim {
    kRows,     ///< Every folder that may hold a row of some path.
    kGlimpse,  ///< One way down to a file, which shows that the table has data and what its keys are.
    kTop,      ///< No partition.
  };

  Aim aim = Aim::kRows;
  /// Which of a level's names to walk, as ascending indices. Nothing stands for all of them.
  std::function<std::optional<std::vector<size_t>>(const PartitionNames& level)> choose;
  std::set<std::string> keys;  ///< Those by which it may choose. Below the last of them, it is not asked.
  /// If set, folders that are passed over are still listed, down to the level of this key, to learn all its values.
  std::string surveyed_key;
};

struct WalkOptions {
  Reach reach = Reach::kTable;
  PartitionChoice choice;
  std::optional<FolderReader::Clock::time_point> trusted_since;  ///< See FolderReader.
};

struct Walk {
  std::vector<WalkedFolder> folders;  ///< One for each identity. The first level comes first.
  /// Whether a partition was passed over. Except for Aim::kTop, some folder then has a file, chosen or not.
  bool is_partial = false;
  std::vector<PartitionLevel> levels;    ///< Those at which the choice was asked.
  FolderReader::Clock::duration age{0};  ///< Of the oldest folder that an earlier walk had read.
};

/// Reads some folders, each with its name and the lineage above it, and those in reach. It walks again if the folders
/// may show different moments of the table, but does not wait for a table that keeps changing.
Walk walk_folders(const IoContext& io, io::Store& store, const std::vector<WalkedFolder>& first_level,
                  const WalkOptions& options = {});

/// The subfolders of a table's own folder that are no part of it, in order of name, less any link that loops.
std::vector<io::FileInfo> other_folders(const IoContext& io, io::Store& store, const WalkedFolder& top);

}  // namespace parquetfs::table
