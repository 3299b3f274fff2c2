#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "core/base/error.h"
#include "core/io/local/local_store.h"
#include "core/io/store.h"
#include "tests/core/io/scratch_folder.h"
#include "tests/core/table/tiny_parquet.h"

namespace parquetfs::table {

using Strings = std::vector<std::string>;

/// The local store, remembering which files were opened.
class WatchedStore final : public io::Store {
 public:
  std::optional<io::FileInfo> stat(const IoContext& io, const std::string& path) override {
    return store_->stat(io, path);
  }
  std::vector<io::FileInfo> list(const IoContext& io, const std::string& folder) override {
    return store_->list(io, folder);
  }
  std::unique_ptr<io::ByteSource> open(const IoContext& io, const io::FileInfo& file) override {
    const std::lock_guard lock(mutex_);
    opened_.insert(file.path);
    return store_->open(io, file);
  }

  Strings opened() {
    const std::lock_guard lock(mutex_);
    return {opened_.begin(), opened_.end()};
  }

 private:
  std::shared_ptr<io::Store> store_ = io::local_store();
  std::mutex mutex_;
  std::set<std::string> opened_;
};

class ScratchTables : public io::ScratchFolder {
 protected:
  void put(const std::string& name, const std::vector<TinyColumn>& columns = {ints("id", {1})}) const {
    write(name, TinyParquet(columns).bytes);
  }
  void link(const std::string& name, const std::string& target) const {
    std::filesystem::create_symlink(target, path(name));
  }

  std::shared_ptr<WatchedStore> store_ = std::make_shared<WatchedStore>();
};

/// Whether the action throws that fault, with all the words in its message.
inline testing::AssertionResult fails_with(Fault fault, const Strings& words, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.fault() != fault) return testing::AssertionFailure() << "another fault: " << error.what();
    for (const std::string& word : words) {
      if (std::string_view(error.what()).find(word) == std::string_view::npos) {
        return testing::AssertionFailure() << "no '" << word << "' in: " << error.what();
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it did not fail";
}

}  // namespace parquetfs::table
