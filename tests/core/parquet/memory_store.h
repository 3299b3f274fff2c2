#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "core/base/error.h"
#include "core/io/store.h"

namespace parquetfs::parquet {

/// One file, which tells how it was read.
struct MemoryStore : io::Store {
  explicit MemoryStore(std::string content) : bytes(std::move(content)) {}

  io::FileInfo info() const { return {.path = "t.parquet", .size = bytes.size(), .version = version}; }

  std::optional<io::FileInfo> stat(const IoContext& /*io*/, const std::string&) override { return info(); }
  std::vector<io::FileInfo> list(const IoContext& /*io*/, const std::string&) override { return {info()}; }
  std::unique_ptr<io::ByteSource> open(const IoContext& /*io*/, const io::FileInfo& file) override {
    return std::make_unique<Source>(*this, file);
  }

  std::string bytes;
  std::string version = "1";
  std::atomic<size_t> reads = 0;
  std::atomic<size_t> bytes_read = 0;

 private:
  struct Source : io::ByteSource {
    Source(MemoryStore& owner, const io::FileInfo& file) : store(owner), opened(file.version) {}

    void read(uint64_t offset, std::span<char> out) override {
      if (store.bytes.copy(out.data(), out.size(), offset) != out.size()) fail(Fault::kStale, "read past the end");
      ++store.reads;
      store.bytes_read += out.size();
    }
    void check_unchanged() override {
      if (store.version != opened) fail(Fault::kStale, "changed");
    }

    MemoryStore& store;
    std::string opened;
  };
};

}  // namespace parquetfs::parquet
