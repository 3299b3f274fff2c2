#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "tests/views/scratch_tree.h"
#include "views/tree/entry_cache.h"
#include "views/tree/error_log.h"

namespace parquetfs::views {
namespace {

class TreeTest : public ScratchTree {
 protected:
  /// Reads every file at or below a folder, as `grep -r` does, and counts them.
  size_t read_everything(const std::string& folder) {
    size_t count = 0;
    for (const std::string& name : ls(folder)) {
      EXPECT_EQ(cat(folder + name) == "a folder", name.ends_with('/')) << folder << name;
      count += name.ends_with('/') ? read_everything(folder + name) : 1;
    }
    return count;
  }

  void set_mtime(const std::string& name, time_t seconds) const {
    const std::array<timespec, 2> times{{{seconds, 0}, {seconds, 0}}};
    ASSERT_EQ(utimensat(AT_FDCWD, path(name).c_str(), times.data(), 0), 0);
  }
};

TEST_F(TreeTest, ListsViewsAndRealFoldersButNoParts) {
  put_events();
  EXPECT_EQ(ls(""), (table::Strings{".meta/", "@all.csv", "@help.txt", "_SUCCESS", "country.csv", "country.meta",
                                    "day.csv", "day.meta", "day=01/", "day=02/", "day=10/", "id.csv", "id.meta",
                                    "note.csv", "note.meta"}));
  const auto folders = [&](std::string_view name) {
    table::Strings names = ls(name);
    std::erase_if(names, [](const std::string& listed) { return !listed.ends_with('/'); });
    return names;
  };
  EXPECT_EQ(folders("day=01"), table::Strings{".meta/"});
  EXPECT_EQ(folders("day=10"), (table::Strings{".meta/", "late.parquet/"}));
  EXPECT_EQ(folders("day~gt~1"), (table::Strings{".meta/", "day=02/", "day=10/"}));
  EXPECT_EQ(folders("@head~1"), table::Strings{".meta/"});
  EXPECT_EQ(ls(".meta"), (table::Strings{"advice.txt", "columns.csv", "count", "errors.log", "files/", "files.csv",
                                         "layout.svg", "layout.txt", "profile.csv", "row_groups.csv", "schema.ddl",
                                         "schema.json", "schema.txt", "summary/", "values/"}));
  EXPECT_EQ(ls("day=2/.meta/files"), table::Strings{"day=02/"});
  EXPECT_EQ(std::ranges::count(ls(".meta/files/day=02/part-0.parquet"), "footer.json"), 1);
}

TEST_F(TreeTest, AFolderOfTablesListsOnlyWhatIsBelowIt) {
  put("t/shop/customers.parquet", {table::ints("id", {1}), table::texts("name", {"Ann"})});
  put("t/shop/orders.parquet", {table::ints("id", {2}), table::ints("amount", {30})});
  EXPECT_EQ(ls(""), table::Strings{"shop/"});
  EXPECT_EQ(cat("shop/orders.parquet/@all.csv"), "id,amount\n2,30\n");
  EXPECT_EQ(store_->opened(), table::Strings{path("t/shop/orders.parquet")});
  EXPECT_EQ(ls("shop"), (table::Strings{"customers.parquet/", "orders.parquet/"}));
  for (const char* name : {"@all.csv", "shop/id.csv", "shop/id=1", "shop/.meta"}) {
    EXPECT_TRUE(table::fails_with(Fault::kNotFound, {"not a table"}, [&] { tree().resolve(name); })) << name;
  }
}

TEST_F(TreeTest, AFileIsATableAtTheRoot) {
  put("t/one.parquet");
  source_ = "./t//one.parquet";
  EXPECT_EQ(ls(""), (table::Strings{".meta/", "@all.csv", "@help.txt", "id.csv", "id.meta"}));
  EXPECT_EQ(cat("@file,id.txt"), "one.parquet\t1\n");
}

TEST_F(TreeTest, RefusesASourceWithoutParquet) {
  write("t/docs/notes.txt", "Some words.");
  link("t/docs/up", "..");
  EXPECT_TRUE(table::fails_with(Fault::kRefused, {"holds no Parquet"}, [&] { tree(); }));
}

TEST_F(TreeTest, AWalkEndsAndEveryListedFileReads) {
  put("t/a/k=1/named.parquet");
  link("t/a/up", "..");
  link("t/a/k=1/j=loop", "..");
  // Three tables of 4 views, 14 reports and 8 on their file. Two also have 4 names for the partition column.
  EXPECT_EQ(read_everything(""), 3 * (4 + 14 + 8) + 2 * 4);
}

TEST_F(TreeTest, NoNameReachesAFileOutsideTheSource) {
  put("t/part-0.parquet");
  put("t/_hidden/x.parquet");
  put("secret.parquet", {table::ints("id", {99})});
  for (const std::string name :
       {"../secret.parquet", "%2E%2E/secret.parquet", "..%2Fsecret.parquet", "_hidden/x.parquet"}) {
    EXPECT_TRUE(table::fails_with(Fault::kNotFound, {}, [&] { cat(name + "/id.txt"); })) << name;
    EXPECT_TRUE(table::fails_with(Fault::kNotFound, {}, [&] { cat(".meta/files/" + name + "/footer.json"); })) << name;
  }
  EXPECT_EQ(cat("@file=..%2Fsecret.parquet/id.txt"), "");
  EXPECT_EQ(store_->opened(), table::Strings{path("t/part-0.parquet")});
}

TEST_F(TreeTest, APathKeepsItsContentUntilItsTableChanges) {
  put_events();
  const Entry before = tree().resolve("id.txt");
  write("t/.scratch", "no data");
  EXPECT_EQ(tree().resolve("id.txt").content, before.content);
  tree().rest();
  EXPECT_EQ(tree().resolve("id.txt").version, before.version);

  put("t/day=11/part-0.parquet", {table::ints("id", {6})});
  EXPECT_NE(tree().resolve("id.txt").version, before.version);
  EXPECT_EQ(cat("id.txt"), "1\n2\n3\n4\n5\n6\n");
  EXPECT_EQ(before.content->size({}), 10);
}

TEST_F(TreeTest, OnlyAnOpenFileHoldsAnOldVersion) {
  put_events();
  const auto idle = tree().resolve("id.txt").content, sized = tree().resolve("id.csv").content;
  const auto reader = tree().resolve("day.txt").content->open();
  EXPECT_EQ(idle->held_spec(), nullptr);
  EXPECT_EQ(sized->size({}), 13);

  put("t/day=11/part-0.parquet", {table::ints("id", {6})});
  EXPECT_TRUE(table::fails_with(Fault::kStale, {"has changed"}, [&] { idle->open(); }));
  EXPECT_EQ(sized->size({}), 13);
  size_t lines = 0;
  for (const SharedBytes& piece : reader->read(0, 100, {})) lines += std::ranges::count(piece.view, '\n');
  EXPECT_EQ(lines, 5);
}

TEST_F(TreeTest, AReplacedFileEndsTheTrustInAListing) {
  options_.refresh = std::chrono::hours(1);
  put("t/part-0.parquet");
  tree();
  put("t/part-0.parquet", {table::ints("id", {7, 8})});
  EXPECT_EQ(cat("id.txt"), "7\n8\n");
}

TEST_F(TreeTest, ManyPathsDoNotPileUp) {
  put("t/part-0.parquet");
  const std::weak_ptr<Content> first = tree().resolve("id.txt").content;
  EXPECT_FALSE(first.expired());
  for (size_t i = 0; i < EntryCache::kKept; ++i) tree().resolve("id=" + std::to_string(i) + "/id.txt");
  EXPECT_TRUE(first.expired());
}

TEST_F(TreeTest, AViewIsAsNewAsWhatIsBehindIt) {
  constexpr int64_t kSecond = 1'000'000'000;
  put("t/k=1/part-0.parquet");
  put("t/k=2/part-0.parquet");
  for (const char* name : {"t", "t/k=1", "t/k=2/part-0.parquet"}) set_mtime(name, 100);
  set_mtime("t/k=1/part-0.parquet", 200);
  set_mtime("t/k=2", 300);
  EXPECT_EQ(tree().resolve("k=1/id.csv").mtime_ns, 200 * kSecond);
  EXPECT_EQ(tree().resolve("id.csv").mtime_ns, 300 * kSecond);
}

TEST_F(TreeTest, TheErrorLogKeepsTheLatestFailuresALineEach) {
  put_events();
  EXPECT_EQ(cat(".meta/errors.log"), "");
  tree().report("a\nb.csv", Error(Fault::kNotFound, "no such column"));
  EXPECT_TRUE(cat("day=01/.meta/errors.log").ends_with("Z /a\\x0Ab.csv: no such column\n"));
  EXPECT_EQ(tree().resolve(".meta/errors.log").version, "");

  ErrorLog errors;
  for (size_t i = 0; i < 3 * ErrorLog::kMaxLines; ++i) errors.add("failure " + std::to_string(i / 2));
  const std::string text = errors.text();
  EXPECT_EQ(std::ranges::count(text, '\n'), ErrorLog::kMaxLines);
  EXPECT_EQ(text.substr(text.find(' '), 13), " failure 100\n");
}

}  // namespace
}  // namespace parquetfs::views
