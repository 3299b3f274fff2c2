#include "core/value/print/json_writer.h"

#include <gtest/gtest.h>

#include <cmath>

namespace parquetfs::inline value {
namespace {

std::string sample(JsonWriter json) {
  json.object([&] {
    json.key("none").array([] {});
    json.key("some").array([&] {
      json.number(-1);
      json.object([&] { json.key("a").null(); });
    });
    json.key("last").boolean(true);
  });
  return std::move(json).finish();
}

std::string scalar_json(const Type& type, const Value& value) {
  JsonWriter json = JsonWriter::compact();
  json.scalar(type, value);
  return std::move(json).finish();
}

TEST(JsonWriter, HasTwoLayouts) {
  EXPECT_EQ(sample(JsonWriter::compact("x=")), R"(x={"none":[],"some":[-1,{"a":null}],"last":true})");
  EXPECT_EQ(sample(JsonWriter()), R"({
  "none": [],
  "some": [
    -1,
    {
      "a": null
    }
  ],
  "last": true
}
)");
}

TEST(JsonWriter, LeavesOnlyBooleansAndFiniteNumbersBare) {
  EXPECT_EQ(scalar_json(Type::of(Kind::kBool), Int128{1}), "true");
  EXPECT_EQ(scalar_json(Type::decimal(5, 2), Int128{150}), "1.50");
  EXPECT_EQ(scalar_json(Type::floating(64), 0.5), "0.5");
  EXPECT_EQ(scalar_json(Type::floating(64), std::nan("")), R"("NaN")");
  EXPECT_EQ(scalar_json(Type::of(Kind::kDate), Int128{0}), R"("1970-01-01")");
  EXPECT_EQ(scalar_json(Type::of(Kind::kDate), Value()), "null");
}

}  // namespace
}  // namespace parquetfs::inline value
