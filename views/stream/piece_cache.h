#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "core/base/memory.h"
#include "views/stream/producer.h"
#include "views/stream/segment_index.h"

namespace parquetfs::views::stream {

/// The part of a file that a reader has a use for.
struct Window {
  Position from;            ///< Reads that come out of order may still ask for bytes from here on.
  Position at;              ///< The next byte to be read.
  size_t last_segment = 0;  ///< Read-ahead goes no further,
  uint64_t bytes = 1;       ///< nor does it keep pieces that start this many bytes or more after `at`.
};

/// A segment's writer and how far it has come.
struct Cursor {
  Position position;
  std::shared_ptr<const Producer> producer;  ///< Of the writer.
  std::stop_source stop;                     ///< The writer's own, since it outlives the read that started it.
  std::unique_ptr<SegmentWriter> writer;     ///< Null before the first piece.
  bool busy = false;                         ///< If so, the writer belongs to the thread that claimed it.
  bool wanted = false;
};

/// The rendered pieces and the parked writers of an open file. Readers far apart in one long segment each get a writer.
/// Not synchronised.
class PieceCache {
 public:
  /// What was taken off the piece cache, for the caller to destroy outside its lock.
  struct Discards {
    std::vector<SharedBytes> pieces;
    std::list<Cursor> cursors;

    bool empty() const { return pieces.empty() && cursors.empty(); }
  };

  /// The bytes from `position` to the end of its piece, if that is here.
  std::optional<SharedBytes> find(Position position) const;
  /// The first position in the same segment, from `position` on, that is not here.
  Position first_gap(Position position) const;

  /// Whether the cursor that is nearest before `position` is at work.
  bool is_coming(Position position);
  /// The cursor nearest before `position`, or a new one at the start of the segment. For a position that is not coming.
  Cursor& claim(Position position);
  /// Stores what a claimed cursor made, and parks the cursor unless its writer is gone.
  void put(Cursor& cursor, SharedBytes piece);

  /// Takes time in proportion to segment_count().
  Discards keep_only(std::span<const Window> windows);
  size_t segment_count() const { return segments_.size(); }

 private:
  struct Piece {
    SharedBytes bytes;
    bool wanted = false;
  };
  struct Segment {
    std::map<uint64_t, Piece> pieces;  ///< By the offset of their end.
    std::list<Cursor> cursors;
  };

  Cursor* nearest_cursor(Position position);
  void mark(const Window& window);
  static void sweep(Segment& segment, Discards& discards);

  std::map<size_t, Segment> segments_;
};

}  // namespace parquetfs::views::stream
