#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/parquet/encoding/decoder.h"
#include "core/parquet/encoding/rle.h"
#include "core/parquet/read/chunk_pages.h"
#include "core/parquet/read/row_selection.h"
#include "core/value/column.h"

namespace parquetfs::parquet {

/// Decodes a chunk's values into Columns, a page at a time. A Column holds dictionary indices for as long as it can.
class PageValues {
 public:
  PageValues(ChunkPages& pages, RangeReader& reader);

  /// Whether every value must be passed, in order, because each page leans on the one before.
  bool needs_every_page() const { return carries_prefixes_; }

  /// The page must outlive its use here, and the columns that take text from it.
  void open(const DataPage& page);
  void skip(size_t count);
  /// Adds `slots` slots, of which `present` take the next values. `valid` marks those, and may be null if all do.
  void append(const uint8_t* valid, size_t slots, size_t present, Column& out);

 private:
  template <typename T>
  void append_values(const uint8_t* valid, size_t slots, size_t present, Column& out);

  void start_decoder(std::string_view data);
  void catch_up();
  const Dictionary& entries_for(std::span<const uint32_t> indices);
  void load_dictionary();

  ChunkPages& pages_;
  RangeReader& reader_;
  const Leaf& leaf_;
  const bool carries_prefixes_;
  std::string previous_value_;
  std::shared_ptr<const Dictionary> dictionary_;
  std::shared_ptr<const Dictionary> front_;  ///< Stands in for it while only a few rows have been read.
  std::unique_ptr<ValueDecoder> decoder_;    ///< Null while the page has `indices_`.
  const DataPage* page_ = nullptr;
  size_t decoded_ = 0;   ///< The values of the page that its decoder has passed.
  size_t position_ = 0;  ///< The next to append; skipping moves only this.
  RleDecoder indices_;
  Array<uint32_t> scratch_;
};

/// Of the slots of a scalar column from `first` on, keeps those at `picks[i] - picks[0]`.
void keep_picked_slots(Column& column, size_t first, std::span<const uint32_t> picks);

/// As keep_picked_slots(), for any array.
template <typename T>
void keep_picked(T* from, std::span<const uint32_t> picks) {
  const uint32_t origin = picks[0];
  for (size_t i = 0; i < picks.size(); ++i) from[i] = from[picks[i] - origin];
}

/// One of each for every value of some rows. Outside lists there are no repetitions.
struct Levels {
  Array<uint8_t> definitions;
  Array<uint8_t> repetitions;
};

/// Reads chosen rows of one column chunk, forwards. Loads only the pages that hold them. For one thread at a time.
class LeafReader {
 public:
  struct Wanted {
    RowRange rows;            ///< No read goes outside these.
    bool values = true;       ///< If not, the column stays empty.
    bool levels = false;      ///< If not, levels() means nothing.
    uint8_t exists_from = 0;  ///< As in Shape.
  };

  LeafReader(ChunkPages& pages, RangeReader& reader, Wanted wanted);

  /// Replaces `out` by the rows' values, which stay valid until the next call. Errors name the column.
  void read(const RowSelection& rows, Column& out);
  const Levels& levels() const { return levels_; }

 private:
  void read_picked_flat(const RowSelection& rows, Column& out);
  void read_picked_runs(const RowSelection& rows, Column& out);
  void seek(uint64_t row);
  void enter(ChunkPages::Page page);
  bool enter_next_page();
  /// advance() and its twins pass over rows or levels, and add them to `out` unless it is null.
  void advance(uint64_t rows, Column* out);
  void advance_flat(uint64_t rows, Column* out);
  void advance_repeated(uint64_t rows, Column* out);
  void consume_flat(size_t count, Column* out);
  void consume_values(const uint8_t* definitions, size_t count, Column* out);
  /// Sets `valid_` for the slots that the levels make, and returns their number.
  size_t find_valid_slots(const uint8_t* definitions, size_t count);

  ChunkPages& pages_;
  RangeReader& reader_;
  const Leaf& leaf_;
  const Wanted wanted_;
  std::optional<PageValues> values_;

  ChunkPages::Page page_;
  uint64_t row_ = 0;  ///< The next to start.
  size_t level_ = 0;  ///< Inside lists: the next in the page.
  RleDecoder flat_definitions_;
  std::vector<std::shared_ptr<const DataPage>> earlier_pages_;  ///< That the latest read took values from.
  bool page_has_output_ = false;
  uint64_t values_in_read_ = 0;
  Levels levels_;
  Array<uint8_t> valid_;
};

}  // namespace parquetfs::parquet
