// Settings and URLs only: nothing here opens a socket.

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/error.h"
#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/aws/sources.h"
#include "core/io/s3/s3_store.h"
#include "tests/core/io/scratch_folder.h"

namespace parquetfs::io {
namespace {

class S3SettingsTest : public ScratchFolder {
 protected:
  void SetUp() override {
    ScratchFolder::SetUp();
    forget_variables();
    setenv("AWS_CONFIG_FILE", path("config").c_str(), 1);
    setenv("AWS_SHARED_CREDENTIALS_FILE", path("credentials").c_str(), 1);
  }
  ~S3SettingsTest() override { forget_variables(); }

  static void forget_variables() {
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      if (text.starts_with("AWS_")) names.emplace_back(text.substr(0, text.find('=')));
    }
    for (const std::string& name : names) unsetenv(name.c_str());
  }

  static S3Settings resolve(const S3Options& options) { return S3Settings::resolve({.s3 = options}); }

  static std::string url_of(const std::string& object, const S3Options& options = {}) {
    const S3Settings settings = resolve(options);
    return settings.url_of(*parse_s3_path(object), settings.aws.region);
  }

  static std::string service_url(const std::string& service, const std::string& region) {
    const AwsSettings settings = AwsSettings::resolve(service, {.region = region}, AwsProfile(""));
    return settings.url_in(settings.region);
  }

  static auto says(const std::string& words) { return testing::ThrowsMessage<Error>(testing::HasSubstr(words)); }
};

TEST_F(S3SettingsTest, BuildsTheUrlsOfAws) {
  EXPECT_EQ(url_of("s3://b/k=1/a b+é%.parquet"),
            "https://b.s3.us-east-1.amazonaws.com/k%3D1/a%20b%2B%C3%A9%25.parquet");
  EXPECT_EQ(url_of("s3://b", {.region = "eu-west-1"}), "https://b.s3.eu-west-1.amazonaws.com/");
  EXPECT_EQ(url_of("s3://b/k", {.region = "cn-north-1"}), "https://b.s3.cn-north-1.amazonaws.com.cn/k");
  EXPECT_EQ(url_of("s3://a.b/k"), "https://s3.us-east-1.amazonaws.com/a.b/k");
  EXPECT_EQ(url_of("s3://Old_Name"), "https://s3.us-east-1.amazonaws.com/Old_Name");
  EXPECT_THROW(url_of("s3://b", {.region = "a/b"}), Error);
}

TEST_F(S3SettingsTest, TakesTheEndpointInOrder) {
  write("config", "[default]\nendpoint_url = http://localhost:1/base/\n");
  EXPECT_EQ(url_of("s3://b/k"), "http://localhost:1/base/b/k");
  write("config",
        "[default]\nendpoint_url = http://localhost:1\nservices = s\ns3 =\n  addressing_style = virtual\n"
        "[services s]\nsqs =\n  endpoint_url = http://localhost:9\ns3 =\n  endpoint_url = http://localhost:2");
  EXPECT_EQ(url_of("s3://b/k"), "http://b.localhost:2/k");
  setenv("AWS_ENDPOINT_URL", "http://localhost:3", 1);
  EXPECT_EQ(url_of("s3://b"), "http://b.localhost:3/");
  setenv("AWS_ENDPOINT_URL_S3", "http://localhost:4", 1);
  EXPECT_EQ(url_of("s3://b"), "http://b.localhost:4/");
  EXPECT_EQ(url_of("s3://b", {.endpoint_url = "http://localhost:5"}), "http://b.localhost:5/");
  setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true", 1);
  EXPECT_EQ(resolve({}).aws.endpoint, "");
}

TEST_F(S3SettingsTest, TakesTheRegionInOrder) {
  write("config", "[default]\nregion = one\n[profile p]\nregion = two\n");
  EXPECT_EQ(resolve({}).aws.region, "one");
  EXPECT_EQ(resolve({.profile = "p"}).aws.region, "two");
  setenv("AWS_DEFAULT_REGION", "three", 1);
  EXPECT_EQ(resolve({}).aws.region, "three");
  setenv("AWS_REGION", "four", 1);
  EXPECT_EQ(resolve({}).aws.region, "four");
  EXPECT_EQ(resolve({.region = "five"}).aws.region, "five");
}

/// tests/remote/test_aws_signatures.py holds the table against botocore.
TEST_F(S3SettingsTest, KnowsTheHostsOfEveryPartition) {
  const std::string table = read_user_file(TEST_DATA "/aws_hosts.csv").value();
  const std::vector<std::string_view> lines = split(trimmed(table), "\n");
  ASSERT_GT(lines.size(), 40);
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const std::vector<std::string_view> cells = split(line, ",");
    for (size_t variant = 0; variant < 4; ++variant) {
      setenv("AWS_USE_FIPS_ENDPOINT", variant % 2 == 1 ? "true" : "false", 1);
      setenv("AWS_USE_DUALSTACK_ENDPOINT", variant >= 2 ? "True" : "", 1);
      const auto url = [&] { return service_url(std::string(cells[0]), std::string(cells[1])); };
      if (const std::string_view host = cells.at(2 + variant); host == "refused") {
        EXPECT_THAT(url, says("use_fips_endpoint")) << line;
      } else {
        EXPECT_EQ(url(), "https://" + std::string(host));
      }
    }
  }
}

TEST_F(S3SettingsTest, TakesFipsAndDualStackInOrder) {
  write("config", "[default]\nuse_fips_endpoint = true\ns3 =\n  use_dualstack_endpoint = true\n");
  EXPECT_EQ(url_of("s3://b/k"), "https://b.s3-fips.dualstack.us-east-1.amazonaws.com/k");
  EXPECT_EQ(service_url("glue", ""), "https://glue-fips.us-east-1.amazonaws.com");
  EXPECT_EQ(url_of("s3://b/k", {.endpoint_url = "http://localhost:1", .region = "cn-north-1"}),
            "http://localhost:1/b/k");
  setenv("AWS_USE_FIPS_ENDPOINT", "false", 1);
  EXPECT_EQ(url_of("s3://a.b/k"), "https://s3.dualstack.us-east-1.amazonaws.com/a.b/k");
  EXPECT_EQ(service_url("glue", "fips-us-west-2"), "https://glue-fips.us-west-2.amazonaws.com");
}

TEST_F(S3SettingsTest, KnowsTheGlobalEndpoints) {
  EXPECT_EQ(url_of("s3://b/k", {.region = "aws-global"}), "https://b.s3.amazonaws.com/k");
  EXPECT_EQ(resolve({.region = "aws-global"}).aws.url_in("eu-west-1"), "https://s3.eu-west-1.amazonaws.com");
  write("config", "[default]\nsts_regional_endpoints = legacy\n");
  EXPECT_EQ(service_url("sts", "eu-west-1"), "https://sts.amazonaws.com");
  EXPECT_EQ(AwsSettings::resolve("sts", {.region = "eu-west-1"}, AwsProfile("")).region, "us-east-1");
  EXPECT_EQ(service_url("sts", "af-south-1"), "https://sts.af-south-1.amazonaws.com");
  EXPECT_EQ(service_url("glue", "eu-west-1"), "https://glue.eu-west-1.amazonaws.com");
  setenv("AWS_STS_REGIONAL_ENDPOINTS", "other", 1);
  EXPECT_THAT([] { service_url("sts", ""); }, says("sts_regional_endpoints"));
}

TEST_F(S3SettingsTest, AcceleratesWhereItCan) {
  write("config", "[default]\ns3 =\n  use_accelerate_endpoint = true\n");
  EXPECT_EQ(url_of("s3://b/k"), "https://b.s3-accelerate.amazonaws.com/k");
  EXPECT_EQ(url_of("s3://a.b/k"), "https://s3.us-east-1.amazonaws.com/a.b/k");
  EXPECT_EQ(url_of("s3://b/k", {.endpoint_url = "http://localhost:1"}), "http://localhost:1/b/k");
  setenv("AWS_USE_DUALSTACK_ENDPOINT", "true", 1);
  EXPECT_EQ(url_of("s3://b/k"), "https://b.s3-accelerate.dualstack.amazonaws.com/k");
  setenv("AWS_USE_FIPS_ENDPOINT", "true", 1);
  EXPECT_THAT([] { resolve({}); }, says("use_accelerate_endpoint"));
}

TEST_F(S3SettingsTest, RefusesBucketsWithHostsOfTheirOwn) {
  EXPECT_THAT([] { url_of("s3://b--usw2-az1--x-s3/k"); }, says("S3 Express"));
  EXPECT_THAT([] { url_of("s3://b--op-s3/k"); }, says("Outposts"));
  EXPECT_THAT([] { url_of("s3://b.mrap/k"); }, says("multi-region"));
  EXPECT_EQ(url_of("s3://b--x-s3/k", {.endpoint_url = "http://localhost:1"}), "http://localhost:1/b--x-s3/k");
  EXPECT_EQ(url_of("s3://point-s3alias/k"), "https://point-s3alias.s3.us-east-1.amazonaws.com/k");
}

TEST_F(S3SettingsTest, NamesTheEndpointOfAServiceWithADash) {
  write("config", "[default]\nservices = s\n[services s]\nsso_oidc =\n  endpoint_url = http://localhost:1\n");
  EXPECT_EQ(service_url("sso-oidc", ""), "http://localhost:1");
  setenv("AWS_ENDPOINT_URL_SSO_OIDC", "http://localhost:2", 1);
  EXPECT_EQ(service_url("sso-oidc", ""), "http://localhost:2");
}

TEST_F(S3SettingsTest, SendsAContainersTokenInTheClearOnlyToItsAgent) {
  EXPECT_EQ(container_credentials_url(), "");
  for (const char* url : {"http://127.9.0.1:1/a?b", "http://localhost/a", "http://[::1]:1/a", "http://169.254.170.2/a",
                          "http://169.254.170.23/a", "http://[fd00:ec2::23]/a", "https://keys.invalid/a"}) {
    setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", url, 1);
    EXPECT_EQ(container_credentials_url(), url);
  }
  for (const char* url : {"http://keys.invalid/a", "http://127.0.0.1.invalid/a", "http://localhost:1@keys.invalid",
                          "http://192.0.2.1/a", "http://[::2]/a", "file:///a"}) {
    setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", url, 1);
    EXPECT_THAT(container_credentials_url, says("FULL_URI must be")) << url;
  }
  setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/a", 1);
  EXPECT_EQ(container_credentials_url(), "http://169.254.170.2/v2/a");
  setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", ".invalid/a", 1);
  EXPECT_THAT(container_credentials_url, says("RELATIVE_URI must be"));
}

TEST_F(S3SettingsTest, KnowsWhereAnInstancesMetadataIs) {
  EXPECT_EQ(instance_metadata_url(AwsProfile("")), "http://169.254.169.254");
  write("config", "[default]\nec2_metadata_service_endpoint_mode = ipv6\n");
  EXPECT_EQ(instance_metadata_url(AwsProfile("")), "http://[fd00:ec2::254]");
  setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://localhost:1/", 1);
  EXPECT_EQ(instance_metadata_url(AwsProfile("")), "http://localhost:1");
}

TEST_F(S3SettingsTest, LocatesOnlyWhatIsOnS3) {
  const std::shared_ptr<Store> store = s3_store(resolve({.endpoint_url = "http://127.0.0.1:1"}));
  EXPECT_EQ(store->locate("s3a://b/a%20b?c#d"), "s3://b/a%20b?c#d");
  for (const char* location : {"/a", "file:///a", "http://127.0.0.1/a", "s3://u@b/a", "s3://b:1/a", "s3:/a", "a"}) {
    EXPECT_EQ(store->locate(location), std::nullopt) << location;
  }
}

}  // namespace
}  // namespace parquetfs::io
