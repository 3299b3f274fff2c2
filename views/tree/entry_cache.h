#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "views/stream/producer.h"
#include "views/tree/tree.h"

namespace parquetfs::views {

/// Gives every lookup of one path of one version the same Content, and so what is known of its size, for as long as
/// anyone holds that Content or it is among the newest. It holds no version of any table. Safe from any thread.
class EntryCache {
 public:
  static constexpr size_t kKept = 1024;

  /// What a path is now. It must lead to entry().
  using Resolve = std::function<Entry(const IoContext&, std::string_view path)>;
  /// Gives nothing for a folder. `key` stands for the path and the version, in other caches.
  using Find = std::function<std::optional<FileSpec>(const std::string& key)>;

  explicit EntryCache(Resolve resolve) : resolve_(std::move(resolve)) {}

  /// `version` must be the same whenever a path is resolved over the same files. Once the cache has gone, a Content can
  /// be read only while its FileSpec is held.
  Entry entry(const IoContext& io, std::span<const std::string_view> path, const std::string& version,
              const Find& find);

 private:
  std::shared_ptr<Content> content_of(Runtime& runtime, const std::string& key, const std::string& path);
  std::shared_ptr<Content> known(const std::string& key);
  HeldSpec find_again(const IoContext& io, std::string_view path, const Content& content) const;

  const Resolve resolve_;
  Mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<Content>> contents_ GUARDED_BY(mutex_);
  size_t made_since_sweep_ GUARDED_BY(mutex_) = 0;
  std::deque<std::shared_ptr<Content>> kept_ GUARDED_BY(mutex_);  ///< Oldest first.
};

}  // namespace parquetfs::views
