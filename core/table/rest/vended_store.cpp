#include "core/table/rest/vended_store.h"

#include <algorithm>

#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/gcs/gcs_store.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::table {
namespace {

/// As a path would spell it. One that is only a scheme, such as `s3`, stays as it is.
std::string prefix_as_path(const std::string& prefix) {
  const std::string path = RoutingStore::remote_path(prefix).value_or(prefix);
  return prefix.ends_with('/') && !path.ends_with('/') ? path + '/' : path;
}

StorageAccess with_prefixes_as_paths(StorageAccess access) {
  for (auto& [prefix, properties] : std::exchange(access.by_prefix, {}))
    access.by_prefix[prefix_as_path(prefix)] = std::move(properties);
  return access;
}

/// Null if none fits. Of two prefixes of one path, the longer sorts later.
const std::pair<const std::string, Properties>* longest_prefix(const StorageAccess& access, const std::string& path) {
  const std::string as_folder = path + '/';
  const auto found = std::find_if(access.by_prefix.rbegin(), access.by_prefix.rend(),
                                  [&](const auto& one) { return as_folder.starts_with(one.first); });
  return found != access.by_prefix.rend() ? &*found : nullptr;
}

Properties properties_for(const StorageAccess& access, const std::string& path) {
  const auto* own = longest_prefix(access, path);
  Properties all = own != nullptr ? own->second : Properties();
  // Keys come as a set, so that none gets the token or the lifetime of another.
  const bool has_keys = all.contains("s3.access-key-id");
  for (const auto& property : access.config) {
    if (!has_keys || !property.first.starts_with("s3.session-token")) all.insert(property);
  }
  return all;
}

std::optional<io::WallClock::time_point> expiry_in(const Properties& properties, std::string_view name) {
  constexpr int64_t kLatestMs = 7'258'118'400'000;  // The year 2200, which the clock still holds.
  const auto ms =
      whole_number<int64_t>(first_given({value_of(properties, name), value_of(properties, "expiration-time")}));
  if (!ms || *ms <= 0 || *ms > kLatestMs) return std::nullopt;
  return io::WallClock::time_point(std::chrono::milliseconds(*ms));
}

/// For what goes into a header.
std::string secret_in(const Properties& properties, std::string_view name) {
  std::string secret = value_of(properties, name);
  if (io::has_control_character(secret)) refused("the catalog's {} holds a control character", name);
  return secret;
}

/// Each of these gives nothing if no such credentials were vended.
template <typename T>
using Found = std::optional<io::Expiring<T>>;

Found<io::AwsCredentials> s3_keys_in(const Properties& properties) {
  io::AwsCredentials keys{secret_in(properties, "s3.access-key-id"), value_of(properties, "s3.secret-access-key"),
                          secret_in(properties, "s3.session-token"), /*is_vended=*/true};
  if (keys.key_id.empty() || keys.secret.empty()) return std::nullopt;
  return {{std::move(keys), expiry_in(properties, "s3.session-token-expires-at-ms")}};
}

Found<std::string> gcs_token_in(const Properties& properties) {
  std::string token = secret_in(properties, "gcs.oauth2.token");
  if (token.empty()) return std::nullopt;
  return {{std::move(token), expiry_in(properties, "gcs.oauth2.token-expires-at")}};
}

/// Catalogs end the names of an account's properties with either of its hosts, with its name, or with nothing.
std::vector<std::string> account_suffixes(const io::AzureUrl& url) {
  std::string dfs = url.host;
  if (const size_t at = dfs.find(".blob."); at != std::string::npos)
    dfs.replace(at, std::string_view(".blob").size(), ".dfs");
  return {'.' + dfs, '.' + url.host, '.' + url.account(), ""};
}

Found<std::string> sas_in(const Properties& properties, const io::AzureUrl& url) {
  io::Expiring<std::string> sas;
  for (const std::string& suffix : account_suffixes(url)) {
    if (sas.value.empty()) sas.value = value_of(properties, "adls.sas-token" + suffix);
    if (!sas.expires) sas.expires = expiry_in(properties, "adls.sas-token-expires-at-ms" + suffix);
  }
  return sas.value.empty() ? std::nullopt : std::optional(std::move(sas));
}

/// The Blob endpoint that the catalog names for an account. May be empty.
std::string azure_endpoint_in(const Properties& properties, const io::AzureUrl& url) {
  for (const std::string& suffix : account_suffixes(url)) {
    // In Iceberg's own client, this is just an endpoint.
    const std::string text = value_of(properties, "adls.connection-string" + suffix);
    if (io::Url::parse(text)) return io::checked_endpoint(text, "the catalog's adls.connection-string");
    for (const std::string_view part : split(text, ";")) {
      if (part.starts_with("BlobEndpoint="))
        return io::checked_endpoint(part.substr(part.find('=') + 1), "the catalog's adls.connection-string");
    }
  }
  return {};
}

/// The servers that some properties name, with no secret.
std::string endpoints_in(const Properties& properties) {
  std::string text;
  for (const auto& [name, value] : properties) {
    if (!is_one_of(name, {"s3.endpoint", "gcs.service.host"}) && !name.starts_with("adls.connection-string")) continue;
    for (const std::string_view part : split(value, ";")) {
      if (part.find("://") != std::string_view::npos)
        text += fmt::format("{} {}\n", name, part.substr(0, part.find('?')));
    }
  }
  return text;
}

class VendedStore final : public RoutingStore {
 public:
  VendedStore(std::shared_ptr<OwnStores> own, std::string table, StorageAccess access, Vend vend)
      : own_(std::move(own)),
        table_(std::move(table)),
        access_(with_prefixes_as_paths(std::move(access))),
        vend_(std::move(vend)) {}

  io::Store& store_for(const std::string& path) override {
    const auto* grant = longest_prefix(access_, path);
    const std::pair key(service_of(path), grant != nullptr ? grant->first : "");
    Lock lock(mutex_);
    auto known = stores_.find(key);
    if (known == stores_.end()) {
      lock.unlock();
      std::shared_ptr<io::Store> made = make_store(key.first, path);
      lock.lock();
      known = stores_.try_emplace(key, std::move(made)).first;
    }
    io::Store* const store = known->second.get();
    lock.unlock();
    return store != nullptr ? *store : own_->store_for(path);
  }

 private:
  /// Null for the user's own.
  std::shared_ptr<io::Store> make_store(const std::string& service, const std::string& path) const {
    try {
      const Properties properties = properties_for(access_, path);
      if (service == "s3") return make_s3(path, properties);
      if (service == "gs") return make_gcs(path, properties);
      const std::optional<io::AzureUrl> url = io::AzureUrl::parse(path);
      return url ? make_azure(path, *url, properties) : nullptr;
    } catch (const Error& error) {
      // A bad setting of the catalog's is no mistake in the command line.
      throw Error(error.fault() == Fault::kUsage ? Fault::kRefused : error.fault(), error.cause()).in_file(table_);
    }
  }

  /// Starts with the credentials that came with the table, and asks the catalog for those after. Null if none came.
  template <typename T, typename Find>
  std::shared_ptr<io::Renewing<T>> renewing(const std::string& path, const Properties& properties, Find find) const {
    Found<T> first = access_.is_delegated ? find(properties) : std::nullopt;
    if (!first) return nullptr;
    // Renewing fetches for one caller at a time.
    return std::make_shared<io::Renewing<T>>([first, find, path, endpoints = endpoints_in(properties), table = table_,
                                              vend = vend_](const std::stop_token& stop) mutable {
      Found<T> found = std::exchange(first, std::nullopt);
      if (!found || (found->expires && *found->expires <= io::WallClock::now())) {
        const Properties now = properties_for(with_prefixes_as_paths(vend(stop)), path);
        found = endpoints_in(now) == endpoints ? find(now) : std::nullopt;
      }
      if (!found) throw Error(Fault::kStale, "the catalog no longer vends credentials for that server").in_file(table);
      return *std::move(found);
    });
  }

  [[noreturn]] static void refuse_endpoint(std::string_view endpoint, std::string_view way_out) {
    refused(
        "the catalog names the endpoint {} and vends no credentials for it; yours go there only if you name it too, "
        "with {}",
        endpoint, way_out);
  }

  std::shared_ptr<io::Store> make_s3(const std::string& path, const Properties& properties) const {
    const S3Options& typed = own_->options().s3;
    io::S3Settings settings = own_->s3_settings();
    const std::string region = first_given(
        {typed.region, value_of(properties, "s3.region"), value_of(properties, "client.region"), settings.aws.region});
    if (!io::is_region_name(region)) refused("the catalog gives a region that is not the name of one");
    // A catalog may know its storage by a name that only it can reach, so --endpoint-url goes first.
    std::string endpoint = typed.endpoint_url.empty()
                               ? io::checked_endpoint(value_of(properties, "s3.endpoint"), "the catalog's s3.endpoint")
                               : "";
    if (endpoint == settings.aws.url_in(region)) endpoint.clear();

    const io::AwsCredentialSource vended = renewing<io::AwsCredentials>(path, properties, s3_keys_in);
    if (!vended && access_.is_delegated && same_letters(value_of(properties, "s3.remote-signing-enabled"), "true")) {
      refused(
          "the catalog requires remote signing, which is not supported; ICEBERG_ACCESS_DELEGATION=none uses your own "
          "credentials");
    }
    if (!vended && endpoint.empty()) return nullptr;
    if (!vended && settings.credentials) refuse_endpoint(endpoint, "--endpoint-url");
    settings.credentials = vended;
    settings.client = own_->client();
    settings.aws.region = region;
    if (!endpoint.empty()) {
      settings.aws = {.service = "s3", .region = region, .endpoint = endpoint, .ca_bundle = settings.aws.ca_bundle};
      settings.addressing = io::S3Settings::Addressing::kAuto;
    }
    if (same_letters(value_of(properties, "s3.path-style-access"), "true"))
      settings.addressing = io::S3Settings::Addressing::kPath;
    if (same_letters(value_of(properties, "s3.force-virtual-addressing"), "true"))
      settings.addressing = io::S3Settings::Addressing::kHost;
    return io::s3_store(std::move(settings));
  }

  std::shared_ptr<io::Store> make_gcs(const std::string& path, const Properties& properties) const {
    const io::GcsSettings own = io::GcsSettings::resolve(own_->options());
    std::string endpoint =
        io::checked_endpoint(value_of(properties, "gcs.service.host"), "the catalog's gcs.service.host");
    if (endpoint == first_given({own.endpoint, "https://storage.googleapis.com"})) endpoint.clear();
    const io::TokenSource vended = renewing<std::string>(path, properties, gcs_token_in);
    if (!vended && endpoint.empty()) return nullptr;
    if (!vended && own.token) refuse_endpoint(endpoint, "STORAGE_EMULATOR_HOST");
    return io::gcs_store(
        {.endpoint = first_given({endpoint, own.endpoint}), .token = vended, .client = own_->client()});
  }

  std::shared_ptr<io::Store> make_azure(const std::string& path, const io::AzureUrl& url,
                                        const Properties& properties) const {
    const io::AzureSettings own = own_->azure_settings(url);
    std::string endpoint = azure_endpoint_in(properties, url);
    if (endpoint == first_given({own.endpoint, "https://" + url.host})) endpoint.clear();
    const auto vended =
        renewing<std::string>(path, properties, [url](const Properties& some) { return sas_in(some, url); });
    if (!vended && endpoint.empty()) return nullptr;
    if (!vended && (own.token || own.sas || !own.shared_key.empty()))
      refuse_endpoint(endpoint, "AZURE_STORAGE_CONNECTION_STRING");
    return io::azure_store({.account = own.account,
                            .host = own.host,
                            .endpoint = first_given({endpoint, own.endpoint}),
                            .sas = vended,
                            .client = own_->client()});
  }

  const std::shared_ptr<OwnStores> own_;
  const std::string table_;
  const StorageAccess access_;  ///< As it came with the table.
  const Vend vend_;
  Mutex mutex_;
  /// By service and prefix. Null where the user's own store serves.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<io::Store>> stores_ GUARDED_BY(mutex_);
};

}  // namespace

std::string value_of(const Properties& properties, std::string_view name) {
  const auto found = properties.find(name);
  return found != properties.end() ? found->second : "";
}

std::string StorageAccess::route() const {
  const auto of = [](const Properties& properties) {
    const auto is_credential = [](const auto& property) {
      return is_one_of(property.first, {"s3.access-key-id", "gcs.oauth2.token"}) ||
             property.first.starts_with("adls.sas-token");
    };
    return fmt::format("{}{} {} {}\n", endpoints_in(properties), std::ranges::any_of(properties, is_credential),
                       value_of(properties, "s3.region"), value_of(properties, "s3.remote-signing-enabled"));
  };
  std::string text = of(config);
  for (const auto& [prefix, properties] : by_prefix) text += prefix + of(properties);
  return text;
}

std::shared_ptr<io::Store> vended_store(std::shared_ptr<OwnStores> own, std::string table, StorageAccess access,
                                        Vend vend) {
  return std::make_shared<VendedStore>(std::move(own), std::move(table), std::move(access), std::move(vend));
}

}  // namespace parquetfs::table
