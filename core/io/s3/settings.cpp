#include "core/io/s3/settings.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/local/local_store.h"
#include "core/io/store.h"

namespace parquetfs::io {
namespace {

constexpr std::string_view kAfterScheme = "://";

/// Starts with a letter or a digit, and holds only letters, digits and `marks`.
bool is_word(std::string_view text, std::string_view marks) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto is_allowed = [&](char c) { return is_plain(c) || marks.find(c) != std::string_view::npos; };
  return !text.empty() && is_plain(text.front()) && std::ranges::all_of(text, is_allowed);
}

}  // namespace

std::optional<S3Path> S3Path::parse(std::string_view url) {
  const std::string scheme = scheme_of(url);
  if (!is_s3_scheme(scheme)) return std::nullopt;
  url.remove_prefix(scheme.size() + kAfterScheme.size());
  const std::string_view bucket = url.substr(0, url.find('/'));
  if (!is_word(bucket, "-._")) return std::nullopt;
  return S3Path{std::string(bucket), std::string(url.substr(std::min(bucket.size() + 1, url.size())))};
}

std::string S3Path::text() const { return "s3://" + bucket + (key.empty() ? "" : "/") + key; }

std::string scheme_of(std::string_view url) {
  std::string scheme(url.substr(0, url.find(kAfterScheme)));
  if (scheme.size() == url.size() || !is_word(scheme, "+-.")) return {};
  for (char& c : scheme) c = static_cast<char>(std::tolower(c));
  return scheme;
}

bool is_s3_scheme(std::string_view scheme) { return scheme == "s3" || scheme == "s3a" || scheme == "s3n"; }

namespace {

/// Empty if the variable is not set.
std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets a variable.
  return value != nullptr ? value : "";
}

/// One profile of the AWS CLI, from its `credentials` and `config` files.
class AwsProfile {
 public:
  /// With no name: the one that the environment names, or else `default`, which alone need not exist.
  explicit AwsProfile(std::string name);

  const std::string& name() const { return name_; }
  /// Empty if it is not set. A nested setting is `s3.addressing_style`; one of the profile's `services` section is
  /// `services.s3.endpoint_url`.
  std::string operator[](std::string_view setting) const;

 private:
  std::string name_;
  std::map<std::string, std::string, std::less<>> settings_;
};

using IniSection = std::map<std::string, std::string, std::less<>>;
using IniFile = std::map<std::string, IniSection>;

constexpr uint64_t kLargestAwsFile = uint64_t{16} << 20;
constexpr std::string_view kBlanks = " \t\r";

/// `[ profile  "a b" ]` is `profile a b`.
std::string section_name(std::string_view line) {
  const std::string_view name = trimmed(line.substr(1, line.rfind(']') - 1));
  const std::string_view kind = name.substr(0, name.find_first_of(kBlanks));
  if (kind == name || (kind != "profile" && kind != "services")) return std::string(name);
  return fmt::format("{} {}", kind, trimmed(name.substr(kind.size()), " \t\"'"));
}

/// A mistake is reported by its line's number alone, since the line may hold a secret.
IniFile parse_ini(std::string_view text, const std::string& path) {
  IniFile file;
  IniSection* section = nullptr;
  std::string parent;
  size_t parent_indent = std::string_view::npos;
  for (size_t start = 0, number = 1; start < text.size(); ++number) {
    const std::string_view whole = text.substr(start, text.find('\n', start) - start);
    start += whole.size() + 1;
    const std::string_view line = trimmed(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[') && line.find(']') != std::string_view::npos) {
      section = &file[section_name(line)];
      parent_indent = std::string_view::npos;
      continue;
    }
    const size_t indent = whole.find_first_not_of(kBlanks);
    const bool is_nested = indent > parent_indent;
    const size_t mark = line.find_first_of("=:");
    if (mark == std::string_view::npos && is_nested) continue;  // The rest of a long value.
    if (mark == std::string_view::npos || section == nullptr) {
      refused("{}: line {} is neither a [section] nor a setting in one", path, number);
    }
    std::string name(trimmed(line.substr(0, mark)));
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    (*section)[is_nested ? fmt::format("{}.{}", parent, name) : name] = trimmed(line.substr(mark + 1));
    if (is_nested) continue;
    parent = name;
    parent_indent = indent;
  }
  return file;
}

/// A mount that fstab starts has no HOME.
std::string home_folder() {
  if (std::string home = environment_variable("HOME"); !home.empty()) return home;
  const passwd* user = getpwuid(geteuid());  // NOLINT(concurrency-mt-unsafe): no thread has started yet.
  return user != nullptr ? user->pw_dir : "";
}

IniFile read_aws_file(const char* variable, std::string_view name) {
  std::string path = environment_variable(variable);
  if (path.empty()) path = fmt::format("~/.aws/{}", name);
  if (path.starts_with("~/")) path.replace(0, 1, home_folder());
  Runtime runtime({.threads = 1});
  const IoContext io(runtime);
  const std::shared_ptr<Store> store = local_store();
  const std::optional<FileInfo> file = store->stat(io, path);
  return file && !file->is_folder ? parse_ini(read_whole(io, *store, *file, kLargestAwsFile), path) : IniFile();
}

AwsProfile::AwsProfile(std::string name) : name_(std::move(name)) {
  if (name_.empty()) name_ = environment_variable("AWS_PROFILE");
  if (name_.empty()) name_ = environment_variable("AWS_DEFAULT_PROFILE");
  if (name_.empty()) name_ = "default";
  IniFile credentials = read_aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials");
  IniFile config = read_aws_file("AWS_CONFIG_FILE", "config");
  if (name_ != "default" && !credentials.contains(name_) && !config.contains("profile " + name_)) {
    refused("the AWS profile '{}' is in neither the credentials file nor the config file", name_);
  }
  settings_ = std::move(credentials[name_]);
  // One file's token must not join the other file's keys.
  if (settings_.contains("aws_access_key_id")) settings_.try_emplace("aws_session_token");
  settings_.merge(config["profile " + name_]);
  if (name_ == "default") settings_.merge(config[name_]);
  for (const auto& [setting, value] : config["services " + (*this)["services"]])
    settings_["services." + setting] = value;
}

std::string AwsProfile::operator[](std::string_view setting) const {
  const auto found = settings_.find(setting);
  return found != settings_.end() ? found->second : "";
}

constexpr size_t kLongestHostLabel = 63;

std::string first_given(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if_not(choices, &std::string::empty);
  return found != choices.end() ? *found : "";
}

bool is_host_label(std::string_view text) {
  return text.size() <= kLongestHostLabel && !text.ends_with('-') &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; });
}

S3Credentials checked(S3Credentials credentials, std::string_view origin) {
  if (credentials.key_id.empty() != credentials.secret.empty()) {
    refused("{} must give both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither", origin);
  }
  if (has_control_character(credentials.key_id + credentials.secret + credentials.session_token)) {
    refused("the credentials in {} hold a line break or another control character", origin);
  }
  return credentials;
}

[[noreturn]] void refuse_provider(std::string_view origin, std::string_view setting) {
  unsupported(
      "{} gets its credentials by {}, which is not supported; set keys with `eval \"$(aws configure "
      "export-credentials --format env)\"`, or use --no-sign-request",
      origin, setting);
}

/// Sources that would need another service are refused where the AWS CLI would use them, and never passed over.
S3Credentials find_credentials(const S3Options& options, const AwsProfile& profile) {
  const auto refuse_variable = [](const char* name) {
    if (!environment_variable(name).empty()) refuse_provider("the environment", name);
  };
  const std::string origin = fmt::format("the AWS profile '{}'", profile.name());
  if (options.profile.empty()) {
    S3Credentials given =
        checked({environment_variable("AWS_ACCESS_KEY_ID"), environment_variable("AWS_SECRET_ACCESS_KEY"),
                 environment_variable("AWS_SESSION_TOKEN")},
                "the environment");
    if (!given.empty()) return given;
    refuse_variable("AWS_WEB_IDENTITY_TOKEN_FILE");
  }
  for (const char* setting : {"role_arn", "sso_session", "sso_start_url", "login_session"}) {
    if (!profile[setting].empty()) refuse_provider(origin, setting);
  }
  S3Credentials stored =
      checked({profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]}, origin);
  if (!stored.empty()) return stored;
  if (!profile["credential_process"].empty()) refuse_provider(origin, "credential_process");
  refuse_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  refuse_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  return {};
}

std::string configured_endpoint(const AwsProfile& profile) {
  const std::string ignore = first_given(
      {environment_variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), profile["ignore_configured_endpoint_urls"]});
  if (ignore == "true" || ignore == "True" || ignore == "TRUE") return {};
  return first_given({environment_variable("AWS_ENDPOINT_URL_S3"), environment_variable("AWS_ENDPOINT_URL"),
                      profile["services.s3.endpoint_url"], profile["endpoint_url"]});
}

/// A bad one is not repeated in the message, since it may hold a password.
std::string checked_endpoint(std::string url) {
  if (url.empty()) return url;
  url.erase(url.find_last_not_of('/') + 1);
  const std::string scheme = scheme_of(url);
  if ((scheme != "http" && scheme != "https") || url.find_first_of("@?# ") != std::string::npos ||
      has_control_character(url)) {
    fail(Fault::kUsage, "the S3 endpoint must be http://HOST[:PORT] or https://HOST[:PORT], with no user or query");
  }
  return url;
}

}  // namespace

S3Settings S3Settings::resolve(const S3Options& options) {
  const AwsProfile profile(options.profile);
  S3Settings settings;
  if (options.signing) settings.credentials = find_credentials(options, profile);
  settings.endpoint = checked_endpoint(first_given({options.endpoint_url, configured_endpoint(profile)}));
  settings.region = first_given({options.region, environment_variable("AWS_REGION"),
                                 environment_variable("AWS_DEFAULT_REGION"), profile["region"], "us-east-1"});
  if (!is_region_name(settings.region)) fail(Fault::kUsage, "'{}' is not the name of a region", settings.region);
  const std::string bundle = first_given({environment_variable("AWS_CA_BUNDLE"), profile["ca_bundle"]});
  if (!bundle.empty()) settings.ca_bundle = std::filesystem::absolute(bundle);
  const std::string style = profile["s3.addressing_style"];
  if (style == "path") settings.addressing = Addressing::kPath;
  if (style == "virtual") settings.addressing = Addressing::kHost;
  return settings;
}

std::string S3Settings::url_of(const S3Path& path, std::string_view bucket_region) const {
  std::string url = endpoint;
  if (url.empty()) {
    url = fmt::format("https://s3.{}.amazonaws.com{}", bucket_region, bucket_region.starts_with("cn-") ? ".cn" : "");
  }
  const bool prefers_host = addressing == Addressing::kAuto ? endpoint.empty() : addressing == Addressing::kHost;
  // No certificate covers a bucket with a dot in its name.
  if (prefers_host && is_host_label(path.bucket)) {
    url.insert(url.find("//") + 2, path.bucket + '.').append("/");
  } else {
    url.append("/").append(path.bucket).append(path.key.empty() ? "" : "/");
  }
  return url + url_encoded(path.key, "/");
}

bool is_region_name(std::string_view text) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return !text.empty() && text.size() <= kLongestHostLabel && std::ranges::all_of(text, is_allowed);
}

std::string url_encoded(std::string_view text, std::string_view kept) {
  return percent_encoded(text, [&](char c, bool /*is_first*/) {
    const bool is_unreserved =
        std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '-' || c == '.' || c == '_' || c == '~';
    return !is_unreserved && kept.find(c) == std::string_view::npos;
  });
}

}  // namespace parquetfs::io
