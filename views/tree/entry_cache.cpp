#include "views/tree/entry_cache.h"

namespace parquetfs::views {

Entry cached_entry(const IoContext& io, std::span<const std::string_view> path, const std::string& version,
                   const std::function<std::optional<FileSpec>()>& find) {
  // Far more than an unread Content takes, since reading it adds a plan that the cache cannot see.
  constexpr size_t kContentCharge = size_t{32} * 1024;
  std::string key = version + '/';
  for (const std::string_view name : path) key.append("/").append(name);
  return *io.cached<Entry>(key, [&] {
    Entry made;
    if (std::optional<FileSpec> file = find()) {
      made.content = std::make_shared<Content>(io.runtime(), std::move(file->factory), std::move(file->check));
      if (file->fixed) made.version = version;
    }
    const size_t charge = made.version.empty() ? Cached<Entry>::kNotKept : kContentCharge + 4 * key.size();
    return Cached<Entry>{std::make_shared<const Entry>(std::move(made)), charge};
  });
}

}  // namespace parquetfs::views
