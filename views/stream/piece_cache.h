#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/memory.h"
#include "views/stream/producer.h"
#include "views/stream/segment_index.h"

namespace parquetfs::stream {

/// The part of a file that a reader has a use for.
struct Interest {
  Place from;               ///< Reads that come out of order may still ask for bytes from here on.
  Place at;                 ///< The next byte to be read.
  size_t last_segment = 0;  ///< Read-ahead goes no further,
  uint64_t bytes = 1;       ///< nor does it keep pieces that start this many bytes or more after `at`.
};

/// A segment's writer and how far it has come.
struct Cursor {
  Place place;
  std::unique_ptr<SegmentWriter> writer;  ///< Null before the first piece.
  bool busy = false;                      ///< If so, the writer belongs to the thread that claimed it.
  bool wanted = false;
};

/// The rendered pieces and the parked writers of an open file. Readers far apart in one long segment each get a writer.
/// Not synchronised.
class Shelf {
 public:
  /// What was taken off the shelf, for the caller to destroy outside its lock.
  struct Discards {
    std::vector<SharedBytes> pieces;
    std::list<Cursor> cursors;

    bool empty() const { return pieces.empty() && cursors.empty(); }
  };

  /// The bytes from `place` to the end of its piece, if that is here.
  std::optional<SharedBytes> find(Place place) const;
  /// The first place in the same segment, from `place` on, that is not here.
  Place first_gap(Place place) const;

  /// Whether the cursor that is nearest before `place` is at work.
  bool is_coming(Place place);
  /// That cursor, or a new one at the start of the segment. For a place that is not coming.
  Cursor& claim(Place place);
  /// Stores what a claimed cursor made, and parks the cursor unless its writer is gone.
  void put(Cursor& cursor, SharedBytes piece);

  /// Takes time in proportion to segment_count().
  Discards keep_only(std::span<const Interest> interests);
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

  Cursor* nearest_cursor(Place place);
  void mark(const Interest& interest);
  static void sweep(Segment& segment, Discards& discards);

  std::map<size_t, Segment> segments_;
};

}  // namespace parquetfs::stream
