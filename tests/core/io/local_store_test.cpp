#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>
#include <map>
#include <thread>

#include "core/base/error.h"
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

}  // namespace
}  // namespace parquetfs::io
