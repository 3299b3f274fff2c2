#include <atomic>

#include "core/io/local/local_store.h"
#include "tests/views/scratch_tree.h"

namespace parquetfs::views {
namespace {

/// The local store, but for one call of it or of its files, which fails.
class FaultyStore final : public io::Store {
 public:
  void fail_once(int after_calls, Fault fault) {
    fault_ = fault;
    calls_left_ = after_calls;
  }
  /// Returns whether the fault was still to come.
  bool disarm() { return calls_left_.exchange(-1) >= 0; }

  std::optional<io::FileInfo> stat(const IoContext& io, const std::string& path) override {
    return next_call().stat(io, path);
  }
  std::vector<io::FileInfo> list(const IoContext& io, const std::string& folder) override {
    return next_call().list(io, folder);
  }
  std::unique_ptr<io::ByteSource> open(const IoContext& io, const io::FileInfo& file) override {
    return std::make_unique<File>(*this, next_call().open(io, file));
  }
  /// So small that no file is read whole with its footer.
  Costs costs() const override { return {.footer_guess = 8}; }

 private:
  class File final : public io::ByteSource {
   public:
    File(FaultyStore& store, std::unique_ptr<io::ByteSource> real) : store_(store), real_(std::move(real)) {}

    void read(uint64_t offset, std::span<char> out) override {
      std::ranges::fill(out, '7');  // A failed read may leave anything behind.
      store_.next_call();
      real_->read(offset, out);
    }
    void check_unchanged() override {
      store_.next_call();
      real_->check_unchanged();
    }

   private:
    FaultyStore& store_;
    std::unique_ptr<io::ByteSource> real_;
  };

  io::Store& next_call() {
    if (calls_left_-- == 0) fail(fault_, "injected");
    return *real_;
  }

  std::shared_ptr<io::Store> real_ = io::local_store();
  std::atomic<Fault> fault_ = Fault::kCorrupt;
  std::atomic<int> calls_left_ = -1;
};

/// In small reads through one handle, which it keeps when a read fails.
std::string read_by_handle(Tree& tree, std::string_view path, std::unique_ptr<ContentReader>& handle) {
  constexpr size_t kStep = 5;
  if (!handle) handle = tree.resolve(path).content->open();
  std::string text;
  for (size_t offset = 0; text.size() == offset; offset += kStep) {
    for (const SharedBytes& piece : handle->read(offset, kStep, {})) text += piece.view;
  }
  return text;
}

std::string read_as_stream(Tree& tree, std::string_view path, std::unique_ptr<ContentReader>& /*handle*/) {
  std::string text;
  tree.resolve(path).content->write_to([&](std::string_view bytes) {
    text += bytes;
    return true;
  });
  return text;
}

std::string read_after_sizing(Tree& tree, std::string_view path, std::unique_ptr<ContentReader>& handle) {
  const uint64_t size = tree.resolve(path).content->size({});
  std::string text = read_by_handle(tree, path, handle);
  EXPECT_EQ(text.size(), size);
  return text;
}

class FaultsTest : public ScratchTree {
 protected:
  /// Fails each call in turn, until the reading needs no more calls than that.
  void expect_right_or_error(std::string_view view, std::string_view expected, Fault fault,
                             decltype(read_by_handle)* read) {
    int errors = 0;
    for (int calls = 0;; ++calls) {
      SCOPED_TRACE(fmt::format("{}, with a fault after {} calls", view, calls));
      const auto store = std::make_shared<FaultyStore>();
      Runtime runtime(options_);
      Tree faulty(runtime, {path("t")}, store);
      std::unique_ptr<ContentReader> handle;
      store->fail_once(calls, fault);
      try {
        EXPECT_EQ(read(faulty, view, handle), expected);
      } catch (const Error& error) {
        ++errors;
        EXPECT_EQ(error.fault(), fault);
        EXPECT_EQ(error.cause(), "injected");
      }
      const bool was_unused = store->disarm();
      EXPECT_EQ(read(faulty, view, handle), expected);
      if (was_unused) break;
    }
    EXPECT_GT(errors, 0) << view;
  }
};

TEST_F(FaultsTest, AFaultAtAnyCallGivesTheRightBytesOrAnErrorAndThenPasses) {
  put_events();
  const std::pair<std::string_view, std::string_view> views[] = {
      {"id,country,note.csv", "id,country,note\n1,IE,\n2,GB,\n3,IE,\n4,\"a,b\",\n5,FR,new\n"},
      {"country=IE/id.txt", "1\n3\n"},
      {"day=02/id.txt", "3\n4\n"},
  };
  for (const auto& [view, expected] : views) {
    for (const Fault fault : {Fault::kCorrupt, Fault::kStale}) {
      for (auto* read : {read_by_handle, read_as_stream, read_after_sizing}) {
        expect_right_or_error(view, expected, fault, read);
      }
    }
  }
}

}  // namespace
}  // namespace parquetfs::views
