#include "core/exec/sort/sort.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/base/mutex.h"
#include "core/exec/sort/row_packer.h"
#include "core/exec/sort/sorter.h"

namespace parquetfs::exec {
namespace {

/// Where a result's records are. Whoever reads them shares it.
struct RecordStore {
  explicit RecordStore(Runtime& runtime) : memory(runtime) {}

  /// Notes where each segment starts in the runs, whose fences are not needed after that.
  void keep_runs(const IoContext& io, const Runs& runs, uint64_t segment_rows) {
    file = runs.file();
    starts = runs.starts_every(io, segment_rows);
    memory.try_hold(starts.size() * (sizeof(MergeStart) + runs.size() * sizeof(SpillRange)));
  }

  StepMemory memory;
  std::vector<Buffer> slabs;
  Array<Record> order;
  std::shared_ptr<const SpillFile> file;  ///< Null if they are in memory.
  std::vector<MergeStart> starts;
};

/// Turning to a column costs as much as many of its values, so batches and segments grow with very many columns.
constexpr size_t kLeastColumnBytes = 128;

/// Cuts batches by the sizes of values alone, and so alike wherever the records are.
class SortedReader final : public BatchReader {
 public:
  SortedReader(IoContext io, std::span<const Field> fields, std::shared_ptr<const RecordStore> store, size_t segment,
               uint64_t first, uint64_t count)
      : io_(std::move(io)), fields_(fields), store_(std::move(store)), next_(first), end_(first + count) {
    if (store_->file) merger_.emplace(*store_->file, store_->starts[segment]);
  }

  const Batch* next() override {
    if (next_ == end_) return nullptr;
    io_.check_stop();
    // Values are copied together even from memory, so that all later passes over them find them in the cache.
    values_.clear();
    starts_.clear();
    const uint64_t end = std::min(end_, next_ + kBatchRows);
    const size_t most_bytes = std::max(kBatchBytes, fields_.size() * kLeastColumnBytes);
    for (; next_ < end && values_.size() < most_bytes; ++next_) {
      starts_.push_back(values_.size());
      append_padded((merger_ ? merger_->next() : held_record()).values(), values_);
    }
    unpack_rows(fields_, values_.data(), starts_, batch_);
    return &batch_;
  }

 private:
  static constexpr uint64_t kBatchRows = 2048;
  static constexpr size_t kBatchBytes = size_t{256} << 10;

  Record held_record() const {
    prefetch_ahead(store_->order, next_);
    return store_->order[next_];
  }

  const IoContext io_;
  const std::span<const Field> fields_;
  const std::shared_ptr<const RecordStore> store_;
  uint64_t next_;
  const uint64_t end_;
  std::optional<RunMerger> merger_;
  Buffer values_;
  Array<size_t> starts_;
  Batch batch_;
};

/// All segments but the last have the same number of rows.
class SortedRows final : public Rows {
 public:
  SortedRows(const IoContext& io, std::span<const Field> fields, SortedRecords sorted,
             const std::shared_ptr<RecordStore>& store)
      : fields_(fields.begin(), fields.end()),
        rows_(sorted.count),
        row_bytes_(1 + fields.size() + sorted.value_bytes / std::max<uint64_t>(rows_, 1)),
        // Enough segments to share a small result among threads.
        segment_rows_(std::max(std::clamp(rows_ * row_bytes_ / 16, kSmallestSegment, kLargestSegment),
                               4 * fields.size() * kLeastColumnBytes) /
                          row_bytes_ +
                      1),
        store_(store) {
    store->slabs = std::move(sorted.slabs);
    store->order = std::move(sorted.order);
    if (sorted.runs) store->keep_runs(io, *sorted.runs, segment_rows_);
  }

  std::span<const Field> fields() const override { return fields_; }
  size_t segment_count() const override { return (rows_ + segment_rows_ - 1) / segment_rows_; }
  std::optional<uint64_t> known_rows(size_t segment) const override { return rows_in(segment); }

  std::unique_ptr<BatchReader> open(size_t segment, const IoContext& io) const override {
    return std::make_unique<SortedReader>(io, fields_, store(), segment, segment * segment_rows_, rows_in(segment));
  }

  std::vector<uint64_t> segment_weights(const IoContext& /*io*/) const override {
    std::vector<uint64_t> weights(segment_count());
    for (size_t segment = 0; segment < weights.size(); ++segment) weights[segment] = rows_in(segment) * row_bytes_;
    return weights;
  }

  /// Moves the records from memory to disk. Readers that are under way keep the memory until they end.
  void spill(const IoContext& io) {
    const std::shared_ptr<const RecordStore> held = store();
    Runs runs(temp_folder(io.options()), nullptr, held->memory.held(), /*has_fences=*/true);
    runs.add(io, held->order, held->memory.held() / rows_ + 1);
    const auto spilled = std::make_shared<RecordStore>(io.runtime());
    spilled->keep_runs(io, runs, segment_rows_);
    const Lock lock(mutex_);
    store_ = spilled;
  }

 private:
  static constexpr uint64_t kSmallestSegment = uint64_t{128} << 10;
  static constexpr uint64_t kLargestSegment = uint64_t{2} << 20;

  uint64_t rows_in(size_t segment) const { return std::min(segment_rows_, rows_ - segment * segment_rows_); }

  std::shared_ptr<const RecordStore> store() const {
    const Lock lock(mutex_);
    return store_;
  }

  const std::vector<Field> fields_;
  const uint64_t rows_;
  const uint64_t row_bytes_;
  const uint64_t segment_rows_;
  mutable Mutex mutex_;
  std::shared_ptr<const RecordStore> store_ GUARDED_BY(mutex_);
};

/// Whether the input is so small that waking other threads would cost more than it saves.
bool is_known_to_be_small(const Rows& input) {
  constexpr uint64_t kFewRows = 8192;
  uint64_t rows = 0;
  for (size_t segment = 0; segment < input.segment_count() && rows < kFewRows; ++segment) {
    rows += input.known_rows(segment).value_or(kFewRows);
  }
  return rows < kFewRows;
}

/// Packs segments into records in parallel, and gives them to a sorter in order, which keeps ties in theirs.
class SorterFeed {
 public:
  SorterFeed(const IoContext& io, std::span<const SortKey> keys, size_t width, uint64_t limit, Sorter& sorter)
      : io_(io), keys_(keys), width_(width), limit_(limit), sorter_(sorter) {}

  void feed(const Rows& input) {
    constexpr size_t kUsualBlock = size_t{4} << 20;
    const size_t share = io_.budget().share(shares::kPackedRecords);
    const size_t window =
        is_known_to_be_small(input) ? 1 : std::clamp<size_t>(share / kUsualBlock, 2, io_.pool().width() + 1);
    block_size_ = std::max<size_t>(share / window, 1);
    run_ordered(io_.pool(), input.segment_count(), window, [&](size_t segment) -> Delivery {
      const auto turn = io_.take_turn();
      const auto part = std::make_shared<Part>(Part{input.open(segment, io_), {keys_, width_, limit_}});
      fill(*part);
      return [this, part] {
        deliver(*part);
        return true;
      };
    });
  }

 private:
  /// A segment under way.
  struct Part {
    std::unique_ptr<BatchReader> reader;  ///< Null at its end.
    RowPacker packer;
    Buffer block;
  };

  /// Until the block is full or the segment ends.
  void fill(Part& part) {
    const auto turn = io_.take_turn();
    part.block.clear();
    part.block.reserve(last_block_size_ + last_block_size_ / 8);
    while (part.block.size() < block_size_) {
      io_.check_stop();
      if (part.packer.is_done()) {
        const Batch* batch = part.reader->next();
        if (batch == nullptr) return part.reader.reset();
        part.packer.start(*batch, bound());
      }
      part.packer.pack(part.block, block_size_);
    }
  }

  void deliver(Part& part) {
    for (;; fill(part)) {
      last_block_size_ = std::min(part.block.size(), block_size_);
      sorter_.add(view_of(part.block));
      const Lock lock(mutex_);
      bound_ = sorter_.bound();
      if (!part.reader) return;
    }
  }

  std::shared_ptr<const Buffer> bound() {
    const Lock lock(mutex_);
    return bound_;
  }

  const IoContext& io_;
  const std::span<const SortKey> keys_;
  const size_t width_;
  const uint64_t limit_;
  Sorter& sorter_;
  size_t block_size_ = 0;
  std::atomic<size_t> last_block_size_ = 0;
  Mutex mutex_;
  /// It comes from rows before all that are still to be packed, so those lose a tie with it.
  std::shared_ptr<const Buffer> bound_ GUARDED_BY(mutex_);
};

}  // namespace

RowsPtr sort_rows(const IoContext& io, const Rows& input, std::span<const SortKey> keys, size_t width, uint64_t limit) {
  // Rows without columns are all alike.
  if (width == 0) keys = {};
  const auto store = std::make_shared<RecordStore>(io.runtime());
  Sorter sorter(io, store->memory, limit);
  SorterFeed(io, keys, width, limit, sorter).feed(input);
  const auto rows = std::make_shared<SortedRows>(io, input.fields().first(width), sorter.finish(), store);
  if (store->order.empty()) return rows;
  store->memory.offer_back([&runtime = io.runtime(), weak = std::weak_ptr(rows)] {
    try {
      if (const auto alive = weak.lock()) alive->spill(IoContext(runtime));
    } catch (const std::exception& failure) {
      log(LogLevel::kWarning, fmt::format("sorted rows stay in memory: {}", failure.what()));
    }
  });
  return rows;
}

RowsPtr store_rows(const IoContext& io, const Rows& input) { return sort_rows(io, input, {}, input.fields().size()); }

}  // namespace parquetfs::exec
