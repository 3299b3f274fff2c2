#include "views/stream/producer.h"

#include "core/base/parallel.h"

namespace parquetfs::views {
namespace {

class FixedTextWriter final : public SegmentWriter {
 public:
  explicit FixedTextWriter(std::string_view text) : rest_(text) {}

  bool write(Buffer& out, size_t limit) override {
    const std::string_view part = rest_.substr(0, limit > out.size() ? limit - out.size() : 1);
    out.append(part);
    rest_.remove_prefix(part.size());
    return !rest_.empty();
  }

 private:
  std::string_view rest_;
};

class FixedTextProducer final : public Producer {
 public:
  FixedTextProducer(std::string text, bool is_repeatable) : text_(std::move(text)), is_repeatable_(is_repeatable) {}

  size_t segment_count() const override { return 1; }
  std::unique_ptr<SegmentWriter> open(size_t /*segment*/, const IoContext& /*io*/) const override {
    return std::make_unique<FixedTextWriter>(text_);
  }
  uint64_t measure(size_t /*segment*/, const IoContext& /*io*/) const override { return text_.size(); }
  bool can_be_made_again() const override { return is_repeatable_; }

 private:
  std::string text_;
  bool is_repeatable_;
};

}  // namespace

uint64_t Producer::measure(size_t segment, const IoContext& io) const {
  constexpr size_t kStep = size_t{256} << 10;
  const auto writer = open(segment, io);
  Buffer scratch;
  uint64_t length = 0;
  for (bool more = true; more; scratch.clear()) {
    io.check_stop();
    more = writer->write(scratch, kStep);
    length += scratch.size();
  }
  return length;
}

std::shared_ptr<const Producer> text_producer(std::string text) {
  return std::make_shared<FixedTextProducer>(std::move(text), true);
}

std::shared_ptr<const Producer> unrepeatable_text_producer(std::string text) {
  return std::make_shared<FixedTextProducer>(std::move(text), false);
}

}  // namespace parquetfs::views
