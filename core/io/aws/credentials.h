#pragma once

#include <memory>
#include <string_view>

#include "core/base/runtime.h"
#include "core/io/aws/profile.h"
#include "core/io/aws/sigv4.h"
#include "core/io/http/renewing.h"

namespace parquetfs::io {

/// Null: requests are not signed.
using AwsCredentialSource = std::shared_ptr<Renewing<AwsCredentials>>;

/// The first source that the user has set up, in the AWS CLI's order. Asks no server and runs no command yet.
AwsCredentialSource find_aws_credentials(const ReadOptions& options, const AwsProfile& profile);

/// Signs a request, which is tried again with new credentials if the server says that these are expired or unknown.
/// Any other refusal renews nothing: a policy may deny many requests, and each would run a command or ask a service.
void add_aws_signature(HttpRequest& request, const AwsCredentialSource& source, std::string_view service,
                       std::string_view region, const std::stop_token& stop);

/// What a refusal by any AWS service says of the credentials, in the user's words. Empty if it is about something else.
std::string_view aws_denial(const HttpResponse& response, bool is_signed);

}  // namespace parquetfs::io
