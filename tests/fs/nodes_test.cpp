#include "fs/fuse/nodes.h"

#include <gmock/gmock.h>

#include "fs/fuse/size_policy.h"

namespace parquetfs::fs {
namespace {

class NodesTest : public testing::Test {
 protected:
  views::Entry file(const char* version) {
    const auto producer = [](const IoContext&) { return views::text_producer("rows"); };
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

TEST_F(NodesTest, ANodeThatOutlivesItsFolderFollowsTheNewOne) {
  const NodeId forgotten = look_up("folder", {})->id;
  const auto watched = nodes.look_up(forgotten, "folder/inner", {});
  nodes.forget(forgotten, 1);
  const NodeId folder = look_up("folder", {})->id;
  EXPECT_EQ(nodes.look_up(folder, "folder/inner", {}), watched);
  EXPECT_EQ(watched->parent, folder);
}

TEST_F(NodesTest, OpenFilesAndTheRootAreNeverSurplus) {
  const FileHandle open(look_up("open", file("1")), 1);

  const auto idle = look_up("idle", file("1"));
  look_up("newest", file("1"));
  EXPECT_THAT(nodes.surplus(1), testing::ElementsAre(idle));
  look_up("folder", {});
  EXPECT_THAT(nodes.surplus_files(1), testing::ElementsAre(idle));
}

TEST(NodesOfPartitions, OutlastOtherNames) {
  Nodes nodes;
  const auto oldest = nodes.look_up(Nodes::kRoot, "k=0", {.is_partition = true});
  const auto filter = nodes.look_up(Nodes::kRoot, "k~gt~0", {});
  for (int k = 1; k < 16; ++k) nodes.look_up(Nodes::kRoot, "k=" + std::to_string(k), {.is_partition = true});
  nodes.look_up(Nodes::kRoot, "k~gt~1", {});
  EXPECT_THAT(nodes.surplus(1), testing::ElementsAre(filter));
  nodes.look_up(Nodes::kRoot, "k=16", {.is_partition = true});
  EXPECT_THAT(nodes.surplus(1), testing::ElementsAre(filter, oldest));
}

}  // namespace

}  // namespace parquetfs::fs
