#include "core/table/rest/rest_catalog.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/http/bearer.h"
#include "core/table/catalog/table_stores.h"
#include "core/table/iceberg/compression.h"
#include "core/table/iceberg/iceberg_log.h"
#include "core/table/rest/vended_store.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::table {
namespace {

using json::Json;

constexpr std::string_view kRestScheme = "iceberg+";

void add_properties(const json::Items& members, Properties& properties) {
  for (const Json& member : members) {
    if (!member.is_null() && !member.is_nested()) properties[member.key] = member.text;
  }
}

/// Blind to the order of members and items, which some catalogs shuffle in each answer.
uint64_t unordered_hash(const Json& json) {
  uint64_t sum = VersionHash().add(json.text).value();
  for (const Json& item : json.items) sum += unordered_hash(item);
  return VersionHash().add(json.key).add(std::to_string(sum)).value();
}

/// What a reader must do on the catalog's behalf, or else not read at all.
void refuse_unmet_duties(const Json& answer, const Properties& config) {
  if (same_letters(value_of(config, "scan-planning-mode"), "server"))
    unsupported("the catalog requires server-side scan planning for this table, which is not supported");
  for (const Json& duty : answer["read-restrictions"].items) {
    const bool is_void =
        duty.is_nested() ? duty.items.empty() || duty["type"].text == "true" : duty.is_null() || duty.text == "true";
    if (!is_void) unsupported("the catalog sets read restrictions ({}), which are not supported", duty.key);
  }
}

/// The token endpoint is never one that the catalog names.
io::TokenSource token_from_credential(const std::string& subject, const std::string& base,
                                      std::chrono::milliseconds timeout) {
  const std::string credential(trimmed(environment_variable("ICEBERG_CREDENTIAL")));
  if (credential.empty()) return nullptr;
  const std::string url = first_given({environment_variable("ICEBERG_OAUTH2_SERVER_URI"), base + "/v1/oauth/tokens"});
  if (!io::Url::parse(url)) fail(Fault::kUsage, "ICEBERG_OAUTH2_SERVER_URI must be an http or https URL with no user");
  const size_t colon = credential.find(':');
  const io::NamedValues form{{"grant_type", "client_credentials"},
                             {"client_id", colon == std::string::npos ? "" : credential.substr(0, colon)},
                             {"client_secret", credential.substr(colon + 1)},
                             {"scope", first_given({environment_variable("ICEBERG_SCOPE"), "catalog"})},
                             {"audience", environment_variable("ICEBERG_AUDIENCE")},
                             {"resource", environment_variable("ICEBERG_RESOURCE")}};
  const auto client = std::make_shared<io::HttpClient>(timeout);
  return std::make_shared<io::Renewing<std::string>>(
      [=](const std::stop_token& stop) { return io::request_oauth_token(*client, subject, url, form, stop); });
}

/// The region in `glue.eu-west-1.amazonaws.com`. Empty for any other host.
std::string region_in_host(const std::string& base) {
  const std::string host = io::Url::parse(base).value_or(io::Url()).host;
  const std::vector<std::string_view> labels = split(host, ".");
  const auto aws = std::ranges::find(labels, "amazonaws");
  return aws != labels.end() && aws - labels.begin() > 1 && io::is_region_name(aws[-1]) ? std::string(aws[-1]) : "";
}

bool takes_vended_credentials() {
  const std::string choice = environment_variable("ICEBERG_ACCESS_DELEGATION");
  if (!choice.empty() && choice != "none" && choice != "vended-credentials")
    fail(Fault::kUsage, "ICEBERG_ACCESS_DELEGATION must be vended-credentials or none");
  return choice != "none";
}

/// Whether the server has no such route or does not take such a request, rather than denying it or failing.
bool is_not_served(const io::HttpResponse& response) {
  return std::ranges::count(std::initializer_list<long>{400, 404, 405, 406, 501}, response.status) > 0;
}

class RestCatalog final : public Catalog, public std::enable_shared_from_this<RestCatalog> {
 public:
  RestCatalog(const ReadOptions& options, std::string base)
      : base_(std::move(base)),
        warehouse_(options.remote.warehouse),
        signing_name_(options.remote.sigv4_service),
        takes_vended_(takes_vended_credentials()),
        stores_(std::make_shared<OwnStores>(options)),
        client_(options.remote.timeout),
        config_([this](const std::stop_token& stop) { return io::Expiring<Config>{fetch_config(stop)}; }) {
    if (signing_name_.empty()) {
      tokens_ = io::token_from_command(options.remote);
      if (!tokens_) tokens_ = io::fixed_token(environment_variable("ICEBERG_TOKEN"));
      if (!tokens_) tokens_ = token_from_credential(source_of({}), base_, options.remote.timeout);
      return;
    }
    if (!options.remote.token_command.empty()) fail(Fault::kUsage, "give --sigv4 or --token-command, not both");
    if (!io::is_word(signing_name_, "-"))
      fail(Fault::kUsage, "--sigv4 takes a service's name, such as s3tables or glue");
    const io::S3Settings& s3 = stores_->s3_settings();
    if (!s3.credentials) refused("{}: --sigv4 needs AWS credentials, and there are none", source_of({}));
    signing_region_ = first_given({options.s3.region, region_in_host(base_), s3.aws.region});
  }

  std::optional<Members> list(const IoContext& io, const Identifier& space) override {
    const std::shared_ptr<const Config> config = config_.get(io.stop());
    Members members;
    // Some servers ignore `parent`, and some give every level at once.
    const auto add_namespace = [&](const Json& item, Pages& pages) {
      Identifier name;
      for (const Json& level : item.as_array()) name.push_back(level.as_string());
      const bool is_inside = name.size() > space.size() && std::equal(space.begin(), space.end(), name.begin());
      if (is_inside && members.namespaces.insert(name[space.size()]).second) pages.count(name[space.size()].size());
    };
    const std::string parent = encoded(*config, space), url = config->routes + "/namespaces";
    const std::optional<io::HttpResponse> no_namespaces =
        ask_pages(io, space, url, parent.empty() ? "" : "parent=" + parent, "namespaces", add_namespace);
    // Not every catalog nests namespaces, or lets all who may list tables look for them.
    if (no_namespaces && (space.empty() || !(is_not_served(*no_namespaces) || no_namespaces->status == 403)))
      throw refusal(space, *no_namespaces);
    if (space.empty()) return members;

    const auto add_table = [&](const Json& item, Pages& pages) {
      const std::string name = item.string_at("name");
      if (members.tables.insert(name).second) pages.count(name.size());
    };
    const std::string own_url = url + '/' + parent;
    if (const auto no_tables = ask_pages(io, space, own_url + "/tables", "", "identifiers", add_table)) {
      if (no_tables->status != 404) throw refusal(space, *no_tables);
      // A namespace may be there only as the start of longer ones.
      if (members.namespaces.empty()) return std::nullopt;
    }
    // Some servers list a namespace that does not exist as empty.
    const bool is_empty = members.namespaces.empty() && members.tables.empty();
    if (is_empty && get(space, own_url, io.stop()).response.error.code == "NoSuchNamespaceException")
      return std::nullopt;
    return members;
  }

  std::optional<Table> load(const IoContext& io, const Identifier& name, const TableLog* previous) override {
    std::optional<Loaded> loaded = load_table(name, "", io.stop());
    if (!loaded) return std::nullopt;
    const auto self = shared_from_this();
    const auto vend = [self, name](const std::stop_token& stop) {
      std::optional<Loaded> again = self->load_table(name, kWithFewSnapshots, stop);
      if (!again) throw Error(Fault::kStale, "the table was dropped").in_file(self->source_of(name));
      return std::move(again->access);
    };
    // A mount keeps a table, and so its store, for as long as its version is the same.
    const std::string version =
        fmt::format("{}-{}", unordered_hash(loaded->metadata), std::hash<std::string>()(loaded->access.route()));
    const std::shared_ptr<io::Store> store = vended_store(stores_, source_of(name), std::move(loaded->access), vend);
    const Json metadata = loaded->metadata;
    const auto has_changed = [self, name, state = state_of(metadata)](const IoContext& later) {
      const std::optional<Loaded> now = self->load_table(name, kWithFewSnapshots, later.stop());
      return !now || state_of(now->metadata) != state;
    };
    const io::FileInfo file{.path = store->locate(loaded->metadata_location).value_or(source_of(name)),
                            .version = version};
    return Table{store, open_cataloged_log(io, store, {source_of(name), file, has_changed}, metadata, previous)};
  }

  std::string source_of(const Identifier& name) const override {
    return fmt::format("{}{}{}{}", kRestScheme, base_, name.empty() ? "" : "#", folder_path_of(name));
  }
  std::shared_ptr<io::Store> own_store() const override { return stores_; }

 private:
  /// What `/v1/config` says.
  struct Config {
    Properties properties;
    std::string routes;     ///< What the URLs of namespaces start with.
    std::string separator;  ///< Between the levels of a namespace.
  };

  struct Loaded {
    std::string metadata_location;
    Json metadata;
    StorageAccess access;
  };

  static constexpr std::string_view kWithFewSnapshots = "?snapshots=refs";

  static std::string state_of(const Json& metadata) {
    return fmt::format("{} {} {}", metadata["table-uuid"].text, metadata["last-updated-ms"].text,
                       metadata["current-snapshot-id"].text);
  }

  bool has_credentials() const { return tokens_ || !signing_name_.empty(); }

  JsonAnswer get(const Identifier& about, std::string url, const std::stop_token& stop, io::NamedValues headers = {}) {
    headers.emplace_back("Accept", "application/json");
    const auto authorize = [&](io::HttpRequest& request) {
      if (signing_name_.empty()) return io::add_bearer_token(request, tokens_, stop);
      const io::S3Settings& s3 = stores_->s3_settings();
      request.ca_bundle = s3.aws.ca_bundle;
      io::add_aws_signature(request, s3.credentials, signing_name_, signing_region_, stop);
    };
    io::HttpCall call{
        .subject = source_of(about),
        .request = {.url = std::move(url), .headers = std::move(headers), .longest_body = iceberg::kMaxMetadataBytes},
        .authorize = authorize,
        .follows_redirects = true};
    return ask_for_json(client_, std::move(call), stop);
  }

  Error refusal(const Identifier& about, const io::HttpResponse& response) const {
    std::string_view meaning = "the catalog refused the request";
    if (response.status == 404 && about.empty())
      meaning = "no such catalog or warehouse; check the URL and --warehouse";
    if (response.status == 401 || response.status == 403 || response.status == 419) {
      meaning = !has_credentials()       ? "access denied to a request with no credentials; set ICEBERG_TOKEN or "
                                           "ICEBERG_CREDENTIAL, or give --token-command or --sigv4"
                : response.status == 403 ? "access denied"
                                         : "access denied: the catalog refused the credentials";
    }
    return io::refusal_of(source_of(about), meaning, response);
  }

  Config fetch_config(const std::stop_token& stop) {
    const std::string query = io::query_of({{"warehouse", warehouse_}});
    const auto [response, body] = get({}, base_ + "/v1/config" + (query.empty() ? "" : "?") + query, stop);
    if (!response.succeeded()) throw refusal({}, response);
    Config config;
    add_properties(body["defaults"].items, config.properties);
    add_properties(body["overrides"].items, config.properties);
    config.separator = percent_decoded(first_given({value_of(config.properties, "namespace-separator"), "%1F"}));
    config.routes = base_after(body["overrides"]["uri"].text) + "/v1";
    // A prefix comes encoded, if at all.
    const std::string prefix = config.properties.empty()
                                   ? unstated_prefix(config.routes, stop)
                                   : io::url_encoded(trimmed(value_of(config.properties, "prefix"), "/"), "/%:");
    if (!prefix.empty()) config.routes += '/' + prefix;
    return config;
  }

  /// A catalog may say that it is elsewhere. Credentials go only to the server that the user named.
  std::string base_after(std::string_view uri) const {
    if (uri.empty()) return base_;
    const std::optional<io::Url> url = io::Url::parse(trimmed(uri, "/")), typed = io::Url::parse(base_);
    if (!url || !typed) return base_;
    const bool is_as_safe = !has_credentials() && (url->scheme == "https" || typed->scheme == "http");
    if (url->origin() == typed->origin() || is_as_safe) return url->without_query();
    log(LogLevel::kWarning,
        fmt::format("{}: the catalog says that it is at {}, but it is asked only where you named it", source_of({}),
                    url->without_query()));
    return base_;
  }

  /// SeaweedFS gives an empty configuration, and serves each warehouse under its bucket's name and a default one under
  /// none. So a catalog that says nothing is asked whether it has that route, and only a plain no is passed over.
  std::string unstated_prefix(const std::string& routes, const std::stop_token& stop) {
    std::string_view bucket = warehouse_;
    if (bucket.starts_with("s3://")) bucket = split(bucket, "/")[2];
    if (!io::is_word(bucket, "-._")) return {};
    const io::HttpResponse response = get({}, fmt::format("{}/{}/namespaces", routes, bucket), stop).response;
    if (!response.succeeded() && !is_not_served(response)) throw refusal({}, response);
    return response.succeeded() ? std::string(bucket) : "";
  }

  std::string encoded(const Config& config, const Identifier& space) const {
    std::string text;
    for (const std::string& level : space) {
      // The server would take it for another namespace.
      if (level.find(config.separator) != std::string::npos || level.find('\x1f') != std::string::npos)
        throw Error(Fault::kUnsupported, "the namespace's name holds the catalog's own separator")
            .in_file(source_of(space));
      text += io::url_encoded(text.empty() ? level : config.separator + level);
    }
    return text;
  }

  /// Gives `take` each item of the answers' `list`. Returns the refusal, if the first page meets one.
  std::optional<io::HttpResponse> ask_pages(const IoContext& io, const Identifier& about, const std::string& url,
                                            const std::string& query, std::string_view list,
                                            const std::function<void(const Json&, Pages&)>& take) {
    for (Pages pages(io, source_of(about));;) {
      const std::string all(trimmed(io::query_of({{"pageToken", pages.token()}}) + '&' + query, "&"));
      const auto [response, page] = get(about, all.empty() ? url : fmt::format("{}?{}", url, all), io.stop());
      if (!response.succeeded() && pages.token().empty()) return response;
      if (!response.succeeded()) throw refusal(about, response);
      try {
        for (const Json& item : page.array_at(list)) take(item, pages);
      } catch (Error& error) {
        throw error.in_file(source_of(about));
      }
      if (!pages.turn(page["next-page-token"].text)) return std::nullopt;
    }
  }

  std::optional<Loaded> load_table(const Identifier& name, std::string_view query, const std::stop_token& stop) {
    const std::shared_ptr<const Config> config = config_.get(stop);
    const std::string url =
        fmt::format("{}/namespaces/{}/tables/{}{}", config->routes, encoded(*config, {name.begin(), name.end() - 1}),
                    io::url_encoded(name.back()), query);
    const auto [response, answer] =
        get(name, url, stop,
            takes_vended_ ? io::NamedValues{{"X-Iceberg-Access-Delegation", "vended-credentials"}} : io::NamedValues());
    // A 404 with no code is a gateway's.
    const std::string& code = response.error.code;
    if (response.status == 404 && !code.empty() && code != "NoSuchWarehouseException") return std::nullopt;
    if (!response.succeeded()) throw refusal(name, response);
    StorageAccess access{.config = config->properties, .is_delegated = takes_vended_};
    add_properties(answer["config"].items, access.config);
    refuse_unmet_duties(answer, access.config);
    for (const Json& credential : answer.array_at("storage-credentials"))
      add_properties(credential["config"].items, access.by_prefix[credential["prefix"].text]);
    return Loaded{answer["metadata-location"].text, answer.at("metadata"), std::move(access)};
  }

  const std::string base_;
  const std::string warehouse_;
  const std::string signing_name_;  ///< Empty unless requests are signed.
  std::string signing_region_;
  const bool takes_vended_;
  io::TokenSource tokens_;
  const std::shared_ptr<OwnStores> stores_;
  io::HttpClient client_;
  io::Renewing<Config> config_;  ///< It never expires.
};

}  // namespace

std::string rest_source_path(std::string_view source) {
  const size_t mark = std::min(source.find('#'), source.size());
  const std::string_view inside = trimmed(source.substr(std::min(mark + 1, source.size())), "/");
  const std::optional<io::Url> url = io::Url::parse(trimmed(source.substr(0, mark).substr(kRestScheme.size()), "/"));
  if (!url || !url->query.empty() || url->path.find(' ') != std::string::npos) {
    fail(Fault::kUsage, "an Iceberg catalog is iceberg+https://HOST[/PATH][#NAMESPACE[/TABLE]], with no user or query");
  }
  return fmt::format("{}{}{}{}", kRestScheme, url->text(), inside.empty() ? "" : "#", inside);
}

CatalogSource open_rest_catalog(const ReadOptions& options, std::string_view path) {
  path.remove_prefix(kRestScheme.size());
  const std::string_view base = path.substr(0, path.find('#'));
  return {std::make_shared<RestCatalog>(options, std::string(base)),
          std::string(path.substr(std::min(base.size() + 1, path.size())))};
}

}  // namespace parquetfs::table
