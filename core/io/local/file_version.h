// How a local file's versions are told apart.
//
// A write in place can keep a file's size, and its modification time can be put back. Only the change time shows that,
// so it is a part of the version. But making or removing a hard link moves the change time too, and an append links the
// files that stay into a new folder. So a reader goes on where the change time alone has moved, if both of these hold:
//
//   1. Since the change time that it last accepted, the file's link count has changed, or its folder is another one,
//      or a write has marked that folder. The mark speaks for links that were made and removed again.
//   2. It still ends with the bytes that were read of that version, which are a Parquet file's footer.
//
// A rewrite that keeps those bytes too is missed if such a sign comes with it, or came before and excused nothing.
// A new listing calls such a file a new version all the same, so nothing that was cached of it is trusted again.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/mutex.h"

namespace parquetfs::io {

/// Unsigned, so that a date centuries away wraps instead of overflowing.
inline uint64_t nanoseconds_of(const timespec& time) {
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

/// The extended attribute that mark_as_linked() sets.
inline constexpr char kLinkMark[] = "user.parquetfs.linked";

/// Gives a folder a new tag, just before its files are linked. Does nothing where it cannot.
void mark_as_linked(const char* folder);

/// Tells an open folder from one that takes its place, even with its inode's number, and from itself before a mark.
uint64_t folder_tag(int folder);

struct FileVersion {
  uint64_t content = 0;  ///< A hash of the device, the inode, the size and the modification time.
  uint32_t change = 0;   ///< A hash of the change time.
  uint32_t links = 0;    ///< 24 bits of a hash of the link count and the folder's tag.

  static FileVersion of(const struct stat& status, uint64_t folder_tag);
  /// Empty unless encode() made the bytes.
  static std::optional<FileVersion> decode(std::string_view bytes);
  /// Fifteen bytes, which a string holds with no allocation.
  std::string encode() const;
};

/// A hash of the last bytes of a file.
struct TailDigest {
  static constexpr size_t kMostBytes = size_t{8} << 10;

  uint32_t size = 0;
  uint64_t hash = 0;

  /// Of the end of `bytes`, with which the file ends.
  static TailDigest of(std::string_view bytes);
  bool operator==(const TailDigest&) const = default;
};

/// What readers have found of a listed version.
struct VersionHistory {
  TailDigest tail;                 ///< Of no bytes until the end is read.
  uint32_t change = 0, links = 0;  ///< As last accepted.
  bool was_rewritten = false;      ///< No later link excuses that.
};

/// Those of some versions that were read lately. Its size is fixed, so one may push another out. Safe from any thread.
class VersionHistories {
 public:
  VersionHistories();

  /// Of one that is not known, only what the listing says.
  VersionHistory find(const FileVersion& listed) const;
  void add_tail(const FileVersion& listed, TailDigest tail);
  void accept(const FileVersion& listed, const FileVersion& now);
  void reject(const FileVersion& listed);

 private:
  struct Slot {
    uint64_t key;
    VersionHistory history;
  };

  VersionHistory& claim(const FileVersion& listed) REQUIRES(mutex_);

  mutable Mutex mutex_;
  /// From calloc(), so that a short command touches only the pages that it uses.
  std::unique_ptr<Slot[], void (*)(void*)> slots_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::io
