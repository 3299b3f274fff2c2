#include "core/value/type.h"

#include <gtest/gtest.h>

#include "core/value/value.h"

namespace parquetfs::inline value {
namespace {

std::string widened(const Type& a, const Type& b) {
  EXPECT_EQ(widen(a, b), widen(b, a));
  return widen(a, b) ? type_name(*widen(a, b)) : "clash";
}

TEST(Type, NamesNestedTypes) {
  const Type point{.kind = Kind::kStruct, .children = {{"a", Type::integer(32)}, {"b", Type::decimal(10, 2)}}};
  const Type list{.kind = Kind::kList, .children = {{"element", point}}};
  const Type map{.kind = Kind::kMap, .children = {{"key", Type::of(Kind::kString)}, {"value", list}}};
  EXPECT_EQ(type_name(map), "map<string,array<struct<a:int,b:decimal(10,2)>>>");
}

TEST(Type, FindsAnUnreadablePart) {
  const Type list{.kind = Kind::kList, .children = {{"element", Type::unreadable("why")}}};
  EXPECT_EQ(find_unreadable(list), &list.children[0].type);
  EXPECT_EQ(find_unreadable(Type::integer(8)), nullptr);
}

TEST(Widen, Numbers) {
  EXPECT_EQ(widened(Type::integer(8), Type::integer(32)), "int");
  EXPECT_EQ(widened(Type::integer(8, false), Type::integer(64, false)), "ubigint");
  EXPECT_EQ(widened(Type::integer(8), Type::integer(32, false)), "bigint");
  EXPECT_EQ(widened(Type::integer(32), Type::integer(8, false)), "int");
  EXPECT_EQ(widened(Type::integer(64), Type::integer(64, false)), "decimal(20,0)");
  EXPECT_EQ(widened(Type::decimal(20, 0), Type::integer(32)), "decimal(20,0)");
  EXPECT_EQ(widened(Type::decimal(10, 2), Type::decimal(6, 5)), "decimal(13,5)");
  EXPECT_EQ(widened(Type::floating(32), Type::floating(64)), "double");
  EXPECT_EQ(widened(Type::integer(64), Type::floating(64)), "double");
  EXPECT_EQ(widened(Type::integer(8), Type::floating(32)), "double");
  EXPECT_EQ(widened(Type::decimal(20, 0), Type::floating(32)), "double");
  EXPECT_EQ(widened(Type::decimal(10, 2), Type::floating(64)), "clash");
  EXPECT_EQ(widened(Type::duration(0), Type::duration(9)), "duration(9)");
  EXPECT_EQ(widened(Type::duration(0), Type::integer(32)), "bigint");
  EXPECT_EQ(widened(Type::integer(64), Type::of(Kind::kString)), "clash");
  EXPECT_EQ(widened(Type::of(Kind::kNull), Type::of(Kind::kDate)), "date");
}

TEST(Widen, Timestamps) {
  EXPECT_EQ(widened(Type::timestamp(3, true), Type::timestamp(9, true)), "timestamp(9)");
  EXPECT_EQ(widen(Type::timestamp(3, true), Type::timestamp(9, true))->storage(), Storage::kInt128);
  EXPECT_EQ(widened(Type::timestamp(6, true), Type::int96_timestamp()), "int96");
  EXPECT_EQ(widened(Type::timestamp(6, true), Type::timestamp(6, false)), "clash");
}

TEST(Compare, OrdersTextAsUnsignedAndFloatsByValue) {
  EXPECT_TRUE(std::is_lt(compare(Type::of(Kind::kString), std::string("z"), std::string("é"))));
  EXPECT_TRUE(std::is_eq(compare(Type::floating(64), -0.0, 0.0)));
  EXPECT_EQ(compare(Type::floating(64), __builtin_nan(""), 0.0), std::partial_ordering::unordered);
}

TEST(Compare, OrdersLongDecimalsWhateverTheirLengths) {
  const auto bytes_of = [](int value, size_t size) {
    std::string bytes(size, '\0');
    for (; size > 0; value >>= 8) bytes[--size] = static_cast<char>(value);
    return bytes;
  };
  const auto numbers = {-32768, -257, -256, -255, -129, -128, -1, 0, 1, 127, 128, 255, 256, 32767};
  for (const int a : numbers) {
    for (const int b : numbers) {
      EXPECT_EQ(compare_signed_bytes(bytes_of(a, 2), bytes_of(b, 20)), a <=> b) << a << " " << b;
    }
  }
}

}  // namespace
}  // namespace parquetfs::inline value
