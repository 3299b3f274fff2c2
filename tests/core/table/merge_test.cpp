#include "core/table/catalog/listing.h"
#include "core/table/schema/merged_schema.h"
#include "tests/core/table/scratch_tables.h"

namespace parquetfs::table {
namespace {

using Fields = std::vector<Field>;

Type nested(Kind kind, Fields children) { return {.kind = kind, .children = std::move(children)}; }
Type list_of(Type element) { return nested(Kind::kList, {{"element", std::move(element)}}); }

class MergeTest : public ScratchTables {
 protected:
  /// The files are named a, b, c.
  static Fields merge(const std::vector<Fields>& files) {
    FieldMerger merger;
    for (size_t i = 0; i < files.size(); ++i) merger.add(files[i], std::string_view("abc").substr(i, 1));
    return merger.fields();
  }
  static std::string spelled(Fields fields) { return type_name(nested(Kind::kStruct, std::move(fields))); }

  std::shared_ptr<const Snapshot> snapshot(Runtime& runtime) {
    return list_sources(IoContext(runtime), store_, Strings{root()}).snapshot;
  }

  const Type int_ = Type::integer(32);
  const Type bigint_ = Type::integer(64);
  const Type text_ = Type::of(Kind::kString);
};

TEST_F(MergeTest, MatchesByNameAndOccurrenceInOrderOfFirstAppearance) {
  EXPECT_EQ(spelled(merge({{{"x", int_}, {"y", text_}, {"x", text_}}, {{"X", int_}, {"x", bigint_}, {"y", text_}}})),
            "struct<x:bigint,y:string,x:string,X:int>");
}

TEST_F(MergeTest, MergesInsideListsMapsAndStructs) {
  const auto with = [&](const Fields& fields) {
    return Fields{{"m", nested(Kind::kMap, {{"key", text_}, {"value", list_of(nested(Kind::kStruct, fields))}})}};
  };
  EXPECT_EQ(spelled(merge({{{"m", Type()}}, with({{"p", int_}, {"q", Type()}}), with({{"q", text_}, {"p", bigint_}})})),
            "struct<m:map<string,array<struct<p:bigint,q:string>>>>");
}

TEST_F(MergeTest, AClashSpoilsOnlyItsOwnLevelAndNamesTwoFiles) {
  const auto with = [&](const Type& type) { return Fields{{"s", nested(Kind::kStruct, {{"p", int_}, {"q", type}})}}; };
  const Fields merged = merge({with(Type()), with(list_of(int_)), with(text_)});
  EXPECT_EQ(spelled(merged), "struct<s:struct<p:int,q:unreadable>>");
  EXPECT_EQ(find_unreadable(merged[0].type)->note, "'q' is array<int> in b but string in c");
  EXPECT_EQ(spelled(merge({with(int_), with(text_), with(int_)})), "struct<s:struct<p:int,q:unreadable>>");
}

TEST_F(MergeTest, AColumnThatAFileLacksMayBeNull) {
  const Field always{"always", int_, std::nullopt, false};
  const Field sometimes{"sometimes", int_, std::nullopt, false};
  const Fields merged = merge({{always, sometimes}, {always}});
  EXPECT_FALSE(merged.at(0).nullable);
  EXPECT_TRUE(merged.at(1).nullable);
}

TEST_F(MergeTest, ReadsOnlyTheFootersAskedFor) {
  put("part-0.parquet", {ints("id", {1, 2})});
  put("part-1.parquet", {bigints("id", {3}), texts("name", {"c"})});
  Runtime runtime;
  const auto table = snapshot(runtime);
  const auto first = merged_schema(IoContext(runtime), *table, std::vector<size_t>{0});
  EXPECT_EQ(spelled({first->fields.begin(), first->fields.end()}), "struct<id:int>");
  EXPECT_EQ(store_->opened(), Strings{path("part-0.parquet")});
  EXPECT_TRUE(merged_schema(IoContext(runtime), *table, std::vector<size_t>{})->fields.empty());
  const auto whole = merged_schema(IoContext(runtime), *table);
  EXPECT_EQ(spelled({whole->fields.begin(), whole->fields.end()}), "struct<id:bigint,name:string>");
  EXPECT_EQ(whole->rows, 3);
  EXPECT_EQ(whole, merged_schema(IoContext(runtime), *table));
}

TEST_F(MergeTest, ACorruptFooterFailsUnlessItIsToBeIgnored) {
  write("part-0.parquet", "PAR1 and then it stops");
  put("part-1.parquet");
  Runtime strict;
  const auto table = snapshot(strict);
  EXPECT_EQ(merged_schema(IoContext(strict), *table)->fields.size(), 1);
  EXPECT_TRUE(fails_with(Fault::kCorrupt, {"part-0.parquet"},
                         [&] { readable_part(table, *merged_schema(IoContext(strict), *table)); }));
  Runtime lenient({.ignore_corrupt_files = true});
  const auto part = readable_part(table, *merged_schema(IoContext(lenient), *table));
  ASSERT_EQ(part->files.size(), 1);
  EXPECT_EQ(part->files[0].name(), "part-1.parquet");
}

}  // namespace
}  // namespace parquetfs::table
