#include "views/output/text/text_format.h"

#include <gtest/gtest.h>

#include <deque>

#include "tests/views/format/random_columns.h"
#include "tests/views/format/text_model.h"

namespace parquetfs::views::format {
namespace {

constexpr TextFormat kTextFormats[] = {TextFormat::kCsv, TextFormat::kExcelCsv, TextFormat::kTsv, TextFormat::kTxt,
                                       TextFormat::kJsonl};

std::string whole_text(TextFormat format, const std::vector<std::string>& labels, const Batch& batch) {
  Buffer out;
  EXPECT_EQ(RowPrinter(format, labels).print(batch, 0, out, SIZE_MAX), batch.rows);
  return std::string(view_of(out));
}

/// Prints in pieces, each of which must end with the first row that reaches the limit.
void expect_rows_like_model(RowPrinter& printer, TextFormat format, const std::vector<std::string>& labels,
                            const Batch& batch, size_t limit) {
  uint64_t total = 0;
  for (size_t row = 0; row < batch.rows;) {
    std::string expected = "before";
    Buffer out;
    out.append(expected);
    const size_t next = printer.print(batch, row, out, limit);
    do {
      expected += model_row(format, labels, batch, row++);
    } while (row < batch.rows && expected.size() < limit);
    ASSERT_EQ(view_of(out), expected);
    ASSERT_EQ(next, row);
    total += expected.size() - std::string_view("before").size();
  }
  ASSERT_EQ(printer.measure(batch), total);
}

TEST(RowPrinter, RandomBatchesAgreeWithTheModel) {
  const char* wanted = std::getenv("PARQUETFS_SEEDS");
  for (uint64_t seed = 0; seed < (wanted != nullptr ? std::stoul(wanted) : 250); ++seed) {
    SCOPED_TRACE(seed);
    RandomColumns random(seed);
    std::vector<std::string> labels(seed % 3 == 0 ? 1 : random.below(6));
    for (std::string& label : labels) label = random.text();
    const TextFormat format = kTextFormats[seed % std::size(kTextFormats)];
    RowPrinter printer(format, labels);
    std::deque<Type> types(labels.size());
    for (int batches = 0; batches < 3; ++batches) {
      Batch batch{.rows = 1 + random.below(size_t{1} << random.below(11)),
                  .columns = std::vector<Column>(labels.size())};
      for (size_t i = 0; i < labels.size(); ++i) {
        if (batches != 1) types[i] = random.type(static_cast<int>(random.below(4)));
        random.fill(types[i], batch.rows, batch.columns[i]);
      }
      ASSERT_NO_FATAL_FAILURE(expect_rows_like_model(printer, format, labels, batch, size_t{1} << random.below(24)));
    }
  }
}

TEST(RowPrinter, KnownRows) {
  const Type text = Type::of(Kind::kString);
  const Type map{.kind = Kind::kMap, .children = {{"key", Type::integer(32)}, {"value", Type::of(Kind::kBinary)}}};
  Batch batch{.rows = 2, .columns = std::vector<Column>(2)};
  batch.columns[0].reset(text);
  append_value(batch.columns[0], "-a\tb");
  append_value(batch.columns[0], {});
  Column& maps = batch.columns[1];
  maps.reset(map);
  maps.size = 2;
  maps.offsets.append(std::array<uint32_t, 3>{0, 1, 1});
  append_value(maps.children[0], Int128{7});
  append_value(maps.children[1], "\xFF");

  EXPECT_EQ(whole_text(TextFormat::kCsv, {"t", "m"}, batch),
            "\"-a\tb\","
            R"("{""7"":""\\xFF""}")"
            "\n,{}\n");
  EXPECT_EQ(whole_text(TextFormat::kTsv, {"t", "m"}, batch), R"(-a\tb)"
                                                             "\t"
                                                             R"({"7":"\\xFF"})"
                                                             "\n\t{}\n");
  EXPECT_EQ(whole_text(TextFormat::kJsonl, {"t", "m"}, batch), R"({"t":"-a\tb","m":{"7":"\\xFF"}})"
                                                               "\n"
                                                               R"({"t":null,"m":{}})"
                                                               "\n");
  batch.columns.pop_back();
  EXPECT_EQ(whole_text(TextFormat::kExcelCsv, {"t"}, batch), "\"'-a\tb\"\r\n\"\"\r\n");
  EXPECT_EQ(whole_text(TextFormat::kTxt, {"t"}, batch), "-a\\tb\n\n");
}

TEST(RowPrinter, HugeValuesTakeMemoryForAFewRowsOnly) {
  constexpr size_t kHuge = size_t{2} << 20;
  const Type text = Type::of(Kind::kString);
  const Type list{.kind = Kind::kList, .children = {{"element", text}}};
  Batch batch{.rows = 4096, .columns = std::vector<Column>(2)};
  fill_column(text, std::string(kHuge, 'a'), batch.rows, batch.columns[0]);
  Column& lists = batch.columns[1];
  lists.reset(list);
  lists.size = batch.rows;
  lists.offsets.assign(batch.rows + 1, 10'000);
  lists.offsets[0] = 0;
  for (size_t i = 0; i < 10'000; ++i) append_value(lists.children[0], std::string(i == 5000 ? kHuge : 1, 'b'));

  const std::vector<std::string> labels{"a", "b"};
  const size_t before = bytes_in_arrays();
  RowPrinter printer(TextFormat::kJsonl, labels);
  Buffer out;
  ASSERT_EQ(printer.print(batch, 0, out, kHuge), 1);
  EXPECT_LT(bytes_in_arrays(), before + 10 * kHuge);
  std::string expected = R"({"a":")" + std::string(kHuge, 'a') + R"(","b":[)";
  const size_t with_empty_list = expected.size() + 3;
  for (size_t i = 0; i < 10'000; ++i)
    expected += (i == 0 ? "\"" : ",\"") + std::string(i == 5000 ? kHuge : 1, 'b') + '"';
  EXPECT_TRUE(view_of(out) == expected + "]}\n");
  EXPECT_EQ(printer.measure(batch), out.size() + (batch.rows - 1) * with_empty_list);
}

TEST(HeaderText, IsEscapedLikeText) {
  const std::vector<std::string> labels{"a,b", "@row", "c\td"};
  EXPECT_EQ(header_text(TextFormat::kCsv, labels), "\"a,b\",@row,\"c\td\"\n");
  EXPECT_EQ(header_text(TextFormat::kExcelCsv, labels), "\uFEFF\"a,b\",'@row,\"c\td\"\r\n");
  EXPECT_EQ(header_text(TextFormat::kTsv, labels), "a,b\t@row\tc\\td\n");
  EXPECT_EQ(header_text(TextFormat::kTxt, labels), "");
  EXPECT_EQ(header_text(TextFormat::kJsonl, labels), "");
}

}  // namespace
}  // namespace parquetfs::views::format
