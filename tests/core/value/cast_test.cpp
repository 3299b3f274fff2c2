#include "core/value/cast.h"

#include <gtest/gtest.h>

#include "core/base/error.h"
#include "tests/core/value/columns.h"

namespace parquetfs::inline value {
namespace {

/// Casts the text as a value, as a flat column and as a dictionary's entry, which must all agree.
std::string cast_text(const Type& from, const std::string& text, const Type& to) {
  const std::optional<Value> value = cast_value(from, value_of(from, text), to);
  Column columns[] = {column_of(from, {"null", text}), indexed_column_of(from, {text}, {1, 0})};
  for (Column& column : columns) {
    try {
      cast_column(column, to);
      EXPECT_EQ(column.type, &to);
      EXPECT_EQ(texts_of(column), (Texts{"null", value_text(to, value.value())}));
    } catch (const Error& error) {
      EXPECT_FALSE(value);
      EXPECT_NE(error.cause().find(text), std::string::npos) << error.cause();
    }
  }
  return value ? value_text(to, *value) : "inexact";
}

TEST(Cast, IntegersAndDecimals) {
  EXPECT_EQ(cast_text(Type::integer(32), "-5", Type::integer(64)), "-5");
  EXPECT_EQ(cast_text(Type::integer(32), "-5", Type::integer(64, false)), "inexact");
  EXPECT_EQ(cast_text(Type::integer(64), "128", Type::integer(8)), "inexact");
  EXPECT_EQ(cast_text(Type::integer(64, false), "18446744073709551615", Type::decimal(20, 0)), "18446744073709551615");
  EXPECT_EQ(cast_text(Type::decimal(5, 2), "-1.50", Type::decimal(30, 4)), "-1.5000");
  EXPECT_EQ(cast_text(Type::decimal(5, 2), "-1.50", Type::decimal(50, 3)), "-1.500");
  EXPECT_EQ(cast_text(Type::decimal(50, 2), "-1.50", Type::decimal(2, 1)), "-1.5");
  EXPECT_EQ(cast_text(Type::decimal(5, 2), "1.55", Type::decimal(5, 1)), "inexact");
  EXPECT_EQ(cast_text(Type::decimal(5, 2), "100.00", Type::decimal(4, 2)), "inexact");
}

TEST(Cast, Floats) {
  EXPECT_EQ(cast_text(Type::floating(32), "0.1", Type::floating(64)), "0.10000000149011612");
  EXPECT_EQ(cast_text(Type::floating(64), "0.1", Type::floating(32)), "inexact");
  EXPECT_EQ(cast_text(Type::floating(64), "NaN", Type::floating(32)), "NaN");
  EXPECT_EQ(cast_text(Type::floating(64), "NaN", Type::integer(32)), "inexact");
  EXPECT_EQ(cast_text(Type::floating(64), "-3.0", Type::integer(32)), "-3");
  EXPECT_EQ(cast_text(Type::integer(64), "9007199254740993", Type::floating(64)), "inexact");
  EXPECT_EQ(cast_text(Type::decimal(9, 2), "0.10", Type::floating(32)), "0.1");
  EXPECT_EQ(cast_text(Type::decimal(9, 2), "1234567.89", Type::floating(32)), "inexact");
}

TEST(Cast, Times) {
  EXPECT_EQ(cast_text(Type::timestamp(3, true), "9999-12-31T00:00:00.001Z", Type::int96_timestamp()),
            "9999-12-31T00:00:00.001000000");
  EXPECT_EQ(cast_text(Type::timestamp(3, true), "9999-12-31T00:00:00.001Z", Type::timestamp(9, true)), "inexact");
  EXPECT_EQ(cast_text(Type::of(Kind::kDate), "1969-12-31", Type::timestamp(3, false)), "1969-12-31T00:00:00.000");
  EXPECT_EQ(cast_text(Type::time(6), "12:00:00.000001", Type::time(3)), "inexact");
  EXPECT_EQ(cast_text(Type::of(Kind::kDate), "1970-01-02", Type::integer(32)), "inexact");
}

TEST(Cast, ToAndFromStrings) {
  const Type string = Type::of(Kind::kString);
  EXPECT_EQ(cast_text(Type::decimal(5, 2), "1.50", string), "1.50");
  EXPECT_EQ(cast_text(Type::of(Kind::kBinary), "\\xC3\\xA9", string), "é");
  EXPECT_EQ(cast_text(Type::of(Kind::kBinary), "\\xFFa", string), "\\xFFa");
  EXPECT_EQ(cast_text(string, "007", Type::integer(32)), "7");
  EXPECT_EQ(cast_text(string, "seven", Type::integer(32)), "inexact");
  EXPECT_FALSE(keeps_order(Type::integer(32), string));
  EXPECT_FALSE(keeps_order(string, Type::integer(32)));
  EXPECT_TRUE(keeps_order(Type::of(Kind::kDate), Type::timestamp(6, true)));
}

TEST(Cast, KnowsWhenNoBitChanges) {
  EXPECT_TRUE(same_representation(Type::integer(32, false), Type::integer(64)));
  EXPECT_TRUE(same_representation(Type::floating(32), Type::floating(64)));
  EXPECT_FALSE(same_representation(Type::integer(64, false), Type::integer(64)));
  EXPECT_FALSE(same_representation(Type::decimal(18, 2), Type::decimal(19, 2)));
  EXPECT_FALSE(same_representation(Type::of(Kind::kBinary), Type::of(Kind::kString)));
}

TEST(Cast, IgnoresAnEntryThatNoRowUses) {
  const Type from = Type::integer(64);
  const Type to = Type::integer(8);
  Column column = indexed_column_of(from, {"1000", "7"}, {1, 2});
  cast_column(column, to);
  EXPECT_EQ(texts_of(column), (Texts{"7", "null"}));
}

TEST(Cast, OneDictionaryServesSeveralTypes) {
  const Type from = Type::integer(32);
  const Column source = indexed_column_of(from, {"7"}, {0});
  for (const auto& [to, text] : {std::pair{Type::decimal(9, 2), "7.00"}, {Type::floating(64), "7.0"}}) {
    Column column;
    take(source, std::vector<uint32_t>{0}, column);
    cast_column(column, to);
    EXPECT_EQ(texts_of(column), Texts{text});
  }
}

}  // namespace
}  // namespace parquetfs::inline value
