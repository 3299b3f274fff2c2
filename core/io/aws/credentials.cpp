// Chooses the source of keys, in botocore's order. A source that is set up is never passed over: if it fails, the
// next might be another identity, or none.

#include "core/io/aws/credentials.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/aws/sources.h"

namespace parquetfs::io {
namespace {

using File = AwsProfile::File;

/// False if neither key is given.
bool are_given(const AwsCredentials& keys, std::string_view origin) {
  if (keys.key_id.empty() != keys.secret.empty()) {
    refused("{} must give both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither", origin);
  }
  if (has_control_character(keys.key_id + keys.secret + keys.session_token)) {
    refused("the credentials in {} hold a line break or another control character", origin);
  }
  return !keys.empty();
}

AwsCredentialSource environment_keys() {
  const AwsCredentials keys{
      environment_variable("AWS_ACCESS_KEY_ID"), environment_variable("AWS_SECRET_ACCESS_KEY"),
      first_given({environment_variable("AWS_SECURITY_TOKEN"), environment_variable("AWS_SESSION_TOKEN")})};
  if (!are_given(keys, "the environment")) return nullptr;
  const std::string expiration = environment_variable("AWS_CREDENTIAL_EXPIRATION");
  if (expiration.empty()) return std::make_shared<Renewing<AwsCredentials>>(keys);
  const std::optional<WallClock::time_point> expires = parse_expiration(expiration);
  if (!expires) refused("AWS_CREDENTIAL_EXPIRATION must be a time such as 2026-10-01T12:00:00Z");
  return std::make_shared<Renewing<AwsCredentials>>([keys, expiration, expires](const std::stop_token& /*stop*/) {
    if (WallClock::now() < *expires) return AwsKeys{keys, expires};
    fail(Fault::kIo, "the keys in the environment expired at {}, says AWS_CREDENTIAL_EXPIRATION", expiration);
  });
}

/// Tools such as saml2aws rewrite the file, so it is read again once a server finds its keys stale.
AwsCredentialSource stored_keys(const AwsProfile& profile, File file) {
  if (!are_given(profile.keys_in(file), profile.title())) return nullptr;
  return std::make_shared<Renewing<AwsCredentials>>([name = profile.name(), file, keys = profile.keys_in(file),
                                                     is_first = true](const std::stop_token& /*stop*/) mutable {
    if (std::exchange(is_first, false)) return AwsKeys{keys};
    try {
      const AwsProfile again(name);
      if (are_given(again.keys_in(file), again.title())) keys = again.keys_in(file);
    } catch (const Error& error) {
      // The file may be half written. The server then says again what is wrong with the old keys.
      log(LogLevel::kWarning, error.what());
    }
    return AwsKeys{keys};
  });
}

AwsCredentialSource process_keys(const AwsContext& context, const AwsProfile& profile) {
  if (profile["credential_process"].empty()) return nullptr;
  const std::string setting = "the credential_process of " + profile.title();
  return std::make_shared<Renewing<AwsCredentials>>(
      [setting, command = UserCommand(setting, profile["credential_process"]),
       timeout = context.options.remote.timeout](const std::stop_token& stop) {
        const json::Json printed = secret_json(command.run(stop, timeout));
        if (printed["Version"].count() != 1) fail(Fault::kIo, "{} must print JSON with \"Version\": 1", setting);
        std::optional<AwsKeys> keys = keys_in_json(printed, "SessionToken");
        if (keys) return *std::move(keys);
        fail(Fault::kIo, "{} must print an AccessKeyId and a SecretAccessKey, and any Expiration in ISO 8601", setting);
      });
}

AwsCredentialSource web_identity(const AwsContext& context, const AwsProfile& profile, bool heeds_environment) {
  const auto setting = [&](const char* variable, std::string_view name) {
    return heeds_environment ? profile.overridden_by(variable, name) : profile[name];
  };
  const std::string token_file = setting("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
  if (token_file.empty()) return nullptr;
  const AwsRole role{setting("AWS_ROLE_ARN", "role_arn"), setting("AWS_ROLE_SESSION_NAME", "role_session_name")};
  if (role.arn.empty()) {
    refused("a web identity needs a role: {}role_arn in {}", heeds_environment ? "AWS_ROLE_ARN, or " : "",
            profile.title());
  }
  return web_identity_role(context, role, token_file);
}

/// For what needs a person, or the AWS CLI's own state.
[[noreturn]] void leave_to_the_cli(const AwsProfile& profile, std::string_view setting) {
  refused(
      "{} has {}, which is not supported; use another profile with `credential_process = aws configure "
      "export-credentials --profile {}`",
      profile.title(), setting, profile.name());
}

/// All that a profile can give without the help of another. May be null.
AwsCredentialSource own_credentials(const AwsContext& context, const AwsProfile& profile, bool heeds_environment) {
  if (AwsCredentialSource found = web_identity(context, profile, heeds_environment)) return found;
  if (AwsCredentialSource found = sso_role(context, profile)) return found;
  if (AwsCredentialSource found = stored_keys(profile, File::kCredentials)) return found;
  if (!profile["login_session"].empty()) leave_to_the_cli(profile, "login_session");
  if (AwsCredentialSource found = process_keys(context, profile)) return found;
  return stored_keys(profile, File::kConfig);
}

bool assumes_role(const AwsProfile& profile) {
  return !profile["role_arn"].empty() && profile["web_identity_token_file"].empty();
}

AwsCredentialSource named_source(const AwsContext& context, const AwsProfile& profile) {
  const std::string name = profile["credential_source"];
  AwsCredentialSource source;
  if (name == "Environment") {
    source = environment_keys();
  } else if (name == "EcsContainer") {
    source = container_role(context);
  } else if (name != "Ec2InstanceMetadata") {
    refused("the credential_source of {} must be Environment, EcsContainer or Ec2InstanceMetadata", profile.title());
  } else if (context.options.s3.instance_credentials) {
    source = instance_role(context);
  } else {
    refused("{} has credential_source = {}, which needs --instance-credentials", profile.title(), name);
  }
  if (!source) refused("{} has credential_source = {}, but no credentials are there", profile.title(), name);
  return source;
}

/// `chain` names the profiles that have led here.
AwsCredentialSource role_credentials(const AwsContext& context, const AwsProfile& profile,
                                     std::vector<std::string> chain);

AwsCredentialSource source_profile(const AwsContext& context, const AwsProfile& profile,
                                   std::vector<std::string> chain) {
  chain.push_back(profile.name());
  const AwsProfile source(profile["source_profile"]);
  // A source's own keys win over its role, which is how a profile can be its own source.
  const bool has_keys = !source["aws_access_key_id"].empty() || !source["aws_secret_access_key"].empty();
  if (std::ranges::count(chain, source.name()) > 0 && !(has_keys && source.name() == profile.name())) {
    refused("source_profile leads in a circle: {} -> {}", fmt::join(chain, " -> "), source.name());
  }
  if (assumes_role(source) && !has_keys) return role_credentials(context, source, std::move(chain));
  AwsCredentialSource found = own_credentials(context, source, /*heeds_environment=*/false);
  if (!found) refused("{} is the source_profile of '{}', but has no credentials", source.title(), profile.name());
  return found;
}

AwsCredentialSource role_credentials(const AwsContext& context, const AwsProfile& profile,
                                     std::vector<std::string> chain) {
  if (!profile["mfa_serial"].empty()) leave_to_the_cli(profile, "mfa_serial");
  const bool has_source_profile = !profile["source_profile"].empty();
  if (has_source_profile != profile["credential_source"].empty()) {
    refused("{} has a role_arn, and so needs either source_profile or credential_source", profile.title());
  }
  const std::string duration = profile["duration_seconds"];
  const AwsRole role{profile["role_arn"], profile["role_session_name"], profile["external_id"],
                     whole_number<uint32_t>(duration) ? duration : ""};
  return assumed_role(
      context, role,
      has_source_profile ? source_profile(context, profile, std::move(chain)) : named_source(context, profile));
}

/// JSON services may give the code in a header alone: `Code:where it is described`.
std::string aws_error_code(const HttpResponse& response) {
  const std::string type = response.header("x-amzn-errortype");
  return first_given({type.substr(0, type.find(':')), response.error.code});
}

bool says_expired(std::string_view code) { return code.starts_with("ExpiredToken") || code == "TokenRefreshRequired"; }

/// Each service has its own code. Keys that were revoked get it, and on some servers so do keys that have expired.
bool says_unknown(std::string_view code) {
  constexpr std::array<std::string_view, 5> kCodes{"InvalidAccessKeyId", "InvalidClientTokenId",
                                                   "UnrecognizedClientException", "InvalidToken", "InvalidTokenId"};
  return std::ranges::count(kCodes, code) > 0;
}

}  // namespace

AwsCredentialSource find_aws_credentials(const ReadOptions& options, const AwsProfile& profile) {
  if (!options.s3.signing) return nullptr;
  const AwsContext context{options, profile};
  const bool heeds_environment = options.s3.profile.empty();
  if (AwsCredentialSource found = heeds_environment ? environment_keys() : nullptr) return found;
  if (assumes_role(profile)) return role_credentials(context, profile, {});
  if (AwsCredentialSource found = own_credentials(context, profile, heeds_environment)) return found;
  if (AwsCredentialSource found = container_role(context)) return found;
  if (options.s3.instance_credentials) return instance_role(context);
  if (!profile["sso_session"].empty() || !profile["sso_start_url"].empty()) {
    refused("{} uses SSO, but has no sso_account_id and no sso_role_name", profile.title());
  }
  return nullptr;
}

void add_aws_signature(HttpRequest& request, const AwsCredentialSource& source, std::string_view service,
                       std::string_view region, const std::stop_token& stop) {
  if (!source) return;
  const std::shared_ptr<const AwsCredentials> credentials = source->get(stop);
  sign_v4(request, *credentials, service, region);
  request.mend = [source, credentials](const HttpResponse& response) {
    const std::string code = aws_error_code(response);
    const bool may_have_lapsed = credentials->is_vended && response.status == 403;
    return (says_expired(code) || says_unknown(code) || may_have_lapsed) && source->discard(credentials);
  };
}

std::string_view aws_denial(const HttpResponse& response, bool is_signed) {
  const std::string code = aws_error_code(response);
  if (says_expired(code)) return "access denied: the credentials have expired";
  if (code.starts_with("InvalidToken")) return "access denied: the server does not know the session token";
  if (says_unknown(code)) return "access denied: the server does not know the access key";
  // Only S3 has a code for a signature with the wrong time.
  const std::string& message = response.error.message;
  if (code == "RequestTimeTooSkewed" || message.starts_with("Signature expired") ||
      message.starts_with("Signature not yet current")) {
    return "access denied: this machine's clock is wrong";
  }
  if (code == "SignatureDoesNotMatch" || code == "InvalidSignatureException")
    return "access denied: the secret key is wrong";
  if (response.status != 401 && response.status != 403 && code != "AccessDeniedException") return {};
  return is_signed ? "access denied"
                   : "access denied to a request with no credentials; on EC2, --instance-credentials gives it some";
}

}  // namespace parquetfs::io
