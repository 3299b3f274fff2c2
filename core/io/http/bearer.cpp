#include "core/io/http/bearer.h"

#include "core/base/process.h"
#include "core/base/text.h"
#include "core/json/lenient.h"

namespace parquetfs::io {
namespace {

/// Iceberg's REST catalog answers an expired token with 419.
constexpr long kAuthenticationTimeout = 419;

bool is_token(std::string_view text) {
  return !text.empty() && !has_control_character(text) && text.find(' ') == text.npos;
}

/// Empty unless the text is a JSON object with a token. OAuth2 says `expires_in`, and Azure's CLI `expires_on`.
std::optional<Expiring<std::string>> token_in_json(std::string_view text, WallClock::time_point asked) {
  const json::Json answer = json::object_or_null(text);
  const auto said = [&](std::string_view name) { return std::string(answer[name].text); };
  Expiring<std::string> token{first_given({said("access_token"), said("accessToken"), said("token")})};
  if (const auto seconds = whole_number<uint32_t>(said("expires_in"))) {
    token.expires = asked + std::chrono::seconds(*seconds);
  } else if (const auto since_1970 = whole_number<uint32_t>(said("expires_on"))) {
    token.expires = WallClock::from_time_t(*since_1970);
  }
  return is_token(token.value) ? std::optional(token) : std::nullopt;
}

}  // namespace

TokenSource fixed_token(std::string_view token) {
  return trimmed(token).empty() ? nullptr : std::make_shared<Renewing<std::string>>(std::string(trimmed(token)));
}

TokenSource token_from_command(const RemoteOptions& options) {
  if (options.token_command.empty()) return nullptr;
  const UserCommand command("--token-command", options.token_command);
  return std::make_shared<Renewing<std::string>>([command, timeout = options.timeout](const std::stop_token& stop) {
    const std::string printed(trimmed(command.run(stop, timeout)));
    if (!printed.starts_with('{') && is_token(printed)) return Expiring<std::string>{printed};
    std::optional<Expiring<std::string>> token = token_in_json(printed, WallClock::now());
    if (!token) fail(Fault::kIo, "--token-command printed neither one word nor JSON with an access token");
    return *std::move(token);
  });
}

Expiring<std::string> request_oauth_token(HttpClient& client, const std::string& subject, const std::string& url,
                                          const NamedValues& form, const std::stop_token& stop) {
  HttpCall call{.subject = subject,
                .request = {.method = "POST",
                            .url = url,
                            .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                            .body = query_of(form)}};
  for (const auto& [name, value] : form) {
    if (name != "grant_type" && name != "scope") call.request.secrets.push_back(value);
  }
  const WallClock::time_point asked = WallClock::now();
  std::optional<Expiring<std::string>> token;
  call.find_flaw = [&](const HttpResponse& response) {
    token = token_in_json(response.body, asked);
    return token ? "" : "an answer with no access token";
  };
  const HttpResponse response = client.send(call, stop);
  if (response.succeeded()) return *std::move(token);
  const bool is_denied = response.status == 400 || response.status == 401 || response.status == 403;
  throw refusal_of(
      subject,
      is_denied ? "access denied: the token service refused the credentials" : "the token service refused the request",
      response);
}

void add_bearer_token(HttpRequest& request, const TokenSource& tokens, const std::stop_token& stop) {
  if (!tokens) return;
  const std::shared_ptr<const std::string> token = tokens->get(stop);
  request.credentials.emplace_back("Authorization", "Bearer " + *token);
  request.mend = [tokens, token](const HttpResponse& response) {
    const bool is_refused =
        response.status == 401 || response.status == 403 || response.status == kAuthenticationTimeout;
    return is_refused && tokens->discard(token);
  };
}

}  // namespace parquetfs::io
