#include "views/stream/piece_cache.h"

#include <algorithm>
#include <utility>

namespace parquetfs::views::stream {

std::optional<SharedBytes> PieceCache::find(Position position) const {
  const auto segment = segments_.find(position.segment);
  if (segment == segments_.end()) return std::nullopt;
  const auto found = segment->second.pieces.upper_bound(position.offset);
  if (found == segment->second.pieces.end()) return std::nullopt;
  const SharedBytes& bytes = found->second.bytes;
  const uint64_t start = found->first - bytes.view.size();
  if (start > position.offset) return std::nullopt;
  return bytes.slice(position.offset - start);
}

Position PieceCache::first_gap(Position position) const {
  while (const auto bytes = find(position)) position.offset += bytes->view.size();
  return position;
}

Cursor* PieceCache::nearest_cursor(Position position) {
  const auto segment = segments_.find(position.segment);
  if (segment == segments_.end()) return nullptr;
  Cursor* nearest = nullptr;
  for (Cursor& cursor : segment->second.cursors) {
    if (cursor.position.offset > position.offset) continue;
    if (nearest == nullptr || cursor.position.offset > nearest->position.offset) nearest = &cursor;
  }
  return nearest;
}

bool PieceCache::is_coming(Position position) {
  const Cursor* cursor = nearest_cursor(position);
  return cursor != nullptr && cursor->busy;
}

Cursor& PieceCache::claim(Position position) {
  Cursor* cursor = nearest_cursor(position);
  if (cursor == nullptr)
    cursor = &segments_[position.segment].cursors.emplace_back(Cursor{.position = {position.segment, 0}});
  cursor->busy = true;
  return *cursor;
}

void PieceCache::put(Cursor& cursor, SharedBytes piece) {
  Segment& segment = segments_[cursor.position.segment];
  cursor.busy = false;
  cursor.position.offset += piece.view.size();
  if (!piece.view.empty()) segment.pieces.insert_or_assign(cursor.position.offset, Piece{std::move(piece)});
  if (!cursor.writer) segment.cursors.remove_if([&](const Cursor& other) { return &other == &cursor; });
}

PieceCache::Discards PieceCache::keep_only(std::span<const Window> windows) {
  for (const Window& window : windows) mark(window);
  Discards discards;
  for (auto& [index, segment] : segments_) sweep(segment, discards);
  std::erase_if(segments_,
                [](const auto& entry) { return entry.second.pieces.empty() && entry.second.cursors.empty(); });
  return discards;
}

void PieceCache::mark(const Window& window) {
  uint64_t ahead = 0;
  for (auto entry = segments_.lower_bound(window.from.segment);
       entry != segments_.end() && entry->first <= window.last_segment && ahead < window.bytes; ++entry) {
    auto& [index, segment] = *entry;
    const bool behind = index < window.at.segment;
    const uint64_t first = index == window.from.segment ? window.from.offset : 0;
    const uint64_t next = index == window.at.segment ? window.at.offset : 0;
    uint64_t reach = 0;
    for (auto piece = segment.pieces.upper_bound(first); piece != segment.pieces.end(); ++piece) {
      const uint64_t end = piece->first;
      if (!behind && end > next) {
        const uint64_t start = std::max(next, end - piece->second.bytes.view.size());
        if (ahead + (start - next) >= window.bytes) break;
        reach = end - next;
      }
      piece->second.wanted = true;
    }
    ahead += reach;
    if (behind) continue;
    if (Cursor* cursor = nearest_cursor(first_gap({index, next}))) cursor->wanted = true;
  }
}

void PieceCache::sweep(Segment& segment, Discards& discards) {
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

}  // namespace parquetfs::views::stream
