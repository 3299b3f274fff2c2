#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/fetch/range_reader.h"
#include "tests/core/parquet/memory_store.h"
#include "tests/core/parquet/thrift_model.h"

namespace parquetfs::parquet::thrift_model {
namespace {

std::string file_of(const OneChunk& model, size_t data_size = 100) {
  const std::string thrift = model.thrift();
  return "PAR1" + std::string(data_size, 'd') + thrift + little_endian(thrift.size(), 4) + "PAR1";
}

std::string refusal_of_file(std::string bytes) {
  Runtime runtime;
  MemoryStore store(std::move(bytes));
  return refusal_of([&] { load_footer(IoContext(runtime), store, store.info())->chunk(0, 0); });
}

std::string refusal_of_model(const OneChunk& model) {
  return refusal_of([&] { model.footer().chunk(0, 0); });
}

bool all_dictionary_with(const Fields& metadata) {
  return OneChunk{.metadata = metadata}.footer().chunk(0, 0).is_all_dictionary();
}

Item page_count_of(PageType type, Encoding encoding) {
  return structure({{1, number_of(type)}, {2, number_of(encoding)}, {3, i32(1)}});
}

TEST(Footer, SaysWhatIsWrongWithAFile) {
  const std::string sound = file_of({});
  EXPECT_EQ(refusal_of_file(sound), "");
  EXPECT_EQ(refusal_of_file(""), "t.parquet: it is not a Parquet file: it is empty");
  EXPECT_EQ(refusal_of_file("a,b\n1,2\n3,4\n5,6\n"),
            "t.parquet: it is not a Parquet file: it neither starts nor ends with PAR1");
  for (const std::string& cut : {sound.substr(0, 4), sound.substr(0, sound.size() - 1)}) {
    EXPECT_EQ(refusal_of_file(cut), "t.parquet: it has no Parquet footer: it is truncated, or still being written");
  }
  EXPECT_EQ(refusal_of_file("PARE" + std::string(1, '\0') + little_endian(1, 4) + "PARE"),
            "t.parquet: the footer fails authentication: the file was altered or damaged");
  EXPECT_EQ(refusal_of_file("PAR1" + little_endian(1, 4) + "PAR1"),
            "t.parquet: it is truncated or damaged: a footer of 1 bytes cannot be in a file of 12");
}

TEST(Footer, ATinyFileIsReadOnceAndKept) {
  Runtime runtime;
  MemoryStore store(file_of({}));
  const io::FileInfo file = store.info();
  const auto footer = load_footer(IoContext(runtime), store, file);
  EXPECT_EQ(load_footer(IoContext(runtime), store, file), footer);
  RangeReader reader(IoContext(runtime), store, file, *footer);
  EXPECT_EQ(reader.read({2, 4}).view, "R1dd");
  EXPECT_NE(refusal_of([&] { reader.read({2, UINT64_MAX}); }), "");
  EXPECT_EQ(store.reads, 1U);
  store.version = "2";
  EXPECT_NE(load_footer(IoContext(runtime), store, store.info()), footer);
}

TEST(Footer, ALongFooterTakesTwoReadsAndNoByteTwice) {
  const OneChunk model{.writer = std::string(20'000, 'w')};
  Runtime runtime;
  MemoryStore store(file_of(model, 50'000));
  const auto footer = load_footer(IoContext(runtime), store, store.info());
  EXPECT_EQ(footer->thrift(), model.thrift());
  EXPECT_EQ(store.reads, 2U);
  EXPECT_EQ(store.bytes_read, model.thrift().size() + 8);
  EXPECT_EQ(footer->bytes_read, store.bytes_read);
}

TEST(Footer, AFileThatChangesIsStale) {
  Runtime runtime;
  MemoryStore store(file_of({}, 50'000));
  const io::FileInfo file = store.info();
  const auto footer = load_footer(IoContext(runtime), store, file);
  ReadTally tally;
  RangeReader reader(IoContext(runtime, {}, &tally), store, file, *footer);
  reader.read({4, 30});
  EXPECT_EQ(tally.bytes(), 30U);
  store.version = "2";
  EXPECT_THROW(reader.check_unchanged(), Error);
  runtime.cache<Footer>().erase(file.identity());
  EXPECT_THROW(load_footer(IoContext(runtime), store, file), Error);
}

TEST(Footer, CountsThatCouldLoseRowsAreRefused) {
  EXPECT_EQ((OneChunk{.file = {{3, i64(0)}}}.footer().rows), 10U);
  EXPECT_EQ(refusal_of_model({.file = {{3, i64(11)}}}), "its footer states 11 rows but its row groups hold 10");
  EXPECT_EQ(refusal_of_model({.row_group = {{3, i64(-1)}}}), "row group 0 has no valid number of rows");
  EXPECT_EQ(refusal_of_model({.metadata = {{5, i64(12)}}}),
            "column 'c': row group 0: its chunk has 12 values for 10 rows");
  EXPECT_EQ(refusal_of_model({.element = {{3, number_of(Repetition::kRepeated)}}, .metadata = {{5, i64(12)}}}), "");
  EXPECT_THROW((OneChunk{.row_group = {{3, i64(0)}}, .file = {{3, i64(0)}}}.footer()), Error);
  EXPECT_EQ(refusal_of_model({.row_group = {{1, list({})}}}), "its schema has 1 columns but its row groups have 0");
}

TEST(Footer, AChunkStartsAtItsLowerRealOffset) {
  EXPECT_EQ((Chunk{.data_page_offset = 50, .dictionary_page_offset = 4}.start()), 4U);
  EXPECT_EQ((Chunk{.data_page_offset = 50, .dictionary_page_offset = 0}.start()), 50U);
  EXPECT_EQ((Chunk{.data_page_offset = 0, .dictionary_page_offset = 50}.start()), 50U);
  EXPECT_EQ((Chunk{.data_page_offset = 20, .dictionary_page_offset = 50}.start()), 20U);
}

TEST(Footer, OnlyProofMakesAChunkAllDictionary) {
  const Item dictionary = page_count_of(PageType::kDictionary, Encoding::kPlain);
  const Item indices = page_count_of(PageType::kDataV2, Encoding::kRleDictionary);
  EXPECT_TRUE(all_dictionary_with({{13, list({dictionary, indices})}}));
  EXPECT_FALSE(
      all_dictionary_with({{13, list({dictionary, indices, page_count_of(PageType::kData, Encoding::kPlain)})}}));
  EXPECT_FALSE(all_dictionary_with({{13, list({dictionary})}}));
  EXPECT_TRUE(all_dictionary_with({{2, list({i32(2), i32(3), i32(4)})}}));
  EXPECT_FALSE(all_dictionary_with({{2, list({i32(8), i32(0)})}}));
  EXPECT_FALSE(all_dictionary_with({{2, list({i32(2), i32(66)})}}));
}

TEST(Footer, IndexesOutOfReachAreAbsent) {
  const OneChunk model{.metadata = {{14, i64(200)}, {15, list({})}},
                       .chunk = {{4, i64(300)}, {5, i32(9)}, {6, i64(999)}, {7, i32(9)}}};
  const Chunk chunk = model.footer().chunk(0, 0);
  EXPECT_EQ(chunk.bloom_filter.end(), 200U);
  EXPECT_EQ(chunk.offset_index.end(), 309U);
  EXPECT_EQ(chunk.column_index.size, 0U);
  EXPECT_TRUE((OneChunk{.chunk = {{8, choice(1)}}}.footer().chunk(0, 0).is_locked()));
}

TEST(Footer, AnyDamagedByteIsReadOrRefused) {
  const std::string sound = OneChunk{.element = decimal(5, 2), .statistics = {{5, binary("abcd")}}}.thrift();
  size_t refused = 0;
  for (size_t at = 0; at < sound.size(); ++at) {
    for (const int flip : {0x01, 0x04, 0x10, 0x80, 0xFF}) {
      std::string damaged = sound;
      damaged[at] = static_cast<char>(damaged[at] ^ flip);
      const std::string refusal = refusal_of([&] {
        const Footer footer(one_run(), share(encoding_model::padded(damaged)), 1000);
        if (!footer.row_groups.empty() && !footer.schema->leaves.empty()) footer.chunk(0, 0);
      });
      refused += refusal.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, sound.size());
}

TEST(WriterFaults, FollowTheVersion) {
  const auto has_wrong_bounds = [](std::string_view writer) {
    const Leaf money{.physical = Physical::kFixedLenByteArray, .type = Type::decimal(9, 2)};
    return !faults_of(writer).why_wrong(Statistic::kBounds, money).empty();
  };
  EXPECT_TRUE(has_wrong_bounds(""));
  EXPECT_TRUE(faults_of("parquet-mr").short_chunk_sizes);
  EXPECT_TRUE(faults_of("parquet-mr version 1.8.0-SNAPSHOT (build 1)").carried_prefixes);
  EXPECT_FALSE(has_wrong_bounds("parquet-mr version 1.8.0 (build 1)"));
  EXPECT_FALSE(has_wrong_bounds("parquet-mr version 1.10.1"));
  EXPECT_FALSE(faults_of("parquet-mr version 1.2.9").short_chunk_sizes);
  EXPECT_TRUE(faults_of("parquet-cpp version 1.5.1-SNAPSHOT").unflagged_compression);
  EXPECT_FALSE(has_wrong_bounds("parquet-cpp-arrow version 4.0.0"));
  EXPECT_TRUE(faults_of("Polars (python) version 1.44.0").nan_pages);
}

}  // namespace
}  // namespace parquetfs::parquet::thrift_model
