#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/table/catalog/listing.h"

namespace parquetfs::table {

/// The listings of some sources and of the plain folders in them, each trusted for `--refresh`. Listing anew keeps the
/// Snapshot object if no file has changed. Safe from any thread.
class ListingCache {
 public:
  struct Answer {
    std::shared_ptr<const Listing> listing;
    std::chrono::milliseconds fresh_for{0};
  };

  /// The paths are absolute. With `choose`, listings of tables may leave partitions out, until widen().
  ListingCache(Runtime& runtime, std::shared_ptr<io::Store> store, std::vector<std::string> sources,
               PartitionChoice choose = nullptr);

  Answer root();
  /// `folder` is one of the parent's `others`.
  Answer below(const Listing& parent, const io::FileInfo& folder);
  /// All that is below a listing of Of::kFolder, as one table.
  Answer recursive(const Listing& top);
  /// Another version of a listing of Of::kLog.
  Answer version(const Listing& current, const VersionChoice& choice);
  /// Whether there is a data file or a table's log at any depth.
  bool has_data();
  /// Stops trusting every listing made so far.
  void expire() { ++generation_; }
  bool may_leave_out() const { return choose_ != nullptr; }
  /// Lists tables whole from now on. Not while another thread has the catalog.
  void widen();

 private:
  struct Slot;
  std::shared_ptr<Slot> slot_for(const std::string& key);
  Answer read(const std::string& key, const std::shared_ptr<Slot>& slot, const std::function<Listing()>& list);

  Runtime& runtime_;
  std::shared_ptr<io::Store> store_;
  std::vector<std::string> sources_;
  PartitionChoice choose_;
  std::chrono::milliseconds refresh_;
  std::shared_ptr<Slot> root_;  ///< Every path needs it, so it stays even if it is too large for the cache.
  std::atomic<uint64_t> generation_ = 0;
};

}  // namespace parquetfs::table
