#include "core/table/catalog/source_names.h"

#include <algorithm>
#include <filesystem>

#include "core/base/cores.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/local/local_store.h"
#include "core/io/s3/s3_store.h"
#include "core/io/s3/settings.h"
#include "core/table/plain/sources.h"

namespace parquetfs::table {
namespace {

bool is_on_s3(const std::string& source) { return io::is_s3_scheme(io::scheme_of(source)); }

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

std::string absolute_url(const std::string& source) {
  std::optional<io::S3Path> path = io::S3Path::parse(source);
  // The name is not repeated, since some tools take `s3://key:secret@bucket`.
  if (!path) fail(Fault::kUsage, "an S3 source is s3://BUCKET/PREFIX, with only letters, digits and `-._` in BUCKET");
  path->key.erase(path->key.find_last_not_of('/') + 1);
  return matches_only_folders(source) ? path->text() + "/" : path->text();
}

std::string absolute_source(const std::string& source) {
  if (source.empty()) fail(Fault::kUsage, "a source's name is empty");
  const std::string scheme = io::scheme_of(source);
  if (scheme.empty()) return absolute_path(source);
  if (!io::is_s3_scheme(scheme))
    unsupported("{}:// sources are not supported; give a local path or an s3:// URL", scheme);
  return absolute_url(source);
}

}  // namespace

std::vector<std::string> absolute_sources(const std::vector<std::string>& sources) {
  if (sources.empty()) fail(Fault::kUsage, "no source was given");
  std::vector<std::string> paths(sources.size());
  std::ranges::transform(sources, paths.begin(), absolute_source);
  if (std::ranges::any_of(paths, is_on_s3) && !std::ranges::all_of(paths, is_on_s3)) {
    fail(Fault::kUsage, "local and S3 sources cannot form one table");
  }
  return paths;
}

ReadOptions options_for(const std::vector<std::string>& sources, ReadOptions options) {
  if (options.threads == 0 && std::ranges::any_of(sources, is_on_s3))
    options.threads = threads_for_remote(options.memory);
  return options;
}

std::shared_ptr<io::Store> store_of(const std::string& source, const ReadOptions& options) {
  return is_on_s3(source) ? io::s3_store(options.s3) : io::local_store();
}

}  // namespace parquetfs::table
