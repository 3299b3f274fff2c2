// Google's application default credentials, and the tokens that they are exchanged for.
#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/crypto.h"
#include "core/io/gcs/gcs_store.h"
#include "core/json/lenient.h"

namespace parquetfs::io {
namespace {

/// Also the audience of every assertion, wherever it is sent.
constexpr const char* kGoogleTokenUrl = "https://oauth2.googleapis.com/token";
constexpr const char* kReadOnlyScope = "https://www.googleapis.com/auth/devstorage.read_only";
constexpr size_t kLongestCredentialsPath = 1024;
constexpr std::chrono::seconds kAssertionLife = std::chrono::hours(1);

std::string json_object_of(const NamedValues& strings, const NamedValues& numbers = {}) {
  std::vector<json::Json> members;
  for (const auto& [name, text] : strings) members.push_back({json::Json::Is::kString, name, text});
  for (const auto& [name, text] : numbers) members.push_back({json::Json::Is::kNumber, name, text});
  return json::to_text(json::Json::nested(json::Json::Is::kObject, members));
}

/// A file of credentials. It is judged only when a token is needed, since an emulator may never ask for one.
class GoogleCredentials {
 public:
  GoogleCredentials(std::string path, std::string_view text)
      : path_(std::move(path)), file_(json::object_or_null(text)) {}

  /// Empty if the file has no such string.
  std::string operator[](std::string_view name) const { return json::string_or_empty(file_, name); }

  Expiring<std::string> fetch_token(HttpClient& client, const std::stop_token& stop) const {
    const NamedValues form = grant();
    const std::string url = first_given({(*this)["token_uri"], kGoogleTokenUrl});
    if (!Url::parse(url)) refused("{}: token_uri is not an http or https URL", path_);
    return request_oauth_token(client, path_, url, form, stop);
  }

 private:
  std::string needed(std::string_view name) const {
    std::string value = (*this)[name];
    if (value.empty()) refused("{}: not a file of Google's credentials, since it has no {}", path_, name);
    return value;
  }

  NamedValues grant() const {
    const std::string type = needed("type"), universe = (*this)["universe_domain"];
    if (!universe.empty() && universe != "googleapis.com") refuse_kind("for another universe_domain");
    if (type == "service_account") {
      return {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"}, {"assertion", assertion()}};
    }
    if (type != "authorized_user") refuse_kind(is_word(type, "_") ? "of the type " + type : "of this type");
    return {{"grant_type", "refresh_token"},
            {"client_id", needed("client_id")},
            {"client_secret", needed("client_secret")},
            {"refresh_token", needed("refresh_token")}};
  }

  /// A signed JWT.
  std::string assertion() const {
    NamedValues head{{"alg", "RS256"}, {"typ", "JWT"}};
    if (!(*this)["private_key_id"].empty()) head.emplace_back("kid", (*this)["private_key_id"]);
    const std::time_t now = WallClock::to_time_t(WallClock::now());
    const std::string claims =
        json_object_of({{"iss", needed("client_email")}, {"scope", kReadOnlyScope}, {"aud", kGoogleTokenUrl}},
                       {{"iat", std::to_string(now)}, {"exp", std::to_string(now + kAssertionLife.count())}});
    const std::string text = base64url_of(json_object_of(head)) + '.' + base64url_of(claims);
    const std::optional<std::string> signature = rsa_sha256(needed("private_key"), text);
    if (!signature) refused("{}: private_key is not an RSA key in PEM", path_);
    return text + '.' + base64url_of(*signature);
  }

  [[noreturn]] void refuse_kind(std::string_view kind) const {
    refused(
        "{}: credentials {} are not supported; use --token-command 'gcloud auth application-default "
        "print-access-token', or --no-sign-request",
        path_, kind);
  }

  std::string path_;
  json::Json file_;
};

/// Empty if the user names no file, and gcloud has left none.
std::optional<GoogleCredentials> find_google_credentials(const std::string& named) {
  const std::string folder = first_given({environment_variable("CLOUDSDK_CONFIG"), "~/.config/gcloud"});
  const std::string path = first_given({named, folder + "/application_default_credentials.json"});
  // Some tools take the JSON itself here, or its base64, and a message must not repeat that.
  if (path.find_first_of("{\n") != std::string::npos || path.size() > kLongestCredentialsPath) {
    fail(Fault::kUsage, "GOOGLE_APPLICATION_CREDENTIALS must be the path of a file, not what it holds");
  }
  const std::optional<std::string> text = read_user_file(path);
  if (text) return GoogleCredentials(user_path(path), *text);
  if (!named.empty()) refused("GOOGLE_APPLICATION_CREDENTIALS names {}, which cannot be read", named);
  return std::nullopt;
}

/// Google's clients differ on whether the variable has a scheme, and the API's path.
std::string gcs_emulator() {
  std::string url(trimmed(environment_variable("STORAGE_EMULATOR_HOST")));
  if (!url.empty() && scheme_of(url).empty()) url.insert(0, "http://");
  url = checked_endpoint(url, "STORAGE_EMULATOR_HOST");
  return url.ends_with("/storage/v1") ? url.substr(0, url.rfind("/storage/v1")) : url;
}

}  // namespace

GcsSettings GcsSettings::resolve(const ReadOptions& options, std::span<const std::string> sources) {
  // Beside a catalog, the option is about S3.
  GcsSettings settings{.endpoint = checked_endpoint(sources.empty() ? "" : options.s3.endpoint_url, "--endpoint-url"),
                       .timeout = options.remote.timeout};
  const bool is_emulated = settings.endpoint.empty() && !gcs_emulator().empty();
  if (is_emulated) settings.endpoint = gcs_emulator();
  if (!options.s3.signing) return settings;

  settings.token = token_from_command(options.remote);
  settings.quota_project = environment_variable("GOOGLE_CLOUD_QUOTA_PROJECT");
  std::string own_project = environment_variable("GOOGLE_CLOUD_PROJECT");
  const std::string named = environment_variable("GOOGLE_APPLICATION_CREDENTIALS");
  if (const auto file = settings.token ? std::nullopt : find_google_credentials(named)) {
    settings.token = std::make_shared<Renewing<std::string>>(
        [credentials = *file, client = std::make_shared<HttpClient>(settings.timeout)](const std::stop_token& stop) {
          return credentials.fetch_token(*client, stop);
        });
    settings.token_only_on_demand = is_emulated && named.empty();
    settings.quota_project = first_given({settings.quota_project, (*file)["quota_project_id"]});
    own_project = first_given({own_project, (*file)["project_id"]});
  }
  if (!options.s3.requester_pays) return settings;
  settings.paying_project = first_given({settings.quota_project, own_project});
  if (settings.paying_project.empty()) {
    fail(Fault::kUsage, "--request-payer needs a project to bill; set GOOGLE_CLOUD_QUOTA_PROJECT");
  }
  return settings;
}

std::string GcsSettings::url_of(const ObjectPath& path, std::string_view api) const {
  return fmt::format("{}{}/storage/v1/b/{}/o{}{}", first_given({endpoint, "https://storage.googleapis.com"}), api,
                     path.bucket(), path.key.empty() ? "" : "/", url_encoded(path.key));
}

}  // namespace parquetfs::io
