#include "core/value/column.h"

#include <gtest/gtest.h>

#include "tests/core/value/columns.h"

namespace parquetfs::inline value {
namespace {

using Slots = std::vector<uint32_t>;

TEST(Column, TakesScalarsOfEveryStorage) {
  for (const Type& type : {Type::integer(64, false), Type::decimal(30, 0), Type::of(Kind::kString)}) {
    const Column from = column_of(type, {"1", "null", "18446744073709551615"});
    Column out;
    take(from, Slots{2, kNoSlot, 1, 0, 0}, out);
    EXPECT_EQ(texts_of(out), (Texts{"18446744073709551615", "null", "null", "1", "1"}));
    take(from, Slots{0}, out);
    EXPECT_EQ(texts_of(out), Texts{"1"});
    EXPECT_TRUE(out.valid.empty());
  }
}

TEST(Column, TakeSeesAGapAnywhere) {
  const Type type = Type::floating(64);
  const Column from = column_of(type, {"1.5"});
  Column out;
  for (size_t gap = 0; gap < 40; ++gap) {
    Slots slots(40, 0);
    Texts expected(40, "1.5");
    slots[gap] = kNoSlot;
    expected[gap] = "null";
    take(from, slots, out);
    EXPECT_EQ(texts_of(out), expected);
  }
}

TEST(Column, TakeKeepsTheDictionaryAndFlattenKeepsItsText) {
  const Type type = Type::of(Kind::kString);
  Column out;
  take(indexed_column_of(type, {"a", "b"}, {1, 0, 2}), Slots{kNoSlot, 0, 2}, out);
  EXPECT_EQ(out.indices[0], 2U);
  const std::weak_ptr<const Dictionary> dictionary = out.dictionary;
  out.flatten();
  EXPECT_EQ(out.dictionary, nullptr);
  EXPECT_FALSE(dictionary.expired());
  EXPECT_EQ(texts_of(out), (Texts{"null", "b", "null"}));
  EXPECT_NE(out.data<std::string_view>()[0].data(), nullptr);
}

TEST(Column, TakesListsInsideAStruct) {
  const Type list{.kind = Kind::kList, .children = {{"element", Type::integer(32)}}};
  const Type type{.kind = Kind::kStruct, .children = {{"items", list}}};
  Column from;
  from.reset(type);
  from.size = 3;
  from.children[0] = lists_of(list, column_of(list.children[0].type, {"1", "null", "3"}), {0, 2, 2, 3}, {1});
  Column out;
  take(from, Slots{2, kNoSlot, 1, 0}, out);
  const Column& items = out.children[0];
  EXPECT_TRUE(out.is_null(1) && !out.is_null(2));
  EXPECT_TRUE(items.is_null(1) && items.is_null(2));
  EXPECT_EQ(Slots(items.offsets.begin(), items.offsets.end()), (Slots{0, 1, 1, 1, 3}));
  EXPECT_EQ(texts_of(items.children[0]), (Texts{"3", "1", "null"}));
}

TEST(Column, AConstantIsADictionaryOfOne) {
  const Type type = Type::of(Kind::kString);
  Column out;
  fill_column(type, std::string("IE"), 3, out);
  EXPECT_EQ(out.dictionary->entries.size, 1U);
  EXPECT_EQ(texts_of(out), Texts(3, "IE"));
  fill_column(type, {}, 2, out);
  EXPECT_EQ(texts_of(out), Texts(2, "null"));
}

TEST(Column, FillsNestedNulls) {
  const Type list{.kind = Kind::kList, .children = {{"element", Type::integer(32)}}};
  const Type type{.kind = Kind::kStruct, .children = {{"items", list}, {"name", Type::of(Kind::kString)}}};
  Column out;
  fill_column(type, {}, 2, out);
  EXPECT_EQ(texts_of(out), Texts(2, "null"));
  EXPECT_EQ(texts_of(out.children[1]), Texts(2, "null"));
  EXPECT_EQ(Slots(out.children[0].offsets.begin(), out.children[0].offsets.end()), Slots(3, 0));
  EXPECT_EQ(out.children[0].children[0].size, 0U);
}

}  // namespace
}  // namespace parquetfs::inline value
