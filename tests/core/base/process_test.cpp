#include "core/base/process.h"

#include <gmock/gmock.h>

#include "core/base/error.h"

namespace parquetfs {
namespace {

using namespace std::chrono_literals;

auto fails_with(const std::string& words) { return testing::ThrowsMessage<Error>(testing::HasSubstr(words)); }

TEST(UserCommand, SplitsWordsAndExpandsNothing) {
  const UserCommand command("it", R"(printf  [%s] 'a  b' "c\"d\e" f\ g '' $HOME * ; `x`)");
  EXPECT_EQ(command.run({}, 1min, {"$(y) z"}), R"([a  b][c"d\e][f g][][$HOME][*][;][`x`][$(y) z])");
  EXPECT_THAT([] { UserCommand("it", "echo 'a"); }, fails_with("it leaves a quote open"));
  EXPECT_THAT([] { UserCommand("it", " "); }, fails_with("it is blank"));
}

TEST(UserCommand, TakesMoreInputThanAPipeHolds) {
  const std::string input(size_t{1} << 20, 'x');
  EXPECT_EQ(UserCommand("it", "cat").run({}, 1min, {}, input), input);
}

TEST(UserCommand, SaysHowItFailedButNotWhatItWasGiven) {
  const auto run = [](const char* line, std::chrono::milliseconds patience = 1min) {
    return [=] { UserCommand("it", line).run({}, patience); };
  };
  EXPECT_THAT(run("sh -c 'echo secret; exit 3'"),
              testing::ThrowsMessage<Error>(testing::StrEq("it: 'sh' failed with status 3")));
  EXPECT_THAT(run("/no/such/program"), fails_with("it: its program cannot be run: No such file"));
  EXPECT_THAT(run("sleep 600", 10ms), fails_with("did not end within --timeout"));
  EXPECT_THAT(run("yes"), fails_with("prints too much"));
}

}  // namespace
}  // namespace parquetfs
