#include "core/table/catalog/listing_cache.h"

#include <fmt/format.h>

#include <deque>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/io/http/ranged_file.h"

namespace parquetfs::table {
namespace {

constexpr std::chrono::milliseconds kLocalRefresh{1'000};
constexpr Share kListings{4};

/// About how many bytes it keeps alive, shared or not.
size_t weight_of(const Listing& listing) {
  constexpr size_t kBytesPerFile = 128;
  constexpr size_t kBytesPerFolder = 768;
  return listing.snapshot->files.size() * kBytesPerFile +
         (listing.folders.size() + listing.others.size()) * kBytesPerFolder;
}

std::string key_of(const Listing& top, const Part& part) {
  // A slot's listing keeps its log alive, so no other log can have that address.
  return fmt::format("part {} {} {}{}{}{}{}", fmt::ptr(top.snapshot->log.get()), part.is_recursive, top.own_folder.path,
                     '\0', part.choice_name, '\0', part.version.text());
}

bool are_alike(const Snapshot& a, const Snapshot& b) {
  return a.version == b.version && a.store->revision() == b.store->revision();
}

Part any_file() {
  const auto first = [](const PartitionNames&) { return std::vector<size_t>{0}; };
  return {.coverage = Coverage::kGlimpse, .choice_name = "any", .partitions = {PartitionChoice::Aim::kGlimpse, first}};
}

}  // namespace

/// One caller at a time lists, and those who ask meanwhile share its work. All is guarded by the cache's mutex.
struct ListingCache::Slot {
  std::string key;
  bool is_top = false;
  bool is_listing = false;
  std::shared_ptr<const Listing> listing;
  Clock::time_point began, trusted_until, kept_until;
  size_t weight = 0;  ///< For the top of a log: that of its largest part, since the log keeps what it has read.

  const TableLog* log() const { return listing ? listing->snapshot->log.get() : nullptr; }
};

ListingCache::ListingCache(const ReadOptions& options, std::shared_ptr<io::Store> store,
                           std::vector<std::string> sources)
    : store_(std::move(store)),
      sources_(std::move(sources)),
      refresh_(options.refresh.value_or(store_->costs().remote ? io::kRemoteRefresh : kLocalRefresh)),
      allowance_(options.memory / kListings.parts) {}

ListingCache::ListingCache(const ReadOptions& options, CatalogSource source)
    : ListingCache(options, source.catalog->own_store(), std::vector<std::string>()) {
  named_ = std::move(source);
}

ListingCache::~ListingCache() = default;

ListingCache::Fresh ListingCache::root(const IoContext& io) {
  return read(io, "", /*is_top=*/true, Trust::kRefresh, [&](const Earlier& earlier) {
    if (named_.catalog) return list_catalog_source(io, named_, earlier);
    const std::shared_ptr<io::Store> pinned = store_->pinned(io);
    return list_top_of_sources(io, pinned ? pinned : store_, sources_, earlier);
  });
}

ListingCache::Fresh ListingCache::below(const IoContext& io, const Listing& parent, const io::FileInfo& folder) {
  return read(io, "top " + folder.path, /*is_top=*/true, Trust::kRefresh, [&](const Earlier& earlier) {
    if (named_.catalog) return list_catalog_folder(io, *named_.catalog, folder, earlier);
    Lineage above = parent.above;
    above.push_back(parent.own_folder.version);
    const std::shared_ptr<io::Store>& store = parent.snapshot->store;
    return list_top(io, store, as_it_is_now(io, *store, folder), above, earlier);
  });
}

ListingCache::Fresh ListingCache::part(const IoContext& io, const Fresh& top, const Part& wanted, Trust trust) {
  const Listing& table = *top.listing;
  if (table.is_whole() && !wanted.is_recursive) return top;
  Fresh part = read(io, key_of(table, wanted), /*is_top=*/false, trust,
                    [&](const Earlier& earlier) { return list_part(io, table, wanted, earlier); });
  part.fresh_for = std::min(part.fresh_for, top.fresh_for);
  return part;
}

std::shared_ptr<const Listing> ListingCache::whole_at_hand(const Fresh& top, const VersionChoice& version) {
  const std::string key = key_of(*top.listing, {.version = version});
  const Lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  const Slot& slot = **found->second;
  const bool is_trusted = slot.listing && slot.began >= expired_ && Clock::now() < slot.trusted_until;
  return is_trusted && !slot.listing->failure ? slot.listing : nullptr;
}

std::shared_ptr<ListingCache::Slot> ListingCache::use_slot(const std::string& key, bool is_top) {
  const auto [place, is_new] = by_key_.try_emplace(key);
  if (is_new) {
    slots_.push_front(std::make_shared<Slot>(Slot{key, is_top}));
    place->second = slots_.begin();
  } else {
    slots_.splice(slots_.begin(), slots_, place->second);
  }
  return slots_.front();
}

ListingCache::Fresh ListingCache::read(const IoContext& io, const std::string& key, bool is_top, Trust trust,
                                       const List& list) {
  const Clock::time_point asked = Clock::now();
  Lock lock(mutex_);
  const std::shared_ptr<Slot> slot = use_slot(key, is_top);
  if (!listed_.wait(mutex_, io.stop(), [&] { return !slot->is_listing; })) io.check_stop();
  const bool is_expired = slot->began < expired_;
  const Clock::time_point until = trust == Trust::kWhileDear ? slot->kept_until : slot->trusted_until;
  if (slot->listing && !is_expired && (Clock::now() < until || slot->began > asked)) {
    const auto left = std::chrono::floor<std::chrono::milliseconds>(slot->trusted_until - Clock::now());
    return {slot->listing, std::max(left, std::chrono::milliseconds(0))};
  }
  const Clock::time_point began = Clock::now();
  const std::shared_ptr<const Listing> old = slot->listing;
  // Folders of half that age leave the new listing at least half of its time.
  const Earlier earlier{std::max(expired_, began - refresh_ / 2), old ? old->snapshot->log : nullptr};
  slot->is_listing = true;
  lock.unlock();

  const ScopeExit give_way([&] {
    Lock again(mutex_);
    slot->is_listing = false;
    again.unlock();
    listed_.notify_all();
    tidy();
  });
  Listing listing = list(earlier);
  // A log that has not changed keeps its parts. But one that proved stale may be so in what its evidence leaves out.
  const bool is_log = listing.of == Listing::Of::kLog;
  if (old && are_alike(*old->snapshot, *listing.snapshot) && !listing.failure && !(is_log && is_expired))
    listing.snapshot = old->snapshot;
  const auto made = std::make_shared<const Listing>(std::move(listing));

  const Clock::time_point now = Clock::now();
  const bool lasts = is_log && !made->failure && (is_top || has_versions(*made->snapshot));
  const Lock publishing(mutex_);
  slot->listing = made;
  slot->began = began;
  slot->trusted_until = lasts && !is_top ? Clock::time_point::max() : now + refresh_ - made->age;
  slot->kept_until = lasts ? Clock::time_point::max() : std::max(slot->trusted_until, now + (now - began) * 10);
  slot->weight = std::max(is_log ? slot->weight : 0, weight_of(*made));
  return {made, std::chrono::floor<std::chrono::milliseconds>(std::max(refresh_ - made->age, Clock::duration(0)))};
}

void ListingCache::expire() {
  const Lock lock(mutex_);
  expired_ = Clock::now();
}

void ListingCache::drop_surplus(bool of_tops, std::vector<std::shared_ptr<Slot>>& dropped) {
  const size_t most = of_tops ? 1024 : 32;
  // Whatever they weigh, a path may need all of a table and a part of it, or two tables.
  constexpr size_t kHeavyKept = 2;
  std::unordered_map<const TableLog*, Slot*> tops;
  for (const std::shared_ptr<Slot>& slot : slots_) {
    if (!of_tops && slot->is_top && slot->log() != nullptr) tops.emplace(slot->log(), slot.get());
  }
  const Clock::time_point now = Clock::now();
  size_t count = 0, heavy = 0, weight = 0;
  const auto is_kept = [&](const Slot& slot) {
    if (now > slot.kept_until) return false;
    if (!slot.is_top && slot.log() != nullptr) {
      const auto top = tops.find(slot.log());
      if (top == tops.end()) return false;
      top->second->weight = std::max(top->second->weight, slot.weight);
    }
    if (slot.weight > allowance_ / 8 && heavy++ < kHeavyKept) return true;
    if (count == most || weight + slot.weight > allowance_) return false;
    ++count;
    weight += slot.weight;
    return true;
  };
  std::erase_if(slots_, [&](const std::shared_ptr<Slot>& slot) REQUIRES(mutex_) {
    if (slot->is_top != of_tops || is_kept(*slot) || slot.use_count() > 1) return false;
    by_key_.erase(slot->key);
    dropped.push_back(slot);
    return true;
  });
}

void ListingCache::tidy() {
  std::vector<std::shared_ptr<Slot>> destroyed_after_the_lock;
  const Lock lock(mutex_);
  drop_surplus(/*of_tops=*/true, destroyed_after_the_lock);
  drop_surplus(/*of_tops=*/false, destroyed_after_the_lock);
}

void ListingCache::require_data(const IoContext& io, std::string_view name) {
  const auto has_own_data = [&](const Fresh& top) {
    return top.listing->snapshot->log || !part(io, top, any_file()).listing->snapshot->files.empty();
  };
  std::deque<Fresh> parents{root(io)};
  if (named_.catalog || has_own_data(parents.front())) return;
  std::unordered_set<std::string> seen;
  for (; !parents.empty(); parents.pop_front()) {
    const Listing& parent = *parents.front().listing;
    for (const io::FileInfo& folder : parent.others) {
      if (!seen.insert(folder.version).second) continue;
      try {
        if (has_own_data(parents.emplace_back(below(io, parent, folder)))) return;
      } catch (const Error& error) {
        log(LogLevel::kWarning, error.what());
      }
    }
  }
  refused("{}: holds no Parquet files", name);
}

}  // namespace parquetfs::table
