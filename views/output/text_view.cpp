#include <algorithm>
#include <optional>
#include <utility>

#include "views/output/formats.h"

namespace parquetfs::views {
namespace {

class RowsWriter final : public SegmentWriter {
 public:
  /// `batches` is null for a segment without rows.
  RowsWriter(std::string_view header, std::unique_ptr<exec::BatchReader> batches, TextFormat format,
             std::span<const std::string> labels, const NullText& null_text)
      : header_(header), batches_(std::move(batches)), format_(format), labels_(labels), null_text_(null_text) {}

  bool write(Buffer& out, size_t limit) override {
    out.append(std::exchange(header_, {}));
    do {
      if (batch_ == nullptr || row_ == batch_->rows) {
        batch_ = batches_ ? batches_->next() : nullptr;
        row_ = 0;
        if (batch_ == nullptr) return false;
      }
      row_ = printer().print(*batch_, row_, out, limit);
    } while (out.size() < limit);
    return true;
  }

  uint64_t measure() {
    uint64_t size = header_.size();
    if (!batches_) return size;
    while (const Batch* batch = batches_->next()) size += printer().measure(*batch);
    return size;
  }

 private:
  /// Made late, since it is large for wide rows, and a writer may be opened long before its turn.
  RowPrinter& printer() { return printer_ ? *printer_ : printer_.emplace(format_, labels_, null_text_); }

  std::string_view header_;
  std::unique_ptr<exec::BatchReader> batches_;
  TextFormat format_;
  std::span<const std::string> labels_;
  const NullText& null_text_;
  std::optional<RowPrinter> printer_;
  const Batch* batch_ = nullptr;
  size_t row_ = 0;
};

class RowsProducer final : public Producer {
 public:
  RowsProducer(exec::RowsPtr rows, TextFormat format, NullText null_text)
      : rows_(std::move(rows)), format_(format), null_text_(std::move(null_text)) {
    check_null_text(format, null_text_);
    for (const Field& field : rows_->fields()) labels_.push_back(field.name);
    header_ = header_text(format, labels_, null_text_);
  }

  size_t segment_count() const override { return std::max<size_t>(rows_->segment_count(), 1); }
  std::unique_ptr<SegmentWriter> open(size_t segment, const IoContext& io) const override {
    return writer(segment, io);
  }
  uint64_t measure(size_t segment, const IoContext& io) const override { return writer(segment, io)->measure(); }

 private:
  std::unique_ptr<RowsWriter> writer(size_t segment, const IoContext& io) const {
    return std::make_unique<RowsWriter>(segment == 0 ? std::string_view(header_) : std::string_view(),
                                        segment < rows_->segment_count() ? rows_->open(segment, io) : nullptr, format_,
                                        labels_, null_text_);
  }

  exec::RowsPtr rows_;
  TextFormat format_;
  NullText null_text_;
  std::vector<std::string> labels_;
  std::string header_;
};

}  // namespace

std::shared_ptr<const Producer> text_view(exec::RowsPtr rows, TextFormat format, NullText null_text) {
  return std::make_shared<const RowsProducer>(std::move(rows), format, std::move(null_text));
}

}  // namespace parquetfs::views
