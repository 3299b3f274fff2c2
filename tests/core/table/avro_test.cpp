#include <gmock/gmock.h>

#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/table/iceberg/avro.h"

namespace parquetfs::table::iceberg {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string counted(size_t count, std::string_view bytes) {
  std::string out;
  append_varint(2 * count, out);
  return out.append(bytes);
}

/// Reads a file of one value.
void read_avro(std::string_view schema, std::string_view stored, const std::function<void(const AvroValue&)>& check) {
  const std::string marker(16, 'm');
  const std::string file = "Obj\x01\x02" + counted(11, "avro.schema") + counted(schema.size(), schema) + '\0' + marker +
                           counted(1, counted(stored.size(), stored)) + marker;
  int records = 0;
  AvroFile(file).for_each_record([&](const AvroValue& value) {
    check(value);
    ++records;
  });
  EXPECT_EQ(records, 1);
}

TEST(Avro, ReadsEveryKindOfValue) {
  const std::string schema = R"({"type": "record", "fields": [
      {"name": "map", "type": {"type": "map", "values": "long"}}, {"name": "truth", "type": "boolean"},
      {"name": "least", "type": "long"}, {"name": "float", "type": "float"}, {"name": "double", "type": "double"},
      {"name": "text", "type": ["null", "string"]}, {"name": "enum", "type": {"type": "enum"}},
      {"name": "price", "type": {"type": "fixed", "size": 2, "logicalType": "decimal"}}]})";
  const std::string stored = "\2\2k\4\0"s + "\1" + "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\1" + "\0\0\xC0\x3F"s +
                             "\0\0\0\0\0\0\4\xC0"s + "\2\6x\0y"s + "\4" + "\xFF\x7F";
  read_avro(schema, stored, [](const AvroValue& record) {
    EXPECT_EQ(record["truth"].scalar(), Value(Int128{1}));
    EXPECT_EQ(record["least"].integer(), INT64_MIN);
    EXPECT_EQ(record["float"].scalar(), Value(1.5));
    EXPECT_EQ(record["double"].scalar(), Value(-2.5));
    EXPECT_EQ(record["text"].bytes(), "x\0y"s);
    EXPECT_EQ(record["enum"].integer(), 2);
    EXPECT_EQ(record["price"].scalar(), Value(Int128{-129}));
    EXPECT_TRUE(record["absent"].is_null());
  });
}

TEST(Avro, JoinsTheBlocksOfNestedArrays) {
  // [[1], []] in a block that gives its size, then [[2, 3]] with a block for each number.
  const std::string stored = "\3\x08\2\2\0\0"s + "\2\2\4\2\6\0"s + '\0';
  read_avro(R"({"type": "array", "items": {"type": "array", "items": "int"}})", stored, [](const AvroValue& outer) {
    std::vector<std::vector<int64_t>> lists(outer.size());
    for (size_t i = 0; i < lists.size(); ++i) {
      for (size_t j = 0; j < outer.item(i).size(); ++j) lists[i].push_back(outer.item(i).item(j).integer());
    }
    EXPECT_EQ(lists, (std::vector<std::vector<int64_t>>{{1}, {}, {2, 3}}));
  });
}

TEST(Avro, RefusesWhatIsPastItsLimits) {
  const auto ignore = [](const AvroValue& /*value*/) {};
  EXPECT_THAT([&] { read_avro(R"("int")", "\x80\x80\x80\x80\x10", ignore); },
              ThrowsMessage<Error>(HasSubstr("32 bits")));
  const std::string many = counted(2'000'001, std::string(2'000'002, '\0'));
  EXPECT_THAT([&] { read_avro(R"({"type": "array", "items": "int"})", many, ignore); },
              ThrowsMessage<Error>(HasSubstr("limit of 2000000 values")));
}

TEST(Avro, EachThreadSeesItsOwnMessage) {
  constexpr size_t kThreads = 8;
  constexpr std::string_view kSchema = R"(["null", "long"])";
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (size_t own = 2; own < 2 + kThreads; ++own) {
    threads.emplace_back([&, own] {
      const auto check = [&](const AvroValue& value) { EXPECT_EQ(value.count(), own); };
      start.arrive_and_wait();
      for (int i = 0; i < 200; ++i) {
        read_avro(kSchema, counted(1, counted(own, "")), check);
        EXPECT_THAT([&] { read_avro(kSchema, counted(own, ""), check); },
                    ThrowsMessage<Error>(testing::StrEq(fmt::format("an Avro union has no branch {}", own))));
      }
    });
  }
}

}  // namespace
}  // namespace parquetfs::table::iceberg
