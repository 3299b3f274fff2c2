#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/base/cache.h"
#include "core/base/runtime.h"
#include "core/parquet/meta/footer.h"
#include "core/table/deletes/row_mask.h"
#include "core/table/snapshot.h"

namespace parquetfs::table {

/// Where the threads that want one value meet.
struct LoadSlot {
  std::mutex mutex;
  std::weak_ptr<const void> value;
};

std::shared_ptr<LoadSlot> load_slot(Cache& cache, const std::string& key);

/// The value of `key`, made only if it is not cached, not held by anyone, and not being made by another thread.
/// The cache is charged its memory_size().
template <typename Make, typename T = std::invoke_result_t<Make>>
std::shared_ptr<const T> load_once(Cache& cache, const std::string& key, Make make) {
  if (auto cached = cache.find<const T>(key)) return cached;
  const std::shared_ptr<LoadSlot> slot = load_slot(cache, key);
  const std::lock_guard lock(slot->mutex);
  if (auto held = slot->value.lock()) return std::static_pointer_cast<const T>(held);
  auto made = std::make_shared<const T>(make());
  slot->value = made;
  cache.insert(key, made, made->memory_size());
  return made;
}

struct DeleteReads {
  uint64_t bytes = 0;
  uint64_t requests = 0;
};

/// The vectors and delete files of these data files, each counted once, in full and as one request.
DeleteReads delete_storage_of(std::span<const DataFile* const> files);

/// Finds which rows of a snapshot's files are deleted, a row group at a time, through the cache. Safe from any thread.
class DeletedRows {
 public:
  /// Both must outlive it.
  DeletedRows(Runtime& runtime, const Snapshot& snapshot) : runtime_(runtime), snapshot_(snapshot) {}

  /// For a file that has deletes. Rows are numbered from the row group's first.
  std::shared_ptr<const RowMask> in_group(const DataFile& file, const std::shared_ptr<const parquet::Footer>& footer,
                                          size_t number);

  struct Totals {
    uint64_t rows = 0;
    DeleteReads reads;
  };
  /// Of the row groups that were asked for, as if nothing had been cached.
  Totals totals();

 private:
  struct Group;
  struct Found {
    uint64_t rows = 0;
    DeleteReads key_columns;
  };

  Group resolve(const DataFile& file, const std::shared_ptr<const parquet::Footer>& footer, size_t number);

  Runtime& runtime_;
  const Snapshot& snapshot_;
  std::mutex mutex_;
  std::map<std::pair<const DataFile*, size_t>, Found> found_;
  /// What the latest row group needed. The next will likely need it too, and the cache may have refused it.
  std::vector<std::shared_ptr<const void>> held_;
};

}  // namespace parquetfs::table
