#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "views/tree/tree.h"

namespace parquetfs::fuzz {

inline ReadOptions one_thread() { return {.threads = 1, .memory = size_t{64} << 20, .refresh = std::chrono::hours(1)}; }

/// Files in memory, by absolute path. No path in an input can lead to a real file.
class MemoryFiles final : public io::Store {
 public:
  using Contents = std::map<std::string, std::string>;

  explicit MemoryFiles(Contents files) : files_(std::move(files)) {}

  std::optional<io::FileInfo> stat(const IoContext& /*io*/, const std::string& path) override {
    if (const auto file = files_.find(path); file != files_.end()) {
      return io::FileInfo{.path = path, .size = file->second.size(), .version = "1"};
    }
    const auto below = files_.lower_bound(path + '/');
    if (below == files_.end() || !below->first.starts_with(path + '/')) return std::nullopt;
    return io::FileInfo{.path = path, .is_folder = true, .version = path};
  }

  std::vector<io::FileInfo> list(const IoContext& io, const std::string& folder) override {
    std::vector<io::FileInfo> entries;
    for (const auto& [path, bytes] : files_) {
      if (!path.starts_with(folder + '/')) continue;
      const std::string entry = path.substr(0, path.find('/', folder.size() + 1));
      if (entry.ends_with('/') || (!entries.empty() && entries.back().path == entry)) continue;
      entries.push_back(*stat(io, entry));
    }
    return entries;
  }

  std::unique_ptr<io::ByteSource> open(const IoContext& /*io*/, const io::FileInfo& file) override {
    const auto found = files_.find(file.path);
    if (found == files_.end() || found->second.size() != file.size) fail(Fault::kStale, "{}: has changed", file.path);
    return std::make_unique<Source>(found->second);
  }

 private:
  struct Source final : io::ByteSource {
    explicit Source(std::string_view file) : bytes(file) {}

    void read(uint64_t offset, std::span<char> out) override {
      if (bytes.copy(out.data(), out.size(), offset) != out.size()) fail(Fault::kStale, "read past the end");
    }
    void check_unchanged() override {}

    std::string_view bytes;
  };

  const Contents files_;
};

/// A Tree on one thread over the folder `/t`.
class MemoryTable {
 public:
  explicit MemoryTable(MemoryFiles::Contents files)
      : runtime_(one_thread()), tree_(runtime_, {"/t"}, std::make_shared<MemoryFiles>(std::move(files))) {}
  /// Of one Parquet file, `day=1/a.parquet`.
  explicit MemoryTable(std::string_view file)
      : MemoryTable(MemoryFiles::Contents{{"/t/day=1/a.parquet", std::string(file)}}) {}

  /// Lists a folder, or reads the start of a view: a few bytes of Parquet can rightly hold billions of rows.
  void visit(std::string_view path) {
    const views::Entry entry = tree_.resolve(path);
    if (!entry.content) {
      tree_.check_folder(path);
      tree_.list(path);
      return;
    }
    size_t bytes = 0;
    entry.content->write_to([&](std::string_view text) { return (bytes += text.size()) < kEnoughBytes; });
  }

 private:
  static constexpr size_t kEnoughBytes = size_t{64} * 1024;

  Runtime runtime_;
  views::Tree tree_;
};

}  // namespace parquetfs::fuzz
