// Bearer tokens, and the two ways to get one that several services share.
#pragma once

#include <memory>
#include <string>

#include "core/base/runtime.h"
#include "core/io/http/client.h"
#include "core/io/http/renewing.h"

namespace parquetfs::io {

/// Null: requests carry no token.
using TokenSource = std::shared_ptr<Renewing<std::string>>;

/// Null for an empty token.
TokenSource fixed_token(std::string_view token);

/// What `--token-command` prints: a token alone, or JSON with an `accessToken`, an `access_token` or a `token`.
/// Null without that option.
TokenSource token_from_command(const RemoteOptions& options);

/// Posts a form to an OAuth2 token endpoint. The values of all but `grant_type` and `scope` count as secrets.
/// Errors name `subject`.
Expiring<std::string> request_oauth_token(HttpClient& client, const std::string& subject, const std::string& url,
                                          const NamedValues& form, const std::stop_token& stop);

/// Adds the token to a request, which is tried again with a new one if the server refuses it.
void add_bearer_token(HttpRequest& request, const TokenSource& tokens, const std::stop_token& stop);

}  // namespace parquetfs::io
