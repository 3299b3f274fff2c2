#include "core/io/local/file_version.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <new>

namespace parquetfs::io {
namespace {

constexpr size_t kTailSlots = size_t{1} << 14;

constexpr size_t kChangeOffset = sizeof(FileVersion::content);
constexpr size_t kFolderOffset = kChangeOffset + sizeof(FileVersion::change);
constexpr size_t kEncodedVersionSize = kFolderOffset + sizeof(FileVersion::folder) + 1;

uint64_t hash_numbers(std::initializer_list<uint64_t> numbers) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(uint64_t)});
}

uint64_t tail_key(const FileVersion& version) { return version.content ^ version.change; }

}  // namespace

uint16_t folder_tag(int folder, const char* path) {
  struct statx status {};
  if (::statx(folder, path, AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) != 0) return 0;
  const statx_timestamp birth = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : statx_timestamp{};
  return static_cast<uint16_t>(hash_numbers({status.stx_ino, static_cast<uint64_t>(birth.tv_sec), birth.tv_nsec}));
}

FileVersion FileVersion::of(const struct stat& status, uint16_t folder) {
  return {.content = hash_numbers(
              {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size), nanoseconds_of(status.st_mtim)}),
          .change = static_cast<uint32_t>(hash_numbers({nanoseconds_of(status.st_ctim)})),
          .folder = folder,
          .has_other_names = status.st_nlink > 1};
}

std::optional<FileVersion> FileVersion::decode(std::string_view bytes) {
  if (bytes.size() != kEncodedVersionSize) return std::nullopt;
  FileVersion version{.has_other_names = bytes.back() != 0};
  std::memcpy(&version.content, bytes.data(), sizeof version.content);
  std::memcpy(&version.change, &bytes[kChangeOffset], sizeof version.change);
  std::memcpy(&version.folder, &bytes[kFolderOffset], sizeof version.folder);
  return version;
}

std::string FileVersion::encode() const {
  std::string bytes(kEncodedVersionSize, static_cast<char>(has_other_names));
  std::memcpy(bytes.data(), &content, sizeof content);
  std::memcpy(&bytes[kChangeOffset], &change, sizeof change);
  std::memcpy(&bytes[kFolderOffset], &folder, sizeof folder);
  return bytes;
}

TailDigest TailDigest::of(std::string_view bytes) {
  bytes.remove_prefix(bytes.size() - std::min(bytes.size(), kMostBytes));
  return {static_cast<uint32_t>(bytes.size()), std::hash<std::string_view>()(bytes)};
}

KnownTails::KnownTails() : slots_(static_cast<Slot*>(std::calloc(kTailSlots, sizeof(Slot))), std::free) {
  if (!slots_) throw std::bad_alloc();
}

void KnownTails::add(const FileVersion& version, TailDigest tail) {
  const uint64_t key = tail_key(version);
  const Lock lock(mutex_);
  Slot& slot = slots_[key % kTailSlots];
  if (slot.key != key || slot.tail.size < tail.size) slot = {key, tail};
}

std::optional<TailDigest> KnownTails::find(const FileVersion& version) const {
  const uint64_t key = tail_key(version);
  const Lock lock(mutex_);
  const Slot& slot = slots_[key % kTailSlots];
  return slot.key == key ? std::optional(slot.tail) : std::nullopt;
}

}  // namespace parquetfs::io
