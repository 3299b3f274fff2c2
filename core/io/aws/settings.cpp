#include "core/io/aws/settings.h"

#include <algorithm>
#include <cctype>

#include "core/base/error.h"
#include "core/base/process.h"
#include "core/io/http/url.h"

namespace parquetfs::io {
namespace {

std::string configured_endpoint(const std::string& service, const AwsProfile& profile) {
  const std::string ignore = first_given(
      {environment_variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), profile["ignore_configured_endpoint_urls"]});
  if (ignore == "true" || ignore == "True" || ignore == "TRUE") return {};
  std::string variable = "AWS_ENDPOINT_URL_" + service;
  for (char& c : variable) c = static_cast<char>(std::toupper(c));
  return first_given({environment_variable(variable.c_str()), environment_variable("AWS_ENDPOINT_URL"),
                      profile[fmt::format("services.{}.endpoint_url", service)], profile["endpoint_url"]});
}

}  // namespace

AwsSettings AwsSettings::resolve(std::string service, const S3Options& options, const AwsProfile& profile) {
  AwsSettings settings{.service = std::move(service)};
  const bool is_s3 = settings.service == "s3";
  settings.endpoint =
      checked_endpoint(first_given({is_s3 ? options.endpoint_url : "", configured_endpoint(settings.service, profile)}),
                       fmt::format("the {} endpoint", is_s3 ? "S3" : settings.service));
  settings.region = first_given({options.region, environment_variable("AWS_REGION"),
                                 environment_variable("AWS_DEFAULT_REGION"), profile["region"], "us-east-1"});
  if (!is_region_name(settings.region)) fail(Fault::kUsage, "'{}' is not the name of a region", settings.region);
  const std::string bundle = first_given({environment_variable("AWS_CA_BUNDLE"), profile["ca_bundle"]});
  if (!bundle.empty()) settings.ca_bundle = user_path(bundle);
  return settings;
}

std::string AwsSettings::url_in(std::string_view in_region) const {
  if (!endpoint.empty()) return endpoint;
  return fmt::format("https://{}.{}.amazonaws.com{}", service, in_region, in_region.starts_with("cn-") ? ".cn" : "");
}

bool is_region_name(std::string_view text) {
  constexpr size_t kLongestLabel = 63;
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return !text.empty() && text.size() <= kLongestLabel && std::ranges::all_of(text, is_allowed);
}

}  // namespace parquetfs::io
