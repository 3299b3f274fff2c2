#include "views/stream/content.h"

#include <atomic>
#include <exception>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/base/parallel.h"
#include "core/base/runtime.h"
#include "views/stream/kept_results.h"
#include "views/stream/open_file.h"
#include "views/stream/piece_buffers.h"
#include "views/stream/producer.h"
#include "views/stream/segment_index.h"

namespace parquetfs::views {

namespace stream {

namespace {

/// What was made of a segment before its turn came.
struct EarlyPieces {
  std::vector<Buffer> pieces;
  std::unique_ptr<SegmentWriter> writer;  ///< Null once the segment has ended or failed.
  std::exception_ptr failure;
};

/// Renders every segment once, in parallel, and hands the bytes to a sink in order until it returns false.
/// A segment is stored only until its turn comes. From then on each piece goes straight to the sink, through one
/// buffer that stays warm, so a segment of any length needs no more memory than its share.
class OrderedWriter {
 public:
  OrderedWriter(const IoContext& io, const Producer& producer, const std::function<bool(std::string_view)>& sink)
      : io_(io),
        producer_(producer),
        sink_(sink),
        limits_(io.runtime()),
        buffers_(limits_),
        window_(std::min(2 * limits_.threads + 2,
                         std::max<size_t>(limits_.budget.share(shares::kOrderedOutput) / kUsualSegment, 2))) {}

  void run(const std::function<void(double)>& progress) {
    run_ordered(io_.pool(), producer_.segment_count(), window_, [&](size_t segment) -> Delivery {
      return [&, segment, start = render_early(segment)] {
        const bool go_on = deliver(segment, *start);
        if (progress) progress(static_cast<double>(segment + 1) / static_cast<double>(producer_.segment_count()));
        return go_on;
      };
    });
  }

 private:
  std::shared_ptr<EarlyPieces> render_early(size_t segment) {
    auto start = std::make_shared<EarlyPieces>();
    const size_t share = limits_.budget.share(shares::kOrderedOutput) / window_;
    try {
      start->writer = producer_.open(segment, io_);
      for (size_t held = 0; start->writer && held < share && turn_ < segment && limits_.budget.has_room();) {
        Buffer piece = buffers_.take_as_needed();
        if (!start->writer->write(piece, limits_.piece())) start->writer.reset();
        buffers_.note_piece(piece);
        held += piece.capacity();
        start->pieces.push_back(std::move(piece));
      }
    } catch (...) {
      start->writer.reset();
      start->failure = std::current_exception();
    }
    return start;
  }

  bool deliver(size_t segment, EarlyPieces& start) {
    bool go_on = false;
    try {
      go_on = emit_stored(start) && (!start.writer || emit_rest(segment, *start.writer));
    } catch (...) {
      turn_ = kEnded;
      throw;
    }
    turn_ = go_on ? segment + 1 : kEnded;
    return go_on;
  }

  bool emit_stored(EarlyPieces& start) {
    for (Buffer& piece : start.pieces) {
      if (!emit(piece)) return false;
      buffers_.give_back(std::move(piece));
    }
    if (start.failure) std::rethrow_exception(start.failure);
    return true;
  }

  bool emit_rest(size_t segment, SegmentWriter& writer) {
    Buffer piece = buffers_.take_as_needed();
    uint64_t offset = 0;
    for (bool more = true; more; piece.clear()) {
      more = writer.write(piece, limits_.piece_at(segment, offset));
      buffers_.note_piece(piece);
      if (!emit(piece)) return false;
      offset += piece.size();
    }
    buffers_.give_back(std::move(piece));
    return true;
  }

  bool emit(const Buffer& piece) { return piece.empty() || sink_(view_of(piece)); }

  /// Past every segment, so that none renders any further.
  static constexpr size_t kEnded = SIZE_MAX;

  const IoContext& io_;
  const Producer& producer_;
  const std::function<bool(std::string_view)>& sink_;
  StreamLimits limits_;
  PieceBuffers buffers_;
  size_t window_;
  std::atomic<size_t> turn_{0};  ///< The first segment that is not fully delivered.
};

}  // namespace

}  // namespace stream

namespace {

class OpenFileReader final : public ContentReader {
 public:
  OpenFileReader(std::shared_ptr<stream::OpenFile> file, std::shared_ptr<stream::SegmentIndex> index, KeptResults& kept)
      : file_(std::move(file)), index_(std::move(index)), kept_(kept), id_(file_->add_reader()) {}
  OpenFileReader(const OpenFileReader&) = delete;
  OpenFileReader& operator=(const OpenFileReader&) = delete;
  ~OpenFileReader() override {
    if (has_read_) kept_.after_reading(index_->current_producer());
    file_->remove_reader(id_);
  }

  std::vector<SharedBytes> read(uint64_t offset, size_t size, const std::stop_token& stop) override {
    has_read_ = true;
    return file_->read(id_, offset, size, stop);
  }
  void expect_streaming() override { file_->expect_streaming(id_); }

 private:
  std::shared_ptr<stream::OpenFile> file_;
  std::shared_ptr<stream::SegmentIndex> index_;
  KeptResults& kept_;
  stream::ReaderId id_;
  std::atomic<bool> has_read_ = false;
};

}  // namespace

struct Content::State {
  explicit State(Runtime& shared_runtime) : runtime(shared_runtime) {}

  std::shared_ptr<stream::OpenFile> share_open_file(const HeldSpec& held) {
    const Lock lock(mutex);
    auto file = open_file.lock();
    if (!file) {
      open_file = file = std::make_shared<stream::OpenFile>(runtime, held, index);
      runtime.budget().add_reclaimer(file);
    }
    return file;
  }

  Runtime& runtime;
  Finder finder;
  HeldSpec lasting_spec;  ///< If there is no finder.
  std::atomic<bool> is_checked = false, is_cheap = false;
  const std::shared_ptr<stream::SegmentIndex> index = std::make_shared<stream::SegmentIndex>();
  Mutex mutex;
  std::weak_ptr<const FileSpec> spec GUARDED_BY(mutex);
  std::weak_ptr<stream::OpenFile> open_file GUARDED_BY(mutex);
};

Content::Content(Runtime& runtime, ProducerFactory factory, FileCheck check)
    : state_(std::make_shared<State>(runtime)) {
  state_->lasting_spec = adopt({std::move(factory), std::move(check)});
}

Content::Content(Runtime& runtime, Finder finder) : state_(std::make_shared<State>(runtime)) {
  state_->finder = std::move(finder);
}

Content::~Content() = default;

HeldSpec Content::adopt(FileSpec spec) {
  const Lock lock(state_->mutex);
  HeldSpec held = state_->spec.lock();
  if (!held) state_->spec = held = std::make_shared<const FileSpec>(std::move(spec));
  return held;
}

HeldSpec Content::held_spec() const {
  const Lock lock(state_->mutex);
  return state_->spec.lock();
}

HeldSpec Content::find_spec(const std::stop_token& stop) const {
  const HeldSpec held = held_spec();
  return held ? held : state_->finder(IoContext(state_->runtime, stop), *this);
}

HeldSpec Content::require_spec(const std::stop_token& stop) const {
  HeldSpec spec = find_spec(stop);
  if (!spec) fail(Fault::kStale, "the table has changed since this view was looked up; name the view again");
  return spec;
}

void Content::write_to(const std::function<bool(std::string_view)>& sink, const std::function<void(double)>& progress) {
  const IoContext io(state_->runtime);
  const HeldSpec spec = require_spec({});
  stream::OrderedWriter(io, *state_->index->producer(spec->factory, io), sink).run(progress);
}

std::unique_ptr<ContentReader> Content::open(const std::stop_token& stop) {
  return std::make_unique<OpenFileReader>(state_->share_open_file(require_spec(stop)), state_->index,
                                          state_->runtime.shared<KeptResults>());
}

bool Content::check(const std::stop_token& stop) {
  if (!state_->is_checked) {
    const HeldSpec spec = require_spec(stop);
    state_->is_cheap = spec->check && spec->check(IoContext(state_->runtime, stop));
    state_->is_checked = true;
  }
  return state_->is_cheap;
}

std::optional<uint64_t> Content::known_size() const { return state_->index->size(); }

uint64_t Content::size(const std::stop_token& stop) {
  if (const auto known = known_size()) return *known;
  state_->runtime.budget().make_room();
  // Whoever has the file open is about to read it, and should not have to plan again.
  const auto file = state_->share_open_file(require_spec(stop));
  const auto producer = file->hold_producer(stop);
  const uint64_t size = state_->index->measure(*producer, IoContext(state_->runtime, stop));
  state_->runtime.shared<KeptResults>().keep(producer);
  return size;
}

bool Content::has_bytes(const std::stop_token& stop) {
  return state_->index->has_seen_bytes() || !require_spec(stop)->may_be_empty || !open(stop)->read(0, 1, stop).empty();
}

}  // namespace parquetfs::views
