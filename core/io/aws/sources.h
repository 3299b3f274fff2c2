// The sources of temporary keys. credentials.cpp chooses among them.
//
// Making one checks its settings, and asks nobody. Whatever fails later is Fault::kIo, since it may pass.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/io/aws/credentials.h"
#include "core/json/json.h"

namespace parquetfs::io {

using AwsKeys = Expiring<AwsCredentials>;

/// What every source goes by. As in the AWS CLI, the profile that the user chose gives the region and the endpoints,
/// also for the profiles that it leads to.
struct AwsContext {
  const ReadOptions& options;
  const AwsProfile& profile;
};

struct AwsRole {
  std::string arn, session_name, external_id, duration_seconds;
};

/// STS's AssumeRole, asked with the keys of `caller`.
AwsCredentialSource assumed_role(const AwsContext& context, const AwsRole& role, AwsCredentialSource caller);
/// STS's AssumeRoleWithWebIdentity. The file is read for each renewal, since its owner replaces it.
AwsCredentialSource web_identity_role(const AwsContext& context, const AwsRole& role, std::string token_file);

/// The role that `profile` names in IAM Identity Center, by the token that `aws sso login` left. Null if it names none.
AwsCredentialSource sso_role(const AwsContext& context, const AwsProfile& profile);

/// Where the environment says that a container's keys are. Empty if it does not say.
std::string container_credentials_url();
/// Null if there is no such URL.
AwsCredentialSource container_role(const AwsContext& context);

std::string instance_metadata_url(const AwsProfile& profile);
/// By IMDSv2.
AwsCredentialSource instance_role(const AwsContext& context);

/// Empty unless the keys are whole and fit for a header, and `expiration` is empty or a time.
std::optional<AwsKeys> whole_keys(AwsCredentials keys, std::string_view expiration);
/// The keys in a JSON object from a command, a container or an instance, which differ only in the token's name.
std::optional<AwsKeys> keys_in_json(const json::Json& object, std::string_view token_name);
/// A null unless the text is a JSON object. It says nothing of a flaw, since the text is secret.
json::Json secret_json(std::string_view text);
std::optional<WallClock::time_point> parse_expiration(std::string_view text);
/// The one line in a file that `setting` names.
std::string read_token_file(std::string_view setting, const std::string& path);

}  // namespace parquetfs::io
