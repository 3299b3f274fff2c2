#include "core/table/catalog/source_names.h"

#include <algorithm>
#include <filesystem>

#include "core/base/cores.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/http/url.h"
#include "core/io/local/local_store.h"
#include "core/io/stores.h"
#include "core/io/web/web_store.h"
#include "core/table/glue/glue_catalog.h"
#include "core/table/plain/sources.h"
#include "core/table/rest/rest_catalog.h"

namespace parquetfs::table {
namespace {

struct CatalogKind {
  std::string_view scheme;
  std::string (*path_of)(std::string_view source);
  CatalogSource (*open)(const ReadOptions& options, std::string_view path);
};

constexpr CatalogKind kCatalogKinds[] = {{"iceberg+https", rest_source_path, open_rest_catalog},
                                         {"iceberg+http", rest_source_path, open_rest_catalog},
                                         {"glue", glue_source_path, open_glue_catalog}};

/// Null unless the source is in a catalog.
const CatalogKind* catalog_kind_of(const std::string& source) {
  const CatalogKind* found = std::ranges::find(kCatalogKinds, io::scheme_of(source), &CatalogKind::scheme);
  return found != std::end(kCatalogKinds) ? found : nullptr;
}

bool is_remote(const std::string& source) { return !io::scheme_of(source).empty(); }

std::string_view kind_name(const std::string& source) {
  const io::StoreKind* kind = io::store_kind_of(source);
  return kind != nullptr ? kind->name : "local";
}

bool matches_only_folders(const std::string& source) { return source.ends_with('/') && has_glob_syntax(source); }

/// Links are left as they are, so that one that is pointed elsewhere shows its new target. Only those before a `..`
/// are resolved, since the folders that it leaves must give no `key=value` columns.
std::string absolute_path(const std::string& source) {
  const std::string whole = std::filesystem::absolute(source);
  std::string path;
  for (const std::string_view name : split(whole, "/")) {
    if (!name.empty() && name != ".") path.append("/").append(name);
    std::error_code missing;
    if (name == ".." && std::filesystem::exists(path, missing)) path = std::filesystem::canonical(path);
    if (path == "/") path.clear();
  }
  return path.empty() || matches_only_folders(source) ? path + "/" : path;
}

std::string absolute_source(const std::string& source) {
  if (source.empty()) fail(Fault::kUsage, "a source's name is empty");
  if (!is_remote(source)) return absolute_path(source);
  if (const CatalogKind* catalog = catalog_kind_of(source)) return catalog->path_of(source);
  const io::StoreKind* kind = io::store_kind_of(source);
  if (kind == nullptr) {
    unsupported(
        "{}:// sources are not supported; give a local path, or a URL with s3, az, abfss, gs, hf, https, glue or "
        "iceberg+https",
        io::scheme_of(source));
  }
  const std::string path = kind->path_of(source);
  return source.ends_with('/') && has_glob_syntax(path) ? path + '/' : path;
}

}  // namespace

std::vector<std::string> absolute_sources(const std::vector<std::string>& sources) {
  if (sources.empty()) fail(Fault::kUsage, "no source was given");
  if (sources.size() > 1 && std::ranges::any_of(sources, catalog_kind_of))
    fail(Fault::kUsage, "a source in a catalog must be the only source");
  std::vector<std::string> paths(sources.size());
  std::ranges::transform(sources, paths.begin(), absolute_source);
  for (const std::string& path : paths) {
    if (kind_name(path) == kind_name(paths.front())) continue;
    const bool is_first_local = !is_remote(paths.front());
    fail(Fault::kUsage, "{} and {} sources cannot form one table", kind_name(is_first_local ? paths.front() : path),
         kind_name(is_first_local ? path : paths.front()));
  }
  return io::Url::parse(sources.front()) ? io::web_paths(sources) : paths;
}

std::string shown_source(const std::string& source) { return is_remote(source) ? absolute_source(source) : source; }

ReadOptions options_for(const std::vector<std::string>& sources, ReadOptions options) {
  if (options.threads == 0 && std::ranges::any_of(sources, is_remote))
    options.threads = threads_for_remote(options.memory);
  return options;
}

std::shared_ptr<io::Store> store_of(const std::vector<std::string>& sources, const ReadOptions& options) {
  const io::StoreKind* kind = io::store_kind_of(sources.front());
  return kind != nullptr ? kind->open(options, sources) : io::local_store();
}

ListingCache listings_of(const std::vector<std::string>& sources, const ReadOptions& options,
                         std::shared_ptr<io::Store> store) {
  std::vector<std::string> paths = absolute_sources(sources);
  if (const CatalogKind* catalog = catalog_kind_of(paths.front()))
    return {options, catalog->open(options, paths.front())};
  return {options, store ? std::move(store) : store_of(sources, options), std::move(paths)};
}

}  // namespace parquetfs::table
