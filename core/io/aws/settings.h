#pragma once

#include <string>
#include <string_view>

#include "core/base/runtime.h"
#include "core/io/aws/profile.h"

namespace parquetfs::io {

/// Where one AWS service is. The options, then the environment, then the profile, as the AWS CLI takes them.
struct AwsSettings {
  std::string service;  ///< As botocore calls it: `s3`, `glue`, `sso-oidc`.
  std::string region;
  std::string endpoint;   ///< With no `/` at its end. Empty: AWS.
  std::string ca_bundle;  ///< An absolute path. Empty: the system's certificates.

  // Which of AWS's own hosts to ask. All are false if there is an endpoint.
  bool fips = false;
  bool dual_stack = false;
  bool global = false;       ///< The host that names no region. It takes requests that are signed for `region`.
  bool accelerated = false;  ///< S3 Transfer Acceleration.

  /// `--endpoint-url` is for S3 alone. Opens no socket.
  static AwsSettings resolve(std::string service, const S3Options& options, const AwsProfile& profile);

  /// The endpoint, or else AWS's own in that region.
  std::string url_in(std::string_view in_region) const;
  /// Works only with a bucket's name put before the host's.
  std::string accelerated_url_in(std::string_view in_region) const;
};

/// Whether the text is safe in a host's name and in a signature.
bool is_region_name(std::string_view text);

}  // namespace parquetfs::io
