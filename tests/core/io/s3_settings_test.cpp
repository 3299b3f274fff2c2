// Settings and URLs only: nothing here opens a socket.

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/error.h"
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

TEST_F(S3SettingsTest, RefusesCredentialsThatNeedAnotherService) {
  setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "token", 1);
  EXPECT_THAT([] { resolve({}); }, testing::ThrowsMessage<Error>(testing::HasSubstr("AWS_WEB_IDENTITY_TOKEN_FILE")));
  EXPECT_TRUE(resolve({.signing = false}).credentials == nullptr);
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
