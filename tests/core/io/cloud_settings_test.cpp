// Settings, URLs and listings of Azure and Google Cloud Storage: nothing here opens a socket.

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/error.h"
#include "core/io/azure/azure_store.h"
#include "core/io/gcs/gcs_store.h"
#include "tests/core/io/scratch_folder.h"

namespace parquetfs::io {
namespace {

using testing::ElementsAre;
using testing::Field;

class CloudSettingsTest : public ScratchFolder {
 protected:
  void SetUp() override {
    ScratchFolder::SetUp();
    forget_variables();
    setenv("CLOUDSDK_CONFIG", root().c_str(), 1);
  }
  ~CloudSettingsTest() override { forget_variables(); }

  static void forget_variables() {
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      for (const char* start : {"AZURE_", "GOOGLE_", "CLOUDSDK_", "STORAGE_"}) {
        if (text.starts_with(start)) names.emplace_back(text.substr(0, text.find('=')));
      }
    }
    for (const std::string& name : names) unsetenv(name.c_str());
  }

  static void connect_with(const char* text) { setenv("AZURE_STORAGE_CONNECTION_STRING", text, 1); }
  static AzureSettings azure(const std::vector<std::string>& sources) { return AzureSettings::resolve({}, sources); }
  static std::string azure_url(const std::string& source) {
    return azure({source}).url_of(AzureUrl::parse(source)->path());
  }
  static auto refuses_with(const char* words) { return testing::ThrowsMessage<Error>(testing::HasSubstr(words)); }
};

TEST_F(CloudSettingsTest, BuildsTheUrlsOfAzure) {
  EXPECT_EQ(azure_url("abfss://c@a.dfs.core.windows.net/k=1/a b+é%?#"),
            "https://a.blob.core.windows.net/c/k%3D1/a%20b%2B%C3%A9%25%3F%23");
  EXPECT_EQ(azure_url("wasb://$web@a.blob.core.chinacloudapi.cn"), "https://a.blob.core.chinacloudapi.cn/$web");
  EXPECT_EQ(azure_url("az://a.dfs.core.usgovcloudapi.net/c/k"), "https://a.blob.core.usgovcloudapi.net/c/k");
  EXPECT_EQ(azure_url("abfss://Team_1@onelake.dfs.fabric.microsoft.com/l.Lakehouse/Tables"),
            "https://onelake.blob.fabric.microsoft.com/Team_1/l.Lakehouse/Tables");
  EXPECT_THAT([] { azure({"abfss://c@a.dfs.example.invalid"}); }, refuses_with("in none of Azure's clouds"));
  EXPECT_THAT([] { azure({"az://c/k"}); }, refuses_with("az://c names no account"));
  setenv("AZURE_STORAGE_ACCOUNT", "a", 1);
  EXPECT_EQ(azure_url("az://c/k"), "https://a.blob.core.windows.net/c/k");
  setenv("AZURE_STORAGE_ACCOUNT", "example.invalid/", 1);
  EXPECT_THAT([] { azure({"az://c/k"}); }, refuses_with("may have only letters"));
}

TEST_F(CloudSettingsTest, TakesEachFormOfConnectionString) {
  const std::pair<const char*, const char*> forms[] = {
      {"DefaultEndpointsProtocol=https;AccountName=a;AccountKey=a2V5;EndpointSuffix=core.windows.net",
       "https://a.blob.core.windows.net/c"},
      {"DefaultEndpointsProtocol=http;AccountName=a;", "http://a.blob.core.windows.net/c"},
      {"AccountName=a;EndpointSuffix=stack.invalid", "https://a.blob.stack.invalid/c"},
      {"BlobEndpoint=https://a.dfs.core.windows.net/;SharedAccessSignature=sig=x", "https://a.blob.core.windows.net/c"},
      {"BlobEndpoint=https://files.invalid;SharedAccessSignature=sig=x", "https://files.invalid/c"},
      {"UseDevelopmentStorage=true", "http://127.0.0.1:10000/devstoreaccount1/c"},
      {"UseDevelopmentStorage=true;DevelopmentStorageProxyUri=http://azurite",
       "http://azurite:10000/devstoreaccount1/c"},
  };
  for (const auto& [text, url] : forms) {
    connect_with(text);
    EXPECT_EQ(azure_url("az://c"), url);
  }
  for (const char* text : {"secret", "AccountKey=secret", "AccountName=a;AccountKey=*secret", "BlobEndpoint=secret",
                           "BlobEndpoint=https://files.invalid?sig=secret", "AccountName=a/secret"}) {
    connect_with(text);
    EXPECT_THAT([] { azure({"az://c"}); }, refuses_with("AZURE_STORAGE_CONNECTION_STRING")) << text;
    EXPECT_THAT([] { azure({"az://c"}); }, testing::Not(refuses_with("secret"))) << text;
  }
}

TEST_F(CloudSettingsTest, KeepsAnAccountsSecretsFromOtherAccounts) {
  connect_with("AccountName=a;AccountKey=a2V5");
  setenv("AZURE_STORAGE_ACCOUNT", "b", 1);
  setenv("AZURE_STORAGE_SAS_TOKEN", "sig=x", 1);
  EXPECT_EQ(azure({"abfss://c@a.dfs.core.windows.net", "az://d"}).shared_key, "key");
  const AzureSettings second = azure({"abfss://c@b.dfs.core.windows.net"});
  EXPECT_TRUE(second.shared_key.empty() && second.sas);
  for (const char* other : {"abfss://c@other.dfs.core.windows.net", "abfss://c@a.dfs.core.chinacloudapi.cn"}) {
    const AzureSettings settings = azure({other});
    EXPECT_TRUE(settings.shared_key.empty() && !settings.sas) << other;
    EXPECT_THAT([&] { azure({"az://c", other}); }, refuses_with("different accounts"));
    EXPECT_THAT([&] { azure({other, "az://c"}); }, refuses_with("different accounts"));
  }
  // A SAS with no account's name is only for an account that the user types.
  unsetenv("AZURE_STORAGE_CONNECTION_STRING");
  unsetenv("AZURE_STORAGE_ACCOUNT");
  EXPECT_TRUE(azure({"abfss://c@typed.dfs.core.windows.net"}).sas);
  EXPECT_FALSE(azure({}).sas);
}

TEST_F(CloudSettingsTest, LocatesOnlyWhatIsInTheAccount) {
  setenv("AZURE_STORAGE_ACCOUNT", "a", 1);
  const std::shared_ptr<Store> store = azure_store(azure({"az://c/t"}));
  EXPECT_EQ(store->locate("wasbs://c@a.blob.core.windows.net/t/a%20b"), "az://c/t/a%20b");
  EXPECT_EQ(store->locate("abfs://d@a.dfs.core.windows.net/k"), "abfss://d@a.dfs.core.windows.net/k");
  for (const char* location :
       {"abfss://c@b.dfs.core.windows.net/k", "abfss://c@a.dfs.core.windows.net.invalid/k", "abfss://c@/k", "az:///k",
        "abfss://c@a.dfs.core.windows.net:1/k", "az://../k", "https://a.blob.core.windows.net/c/k", "s3://c/k", "/k"}) {
    EXPECT_EQ(store->locate(location), std::nullopt) << location;
  }
}

TEST_F(CloudSettingsTest, ReadsWhatOnlyAzureItselfLists) {
  const auto blob = [](const char* name, const char* more) {
    return fmt::format(
        "<Blob>{}<Properties><Last-Modified>Thu, 01 Jan 1970 00:00:01 GMT</Last-Modified><Etag>0x1</Etag>"
        "<Content-Length>0</Content-Length>{}</Properties></Blob>",
        name, more);
  };
  const std::string xml = "\xEF\xBB\xBF<?xml version=\"1.0\" encoding=\"utf-8\"?><EnumerationResults><Blobs>" +
                          blob("<Name Encoded=\"true\">t%2Fa+%EF%BF%BF</Name>", "") + blob("<Name>t/%41</Name>", "") +
                          blob("<Name>t/d</Name>", "<ResourceType>directory</ResourceType>") +
                          "<BlobPrefix><Name>t/d/</Name></BlobPrefix></Blobs><NextMarker>m</NextMarker>"
                          "</EnumerationResults>";
  const auto has_key = [](const char* key) { return Field(&ListedObject::key, key); };
  const std::optional<ListingPage> level = parse_azure_listing(xml, {.prefix = "t/", .one_level = true});
  ASSERT_TRUE(level);
  EXPECT_THAT(level->objects, ElementsAre(has_key("t/a+\xEF\xBF\xBF"), has_key("t/%41")));
  EXPECT_THAT(level->prefixes, ElementsAre("t/d/"));
  EXPECT_EQ(level->next_token, "m");
  EXPECT_THAT(parse_azure_listing(xml, {.prefix = "t/"})->objects, testing::Contains(has_key("t/d/")));
  EXPECT_FALSE(parse_azure_listing(xml, {.prefix = "u/"}));
  for (size_t size = 0; size < xml.size(); ++size) EXPECT_FALSE(parse_azure_listing(xml.substr(0, size), {})) << size;
}

TEST_F(CloudSettingsTest, BuildsTheUrlsOfGoogle) {
  const GcsSettings settings = GcsSettings::resolve({.s3 = {.endpoint_url = "http://only-for-s3.invalid"}});
  EXPECT_TRUE(settings.token == nullptr);
  EXPECT_EQ(settings.url_of(*parse_gcs_path("gs://b")), "https://storage.googleapis.com/storage/v1/b/b/o");
  EXPECT_EQ(settings.url_of(*parse_gcs_path("gcs://a.b/k=1/a b+?"), "/download"),
            "https://storage.googleapis.com/download/storage/v1/b/a.b/o/k%3D1%2Fa%20b%2B%3F");
  for (const char* location : {"gs://u@b/k", "gs://b:1/k", "gs://../k", "s3://b/k", "file:///k"}) {
    EXPECT_EQ(gcs_store(settings)->locate(location), std::nullopt) << location;
  }
}

TEST_F(CloudSettingsTest, TakesNoPartOfAFlawedListingOfGoogle) {
  const auto page_with = [](const char* members) {
    return parse_gcs_listing(fmt::format(R"({{"kind":"storage#objects",{}}})", members), "t/");
  };
  EXPECT_TRUE(page_with(R"("items":[{"name":"t/a","size":"1","generation":"2","updated":"2020-01-01T00:00:00Z"}])"));
  for (const char* members :
       {R"("items":[{"name":"u/a","size":"1","generation":"2","updated":"2020-01-01T00:00:00Z"}])",
        R"("items":[{"name":"t/a","generation":"2","updated":"2020-01-01T00:00:00Z"}])", R"("items":[1])",
        R"("items":"t/a")", R"("prefixes":["t/a"])", R"("prefixes":["u/"])", R"("nextPageToken":{})"}) {
    EXPECT_FALSE(page_with(members)) << members;
  }
}

}  // namespace
}  // namespace parquetfs::io
