#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "core/base/runtime.h"

namespace parquetfs::io {

/// One version of a file or folder. Symbolic links are already followed.
struct FileInfo {
  std::string path;
  bool is_folder = false;
  bool is_recorded = false;  ///< See recorded_file().
  uint64_t size = 0;
  int64_t mtime_ns = 0;
  /// Differs whenever a file's bytes may. For a folder, equal only for the same folder, which exposes link loops.
  std::string version;
  /// Iceberg's writers may record a wrong size. A Parquet file of another size is read if it holds this many rows.
  std::optional<uint64_t> recorded_rows;

  /// The last part of the path.
  std::string_view name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
  /// Equal only for the same version of the same file: a key for caches.
  std::string identity() const { return path + '\0' + version; }

  bool operator==(const FileInfo&) const = default;
};

/// A file that a table's metadata names, and that no store was asked about. Such files are never rewritten, so opening
/// one checks only that it is there and has this size. `stamp` tells it from a namesake in an earlier table.
FileInfo recorded_file(std::string path, uint64_t size, int64_t mtime_ns, std::string_view stamp);

/// What a caller needs of a folder. Asking for less may save a request or a system call for each entry.
struct ListQuery {
  enum class Details { kOfAll, kOfFiles, kOfNone };

  std::string after;  ///< Only names that sort after it, as bytes.
  /// An entry without details may have only its `path` and `is_folder`.
  Details details = Details::kOfAll;
};

/// What Store::list() gives for a folder.
struct ListedFolder {
  std::string path;
  std::vector<FileInfo> entries;
};

/// An open file, which reads on behalf of the context that opened it. Every byte of a source comes through here.
/// Safe from any thread.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Fills all of `out`, or throws.
  virtual void read(uint64_t offset, std::span<char> out) = 0;
  /// Throws Fault::kStale unless all that was read so far came from the version that was opened.
  virtual void check_unchanged() = 0;
};

/// Where sources live. Safe from any thread. Errors name the path. Calls throw Fault::kCancelled soon after a stop,
/// unless the kernel holds them in a local filesystem that hangs.
class Store {
 public:
  /// What a request costs, as the number of bytes that are cheaper to read than to ask for separately.
  struct Costs {
    uint64_t footer_guess = uint64_t{8} * 1024;
    uint64_t bridged_gap = 0;
    bool remote = false;
  };

  virtual ~Store() = default;

  /// Empty if there is no such file or folder.
  virtual std::optional<FileInfo> stat(const IoContext& io, const std::string& path) = 0;
  /// The regular files and folders in a folder, in any order. Throws Fault::kStale if the folder is gone.
  virtual std::vector<FileInfo> list(const IoContext& io, const std::string& folder) = 0;
  /// The same entries one at a time, on the caller's thread, for a folder that may have too many to hold.
  virtual void list_each(const IoContext& io, const std::string& folder, const ListQuery& query,
                         const std::function<void(FileInfo)>& take);
  /// The folders whose paths, with a last `/`, start with `prefix`, at any depth, where that takes fewer requests than
  /// listing each. Any of them may be missing.
  virtual std::vector<ListedFolder> list_all(const IoContext& /*io*/, const std::string& /*prefix*/) { return {}; }
  /// Throws Fault::kStale if the file is gone or is no longer that version.
  virtual std::unique_ptr<ByteSource> open(const IoContext& io, const FileInfo& file) = 0;
  virtual Costs costs() const { return {}; }
  /// Where a store has commits: a store that stays at the one that is current now. Otherwise null.
  virtual std::shared_ptr<Store> pinned(const IoContext& /*io*/) { return nullptr; }
  /// The commit that a pinned store is at. Otherwise empty.
  virtual std::string revision() const { return {}; }
  /// The path here of an absolute location that a table's metadata gives, such as `file:/a/b` or `s3a://bucket/a`, with
  /// no `%` decoded. Empty if it lies elsewhere: a table must not lead to another kind of store.
  virtual std::optional<std::string> locate(std::string_view location) const;
};

/// Refuses a file of more than `limit` bytes.
std::string read_whole(const IoContext& io, Store& store, const FileInfo& file, uint64_t limit);

}  // namespace parquetfs::io
