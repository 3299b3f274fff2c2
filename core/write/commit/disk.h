#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/log.h"
#include "core/base/system.h"

namespace parquetfs::write {

// What a commit asks of the filesystem. Errors name the path.

using Path = std::filesystem::path;

/// Absolute and with no links, also where the path, or what its last link points to, is not there yet.
Path resolved(const Path& path);

/// The path of `name` in a folder, with no last `/`. An empty name is the folder itself.
Path inside(const Path& folder, std::string_view name);

/// Whether an errno says that a name, or what was opened by it, is not there.
inline bool means_gone(int code) { return code == ENOENT || code == ESTALE; }

/// Whether anything has that name, even a link to nothing.
bool is_taken(const Path& path);

/// Follows no link. Empty if nothing has that name.
std::optional<uint64_t> inode_of(const Path& path);

/// None if the folder is gone.
std::vector<std::string> names_in(const Path& folder);

/// Letters and digits that no other process on any host will choose.
std::string random_name();

/// Returns false, with errno set, if it cannot.
bool write_all(const FileDescriptor& file, std::string_view bytes);

/// Waits until a file's bytes, or a folder's names, are on the disk.
void sync_path(const Path& path);

/// Gives `to` the mode of `from`, and its owner, group and access lists as far as this user may.
void copy_permissions(const Path& from, const Path& to);

/// Gives `from` the name `to`, which must be free.
void move_to_new(const Path& from, const Path& to);

/// Gives a file one more name, or moves it there if its filesystem has no links. Returns false if the name is taken.
bool link_to_new(const Path& from, const Path& to);

/// Swaps two files or folders in one step. Returns false if their filesystem cannot.
bool exchange(const Path& one, const Path& other);

/// Removes a file or an empty folder, if there is one, from a read-only folder too.
void remove_unless_full(const Path& path);

/// Removes a folder with all that it holds, read-only folders too. Follows no link.
void remove_tree(const Path& folder);

/// Tells one file from a later one of its name. Linking or moving the file does not change it.
struct Stamp {
  bool is_folder = false;  ///< A folder has nothing else, and a link to one is not one.
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t mtime_ns = 0;

  bool operator==(const Stamp&) const = default;
};

/// All that is below a folder, hidden or not, by its path inside. A folder comes before what it holds.
using Inventory = std::map<std::string, Stamp>;

int64_t modified_ns(const struct stat& status);
std::optional<Stamp> stamp_of(const Path& path);

/// First clears what killed writers left inside, which may put files back. Throws if a live one is at work there.
Inventory take_inventory(const Path& folder, const TakeNote& note, const std::stop_token& stop = {});

/// The name of a file that was added, changed or removed between the two, if there is one.
std::optional<std::string> changed_file(const Inventory& before, const Inventory& after);

}  // namespace parquetfs::write
