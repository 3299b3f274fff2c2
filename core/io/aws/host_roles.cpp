// The role of the container or the EC2 instance that we run in. Its keys come from an address that only this machine
// has, so no proxy is asked.

#include <arpa/inet.h>
#include <strings.h>

#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/aws/sources.h"
#include "core/io/http/client.h"

namespace parquetfs::io {
namespace {

/// The service answers at once or never: past its limit of hops, its answers are dropped on the way.
constexpr std::chrono::milliseconds kInstanceTimeout = std::chrono::seconds(3);

/// Loopback, and the agents of ECS and EKS.
bool is_container_agent(std::string host) {
  if (const size_t colon = host.rfind(':'); colon != std::string::npos && !host.ends_with(']')) host.erase(colon);
  if (in_addr address{}; inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return host.starts_with("127.") || host == "169.254.170.2" || host == "169.254.170.23";
  }
  return host == "localhost" || host == "[::1]" || host == "[fd00:ec2::23]";
}

std::string container_authorization() {
  constexpr const char* kFileVariable = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
  if (const std::string file = environment_variable(kFileVariable); !file.empty()) {
    return read_token_file(kFileVariable, file);
  }
  std::string token = environment_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
  if (has_control_character(token)) fail(Fault::kIo, "AWS_CONTAINER_AUTHORIZATION_TOKEN must be one line");
  return token;
}

AwsKeys ask_host_for_keys(HttpClient& client, HttpCall call, const std::stop_token& stop) {
  std::optional<AwsKeys> keys;
  call.find_flaw = [&](const HttpResponse& response) {
    const json::Json object = secret_json(response.body);
    keys = keys_in_json(object, "Token");
    // An instance that may not assume its role says so with status 200.
    if (const std::string code = object["Code"].text; !keys && code != "Success" && is_word(code, "")) {
      throw Error(Fault::kIo, "it has no keys to give: " + code).in_file(call.subject);
    }
    return keys ? "" : "an answer with no keys";
  };
  const HttpResponse response = client.send(call, stop);
  if (!response.succeeded()) throw refusal_of(call.subject, "it refused to give keys", response);
  return *std::move(keys);
}

AwsKeys ask_instance_for_keys(HttpClient& client, const std::string& url, const std::stop_token& stop) {
  HttpCall call{.subject = "the instance metadata service",
                .request = {.method = "PUT",
                            .url = url + "/latest/api/token",
                            .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "300"}},
                            .skips_proxy = true}};
  call.find_flaw = [](const HttpResponse& response) {
    const std::string_view line = trimmed(response.body);
    return line.empty() || has_control_character(line) ? "an answer that is not one line" : "";
  };
  const auto ask_for_line = [&](std::string_view meaning_of_refusal) {
    const HttpResponse response = client.send(call, stop);
    if (!response.succeeded()) throw refusal_of(call.subject, meaning_of_refusal, response);
    return std::string(trimmed(response.body));
  };
  const std::string token = ask_for_line("it is turned off, or does not speak IMDSv2");
  call.request = {.url = url + "/latest/meta-data/iam/security-credentials/",
                  .credentials = {{"x-aws-ec2-metadata-token", token}},
                  .skips_proxy = true};
  const std::string role = ask_for_line("it names no role for this instance");
  call.request.url += url_encoded(role, "+=,@");
  return ask_host_for_keys(client, std::move(call), stop);
}

}  // namespace

std::string container_credentials_url() {
  if (const std::string path = environment_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); !path.empty()) {
    if (!path.starts_with('/') || has_control_character(path)) {
      refused("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI must be a path that starts with /");
    }
    return "http://169.254.170.2" + path;
  }
  const std::string text = environment_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (text.empty()) return {};
  const std::optional<Url> url = Url::parse(text);
  if (!url || (url->scheme != "https" && !is_container_agent(url->host))) {
    refused("AWS_CONTAINER_CREDENTIALS_FULL_URI must be https://, or http:// on loopback or the agent of ECS or EKS");
  }
  return url->text();
}

AwsCredentialSource container_role(const AwsContext& context) {
  const std::string url = container_credentials_url();
  if (url.empty()) return nullptr;
  const auto client = std::make_shared<HttpClient>(context.options.remote.timeout);
  return std::make_shared<Renewing<AwsCredentials>>([client, url](const std::stop_token& stop) {
    HttpCall call{.subject = "the container's credentials service",
                  .request = {.url = url, .headers = {{"Accept", "application/json"}}, .skips_proxy = true}};
    if (const std::string token = container_authorization(); !token.empty()) {
      call.request.credentials.emplace_back("Authorization", token);
    }
    return ask_host_for_keys(*client, std::move(call), stop);
  });
}

std::string instance_metadata_url(const AwsProfile& profile) {
  const std::string given = profile.overridden_by("AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
  if (!given.empty()) return checked_endpoint(given, "AWS_EC2_METADATA_SERVICE_ENDPOINT");
  const std::string mode =
      profile.overridden_by("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "ec2_metadata_service_endpoint_mode");
  if (mode.empty() || strcasecmp(mode.c_str(), "IPv4") == 0) return "http://169.254.169.254";
  if (strcasecmp(mode.c_str(), "IPv6") != 0) refused("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE must be IPv4 or IPv6");
  return "http://[fd00:ec2::254]";
}

AwsCredentialSource instance_role(const AwsContext& context) {
  if (is_aws_true(environment_variable("AWS_EC2_METADATA_DISABLED"))) {
    refused("--instance-credentials asks for the instance's keys, but AWS_EC2_METADATA_DISABLED forbids that");
  }
  const auto client = std::make_shared<HttpClient>(std::min(context.options.remote.timeout, kInstanceTimeout));
  return std::make_shared<Renewing<AwsCredentials>>(
      [client, url = instance_metadata_url(context.profile)](const std::stop_token& stop) {
        return ask_instance_for_keys(*client, url, stop);
      });
}

}  // namespace parquetfs::io
