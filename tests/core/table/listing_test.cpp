#include "core/table/catalog/listing.h"

#include "core/base/text.h"
#include "core/table/catalog/listing_cache.h"
#include "core/table/plain/hive_names.h"
#include "tests/core/table/scratch_tables.h"

namespace parquetfs::table {
namespace {

class ListingTest : public ScratchTables {
 protected:
  Listing list(const Strings& names = {"t"}) {
    Strings paths;
    for (const std::string& name : names) paths.push_back(path(name));
    return list_sources(io_, store_, paths);
  }
  Strings file_names(const Strings& sources = {"t"}) {
    const Listing listing = list(sources);
    Strings names;
    for (const DataFile& file : listing.snapshot->files) names.push_back(file.name());
    return names;
  }
  /// How a key with these values compares, and whether it is bare in JSON.
  std::string typing_of(const Strings& values) {
    std::filesystem::remove_all(path("t"));
    for (const std::string& value : values) put("t/k=" + value + "/part-0.parquet");
    const PartitionColumn column = list().snapshot->partition_columns.at(0);
    const bool only_ranges = column.by_spelling && column.compare_as.kind != Kind::kString;
    return type_name(column.compare_as) + (only_ranges ? " in ranges" : "") +
           (column.field.type.numeral ? " bare" : "");
  }

  Runtime runtime_;
  IoContext io_{runtime_};
};

TEST(HiveNames, UnescapesOnceAndKeepsStrayPercentSigns) {
  EXPECT_EQ(percent_decoded("a%2Fb%2f%2525+"), "a/b/%25+");
  EXPECT_EQ(percent_decoded("50% %zz %-1 %4"), "50% %zz %-1 %4");
  EXPECT_EQ(percent_decoded("%00%FF"), std::string("\0\xff", 2));
  const PartitionName name = parse_partition_name("a%3Db=c=d").value();
  EXPECT_EQ(name.key, "a=b");
  EXPECT_EQ(name.value, "c=d");
  EXPECT_FALSE(parse_partition_name("=x"));
}

TEST_F(ListingTest, TakesOnlyDataInByteOrder) {
  for (const char* name : {"k=a/000000_0", "k=a-b/x.parquet", "k=a/deep/er/y.parquet", "_k=z/x.parquet", "Z.parquet",
                           "_temporary/k=a/x.parquet", "k=a/.x.parquet", "k=a/_y.parquet", "plain/x.parquet"}) {
    put(std::string("t/") + name);
  }
  write("t/README.md", "Some words.");
  write("t/ab", "ab");
  write("t/part-0.parquet", "");
  write("t/damaged.parquet", "junk");
  EXPECT_EQ(file_names(), (Strings{"Z.parquet", "_k=z/x.parquet", "damaged.parquet", "k=a-b/x.parquet", "k=a/000000_0",
                                   "k=a/deep/er/y.parquet"}));
  EXPECT_NE(list().find_other("plain"), nullptr);
}

TEST_F(ListingTest, OpensOnlyFilesThatTheirNamesLeaveInDoubt) {
  put("t/k=1/part-0.parquet");
  put("t/k=2/000000_0");
  write("t/k=2/.000000_0.crc", "checksum");
  list();
  EXPECT_EQ(store_->opened(), Strings{path("t/k=2/000000_0")});
}

TEST_F(ListingTest, FollowsLinksButNotLoops) {
  put("t/k=1/x.parquet");
  put("elsewhere/y.parquet");
  link("t/k=2", "../elsewhere");
  link("t/k=1/j=up", "..");
  link("t/k=1/self", ".");
  link("t/again", ".");
  EXPECT_EQ(file_names(), (Strings{"k=1/x.parquet", "k=2/y.parquet"}));
  EXPECT_TRUE(list().others.empty());
}

TEST_F(ListingTest, TypesAPartitionByAllItsValues) {
  EXPECT_EQ(typing_of({"1", "-20", "0", std::string(kNullPartition)}), "bigint bare");
  EXPECT_EQ(typing_of({"09", "10"}), "bigint");
  EXPECT_EQ(typing_of({"9", "09"}), "bigint in ranges");
  EXPECT_EQ(typing_of({"1.1", "1.10"}), "decimal(38,2) in ranges bare");
  EXPECT_EQ(typing_of({"1.25", "3"}), "decimal(38,2) bare");
  EXPECT_EQ(typing_of({"1", "18446744073709551616"}), "decimal(38,0) bare");
  EXPECT_EQ(typing_of({"1.0E10", "2.5"}), "double bare");
  EXPECT_EQ(typing_of({"2026-10-01", "1999-12-31"}), "date");
  EXPECT_EQ(typing_of({"2026-10-01", "2026-02-30"}), "string");
  EXPECT_EQ(typing_of({"1", ""}), "bigint in ranges");
  EXPECT_EQ(typing_of({"NaN", "inf"}), "double in ranges");
  EXPECT_EQ(typing_of({std::string(kNullPartition)}), "string");
}

TEST_F(ListingTest, KeepsTheSpellingBesideTheValue) {
  put("t/k=007/j=a%2Fb/x.parquet");
  put("t/k=__HIVE_DEFAULT_PARTITION__/x.parquet");
  const auto snapshot = list().snapshot;
  const auto first = snapshot->files.at(0).partition();
  EXPECT_TRUE(first[0].shown == Value("007") && first[0].compared == Value(Int128{7}));
  EXPECT_TRUE(first[1].shown == Value("a/b"));
  const auto second = snapshot->files.at(1).partition();
  EXPECT_TRUE(second[0].present && is_null(second[0].shown));
  EXPECT_FALSE(second[1].present);
}

TEST_F(ListingTest, AFileThatStoresTheKeyAsTextMakesItText) {
  put("t/k=1/x.parquet");
  put("t/old.parquet", {ints("k", {2})});
  EXPECT_EQ(list().snapshot->partition_columns.at(0).compare_as, Type::integer(64));
  put("t/older.parquet", {texts("k", {"none"})});
  const PartitionColumn column = list().snapshot->partition_columns.at(0);
  EXPECT_EQ(column.compare_as, Type::of(Kind::kString));
  EXPECT_FALSE(column.field.type.numeral);
}

TEST_F(ListingTest, RefusesWhatItWouldMisread) {
  put("twice/k=1/k=2/x.parquet");
  put("delta/k=1/part-0.parquet");
  put("iceberg/data/k=1/0.parquet");
  write("delta/_delta_log/00000000000000000000.json", "{}");
  write("iceberg/metadata/v1.metadata.json", "{}");
  write("notes.txt", "Some words.");
  EXPECT_TRUE(fails_with(Fault::kCorrupt, {"'k' two values"}, [&] { list({"twice"}); }));
  EXPECT_TRUE(fails_with(Fault::kRefused, {"Delta"}, [&] { list({"delta", "twice"}); }));
  EXPECT_TRUE(fails_with(Fault::kRefused, {"Delta", "deleted rows"}, [&] { list({"delta/k=1"}); }));
  EXPECT_TRUE(fails_with(Fault::kRefused, {"Iceberg"}, [&] { list({"iceberg", "twice"}); }));
  EXPECT_TRUE(fails_with(Fault::kRefused, {"Iceberg", "deleted rows"}, [&] { list({"iceberg/data/k=1"}); }));
  EXPECT_TRUE(fails_with(Fault::kRefused, {"notes.txt", "not a Parquet"}, [&] { list({"notes.txt"}); }));
  EXPECT_TRUE(fails_with(Fault::kRefused, {"missing", "no such"}, [&] { list({"missing"}); }));
}

TEST_F(ListingTest, SeveralSourcesKeepTheirKeysAndCountEachFileOnce) {
  for (const char* name : {"t/y=1/m=1/a.parquet", "t/y=1/m=2/b.parquet", "t/y=1/m=3/c.parquet"}) put(name);
  EXPECT_EQ(file_names({"t/y=1/m=2", "t/y=1/m=1/a.parquet", "t/y=1/m=1"}),
            (Strings{"y=1/m=1/a.parquet", "y=1/m=2/b.parquet"}));
}

TEST_F(ListingTest, UnrelatedFilesNamedByPeopleAreNotOneTable) {
  put("t/customers.parquet", {ints("id", {1}), texts("name", {"a"})});
  put("t/orders.parquet", {ints("id", {1}), ints("amount", {2})});
  EXPECT_FALSE(is_table(io_, list()));
  EXPECT_TRUE(is_table(io_, list({"t/customers.parquet", "t/orders.parquet"})));
  put("t/part-0.parquet");
  EXPECT_TRUE(is_table(io_, list()));
  put("half/jan.parquet");
  put("half/feb.parquet", {ints("id", {1}), ints("amount", {2})});
  EXPECT_TRUE(is_table(io_, list({"half"})));
}

TEST_F(ListingTest, TheCacheTrustsAListingAndKeepsAnUnchangedSnapshot) {
  put("t/part-0.parquet");
  ListingCache listings({.refresh = std::chrono::hours(1)}, store_, {path("t")});
  const auto first = listings.root(io_).listing->snapshot;
  write("t/_SUCCESS", "");
  listings.expire();
  EXPECT_EQ(listings.root(io_).listing->snapshot, first);
  EXPECT_TRUE(listings.root(io_).listing->folders.front().success());

  put("t/part-1.parquet");
  EXPECT_EQ(listings.root(io_).listing->snapshot, first);
  listings.expire();
  EXPECT_EQ(listings.root(io_).listing->snapshot->files.size(), 2);
  EXPECT_NE(listings.root(io_).listing->snapshot->version, first->version);
}

}  // namespace
}  // namespace parquetfs::table
