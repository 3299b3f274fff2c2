#include "tests/views/stream/fake_view.h"

#include <future>
#include <random>

namespace parquetfs::views {
namespace {

/// Repeats with a prime period, so that no wrong offset that a fault is likely to give has the right bytes.
std::string_view pattern_from(uint64_t offset) {
  static const std::string pattern = [] {
    std::mt19937 random(1);
    std::string bytes(65521, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  }();
  return std::string_view(pattern).substr(offset % pattern.size());
}

class FakeWriter final : public SegmentWriter {
 public:
  FakeWriter(FakeView& view, size_t segment)
      : view_(view), segment_(segment), next_(view.starts[segment]), end_(next_ + view.lengths[segment]) {}

  /// Like a real writer, it overshoots, and may learn only in its next call that it has ended.
  bool write(Buffer& out, size_t limit) override {
    if (view_.on_write) view_.on_write(segment_);
    while (next_ < end_ && out.size() < limit) {
      const std::string_view rows = pattern_from(next_).substr(0, std::min<uint64_t>(end_ - next_, 5000));
      out.append(rows);
      next_ += rows.size();
      view_.bytes_written += rows.size();
    }
    return out.size() >= limit;
  }

 private:
  FakeView& view_;
  size_t segment_;
  uint64_t next_, end_;
};

class FakeProducer final : public Producer {
 public:
  explicit FakeProducer(FakeView& view) : view_(view) {
    ++view_.producers_made;
    ++view_.producers_alive;
  }
  ~FakeProducer() override { --view_.producers_alive; }

  size_t segment_count() const override { return view_.lengths.size(); }
  uint64_t measure(size_t segment, const IoContext& io) const override {
    ++view_.segments_measured;
    return Producer::measure(segment, io);
  }
  std::unique_ptr<SegmentWriter> open(size_t segment, const IoContext& /*io*/) const override {
    ++view_.segments_opened;
    return std::make_unique<FakeWriter>(view_, segment);
  }

 private:
  FakeView& view_;
};

}  // namespace

FakeView::FakeView(std::vector<uint64_t> segment_lengths) : lengths(std::move(segment_lengths)), starts{0} {
  for (const uint64_t length : lengths) starts.push_back(starts.back() + length);
}

ProducerFactory FakeView::factory() {
  return [this](const IoContext& io) {
    if (on_plan) on_plan(io.stop());
    return std::make_shared<FakeProducer>(*this);
  };
}

std::string FakeView::slice(uint64_t offset, size_t size) const {
  const uint64_t end = std::min(offset + size, this->size());
  std::string text;
  while (offset + text.size() < end) text += pattern_from(offset + text.size()).substr(0, end - offset - text.size());
  return text;
}

std::string read_text(ContentReader& reader, uint64_t offset, size_t size, const std::stop_token& stop) {
  std::string text;
  for (const SharedBytes& part : reader.read(offset, size, stop)) text += part.view;
  return text;
}

std::optional<Fault> fault_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.fault();
  }
  return std::nullopt;
}

void settle(Runtime& runtime) {
  // Each job of read-ahead queues the next, so this must go to the back of the queue once for every piece.
  for (int round = 0; round < 200; ++round) {
    const auto reached = std::make_shared<std::promise<void>>();
    const auto turn = reached->get_future();
    runtime.pool().submit([reached] { reached->set_value(); }, ThreadPool::Priority::kAhead);
    turn.wait();
  }
}

}  // namespace parquetfs::views
