#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "core/io/http/message.h"

namespace parquetfs::io {

struct AwsCredentials {
  std::string key_id, secret, session_token;
  bool is_vended = false;  ///< By a catalog, for one table. Any denial may then mean that they have lapsed.

  bool empty() const { return key_id.empty(); }
};

/// Adds AWS Signature Version 4 to a request whose URL, headers and body are final. The URL is url_encoded().
/// libcurl can sign too, but some of its versions do so wrongly.
void sign_v4(HttpRequest& request, const AwsCredentials& credentials, std::string_view service, std::string_view region,
             std::chrono::system_clock::time_point now = std::chrono::system_clock::now());

}  // namespace parquetfs::io
