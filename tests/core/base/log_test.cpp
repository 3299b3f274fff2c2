#include "core/base/log.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "core/base/error.h"

namespace parquetfs::inline base {
namespace {

TEST(Log, WarningsGoToStandardErrorAsPlainText) {
  configure_log({});
  testing::internal::CaptureStderr();
  log(LogLevel::kInfo, "quiet");
  log(LogLevel::kWarning, "{} and %s");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "parquetfs: warning: {} and %s\n");
}

TEST(Log, AFileHasEachMessageAtOnce) {
  const std::string path = testing::TempDir() + "parquetfs-log-" + std::to_string(getpid());
  configure_log({.level = LogLevel::kDebug, .file = path});
  log(LogLevel::kDebug, "first");
  std::string line;
  std::getline(std::ifstream(path), line);
  EXPECT_TRUE(line.ends_with(" debug: first")) << line;

  EXPECT_THROW(configure_log({.file = path + "/inside-a-file"}), Error);
  configure_log({});
  EXPECT_EQ(std::remove(path.c_str()), 0);
}

}  // namespace
}  // namespace parquetfs::inline base
