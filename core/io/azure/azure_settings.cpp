// Azure's URLs, and the account that the user's environment describes.
#include <algorithm>
#include <map>

#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/azure/azure_store.h"
#include "core/io/crypto.h"

namespace parquetfs::io {
namespace {

constexpr std::string_view kAzureSchemes[] = {"az", "azure", "abfs", "abfss", "wasb", "wasbs"};
/// How the hosts of Azure's clouds, of its DNS zones and of OneLake end.
constexpr std::string_view kAzureDomains[] = {".core.windows.net", ".core.chinacloudapi.cn", ".core.usgovcloudapi.net",
                                              ".storage.azure.net", ".fabric.microsoft.com"};
/// Microsoft publishes this key, which only its emulators take.
constexpr std::string_view kDevelopmentKey =
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";
constexpr std::string_view kConnectionString = "AZURE_STORAGE_CONNECTION_STRING";

std::string with_label_changed(std::string host, std::string_view from, std::string_view to) {
  const size_t at = host.find(from);
  return at == std::string::npos ? host : host.replace(at, from.size(), to);
}

/// An account has a host for Blob's API and one for Data Lake's. Empty if this is neither.
std::string blob_host_for(std::string_view host) {
  const std::string blob_host = with_label_changed(in_lower_case(host), ".dfs.", ".blob.");
  return is_word(blob_host, "-.") && blob_host.find(".blob.") != std::string::npos ? blob_host : "";
}

std::string host_or_default(const AzureSettings& settings) {
  return settings.host.empty() ? settings.account + ".blob.core.windows.net" : settings.host;
}

/// An account as the environment gives it. Any part may be empty.
struct GivenAccount {
  std::string_view origin;  ///< For messages.
  std::string name, host, endpoint, key, sas;

  bool empty() const { return name.empty() && endpoint.empty() && key.empty() && sas.empty(); }

  /// An endpoint has the account's name in its host or, on an emulator, as its path.
  void set_endpoint(std::string_view text, std::string_view setting) {
    endpoint = checked_endpoint(text, setting);
    const std::optional<Url> url = Url::parse(endpoint);
    if (!url) return;
    if (const std::string blob_host = blob_host_for(url->host); !blob_host.empty()) {
      endpoint = Url{url->scheme, blob_host, url->path}.text();
      host = blob_host;
    }
    name = first_given({name, host.substr(0, host.find('.')), url->path.substr(url->path.rfind('/') + 1)});
  }

  /// What has no name is for whichever account the user types.
  bool is_for(const AzureUrl& url) const {
    if (url.host.empty() || name.empty()) return true;
    return name == url.account() && (host.empty() || host == url.host || !endpoint.empty());
  }
};

GivenAccount account_in_connection_string() {
  const std::string text = environment_variable(kConnectionString.data());
  std::map<std::string, std::string> said;
  for (const std::string_view part : split(text, ";")) {
    if (trimmed(part).empty()) continue;
    const size_t equals = part.find('=');
    if (equals == std::string_view::npos)
      fail(Fault::kUsage, "{} has a part that is not NAME=VALUE", kConnectionString);
    said[in_lower_case(trimmed(part.substr(0, equals)))] = trimmed(part.substr(equals + 1));
  }
  if (said.empty()) return {};
  if (in_lower_case(said["usedevelopmentstorage"]) == "true") {
    const Url proxy = Url::parse(said["developmentstorageproxyuri"]).value_or(Url{"http", "127.0.0.1"});
    said.try_emplace("accountname", "devstoreaccount1");
    said.try_emplace("accountkey", kDevelopmentKey);
    said.try_emplace("blobendpoint", fmt::format("{}://{}:10000/devstoreaccount1", proxy.scheme,
                                                 proxy.host.substr(0, proxy.host.find(':'))));
  }
  GivenAccount account{.origin = kConnectionString,
                       .name = in_lower_case(said["accountname"]),
                       .key = said["accountkey"],
                       .sas = said["sharedaccesssignature"]};
  if (!said["blobendpoint"].empty()) {
    account.set_endpoint(said["blobendpoint"], fmt::format("BlobEndpoint in {}", kConnectionString));
    return account;
  }
  if (account.name.empty()) fail(Fault::kUsage, "{} has neither AccountName nor BlobEndpoint", kConnectionString);
  account.host = blob_host_for(account.name + ".blob." + first_given({said["endpointsuffix"], "core.windows.net"}));
  if (account.host.empty()) fail(Fault::kUsage, "AccountName and EndpointSuffix in {} name no host", kConnectionString);
  if (in_lower_case(said["defaultendpointsprotocol"]) == "http") account.endpoint = "http://" + account.host;
  return account;
}

/// The first spelling of each is that of Azure's CLI. The others are those of fsspec and delta-rs.
GivenAccount account_in_variables() {
  const auto said = [](const char* name) {
    return std::string(trimmed(environment_variable(fmt::format("AZURE_STORAGE_{}", name).c_str())));
  };
  GivenAccount account{.origin = "the AZURE_STORAGE_ variables",
                       .name = in_lower_case(first_given({said("ACCOUNT"), said("ACCOUNT_NAME")})),
                       .key = first_given({said("KEY"), said("ACCOUNT_KEY")}),
                       .sas = first_given({said("SAS_TOKEN"), said("SAS_KEY")})};
  account.set_endpoint(first_given({said("SERVICE_ENDPOINT"), said("ENDPOINT")}), "AZURE_STORAGE_SERVICE_ENDPOINT");
  return account;
}

/// Empty if the environment describes only other accounts.
GivenAccount account_given_for(const AzureUrl& url) {
  GivenAccount account = account_in_connection_string();
  if (account.empty() || !account.is_for(url)) account = account_in_variables();
  return account.is_for(url) ? account : GivenAccount();
}

void add_credentials(AzureSettings& settings, const GivenAccount& given, const ReadOptions& options) {
  if (!options.s3.signing) return;
  settings.token = token_from_command(options.remote);
  if (settings.token) return;
  if (!given.key.empty()) {
    settings.shared_key = base64_decoded(given.key).value_or("");
    if (settings.shared_key.empty()) fail(Fault::kUsage, "the account's key in {} is not base64", given.origin);
    if (settings.account.empty()) fail(Fault::kUsage, "the key in {} needs the account's name too", given.origin);
  } else if (!given.sas.empty()) {
    settings.sas = std::make_shared<Renewing<std::string>>(given.sas);
  }
}

}  // namespace

std::optional<AzureUrl> AzureUrl::parse(std::string_view text) {
  const std::string scheme = scheme_of(text);
  if (std::ranges::count(kAzureSchemes, scheme) == 0) return std::nullopt;
  text.remove_prefix(scheme.size() + 3);
  const auto take_name = [&] {
    const std::string_view name = text.substr(0, text.find('/'));
    text.remove_prefix(std::min(name.size() + 1, text.size()));
    return name;
  };
  std::string_view container = take_name();
  std::optional<std::string_view> host;
  if (const size_t at = container.find('@'); at != std::string_view::npos) {
    host = container.substr(at + 1);
    container = container.substr(0, at);
  } else if (container.find('.') != std::string_view::npos) {
    host = std::exchange(container, take_name());
  }
  AzureUrl url{host ? blob_host_for(*host) : "", std::string(container), std::string(text)};
  // Azure's own containers have names such as `$web`.
  const bool is_container = is_word(container.substr(container.starts_with('$') ? 1 : 0), "-_");
  return is_container && host.has_value() != url.host.empty() ? std::optional(std::move(url)) : std::nullopt;
}

ObjectPath AzureUrl::path() const {
  if (host.empty()) return {"az://" + container, key};
  return {fmt::format("abfss://{}@{}", container, with_label_changed(host, ".blob.", ".dfs.")), key};
}

AzureSettings AzureSettings::resolve(const ReadOptions& options, std::span<const std::string> sources) {
  std::vector<AzureUrl> urls;
  for (const std::string& source : sources) urls.push_back(AzureUrl::parse(source).value_or(AzureUrl()));
  const AzureUrl named = urls.empty() ? AzureUrl() : urls.front();
  GivenAccount given = account_given_for(named);
  given.name = first_given({given.name, named.account()});
  // Beside a catalog, the option is about S3.
  if (!urls.empty() && !options.s3.endpoint_url.empty()) given.set_endpoint(options.s3.endpoint_url, "--endpoint-url");

  AzureSettings settings{.account = given.name,
                         .host = first_given({named.host, given.host}),
                         .endpoint = given.endpoint,
                         .timeout = options.remote.timeout};
  if (settings.account.empty() && settings.endpoint.empty()) {
    if (urls.empty()) return settings;
    fail(Fault::kUsage,
         "{} names no account; set AZURE_STORAGE_ACCOUNT or {}, or write abfss://{}@ACCOUNT.dfs.core.windows.net",
         named.path().root, kConnectionString, named.container);
  }
  if (!settings.account.empty() && !is_word(settings.account, "-")) {
    fail(Fault::kUsage, "the account's name in {} may have only letters, digits and `-`", given.origin);
  }
  const auto ends_host = [&](std::string_view domain) { return named.host.ends_with(domain); };
  if (!named.host.empty() && named.host != given.host && std::ranges::none_of(kAzureDomains, ends_host)) {
    fail(Fault::kUsage, "{} is in none of Azure's clouds; give its EndpointSuffix in {}", named.host,
         kConnectionString);
  }
  for (const AzureUrl& url : urls) {
    if (!settings.holds(url) || !account_given_for(url).is_for(named)) {
      fail(Fault::kUsage, "{} and {} are in different accounts, and cannot form one table", named.path().root,
           url.path().root);
    }
    settings.roots.push_back(url.path().root);
  }
  add_credentials(settings, given, options);
  return settings;
}

bool AzureSettings::holds(const AzureUrl& url) const {
  if (url.host.empty()) return !account.empty() || !endpoint.empty();
  return url.host == host_or_default(*this) || (!endpoint.empty() && url.account() == account);
}

std::string AzureSettings::url_of(const ObjectPath& path) const {
  const std::string names = path.bucket();
  return fmt::format("{}/{}{}{}", endpoint.empty() ? "https://" + host_or_default(*this) : endpoint,
                     names.substr(0, names.find('@')), path.key.empty() ? "" : "/", url_encoded(path.key, "/"));
}

}  // namespace parquetfs::io
