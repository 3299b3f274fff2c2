#include "views/stream/kept_results.h"

#include <algorithm>

namespace parquetfs::views {
namespace {

constexpr size_t kMostKept = 8;
constexpr Share kUseThatKeepsResults{8};

}  // namespace

std::shared_ptr<const Producer> KeptResults::make(const IoContext& io, const ProducerFactory& factory) {
  while (bytes_in_arrays() > io.budget().share(kUseThatKeepsResults) && drop_oldest()) continue;
  ReadTally tally(/*counts_reads=*/false);
  std::shared_ptr<const Producer> producer = factory(io.counting_in(&tally));
  const Lock lock(mutex_);
  std::erase_if(made_, [](const Made& made) { return made.producer.expired(); });
  made_.push_back({producer, tally.spilled() > 0});
  return producer;
}

void KeptResults::keep(const std::shared_ptr<const Producer>& producer) { settle(producer, true); }

void KeptResults::after_reading(const std::shared_ptr<const Producer>& producer) { settle(producer, false); }

void KeptResults::settle(const std::shared_ptr<const Producer>& producer, bool keeps_spilled) {
  std::shared_ptr<const Producer> destroyed_after_the_lock;
  const Lock lock(mutex_);
  const auto made = std::ranges::find_if(made_, [&](const Made& one) {
    return producer && !one.producer.owner_before(producer) && !producer.owner_before(one.producer);
  });
  if (made == made_.end()) return;
  std::erase_if(kept_, [&](const Kept& kept) { return kept.producer == producer; });
  if (keeps_spilled || !made->has_spilled) kept_.push_back({producer, Clock::now()});
  if (kept_.size() <= kMostKept) return;
  destroyed_after_the_lock = std::move(kept_.front().producer);
  kept_.pop_front();
}

bool KeptResults::drop_oldest(Clock::time_point unused_since) {
  std::shared_ptr<const Producer> destroyed_after_the_lock;
  const Lock lock(mutex_);
  if (kept_.empty() || kept_.front().last_use > unused_since) return false;
  destroyed_after_the_lock = std::move(kept_.front().producer);
  kept_.pop_front();
  return true;
}

void KeptResults::drop_unused_since(Clock::time_point time) {
  while (drop_oldest(time)) continue;
}

ProducerFactory keeping_result(ProducerFactory factory) {
  return [factory = std::move(factory)](const IoContext& io) {
    return io.runtime().shared<KeptResults>().make(io, factory);
  };
}

}  // namespace parquetfs::views
