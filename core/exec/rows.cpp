#include "core/exec/rows.h"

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

class FilledRows final : public Rows {
 public:
  using Open = std::function<FillNext(size_t segment, const IoContext&)>;

  FilledRows(std::vector<Field> fields, size_t segments, Open open)
      : fields_(std::move(fields)), segments_(segments), open_(std::move(open)) {}

  std::span<const Field> fields() const override { return fields_; }
  size_t segment_count() const override { return segments_; }
  std::unique_ptr<BatchReader> open(size_t segment, const IoContext& io) const override {
    return std::make_unique<FillingReader>(fields_, open_(segment, io));
  }

 private:
  std::vector<Field> fields_;
  size_t segments_;
  Open open_;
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

RowsPtr generate(std::vector<Field> fields, size_t segments,
                 std::function<void(const IoContext& io, size_t segment, Batch& out)> fill) {
  auto open = [fill = std::move(fill)](size_t segment, const IoContext& io) {
    return [&fill, segment, io, is_done = false](Batch& out) mutable {
      if (!std::exchange(is_done, true)) fill(io, segment, out);
    };
  };
  return std::make_shared<FilledRows>(std::move(fields), segments, std::move(open));
}

RowsPtr transform(RowsPtr input, std::vector<Field> fields, std::function<void(const Batch& in, Batch& out)> fill) {
  const size_t segments = input->segment_count();
  auto open = [input = std::move(input), fill = std::move(fill)](size_t segment, const IoContext& io) {
    return [&fill, reader = std::shared_ptr(input->open(segment, io))](Batch& out) {
      if (const Batch* in = reader->next()) fill(*in, out);
    };
  };
  return std::make_shared<FilledRows>(std::move(fields), segments, std::move(open));
}

}  // namespace parquetfs::exec
