#include "core/parquet/write/file_writer.h"

#include <gmock/gmock.h>

#include <random>

#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/meta/bloom_filter.h"
#include "core/parquet/read/check.h"
#include "core/parquet/read/file_rows.h"
#include "core/parquet/write/page_bounds.h"
#include "core/value/parse/ddl.h"
#include "core/value/print/print.h"
#include "tests/core/parquet/memory_store.h"

namespace parquetfs::parquet {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Value random_scalar(const Type& type, uint64_t pick) {
  const uint64_t bits = pick * 0x9E3779B97F4A7C15;
  const std::string bytes(reinterpret_cast<const char*>(&bits), sizeof(bits));
  switch (type.kind) {
    case Kind::kNull: return {};
    case Kind::kBool: return Int128{bits >> 63};
    case Kind::kFloat:
      if (pick < 4) return std::array{-0.0, 0.0, double{NAN}, -double{INFINITY}}[pick];
      return round_to_width(std::ldexp(static_cast<int16_t>(bits >> 40), static_cast<int>(pick % 32) - 32), type.bits);
    case Kind::kString: return std::string(pick % 7 == 0 ? 140 : pick % 9, 'x') + std::to_string(pick);
    case Kind::kBinary: return bytes.substr(pick % 9);
    case Kind::kUuid: return bytes + bytes;
    case Kind::kInterval: return bytes + bytes.substr(4);
    case Kind::kTime: return Int128{bits % 86'400'000};
    case Kind::kTimestamp: return Int128{static_cast<int64_t>(bits)} >> 8;
    default: break;
  }
  if (type.storage() == Storage::kBytes) return bytes.substr(pick % 8);
  const auto [least, greatest] = declared_range(type);
  const auto first = static_cast<UInt128>(least);
  return static_cast<Int128>(first + UInt128{bits} * bits % (static_cast<UInt128>(greatest) - first + 1));
}

void append_random(Column& column, bool is_null, uint64_t distinct, std::mt19937& random) {
  const Type& type = *column.type;
  if (is_null) return append_value(column, {});
  if (!type.is_nested()) return append_value(column, random_scalar(type, random() % distinct));
  const bool is_struct = type.kind == Kind::kStruct;
  for (size_t count = is_struct ? 1 : random() % 4; count > 0; --count) {
    for (size_t i = 0; i < column.children.size(); ++i) {
      const bool is_key = type.kind == Kind::kMap && i == 0;
      append_random(column.children[i], !is_key && random() % 5 == 0, distinct, random);
    }
  }
  if (!is_struct && column.offsets.empty()) column.offsets.push_back(0);
  if (!is_struct) column.offsets.push_back(static_cast<uint32_t>(column.children[0].size));
  if (!column.valid.empty()) column.valid.push_back(1);
  ++column.size;
}

std::string slot_text(const Column& column, size_t slot) {
  if (column.is_null(slot)) return "null";
  if (!column.type->is_nested()) return value_text(*column.type, value_at(column, slot));
  const bool is_struct = column.type->kind == Kind::kStruct;
  std::string text = "(";
  for (size_t i = is_struct ? slot : column.offsets[slot]; i < (is_struct ? slot + 1 : column.offsets[slot + 1]); ++i) {
    for (const Column& child : column.children) text += slot_text(child, i) + ",";
  }
  return text + ")";
}

void append_row_texts(const Batch& batch, std::vector<std::string>& texts) {
  for (size_t row = 0; row < batch.rows; ++row) {
    for (const Column& column : batch.columns) texts.push_back(slot_text(column, row));
  }
}

Batch batch_of(const std::vector<Field>& fields, const std::vector<Value>& values) {
  Batch batch{.rows = values.size(), .columns = std::vector<Column>(fields.size())};
  for (size_t i = 0; i < fields.size(); ++i) {
    batch.columns[i].reset(fields[i].type);
    for (const Value& value : values) append_value(batch.columns[i], value);
  }
  return batch;
}

std::string file_of(const std::vector<Field>& fields, const Batch& batch, const FileOptions& options = {},
                    size_t stride = SIZE_MAX) {
  ThreadPool pool(2);
  std::string bytes;
  FileWriter writer(pool, fields, options, [&](std::string_view part) { bytes += part; });
  for (size_t row = 0; row < batch.rows; row += stride) writer.add(batch, row, std::min(stride, batch.rows - row));
  writer.finish();
  return bytes;
}

struct WrittenFile {
  explicit WrittenFile(std::string bytes)
      : store(std::move(bytes)), footer(load_footer(IoContext(runtime), store, store.info())) {
    check_file(IoContext(runtime), store, store.info(), *footer, [](const Flaw& flaw) {
      ADD_FAILURE() << "leaf " << flaw.leaf << ", " << flaw.place << ": " << flaw.what;
      return false;
    });
  }

  Runtime runtime;
  MemoryStore store;
  std::shared_ptr<const Footer> footer;
};

TEST(FileWriter, RowsComeBackAndBytesDoNotDependOnBatches) {
  const std::vector<Field> fields = parse_ddl(
      "n void, b boolean, i8 tinyint, u32 uint, u64 ubigint, i64 bigint, h float16, f float, d double, s string, "
      "y binary, d9 decimal(9,2), d19 decimal(19,0), d38 decimal(38,5), d50 decimal(50,3), day date, t time(3), "
      "ts timestamp(9), id uuid, span interval, l array<array<string>>, m map<int,struct<a:double,b:array<boolean>>>");
  const std::array codecs = {Codec::kUncompressed, Codec::kSnappy, Codec::kGzip,
                             Codec::kBrotli,       Codec::kZstd,   Codec::kLz4Raw};
  for (size_t seed = 0; seed < codecs.size(); ++seed) {
    std::mt19937 random(seed);
    const uint64_t distinct = uint64_t{1} << 3 * seed;
    Batch batch = batch_of(fields, {});
    for (; batch.rows < 1500; ++batch.rows) {
      const bool has_nulls = (batch.rows / 250 + seed) % 3 != 0;
      for (Column& column : batch.columns)
        append_random(column, has_nulls && random() % 8 < seed * 2, distinct, random);
    }
    const FileOptions options{.compression = {codecs[seed]},
                              .page_size = 3000,
                              .page_rows = 200,
                              .row_group_size = 150'000,
                              .row_group_rows = 1100,
                              .bloom = {{3}, {9}, {21}}};
    WrittenFile file(file_of(fields, batch, options));
    EXPECT_TRUE(file_of(fields, batch, options, 7) == file.store.bytes) << seed;

    // The reader's batches have dictionaries.
    std::vector<std::string> wanted;
    std::vector<std::string> found;
    std::string again;
    ThreadPool pool(1);
    FileWriter writer(pool, fields, options, [&](std::string_view part) { again += part; });
    read_file_rows(IoContext(file.runtime), file.store, file.store.info(), fields, {},
                   [&](const Batch& read, uint64_t) {
                     append_row_texts(read, found);
                     writer.add(read, 0, read.rows);
                   });
    writer.finish();
    append_row_texts(batch, wanted);
    EXPECT_EQ(found, wanted) << seed;
    EXPECT_TRUE(again == file.store.bytes) << seed;
  }
}

TEST(FileWriter, FloatBoundsCoverBothZeros) {
  const std::vector<Field> fields = parse_ddl("d double");
  const WrittenFile file(file_of(fields, batch_of(fields, {0.0, Value{}, 0.0})));
  const Statistics statistics = file.footer->chunk(0, 0).statistics;
  EXPECT_EQ(statistics.min, std::string("\0\0\0\0\0\0\0\x80", 8));
  EXPECT_EQ(statistics.max, std::string(8, '\0'));
  EXPECT_EQ(statistics.nan_count, 0);
  EXPECT_EQ(statistics.null_count, 1);
}

TEST(FileWriter, AChunkWithNanHasNoBounds) {
  const std::vector<Field> fields = parse_ddl("d double");
  const WrittenFile file(file_of(fields, batch_of(fields, {double{NAN}, 0.0, {}, double{NAN}})));
  const Statistics statistics = file.footer->chunk(0, 0).statistics;
  EXPECT_FALSE(statistics.min || statistics.max);
  EXPECT_EQ(statistics.nan_count, 2);
}

TEST(FileWriter, LongBoundsAreCutBetweenCharacters) {
  const std::string start(kLongestBound - 3, 'a');
  EXPECT_EQ(short_lower_bound(start + "\u00e9\u20ac", true).bytes, start + "\u00e9");
  EXPECT_EQ(short_upper_bound(start + "\u00e9\u20ac", true)->bytes, start + "\u00ea");
  EXPECT_EQ(short_upper_bound(start + "\ud7ffz", true)->bytes, start.substr(1) + "b");
  EXPECT_EQ(short_upper_bound(start + "\x7f\xff\xff\xff", false)->bytes, start + "\x80");
  EXPECT_FALSE(short_upper_bound(std::string(200, '\xff'), false));
}

TEST(FileWriter, ADictionaryThatOutgrowsItsLimitGivesWayToPlainPages) {
  const std::vector<Field> fields = parse_ddl("s string");
  std::vector<Value> values(4000);
  for (size_t row = 0; row < values.size(); ++row) values[row] = std::string(1000, 'x') + std::to_string(row / 2);
  const WrittenFile file(file_of(fields, batch_of(fields, values), {.page_rows = 100, .bloom = {{0}}}));
  const Chunk chunk = file.footer->chunk(0, 0);
  EXPECT_GT(chunk.dictionary_page_offset, 0);
  EXPECT_FALSE(chunk.is_all_dictionary());

  // 2,000 distinct values at one false positive in a hundred need 2,630 bytes.
  constexpr size_t kBits = 4096;
  ASSERT_EQ(chunk.bloom_filter.size / kBits, 1);
  const std::string blocks = file.store.bytes.substr(chunk.bloom_filter.end() - kBits, kBits);
  const Leaf& leaf = file.footer->schema->leaves[0];
  for (const Value& value : values) ASSERT_TRUE(bloom_blocks_may_contain(blocks, leaf, value));
  EXPECT_FALSE(bloom_blocks_may_contain(blocks, leaf, std::string("absent")));
}

TEST(FileWriter, WhatCannotBeKeptFailsByName) {
  const auto expect_refusal = [](const std::vector<Field>& fields, const Value& value, const std::string& message) {
    EXPECT_THAT([&] { file_of(fields, batch_of(fields, {value})); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  Type wide = Type::timestamp(9, true);
  wide.wide = true;
  expect_refusal({{.name = "id", .type = Type::integer(64), .nullable = false}}, {}, "column 'id': a value is null");
  expect_refusal({{"s", Type::of(Kind::kStruct)}}, {}, "column 's': Parquet cannot hold a struct with no fields");
  expect_refusal({{"t", wide}}, Int128{1} << 64, "does not fit the 64 bits");
  expect_refusal(parse_ddl("d date"), Int128{1} << 31, "out of the range of date");
  expect_refusal(parse_ddl("d decimal(20,0)"), Int128{1} << 72, "too many digits");
  expect_refusal(parse_ddl("id int, `seen at` int96"), Int128{1}, "--schema 'id int, `seen at` timestamp(9)'");
}

}  // namespace
}  // namespace parquetfs::parquet
