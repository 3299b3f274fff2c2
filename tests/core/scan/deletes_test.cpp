#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "core/parquet/meta/footer.h"
#include "tests/core/scan/deleting_table.h"

namespace parquetfs::scan {
namespace {

class DeletedRowsTest : public DeletingTable {
 protected:
  /// Lists the rows for "this", in no order and one of them twice, among those of another data file.
  table::DeleteFiles position_file(const RowSet& rows) {
    std::vector<int64_t> positions(rows.rbegin(), rows.rend());
    if (!rows.empty()) positions.push_back(positions.front());
    table::Strings paths(positions.size(), "this");
    positions.push_back(1);
    paths.emplace_back("other");
    return delete_file({table::texts("file_path", paths), table::bigints("pos", positions)}, {});
  }

  table::DeleteFiles id_file(const RowSet& rows) {
    std::vector<int32_t> ids(rows.begin(), rows.end());
    ids.push_back(-1);
    return delete_file({table::ints("id", ids)}, {id_});
  }

  table::DeleteFiles kept_file(const std::string& name, std::vector<Field> equal_on) {
    return series_of({TEST_DATA "/deletes/" + name}, std::move(equal_on));
  }

  testing::AssertionResult refuses(const table::Deletes& deletes, const table::Strings& words) {
    return table::fails_with(Fault::kCorrupt, words, [&] { answer(table({deletes})); });
  }

  uint64_t below(uint64_t limit) { return random_() % limit; }

  /// A stretch of rows, which may be all of them, thinned to some density.
  RowSet random_rows() {
    const uint64_t first = below(2) * below(kRows);
    const uint64_t end = kRows - below(2) * below(kRows - first);
    const uint64_t one_in = std::array{1, 2, 30, 3000}[below(4)];
    RowSet rows;
    for (uint64_t row = first; row < end; ++row) {
      if (below(one_in) == 0) rows.insert(rows.end(), row);
    }
    return rows;
  }

  table::Deletes random_deletes(RowSet& deleted) {
    table::Deletes deletes{.recorded_prefix = "this"};
    for (uint64_t left = below(4); left > 0; --left) {
      const RowSet rows = random_rows();
      deleted.insert(rows.begin(), rows.end());
      if (left == 1 && deletes.files.empty() && below(3) > 0) {
        deletes.vector = below(2) == 0 ? stored_vector(vector_of(rows)) : table::DeletionVector{vector_of(rows)};
        deletes.vector->cardinality = rows.size();
      } else {
        deletes.files.push_back(below(2) == 0 ? position_file(rows) : id_file(rows));
      }
    }
    return deletes;
  }

  std::mt19937_64 random_{6};
};

TEST_F(DeletedRowsTest, AgreeWithAModelUnderFiltersAndLimits) {
  for (int round = 0; round < 50; ++round) {
    SCOPED_TRACE(round);
    std::array<RowSet, 2> deleted;
    const auto snapshot = table({random_deletes(deleted[0]), random_deletes(deleted[1])});
    const uint64_t least = below(2) * below(kRows);
    const bool by_word = below(2) == 0;
    std::vector<Filter> filters;
    if (least > 0)
      filters.push_back(where(below(2) == 0 ? ref(id_) : row_number(), Operator::kGe, {std::to_string(least)}));
    if (by_word) filters.push_back(where(ref(word_), Operator::kEq, {"w2"}));
    Rows all;
    for (const RowSet& gone : deleted) {
      const auto is_left = [&](uint64_t row) {
        return !gone.contains(row) && row >= least && (!by_word || (row % 7 != 0 && row % 5 == 2));
      };
      std::ranges::copy(rows_where(is_left), std::back_inserter(all));
    }
    ASSERT_EQ(answer(snapshot, filters), all);

    const uint64_t limit = below(below(2) == 0 ? 20 : kRows);
    const auto kept = static_cast<ptrdiff_t>(std::min<uint64_t>(limit, all.size()));
    EXPECT_EQ(answer(snapshot, filters, {Limit::Take::kHead, limit}), Rows(all.begin(), all.begin() + kept));
    EXPECT_EQ(answer(snapshot, filters, {Limit::Take::kTail, limit}), Rows(all.end() - kept, all.end()));
    const Rows sample = answer(snapshot, filters, {Limit::Take::kSample, limit});
    EXPECT_EQ(std::ssize(sample), kept);
    auto rest = all.begin();
    for (const uint64_t row : sample) ASSERT_NE((rest = std::find(rest, all.end(), row))++, all.end());
  }
}

TEST_F(DeletedRowsTest, OnlyTheLaterFilesOfASeriesApplyWhateverWasIndexedBefore) {
  constexpr size_t kFiles = 11;
  for (const bool by_position : {false, true}) {
    std::vector<std::vector<int64_t>> listed(kFiles);
    table::Strings paths;
    for (std::vector<int64_t>& rows : listed) {
      for (int i = 0; i < 6; ++i) rows.push_back(static_cast<int64_t>(below(40)));
      paths.push_back(by_position ? written({table::texts("file_path", table::Strings(rows.size(), "this")),
                                             table::bigints("pos", rows)})
                                  : written({table::bigints("id", rows)}));
    }
    const table::DeleteSeries* series = series_of(paths, by_position ? std::vector<Field>() : std::vector{id_}).series;
    for (const size_t first : {10, 8, 9, 5, 7, 0, 10, 1}) {
      RowSet gone;
      for (size_t i = first; i < kFiles; ++i) gone.insert(listed[i].begin(), listed[i].end());
      EXPECT_EQ(answer(table({{.files = {{series, first}}, .recorded_prefix = "this"}})),
                rows_where([&](uint64_t row) { return !gone.contains(row); }));
      if (first == 8) {
        EXPECT_THAT(store_->opened(), testing::Not(testing::Contains(paths[6])));
      }
    }
  }
}

TEST_F(DeletedRowsTest, HoldInEverySliceOfALargeRowGroup) {
  std::vector<int64_t> ids(300'000);
  std::iota(ids.begin(), ids.end(), 0);
  put("large", {table::bigints("id", ids)});
  data_ = path("large");
  const Rows gone = rows_where([](uint64_t row) { return row % 97 == 3; }, ids.size());
  const auto snapshot = table({{.vector = stored_vector(vector_of({gone.begin(), gone.end()}))}});
  EXPECT_GT(Scan(io_, snapshot, {{row_number(), ref(id_)}}).segment_count(), 1);
  EXPECT_EQ(answer(snapshot), rows_where([](uint64_t row) { return row % 97 != 3; }, ids.size()));
}

TEST_F(DeletedRowsTest, AVectorMayHoldRunsAndEmptyBuckets) {
  // One container, of runs: 5,000 rows from row 10.
  const std::string runs = bytes_of(12347) + '\1' + bytes_of(std::array<uint16_t, 5>{0, 4999, 1, 10, 4999});
  const std::string empty = bytes_of(12346) + bytes_of(0);
  const std::string vector = "\xD1\xD3\x39\x64" + bytes_of(uint64_t{2}) + bytes_of(0) + runs + bytes_of(1) + empty;
  EXPECT_EQ(answer(table({{table::DeletionVector{vector}}})),
            rows_where([](uint64_t row) { return row < 10 || row >= 5010; }));
}

TEST_F(DeletedRowsTest, NullEqualsNullAndNanEqualsNan) {
  const auto file = kept_file("word_and_real.parquet", {word_, {"real", Type::floating(64), 3}});
  EXPECT_EQ(answer(table({{.files = {file}}})), rows_where([](uint64_t row) {
              return row % 7 == 0 ? row % 11 == 0 || row % 4 != 2 : row % 11 != 0 || row % 5 != 1;
            }));
}

TEST_F(DeletedRowsTest, KeysMayLieInStructsAndDifferBetweenFiles) {
  const auto by_zip = kept_file("zip.parquet", {nested("renamed", Kind::kStruct, 4, {zip_})});
  EXPECT_EQ(answer(table({{.files = {id_file({1}), by_zip, id_file({2})}}})),
            rows_where([](uint64_t row) { return row > 2 && row % 10 != 0 && row % 13 != 3; }));
}

TEST_F(DeletedRowsTest, AKeyThatTheDataLacksIsItsPartitionValueOrItsDefault) {
  const auto file = delete_file({table::ints("id", {0, 1}), table::ints("added", {7, 8})}, {id_, added_});
  const auto first_two = [&](const auto& snapshot) { return answer(snapshot, {}, {Limit::Take::kHead, 2}); };
  EXPECT_EQ(first_two(table({{.files = {file}}})), (Rows{0, 1}));
  matching_.defaults[20] = {Int128{7}};
  EXPECT_EQ(first_two(table({{.files = {file}}})), (Rows{1, 2}));
  const auto partitioned = table({{.files = {file}}});
  partitioned->partition_columns = {{added_, added_.type}};
  partitioned->edit_partitions()[0].partition = {{true, Int128{8}, Int128{8}}};
  EXPECT_EQ(first_two(partitioned), (Rows{0, 2}));
}

TEST_F(DeletedRowsTest, AVectorReplacesPositionFilesButNotEqualityFiles) {
  const table::Deletes deletes{table::DeletionVector{vector_of({0})}, {position_file({1}), id_file({2})}, "this"};
  EXPECT_EQ(answer(table({deletes}), {}, {Limit::Take::kHead, 2}), (Rows{1, 3}));
}

TEST_F(DeletedRowsTest, AreNotReadForRowGroupsThatAreSkipped) {
  const auto snapshot = table({{.vector = stored_vector(vector_of({0})), .files = {id_file({2})}}});
  EXPECT_EQ(Scan(io_, snapshot, {.filters = {where(ref(id_), Operator::kLt, {"0"})}}).count(io_), 0);
  EXPECT_EQ(store_->opened(), table::Strings{data_});
}

TEST_F(DeletedRowsTest, ASharedFileIsReadAndCountedOnce) {
  const auto file = position_file({5, 9000});
  const io::FileInfo info = file.series->files.front().info();
  const table::Deletes mine{.files = {file}, .recorded_prefix = "this"};
  const auto snapshot = table({mine, {.files = {file}, .recorded_prefix = "other"}});
  ReadTally tally;
  const IoContext counting = io_.counting_in(&tally);
  const ScanCounters counters = Scan(counting, snapshot, {{ref(id_)}}).analyze(counting);
  EXPECT_EQ(counters.rows, 2 * kRows - 3);
  EXPECT_EQ(counters.rows_deleted, 3);
  EXPECT_EQ(counters.bytes_read_for_deletes, info.size);
  std::filesystem::remove(info.path);
  runtime_.cache<parquet::Footer>().erase(info.identity());
  EXPECT_EQ(Scan(io_, table({mine}), {}).count(io_), kRows - 2);
}

TEST_F(DeletedRowsTest, DamagedDeleteFilesAreRefused) {
  EXPECT_TRUE(
      refuses({.files = {delete_file({table::ints("id", {1})}, {id_, word_})}}, {"made-", "lacks its column 'word'"}));
  EXPECT_TRUE(refuses({.files = {delete_file({table::bigints("pos", {1})}, {})}}, {"made-", "file_path"}));
  EXPECT_TRUE(refuses({.files = {delete_file({table::texts("file_path", {"a"}), table::bigints("pos", {-1})}, {})}},
                      {"'pos'"}));
}

TEST_F(DeletedRowsTest, DamagedVectorsAreRefused) {
  const std::string good = vector_of({1, 2});
  const auto inlined = [](std::string bytes) { return table::Deletes{table::DeletionVector{std::move(bytes)}}; };
  EXPECT_TRUE(refuses(inlined("x" + good.substr(1)), {"data.parquet", "magic"}));
  EXPECT_TRUE(refuses(inlined(good + "x"), {"after its bitmap"}));
  EXPECT_TRUE(refuses(inlined(vector_of({kRows})), {"row 10000", "10000 rows"}));
  EXPECT_TRUE(refuses(inlined(good.substr(0, good.size() - 2) + bytes_of(uint16_t{0})), {"out of order"}));
  EXPECT_TRUE(refuses({table::DeletionVector{.inline_bytes = good, .cardinality = 3}}, {"has 2 rows", "says 3"}));
  for (size_t size = 0; size < good.size(); ++size) EXPECT_TRUE(refuses(inlined(good.substr(0, size)), {"vector"}));

  const table::DeletionVector stored = stored_vector(good);
  EXPECT_TRUE(refuses({table::DeletionVector{"", stored.path, 1, stored.size - 1}}, {stored.path, "the table says"}));
  EXPECT_TRUE(refuses({table::DeletionVector{"", stored.path, 2, stored.size}}, {"cannot be in a file"}));
  EXPECT_TRUE(refuses({table::DeletionVector{"", stored.path, 1, UINT64_MAX}}, {"cannot be in a file"}));
  EXPECT_TRUE(refuses({table::DeletionVector{"", path("gone"), 1, stored.size}}, {"gone", "missing"}));
  std::fstream(stored.path).seekp(static_cast<std::streamoff>(stored.size + 3)).put(9);
  EXPECT_TRUE(refuses({stored}, {"checksum"}));
}

TEST_F(DeletedRowsTest, AnyChangedByteOfAVectorGivesRowsOrAnError) {
  const std::string good = vector_of({1, 2, 700});
  for (size_t at = 0; at < good.size(); ++at) {
    for (const char byte : {'\0', '\x3B', '\x80', '\xFF'}) {
      const table::DeletionVector changed{.inline_bytes = std::string(good).replace(at, 1, 1, byte), .cardinality = 3};
      try {
        EXPECT_EQ(Scan(io_, table({{changed}}), {}).count(io_), kRows - 3);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("deletion vector"));
      }
    }
  }
}

}  // namespace
}  // namespace parquetfs::scan
