#include "tests/core/scan/deleting_table.h"

namespace parquetfs::scan {
namespace {

class DefaultsTest : public DeletingTable {
 protected:
  DefaultsTest() { matching_.defaults[20] = {Int128{7}}; }

  Rows matches(const ColumnRef& column, Operator op, const table::Strings& operands = {}) {
    return answer(table({{}}), {where(column, op, operands)});
  }
  void each_row(const ColumnRef& column, const std::function<void(const Column&, size_t slot, uint64_t row)>& check) {
    uint64_t row = 0;
    scan_rows(io_, Scan(io_, table({{}}), {{column}}),
              [&](const Batch& batch, size_t slot) { check(batch.columns[0], slot, row++); });
    EXPECT_EQ(row, kRows);
  }

  const Value seven_ = Int128{7};
  const Field place_ = nested("place", Kind::kStruct, 4, {zip_, added_});
};

TEST_F(DefaultsTest, AnAbsentColumnReadsAndFiltersAsItsDefault) {
  each_row(ref(added_),
           [&](const Column& column, size_t slot, uint64_t) { ASSERT_EQ(value_at(column, slot), seven_); });
  EXPECT_EQ(matches(ref(added_), Operator::kEq, {"7"}).size(), kRows);
  EXPECT_EQ(matches(ref(added_), Operator::kGt, {"7"}), Rows());
  EXPECT_EQ(matches(ref(added_), Operator::kNull), Rows());
}

TEST_F(DefaultsTest, AStoredNullStaysNull) {
  matching_.defaults[2] = {"w9"};
  EXPECT_EQ(matches(ref(word_), Operator::kNull), rows_where([](uint64_t row) { return row % 7 == 0; }));
}

TEST_F(DefaultsTest, AFieldIsItsDefaultOnlyWhereItsStructIsNotNull) {
  each_row(ref(place_), [&](const Column& column, size_t slot, uint64_t row) {
    ASSERT_EQ(value_at(column.children[1], slot), row % 10 == 0 ? Value() : seven_);
  });
  const ColumnRef field = ref(place_, {{1}});
  EXPECT_EQ(matches(field, Operator::kEq, {"7"}), rows_where([](uint64_t row) { return row % 10 != 0; }));
  EXPECT_EQ(matches(field, Operator::kNull), rows_where([](uint64_t row) { return row % 10 == 0; }));
  EXPECT_EQ(matches(ref(nested("absent", Kind::kStruct, 30, {added_}), {{0}}), Operator::kNull).size(), kRows);
}

TEST_F(DefaultsTest, HoldInTheStructsOfAList) {
  const Field items = nested("items", Kind::kList, 6, {nested("element", Kind::kStruct, 7, {added_})});
  each_row(ref(items), [&](const Column& column, size_t slot, uint64_t) {
    const Column& field = column.children[0].children[0];
    ASSERT_EQ(value_at(field, column.offsets[slot]), seven_);
    ASSERT_TRUE(field.is_null(column.offsets[slot] + 1));
  });
}

}  // namespace
}  // namespace parquetfs::scan
