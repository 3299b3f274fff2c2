#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/runtime.h"
#include "core/table/catalog/catalog.h"
#include "core/table/catalog/listing.h"

namespace parquetfs::table {

/// The tables of some sources, by folder: the top of each, and the parts of it that paths have asked for. What was
/// listed is trusted for `--refresh`, and what was read from a log for as long as that log is the same. The newest are
/// kept however large they are. Safe from any thread.
class ListingCache {
 public:
  struct Fresh {
    std::shared_ptr<const Listing> listing;
    std::chrono::milliseconds fresh_for{0};
  };

  enum class Trust {
    kRefresh,
    kWhileDear,  ///< Also for ten times as long as it took to list.
  };

  /// The paths are absolute.
  ListingCache(const ReadOptions& options, std::shared_ptr<io::Store> store, std::vector<std::string> sources);
  ListingCache(const ReadOptions& options, CatalogSource source);
  ~ListingCache();

  /// The top of the sources.
  Fresh root(const IoContext& io);
  /// The top of `folder`, which is one of the parent's `others`.
  Fresh below(const IoContext& io, const Listing& parent, const io::FileInfo& folder);
  /// The top itself, where that is all that is asked for.
  Fresh part(const IoContext& io, const Fresh& top, const Part& wanted = {}, Trust trust = Trust::kRefresh);

  /// All of the table, if part() would need no work for that. Otherwise null.
  std::shared_ptr<const Listing> whole_at_hand(const Fresh& top, const VersionChoice& version = {});

  /// Throws unless there is a data file or a table's log at some depth, or a catalog answers. The message calls the
  /// sources `name`.
  void require_data(const IoContext& io, std::string_view name);

  bool is_remote() const { return store_->costs().remote; }

  /// Stops trusting every listing made so far.
  void expire();
  /// Drops the listings that are of no further use, and the oldest of those that take too much memory.
  void tidy();

 private:
  using Clock = FolderReader::Clock;
  using List = std::function<Listing(const Earlier&)>;
  struct Slot;

  Fresh read(const IoContext& io, const std::string& key, bool is_top, Trust trust, const List& list);
  std::shared_ptr<Slot> use_slot(const std::string& key, bool is_top) REQUIRES(mutex_);
  void drop_surplus(bool of_tops, std::vector<std::shared_ptr<Slot>>& dropped) REQUIRES(mutex_);

  const std::shared_ptr<io::Store> store_;
  const std::vector<std::string> sources_;
  CatalogSource named_;  ///< In place of the sources, if it has a catalog.
  const std::chrono::milliseconds refresh_;
  const size_t allowance_;  ///< For the tops, and again for the parts.
  Mutex mutex_;
  ConditionVariable listed_;
  std::list<std::shared_ptr<Slot>> slots_ GUARDED_BY(mutex_);  ///< The latest used comes first.
  std::unordered_map<std::string, std::list<std::shared_ptr<Slot>>::iterator> by_key_ GUARDED_BY(mutex_);
  Clock::time_point expired_ GUARDED_BY(mutex_) = Clock::now();  ///< What began before this is not trusted.
};

}  // namespace parquetfs::table
