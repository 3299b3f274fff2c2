#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <map>
#include <thread>

#include "core/base/error.h"
#include "core/io/local/file_version.h"
#include "core/io/local/local_store.h"
#include "core/io/store.h"
#include "tests/core/io/scratch_folder.h"

namespace parquetfs::io {
namespace {

namespace files = std::filesystem;

std::optional<Fault> fault_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.fault();
  }
  return std::nullopt;
}

std::string read_text(ByteSource& source, uint64_t offset, size_t size) {
  std::string text(size, '\0');
  source.read(offset, text);
  return text;
}

class LocalStoreTest : public ScratchFolder {
 protected:
  FileInfo info(const std::string& name) { return store_->stat(io_, path(name)).value(); }

  Runtime runtime_;
  IoContext io_{runtime_};
  std::shared_ptr<Store> store_ = local_store();
};

TEST_F(LocalStoreTest, ReadsRangesInFullOrNotAtAll) {
  write("file", "0123456789");
  const auto source = store_->open(io_, info("file"));
  EXPECT_EQ(read_text(*source, 3, 4), "3456");
  EXPECT_EQ(fault_of([&] { read_text(*source, 8, 3); }), Fault::kCorrupt);
  EXPECT_EQ(fault_of([&] { source->check_unchanged(); }), std::nullopt);
}

TEST_F(LocalStoreTest, ListsOnlyFilesAndFoldersThroughLinks) {
  write("file", "abc");
  write("folder/inner", "");
  files::create_symlink("file", path("link"));
  files::create_symlink("missing", path("dangling"));
  files::create_symlink("loop", path("loop"));
  ASSERT_EQ(mkfifo(path("fifo").c_str(), 0600), 0);

  std::map<std::string, bool> is_folder;
  for (const FileInfo& entry : store_->list(io_, root() + "/")) {
    is_folder[std::string(entry.name())] = entry.is_folder;
    EXPECT_EQ(entry, info(std::string(entry.name())));
  }
  EXPECT_EQ(is_folder, (std::map<std::string, bool>{{"file", false}, {"folder", true}, {"link", false}}));
  EXPECT_EQ(info("link").size, 3);
  for (const char* name : {"missing", "dangling", "loop", "fifo", "file/below"})
    EXPECT_FALSE(store_->stat(io_, path(name)));
}

TEST_F(LocalStoreTest, AFoldersVersionIsItsIdentity) {
  const FileInfo before = info(".");
  write("a/file", "");
  files::create_symlink("..", path("a/up"));
  EXPECT_EQ(info("a/up").version, before.version);
  EXPECT_NE(info("a").version, before.version);
}

TEST_F(LocalStoreTest, AFolderThatCannotBeListedIsAnError) {
  EXPECT_EQ(fault_of([&] { store_->list(io_, path("gone")); }), Fault::kStale);
  write("locked/file", "");
  files::permissions(root(), files::perms::all);
  for (const mode_t mode : {0111, 0444}) {
    ASSERT_EQ(chmod(path("locked").c_str(), mode), 0);
    const std::jthread unprivileged([&] {
      setfsuid(65534);  // Permissions do not bind root. For anyone else this does nothing.
      EXPECT_EQ(fault_of([&] { store_->list(io_, path("locked")); }), Fault::kDenied);
    });
  }
  files::permissions(path("locked"), files::perms::owner_all);
}

TEST_F(LocalStoreTest, AnotherFileOfTheSameNameIsStale) {
  write("file", "old");
  write("next", "new");
  const FileInfo old = info("file");
  files::rename(path("next"), path("file"));
  EXPECT_EQ(fault_of([&] { store_->open(io_, old); }), Fault::kStale);
  files::remove(path("file"));
  EXPECT_EQ(fault_of([&] { store_->open(io_, old); }), Fault::kStale);
  ASSERT_EQ(mkfifo(path("file").c_str(), 0600), 0);
  EXPECT_EQ(fault_of([&] { store_->open(io_, old); }), Fault::kStale);
}

TEST_F(LocalStoreTest, TruncationUnderAReaderIsStale) {
  write("file", "0123456789");
  const auto source = store_->open(io_, info("file"));
  files::resize_file(path("file"), 2);
  EXPECT_EQ(fault_of([&] { read_text(*source, 0, 10); }), Fault::kStale);
}

TEST_F(LocalStoreTest, ARewriteThatRestoresSizeAndTimeIsStale) {
  write("file", "old");
  const auto source = store_->open(io_, info("file"));
  const auto written = files::last_write_time(path("file"));
  while (files::last_write_time(path("file")) == written) write("file", "new");  // Until the kernel's clock ticks.
  files::last_write_time(path("file"), written);
  EXPECT_EQ(fault_of([&] { source->check_unchanged(); }), Fault::kStale);
}

/// A file that is longer than its tail, and a reader that has seen that tail.
class LinkedFileTest : public LocalStoreTest {
 protected:
  static constexpr size_t kSize = 3 * TailDigest::kMostBytes;

  void SetUp() override {
    LocalStoreTest::SetUp();
    write("t/file", std::string(kSize, 'a'));
    listed_ = info("t/file");
    source_ = store_->open(io_, listed_);
    read_text(*source_, kSize - 100, 100);
    source_->check_unchanged();
    await_tick();
  }

  /// Until the kernel's clock has passed the file's last change.
  void await_tick() {
    write("clock", "tick");
    const int64_t start = info("clock").mtime_ns;
    do write("clock", "tick");
    while (info("clock").mtime_ns <= start);
  }

  /// As an append does.
  void swap_folder() {
    files::create_directory(path("new"));
    files::create_hard_link(path("t/file"), path("new/file"));
    files::rename(path("t"), path("old"));
    files::rename(path("new"), path("t"));
    files::remove_all(path("old"));
  }

  void rewrite_byte(size_t offset) {
    const auto written = files::last_write_time(path("t/file"));
    std::fstream(path("t/file")).seekp(static_cast<std::streamoff>(offset)).put('b');
    files::last_write_time(path("t/file"), written);
  }

  /// Of the reader that is open, and of one that opens the listed version now.
  void expect_fault(std::optional<Fault> fault) {
    EXPECT_EQ(fault_of([&] { source_->check_unchanged(); }), fault);
    EXPECT_EQ(fault_of([&] { store_->open(io_, listed_); }), fault);
  }

  FileInfo listed_;
  std::unique_ptr<ByteSource> source_;
};

TEST_F(LinkedFileTest, AnotherNameFailsNoReader) {
  files::create_hard_link(path("t/file"), path("other"));
  expect_fault(std::nullopt);
  listed_ = info("t/file");
  source_ = store_->open(io_, listed_);
  files::remove(path("other"));
  expect_fault(std::nullopt);
}

TEST_F(LinkedFileTest, SwapsOfItsFolderFailNoReader) {
  for (int swaps = 0; swaps < 3; ++swaps) {
    swap_folder();
    expect_fault(std::nullopt);
  }
}

TEST_F(LinkedFileTest, ASwapDoesNotHideARewrittenTail) {
  rewrite_byte(kSize - 50);
  swap_folder();
  expect_fault(Fault::kStale);
}

TEST_F(LinkedFileTest, ARewriteThatKeepsTheTailIsStale) {
  rewrite_byte(0);
  expect_fault(Fault::kStale);
}

TEST_F(LinkedFileTest, ALinkFromBeforeTheListingExcusesNothing) {
  files::create_hard_link(path("t/file"), path("other"));
  listed_ = info("t/file");
  source_ = store_->open(io_, listed_);
  await_tick();
  rewrite_byte(0);
  expect_fault(Fault::kStale);
}

TEST_F(LinkedFileTest, ALinkExcusesOneChange) {
  files::create_hard_link(path("t/file"), path("other"));
  expect_fault(std::nullopt);
  await_tick();
  rewrite_byte(0);
  expect_fault(Fault::kStale);
}

TEST_F(LinkedFileTest, ASwapExcusesOneChangeAndNoneThatWasSeenBefore) {
  swap_folder();
  expect_fault(std::nullopt);
  await_tick();
  rewrite_byte(0);
  expect_fault(Fault::kStale);
  swap_folder();
  expect_fault(Fault::kStale);
}

TEST_F(LinkedFileTest, AMarkSpeaksOnceForALinkThatCameAndWent) {
  mark_as_linked(path("t").c_str());
  if (getxattr(path("t").c_str(), kLinkMark, nullptr, 0) < 0) GTEST_SKIP() << "no extended attributes";
  files::create_hard_link(path("t/file"), path("other"));
  files::remove(path("other"));
  expect_fault(std::nullopt);
  await_tick();
  rewrite_byte(0);
  expect_fault(Fault::kStale);
}

TEST_F(LinkedFileTest, ANewListingTrustsNoLink) {
  rewrite_byte(0);
  swap_folder();
  EXPECT_NE(info("t/file").version, listed_.version);
}

TEST_F(LinkedFileTest, ANewNeighbourKeepsItsVersion) {
  write("t/neighbour", "");
  EXPECT_EQ(info("t/file"), listed_);
}

TEST_F(LocalStoreTest, AFolderThatIsSwappedAndEmptiedIsNeverListedInPart) {
  constexpr size_t kFiles = 50;
  for (size_t i = 0; i < kFiles; ++i) write("t/" + std::to_string(i), "");
  std::atomic<bool> is_done = false;
  const std::jthread appender([&] {
    for (int swaps = 0; swaps < 100; ++swaps) {
      files::copy(path("t"), path("new"), files::copy_options::recursive | files::copy_options::create_hard_links);
      EXPECT_EQ(renameat2(AT_FDCWD, path("new").c_str(), AT_FDCWD, path("t").c_str(), RENAME_EXCHANGE), 0);
      files::remove_all(path("new"));
    }
    is_done = true;
  });
  while (!is_done) {
    size_t listed = 0;
    const auto fault = fault_of([&] { store_->list_each(io_, path("t"), {}, [&](const FileInfo&) { ++listed; }); });
    ASSERT_EQ(listed, fault ? 0 : kFiles);
  }
}

TEST_F(LocalStoreTest, ALongListingOutlivesASwapButNotARemoval) {
  constexpr size_t kFiles = 10'100;
  write("t/0", "");
  for (size_t i = 1; i < kFiles; ++i) files::create_hard_link(path("t/0"), path("t/" + std::to_string(i)));
  files::create_directory(path("other"));
  const auto swap = [&] {
    EXPECT_EQ(renameat2(AT_FDCWD, path("other").c_str(), AT_FDCWD, path("t").c_str(), RENAME_EXCHANGE), 0);
  };
  size_t listed = 0;
  const auto list_and = [&](const std::function<void()>& meanwhile) {
    listed = 0;
    files::last_write_time(path("t"), files::file_time_type::clock::now() - std::chrono::hours(1));
    store_->list_each(io_, path("t"), {}, [&](const FileInfo&) {
      if (listed++ == 0) meanwhile();
    });
  };
  list_and(swap);
  EXPECT_EQ(listed, kFiles);
  swap();
  const auto swap_and_remove = [&] {
    swap();
    files::remove(path("other/0"));
  };
  EXPECT_EQ(fault_of([&] { list_and(swap_and_remove); }), Fault::kStale);
}

}  // namespace
}  // namespace parquetfs::io
