#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/base/budget.h"
#include "core/base/cache.h"
#include "core/base/parallel.h"
#include "core/base/turn_queue.h"

namespace parquetfs::inline base {

/// How to read old dates and timestamps in a file that does not say which calendar its writer used.
enum class Calendar { kAuto, kLegacy, kCorrected, kException };

/// How to reach S3. What is empty comes from the environment or from `~/.aws`.
struct S3Options {
  std::string endpoint_url, region, profile;
  bool signing = true;
  bool instance_credentials = false;  ///< Whether the instance metadata service may be asked.
  bool requester_pays = false;
};

/// How to reach any server.
struct RemoteOptions {
  std::chrono::milliseconds timeout = std::chrono::seconds(60);  ///< For an answer.
  std::string token_command;  ///< Prints a bearer token for the service that the sources name, and for no other.
  std::string warehouse;      ///< Of an Iceberg REST catalog.
  std::string sigv4_service;  ///< The name to sign that catalog's requests for. Empty: they are not signed.
  std::string cache_dir;      ///< Absolute. Empty: no disk cache.
  uint64_t cache_size = uint64_t{10} << 30;
};

/// Where the keys of encrypted Parquet files come from.
struct DecryptionOptions {
  std::string keys_file;  ///< Absolute.
  std::string key_command;
  std::optional<std::string> aad_prefix;
};

/// What the options that every reading command shares have asked for.
struct ReadOptions {
  size_t threads = 0;  ///< 0: the cores that this process may use.
  size_t memory = size_t{512} << 20;
  bool skipping = true;
  bool binary_as_string = false;
  bool ignore_corrupt_files = false;
  std::string schema;  ///< DDL. Empty: the files' own.
  bool field_ids = false;
  Calendar calendar = Calendar::kAuto;
  std::optional<std::chrono::milliseconds> refresh;  ///< Unset: the default for the kind of store.
  std::string temp_dir;                              ///< Empty: the system's.
  std::vector<std::string> with;                     ///< Side tables: each is NAME=FILE or a folder.
  S3Options s3;
  RemoteOptions remote;
  DecryptionOptions decryption;
};

/// All that the threads of one mount or command share. Outlives everything that is given it. Safe from any thread.
class Runtime {
 public:
  explicit Runtime(const ReadOptions& options = {});

  const ReadOptions& options() const { return options_; }
  MemoryBudget& budget() { return budget_; }
  CacheSet& caches() { return *caches_; }
  ThreadPool& pool() { return pool_; }
  TurnQueue& turns() { return turns_; }

  /// The run's one T, made on first use, from the CacheSet if it takes one. So a room above keeps state here without
  /// this room knowing its type.
  template <typename T>
  T& shared() {
    static const size_t slot = new_slot();
    void* known = slots_.at(slot).load(std::memory_order_acquire);
    if (known != nullptr) return *static_cast<T*>(known);
    if constexpr (std::is_constructible_v<T, CacheSet&>) {
      return *static_cast<T*>(fill_slot(slot, [this] { return std::make_shared<T>(*caches_); }));
    } else {
      return *static_cast<T*>(fill_slot(slot, [] { return std::make_shared<T>(); }));
    }
  }

  template <typename V, typename K = std::string>
  Cache<K, V>& cache() {
    return shared<Cache<K, V>>();
  }

 private:
  static size_t new_slot();
  void* fill_slot(size_t slot, const std::function<std::shared_ptr<void>()>& make);

  ReadOptions options_;
  MemoryBudget budget_;
  const std::shared_ptr<CacheSet> caches_;
  std::array<std::atomic<void*>, 64> slots_{};
  Mutex mutex_;
  std::vector<std::shared_ptr<void>> owned_ GUARDED_BY(mutex_);
  TurnQueue turns_;
  ThreadPool pool_;  ///< Last, so that its jobs end before the rest goes.
};

/// What some work has read from stores, and what it has spilled. Safe from any thread.
class ReadTally {
 public:
  /// Counting each footer once takes memory for every file, which a tally that is only asked for spilled() can spare.
  explicit ReadTally(bool counts_reads) : counts_reads_(counts_reads) {}
  ReadTally() = default;

  void add(uint64_t bytes, uint64_t requests = 1) {
    bytes_.fetch_add(bytes, std::memory_order_relaxed);
    requests_.fetch_add(requests, std::memory_order_relaxed);
  }
  /// For what a cache keeps of a file: it counts the first time, whether or not it was cached.
  void add_once(const std::string& path, uint64_t bytes, uint64_t requests);

  void add_spilled(uint64_t bytes) { spilled_.fetch_add(bytes, std::memory_order_relaxed); }

  bool counts_reads() const { return counts_reads_; }
  uint64_t spilled() const { return spilled_; }
  uint64_t bytes() const { return bytes_; }
  uint64_t requests() const { return requests_; }

 private:
  const bool counts_reads_ = true;
  std::atomic<uint64_t> bytes_ = 0, requests_ = 0, spilled_ = 0;
  Mutex mutex_;
  std::unordered_set<std::string> counted_ GUARDED_BY(mutex_);
};

/// On whose behalf work is done. It goes down to every call of a store, so that a reader who leaves stops all of it.
/// Cheap to copy. An object that outlives one request must not keep that request's context.
class IoContext {
 public:
  explicit IoContext(Runtime& runtime, std::stop_token stop = {}, ReadTally* tally = nullptr)
      : runtime_(&runtime), stop_(std::move(stop)), tally_(tally) {}

  Runtime& runtime() const { return *runtime_; }
  const ReadOptions& options() const { return runtime_->options(); }
  MemoryBudget& budget() const { return runtime_->budget(); }
  ThreadPool& pool() const { return runtime_->pool(); }

  const std::stop_token& stop() const { return stop_; }
  void check_stop() const { base::check_stop(stop_); }
  /// To be held while decoding one segment or the like. See TurnQueue.
  [[nodiscard]] TurnQueue::Turn take_turn(TurnQueue::Work work = TurnQueue::Work::kRest) const {
    return {runtime_->turns(), stop_, work};
  }

  /// Null unless somebody counts.
  ReadTally* tally() const { return tally_; }
  bool counts_reads() const { return tally_ != nullptr && tally_->counts_reads(); }
  IoContext counting_in(ReadTally* tally) const { return IoContext(*runtime_, stop_, tally); }

  /// Cache::get_or_load() on the run's cache of V.
  template <typename V, typename Load>
  std::shared_ptr<const V> cached(const std::string& key, const Load& load) const {
    return runtime_->cache<V>().get_or_load(key, stop_, load);
  }

 private:
  Runtime* runtime_;
  std::stop_token stop_;
  ReadTally* tally_;
};

/// parallel_for() on the context's pool, which starts no further index after a stop.
void parallel_for(const IoContext& io, size_t count, const std::function<void(size_t)>& work);

}  // namespace parquetfs::inline base
