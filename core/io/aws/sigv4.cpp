#include "core/io/aws/sigv4.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/io/crypto.h"

namespace parquetfs::io {
namespace {

/// S3 signs the path as it is sent. Every other service signs it normalised, and encoded once more.
std::string canonical_path(std::string_view path, std::string_view service) {
  if (service == "s3") return path.empty() ? "/" : std::string(path);
  std::vector<std::string_view> names;
  for (const std::string_view name : split(path, "/")) {
    if (name == ".." && !names.empty()) names.pop_back();
    if (!name.empty() && name != "." && name != "..") names.push_back(name);
  }
  return url_encoded(fmt::format("/{}{}", fmt::join(names, "/"), !names.empty() && path.ends_with('/') ? "/" : ""),
                     "/");
}

std::string canonical_query(std::string_view query) {
  NamedValues parameters = parameters_in(query);
  std::ranges::sort(parameters);
  std::string text;
  for (const auto& [name, value] : parameters) text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, value);
  return text;
}

/// Names are in lower case, and each run of spaces in a value is one.
std::map<std::string, std::string> canonical_headers(const HttpRequest& request, const Url& url) {
  std::map<std::string, std::string> headers{{"host", url.host}};
  for (const NamedValues* some : {&request.headers, &request.credentials}) {
    for (const auto& [name, value] : *some) {
      std::vector<std::string_view> words = split(value, " ");
      std::erase(words, "");
      headers[in_lower_case(name)] = fmt::to_string(fmt::join(words, " "));
    }
  }
  return headers;
}

}  // namespace

void sign_v4(HttpRequest& request, const AwsCredentials& credentials, std::string_view service, std::string_view region,
             std::chrono::system_clock::time_point now) {
  const Url url = Url::parse(request.url).value();
  const std::string time = format_time(now, "%Y%m%dT%H%M%SZ");
  const std::string body_hash = hex_of(sha256(request.body));
  request.headers.insert(request.headers.end(), {{"x-amz-date", time}, {"x-amz-content-sha256", body_hash}});
  if (!credentials.session_token.empty())
    request.credentials.emplace_back("x-amz-security-token", credentials.session_token);

  std::string lines, names;
  for (const auto& [name, value] : canonical_headers(request, url)) {
    lines += fmt::format("{}:{}\n", name, value);
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string canonical = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, canonical_path(url.path, service),
                                            canonical_query(url.query), lines, names, body_hash);
  const std::string scope = fmt::format("{}/{}/{}/aws4_request", time.substr(0, 8), region, service);
  std::string key = "AWS4" + credentials.secret;
  for (const std::string_view part : split(scope, "/")) key = hmac_sha256(key, part);
  const std::string signature =
      hex_of(hmac_sha256(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, hex_of(sha256(canonical)))));
  request.credentials.emplace_back("Authorization",
                                   fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                               credentials.key_id, scope, names, signature));
  request.secrets.insert(request.secrets.end(),
                         {credentials.key_id, credentials.secret, credentials.session_token, signature});
}

}  // namespace parquetfs::io
