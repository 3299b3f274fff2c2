#include "core/exec/sort/sorter.h"

#include <algorithm>

#include "core/base/heap.h"

namespace parquetfs::exec {
namespace {

/// Memory is asked for once for each piece of a block.
constexpr size_t kPieceSize = size_t{16} << 10;
constexpr size_t kLargestSlab = size_t{16} << 20;

std::shared_ptr<const Buffer> copy_of_key(std::string_view key) {
  auto copy = std::make_shared<Buffer>();
  copy->append(key);
  return copy;
}

template <typename Size>
uint64_t sum_over(std::span<const Record> records, Size size) {
  uint64_t sum = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    prefetch_ahead(records, i);
    sum += size(records[i]);
  }
  return sum;
}

}  // namespace

void Sorter::Tally::add(const Tally& other) {
  records += other.records;
  bytes += other.bytes;
  key_bytes += other.key_bytes;
}

Sorter::Sorter(IoContext io, size_t memory, std::string spill_folder)
    : io_(std::move(io)), memory_(memory), spill_folder_(std::move(spill_folder)) {}

Sorter::Sorter(const IoContext& io, StepMemory& memory, uint64_t limit)
    : Sorter(io, io.budget().share(shares::kSteps), temp_folder(io.options())) {
  step_memory_ = &memory;
  limit_ = limit;
  if (limit == 0) bound_ = copy_of_key({});
}

void Sorter::add(std::string_view block) {
  if (limit_ == 0) return;
  while (!block.empty()) {
    Tally piece;
    size_t largest = largest_record_;
    size_t longest = longest_key_;
    while (piece.bytes < std::min(block.size(), kPieceSize)) {
      const Record record(block.data() + piece.bytes);
      piece.add({1, record.bytes().size(), record.key().size()});
      largest = std::max(largest, record.bytes().size());
      longest = std::max(longest, record.key().size());
    }
    largest_record_ = largest;
    longest_key_ = longest;
    const size_t for_sorting = (held_.records + piece.records) * RadixSort::kBytesPerRecord;
    if (!may_hold(slab_bytes_ + slab_growth(piece.bytes) + for_sorting) && held_.records > 0) spill_held();
    hold(block.substr(0, piece.bytes), piece);
    block.remove_prefix(piece.bytes);
    if (held_.records / 2 >= limit_) trim_held();
  }
}

bool Sorter::may_hold(size_t bytes) {
  if (bytes > memory_) return false;
  return step_memory_ == nullptr || bytes <= step_memory_->held() || step_memory_->try_hold(bytes);
}

/// What holding `size` more bytes would add to the slabs.
size_t Sorter::slab_growth(size_t size) const {
  if (slabs_in_use_ > 0) {
    const Buffer& last = slabs_[slabs_in_use_ - 1].bytes;
    if (size <= last.capacity() - last.size()) return 0;
  }
  if (slabs_in_use_ < slabs_.size() && size <= slabs_[slabs_in_use_].bytes.capacity()) return 0;
  return std::max(size, std::min({slab_bytes_ / 2, memory_ / 16, kLargestSlab}));
}

void Sorter::hold(std::string_view piece, const Tally& tally) {
  if (const size_t growth = slab_growth(piece.size()); growth > 0) {
    // A spare slab that is too small makes way, or records of growing sizes would pile them up.
    if (slabs_in_use_ == slabs_.size()) slabs_.emplace_back();
    Buffer& bytes = slabs_[slabs_in_use_++].bytes;
    slab_bytes_ += growth - std::exchange(bytes, Buffer()).capacity();
    bytes.reserve(growth);
    advise_huge_pages(bytes.data(), growth);
  }
  const auto has_room = [&](const Buffer& bytes) { return piece.size() <= bytes.capacity() - bytes.size(); };
  if (slabs_in_use_ == 0 || !has_room(slabs_[slabs_in_use_ - 1].bytes)) ++slabs_in_use_;
  Slab& slab = slabs_[slabs_in_use_ - 1];
  slab.bytes.append(piece);
  slab.records += tally.records;
  held_.add(tally);
}

void Sorter::clear_held() {
  for (Slab& slab : slabs_) {
    slab.bytes.clear();
    slab.records = 0;
  }
  slabs_in_use_ = 0;
  held_ = {};
}

/// Leaves in `order_` the records that are kept.
void Sorter::sort_held() {
  constexpr size_t kFewRecords = size_t{1} << 15;
  order_.clear();
  order_.resize(held_.records);
  advise_huge_pages(order_.data(), order_.size() * sizeof(Record));
  std::vector<size_t> firsts{0};
  for (size_t slab = 0; slab < slabs_in_use_; ++slab) firsts.push_back(firsts.back() + slabs_[slab].records);
  const auto list = [&](size_t slab) {
    Record* to = order_.data() + firsts[slab];
    for_each_record(view_of(slabs_[slab].bytes), [&](Record record) { *to++ = record; });
  };
  if (held_.records <= kFewRecords) {
    for (size_t slab = 0; slab < slabs_in_use_; ++slab) list(slab);
  } else {
    parallel_for(io_, slabs_in_use_, list);
  }
  radix_sort_.sort(io_, order_, longest_key_);
  if (order_.size() < limit_ || limit_ == 0) return;
  order_.resize(limit_);
  const std::string_view last = order_[limit_ - 1].key();
  if (!bound_ || last < view_of(*bound_)) bound_ = copy_of_key(last);
}

/// Drops the records past the limit, unless the rest are too large to copy, and so are better spilled.
void Sorter::trim_held() {
  if (!may_hold(slab_bytes_ + held_.bytes / 2 + held_.records * RadixSort::kBytesPerRecord)) return spill_held();
  sort_held();
  Buffer kept;
  kept.reserve(sum_over(order_, [](Record record) { return record.bytes().size(); }));
  for (size_t i = 0; i < order_.size(); ++i) {
    prefetch_ahead(order_, i);
    append_padded(order_[i].bytes(), kept);
  }
  clear_held();
  add(view_of(kept));
}

void Sorter::spill_held() {
  if (!runs_) runs_.emplace(spill_folder_, io_.tally(), memory_, step_memory_ != nullptr);
  sort_held();
  runs_->add(io_, order_, held_.bytes / held_.records);
  clear_held();
}

void Sorter::finish(const TakeRecords& take) {
  const size_t wave_size = std::clamp<size_t>(memory_ / 16, size_t{32} << 10, size_t{8} << 20);
  if (!runs_) {
    sort_held();
    radix_sort_ = {};
    // The sizes of records are not looked at here, since each look would miss the cache.
    const size_t step = wave_size * held_.records / (held_.bytes + 1) + 1;
    for (size_t first = 0; first < order_.size(); first += step) {
      io_.check_stop();
      take(std::span(order_).subspan(first, std::min(step, order_.size() - first)));
    }
    return;
  }
  spill_last();
  // In half of the memory, since a row group is being written meanwhile.
  while (runs_->size() > runs_in(memory_ / 2)) merge_to_fewer_runs();
  RunMerger merger(*runs_->file(), runs_->start_of(0, runs_->size()));
  Buffer wave;
  wave.reserve(wave_size + largest_record_);
  for (uint64_t left = runs_->records_in(0, runs_->size()); left > 0; wave.clear(), order_.clear()) {
    io_.check_stop();
    for (; left > 0 && wave.size() < wave_size; --left) {
      order_.push_back(Record(wave.end()));
      append_padded(merger.next().bytes(), wave);
    }
    take(order_);
  }
}

SortedRecords Sorter::finish() {
  // Past this, readers would spend more on what they skip than one more merge takes.
  constexpr uint64_t kMostSkipped = uint64_t{3} << 20;
  SortedRecords sorted;
  if (!runs_) {
    sort_held();
    sorted.count = order_.size();
    sorted.value_bytes = sorted.count == held_.records
                             ? held_.bytes - held_.key_bytes - held_.records * Record::kHeaderSize
                             : sum_over(order_, [](Record record) { return record.values().size(); });
    for (Slab& slab : slabs_) sorted.slabs.push_back(std::move(slab.bytes));
    sorted.order = std::move(order_);
    radix_sort_ = {};
    step_memory_->try_hold(slab_bytes_ + sorted.order.capacity() * sizeof(Record));
    return sorted;
  }
  spill_last();
  const auto needs_merging = [&] {
    if (runs_->records_in(0, runs_->size()) > limit_) return true;
    if (runs_->size() == 1) return false;
    return runs_->size() > runs_in(held_memory() / io_.pool().width()) || runs_->bytes_to_skip() > kMostSkipped;
  };
  while (needs_merging()) merge_to_fewer_runs();
  sorted.count = runs_->records_in(0, runs_->size());
  sorted.value_bytes = runs_->value_bytes();
  sorted.runs = std::move(runs_);
  return sorted;
}

/// Spills what is held, and frees its memory for merging.
void Sorter::spill_last() {
  if (held_.records > 0) spill_held();
  slabs_.clear();
  slab_bytes_ = 0;
  order_ = {};
  radix_sort_ = {};
}

/// What it has been allowed so far.
size_t Sorter::held_memory() const { return step_memory_ != nullptr ? step_memory_->held() : memory_; }

/// How many runs can be merged at once.
size_t Sorter::runs_in(size_t memory) const {
  return std::max<size_t>(2, memory / std::max(RunMerger::kChunkSize, largest_record_));
}

void Sorter::merge_to_fewer_runs() {
  Runs merged(spill_folder_, io_.tally(), memory_, step_memory_ != nullptr);
  const size_t at_once = runs_in(held_memory() / 2);
  for (size_t first = 0; first < runs_->size(); first += at_once) {
    const size_t end = std::min(runs_->size(), first + at_once);
    RunMerger merger(*runs_->file(), runs_->start_of(first, end));
    merged.add(io_, merger, std::min(limit_, runs_->records_in(first, end)));
  }
  runs_ = std::move(merged);
}

}  // namespace parquetfs::exec
