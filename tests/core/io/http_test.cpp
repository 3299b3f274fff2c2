// The parts of the HTTP layer that need no socket.

#include <gmock/gmock.h>

#include <cstdlib>
#include <future>

#include "core/io/http/message.h"
#include "core/io/http/renewing.h"
#include "core/io/web/hugging_face.h"
#include "core/io/web/web_store.h"

namespace parquetfs::io {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(Url, KeepsItsQueryApart) {
  const Url url = Url::parse("HTTPS://[::1]:443/a%20b?sig=x/y?z#top").value();
  EXPECT_EQ(url.without_query(), "https://[::1]/a%20b");
  EXPECT_EQ(url.query, "sig=x/y?z");
  EXPECT_EQ(Url::parse("http://host:8080?a")->text(), "http://host:8080?a");
  for (const char* text : {"ftp://host/a", "http://", "http://me:pw@host/a", "http://host/a\r\nb", "host/a"}) {
    EXPECT_FALSE(Url::parse(text)) << text;
  }
}

TEST(ServerError, IsFoundInEachServicesAnswer) {
  for (const char* body : {"<Error><Code>C</Code><Message>m</Message></Error>",
                           "\xEF\xBB\xBF<?xml version=\"1.0\"?><Error><Code>C</Code><Message>m</Message></Error>",
                           "<ErrorResponse><Error><Code>C</Code><Message>m</Message></Error></ErrorResponse>",
                           R"({"error": {"type": "C", "message": "m", "code": 404}})",
                           R"({"error": "C", "error_description": "m"})", R"({"__type": "a.b#C", "Message": "m"})"}) {
    const ServerError error = ServerError::parse(body);
    EXPECT_EQ(error.code + error.message, "Cm") << body;
  }
  for (const char* body : {"", "busy", "<html>", "{", R"({"error": 1})"}) EXPECT_EQ(ServerError::parse(body).code, "");
}

TEST(WebPaths, HoldNoQueryAndTellFilesApart) {
  const std::vector<std::string> urls{"http://h/k%3D1/a?id=1&X-Amz-Signature=a", "http://h/k=1/a?id=2",
                                      "http://h/k%3D1/a?id=1&X-Amz-Signature=b", "http://h?id=1"};
  EXPECT_THAT(web_paths(urls), ElementsAre("http://h/k=1/a", "http://h/k=1/a~2", "http://h/k=1/a", "http://h/index"));
}

TEST(HuggingFace, NamesItsHubAndItsRevisions) {
  unsetenv("HF_ENDPOINT");
  EXPECT_EQ(hugging_face_endpoint(), "https://huggingface.co");
  EXPECT_EQ(hugging_face_path("HF://datasets/a/b@refs/pr/7/c//d/"), "hf://datasets/a/b@refs%2Fpr%2F7/c/d");
  EXPECT_THROW(hugging_face_path("hf://datasets/a"), Error);
}

TEST(Renewing, FetchesAgainOnlyWhatWasRefused) {
  int fetches = 0;
  Renewing<int> numbers([&](const std::stop_token&) { return Expiring<int>{++fetches, WallClock::now() + 1h}; });
  const std::shared_ptr<const int> first = numbers.get({});
  EXPECT_EQ(numbers.get({}), first);
  EXPECT_TRUE(numbers.discard(first));
  EXPECT_EQ(*numbers.get({}), 2);
  EXPECT_TRUE(numbers.discard(first)) << "a late reader's refusal of the old one";
  EXPECT_EQ(*numbers.get({}), 2);
  Renewing<int> fixed(7);
  EXPECT_FALSE(fixed.discard(fixed.get({})));
  EXPECT_EQ(*fixed.get({}), 7);
}

TEST(Renewing, FetchesOnceForManyCallers) {
  std::atomic<int> fetches = 0;
  Renewing<int> numbers([&](const std::stop_token&) {
    std::this_thread::sleep_for(20ms);
    return Expiring<int>{++fetches};
  });
  std::array<std::future<int>, 8> callers;
  for (std::future<int>& caller : callers) caller = std::async(std::launch::async, [&] { return *numbers.get({}); });
  for (std::future<int>& caller : callers) EXPECT_EQ(caller.get(), 1);
}

TEST(Renewing, BearsAFailureOnlyUntilTheOldOnesExpire) {
  const WallClock::time_point expires = WallClock::now() + 600ms;
  int fetches = 0;
  Renewing<int> numbers([&](const std::stop_token&) {
    if (++fetches > 1) fail(Fault::kIo, "the service is down");
    return Expiring<int>{1, expires};
  });
  const auto use_until_it_fails = [&] {
    while (*numbers.get({}) == 1) std::this_thread::sleep_for(20ms);
  };
  EXPECT_THROW(use_until_it_fails(), Error);
  EXPECT_GE(WallClock::now(), expires);
}

}  // namespace
}  // namespace parquetfs::io
