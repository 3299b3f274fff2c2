#include "core/parquet/meta/page_index.h"

#include "tests/core/parquet/thrift_model.h"

namespace parquetfs::parquet::thrift_model {
namespace {

Item page_at(int64_t offset, int64_t size, int64_t row) {
  return structure({{1, i64(offset)}, {2, i32(size)}, {3, i64(row)}});
}

/// In a chunk of 10 rows at bytes 4 to 104.
size_t pages_accepted(const Items& pages) {
  const Footer footer = OneChunk{}.footer();
  return parse_offset_index(structure({{1, list(pages)}}).bytes, footer, footer.chunk(0, 0), 10).size();
}

/// Of 6 rows from 1 to 9, then 4 nulls, unless `changes` say otherwise.
std::optional<std::vector<Bounds>> two_pages(const Fields& changes, const OneChunk& model = {}) {
  const std::vector<PageLocation> pages = {{{4, 50}, 0}, {{54, 50}, 6}};
  const Item index = structure({{1, list({flag(false), flag(true)})},
                                {2, list({binary(bytes_of(1)), binary("")})},
                                {3, list({binary(bytes_of(9)), binary("")})},
                                {5, list({i64(0), i64(4)})}},
                               changes);
  return page_bounds(index.bytes, model.footer(), 0, pages, 10);
}

TEST(OffsetIndex, MustAccountForEveryByteAndRow) {
  EXPECT_EQ(pages_accepted({page_at(24, 30, 0), page_at(54, 50, 6)}), 2U);
  EXPECT_EQ(pages_accepted({page_at(24, 30, 1), page_at(54, 50, 6)}), 0U);
  EXPECT_EQ(pages_accepted({page_at(24, 30, 0), page_at(54, 50, 10)}), 0U);
  EXPECT_EQ(pages_accepted({page_at(24, 30, 0), page_at(54, 50, 0)}), 0U);
  EXPECT_EQ(pages_accepted({page_at(24, 30, 0), page_at(54, 20, 6), page_at(74, 30, 5)}), 0U);
  EXPECT_EQ(pages_accepted({page_at(24, 20, 0), page_at(54, 50, 6)}), 0U);
  EXPECT_EQ(pages_accepted({page_at(24, 30, 0)}), 0U);
  EXPECT_EQ(pages_accepted({page_at(2, 102, 0)}), 0U);
  EXPECT_EQ(pages_accepted({page_at(105, -1, 0)}), 0U);
  EXPECT_EQ(pages_accepted({i32(1)}), 0U);
}

TEST(ColumnIndex, GivesEachPageItsBounds) {
  const std::vector<Bounds> pages = two_pages({}).value_or(std::vector<Bounds>{});
  ASSERT_EQ(pages.size(), 2U);
  EXPECT_TRUE(pages[0].min == Value(Int128{1}) && pages[0].max == Value(Int128{9}));
  EXPECT_TRUE(pages[0].may_have_value && !pages[0].may_have_null);
  EXPECT_TRUE(!pages[1].may_have_value && pages[1].may_have_null);
}

TEST(ColumnIndex, ANullPageNeedsItsCount) {
  EXPECT_FALSE(two_pages({{5, list({})}}));
  EXPECT_FALSE(two_pages({{5, list({i64(-1), i64(-1)})}}));
  EXPECT_FALSE(two_pages({{5, list({i64(0), i64(3)})}}));
  EXPECT_FALSE(two_pages({}, {.writer = "Polars"}));
  EXPECT_FALSE(two_pages({}, {.element = {{3, number_of(Repetition::kRequired)}}}));
  EXPECT_FALSE(two_pages({}, {.element = {{3, number_of(Repetition::kRepeated)}}}));
}

TEST(ColumnIndex, IsDroppedWhenMalformedOrUnordered) {
  EXPECT_FALSE(two_pages({{1, list({flag(false)})}}));
  EXPECT_FALSE(two_pages({{2, list({})}}));
  EXPECT_FALSE(two_pages({{2, list({binary(bytes_of(10)), binary("")})}}));
  EXPECT_FALSE(two_pages({}, {.file = {{7, list({})}}}));
}

}  // namespace
}  // namespace parquetfs::parquet::thrift_model
