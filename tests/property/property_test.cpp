#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>

#include "tests/property/random_query.h"
#include "views/tree/tree.h"

namespace parquetfs {
namespace {

/// The table that tests/data/make_skipping.py writes.
class SkippingTable {
 public:
  explicit SkippingTable(const ReadOptions& options) : runtime_(options), tree_(runtime_, {TEST_DATA "/skipping"}) {}

  std::shared_ptr<views::Content> content(const std::string& path) { return tree_.resolve(path).content; }

  std::string read(const std::string& path) {
    std::string text;
    content(path)->write_to([&](std::string_view bytes) {
      text += bytes;
      return true;
    });
    return text;
  }

 private:
  Runtime runtime_;
  views::Tree tree_;
};

size_t choose(size_t count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, count)); }

/// The number after the last of `keys`, each of which is looked for after the one before.
uint64_t figure(const std::string& json, std::initializer_list<std::string> keys) {
  size_t at = 0;
  for (const std::string& key : keys) at = json.find('"' + key + '"', at);
  return std::stoull(json.substr(json.find(':', at) + 1));
}

class Property : public testing::Test {
 protected:
  /// Set RC_PARAMS to try other seeds or more cases.
  static void SetUpTestSuite() { setenv("RC_PARAMS", "seed=1 max_success=1000", /*overwrite=*/0); }

  const model::Table rows_ = model::load_table(TEST_DATA "/skipping.tsv");
  SkippingTable table_{{.threads = 2}};
};

TEST_F(Property, SkippingAndNoSkippingAgreeWithTheModel) {
  SkippingTable unskipped({.threads = 2, .skipping = false});
  EXPECT_TRUE(rc::check([&] {
    const model::Query query = model::random_query(rows_, choose);
    const std::string path = model::view_of(rows_, query) + ".txt";
    RC_LOG() << path << '\n';
    const std::string expected = model::answer(rows_, query);
    const std::string count = std::to_string(std::ranges::count(expected, '\n')) + '\n';
    RC_CLASSIFY(expected.empty(), "no rows");
    for (SkippingTable* table : {&unskipped, &table_}) {
      RC_LOG() << (table == &table_ ? "skipping\n" : "no skipping\n");
      RC_ASSERT(table->read(path) == expected);
      RC_ASSERT(table->read(model::folder_of(rows_, query) + ".meta/count") == count);
    }
  }));
}

/// Without this, the property above could hold because nothing is ever skipped.
TEST_F(Property, TheTableInvitesEveryLevelOfSkipping) {
  const auto report = [&](const std::string& step) { return table_.read(step + "/id.meta.json"); };
  EXPECT_GT(figure(report("batch=9"), {"files", "partition"}), 0U);
  EXPECT_GT(figure(report("id=100"), {"row_groups", "min_max"}), 0U);
  EXPECT_GT(figure(report("level~null"), {"row_groups", "null_count"}), 0U);
  EXPECT_GT(figure(report("city~suffix~slo"), {"row_groups", "dictionary"}), 0U);
  EXPECT_GT(figure(report("key=5000"), {"row_groups", "bloom"}), 0U);
  EXPECT_LT(figure(report("id=100"), {"rows_decoded"}), 80U);
}

TEST_F(Property, ReadsAtAnyOffsetsAreSlicesOfTheWhole) {
  EXPECT_TRUE(rc::check([&] {
    const std::string view = choose(4) == 0 ? "@all" : model::view_of(rows_, model::random_query(rows_, choose));
    const std::string path = view + std::array{".csv", ".jsonl", ".txt"}.at(choose(3));
    RC_LOG() << path << '\n';
    const std::string whole = table_.read(path);
    // With little memory, what was rendered is dropped and must be rendered again.
    SkippingTable fresh({.threads = 1 + choose(3), .memory = size_t{1} << (16 + 4 * choose(3))});
    const std::shared_ptr<views::Content> content = fresh.content(path);
    const std::array readers{content->open(), content->open()};
    for (size_t left = 1 + choose(8); left > 0; --left) {
      const size_t offset = choose(whole.size() + 2);
      const size_t size = 1 + choose(size_t{1} << choose(18));
      RC_LOG() << size << " bytes at " << offset << '\n';
      std::string got;
      for (const SharedBytes& part : readers.at(choose(2))->read(offset, size, {})) got += part.view;
      RC_ASSERT(got == whole.substr(std::min(offset, whole.size()), size));
    }
    RC_ASSERT(content->size({}) == whole.size());
  }));
}

}  // namespace
}  // namespace parquetfs
