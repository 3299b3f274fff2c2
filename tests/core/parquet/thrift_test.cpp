#include "tests/core/parquet/thrift_model.h"

namespace parquetfs::parquet::thrift_model {
namespace {

std::string every_wire_type() {
  const Item map{Wire::kMap, varint(2) + '\x81' + binary("a").bytes + '\1' + binary("b").bytes + '\2'};
  return structure({{1, flag(true)},
                    {2, {Wire::kByte, "\xFF"}},
                    {3, i32(-70000)},
                    {400, i64(INT64_MIN)},
                    {5, {Wire::kDouble, bytes_of(1.5)}},
                    {6, binary(std::string(300, 'x'))},
                    {7, list(Items(20, flag(false)))},
                    {8, list({})},
                    {9, map},
                    {10, {Wire::kMap, varint(0)}},
                    {11, list({choice(3), choice(90)})},
                    {12, {Wire::kUuid, std::string(16, '\0')}},
                    {13, list({list({i64(1 << 30)})})}})
      .bytes;
}

TEST(Thrift, SkipsExactlyOneValue) {
  const std::string bytes = every_wire_type() + "next";
  ThriftReader reader(bytes);
  reader.skip(Wire::kStruct);
  EXPECT_EQ(reader.rest(), "next");
}

TEST(Thrift, ReadsFieldsByShortAndLongIds) {
  const std::string bytes = every_wire_type();
  ThriftReader reader(bytes);
  std::vector<std::pair<int, int64_t>> integers;
  reader.read_struct([&](ThriftField field) {
    if (!is_integer(field.wire)) return reader.skip(field.wire);
    integers.emplace_back(field.id, reader.read_i64(field.wire));
  });
  EXPECT_EQ(integers, (decltype(integers){{2, -1}, {3, -70000}, {400, INT64_MIN}}));
}

TEST(Thrift, EveryTruncationRunsOut) {
  const std::string bytes = every_wire_type();
  for (size_t size = 0; size < bytes.size(); ++size) {
    ThriftReader reader(std::string_view(bytes).substr(0, size));
    EXPECT_NE(refusal_of([&] { reader.skip(Wire::kStruct); }), "") << size;
    EXPECT_TRUE(reader.ran_out()) << size;
  }
}

TEST(Thrift, RefusesEndlessNesting) {
  for (const char opener : {'\x1C', '\x19'}) {
    const std::string bytes(1 << 20, opener);
    ThriftReader reader(bytes);
    EXPECT_EQ(refusal_of([&] { reader.skip(Wire::kStruct); }), "its Thrift metadata is malformed");
  }
}

}  // namespace
}  // namespace parquetfs::parquet::thrift_model
