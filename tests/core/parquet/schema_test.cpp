#include "tests/core/parquet/thrift_model.h"

namespace parquetfs::parquet::thrift_model {
namespace {

constexpr Repetition kOne = Repetition::kRequired;
constexpr Repetition kMaybe = Repetition::kOptional;
constexpr Repetition kMany = Repetition::kRepeated;

std::shared_ptr<const FileSchema> schema_of(Items elements, int top_level = 1, bool binary_as_string = false) {
  elements.insert(elements.begin(), group("root", top_level, kOne));
  const std::string bytes = list(elements).bytes + "next";
  ThriftReader reader(bytes);
  Runtime as_text({.threads = 1, .binary_as_string = true});
  auto schema = read_schema(binary_as_string ? as_text : one_run(), reader);
  EXPECT_EQ(reader.rest(), "next");
  return schema;
}

Item int_column(const std::string& name, Repetition repetition) { return column(name, Physical::kInt32, repetition); }
Item list_group(Repetition repetition = kMaybe) { return group("a", 1, repetition, converted(3)); }
Type leaf_type_of(Physical physical, const Fields& more) {
  return schema_of({column("c", physical, kMaybe, more)})->fields[0].type;
}
std::string nested_type_of(const Items& elements) { return type_name(schema_of(elements)->fields[0].type); }
Fields clock_type(int id, bool utc, int unit) { return logical(id, {{1, flag(utc)}, {2, choice(unit)}}); }

/// "defined_from/exists_from/repetition", with the children in brackets.
std::string levels_of(const Shape& shape) {
  std::string text = fmt::format("{}/{}/{}", shape.defined_from, shape.exists_from, shape.repetition);
  for (const Shape& child : shape.children) text += "[" + levels_of(child) + "]";
  return text;
}

TEST(Schema, ConvertedTypesStandInForLogicalOnes) {
  EXPECT_EQ(leaf_type_of(Physical::kByteArray, converted(0)), Type::of(Kind::kString));
  EXPECT_EQ(leaf_type_of(Physical::kInt64, {{6, i32(5)}, {7, i32(2)}, {8, i32(12)}}), Type::decimal(12, 2));
  EXPECT_EQ(leaf_type_of(Physical::kInt32, converted(6)), Type::of(Kind::kDate));
  EXPECT_EQ(leaf_type_of(Physical::kInt32, converted(7)), Type::time(3, true));
  EXPECT_EQ(leaf_type_of(Physical::kInt64, converted(10)), Type::timestamp(6, true));
  EXPECT_EQ(leaf_type_of(Physical::kInt32, converted(12)), Type::integer(16, false));
  EXPECT_EQ(leaf_type_of(Physical::kInt32, converted(15)), Type::integer(8));
  EXPECT_EQ(leaf_type_of(Physical::kByteArray, converted(19)).note, "json");
  EXPECT_EQ(leaf_type_of(Physical::kFixedLenByteArray, fixed(12, {{6, i32(21)}, {10, choice(11)}})).kind,
            Kind::kInterval);
}

TEST(Schema, LogicalTypesWin) {
  Fields both = clock_type(8, false, 1);
  both.emplace_back(6, i32(9));
  EXPECT_EQ(leaf_type_of(Physical::kInt64, both), Type::timestamp(3, false));
  EXPECT_EQ(leaf_type_of(Physical::kInt64, clock_type(7, true, 3)), Type::time(9, true));
  EXPECT_EQ(leaf_type_of(Physical::kInt64, clock_type(7, false, 3)), Type::time(9, false));
  EXPECT_EQ(leaf_type_of(Physical::kByteArray, decimal(60, 60)), Type::decimal(60, 60));
  EXPECT_EQ(leaf_type_of(Physical::kFixedLenByteArray, fixed(16, logical(14))).kind, Kind::kUuid);
  EXPECT_EQ(leaf_type_of(Physical::kFixedLenByteArray, fixed(2, logical(15))), Type::floating(16));
  EXPECT_EQ(leaf_type_of(Physical::kInt32, logical(11)).kind, Kind::kNull);
}

TEST(Schema, UnknownAnnotationsReadAsThePhysicalType) {
  EXPECT_EQ(leaf_type_of(Physical::kByteArray, logical(2555)), Type::of(Kind::kBinary));
  EXPECT_EQ(leaf_type_of(Physical::kInt64, clock_type(8, true, 4)), Type::integer(64));
  EXPECT_EQ(leaf_type_of(Physical::kInt32, converted(77)), Type::integer(32));
}

TEST(Schema, InvalidAnnotationsSayWhy) {
  EXPECT_EQ(leaf_type_of(Physical::kInt64, converted(6)).note, "its DATE annotation is not valid on INT64");
  for (const Type& type :
       {leaf_type_of(Physical::kInt32, decimal(10, 0)), leaf_type_of(Physical::kInt64, decimal(5, 6)),
        leaf_type_of(Physical::kByteArray, decimal(INT32_MAX, 1)),
        leaf_type_of(Physical::kFixedLenByteArray, fixed(15, logical(14))),
        leaf_type_of(Physical::kFixedLenByteArray, fixed(-1)), leaf_type_of(Physical::kInt32, converted(18)),
        leaf_type_of(Physical{8}, {})}) {
    EXPECT_EQ(type.kind, Kind::kUnreadable) << type_name(type);
  }
}

TEST(Schema, AnUnreadableGroupKeepsItsLeavesAndSparesItsNeighbours) {
  const auto schema =
      schema_of({group("v", 2, kMaybe, logical(16)), int_column("x", kOne), int_column("y", kOne),
                 group("empty", 0, kMaybe), list_group(), int_column("not_repeated", kOne), int_column("n", kOne)},
                4);
  for (size_t i = 0; i < 3; ++i) EXPECT_EQ(schema->fields[i].type.kind, Kind::kUnreadable) << i;
  EXPECT_EQ(schema->shapes[0].leaf_count, 2U);
  EXPECT_EQ(schema->shapes[1].leaf_count, 0U);
  EXPECT_EQ(schema->leaves[schema->shapes[3].first_leaf].name(), "n");
}

TEST(Schema, EveryFormOfList) {
  const Item x = int_column("x", kOne);
  EXPECT_EQ(nested_type_of({int_column("a", kMany)}), "array<int>");
  EXPECT_EQ(nested_type_of({group("a", 1, kMany), x}), "array<struct<x:int>>");
  EXPECT_EQ(nested_type_of({list_group(), int_column("e", kMany)}), "array<int>");
  EXPECT_EQ(nested_type_of({list_group(), group("bag", 1, kMany), x}), "array<int>");
  EXPECT_EQ(nested_type_of({list_group(), group("e", 2, kMany), x, x}), "array<struct<x:int,x:int>>");
  EXPECT_EQ(nested_type_of({list_group(), group("array", 1, kMany), x}), "array<struct<x:int>>");
  EXPECT_EQ(nested_type_of({list_group(), group("a_tuple", 1, kMany), x}), "array<struct<x:int>>");
  EXPECT_EQ(nested_type_of({list_group(), group("e", 1, kMany), int_column("x", kMany)}),
            "array<struct<x:array<int>>>");
  EXPECT_EQ(nested_type_of({list_group(), list_group(kMany), int_column("array", kMany)}), "array<array<int>>");
}

TEST(Schema, EveryFormOfMap) {
  const Item key = int_column("k", kOne);
  const Item value = column("v", Physical::kDouble, kMaybe);
  const Item map = group("m", 1, kMaybe, converted(1));
  EXPECT_EQ(nested_type_of({map, group("map", 2, kMany, converted(2)), key, value}), "map<int,double>");
  EXPECT_EQ(nested_type_of({group("m", 1, kMaybe, converted(2)), group("e", 2, kMany), key, value}), "map<int,double>");
  EXPECT_EQ(nested_type_of({map, group("array", 1, kMany), key}), "array<int>");
  EXPECT_EQ(schema_of({map, key})->fields[0].type.kind, Kind::kUnreadable);
}

TEST(Schema, LevelsOfAListOfStructsOfLists) {
  const auto schema = schema_of({list_group(), group("list", 1, kMany), group("element", 2, kMaybe),
                                 int_column("x", kOne), int_column("y", kMany)});
  EXPECT_EQ(levels_of(schema->shapes[0]), "1/0/0[3/2/1[3/2/1][3/2/1[4/4/2]]]");
  EXPECT_EQ(schema->leaves[1].name(), "a.list.element.y");
  EXPECT_EQ(schema->leaves[1].max_definition, 4);
  EXPECT_EQ(schema->leaves[1].max_repetition, 2);
}

TEST(Schema, EqualBytesShareOneObject) {
  const Items elements = {column("c", Physical::kByteArray, kOne)};
  const auto first = schema_of(elements);
  EXPECT_EQ(schema_of(elements), first);
  EXPECT_EQ(schema_of(elements, 1, true)->fields[0].type.kind, Kind::kString);
}

TEST(Schema, RefusesBrokenAndBottomlessTrees) {
  const Item x = int_column("x", kOne);
  EXPECT_EQ(refusal_of([&] { schema_of({x}, 2); }), "'root' has more fields than its schema");
  EXPECT_EQ(refusal_of([&] { schema_of({x}, -1); }), "'root' has more fields than its schema");
  EXPECT_EQ(refusal_of([&] { schema_of({x, x}); }), "its schema has elements that belong to no group");
  Items deep(kMaxSchemaDepth - 1, group("g", 1, kMany));
  deep.push_back(int_column("x", kMany));
  EXPECT_EQ(schema_of(deep)->leaves[0].max_repetition, kMaxSchemaDepth);
  deep.insert(deep.begin(), deep[0]);
  EXPECT_EQ(refusal_of([&] { schema_of(deep); }), "its schema is nested past the limit of 200 levels");
}

}  // namespace
}  // namespace parquetfs::parquet::thrift_model
