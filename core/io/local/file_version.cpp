#include "core/io/local/file_version.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <initializer_list>
#include <new>

namespace parquetfs::io {
namespace {

constexpr size_t kHistorySlots = size_t{1} << 14;

constexpr size_t kChangeOffset = sizeof(FileVersion::content);
constexpr size_t kLinksOffset = kChangeOffset + sizeof(FileVersion::change);
constexpr size_t kLinksSize = 3;
constexpr size_t kEncodedVersionSize = kLinksOffset + kLinksSize;

uint64_t hash_numbers(std::initializer_list<uint64_t> numbers) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(uint64_t)});
}

uint64_t history_key(const FileVersion& listed) { return hash_numbers({listed.content, listed.change, listed.links}); }

VersionHistory first_history(const FileVersion& listed) { return {.change = listed.change, .links = listed.links}; }

}  // namespace

void mark_as_linked(const char* folder) {
  const int64_t mark = std::chrono::system_clock::now().time_since_epoch().count();
  ::setxattr(folder, kLinkMark, &mark, sizeof mark, 0);
}

uint64_t folder_tag(int folder) {
  struct statx status {};
  if (::statx(folder, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) != 0) return 0;
  const statx_timestamp birth = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : statx_timestamp{};
  uint64_t mark = 0;
  ::fgetxattr(folder, kLinkMark, &mark, sizeof mark);
  return hash_numbers({status.stx_ino, static_cast<uint64_t>(birth.tv_sec), birth.tv_nsec, mark});
}

FileVersion FileVersion::of(const struct stat& status, uint64_t folder_tag) {
  return {.content = hash_numbers(
              {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size), nanoseconds_of(status.st_mtim)}),
          .change = static_cast<uint32_t>(hash_numbers({nanoseconds_of(status.st_ctim)})),
          .links = static_cast<uint32_t>(hash_numbers({status.st_nlink, folder_tag}) >> (64 - 8 * kLinksSize))};
}

std::optional<FileVersion> FileVersion::decode(std::string_view bytes) {
  if (bytes.size() != kEncodedVersionSize) return std::nullopt;
  FileVersion version;
  std::memcpy(&version.content, bytes.data(), sizeof version.content);
  std::memcpy(&version.change, &bytes[kChangeOffset], sizeof version.change);
  std::memcpy(&version.links, &bytes[kLinksOffset], kLinksSize);
  return version;
}

std::string FileVersion::encode() const {
  std::string bytes(kEncodedVersionSize, '\0');
  std::memcpy(bytes.data(), &content, sizeof content);
  std::memcpy(&bytes[kChangeOffset], &change, sizeof change);
  std::memcpy(&bytes[kLinksOffset], &links, kLinksSize);
  return bytes;
}

TailDigest TailDigest::of(std::string_view bytes) {
  bytes.remove_prefix(bytes.size() - std::min(bytes.size(), kMostBytes));
  return {static_cast<uint32_t>(bytes.size()), std::hash<std::string_view>()(bytes)};
}

VersionHistories::VersionHistories() : slots_(static_cast<Slot*>(std::calloc(kHistorySlots, sizeof(Slot))), std::free) {
  if (!slots_) throw std::bad_alloc();
}

VersionHistory VersionHistories::find(const FileVersion& listed) const {
  const uint64_t key = history_key(listed);
  const Lock lock(mutex_);
  const Slot& slot = slots_[key % kHistorySlots];
  return slot.key == key ? slot.history : first_history(listed);
}

void VersionHistories::add_tail(const FileVersion& listed, TailDigest tail) {
  const Lock lock(mutex_);
  if (VersionHistory& history = claim(listed); history.tail.size < tail.size) history.tail = tail;
}

void VersionHistories::accept(const FileVersion& listed, const FileVersion& now) {
  const Lock lock(mutex_);
  VersionHistory& history = claim(listed);
  history.change = now.change;
  history.links = now.links;
}

void VersionHistories::reject(const FileVersion& listed) {
  const Lock lock(mutex_);
  claim(listed).was_rewritten = true;
}

VersionHistory& VersionHistories::claim(const FileVersion& listed) {
  const uint64_t key = history_key(listed);
  Slot& slot = slots_[key % kHistorySlots];
  if (slot.key != key) slot = {key, first_history(listed)};
  return slot.history;
}

}  // namespace parquetfs::io
