#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/runtime.h"
#include "core/table/snapshot.h"

// Commits keep outdating delete files and all that is made of them, and a mount would fill its cache with what nobody
// asks for again. So each such value is cached only for as long as the part of the table that it was made for lasts.

namespace parquetfs::table {

struct OwnedName {
  Lifetime owner;
  std::string name;

  bool operator==(const OwnedName& other) const {
    return name == other.name && !owner.owner_before(other.owner) && !other.owner.owner_before(owner);
  }
};

}  // namespace parquetfs::table

template <>
struct std::hash<parquetfs::table::OwnedName> {
  size_t operator()(const parquetfs::table::OwnedName& key) const { return std::hash<std::string>()(key.name); }
};

namespace parquetfs::table {

/// Keeps values alive in the cache until their owners have gone. One for each Runtime. Safe from any thread.
class OwnedValues {
 public:
  explicit OwnedValues(CacheSet& set) : cache_(set) {}

  void note_use(const OwnedName& key) { cache_.find(key); }

  /// Replaces any value of that key.
  void keep(const OwnedName& key, std::shared_ptr<const void> value, size_t bytes) {
    // A sweep looks at every entry, so it waits until enough was made to pay for that.
    constexpr int64_t kBytesForEntry = 64;
    constexpr size_t kBookkeeping = 256;
    bytes += 2 * key.name.size() + kBookkeeping;
    if (bytes_until_sweep_.fetch_sub(static_cast<int64_t>(bytes)) < static_cast<int64_t>(bytes)) {
      bytes_until_sweep_ = INT64_MAX;
      int64_t entries = 0;
      cache_.erase_if([&](const OwnedName& one) {
        entries += one.owner.expired() ? 0 : 1;
        return one.owner.expired();
      });
      bytes_until_sweep_ = entries * kBytesForEntry;
    }
    cache_.insert(key, {std::move(value), bytes});
  }

 private:
  Cache<OwnedName, void> cache_;
  std::atomic<int64_t> bytes_until_sweep_ = 0;
};

/// The cache keeps only the version that was made last, and only while `owner` lasts. Other versions are found for as
/// long as somebody holds them.
template <typename T>
class LatestVersion {
 public:
  LatestVersion(const IoContext& io, Lifetime owner, std::string name)
      : io_(io), kept_(io.runtime().shared<OwnedValues>()), key_{std::move(owner), std::move(name)} {
    kept_.note_use(key_);
  }

  std::shared_ptr<const T> find(std::string_view version) const {
    return io_.runtime().cache<T>().find(key_of(version));
  }

  template <typename Make>
  std::shared_ptr<const T> get_or_make(std::string_view version, Make make) const {
    return io_.cached<T>(key_of(version), [&] {
      const auto made = std::make_shared<const T>(make());
      kept_.keep(key_, made, made->memory_size());
      return Cached<T>{made, Cached<T>::kNotKept};
    });
  }

 private:
  std::string key_of(std::string_view version) const { return fmt::format("{}{}{}", key_.name, '\0', version); }

  const IoContext& io_;
  OwnedValues& kept_;
  OwnedName key_;
};

}  // namespace parquetfs::table
