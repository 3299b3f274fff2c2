#include "core/exec/rows.h"

#include <atomic>
#include <numeric>
#include <utility>

namespace parquetfs::exec {
namespace {

/// Fills a batch of empty columns with a segment's next rows, and leaves it empty at the end.
using FillNext = std::function<void(Batch&)>;

class FillingReader final : public BatchReader {
 public:
  FillingReader(std::span<const Field> fields, FillNext fill) : fields_(fields), fill_(std::move(fill)) {}

  const Batch* next() override {
    batch_.columns.resize(fields_.size());
    for (size_t i = 0; i < fields_.size(); ++i) batch_.columns[i].reset(fields_[i].type);
    fill_(batch_);
    batch_.rows = batch_.columns.front().size;
    return batch_.rows > 0 ? &batch_ : nullptr;
  }

 private:
  std::span<const Field> fields_;
  FillNext fill_;
  Batch batch_;
};

class MadeRows final : public Rows {
 public:
  MadeRows(std::vector<Field> fields, size_t segments, OpenSegment open)
      : fields_(std::move(fields)), segments_(segments), open_(std::move(open)) {}

  std::span<const Field> fields() const override { return fields_; }
  size_t segment_count() const override { return segments_; }
  std::unique_ptr<BatchReader> open(size_t segment, const IoContext& io) const override { return open_(segment, io); }

 private:
  std::vector<Field> fields_;
  size_t segments_;
  OpenSegment open_;
};

/// Copies the text that the column only points to. Returns the bytes that it then holds.
size_t keep_text(Column& column) {
  size_t bytes = column.values.size() + sizeof(uint32_t) * (column.indices.size() + column.offsets.size());
  for (Column& child : column.children) bytes += keep_text(child);
  if (column.dictionary || column.type->storage() != Storage::kBytes) return bytes;
  for (std::string_view& text : std::span(column.data<std::string_view>(), column.size)) {
    text = column.arena.copy(text);
    bytes += text.size();
  }
  return bytes;
}

/// What was decoded of a segment before its turn came.
class EarlyBatches {
 public:
  explicit EarlyBatches(std::unique_ptr<BatchReader> reader) : reader_(std::move(reader)) {}

  /// Returns false at the end of the segment.
  bool read_one() {
    const Batch* batch = reader_->next();
    if (batch == nullptr) {
      reader_.reset();
      return false;
    }
    std::vector<uint32_t> all(batch->rows);
    std::iota(all.begin(), all.end(), 0);
    Batch& copy = batches_.emplace_back(Batch{batch->rows, {}, batch->density});
    for (const Column& column : batch->columns) {
      take(column, all, copy.columns.emplace_back());
      bytes_ += keep_text(copy.columns.back());
    }
    return true;
  }

  size_t bytes() const { return bytes_; }

  void deliver(const TakeBatch& take_batch) {
    for (Batch& batch : batches_) take_batch(std::exchange(batch, {}));
    if (!reader_) return;
    while (const Batch* batch = reader_->next()) take_batch(*batch);
  }

 private:
  std::unique_ptr<BatchReader> reader_;
  std::vector<Batch> batches_;
  size_t bytes_ = 0;
};

}  // namespace

std::vector<uint64_t> Rows::segment_weights(const IoContext& io) const {
  std::vector<uint64_t> weights(segment_count());
  parallel_for(io, weights.size(), [&](size_t segment) {
    const std::unique_ptr<BatchReader> reader = open(segment, io);
    while (const Batch* batch = reader->next()) weights[segment] += batch->rows * fields().size() * sizeof(Int128);
  });
  return weights;
}

void read_in_order(const IoContext& io, const Rows& rows, const TakeBatch& take, const TakeProgress& progress) {
  const size_t window = io.pool().width() + 1;
  const size_t share = io.budget().share(shares::kBatchesAhead) / window;
  std::atomic<size_t> done = 0;
  if (progress) progress(0);
  run_ordered(io.pool(), rows.segment_count(), window, [&](size_t segment) -> Delivery {
    const auto early = std::make_shared<EarlyBatches>(rows.open(segment, io));
    for (bool more = true; more && done < segment && early->bytes() < share;) more = early->read_one();
    return [&, early] {
      early->deliver(take);
      ++done;
      if (progress) progress(static_cast<double>(done) / static_cast<double>(rows.segment_count()));
      return true;
    };
  });
}

RowsPtr make_rows(std::vector<Field> fields, size_t segments, OpenSegment open) {
  return std::make_shared<MadeRows>(std::move(fields), segments, std::move(open));
}

RowsPtr generate(const std::vector<Field>& fields, size_t segments,
                 std::function<void(const IoContext& io, size_t segment, Batch& out)> fill) {
  return make_rows(fields, segments, [fields, fill = std::move(fill)](size_t segment, const IoContext& io) {
    return std::make_unique<FillingReader>(fields, [&fill, segment, io, is_done = false](Batch& out) mutable {
      if (!std::exchange(is_done, true)) fill(io, segment, out);
    });
  });
}

RowsPtr transform(const RowsPtr& input, const std::vector<Field>& fields,
                  std::function<void(const Batch& in, Batch& out)> fill) {
  return make_rows(fields, input->segment_count(),
                   [input, fields, fill = std::move(fill)](size_t segment, const IoContext& io) {
                     return std::make_unique<FillingReader>(
                         fields, [&fill, reader = std::shared_ptr(input->open(segment, io))](Batch& out) {
                           if (const Batch* in = reader->next()) fill(*in, out);
                         });
                   });
}

}  // namespace parquetfs::exec
