#include "views/stream/piece_cache.h"

#include <algorithm>
#include <utility>

namespace parquetfs::stream {

std::optional<SharedBytes> Shelf::find(Place place) const {
  const auto segment = segments_.find(place.segment);
  if (segment == segments_.end()) return std::nullopt;
  const auto found = segment->second.pieces.upper_bound(place.offset);
  if (found == segment->second.pieces.end()) return std::nullopt;
  const SharedBytes& bytes = found->second.bytes;
  const uint64_t start = found->first - bytes.view.size();
  if (start > place.offset) return std::nullopt;
  return bytes.slice(place.offset - start);
}

Place Shelf::first_gap(Place place) const {
  while (const auto bytes = find(place)) place.offset += bytes->view.size();
  return place;
}

Cursor* Shelf::nearest_cursor(Place place) {
  const auto segment = segments_.find(place.segment);
  if (segment == segments_.end()) return nullptr;
  Cursor* nearest = nullptr;
  for (Cursor& cursor : segment->second.cursors) {
    if (cursor.place.offset > place.offset) continue;
    if (nearest == nullptr || cursor.place.offset > nearest->place.offset) nearest = &cursor;
  }
  return nearest;
}

bool Shelf::is_coming(Place place) {
  const Cursor* cursor = nearest_cursor(place);
  return cursor != nullptr && cursor->busy;
}

Cursor& Shelf::claim(Place place) {
  Cursor* cursor = nearest_cursor(place);
  if (cursor == nullptr) cursor = &segments_[place.segment].cursors.emplace_back(Cursor{.place = {place.segment, 0}});
  cursor->busy = true;
  return *cursor;
}

void Shelf::put(Cursor& cursor, SharedBytes piece) {
  Segment& segment = segments_[cursor.place.segment];
  cursor.busy = false;
  cursor.place.offset += piece.view.size();
  if (!piece.view.empty()) segment.pieces.insert_or_assign(cursor.place.offset, Piece{std::move(piece)});
  if (!cursor.writer) segment.cursors.remove_if([&](const Cursor& other) { return &other == &cursor; });
}

Shelf::Discards Shelf::keep_only(std::span<const Interest> interests) {
  for (const Interest& interest : interests) mark(interest);
  Discards discards;
  for (auto& [index, segment] : segments_) sweep(segment, discards);
  std::erase_if(segments_,
                [](const auto& entry) { return entry.second.pieces.empty() && entry.second.cursors.empty(); });
  return discards;
}

void Shelf::mark(const Interest& interest) {
  uint64_t ahead = 0;
  for (auto entry = segments_.lower_bound(interest.from.segment);
       entry != segments_.end() && entry->first <= interest.last_segment && ahead < interest.bytes; ++entry) {
    auto& [index, segment] = *entry;
    const bool behind = index < interest.at.segment;
    const uint64_t first = index == interest.from.segment ? interest.from.offset : 0;
    const uint64_t next = index == interest.at.segment ? interest.at.offset : 0;
    uint64_t reach = 0;
    for (auto piece = segment.pieces.upper_bound(first); piece != segment.pieces.end(); ++piece) {
      const uint64_t end = piece->first;
      if (!behind && end > next) {
        const uint64_t start = std::max(next, end - piece->second.bytes.view.size());
        if (ahead + (start - next) >= interest.bytes) break;
        reach = end - next;
      }
      piece->second.wanted = true;
    }
    ahead += reach;
    if (behind) continue;
    if (Cursor* cursor = nearest_cursor(first_gap({index, next}))) cursor->wanted = true;
  }
}

void Shelf::sweep(Segment& segment, Discards& discards) {
  for (auto piece = segment.pieces.begin(); piece != segment.pieces.end();) {
    if (std::exchange(piece->second.wanted, false)) {
      ++piece;
    } else {
      discards.pieces.push_back(std::move(piece->second.bytes));
      piece = segment.pieces.erase(piece);
    }
  }
  for (auto next = segment.cursors.begin(); next != segment.cursors.end();) {
    const auto cursor = next++;
    if (!std::exchange(cursor->wanted, false) && !cursor->busy) {
      discards.cursors.splice(discards.cursors.end(), segment.cursors, cursor);
    }
  }
}

}  // namespace parquetfs::stream
