#include "core/table/catalog/listing_cache.h"

#include <deque>
#include <mutex>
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
  return (listing.snapshot->files.size() + listing.folders.size() + listing.others.size()) * kBytesPerName;
}

bool has_own_data(const Listing& listing) { return listing.snapshot->log || !listing.snapshot->files.empty(); }

}  // namespace

struct ListingCache::Slot {
  std::mutex mutex;  ///< Held while listing, so that those who ask at once share the work.
  std::shared_ptr<const Listing> listing;
  Clock::time_point trusted_until;
  uint64_t generation = 0;
};

ListingCache::ListingCache(Runtime& runtime, std::shared_ptr<io::Store> store, std::vector<std::string> sources,
                           PartitionChoice choose)
    : runtime_(runtime),
      store_(std::move(store)),
      sources_(std::move(sources)),
      choose_(store_->costs().remote ? std::move(choose) : nullptr),
      refresh_(runtime.options().refresh.value_or(store_->costs().remote ? kRemoteRefresh : kLocalRefresh)),
      root_(std::make_shared<Slot>()) {}

ListingCache::Answer ListingCache::root() {
  return read("listing:", root_, [&] { return list_sources(runtime_, store_, sources_, choose_); });
}

ListingCache::Answer ListingCache::below(const Listing& parent, const io::FileInfo& folder) {
  const std::string key = "listing:" + folder.path;
  return read(key, slot_for(key), [&] {
    // A remote folder has no time or identity of its own to ask for again.
    const io::FileInfo current = store_->costs().remote ? folder : store_->stat(folder.path).value_or(folder);
    return list_folder(runtime_, store_, current, parent.lineage, choose_);
  });
}

ListingCache::Answer ListingCache::recursive(const Listing& top) {
  const std::string key = "recursive:" + top.own_folder.path;
  return read(key, slot_for(key), [&] {
    return list_recursively(runtime_, store_, top.own_folder, Lineage(top.lineage.begin(), top.lineage.end() - 1));
  });
}

ListingCache::Answer ListingCache::version(const Listing& current, const VersionChoice& choice) {
  const Snapshot& snapshot = *current.snapshot;
  const std::string key = fmt::format("version:{}:{}:{}", snapshot.version, choice.text(), snapshot.log->folder());
  return read(key, slot_for(key), [&] { return list_version(runtime_, current, choice); });
}

void ListingCache::widen() {
  choose_ = nullptr;
  expire();
}

std::shared_ptr<ListingCache::Slot> ListingCache::slot_for(const std::string& key) {
  const auto known = runtime_.cache().find<Slot>(key);
  return known ? known : std::make_shared<Slot>();
}

ListingCache::Answer ListingCache::read(const std::string& key, const std::shared_ptr<Slot>& slot,
                                        const std::function<Listing()>& list) {
  const std::lock_guard lock(slot->mutex);
  const uint64_t generation = generation_;
  const auto left = std::chrono::floor<std::chrono::milliseconds>(slot->trusted_until - Clock::now());
  if (slot->listing && slot->generation == generation && left.count() > 0) return {slot->listing, left};

  Listing listing = list();
  if (slot->listing) {
    const std::shared_ptr<const Snapshot>& old = slot->listing->snapshot;
    if (old->version == listing.snapshot->version && !listing.failure) {
      listing.snapshot = old;
    } else {
      // Cached views still hold the old snapshot. They were all used before now, so its charge outlasts them.
      runtime_.cache().insert("retired:" + old->version, old, charge_for(*slot->listing));
    }
  }
  slot->listing = std::make_shared<const Listing>(std::move(listing));
  slot->trusted_until = Clock::now() + refresh_;
  slot->generation = generation;
  runtime_.cache().insert(key, slot, charge_for(*slot->listing));
  return {slot->listing, refresh_};
}

bool ListingCache::has_data() {
  std::deque<std::shared_ptr<const Listing>> parents{root().listing};
  if (has_own_data(*parents.front())) return true;
  std::unordered_set<std::string> seen;
  for (; !parents.empty(); parents.pop_front()) {
    const Listing& parent = *parents.front();
    for (const io::FileInfo& folder : parent.others) {
      if (!seen.insert(folder.version).second) continue;
      try {
        if (has_own_data(*parents.emplace_back(below(parent, folder).listing))) return true;
      } catch (const Error& error) {
        log(LogLevel::kWarning, error.what());
      }
    }
  }
  return false;
}

}  // namespace parquetfs::table
