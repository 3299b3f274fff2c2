// Logs that follow one another, as in a mount, against a model of the table and against a log that is read afresh.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <utility>

#include "core/table/delta/delta_log.h"
#include "tests/core/table/scratch_tables.h"

namespace parquetfs::table {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// The local store, remembering the names of the files that were opened and listed.
class LogWatcher final : public io::Store {
 public:
  std::optional<io::FileInfo> stat(const IoContext& io, const std::string& path) override {
    return store_->stat(io, path);
  }
  std::vector<io::FileInfo> list(const IoContext& io, const std::string& folder) override {
    return store_->list(io, folder);
  }
  void list_each(const IoContext& io, const std::string& folder, const io::ListQuery& query,
                 const std::function<void(io::FileInfo)>& take) override {
    store_->list_each(io, folder, query, [&](io::FileInfo file) {
      ++listed_;
      take(std::move(file));
    });
  }
  std::unique_ptr<io::ByteSource> open(const IoContext& io, const io::FileInfo& file) override {
    const std::lock_guard lock(mutex_);
    opened_.emplace(file.name());
    return store_->open(io, file);
  }

  // Since the last call.
  Strings opened() {
    const std::lock_guard lock(mutex_);
    const std::multiset<std::string> names = std::exchange(opened_, {});
    return {names.begin(), names.end()};
  }
  size_t listed() { return std::exchange(listed_, 0); }

 private:
  std::shared_ptr<io::Store> store_ = io::local_store();
  std::mutex mutex_;
  std::multiset<std::string> opened_;
  size_t listed_ = 0;
};

struct ModelFile {
  int day = 0;
  int id = 0;      ///< Its size, its number of rows, and both bounds of the column `id`.
  int vector = 0;  ///< The offset of its deletion vector, if it has one.
};

struct ModelVersion {
  std::map<std::string, ModelFile> files;
  bool day_is_text = false;
};

std::string commit_name(int64_t version) { return fmt::format("{:020}.json", version); }

std::string checkpoint_name(int64_t version) {
  return fmt::format("{:020}.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json", version);
}

std::string vector_member(int offset) {
  if (offset == 0) return "";
  return fmt::format(R"(,"deletionVector":{{"storageType":"p","pathOrInlineDv":"/v","offset":{},"sizeInBytes":9}})",
                     offset);
}

std::string add_line(const std::string& name, const ModelFile& file) {
  return fmt::format(R"({{"add":{{"path":"{0}","partitionValues":{{"day":"{1}"}},"size":{2}{3},"stats":)"
                     R"("{{\"minValues\":{{\"id\":{2}}},\"maxValues\":{{\"id\":{2}}},\"numRecords\":{2}}}"}}}})"
                     "\n",
                     name, file.day, file.id, vector_member(file.vector));
}

std::string header_lines(bool day_is_text) {
  return fmt::format(
      R"({{"protocol":{{"minReaderVersion":1}}}})"
      "\n"
      R"({{"metaData":{{"id":"t","partitionColumns":["day"],"schemaString":"{{\"type\":\"struct\",\"fields\":[)"
      R"({{\"name\":\"id\",\"type\":\"long\"}},{{\"name\":\"day\",\"type\":\"{}\"}}]}}"}}}})"
      "\n",
      day_is_text ? "string" : "long");
}

class DeltaTest : public io::ScratchFolder {
 protected:
  void SetUp() override {
    ScratchFolder::SetUp();
    create();
  }

  void create() {
    std::filesystem::remove_all(path("_delta_log"));
    versions_.clear();
    table_ = {};
    oldest_ = 0;
    draft_ = header_lines(false);
    commit();
  }

  void add(const std::string& name, int day = 0, int vector = 0) {
    draft_ += add_line(name, table_.files[name] = {day, ++last_id_, vector});
  }

  void remove(const std::string& name) {
    const ModelFile file = table_.files.extract(name).mapped();
    draft_ += fmt::format("{{\"remove\":{{\"path\":\"./{}\"{}}}}}\n", name, vector_member(file.vector));
  }

  void commit() {
    write("_delta_log/" + commit_name(std::ssize(versions_)), std::exchange(draft_, "") + "{\"commitInfo\":{}}\n");
    versions_.push_back(table_);
  }

  void append(int commits) {
    for (int i = 0; i < commits; ++i) {
      add(fmt::format("f{}", last_id_));
      commit();
    }
  }

  int64_t newest() const { return std::ssize(versions_) - 1; }

  void point_to(int64_t version) { write("_delta_log/_last_checkpoint", fmt::format(R"({{"version":{}}})", version)); }

  void checkpoint() {
    std::string text = header_lines(table_.day_is_text);
    for (const auto& [name, file] : table_.files) text += add_line(name, file);
    write("_delta_log/" + checkpoint_name(newest()), text);
    point_to(newest());
  }

  /// Removes all before a version that has a checkpoint.
  void clean_up_to(int64_t version) {
    for (; oldest_ < version; ++oldest_) {
      std::filesystem::remove(path("_delta_log/" + commit_name(oldest_)));
      std::filesystem::remove(path("_delta_log/" + checkpoint_name(oldest_)));
    }
  }

  std::shared_ptr<const TableLog> open(const TableLog* previous = nullptr) {
    return open_delta_log(io_, store_, {.path = root(), .is_folder = true}, previous);
  }

  /// Keeps the log and its snapshot if the evidence is the same, as a mount does. Gives whether it was not.
  bool refresh() {
    const std::shared_ptr<const TableLog> next = open(log_.get());
    if (log_ && next->evidence() == log_->evidence()) return false;
    log_ = next;
    current_ = log_->read(io_, {}, nullptr);
    return true;
  }

  Snapshot read_version(int64_t version) { return log_->read(io_, {.name = std::to_string(version)}, nullptr); }

  static std::string line_of(std::string_view name, std::string_view day, uint64_t size, uint64_t vector) {
    return fmt::format("{} day={} size={} vector={}", name, day, size, vector);
  }

  Strings expected(int64_t version) const {
    Strings lines;
    for (const auto& [name, file] : versions_.at(version).files) {
      const std::string day = fmt::format("{}{}", versions_[version].day_is_text ? "text " : "", file.day);
      lines.push_back(line_of(name, day, file.id, file.vector));
    }
    return lines;
  }

  Strings lines_of(const Snapshot& snapshot) const {
    Strings lines;
    for (const DataFile& file : snapshot.files) {
      EXPECT_EQ(file.path(), path(file.name()));
      const Value& value = file.partition().front().compared;
      const auto* text = std::get_if<std::string>(&value);
      const std::string day = text != nullptr ? "text " + *text : fmt::to_string(std::get<Int128>(value));
      lines.push_back(
          line_of(file.name(), day, file.size(), file.deletes() != nullptr ? file.deletes()->vector->offset : 0));
    }
    return lines;
  }

  /// Checks the statistics of every `step`th file.
  void check_statistics(const Snapshot& snapshot, size_t first = 0, size_t step = 1) {
    std::vector<const DataFile*> files;
    for (size_t i = first; i < snapshot.files.size(); i += step) files.push_back(&snapshot.files[i]);
    const Field* id = &snapshot.declared->front();
    const FieldPath column(&id, 1);
    std::atomic<size_t> right = 0;
    snapshot.statistics->visit(io_, files, {&column, 1}, [&](size_t i, const FileFacts& facts) {
      const Bounds bounds = facts.bounds(column);
      const Value size = Int128{files[i]->size()};
      if (bounds.min == size && bounds.max == size && facts.rows() == files[i]->size()) ++right;
    });
    EXPECT_EQ(right, files.size());
  }

  Runtime runtime_;
  IoContext io_{runtime_};
  std::shared_ptr<LogWatcher> store_ = std::make_shared<LogWatcher>();
  std::shared_ptr<const TableLog> log_;
  Snapshot current_;

  ModelVersion table_;
  std::vector<ModelVersion> versions_;
  std::string draft_;
  int64_t oldest_ = 0;
  int last_id_ = 0;
};

class DeltaModelTest : public DeltaTest, public testing::WithParamInterface<int> {
 protected:
  int below(int64_t limit) { return static_cast<int>(random_() % limit); }

  /// Folders lie inside one another, and some names sort between a folder's.
  std::string any_name() {
    const Strings folders{"", "day=1/", "day=1/x=2/", "day=1/ab/", "day=10/", "day=1-", "zz/"};
    return fmt::format("{}{}{}", folders[below(std::ssize(folders))], "az"[below(2)], below(4));
  }

  void commit_anything() {
    std::set<std::string> touched;
    const bool only_appends = below(2) == 0;
    for (int left = below(6); left > 0; --left) {
      const std::string name = any_name();
      const bool is_live = table_.files.contains(name);
      if (!touched.insert(name).second || (is_live && only_appends)) continue;
      if (is_live && below(4) > 0) remove(name);
      if (!is_live || below(2) == 0) add(name, below(3), below(3));
    }
    if (below(20) == 0) draft_ += header_lines(table_.day_is_text = !table_.day_is_text);
    commit();
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
};

TEST_P(DeltaModelTest, EveryRefreshAndOldVersionIsTheModels) {
  std::vector<std::pair<Snapshot, Strings>> held(3);
  int64_t last_checkpoint = 0;
  for (int step = 0; step < 150 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    if (below(50) == 0) {
      const int64_t length = newest();
      create();
      last_checkpoint = 0;
      while (newest() < length) commit_anything();
    }
    for (int left = below(15) == 0 ? 40 : below(3); left > 0; --left) commit_anything();
    if (below(8) == 0 && last_checkpoint < newest()) {
      checkpoint();
      last_checkpoint = newest();
    }
    if (below(15) == 0) clean_up_to(last_checkpoint);
    if (below(10) == 0) point_to(below(newest() + 5));

    refresh();
    EXPECT_EQ(lines_of(current_), expected(newest()));
    check_statistics(current_, below(3), 1 + below(3));
    if (below(4) == 0) {
      EXPECT_EQ(lines_of(open()->read(io_, {}, nullptr)), expected(newest()));
    }
    const int64_t old = std::max(oldest_, newest() - below(below(2) == 0 ? 4 : 60));
    const auto& latest = held[below(3)] = {read_version(old), expected(old)};
    check_statistics(latest.first);
    for (const auto& one : held) EXPECT_EQ(lines_of(one.first), one.second);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, DeltaModelTest, testing::Range(0, 3));

TEST_F(DeltaTest, ARefreshOpensOnlyTheNewCommit) {
  append(100);
  refresh();
  const std::weak_ptr<const TableLog> first = log_;
  store_->opened();
  EXPECT_FALSE(refresh());
  EXPECT_THAT(store_->opened(), IsEmpty());
  for (const bool has_checkpoint : {false, true, false}) {
    append(1);
    if (has_checkpoint) checkpoint();
    store_->listed();
    EXPECT_TRUE(refresh());
    EXPECT_THAT(store_->opened(), ElementsAre(commit_name(newest())));
    EXPECT_LT(store_->listed(), 40);
    EXPECT_LT(log_->evidence().size(), 40);
    EXPECT_EQ(lines_of(current_), expected(newest()));
  }
  EXPECT_TRUE(first.expired());
}

TEST_F(DeltaTest, ACheckpointIsReadInPlaceOfManyCommits) {
  refresh();
  append(50);
  checkpoint();
  append(1);
  store_->opened();
  refresh();
  EXPECT_THAT(store_->opened(), ElementsAre(checkpoint_name(50), commit_name(51), "_last_checkpoint"));
}

TEST_F(DeltaTest, LastCheckpointStartsTheListing) {
  append(50);
  checkpoint();
  append(2);
  refresh();
  EXPECT_EQ(store_->listed(), 5);
  EXPECT_EQ(lines_of(current_), expected(52));
  EXPECT_EQ(log_->history(io_).size(), 53);

  write("_delta_log/" + checkpoint_name(50), "damaged");
  EXPECT_EQ(lines_of(open()->read(io_, {}, nullptr)), expected(52));
}

TEST_F(DeltaTest, AnOldVersionStartsFromWhatIsNearest) {
  append(20);
  checkpoint();
  append(20);
  remove("f0");
  commit();
  append(5);
  checkpoint();
  append(5);
  refresh();
  const auto opened_for = [&](int64_t version, Snapshot& kept) {
    store_->opened();
    kept = read_version(version);
    EXPECT_EQ(lines_of(kept), expected(version));
    return store_->opened();
  };
  Snapshot kept;
  EXPECT_THAT(opened_for(48, kept), IsEmpty());
  EXPECT_THAT(opened_for(21, kept), ElementsAre(checkpoint_name(20), commit_name(21), "_last_checkpoint"));
  EXPECT_THAT(opened_for(23, kept), ElementsAre(commit_name(22), commit_name(23)));
}

TEST_F(DeltaTest, StatisticsAreReadOnlyWhereAskedAndTwiceAtMost) {
  for (const char* name : {"a", "b", "c", "d"}) add(name);
  commit();
  append(3);
  refresh();
  store_->opened();
  for (size_t file = 0; file < 4; ++file) {
    check_statistics(current_, file, 100);
    check_statistics(current_, file, 100);
    EXPECT_EQ(store_->opened(), file < 2 ? Strings{commit_name(1)} : Strings{});
  }
}

TEST_F(DeltaTest, StatisticsThatWereCleanedUpAreStaleAndTheNextRefreshHasThem) {
  append(60);
  refresh();
  checkpoint();
  // No refresh looks at this one.
  std::filesystem::remove(path("_delta_log/" + commit_name(5)));
  EXPECT_TRUE(fails_with(Fault::kStale, {commit_name(5), "cleaned up"}, [&] { check_statistics(current_); }));
  EXPECT_TRUE(refresh());
  check_statistics(current_);
  EXPECT_FALSE(refresh());
}

TEST_F(DeltaTest, CleaningUpIsNoticedWithoutACommit) {
  append(5);
  checkpoint();
  refresh();
  EXPECT_EQ(lines_of(read_version(2)), expected(2));
  clean_up_to(5);
  EXPECT_TRUE(refresh());
  EXPECT_TRUE(fails_with(Fault::kNotFound, {"cleaned up"}, [&] { read_version(2); }));
  EXPECT_EQ(log_->history(io_).size(), 1);
}

TEST_F(DeltaTest, AMendedCommitIsNoticed) {
  append(60);
  const std::string commit = path("_delta_log/" + commit_name(5));
  std::filesystem::rename(commit, path("aside"));
  std::ofstream(commit) << "{";
  EXPECT_TRUE(fails_with(Fault::kCorrupt, {commit_name(5)}, [&] { refresh(); }));
  std::filesystem::rename(path("aside"), commit);
  EXPECT_TRUE(refresh());
  EXPECT_EQ(lines_of(current_), expected(60));
}

TEST_F(DeltaTest, AnOldVersionIsForgottenWithItsCommits) {
  append(2);
  refresh();
  append(3);
  log_ = open(log_.get());
  const Snapshot undone = read_version(4);
  versions_.resize(3);
  table_ = versions_.back();
  append(3);
  EXPECT_TRUE(refresh());
  EXPECT_EQ(lines_of(current_), expected(5));
  EXPECT_EQ(lines_of(read_version(4)), expected(4));
}

TEST_F(DeltaTest, MemoryIsFlatWhileFilesComeAndGo) {
  constexpr int kFiles = 50;
  std::array<size_t, 2> most{};
  for (int i = 0; i < 900; ++i) {
    if (i >= kFiles) remove(fmt::format("day={}/f", i - kFiles));
    add(fmt::format("day={}/f", i), i);
    commit();
    refresh();
    if (i % 10 == 0) check_statistics(current_);
    ASSERT_LE(current_.storage.size(), 8);
    size_t& peak = most[i < 300 ? 0 : 1];
    peak = std::max(peak, io_.budget().used() + runtime_.caches().charged());
  }
  EXPECT_LT(most[1], most[0] * 11 / 10);
}

TEST_F(DeltaTest, VersionsShareTheirFiles) {
  for (int i = 0; i < 2000; ++i) add(fmt::format("day={}/part-{:050}", i % 10, i), i % 10);
  commit();
  refresh();
  const Snapshot before = current_;
  append(1);
  refresh();
  EXPECT_EQ(current_.files.front().record(), before.files.front().record());
  EXPECT_EQ(before.files[0].group(), before.files[199].group());
  EXPECT_LT(io_.budget().used(), 2000 * 150);
}

/// A commit is read in sections of 4 MiB, and the line of `b` starts around the end of the first.
TEST_F(DeltaTest, EachLineBelongsToOneSection) {
  constexpr size_t kSection = size_t{4} << 20;
  for (const size_t start : {kSection - 1, kSection, kSection + 1, 2 * kSection + 5}) {
    create();
    add("a");
    draft_ += "{}";
    draft_.resize(start - 1, ' ');
    draft_ += '\n';
    add("b");
    add("c");
    commit();
    refresh();
    EXPECT_EQ(lines_of(current_), expected(1));
    check_statistics(current_);
  }
}

}  // namespace
}  // namespace parquetfs::table
