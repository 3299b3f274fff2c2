#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/table/catalog/listing.h"

namespace parquetfs::table {

/// The tables of some sources, by folder: the listing of each, trusted for `--refresh`. Listing anew keeps the Snapshot
/// object if no file has changed. Safe from any thread.
class ListingCache {
 public:
  struct Fresh {
    std::shared_ptr<const Listing> listing;
    std::chrono::milliseconds fresh_for{0};
  };

  /// The paths are absolute.
  ListingCache(const ReadOptions& options, std::shared_ptr<io::Store> store, std::vector<std::string> sources);

  // Both settings must come before any other thread has the cache.

  /// Lets listings of remote tables leave out the partitions that `choose` passes over, until expire().
  void choose_partitions(PartitionChoice choose) { choose_ = store_->costs().remote ? std::move(choose) : nullptr; }
  /// `retired` is told of each snapshot that a newer one replaces.
  void on_retired(std::function<void(const Snapshot&)> retired) { retired_ = std::move(retired); }

  Fresh root(const IoContext& io);
  /// `folder` is one of the parent's `others`.
  Fresh below(const IoContext& io, const Listing& parent, const io::FileInfo& folder);
  /// All that is below a listing of Of::kFolder, as one table.
  Fresh recursive(const IoContext& io, const Listing& top);
  /// Another version of a listing of Of::kLog.
  Fresh version(const IoContext& io, const Listing& current, const VersionChoice& choice);

  /// Throws unless there is a data file or a table's log at some depth. The message calls the sources `name`.
  void require_data(const IoContext& io, std::string_view name);

  bool is_remote() const { return store_->costs().remote; }

  /// Stops trusting every listing made so far. Tables are listed whole from then on.
  void expire() { ++generation_; }

 private:
  struct Slot;

  PartitionChoice choice() const { return generation_ == 0 ? choose_ : nullptr; }
  Fresh read(const IoContext& io, const std::string& key, const std::function<Listing()>& list);

  std::shared_ptr<io::Store> store_;
  std::vector<std::string> sources_;
  PartitionChoice choose_;
  std::function<void(const Snapshot&)> retired_;
  std::chrono::milliseconds refresh_;
  std::shared_ptr<const Slot> root_;  ///< Every path needs it, so it stays even if it is too large for the cache.
  std::atomic<uint64_t> generation_ = 0;
};

}  // namespace parquetfs::table
