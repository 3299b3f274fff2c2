#include "fs/fuse/nodes.h"

#include <gmock/gmock.h>

#include "fs/fuse/size_policy.h"

namespace parquetfs::fs {
namespace {

class NodesTest : public testing::Test {
 protected:
  views::Entry file(const char* version) {
    const auto producer = [](const std::stop_token&) { return views::text_producer("rows"); };
    return {.content = std::make_shared<views::Content>(runtime, producer), .version = version};
  }
  std::shared_ptr<Node> look_up(const char* name, const views::Entry& entry) {
    return nodes.look_up(Nodes::kRoot, name, entry);
  }

  Runtime runtime{{.threads = 1}};
  Nodes nodes;
};

TEST_F(NodesTest, APathKeepsItsNodeWhileItsVersionLasts) {
  const auto first = look_up("a", file("1"));
  EXPECT_EQ(look_up("a", file("1")), first);
  first->entry.content->size({});
  EXPECT_EQ(look_up("a", file("1")), first);
  EXPECT_NE(look_up("a", file("2")), first);
  EXPECT_NE(look_up("b", file("")), look_up("b", file("")));
}

TEST_F(NodesTest, OnlyANodeThatNeverHadThePlaceholderStartsSettled) {
  const views::Entry entry = file("1");
  EXPECT_FALSE(look_up("a", entry)->settled);
  entry.content->size({});
  EXPECT_FALSE(look_up("a", entry)->settled);
  EXPECT_TRUE(look_up("b", entry)->settled);
}

TEST_F(NodesTest, ANodeLastsUntilEveryLookupIsForgotten) {
  const NodeId id = look_up("a", file("1"))->id;
  look_up("a", file("1"));
  nodes.look_up_again(id);
  nodes.forget(id, 2);
  EXPECT_EQ(nodes.at(id)->path, "a");
  nodes.forget(id, 1);
  EXPECT_THROW(nodes.at(id), Error);
  EXPECT_NE(look_up("a", file("1"))->id, id);
}

TEST_F(NodesTest, OpenFilesAndPinnedFoldersAreNeverSurplus) {
  const OpenFile open(look_up("open", file("1")), 1);
  nodes.pin(look_up("folder", {})->id);
  const auto idle = look_up("idle", file("1"));
  look_up("newest", file("1"));
  EXPECT_THAT(nodes.surplus(1), testing::ElementsAre(idle));
}

}  // namespace
}  // namespace parquetfs::fs
