#include "tests/fs/kernel_model.h"

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <random>
#include <utility>

namespace parquetfs::fs {
namespace {

constexpr uint64_t kPage = 4;

/// Its first byte does not give its size away.
class TwoSegments final : public views::Producer {
 public:
  explicit TwoSegments(uint64_t size)
      : parts_{views::text_producer("ab"), views::text_producer(std::string(size - 2, 'c'))} {}

  size_t segment_count() const override { return 2; }
  std::unique_ptr<views::SegmentWriter> open(size_t segment, const IoContext& io) const override {
    return parts_[segment]->open(0, io);
  }

 private:
  std::shared_ptr<const views::Producer> parts_[2];
};

/// Runs the steps that are ready, in a random order. Some are put off for long, like a thread that has lost its core.
class Scheduler {
 public:
  using Step = std::function<void()>;

  explicit Scheduler(std::mt19937& random) : random_(random) {}

  void when(std::function<bool()> is_ready, Step step) {
    const unsigned delay = random_() % 5 == 0 ? 60 : 3;
    steps_.emplace(now_ + random_() % delay, std::pair(std::move(is_ready), std::move(step)));
  }
  void later(Step step) {
    when([] { return true; }, std::move(step));
  }

  /// False if none is ready.
  bool run_one() {
    const auto next = std::ranges::find_if(steps_, [](const auto& timed) { return timed.second.first(); });
    if (next == steps_.end()) return false;
    now_ = std::max(now_, next->first) + 1;
    steps_.extract(next).mapped().second();
    return true;
  }
  bool is_done() const { return steps_.empty(); }

 private:
  std::mt19937& random_;
  uint64_t now_ = 0;
  std::multimap<uint64_t, std::pair<std::function<bool()>, Step>> steps_;
};

class KernelModel final : public Kernel {
 public:
  KernelModel(const Scenario& scenario, unsigned seed, const MountFactory& make_mount)
      : scenario_(scenario), random_(seed), true_size_(3 * kPage + random_() % (6 * kPage)) {
    const auto producer = [size = true_size_](const IoContext&) { return std::make_shared<TwoSegments>(size); };
    const auto find_spec = [this](const IoContext&, const views::Content&) { return spec_; };
    entry_ = {.content = std::make_shared<views::Content>(runtime_, views::Content::Finder(find_spec)), .version = "1"};
    spec_ = entry_.content->adopt({.factory = producer, .is_quick = scenario.quick_view});
    mount_ = make_mount(*this, entry_, scenario.checks_modes);
  }

  Outcome run() {
    if (scenario_.bound) {
      Process& shell = spawn(Program::kTest);
      look_up(shell, [this, &shell] { open(shell, [] {}); });
      while (steps_.run_one()) continue;
      bound_ = shell.inode;
      inherited_ = shell.file;
      if (random_() % 2 == 0) close(shell);
      if (inherited_->references == 0) inherited_ = nullptr;
    }
    for (unsigned left = 1 + random_() % 5; left > 0; --left) {
      Process& process = spawn(scenario_.programs[random_() % scenario_.programs.size()]);
      steps_.later([this, &process] { start(process); });
      steps_.later([this] { ++attr_version_; });  // Some other file is looked at.
    }
    while (steps_.run_one()) continue;
    if (!steps_.is_done()) report("stuck");
    outcome_.scanned = entry_.content->known_size().has_value();
    return outcome_;
  }

  SizeUse size_use_of(pid_t caller) override {
    if (caller == 0) return SizeUse::kTrusts;
    switch (processes_.at(caller).program) {
      case Program::kCat: return SizeUse::kStreams;
      case Program::kLs: return SizeUse::kLists;
      case Program::kTest:
      case Program::kSource:
      case Program::kAppend: return SizeUse::kTests;
      default: return SizeUse::kTrusts;
    }
  }
  bool reads_large_blocks(pid_t caller) override {
    return caller != 0 && processes_.at(caller).program == Program::kCat;
  }
  bool is_opening_to_read(pid_t caller) override {
    return caller != 0 && !scenario_.hidden_syscalls && processes_.at(caller).is_opening_to_read;
  }
  bool heeds_short_reads() override { return !scenario_.old_kernel; }

  /// fuse_notify_store() of no bytes.
  bool outdate_replies(NodeId node, uint64_t larger_size) override {
    Inode& inode = inodes_.at(node);
    if (larger_size <= inode.size) return true;
    inode.attr_version = ++attr_version_;
    inode.attributes_are_valid = false;
    if (scenario_.old_kernel) inode.size = larger_size;
    return true;
  }

  bool can_install_size() override { return !scenario_.unmounted; }
  void install_size(const Node& node, const std::stop_token& /*stop*/) override {
    if (scenario_.unmounted) corrupt("the mount is gone");
    const auto seen = std::make_shared<bool>(false);
    for (int thread = 0; thread < 2; ++thread) look_up_until_sized(inodes_.at(node.id), seen);
    while (!*seen) {
      if (!steps_.run_one()) corrupt("both lookups wait");
    }
  }

 private:
  using Then = std::function<void()>;
  enum class Page { kLocked, kFailed, kUpToDate };

  struct Inode {
    NodeId node = 0;
    uint64_t size = 0;
    uint64_t attr_version = 0;
    bool attributes_are_valid = false;
    std::map<uint64_t, Page> pages;  ///< By offset.

    bool is_locked(uint64_t offset) const { return pages.contains(offset) && pages.at(offset) == Page::kLocked; }
  };
  struct File {
    Inode* inode = nullptr;
    int handle = 0;
    bool direct = false;
    int references = 1;
  };
  struct Process {
    pid_t pid = 0;  ///< As the mount sees it.
    Program program{};
    Inode* inode = nullptr;
    File* file = nullptr;
    bool is_opening_to_read = false;
    bool has_retried = false;
  };

  void report(const char* fault) {
    if (outcome_.fault.empty() || outcome_.fault == "error") outcome_.fault = fault;
  }

  // ---- The programs

  Process& spawn(Program program) {
    const auto pid = static_cast<pid_t>(processes_.size() + 1);
    return processes_[pid] = {.pid = scenario_.hidden_callers && random_() % 2 == 0 ? 0 : pid, .program = program};
  }

  void start(Process& process) {
    const auto then = [this, &process] { act(process); };
    // overlayfs checks its lower file with a lookup.
    if (bound_ == nullptr || (!scenario_.unmounted && (process.has_retried || random_() % 3 == 0))) {
      return look_up(process, then);
    }
    process.inode = bound_;
    then();
  }

  void act(Process& process) {
    const auto expect_true_size = [this](uint64_t size) {
      if (size != true_size_) report("wrong size");
    };
    const auto stream = [this, &process](bool splices) { read_on(process, 0, UINT64_MAX, splices); };
    switch (process.program) {
      case Program::kLs: return stat(process, false, [](uint64_t) {});
      case Program::kStat: return stat(process, false, expect_true_size);
      case Program::kTest:
        return stat(process, false, [this](uint64_t size) {
          if (size == 0) report("wrong size");
        });
      case Program::kCat:
        return open_or_inherit(process,
                               [=, this, &process] { stat(process, false, [=](uint64_t) { stream(false); }); });
      case Program::kSendfile: return open_or_inherit(process, [=] { stream(true); });
      case Program::kHead: return open_or_inherit(process, [this, &process] { read_on(process, 0, 1, false); });
      case Program::kReadBeyondEnd:
        return open_or_inherit(
            process, [this, &process] { read_on(process, true_size_ + random_() % (8 * kPage), UINT64_MAX, false); });
      case Program::kSeekToEnd:
        return open_or_inherit(process, [=, this, &process] { stat(process, true, expect_true_size); });
      case Program::kSource: return open(process, [=, this, &process] { stat(process, false, expect_true_size); });
      case Program::kAppend:  // overlayfs asks for the size, opens the file, and gives its copy that size.
        return stat(process, false, [=, this, &process](uint64_t size) {
          send_open(process, [=, this, &process] {
            expect_true_size(size);
            read_on(process, 0, size, true);
          });
        });
    }
  }

  void read_on(Process& process, uint64_t offset, uint64_t limit, bool splices) {
    if (offset >= limit) return close(process);
    const auto got = [=, this, &process](uint64_t end) {
      if (end > offset && end > true_size_) report("padded");
      if (end <= offset && offset < true_size_) report("cut");
      if (end <= offset || end > true_size_) return close(process);
      steps_.later([=, this, &process] { read_on(process, end, limit, splices); });
    };
    // Linux 6.5 began to splice through the page cache even from a direct handle.
    if (process.file->direct && (!splices || scenario_.old_kernel)) return read_directly(process, offset, got);
    const auto read = [=, this, &process] { read_page(process, offset, got); };
    // fuse_cache_read_iter() asks again at the end. filemap_splice_read() and page faults do not.
    if (splices || offset + kPage <= process.inode->size) return read();
    stat(process, true, [=](uint64_t) { read(); });
  }

  // ---- Attributes

  /// fuse_change_attributes(), which waits for the pages that it cuts off.
  void change_attributes(Inode& inode, ReportedSize told, uint64_t version_when_sent, Then then) {
    if (inode.attr_version > version_when_sent) return steps_.later(std::move(then));
    inode.attr_version = ++attr_version_;
    inode.attributes_are_valid = told.exact;
    if (std::exchange(inode.size, told.bytes) == told.bytes) return steps_.later(std::move(then));
    const auto are_unlocked = [&inode, told] {
      return std::none_of(inode.pages.lower_bound(told.bytes / kPage * kPage), inode.pages.end(),
                          [](const auto& page) { return page.second == Page::kLocked; });
    };
    steps_.when(are_unlocked, [&inode, told, then = std::move(then)] {
      inode.pages.erase(inode.pages.lower_bound(told.bytes), inode.pages.end());
      then();
    });
  }

  /// Has the mount answer a request, at some later time.
  void send(const Then& request) {
    steps_.later([this, request] {
      try {
        request();
      } catch (const Error&) {
        report("error");
      }
    });
  }

  void look_up(Process& process, const Then& then) {
    send([=, this, &process, version = attr_version_] {
      const ModelledMount::Found found = mount_->look_up(process.pid);
      steps_.later([=, this, &process] {
        process.inode = &inodes_[found.node];
        process.inode->node = found.node;
        change_attributes(*process.inode, found.size, version, then);
      });
    });
  }

  void look_up_until_sized(Inode& inode, const std::shared_ptr<bool>& seen) {
    steps_.later([=, this, &inode, version = attr_version_] {
      change_attributes(inode, {true_size_}, version, [=, this, &inode] {
        if (inode.size != true_size_) return look_up_until_sized(inode, seen);
        *seen = true;
      });
    });
  }

  /// stat() is given the reply. The kernel's own questions, `through_handle`, are answered from the inode.
  void stat(Process& process, bool through_handle, const std::function<void(uint64_t)>& then) {
    Inode& inode = *process.inode;
    if (inode.attributes_are_valid) return steps_.later([=, &inode] { then(inode.size); });
    send([=, this, &process, &inode, version = attr_version_] {
      const ReportedSize told = mount_->get_size(inode.node, process.pid, through_handle);
      steps_.later([=, this, &inode] {
        change_attributes(inode, told, version, [=, &inode] { then(through_handle ? inode.size : told.bytes); });
      });
    });
  }

  // ---- Handles

  void open_or_inherit(Process& process, const Then& then) {
    if (inherited_ == nullptr || random_() % 2 == 0) return open(process, then);
    process.file = inherited_;
    process.inode = inherited_->inode;
    ++inherited_->references;
    then();
  }

  void open(Process& process, const Then& then) {
    process.is_opening_to_read = true;
    if (!scenario_.checks_modes) return send_open(process, then);
    stat(process, false, [=, this, &process](uint64_t) { send_open(process, then); });
  }

  void send_open(Process& process, const Then& then) {
    send([=, this, &process] {
      const int handle = ++last_handle_;
      const SizePolicy::Opening opening = mount_->open(process.inode->node, process.pid, handle);
      if (opening == SizePolicy::Opening::kAgain) {
        if (std::exchange(process.has_retried, true)) return report("error");
        if (process.program == Program::kAppend) return start(process);
        return open(process, then);
      }
      process.is_opening_to_read = false;
      process.file = &files_.emplace_back(File{process.inode, handle, opening == SizePolicy::Opening::kDirect});
      steps_.later(then);
    });
  }

  void close(Process& process) {
    mount_->flush(process.file->handle, process.pid);
    let_go(*process.file);
  }

  void let_go(File& file) {
    if (--file.references == 0) send([this, &file] { mount_->release(file.inode->node, file.handle); });
  }

  // ---- Reading. `got` is given the offset at which the bytes that the program receives end.

  void read_directly(Process& process, uint64_t offset, const std::function<void(uint64_t)>& got) {
    send([=, this, &process] {
      if (offset + kPage > true_size_) entry_.content->size({});
      mount_->read(process.inode->node, process.file->handle, process.pid, offset, false, false);
      steps_.later([=, this] { got(std::min(offset + kPage, true_size_)); });
    });
  }

  /// filemap_read(): read-ahead may fail in silence, and then the one page is asked for.
  void read_page(Process& process, uint64_t offset, const std::function<void(uint64_t)>& got) {
    Inode& inode = *process.inode;
    if (offset >= inode.size) return got(offset);
    const uint64_t page = offset / kPage * kPage;
    const uint64_t window = (1 + random_() % 3) * kPage;
    read_ahead(process, page, window);
    if (random_() % 2 == 0) read_ahead(process, page + window, 2 * kPage);
    const auto copy = [=, &inode] { got(std::min(page + kPage, inode.size)); };
    const auto go_on = [=, this, &process, &inode] {
      if (!inode.pages.contains(page)) return read_page(process, offset, got);
      if (inode.pages[page] == Page::kUpToDate) return copy();
      send_read(process, page, kPage, false, [=, this](bool failed) { failed ? report("error") : copy(); });
    };
    steps_.when([&inode, page] { return !inode.is_locked(page); }, go_on);
  }

  void read_ahead(Process& process, uint64_t start, uint64_t most) {
    const Inode& inode = *process.inode;
    uint64_t size = 0;
    while (size < most && start + size < inode.size && !inode.pages.contains(start + size)) size += kPage;
    if (size > 0) send_read(process, start, size, true, [](bool) {});
  }

  void send_read(Process& process, uint64_t offset, uint64_t size, bool in_background,
                 const std::function<void(bool failed)>& then) {
    Inode& inode = *process.inode;
    File& file = *process.file;
    const auto mark = [=, &inode](Page state) {
      for (uint64_t page = offset; page < offset + size; page += kPage) inode.pages[page] = state;
    };
    mark(Page::kLocked);
    ++file.references;
    const bool is_short = offset + size > true_size_;
    const auto finish = [=, this, &inode, &file, version = attr_version_](bool failed) {
      if (!failed && is_short) cut(inode, std::max(offset, true_size_), version);
      mark(failed ? Page::kFailed : Page::kUpToDate);
      let_go(file);
      steps_.later([=] { then(failed); });
    };
    steps_.later([=, this, &process, &inode, &file] {
      if (is_short) entry_.content->size({});
      bool failed = false;
      try {
        failed = !mount_->read(inode.node, file.handle, process.pid, offset, is_short, size > kPage);
      } catch (const Error&) {
        failed = true;
      }
      // The kernel acts on read-ahead during the reply, but on another READ only when its caller wakes.
      if (in_background) return finish(failed);
      steps_.later([=] { finish(failed); });
    });
  }

  /// fuse_read_update_size(), before and after commit 484ce65715b0.
  void cut(Inode& inode, uint64_t size, uint64_t version_when_sent) {
    const bool is_current =
        scenario_.old_kernel ? version_when_sent == inode.attr_version : version_when_sent >= inode.attr_version;
    if (!is_current || size >= inode.size) return;
    inode.attr_version = ++attr_version_;
    inode.size = size;
  }

  const Scenario& scenario_;
  std::mt19937 random_;
  const uint64_t true_size_;
  Runtime runtime_{{.threads = 1}};
  views::Entry entry_;
  views::HeldSpec spec_;
  std::unique_ptr<ModelledMount> mount_;
  Scheduler steps_{random_};
  Outcome outcome_;

  uint64_t attr_version_ = 1;
  int last_handle_ = 0;
  std::map<NodeId, Inode> inodes_;
  std::list<File> files_;
  std::map<pid_t, Process> processes_;
  Inode* bound_ = nullptr;
  File* inherited_ = nullptr;
};

}  // namespace

Outcome run_model(const Scenario& scenario, unsigned seed, const MountFactory& make_mount) {
  return KernelModel(scenario, seed, make_mount).run();
}

}  // namespace parquetfs::fs
