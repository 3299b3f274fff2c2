#include "core/io/aws/settings.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/error.h"
#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/http/url.h"

namespace parquetfs::io {
namespace {

/// One of AWS's separate clouds.
struct AwsPartition {
  std::string_view region_prefix, domain, dual_stack_domain;
};

constexpr std::array<AwsPartition, 7> kAwsPartitions{{
    {"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
    {"eusc-", "amazonaws.eu", "api.amazonwebservices.eu"},
    {"us-iso-", "c2s.ic.gov", "api.aws.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov", "api.aws.scloud"},
    {"eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
    {"us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
    {"", "amazonaws.com", "api.aws"},  // GovCloud too.
}};

/// Where `sts_regional_endpoints = legacy` means the global endpoint.
constexpr std::string_view kFirstStsRegions =
    "ap-northeast-1 ap-south-1 ap-southeast-1 ap-southeast-2 ca-central-1 eu-central-1 eu-north-1 eu-west-1 eu-west-2 "
    "eu-west-3 sa-east-1 us-east-1 us-east-2 us-west-1 us-west-2";

const AwsPartition& partition_of(std::string_view region) {
  return *std::ranges::find_if(
      kAwsPartitions, [&](const AwsPartition& partition) { return region.starts_with(partition.region_prefix); });
}

std::string configured_endpoint(std::string service, const AwsProfile& profile) {
  if (is_aws_true(profile.overridden_by("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls"))) {
    return {};
  }
  std::ranges::replace(service, '-', '_');
  std::string variable = "AWS_ENDPOINT_URL_" + service;
  for (char& c : variable) c = static_cast<char>(std::toupper(c));
  return first_given({environment_variable(variable.c_str()), environment_variable("AWS_ENDPOINT_URL"),
                      profile[fmt::format("services.{}.endpoint_url", service)], profile["endpoint_url"]});
}

bool prefers_global_sts(const AwsProfile& profile) {
  const std::string choice = profile.overridden_by("AWS_STS_REGIONAL_ENDPOINTS", "sts_regional_endpoints");
  if (!choice.empty() && choice != "regional" && choice != "legacy") {
    refused("sts_regional_endpoints must be regional or legacy");
  }
  return choice == "legacy";
}

/// These settings choose among AWS's own hosts, so an endpoint overrides them all.
void choose_hosts(AwsSettings& settings, const AwsProfile& profile) {
  const bool is_s3 = settings.service == "s3", is_sts = settings.service == "sts";
  std::string& region = settings.region;
  settings.fips = is_aws_true(profile.overridden_by("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint"));
  // Old tools ask for FIPS by a region such as `fips-us-east-1`.
  for (const std::string_view mark : {"fips-", "-fips"}) {
    if (const size_t at = region.find(mark); at != std::string::npos) {
      region.erase(at, mark.size());
      settings.fips = true;
    }
  }
  settings.dual_stack = is_aws_true(profile.overridden_by("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint")) ||
                        (is_s3 && is_aws_true(profile["s3.use_dualstack_endpoint"]));
  settings.accelerated = is_s3 && is_aws_true(profile["s3.use_accelerate_endpoint"]);
  if (is_s3 && region.starts_with("cn-") && (settings.fips || settings.accelerated)) {
    refused("S3 in {} has no endpoint for {}", region, settings.fips ? "use_fips_endpoint" : "use_accelerate_endpoint");
  }
  if (settings.accelerated && settings.fips) refused("use_accelerate_endpoint cannot go with use_fips_endpoint");

  const bool is_legacy =
      is_sts && prefers_global_sts(profile) && std::ranges::count(split(kFirstStsRegions, " "), region) > 0;
  settings.global =
      (is_legacy || (region == "aws-global" && (is_s3 || is_sts))) && !settings.fips && !settings.dual_stack;
  if (settings.global || region == "aws-global") region = "us-east-1";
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
  const std::string bundle = profile.overridden_by("AWS_CA_BUNDLE", "ca_bundle");
  if (!bundle.empty()) settings.ca_bundle = user_path(bundle);
  if (settings.endpoint.empty()) choose_hosts(settings, profile);
  return settings;
}

std::string AwsSettings::url_in(std::string_view in_region) const {
  if (!endpoint.empty()) return endpoint;
  if (global && in_region == region) return fmt::format("https://{}.amazonaws.com", service);
  const AwsPartition& partition = partition_of(in_region);
  if (service == "s3") {
    return fmt::format("https://s3{}{}.{}.{}", fips ? "-fips" : "", dual_stack ? ".dualstack" : "", in_region,
                       partition.domain);
  }
  // GovCloud's ordinary hosts for signing in are its FIPS hosts.
  const bool is_fips_anyway =
      in_region.starts_with("us-gov-") && !dual_stack && (service == "sts" || service.starts_with("sso"));
  const std::string name = service == "sso" ? "portal.sso" : service == "sso-oidc" ? "oidc" : service;
  return fmt::format("https://{}{}.{}.{}", name, fips && !is_fips_anyway ? "-fips" : "", in_region,
                     dual_stack ? partition.dual_stack_domain : partition.domain);
}

std::string AwsSettings::accelerated_url_in(std::string_view in_region) const {
  return fmt::format("https://s3-accelerate{}.{}", dual_stack ? ".dualstack" : "", partition_of(in_region).domain);
}

bool is_region_name(std::string_view text) {
  constexpr size_t kLongestLabel = 63;
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return !text.empty() && text.size() <= kLongestLabel && std::ranges::all_of(text, is_allowed);
}

}  // namespace parquetfs::io
