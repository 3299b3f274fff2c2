#include "core/exec/spill.h"

#include <cerrno>
#include <map>
#include <system_error>

#include "core/base/error.h"

namespace parquetfs::exec {

struct StepMemory::Shared {
  std::atomic<size_t> held = 0;
  Mutex mutex;
  std::map<const StepMemory*, std::function<void()>> offers GUARDED_BY(mutex);
};

StepMemory::StepMemory(Runtime& runtime) : runtime_(runtime), shared_(runtime.shared<Shared>()) {}

StepMemory::~StepMemory() {
  shared_.held -= held_;
  const Lock lock(shared_.mutex);
  shared_.offers.erase(this);
}

bool StepMemory::try_hold(size_t bytes) {
  const MemoryBudget& budget = runtime_.budget();
  const bool is_sure = bytes <= std::max(held_, budget.share(shares::kSmallStep));
  size_t all = shared_.held;
  do {
    if (!is_sure && all - held_ + bytes > budget.share(shares::kSteps)) {
      call_in_offers();
      return false;
    }
  } while (!shared_.held.compare_exchange_weak(all, all - held_ + bytes));
  held_ = bytes;
  return true;
}

void StepMemory::offer_back(std::function<void()> spill) {
  if (held_ <= runtime_.budget().share(shares::kSmallStep)) return;
  const Lock lock(shared_.mutex);
  shared_.offers[this] = std::move(spill);
}

void StepMemory::call_in_offers() {
  Lock lock(shared_.mutex);
  auto offers = std::exchange(shared_.offers, {});
  lock.unlock();
  for (auto& [owner, spill] : offers) runtime_.pool().submit(std::move(spill));
}

SpillFile::SpillFile(std::string folder, ReadTally* tally)
    : folder_(std::move(folder)), tally_(tally), file_(open_unnamed_file(folder_)) {
  if (!file_.is_open()) fail_to("create", errno);
}

SpillRange SpillFile::append(std::string_view block) {
  const uint64_t size = block.size();
  const uint64_t begin = size_.fetch_add(sizeof size + size);
  write_bytes(begin, {reinterpret_cast<const char*>(&size), sizeof size});
  write_bytes(begin + sizeof size, block);
  if (tally_ != nullptr) tally_->add_spilled(sizeof size + size);
  return {begin, begin + sizeof size + size};
}

Buffer SpillFile::take_block(SpillRange& range) const {
  uint64_t size = 0;
  read_bytes(range.begin, reinterpret_cast<char*>(&size), sizeof size);
  Buffer block(size);
  read_bytes(range.begin + sizeof size, block.data(), size);
  range.begin += sizeof size + size;
  return block;
}

SpillRange SpillFile::append_bytes(std::string_view bytes) {
  const uint64_t begin = size_.fetch_add(bytes.size());
  write_bytes(begin, bytes);
  if (tally_ != nullptr) tally_->add_spilled(bytes.size());
  return {begin, begin + bytes.size()};
}

void SpillFile::write_bytes(uint64_t offset, std::string_view bytes) const {
  if (!write_at(file_, offset, bytes)) fail_to("write", errno);
}

void SpillFile::read_bytes(uint64_t offset, char* to, size_t size) const {
  if (!read_at(file_, offset, {to, size})) fail_to("read", errno);
}

void SpillFile::fail_to(std::string_view action, int error) const {
  fail(Fault::kIo,
       "{}: cannot {} the temporary file for rows that do not fit --memory: {}; --temp-dir names its folder", folder_,
       action, std::generic_category().message(error));
}

}  // namespace parquetfs::exec
