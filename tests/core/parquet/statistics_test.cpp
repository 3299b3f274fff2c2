#include "core/parquet/meta/statistics.h"

#include <cmath>

#include "core/value/print/print.h"
#include "tests/core/parquet/thrift_model.h"

namespace parquetfs::parquet::thrift_model {
namespace {

Fields new_bounds(const std::string& min, const std::string& max) { return {{5, binary(max)}, {6, binary(min)}}; }
Fields old_bounds(const std::string& min, const std::string& max) { return {{1, binary(max)}, {2, binary(min)}}; }

Bounds bounds_of(const OneChunk& model, bool index_is_sound = false) {
  const Footer footer = model.footer();
  return chunk_bounds(footer, 0, footer.chunk(0, 0), index_is_sound);
}

/// "min..max", or "none", which must come with a reason.
std::string range_of(const OneChunk& model, bool index_is_sound = false) {
  const Footer footer = model.footer();
  const Bounds bounds = bounds_of(model, index_is_sound);
  EXPECT_EQ(why_no_bounds(footer, 0, footer.chunk(0, 0), index_is_sound).empty(), !is_null(bounds.min));
  const Type& type = footer.schema->leaves[0].type;
  return is_null(bounds.min) ? "none" : value_text(type, bounds.min) + ".." + value_text(type, bounds.max);
}

OneChunk written_by(std::string writer, OneChunk model) {
  model.writer = std::move(writer);
  return model;
}

OneChunk with_nulls(int64_t count, const Fields& element = {}) {
  return {.element = element, .statistics = {{3, i64(count)}}};
}

TEST(Statistics, BoundsAreValuesOfTheType) {
  EXPECT_EQ(range_of({Physical::kInt32, {}, new_bounds(bytes_of(-1), bytes_of(1))}), "-1..1");
  EXPECT_EQ(range_of({Physical::kInt32, converted(13), new_bounds(bytes_of(1), bytes_of(-1))}), "1..4294967295");
  EXPECT_EQ(range_of({Physical::kByteArray, converted(0), new_bounds("", "é")}), "..é");
  EXPECT_EQ(range_of({Physical::kByteArray, decimal(9, 2), new_bounds("\xFF\x01", "\x05")}), "-2.55..0.05");
  EXPECT_EQ(range_of({Physical::kByteArray, decimal(50, 0), new_bounds("\xFF", "\x01\x01")}), "-1..257");
  EXPECT_EQ(range_of({Physical::kFixedLenByteArray, fixed(2, logical(15)),
                      new_bounds(little_endian(0xBE00, 2), little_endian(0x7C00, 2))}),
            "-1.5..inf");
}

TEST(Statistics, UnsoundBoundsAreIgnored) {
  EXPECT_EQ(range_of({Physical::kInt32, {}, new_bounds(bytes_of(2), bytes_of(1))}), "none");
  EXPECT_EQ(range_of({Physical::kInt64, {}, new_bounds(bytes_of(1), bytes_of(2))}), "none");
  EXPECT_EQ(range_of({Physical::kFloat, {}, new_bounds(bytes_of(1.0F), bytes_of(NAN))}), "none");
  EXPECT_EQ(range_of({Physical::kByteArray, decimal(9, 2), new_bounds("", "\x05")}), "none");
  EXPECT_EQ(range_of({Physical::kByteArray, decimal(9, 2), new_bounds("\x01", std::string(17, '\x01'))}), "none");
}

TEST(Statistics, NewBoundsNeedAKnownOrder) {
  const Fields bounds = new_bounds("aaaaaaaaaaaa", "bbbbbbbbbbbb");
  EXPECT_NE(range_of({Physical::kByteArray, {}, bounds}), "none");
  for (const Item& orders : {list({}), list({choice(2)}), list({choice(9)})}) {
    EXPECT_EQ(range_of({.physical = Physical::kByteArray, .statistics = bounds, .file = {{7, orders}}}), "none");
  }
  EXPECT_EQ(range_of({Physical::kByteArray, logical(2555), bounds}), "none");
  EXPECT_EQ(range_of({Physical::kFixedLenByteArray, fixed(12, converted(21)), bounds}), "none");
}

TEST(Statistics, Int96NeedsItsOwnOrder) {
  const auto stamp = [](int64_t nanos, int32_t day) { return bytes_of(nanos) + bytes_of(day); };
  OneChunk model{Physical::kInt96, {}, new_bounds(stamp(5, 1'721'426), stamp(0, 2'440'589))};
  EXPECT_EQ(range_of(model), "none");
  model.file = {{7, list({choice(3)})}};
  EXPECT_EQ(range_of(model), "0001-01-01T00:00:00.000000005..1970-01-02T00:00:00.000000000");
}

TEST(Statistics, OldBoundsServeSignedOrdersOnly) {
  const Fields bounds = old_bounds(bytes_of(1), bytes_of(2));
  EXPECT_EQ(range_of({.element = decimal(5, 1), .statistics = bounds, .file = {{7, list({})}}}), "0.1..0.2");
  EXPECT_EQ(range_of({Physical::kInt32, converted(13), bounds}), "none");
  EXPECT_EQ(range_of({Physical::kByteArray, converted(0), bounds}), "none");
  EXPECT_EQ(range_of({Physical::kFixedLenByteArray, fixed(4, decimal(9, 0)), bounds}), "none");
}

TEST(Statistics, KnownFaultsOfWriters) {
  const OneChunk text{Physical::kByteArray, converted(0), new_bounds("a", "b")};
  EXPECT_EQ(range_of(written_by("", text)), "none");
  EXPECT_EQ(range_of(written_by("parquet-cpp version 1.2.0", text)), "none");
  EXPECT_EQ(range_of(written_by("parquet-cpp version 1.5.1", text)), "a..b");
  EXPECT_EQ(range_of(written_by("Polars", {Physical::kByteArray, decimal(9, 0), new_bounds("a", "b")})), "none");
  OneChunk number =
      written_by("fastparquet-python version 2025.12.0", {.statistics = old_bounds(bytes_of(1), bytes_of(2))});
  EXPECT_EQ(range_of(number), "1..2");
  number.metadata = {{2, list({number_of(Encoding::kRleDictionary)})}};
  EXPECT_EQ(range_of(number), "none");
  const OneChunk real = written_by("Polars", {Physical::kDouble, {}, new_bounds(bytes_of(1.0), bytes_of(2.0))});
  EXPECT_EQ(range_of(real), "none");
  EXPECT_EQ(range_of(real, true), "1.0..2.0");
}

TEST(Statistics, AFaultEndsWithTheReleaseThatMendsIt) {
  const OneChunk text{Physical::kByteArray, converted(0), new_bounds("a", "b")};
  OneChunk coded = text;
  coded.metadata = {{2, list({number_of(Encoding::kRleDictionary)})}};
  const OneChunk unsigned_int{Physical::kInt32, converted(13), new_bounds(bytes_of(1), bytes_of(2))};
  const OneChunk real{Physical::kDouble, {}, new_bounds(bytes_of(1.0), bytes_of(2.0))};
  const OneChunk money{Physical::kInt32, decimal(5, 1), new_bounds(bytes_of(1), bytes_of(2))};
  const std::vector<std::tuple<OneChunk, std::string, std::string>> wrong_then_right = {
      {coded, "parquet-cpp version 1.5.1-SNAPSHOT", "parquet-cpp-arrow version 12.0.0"},
      {coded, "parquet-cpp-arrow version 12.0.0-SNAPSHOT", "parquet-cpp-arrow version 12.0.1"},
      {unsigned_int, "parquet-rs version 12.0.0", "parquet-rs version 13.0.0"},
      {unsigned_int, "parquet-go version 18.0.0-SNAPSHOT", "parquet-go version 18.3.0"},
      {text, "parquet-go version latest", "parquet-go version 18.7.0"},
      {text, "github.com/segmentio/parquet-go", "github.com/parquet-go/parquet-go version 0.21.0(build 1)"},
      {text, "DuckDB", "DuckDB version v1.2.0 (build 1)"},
      {real, "impala version 2.9.0-cdh5.12.0 (build 1)", "impala version 3.4.0-RELEASE (build 1)"},
      {money, "ClickHouse v25.3.1.1-stable", "ClickHouse version 25.10.1 (build 1)"},
      {money, "cudf version 24.02.00", "cudf version 24.06.00"},
      {money, "@dsnp/parquetjs", "unheard-of"},
  };
  for (const auto& [model, wrong, right] : wrong_then_right) {
    EXPECT_EQ(range_of(written_by(wrong, model)), "none") << wrong;
    EXPECT_NE(range_of(written_by(right, model)), "none") << right;
  }
  EXPECT_EQ(range_of(written_by("parquet-cpp-arrow version 10.0.1", text)), "a..b");
}

TEST(Statistics, OnlyListedReleasesAreSound) {
  for (const char* writer :
       {"parquet-mr version 1.13.1 (build 1)", "parquet-cpp-arrow version 12.0.0", "parquet-rs version 55.1.0",
        "DuckDB version v1.5.1 (build 1)", "parquetfs version 0.1.0"}) {
    EXPECT_TRUE(faults_of(writer).sound_statistics) << writer;
  }
  for (const char* writer : {"", "parquet-mr", "parquet-mr-trino version 440", "parquet-cpp-arrow version 11.0.0",
                             "DuckDB", "Polars", "Parquet.Net version 6.0.3", "unheard-of version 99.0.0"}) {
    EXPECT_FALSE(faults_of(writer).sound_statistics) << writer;
  }
}

TEST(Statistics, OfAnotherShapeAreAsGoodAsAbsent) {
  EXPECT_EQ(range_of({Physical::kInt32, {}, {{5, binary(bytes_of(2))}, {6, binary(bytes_of(1))}, {7, i64(1)}}}),
            "none");
  EXPECT_EQ(range_of({.statistics = new_bounds(bytes_of(1), bytes_of(2)), .file = {{7, i32(1)}}}), "none");
}

TEST(Statistics, OnlyACountOfZeroRulesOutNan) {
  OneChunk model{Physical::kDouble, {}, new_bounds(bytes_of(0.0), bytes_of(-0.0))};
  EXPECT_TRUE(bounds_of(model).may_have_nan);
  model.statistics.emplace_back(9, i64(0));
  EXPECT_FALSE(bounds_of(model).may_have_nan);
}

TEST(Statistics, NullCounts) {
  EXPECT_FALSE(bounds_of(with_nulls(0)).may_have_null);
  EXPECT_FALSE(bounds_of(written_by("Polars", with_nulls(0))).may_have_null);
  EXPECT_FALSE(bounds_of({.element = {{3, number_of(Repetition::kRequired)}}}).may_have_null);
  EXPECT_FALSE(bounds_of(with_nulls(10)).may_have_value);
  const Fields repeated = {{3, number_of(Repetition::kRepeated)}};
  for (const OneChunk& model :
       {OneChunk{}, with_nulls(-1), with_nulls(9), with_nulls(11), with_nulls(0, repeated), with_nulls(10, repeated),
        written_by("Polars", with_nulls(10)), OneChunk{.statistics = {{3, i64(10)}, {5, binary(bytes_of(1))}}}}) {
    const Bounds bounds = bounds_of(model);
    EXPECT_TRUE(bounds.may_have_null && bounds.may_have_value);
  }
}

}  // namespace
}  // namespace parquetfs::parquet::thrift_model
