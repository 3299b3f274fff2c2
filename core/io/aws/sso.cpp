// Roles from IAM Identity Center.
//
// `aws sso login` leaves an access token in a file, for which the portal gives a role's keys. The file of an
// `sso-session` also holds a refresh token. Using that may use it up, so the new one is written back, as the SDKs do.

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "core/base/process.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/io/aws/settings.h"
#include "core/io/aws/sources.h"
#include "core/io/crypto.h"
#include "core/io/http/client.h"

namespace parquetfs::io {
namespace {

constexpr std::chrono::minutes kRefreshLead{15};

/// An object with these strings in place of its members of the same names. Empty ones change nothing.
json::Json with_strings(const json::Json& object, const NamedValues& strings) {
  std::vector<json::Json> members;
  for (const json::Json& member : object.items) members.push_back(member);
  for (const auto& [name, text] : strings) {
    if (text.empty()) continue;
    std::erase_if(members, [key = std::string_view(name)](const json::Json& member) { return member.key == key; });
    members.push_back({.is = json::Json::Is::kString, .key = name, .text = text});
  }
  return json::Json::nested(json::Json::Is::kObject, members);
}

/// Readers see the old text or the new. The file stays its owner's, also if root has mounted the table.
bool replace_private_file(const std::string& path, std::string_view text) {
  std::string draft = path + ".XXXXXX";
  const FileDescriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.is_open()) return false;
  struct stat old {};
  const bool is_replaced = stat(path.c_str(), &old) == 0 && fchown(file.number(), old.st_uid, -1) == 0 &&
                           ::write(file.number(), text.data(), text.size()) == std::ssize(text) &&
                           fsync(file.number()) == 0 && std::rename(draft.c_str(), path.c_str()) == 0;
  if (!is_replaced) unlink(draft.c_str());
  return is_replaced;
}

bool has_expired_by(const json::Json& time, WallClock::time_point moment) {
  return parse_expiration(time.text).value_or(moment) <= moment;
}

/// For one caller at a time.
class SsoLogin {
 public:
  SsoLogin(const AwsContext& context, const AwsProfile& profile)
      : subject_(profile.title()),
        advice_(fmt::format("run `aws sso login --profile {}`", profile.name())),
        query_(query_of(
            {{"role_name", required(profile, "sso_role_name")}, {"account_id", required(profile, "sso_account_id")}})),
        client_(context.options.remote.timeout) {
    const std::string start_url = required(profile, "sso_start_url");
    const S3Options in_sso_region{.region = required(profile, "sso_region")};
    portal_ = AwsSettings::resolve("sso", in_sso_region, context.profile);
    oidc_ = AwsSettings::resolve("sso-oidc", in_sso_region, context.profile);
    may_refresh_ = !profile["sso_session"].empty();
    cache_file_ = user_path(
        fmt::format("~/.aws/sso/cache/{}.json", hex_of(sha1(first_given({profile["sso_session"], start_url})))));
  }

  AwsKeys role_keys(const std::stop_token& stop) {
    HttpCall call{
        .subject = subject_,
        .request = {.url = fmt::format("{}/federation/credentials?{}", portal_.url_in(portal_.region), query_),
                    .credentials = {{"x-amz-sso_bearer_token", access_token(stop)}},
                    .ca_bundle = portal_.ca_bundle}};
    std::optional<AwsKeys> keys;
    call.find_flaw = [&](const HttpResponse& response) {
      const json::Json role = secret_json(response.body)["roleCredentials"];
      keys = whole_keys({role["accessKeyId"].text, role["secretAccessKey"].text, role["sessionToken"].text}, "");
      if (!keys) return "an answer with no keys";
      if (const std::optional<int64_t> milliseconds = role["expiration"].count()) {
        keys->expires = WallClock::time_point(std::chrono::nanoseconds(seconds_as_ns(*milliseconds / 1000)));
      }
      return "";
    };
    const HttpResponse response = client_.send(call, stop);
    if (response.succeeded()) return *std::move(keys);
    throw refusal_of(subject_,
                     response.status == 401 ? "the SSO login has ended; " + advice_
                                            : "SSO gives no keys for its sso_account_id and sso_role_name",
                     response);
  }

 private:
  static std::string required(const AwsProfile& profile, std::string_view setting) {
    const std::string session = profile["sso_session"];
    const std::string own = profile[setting], shared = profile[fmt::format("sso-session.{}", setting)];
    if (!own.empty() && !shared.empty() && own != shared) {
      refused("{} and its sso-session '{}' differ in {}", profile.title(), session, setting);
    }
    if (own.empty() && shared.empty()) {
      refused("{} uses SSO, but has no {}{}", profile.title(), setting,
              session.empty() ? "" : fmt::format(", nor has a section [sso-session {}]", session));
    }
    return first_given({own, shared});
  }

  std::string access_token(const std::stop_token& stop) {
    const std::string text = read_user_file(cache_file_).value_or("");
    if (std::exchange(last_read_, text) != text) login_ = secret_json(text);
    if (login_["accessToken"].text.empty() || has_control_character(login_["accessToken"].text)) {
      fail(Fault::kIo, "{}: there is no SSO login in {}; {}", subject_, cache_file_, advice_);
    }
    if (has_expired_by(login_["expiresAt"], WallClock::now() + kRefreshLead) && can_refresh()) {
      try {
        refresh(stop);
      } catch (const Error& error) {
        if (error.fault() == Fault::kCancelled || has_expired_by(login_["expiresAt"], WallClock::now())) throw;
        log(LogLevel::kWarning, error.what());
      }
    }
    if (has_expired_by(login_["expiresAt"], WallClock::now())) {
      fail(Fault::kIo, "{}: the SSO login has expired; {}", subject_, advice_);
    }
    return login_["accessToken"].text;
  }

  bool can_refresh() const {
    return may_refresh_ && !login_["refreshToken"].text.empty() &&
           !has_expired_by(login_["registrationExpiresAt"], WallClock::now());
  }

  void refresh(const std::stop_token& stop) {
    const std::string client_secret = login_["clientSecret"].text, refresh_token = login_["refreshToken"].text;
    const json::Json grant = with_strings({}, {{"grantType", "refresh_token"},
                                               {"clientId", login_["clientId"].text},
                                               {"clientSecret", client_secret},
                                               {"refreshToken", refresh_token}});
    HttpCall call{.subject = subject_,
                  .request = {.method = "POST",
                              .url = oidc_.url_in(oidc_.region) + "/token",
                              .headers = {{"Content-Type", "application/json"}},
                              .body = json::to_text(grant),
                              .secrets = {client_secret, refresh_token},
                              .ca_bundle = oidc_.ca_bundle}};
    json::Json answer;
    std::optional<uint32_t> lifetime;
    call.find_flaw = [&](const HttpResponse& response) {
      answer = secret_json(response.body);
      lifetime = whole_number<uint32_t>(answer["expiresIn"].text);
      const std::string token = answer["accessToken"].text;
      return lifetime && !token.empty() && !has_control_character(token) ? "" : "an answer with no access token";
    };
    const HttpResponse response = client_.send(call, stop);
    if (!response.succeeded()) throw refusal_of(subject_, "the SSO login cannot be renewed; " + advice_, response);
    const WallClock::time_point expires = WallClock::now() + std::chrono::seconds(*lifetime);
    login_ = with_strings(login_, {{"accessToken", answer["accessToken"].text},
                                   {"expiresAt", format_time(expires, "%Y-%m-%dT%H:%M:%SZ")},
                                   {"refreshToken", answer["refreshToken"].text}});
    if (!replace_private_file(cache_file_, json::to_text(login_))) {
      log(LogLevel::kWarning, fmt::format("{}: cannot save the renewed SSO login", cache_file_));
    }
  }

  const std::string subject_, advice_, query_;
  HttpClient client_;
  AwsSettings portal_, oidc_;
  bool may_refresh_ = false;
  std::string cache_file_;
  /// While the file stays as it was last read, `login_` holds what is newest, even if that could not be saved.
  std::string last_read_;
  json::Json login_;
};

}  // namespace

AwsCredentialSource sso_role(const AwsContext& context, const AwsProfile& profile) {
  if (profile["sso_account_id"].empty() && profile["sso_role_name"].empty()) return nullptr;
  return std::make_shared<Renewing<AwsCredentials>>(
      [login = std::make_shared<SsoLogin>(context, profile)](const std::stop_token& stop) {
        return login->role_keys(stop);
      });
}

}  // namespace parquetfs::io
