#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace parquetfs::inline base {

/// Least-recently-used objects of any type, charged by bytes. Safe from any thread.
/// It holds at most half of the budget, and less while memory_in_use() is near the whole of it.
/// Keys start with a word for the type of their value, and hold the identity of every file behind it.
class Cache {
 public:
  explicit Cache(size_t budget);
  ~Cache();

  template <typename T>
  std::shared_ptr<T> find(const std::string& key) {
    return std::static_pointer_cast<T>(std::const_pointer_cast<void>(find_any(key)));
  }
  /// Replaces any value of that key. An entry is charged its key and bookkeeping too; one too large is not kept.
  void insert(std::string key, std::shared_ptr<const void> value, size_t charge);
  void erase(const std::string& key);
  void clear();
  /// Gives way to memory that was taken since the last insert.
  void trim();
  size_t charged() const;

 private:
  struct State;
  std::shared_ptr<const void> find_any(const std::string& key);

  std::unique_ptr<State> state_;
};

}  // namespace parquetfs::inline base
