#include "fs/fuse/size_policy.h"

#include <gmock/gmock.h>

#include <map>
#include <utility>

#include "tests/fs/kernel_model.h"

namespace parquetfs::fs {
namespace {

using enum Program;
using testing::Contains;
using testing::IsEmpty;

/// The node table and the size policy, joined as the FUSE operations join them.
class PolicyMount : public ModelledMount {
 public:
  PolicyMount(Kernel& kernel, views::Entry entry, bool checks_modes)
      : entry_(std::move(entry)), policy_(kernel, checks_modes) {}

  Found look_up(pid_t caller) override {
    const std::shared_ptr<Node> node = nodes_.look_up(Nodes::kRoot, "view", entry_);
    return {node->id, SizePolicy::size_at_once(*node, caller)};
  }
  ReportedSize get_size(NodeId node, pid_t caller, bool through_handle) override {
    return policy_.size_for(*nodes_.at(node), caller, through_handle, {});
  }
  SizePolicy::Opening open(NodeId node, pid_t caller, int handle) override {
    const SizePolicy::Opening opening = policy_.open(*nodes_.at(node), caller, {});
    if (opening == SizePolicy::Opening::kAgain) return opening;
    files_.try_emplace(handle, nodes_.at(node), caller);
    const std::shared_ptr<Node> opened = nodes_.at(node);
    const Lock lock(opened->mutex);
    opened->latest_reader.reset();  // A model's view is so short that streaming would size it at once.
    return opening;
  }
  bool read(NodeId node, int handle, pid_t caller, uint64_t offset, bool is_short, bool is_read_ahead) override {
    files_.at(handle).read(caller, offset, 0, {});
    return !is_short || policy_.may_answer_short_read(*nodes_.at(node), caller, offset, is_read_ahead, {});
  }
  void flush(int handle, pid_t caller) override { files_.at(handle).flush(caller); }
  void release(NodeId /*node*/, int handle) override { files_.erase(handle); }

 private:
  views::Entry entry_;
  Nodes nodes_;
  SizePolicy policy_;
  std::map<int, FileHandle> files_;
};

/// The design of version 0.1.0, which the model must catch. It gives each lookup of a view of unknown size a node of
/// its own, and relies on the kernel to cut the placeholder down.
class PrivateNodeMount final : public ModelledMount {
 public:
  PrivateNodeMount(Kernel& kernel, const views::Entry& entry, bool /*checks_modes*/)
      : kernel_(kernel), content_(entry.content) {}

  Found look_up(pid_t /*caller*/) override {
    const std::optional<uint64_t> known = content_->known_size();
    return {++last_node_, {known.value_or(kPlaceholderSize), known.has_value()}};
  }
  ReportedSize get_size(NodeId node, pid_t caller, bool through_handle) override {
    if (!through_handle && !nodes_[node].was_read && !content_->known_size()) {
      const SizeUse use = kernel_.size_use_of(caller);
      if (use == SizeUse::kLists && nodes_[node].handles == 0) return {0, false};
      if (use != SizeUse::kLists && use != SizeUse::kTrusts) return {kPlaceholderSize, false};
    }
    return {content_->size({})};
  }
  SizePolicy::Opening open(NodeId node, pid_t /*caller*/, int /*handle*/) override {
    ++nodes_[node].handles;
    return SizePolicy::Opening::kCached;
  }
  bool read(NodeId node, int /*handle*/, pid_t /*caller*/, uint64_t offset, bool is_short,
            bool is_read_ahead) override {
    nodes_[node].was_read = true;
    if (!is_short) return true;
    if (offset <= content_->size({})) return !std::exchange(nodes_[node].overshot, false);
    if (is_read_ahead) return false;
    nodes_[node].overshot = true;
    return true;
  }
  void flush(int /*handle*/, pid_t /*caller*/) override {}
  void release(NodeId node, int /*handle*/) override { --nodes_[node].handles; }

 private:
  struct State {
    int handles = 0;
    bool was_read = false;
    bool overshot = false;
  };

  Kernel& kernel_;
  std::shared_ptr<views::Content> content_;
  NodeId last_node_ = Nodes::kRoot;
  std::map<NodeId, State> nodes_;
};

template <typename Mount>
std::vector<Outcome> outcomes_of(const Scenario& scenario, unsigned seeds = 500) {
  const auto make = [](Kernel& kernel, const views::Entry& entry, bool checks_modes) {
    return std::make_unique<Mount>(kernel, entry, checks_modes);
  };
  std::vector<Outcome> outcomes;
  for (unsigned seed = 0; seed < seeds; ++seed) outcomes.push_back(run_model(scenario, seed, make));
  return outcomes;
}

/// Each kind of fault, and the first seed that shows it.
template <typename Mount>
std::map<std::string, unsigned> faults_of(const Scenario& scenario, unsigned seeds = 500) {
  std::map<std::string, unsigned> faults;
  unsigned seed = 0;
  for (const Outcome& outcome : outcomes_of<Mount>(scenario, seeds)) {
    if (!outcome.fault.empty()) faults.emplace(outcome.fault, seed);
    ++seed;
  }
  return faults;
}

const std::vector<Program> kEveryProgram = {kCat,  kCat, kHead, kSendfile, kSeekToEnd, kReadBeyondEnd,
                                            kStat, kLs,  kTest, kSource,   kAppend};

class EveryKernel : public testing::TestWithParam<unsigned> {
 protected:
  static Scenario scenario() {
    const auto has = [](unsigned bit) { return (GetParam() >> bit & 1) != 0; };
    return {kEveryProgram, has(0), has(1), has(2), has(3), has(4), has(5)};
  }
};

INSTANTIATE_TEST_SUITE_P(SizePolicy, EveryKernel, testing::Range(0U, 64U));

TEST_P(EveryKernel, EveryProgramGetsItsBytes) { EXPECT_THAT(faults_of<PolicyMount>(scenario(), 300), IsEmpty()); }

TEST_P(EveryKernel, ABindMountThatOutlivesItsMountGivesTheBytesOrAnError) {
  Scenario orphan = scenario();
  orphan.bound = orphan.unmounted = true;
  auto faults = faults_of<PolicyMount>(orphan, 50);
  faults.erase("error");
  EXPECT_THAT(faults, IsEmpty());
}

struct KnownFault {
  const char* name;
  Scenario scenario;
  const char* fault;
};

void PrintTo(const KnownFault& known, std::ostream* out) { *out << known.name; }

class KnownFaults : public testing::TestWithParam<KnownFault> {};

INSTANTIATE_TEST_SUITE_P(
    SizePolicy, KnownFaults,
    testing::Values(
        KnownFault{"ListingEmptiesBoundView", {.programs = {kLs, kSendfile}, .bound = true}, "cut"},
        KnownFault{"LatePlaceholderHidesTheEnd", {.programs = {kCat}, .bound = true}, "padded"},
        KnownFault{"OldKernelIgnoresTheEnd", {.programs = {kCat}, .old_kernel = true}, "padded"},
        KnownFault{"FalseEndHidesTheTrueOne", {.programs = {kReadBeyondEnd, kSendfile}, .bound = true}, "padded"},
        KnownFault{"LatePlaceholderMovesSeekEnd", {.programs = {kTest, kSeekToEnd}, .bound = true}, "wrong size"},
        KnownFault{"CopyUp", {.programs = {kAppend}}, "wrong size"},
        KnownFault{"Source", {.programs = {kSource}}, "wrong size"}),
    testing::PrintToStringParamName());

TEST_P(KnownFaults, TheModelFindsItInPrivateNodes) {
  EXPECT_THAT(faults_of<PrivateNodeMount>(GetParam().scenario), Contains(testing::Key(GetParam().fault)));
}

TEST_P(KnownFaults, ThePolicyIsFreeOfIt) { EXPECT_THAT(faults_of<PolicyMount>(GetParam().scenario), IsEmpty()); }

/// A kernel that lets the policy down in one way, to show that the model can tell.
enum class Lapse { kIgnoresNotices, kClaimsToHeedShortReads, kInstallsNothing };

template <Lapse kLapse>
class LapsingKernel : public Kernel {
 public:
  explicit LapsingKernel(Kernel& real) : real_(real) {}

  SizeUse size_use_of(pid_t caller) override { return real_.size_use_of(caller); }
  bool reads_large_blocks(pid_t caller) override { return real_.reads_large_blocks(caller); }
  bool is_opening_to_read(pid_t caller) override { return real_.is_opening_to_read(caller); }
  bool heeds_short_reads() override { return kLapse == Lapse::kClaimsToHeedShortReads || real_.heeds_short_reads(); }
  bool outdate_replies(NodeId node, uint64_t larger_size) override {
    return kLapse == Lapse::kIgnoresNotices || real_.outdate_replies(node, larger_size);
  }
  bool can_install_size() override { return real_.can_install_size(); }
  void install_size(const Node& node, const std::stop_token& stop) override {
    if (kLapse != Lapse::kInstallsNothing) real_.install_size(node, stop);
  }

 private:
  Kernel& real_;
};

template <Lapse kLapse>
struct LapsingMount : LapsingKernel<kLapse>, PolicyMount {
  LapsingMount(Kernel& kernel, const views::Entry& entry, bool checks_modes)
      : LapsingKernel<kLapse>(kernel), PolicyMount(static_cast<Kernel&>(*this), entry, checks_modes) {}
};

TEST(SizePolicy, EachSafeguardIsNeeded) {
  using testing::Key;
  EXPECT_THAT(faults_of<LapsingMount<Lapse::kIgnoresNotices>>({.programs = {kLs, kSendfile}}), Contains(Key("cut")));
  EXPECT_THAT(faults_of<LapsingMount<Lapse::kClaimsToHeedShortReads>>({.programs = {kCat}, .old_kernel = true}),
              Contains(Key("padded")));
  EXPECT_THAT(faults_of<LapsingMount<Lapse::kInstallsNothing>>({.programs = {kCat}}), Contains(Key("padded")));
}

TEST(SizePolicy, TheModelAcceptsPrivateNodesWhereTheyWork) {
  EXPECT_THAT(faults_of<PrivateNodeMount>({.programs = {kCat, kHead, kSendfile, kStat, kLs, kTest}}), IsEmpty());
}

TEST(SizePolicy, ListingsAndTestsStartNoScan) {
  for (const bool old_kernel : {false, true}) {
    const Scenario scenario{.programs = {kLs, kTest}, .old_kernel = old_kernel, .bound = true, .checks_modes = true};
    EXPECT_THAT(outcomes_of<PolicyMount>(scenario, 100), testing::Each(testing::Field(&Outcome::scanned, false)));
  }
}

TEST(SizePolicy, AnOrphanedBindMountIsReadDirectly) {
  EXPECT_THAT(faults_of<PolicyMount>({.programs = {kCat, kLs, kReadBeyondEnd}, .bound = true, .unmounted = true}),
              IsEmpty());
}

}  // namespace
}  // namespace parquetfs::fs
