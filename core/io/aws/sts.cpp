// Roles from the Security Token Service.

#include <pugixml.hpp>

#include "core/io/aws/settings.h"
#include "core/io/aws/sources.h"
#include "core/io/http/client.h"

namespace parquetfs::io {
namespace {

class RoleSessions {
 public:
  RoleSessions(const AwsContext& context, AwsRole role)
      : sts_(AwsSettings::resolve("sts", context.options.s3, context.profile)),
        role_(std::move(role)),
        client_(context.options.remote.timeout) {
    if (role_.session_name.empty()) {
      role_.session_name = fmt::format("parquetfs-{}", WallClock::to_time_t(WallClock::now()));
    }
  }

  /// The proof is either the keys of `caller` or an `identity_token`.
  AwsKeys start(const AwsCredentialSource& caller, const std::string& identity_token, const std::stop_token& stop) {
    const std::string action = caller ? "AssumeRole" : "AssumeRoleWithWebIdentity";
    HttpCall call{.subject = "the role " + role_.arn,
                  .request = {.method = "POST",
                              .url = sts_.url_in(sts_.region) + '/',
                              .headers = {{"Content-Type", "application/x-www-form-urlencoded; charset=utf-8"}},
                              .body = query_of({{"Action", action},
                                                {"Version", "2011-06-15"},
                                                {"RoleArn", role_.arn},
                                                {"RoleSessionName", role_.session_name},
                                                {"ExternalId", role_.external_id},
                                                {"DurationSeconds", role_.duration_seconds},
                                                {"WebIdentityToken", identity_token}}),
                              .secrets = {identity_token},
                              .ca_bundle = sts_.ca_bundle}};
    call.authorize = [&](HttpRequest& request) { add_aws_signature(request, caller, "sts", sts_.region, stop); };
    std::optional<AwsKeys> keys;
    call.find_flaw = [&](const HttpResponse& response) {
      keys = keys_in_answer(response.body, action);
      return keys ? "" : "an answer with no keys";
    };
    const HttpResponse response = client_.send(call, stop);
    if (response.succeeded()) return *std::move(keys);
    const std::string_view denial = caller ? aws_denial(response, /*is_signed=*/true) : "its web identity is refused";
    throw refusal_of(call.subject, fmt::format("cannot be assumed: {}", denial.empty() ? "STS refused" : denial),
                     response);
  }

 private:
  static std::optional<AwsKeys> keys_in_answer(std::string_view xml, const std::string& action) {
    pugi::xml_document document;
    if (!document.load_buffer(xml.data(), xml.size(), pugi::parse_default | pugi::parse_trim_pcdata)) return {};
    const pugi::xml_node keys = document.document_element().child((action + "Result").c_str()).child("Credentials");
    return whole_keys(
        {keys.child_value("AccessKeyId"), keys.child_value("SecretAccessKey"), keys.child_value("SessionToken")},
        keys.child_value("Expiration"));
  }

  const AwsSettings sts_;
  AwsRole role_;
  HttpClient client_;
};

}  // namespace

AwsCredentialSource assumed_role(const AwsContext& context, const AwsRole& role, AwsCredentialSource caller) {
  return std::make_shared<Renewing<AwsCredentials>>(
      [sessions = std::make_shared<RoleSessions>(context, role),
       caller = std::move(caller)](const std::stop_token& stop) { return sessions->start(caller, "", stop); });
}

AwsCredentialSource web_identity_role(const AwsContext& context, const AwsRole& role, std::string token_file) {
  return std::make_shared<Renewing<AwsCredentials>>([sessions = std::make_shared<RoleSessions>(context, role),
                                                     token_file = std::move(token_file)](const std::stop_token& stop) {
    return sessions->start(nullptr, read_token_file("the web identity token", token_file), stop);
  });
}

}  // namespace parquetfs::io
