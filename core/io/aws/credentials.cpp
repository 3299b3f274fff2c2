#include "core/io/aws/credentials.h"

#include "core/base/error.h"
#include "core/base/process.h"

namespace parquetfs::io {
namespace {

AwsCredentials checked(AwsCredentials credentials, std::string_view origin) {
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
AwsCredentials find_credentials(const S3Options& options, const AwsProfile& profile) {
  const auto refuse_variable = [](const char* name) {
    if (!environment_variable(name).empty()) refuse_provider("the environment", name);
  };
  const std::string origin = fmt::format("the AWS profile '{}'", profile.name());
  if (options.profile.empty()) {
    AwsCredentials given =
        checked({environment_variable("AWS_ACCESS_KEY_ID"), environment_variable("AWS_SECRET_ACCESS_KEY"),
                 environment_variable("AWS_SESSION_TOKEN")},
                "the environment");
    if (!given.empty()) return given;
    refuse_variable("AWS_WEB_IDENTITY_TOKEN_FILE");
  }
  for (const char* setting : {"role_arn", "sso_session", "sso_start_url", "login_session"}) {
    if (!profile[setting].empty()) refuse_provider(origin, setting);
  }
  AwsCredentials stored =
      checked({profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]}, origin);
  if (!stored.empty()) return stored;
  if (!profile["credential_process"].empty()) refuse_provider(origin, "credential_process");
  refuse_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  refuse_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  return {};
}

}  // namespace

AwsCredentialSource find_aws_credentials(const ReadOptions& options, const AwsProfile& profile) {
  const AwsCredentials keys = options.s3.signing ? find_credentials(options.s3, profile) : AwsCredentials();
  return keys.empty() ? nullptr : std::make_shared<Renewing<AwsCredentials>>(keys);
}

void add_aws_signature(HttpRequest& request, const AwsCredentialSource& source, std::string_view service,
                       std::string_view region, const std::stop_token& stop) {
  if (!source) return;
  const std::shared_ptr<const AwsCredentials> credentials = source->get(stop);
  sign_v4(request, *credentials, service, region);
  request.mend = [source, credentials](const HttpResponse& response) {
    const std::string& code = response.error.code;
    // The answer to a HEAD has no code.
    const bool may_be_expired = code.empty() ? response.status == 400 || response.status == 403
                                             : code.starts_with("ExpiredToken") || code == "InvalidAccessKeyId";
    return may_be_expired && source->discard(credentials);
  };
}

std::string_view aws_denial(const HttpResponse& response, bool is_signed) {
  const std::string& code = response.error.code;
  if (code == "InvalidAccessKeyId") return "access denied: the server does not know the access key";
  if (code == "SignatureDoesNotMatch") return "access denied: the secret key is wrong";
  if (code == "ExpiredToken") return "access denied: the credentials have expired";
  if (response.status != 401 && response.status != 403) return {};
  return is_signed ? "access denied" : "access denied to a request with no credentials";
}

}  // namespace parquetfs::io
