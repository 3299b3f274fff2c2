#include "views/output/text_view.h"

#include <algorithm>
#include <utility>

#include "core/base/parallel.h"
#include "core/scan/scan.h"

namespace parquetfs::views {
namespace {

class RowsWriter final : public SegmentWriter {
 public:
  /// `batches` is null for a segment without rows.
  RowsWriter(std::string_view header, std::unique_ptr<exec::BatchReader> batches, TextFormat format,
             std::span<const std::string> labels)
      : header_(header), batches_(std::move(batches)), printer_(format, labels) {}

  bool write(Buffer& out, size_t limit) override {
    out.append(std::exchange(header_, {}));
    do {
      if (batch_ == nullptr || row_ == batch_->rows) {
        batch_ = batches_ ? batches_->next() : nullptr;
        row_ = 0;
        if (batch_ == nullptr) return false;
      }
      row_ = printer_.print(*batch_, row_, out, limit);
    } while (out.size() < limit);
    return true;
  }

  uint64_t measure() {
    uint64_t size = header_.size();
    if (!batches_) return size;
    while (const Batch* batch = batches_->next()) size += printer_.measure(*batch);
    return size;
  }

 private:
  std::string_view header_;
  std::unique_ptr<exec::BatchReader> batches_;
  RowPrinter printer_;
  const Batch* batch_ = nullptr;
  size_t row_ = 0;
};

class RowsProducer final : public Producer {
 public:
  RowsProducer(const IoContext& io, TableQuery bound, TextFormat format)
      : scan_(io, std::move(bound.snapshot), std::move(bound.query)), format_(format) {
    for (const scan::ColumnRef& column : scan_.query().columns) labels_.push_back(column.label);
    header_ = header_text(format, labels_);
  }

  size_t segment_count() const override { return std::max<size_t>(scan_.segment_count(), 1); }
  std::unique_ptr<SegmentWriter> open(size_t segment, const IoContext& io) const override {
    return writer(segment, io);
  }
  uint64_t measure(size_t segment, const IoContext& io) const override { return writer(segment, io)->measure(); }

 private:
  std::unique_ptr<RowsWriter> writer(size_t segment, const IoContext& io) const {
    return std::make_unique<RowsWriter>(segment == 0 ? std::string_view(header_) : std::string_view(),
                                        segment < scan_.segment_count() ? scan_.open(segment, io) : nullptr, format_,
                                        labels_);
  }

  scan::Scan scan_;
  TextFormat format_;
  std::vector<std::string> labels_;
  std::string header_;
};

}  // namespace

std::shared_ptr<const Producer> rows_producer(const IoContext& io, TableQuery bound, TextFormat format) {
  return std::make_shared<const RowsProducer>(io, std::move(bound), format);
}

}  // namespace parquetfs::views
