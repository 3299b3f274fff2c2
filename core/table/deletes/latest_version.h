#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/base/runtime.h"

namespace parquetfs::table {

/// Something that a commit outdates. The cache keeps only the version that was made last, or a mount would fill it
/// with what nobody asks for again. Other versions are found for as long as somebody holds them.
template <typename T>
class LatestVersion {
 public:
  LatestVersion(const IoContext& io, std::string name)
      : io_(io), cache_(io.runtime().cache<T>()), name_(std::move(name)) {
    cache_.find(name_);  // Counts as a use.
  }

  std::shared_ptr<const T> find(std::string_view version) const { return cache_.find(key_of(version)); }

  template <typename Make>
  std::shared_ptr<const T> get_or_make(std::string_view version, Make make) const {
    return io_.cached<T>(key_of(version), [&] {
      const auto made = std::make_shared<const T>(make());
      cache_.insert(name_, {made, made->memory_size() + 2 * name_.size()});
      return Cached<T>{made, Cached<T>::kNotKept};
    });
  }

 private:
  std::string key_of(std::string_view version) const { return fmt::format("{}{}{}", name_, '\0', version); }

  const IoContext& io_;
  Cache<std::string, T>& cache_;
  std::string name_;
};

}  // namespace parquetfs::table
