#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/table/snapshot.h"

namespace parquetfs::table {

/// Which version of a table to read. With none of these, the current one.
struct VersionChoice {
  std::optional<std::string> name;  ///< A Delta version, or an Iceberg snapshot id, branch or tag.
  std::optional<int64_t> as_of_ms;  ///< The version that was current then, since 1970.
  std::optional<uint64_t> back;     ///< The current version's ancestor that many commits before it.

  /// Differs for any two choices.
  std::string text() const {
    if (name) return "=" + *name;
    if (as_of_ms) return "@" + std::to_string(*as_of_ms);
    return back ? "~" + std::to_string(*back) : "";
  }
};

/// A row of `history.csv`.
struct Commit {
  int64_t version = 0;  ///< What `@version` takes.
  std::optional<int64_t> parent;
  int64_t time_ms = 0;  ///< What `@asof` goes by.
  std::string operation;
  std::vector<std::string> refs;  ///< The branches and tags that point to it.
  std::string details;            ///< What its writer recorded of it, as a JSON object. May be empty.
};

/// What names the current version, so that it can be read again after later commits.
struct CurrentVersion {
  std::optional<int64_t> version;  ///< None for an Iceberg table without a snapshot.
  std::string metadata_file;       ///< Of an Iceberg table. It fixes the columns too, which change between snapshots.
};

/// Whether no row that the facts describe can be in a path's answer. Safe from any thread.
using RuleOut = std::function<bool(const FileFacts& facts)>;

/// Binds a path's filters to a version's columns: `outline` is its snapshot, with no files yet.
using FileChoice = std::function<RuleOut(const Snapshot& outline)>;

/// The metadata of a Delta, Iceberg or Hive table, as it was listed at one moment. Making one is cheap, since that is
/// how a mount learns of new commits. It keeps what it has read of the current version, and the log that follows it
/// takes that over, so that a refresh reads only what is new. No log keeps an earlier one alive. Safe from any thread.
class TableLog {
 public:
  virtual ~TableLog() = default;

  /// What names the table as a source: its own folder, or its name in a catalog.
  virtual std::string source() const = 0;
  /// The files of metadata that were listed and decide what read() gives, with the store's versions of them.
  virtual std::vector<io::FileInfo> evidence() const = 0;

  /// A catalog's Hive table has none. Its files are those that read() finds, and the snapshot's `version` tells them.
  virtual bool has_versions() const { return true; }
  /// Whether read() can leave metadata unread for a FileChoice. If not, it ignores the choice.
  virtual bool takes_choice() const { return false; }
  /// Sets the snapshot's `files`, in order of name, `storage`, `statistics`, `partition_columns`, `declared`,
  /// `matching` and `mtime_ns`. Files that `choose` rules out may be missing, and nothing else differs; if it is null,
  /// all are there. Opens no data file. Throws Fault::kNotFound for a version that does not exist, and refuses by name
  /// what is not supported.
  virtual Snapshot read(const IoContext& io, const VersionChoice& choice, const FileChoice& choose) const = 0;
  virtual CurrentVersion current(const IoContext& io) const = 0;
  /// Oldest first.
  virtual std::vector<Commit> history(const IoContext& io) const = 0;
};

/// Whether it is of a Delta or Iceberg table.
inline bool has_versions(const Snapshot& snapshot) { return snapshot.log && snapshot.log->has_versions(); }

}  // namespace parquetfs::table
