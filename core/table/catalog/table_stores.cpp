#include "core/table/catalog/table_stores.h"

#include "core/base/error.h"
#include "core/io/gcs/gcs_store.h"
#include "core/io/http/ranged_file.h"
#include "core/io/web/web_store.h"

namespace parquetfs::table {
namespace {

ReadOptions without_token_command(ReadOptions options) {
  options.remote.token_command.clear();
  return options;
}

}  // namespace

std::optional<std::string> RoutingStore::remote_path(std::string_view location) {
  if (const auto path = io::parse_s3_path(location)) return path->text();
  if (const auto path = io::parse_gcs_path(location)) return path->text();
  if (const auto url = io::AzureUrl::parse(location)) return url->path().text();
  const std::optional<io::Url> url = io::Url::parse(location);
  return url && url->query.empty() ? std::optional(url->text()) : std::nullopt;
}

io::Store::Costs RoutingStore::costs() const { return io::kRemoteCosts; }

OwnStores::OwnStores(ReadOptions options)
    : options_(without_token_command(std::move(options))),
      client_(std::make_shared<io::HttpClient>(options_.remote.timeout)) {}

io::Store& OwnStores::store_for(const std::string& path) {
  const std::string service = service_of(path);
  Lock lock(mutex_);
  if (const auto known = stores_.find(service); known != stores_.end()) return *known->second;
  lock.unlock();
  std::shared_ptr<io::Store> store;
  if (service == "s3") {
    store = io::s3_store(s3_settings());
  } else if (service == "gs") {
    store = io::gcs_store(io::GcsSettings::resolve(options_));
  } else if (const std::optional<io::AzureUrl> url = io::AzureUrl::parse(path)) {
    store = io::azure_store(azure_settings(*url));
  } else if (io::Url::parse(path)) {
    store = io::web_store(options_, {});
  } else {
    refused("{}: not a path in a remote store", path);
  }
  lock.lock();
  return *stores_.try_emplace(service, std::move(store)).first->second;
}

const io::S3Settings& OwnStores::s3_settings() {
  const Lock lock(mutex_);
  if (!s3_settings_) s3_settings_ = io::S3Settings::resolve(options_);
  return *s3_settings_;
}

io::AzureSettings OwnStores::azure_settings(const io::AzureUrl& url) const {
  io::AzureSettings own = io::AzureSettings::resolve(options_);
  if (own.holds(url)) return own;
  if (url.host.empty()) refused("{}: names no Azure account; set AZURE_STORAGE_ACCOUNT", url.path().text());
  return {.account = url.account(), .host = url.host, .timeout = options_.remote.timeout};
}

std::string service_of(const std::string& path) {
  const std::optional<io::AzureUrl> url = io::AzureUrl::parse(path);
  return url ? "az " + url->host : io::scheme_of(path);
}

std::string remote_path_of(std::string_view location) {
  if (location.empty()) corrupt("the catalog gives no location for it");
  std::optional<std::string> path = RoutingStore::remote_path(location.substr(0, location.find_last_not_of('/') + 1));
  if (path) return *std::move(path);
  // Hadoop takes `s3a://KEY:SECRET@BUCKET`, and a query may be a signature.
  std::string shown(location.substr(0, location.find('?')));
  const size_t start = shown.find("://"), at = shown.rfind('@');
  if (start < at && at != std::string::npos) shown.replace(start, at - start, "://*");
  refused(
      "the catalog leads to {}, but its tables may lie only in S3, Azure or GCS, or at a URL, with no password or "
      "query",
      shown);
}

}  // namespace parquetfs::table
