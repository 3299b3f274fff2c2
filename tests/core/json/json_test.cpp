#include "core/json/json.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <random>
#include <string>

namespace parquetfs::json {
namespace {

std::string flaw_in(std::string_view text) {
  Json json;
  const std::optional<JsonFlaw> flaw = try_parse_json(text, json);
  return flaw ? std::to_string(flaw->offset) + ": " + flaw->cause : "none";
}

TEST(Json, KeepsDigitsAndOrder) {
  const std::string text = R"({"b":[-0,1.50,1E+2,123456789012345678901234567890],"a":{},"b":null})";
  EXPECT_EQ(to_text(parse_json(text)), text);
}

TEST(Json, SaysWhereAndWhatTheFlawIs) {
  EXPECT_EQ(flaw_in(""), "0: expected a value, but the text ends");
  EXPECT_EQ(flaw_in("[1,]"), "3: expected a value, not ']'");
  EXPECT_EQ(flaw_in("[1 2]"), "3: expected ',' or ']', not '2'");
  EXPECT_EQ(flaw_in(R"({"a":1,})"), "7: expected a key in double quotes, not '}'");
  EXPECT_EQ(flaw_in(R"({"a" 1})"), "5: expected ':', not '1'");
  EXPECT_EQ(flaw_in("1 \xFF"), "2: expected the end of the text, not the byte 0xFF");
  EXPECT_EQ(flaw_in("[1e309]"), "1: a number is too large for a double");
  EXPECT_EQ(flaw_in("\"a\xC3\""), "2: a string is not UTF-8");
  EXPECT_EQ(flaw_in("\"a\tb\""), "2: a control character in a string must be escaped");
  EXPECT_EQ(flaw_in(R"("\x")"), "2: expected an escape after the backslash, not 'x'");
  EXPECT_EQ(flaw_in(R"("\ud800x")"), "7: a string has half of a surrogate pair");
}

TEST(Json, AgreesWithNlohmannOnDamagedText) {
  const std::string_view sound[] = {
      R"({"a": [1, -0.5e+10, true, false, null], "b": {"c": "", "d": []}})",
      R"(["\ud83d\ude00\u00e9\u07ff\u0800\uffff\u0000", "\"\\\/\b\f\n\r\t", "\udbff\udfff"])",
      "\uFEFF [\"\u00e9\u20ac\U0001F600\x7F\",\r\n\t0]",
      "[1.7976931348623157e308, 17976931348623159e291, 0.01e310, 1e-999, 0e99999999999999999999]"};
  constexpr std::string_view kLetters = "{}[]:,\"\\/ \t\n\f0123456789+-.eEudDcCtfn\x1F\x80\xA0\xC3\xED\xF4\xFF";
  std::mt19937 random(1);
  Json reused;
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string text(sound[random() % std::size(sound)]);
    for (auto changes = random() % 3; changes > 0; --changes) {
      const size_t at = random() % text.size(), dropped = random() % 3, added = random() % 2;
      text.replace(at, dropped, added, kLetters[random() % kLetters.size()]);
    }
    if (random() % 16 == 0) text.resize(random() % text.size());
    const nlohmann::json expected = nlohmann::json::parse(text, nullptr, false);
    ASSERT_EQ(try_parse_json(text, reused).has_value(), expected.is_discarded()) << text;
    if (expected.is_discarded()) continue;
    ++accepted;
    ASSERT_EQ(nlohmann::json::parse(to_text(reused)), expected) << text;
  }
  EXPECT_GT(accepted, 5'000);
}

}  // namespace
}  // namespace parquetfs::json
