#include "core/base/runtime.h"

#include "core/base/cores.h"

namespace parquetfs::inline base {

namespace {

ReadOptions with_threads(ReadOptions options) {
  if (options.threads == 0) options.threads = usable_cores();
  return options;
}

/// A core idles while a turn passes from one thread to the next. So unless `--threads` sets a limit, one is to spare.
size_t turn_count(size_t asked, size_t threads) { return asked == 0 ? threads + 1 : threads; }

}  // namespace

Runtime::Runtime(const ReadOptions& options)
    : options_(with_threads(options)),
      budget_(options_.memory),
      caches_(std::make_shared<CacheSet>(budget_)),
      turns_(turn_count(options.threads, options_.threads)),
      pool_(options_.threads) {
  budget_.add_reclaimer(caches_);
}

size_t Runtime::new_slot() {
  static std::atomic<size_t> types = 0;
  return types++;
}

void* Runtime::fill_slot(size_t slot, const std::function<std::shared_ptr<void>()>& make) {
  const Lock lock(mutex_);
  if (slots_[slot] == nullptr) slots_[slot] = owned_.emplace_back(make()).get();
  return slots_[slot];
}

void ReadTally::add_once(const std::string& path, uint64_t bytes, uint64_t requests) {
  // A hash fits inside a string, where each of a million paths would take a block of its own.
  const size_t hash = std::hash<std::string>()(path);
  const Lock lock(mutex_);
  if (counted_.emplace(reinterpret_cast<const char*>(&hash), sizeof(hash)).second) add(bytes, requests);
}

void parallel_for(const IoContext& io, size_t count, const std::function<void(size_t)>& work) {
  parallel_for(io.pool(), count, [&](size_t i) {
    io.check_stop();
    work(i);
  });
}

}  // namespace parquetfs::inline base
