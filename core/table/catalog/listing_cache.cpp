#include "core/table/catalog/listing_cache.h"

#include <deque>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/log.h"

namespace parquetfs::table {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kLocalRefresh{1'000};
constexpr std::chrono::milliseconds kRemoteRefresh{30'000};

size_t charge_for(const Listing& listing) {
  constexpr size_t kBytesPerName = 512;
  return listing.snapshot->memory_size() + (listing.folders.size() + listing.others.size()) * kBytesPerName;
}

bool has_own_data(const Listing& listing) { return listing.snapshot->log || !listing.snapshot->files.empty(); }

}  // namespace

/// One caller at a time lists, and those who ask meanwhile share its work.
struct ListingCache::Slot {
  mutable Mutex mutex;
  mutable ConditionVariable listed;
  mutable bool is_listing GUARDED_BY(mutex) = false;
  mutable std::shared_ptr<const Listing> listing GUARDED_BY(mutex);
  mutable Clock::time_point trusted_until GUARDED_BY(mutex);
  mutable uint64_t generation GUARDED_BY(mutex) = 0;
};

ListingCache::ListingCache(const ReadOptions& options, std::shared_ptr<io::Store> store,
                           std::vector<std::string> sources)
    : store_(std::move(store)),
      sources_(std::move(sources)),
      refresh_(options.refresh.value_or(store_->costs().remote ? kRemoteRefresh : kLocalRefresh)),
      root_(std::make_shared<const Slot>()) {}

ListingCache::Fresh ListingCache::root(const IoContext& io) {
  return read(io, "", [&] { return list_sources(io, store_, sources_, choice()); });
}

ListingCache::Fresh ListingCache::below(const IoContext& io, const Listing& parent, const io::FileInfo& folder) {
  return read(io, "folder:" + folder.path, [&] {
    // A remote folder has no time or identity of its own to ask for again.
    const io::FileInfo current = store_->costs().remote ? folder : store_->stat(io, folder.path).value_or(folder);
    return list_folder(io, store_, current, parent.lineage, choice());
  });
}

ListingCache::Fresh ListingCache::recursive(const IoContext& io, const Listing& top) {
  return read(io, "recursive:" + top.own_folder.path, [&] {
    return list_recursively(io, store_, top.own_folder, Lineage(top.lineage.begin(), top.lineage.end() - 1));
  });
}

ListingCache::Fresh ListingCache::version(const IoContext& io, const Listing& current, const VersionChoice& choice) {
  const Snapshot& snapshot = *current.snapshot;
  const std::string key = fmt::format("version:{}:{}:{}", snapshot.version, choice.text(), snapshot.log->folder());
  return read(io, key, [&] { return list_version(io, current, choice); });
}

ListingCache::Fresh ListingCache::read(const IoContext& io, const std::string& key,
                                       const std::function<Listing()>& list) {
  const auto new_slot = [] { return Cached<Slot>{std::make_shared<const Slot>()}; };
  const std::shared_ptr<const Slot> held = key.empty() ? root_ : io.cached<Slot>(key, new_slot);
  const Slot& slot = *held;
  Lock lock(slot.mutex);
  if (!slot.listed.wait(slot.mutex, io.stop(), [&]() REQUIRES(slot.mutex) { return !slot.is_listing; }))
    io.check_stop();
  const uint64_t generation = generation_;
  const auto left = std::chrono::floor<std::chrono::milliseconds>(slot.trusted_until - Clock::now());
  if (slot.listing && slot.generation == generation && left.count() > 0) return {slot.listing, left};
  const std::shared_ptr<const Listing> old = slot.listing;
  slot.is_listing = true;
  lock.unlock();

  const ScopeExit give_way([&] {
    const Lock again(slot.mutex);
    slot.is_listing = false;
    slot.listed.notify_all();
  });
  Listing listing = list();
  if (old && old->snapshot->version == listing.snapshot->version && !listing.failure) listing.snapshot = old->snapshot;
  if (old && old->snapshot != listing.snapshot && retired_) retired_(*old->snapshot);
  const auto made = std::make_shared<const Listing>(std::move(listing));
  if (!key.empty()) io.runtime().cache<Slot>().insert(key, {held, charge_for(*made)});

  const Lock publishing(slot.mutex);
  slot.listing = made;
  slot.trusted_until = Clock::now() + refresh_;
  slot.generation = generation;
  return {made, refresh_};
}

void ListingCache::require_data(const IoContext& io, std::string_view name) {
  std::deque<std::shared_ptr<const Listing>> parents{root(io).listing};
  if (has_own_data(*parents.front())) return;
  std::unordered_set<std::string> seen;
  for (; !parents.empty(); parents.pop_front()) {
    const Listing& parent = *parents.front();
    for (const io::FileInfo& folder : parent.others) {
      if (!seen.insert(folder.version).second) continue;
      try {
        if (has_own_data(*parents.emplace_back(below(io, parent, folder).listing))) return;
      } catch (const Error& error) {
        log(LogLevel::kWarning, error.what());
      }
    }
  }
  refused("{}: holds no Parquet files", name);
}

}  // namespace parquetfs::table
