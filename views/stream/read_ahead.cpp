#include "views/stream/read_ahead.h"

#include <algorithm>

namespace parquetfs::stream {

ReaderId Trails::add_reader() {
  // Most readers start at 0, so what has_bytes() renders before their first read is kept for them.
  trails_.push_back({.reader = ++last_reader_});
  return last_reader_;
}

void Trails::remove_reader(ReaderId reader) {
  trails_.remove_if([&](const Trail& trail) { return trail.reader == reader; });
}

void Trails::expect_streaming(ReaderId reader) { deepen(trail_near(reader, 0), budget_.threads - 1); }

Trails::Read& Trails::begin(ReaderId reader, uint64_t offset) {
  Trail& trail = trail_near(reader, offset);
  const bool is_first = trail.last_read == Clock::time_point{};
  if (!is_first && offset >= trail.front) deepen(trail, 1);
  trail.last_read = Clock::now();
  ++trail.reads_under_way;
  return reads_.emplace_back(Read{&trail, offset, offset, outline_.locate(offset).segment});
}

Place Trails::advance(Read& read, uint64_t offset) {
  const Place place = outline_.locate(offset);
  Trail& trail = *read.trail;
  // A selective filter leaves most segments empty, so one read may have thousands to get through.
  if (place.segment > read.segment) deepen(trail, trail.depth + 1);
  read.offset = offset;
  read.segment = place.segment;
  trail.front = std::max(trail.front, offset);
  return place;
}

void Trails::end(const Read& read) {
  --read.trail->reads_under_way;
  read.trail->last_read = Clock::now();
  read.trail->served[read.start] = read.offset;
  settle(*read.trail);
  reads_.remove_if([&](const Read& other) { return &other == &read; });
}

Trail& Trails::trail_near(ReaderId reader, uint64_t offset) {
  const auto near = std::ranges::find_if(trails_, [&](const Trail& trail) {
    return trail.reader == reader && std::max(offset, trail.front) - std::min(offset, trail.front) <= disorder();
  });
  if (near != trails_.end()) {
    trails_.splice(trails_.begin(), trails_, near);
  } else {
    forget_oldest_if_many(reader);
    trails_.push_front({.reader = reader, .front = offset, .settled = offset});
  }
  return trails_.front();
}

void Trails::forget_oldest_if_many(ReaderId reader) {
  const size_t most = std::max<size_t>(budget_.threads, 8);
  size_t seen = 0;
  trails_.remove_if(
      [&](const Trail& trail) { return trail.reader == reader && ++seen >= most && trail.reads_under_way == 0; });
}

void Trails::deepen(Trail& trail, size_t segments) const {
  trail.depth = std::min(trail.depth + segments, std::max<size_t>(4 * budget_.threads, 32));
}

void Trails::settle(Trail& trail) const {
  trail.settled = std::max(trail.settled, trail.front - std::min(trail.front, disorder()));
  auto& served = trail.served;
  for (; !served.empty() && served.begin()->first <= trail.settled; served.erase(served.begin())) {
    trail.settled = std::max(trail.settled, served.begin()->second);
  }
}

/// The kernel has up to three read-ahead windows of 4 MB under way for one reader.
uint64_t Trails::disorder() const { return std::min(16 * kMegabyte, budget_.memory / 32); }

Interest Trails::interest_of(const Trail& trail) const {
  const Place at = outline_.locate(trail.front);
  const size_t most = std::min((budget_.threads + 1) * kUsualSegment, budget_.memory / 4);
  // A read that was overtaken may not even have reached us yet, so its bytes are kept until it has had them.
  const uint64_t behind = std::max<uint64_t>(4 * kMegabyte, trail.front - trail.settled);
  return {.from = outline_.locate(trail.front - std::min({trail.front, behind, disorder()})),
          .at = at,
          .last_segment = at.segment + trail.depth,
          .bytes = std::max<size_t>(std::min(trail.depth * kUsualSegment / 2, most), 1)};
}

std::vector<Interest> Trails::to_render() const {
  std::vector<Interest> interests;
  for (const Trail& trail : trails_) {
    if (trail.depth > 0) interests.push_back(interest_of(trail));
  }
  return interests;
}

std::vector<Interest> Trails::to_keep() const {
  std::vector<Interest> interests;
  for (const Trail& trail : trails_) {
    Interest& interest = interests.emplace_back(interest_of(trail));
    // Threads that fill the window side by side overshoot it, and their work should not be thrown away.
    if (trail.depth > 0) interest.bytes = 2 * interest.bytes + budget_.threads * budget_.piece();
  }
  for (const Read& read : reads_) {
    const Place at = outline_.locate(read.offset);
    interests.push_back({.from = at, .at = at, .last_segment = at.segment});
  }
  return interests;
}

void Trails::give_up(Sacrifice sacrifice) {
  constexpr std::chrono::seconds kStall{1};
  const Clock::time_point now = Clock::now();
  for (auto next = trails_.begin(); next != trails_.end();) {
    const auto trail = next++;
    const bool waiting = trail->reads_under_way > 0;
    const bool stalled = !waiting && now - trail->last_read > kStall;
    if (sacrifice.only_if_stalled && !stalled) continue;
    trail->depth = 0;
    // Were an active reader to lose its writer deep inside a segment, every read would start that segment again.
    const bool can_return = stalled || outline_.locate(trail->front).offset <= 2 * kUsualSegment;
    if (!sacrifice.only_read_ahead && !waiting && can_return) trails_.erase(trail);
  }
}

}  // namespace parquetfs::stream
