#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/write/commit/disk.h"

// What one writer's folder holds, and how anyone finishes or undoes its commit from that alone.
//
//   draft    Empty, and the first name there. It is the writer's right to commit.
//   journal  The draft, filled in and renamed just before the swap.
//   tree     The new files, in folders like the destination's, until it is known how much of that must be swapped.
//   staged   The new folder or file until the swap, and the old one after it.
//   spare    The old file, if it is to be kept and the filesystem cannot swap.
//   fenced   `staged`, once the folder is being cleared.
//
// Clearing removes the draft, then renames `staged`, and only then deletes. The commit renames the same two names, so
// the filesystem puts the two in an order. A writer that was wrongly thought dead thus publishes its whole table, or
// nothing. Renaming the folder around them would not do: an NFS client holds it by a handle, which follows it.

namespace parquetfs::write {

/// An old table that outlives its replacement.
struct KeptTable {
  Path path;                       ///< From kept_path(). Empty if the table is not kept.
  std::vector<std::string> notes;  ///< What to tell the user once it is there.
};

/// A hidden name beside the destination, which no other write gets.
Path kept_path(const Path& destination);
/// Whether a path leads through such a name.
bool is_kept(std::string_view path);

/// What a commit is about to replace.
struct Journal {
  std::string target;      ///< Its path inside the destination, or empty for all of it. Other names are inside this.
  uint64_t old_inode = 0;  ///< 0 if it replaces nothing.
  uint64_t new_inode = 0;
  Inventory replaced;  ///< One file is named "".
  Inventory linked;    ///< What the new table has too.
  KeptTable kept;
};

Path tree_in(const Path& folder);
Path staged_in(const Path& folder);
Path spare_in(const Path& folder);

/// Makes the draft in a writer's new folder. A writer whose swap failed may make another, provided that `staged` has
/// been there since its first journal: the name that clearing takes away is then still needed.
void start_journal(const Path& folder);
/// Throws if the folder is being cleared.
void write_journal(const Path& folder, const Journal& journal);
/// Whether someone has begun to clear the folder.
bool is_fenced(const Path& folder);

/// Removes a writer's folder. If the swap took place, files that other programs put in the old table first go to the
/// destination, and a table that is to be kept gets its name. May be cut short, repeated, or run twice at once.
/// After a `stop` it still rescues files, but throws rather than spend more than a second on removing very many names.
void settle(const Path& folder, const Path& destination, const TakeNote& note, const std::stop_token& stop = {});
/// The same for `staged` in the work folder of the first release, which kept no journal.
void settle_without_journal(const Path& folder, const Path& destination, const TakeNote& note);

}  // namespace parquetfs::write
