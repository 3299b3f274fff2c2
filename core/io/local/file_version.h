// How a local file's versions are told apart.
//
// A write in place can keep a file's size, and its modification time can be put back. Only the change time shows that,
// so it is a part of the version. But making or removing a hard link moves the change time too, and an append links the
// files that stay into a new folder. So a reader goes on where the change time alone has moved, if both of these hold:
//
//   1. Links explain it: the file has several names, or had when it was listed, or its folder is another one now.
//   2. It still ends with the bytes that were read of that version, which are a Parquet file's footer.
//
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

/// Tells a folder from one that takes its place, even with its inode's number. The arguments are as for openat(), and
/// an empty path means `folder` itself. 0 if there is no such folder.
uint16_t folder_tag(int folder, const char* path);

struct FileVersion {
  uint64_t content = 0;  ///< A hash of the device, the inode, the size and the modification time.
  uint32_t change = 0;   ///< A hash of the change time.
  uint16_t folder = 0;   ///< See folder_tag().
  bool has_other_names = false;

  static FileVersion of(const struct stat& status, uint16_t folder);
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

/// How some of the versions that were read lately end. Its size is fixed, so one may push another out. Safe from any
/// thread.
class KnownTails {
 public:
  KnownTails();

  void add(const FileVersion& version, TailDigest tail);
  std::optional<TailDigest> find(const FileVersion& version) const;

 private:
  struct Slot {
    uint64_t key;
    TailDigest tail;
  };

  mutable Mutex mutex_;
  /// From calloc(), so that a short command touches only the pages that it uses.
  std::unique_ptr<Slot[], void (*)(void*)> slots_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::io
