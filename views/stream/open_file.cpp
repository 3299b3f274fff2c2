#include "views/stream/open_file.h"

#include <array>
#include <exception>

#include "core/base/parallel.h"
#include "core/base/scope_exit.h"

namespace parquetfs::views::stream {

using Priority = ThreadPool::Priority;

/// Further than the kernel's read-ahead reaches, so nobody wants the bytes on the way.
constexpr uint64_t kFarSeek = 32 * kMegabyte;

OpenFile::OpenFile(Runtime& runtime, HeldSpec spec, std::shared_ptr<SegmentIndex> index)
    : runtime_(runtime),
      limits_(runtime),
      spec_(std::move(spec)),
      index_(std::move(index)),
      lease_(index_->lease()),
      buffers_(std::make_shared<PieceBuffers>(limits_)),
      tracker_(*index_, limits_) {}

ReaderId OpenFile::add_reader() {
  const Lock lock(mutex_);
  return tracker_.add_reader();
}

void OpenFile::remove_reader(ReaderId reader) {
  index_->keep_for_a_while(lease_, runtime_);
  const Lock lock(mutex_);
  tracker_.remove_reader(reader);
  if (tracker_.empty()) std::exchange(read_ahead_stop_, {}).request_stop();
  discard_unwanted();
}

void OpenFile::expect_streaming(ReaderId reader) {
  const Lock lock(mutex_);
  tracker_.expect_streaming(reader);
}

void OpenFile::reclaim(ReclaimLevel level) {
  if (level == ReclaimLevel::kCaches) return;
  std::shared_ptr<const Producer> destroyed_after_the_lock;
  Lock lock(mutex_);
  tracker_.reclaim(level);
  // A producer can be dear to make, so a reader that is still at work keeps it.
  if (level == ReclaimLevel::kPausedReaders && tracker_.empty() && Clock::now() - last_use_ > kPause) {
    destroyed_after_the_lock = std::move(producer_);
  }
  discard_unwanted();
  lock.unlock();
  buffers_->free_spares();
}

std::vector<SharedBytes> OpenFile::read(ReaderId reader, uint64_t offset, size_t size, const std::stop_token& stop) {
  std::vector<SharedBytes> parts;
  if (size == 0 || is_past_end(offset)) return parts;
  const IoContext io(runtime_, stop);
  const std::shared_ptr<const Producer> producer = index_->producer(spec_->factory, io);
  index_->measure_towards(*producer, offset, kFarSeek, io);
  const Lock lock(mutex_);
  producer_ = producer;
  ReadAheadTracker::Read& read = tracker_.begin(reader, offset);
  const ScopeExit end_read([&, asked = size]() THREAD_SAFETY(no_thread_safety_analysis) {
    tracker_.end(read);
    last_use_ = Clock::now();
    discard_when_due(asked);
  });
  while (size > 0) {
    const auto bytes = bytes_at(read, offset, stop);
    if (!bytes) break;
    parts.push_back(bytes->slice(0, size));
    offset += parts.back().view.size();
    size -= parts.back().view.size();
  }
  tracker_.advance(read, offset);
  start_read_ahead();
  return parts;
}

bool OpenFile::is_past_end(uint64_t offset) const {
  const auto size = index_->size();
  return size && offset >= *size;
}

std::shared_ptr<const Producer> OpenFile::hold_producer(const std::stop_token& stop) {
  auto producer = index_->producer(spec_->factory, IoContext(runtime_, stop));
  index_->keep_for_a_while(lease_, runtime_);
  const Lock lock(mutex_);
  producer_ = producer;
  last_use_ = Clock::now();
  return producer;
}

/// The bytes from `offset` to the end of their piece. None at the end of the file.
std::optional<SharedBytes> OpenFile::bytes_at(ReadAheadTracker::Read& read, uint64_t offset,
                                              const std::stop_token& stop) {
  while (true) {
    const Position position = tracker_.advance(read, offset);
    if (position.segment == index_->segment_count()) return std::nullopt;
    if (auto bytes = pieces_.find(position)) return bytes;
    check_stop(stop);
    if (pieces_.is_coming(position)) {
      start_read_ahead();
      piece_ended_.wait(mutex_, stop,
                        [&]() REQUIRES(mutex_) { return !pieces_.is_coming(position) || pieces_.find(position); });
    } else {
      render(pieces_.claim(position), Priority::kWaitedFor, stop);
    }
  }
}

/// Makes the next piece of a claimed cursor.
void OpenFile::render(Cursor& cursor, Priority priority, const std::stop_token& stop) {
  const size_t segment = cursor.position.segment;
  if (!cursor.producer) cursor.producer = producer_;
  start_read_ahead();
  mutex_.unlock();
  SharedBytes piece;
  std::exception_ptr failure;
  try {
    const bool is_start = priority == Priority::kWaitedFor && segment == 0 && cursor.position.offset < kMegabyte;
    const TurnQueue::Turn turn(runtime_.turns(), stop, is_start ? TurnQueue::Work::kStart : TurnQueue::Work::kRest);
    if (priority == Priority::kWaitedFor) runtime_.budget().make_room();
    piece = write_piece(cursor, stop);
  } catch (...) {
    failure = std::current_exception();
    cursor.writer.reset();
  }
  // A writer that was told to stop would fail the next read, which may be somebody else's.
  if (cursor.stop.stop_requested()) cursor.writer.reset();
  if (!cursor.writer) cursor.producer.reset();
  const size_t made = piece.view.size();
  mutex_.lock();
  pieces_.put(cursor, std::move(piece));
  piece_ended_.notify_all();
  if (failure) {
    if (!stop.stop_requested()) failed_segments_.insert(segment);
    if (priority == Priority::kWaitedFor) std::rethrow_exception(failure);
  } else if (priority == Priority::kWaitedFor) {
    failed_segments_.erase(segment);
  }
  discard_when_due(made);
}

SharedBytes OpenFile::write_piece(Cursor& cursor, const std::stop_token& stop) {
  const std::stop_callback pass_on(stop, [&] { cursor.stop.request_stop(); });
  const auto [segment, start] = cursor.position;
  if (!cursor.writer) cursor.writer = cursor.producer->open(segment, IoContext(runtime_, cursor.stop.get_token()));
  Buffer out = buffers_->take_as_needed();
  bool more = cursor.writer->write(out, limits_.piece_at(segment, start));
  // Nobody will ask for bytes past the remembered length, so this is the moment to see that there are none.
  while (more && index_->length(segment) == start + out.size()) more = cursor.writer->write(out, out.size() + 1);
  index_->record(segment, start + out.size(), !more);
  if (!more) cursor.writer.reset();
  return buffers_->seal(std::move(out));
}

/// A table of small files puts thousands of segments on the piece cache. Looking through them all after each one would
/// take quadratic time, so it waits until the work done since is of the same order.
void OpenFile::discard_when_due(size_t bytes_moved) {
  constexpr size_t kEffortOfAStep = 4;
  constexpr size_t kBytesPerEffort = 256;
  effort_since_discard_ += kEffortOfAStep + bytes_moved / kBytesPerEffort;
  if (effort_since_discard_ >= pieces_.segment_count()) discard_unwanted();
}

void OpenFile::discard_unwanted() {
  effort_since_discard_ = 0;
  PieceCache::Discards discards = pieces_.keep_only(tracker_.to_keep());
  if (discards.empty()) return;
  mutex_.unlock();
  discards = {};
  mutex_.lock();
}

/// One job waits in the pool at a time. When it starts it queues the next, so read-ahead spreads over the free threads,
/// and since each makes a single piece, work that somebody waits for soon gets a thread.
void OpenFile::start_read_ahead() {
  if (read_ahead_queued_ || !next_to_read_ahead()) return;
  read_ahead_queued_ = true;
  const auto job = [weak = weak_from_this()] {
    if (const auto file = weak.lock()) file->read_ahead();
  };
  runtime_.pool().submit(job, Priority::kAhead);
}

void OpenFile::read_ahead() {
  const Lock lock(mutex_);
  read_ahead_queued_ = false;
  const auto position = next_to_read_ahead();
  if (!position) return;
  render(pieces_.claim(*position), Priority::kAhead, read_ahead_stop_.get_token());
  start_read_ahead();
}

std::optional<Position> OpenFile::next_to_read_ahead() {
  if (!producer_ || !limits_.budget.has_room()) return std::nullopt;
  for (const Window& window : tracker_.to_render()) {
    if (const auto position = first_missing(window)) return position;
  }
  return std::nullopt;
}

std::optional<Position> OpenFile::first_missing(const Window& window) {
  const size_t end = std::min(window.last_segment + 1, index_->segment_count());
  uint64_t ready = 0;
  for (Position from = window.at; from.segment < end; from = {from.segment + 1, 0}) {
    const Position gap = pieces_.first_gap(from);
    ready += gap.offset - from.offset;
    if (ready >= window.bytes || failed_segments_.contains(from.segment)) break;
    const bool is_whole = gap.offset >= index_->length(from.segment).value_or(UINT64_MAX);
    if (!is_whole && !pieces_.is_coming(gap)) return gap;
  }
  return std::nullopt;
}

}  // namespace parquetfs::views::stream
