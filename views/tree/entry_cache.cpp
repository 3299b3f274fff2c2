#include "views/tree/entry_cache.h"

namespace parquetfs::views {

Entry EntryCache::entry(const IoContext& io, std::span<const std::string_view> path, const std::string& version,
                        const Find& find) {
  std::string joined;
  for (const std::string_view name : path) joined.append(joined.empty() ? "" : "/").append(name);
  const std::string key = version + "//" + joined;
  Entry entry{.content = known(key), .version = version};
  if (entry.content) entry.spec = entry.content->held_spec();
  if (entry.spec) return entry;

  std::optional<FileSpec> file = find(key);
  if (!file) return {};
  if (!file->fixed) {
    return {.content = std::make_shared<Content>(io.runtime(), std::move(file->factory), std::move(file->check))};
  }
  entry.content = content_of(io.runtime(), key, joined);
  entry.spec = entry.content->adopt(std::move(*file));
  return entry;
}

std::shared_ptr<Content> EntryCache::known(const std::string& key) {
  const Lock lock(mutex_);
  const auto found = contents_.find(key);
  return found == contents_.end() ? nullptr : found->second.lock();
}

std::shared_ptr<Content> EntryCache::content_of(Runtime& runtime, const std::string& key, const std::string& path) {
  std::shared_ptr<Content> destroyed_after_the_lock;
  const Lock lock(mutex_);
  std::weak_ptr<Content>& slot = contents_[key];
  if (auto content = slot.lock()) return content;
  const Content::Finder finder = [this, path](const IoContext& io, const Content& content) {
    return find_again(io, path, content);
  };
  slot = kept_.emplace_back(std::make_shared<Content>(runtime, finder));
  if (kept_.size() > kKept) {
    destroyed_after_the_lock = std::move(kept_.front());
    kept_.pop_front();
  }
  // Contents that have gone are removed together, so that each costs constant time.
  if (++made_since_sweep_ > contents_.size() / 8) {
    std::erase_if(contents_, [](const auto& one) { return one.second.expired(); });
    made_since_sweep_ = 0;
  }
  return kept_.back();
}

/// The path leads to the same Content exactly if its version is the same.
HeldSpec EntryCache::find_again(const IoContext& io, std::string_view path, const Content& content) const {
  try {
    const Entry now = resolve_(io, path);
    return now.content.get() == &content ? now.spec : nullptr;
  } catch (const Error& error) {
    if (error.fault() != Fault::kNotFound) throw;
    return nullptr;
  }
}

}  // namespace parquetfs::views
