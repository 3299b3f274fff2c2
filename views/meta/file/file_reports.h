#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/parquet/fetch/range_reader.h"
#include "views/meta/report/table_report.h"
#include "views/path/selection.h"

namespace parquetfs::views {

/// The data file that a folder of `.meta/files/` describes.
struct InspectedFile {
  InspectedFile(const Selection& selection, io::FileInfo file);

  /// From the cache, mostly.
  std::shared_ptr<const parquet::Footer> footer(const IoContext& io) const;

  std::shared_ptr<io::Store> store;
  io::FileInfo info;
};

/// Each leaf's dotted path. Where leaves share a path, the later leaves have `#2` and so on after it.
std::vector<std::string> leaf_labels(const parquet::Footer& footer);

/// One column of one row group, and the means to read it.
struct InspectedChunk {
  /// Throws if the footer's account of it is damaged.
  InspectedChunk(parquet::RangeReader& file_reader, size_t group, size_t leaf_number);

  // The bytes of an index, decrypted. Each throws if it is too large to unpack.
  SharedBytes column_index() const;
  SharedBytes offset_index() const;

  uint64_t rows() const { return footer.row_groups[row_group].rows; }

  parquet::RangeReader& reader;
  const parquet::Footer& footer;
  size_t row_group;
  size_t leaf;
  const parquet::Leaf& column;
  parquet::Chunk chunk;
};

/// A stored minimum and maximum, believed or not.
struct ShownBounds {
  Cell min, max;
  std::string remark;  ///< That they are absent, truncated or not trusted, and why. Empty if they are none of these.
};

/// Null unless the bytes are a value of the column's type.
Cell bound_cell(const parquet::Leaf& column, std::string_view stored);

/// "not trusted: <why>"; empty for no reason.
std::string distrust(std::string_view why);

/// Of the chunk's own statistics, or of the statistics in a page header.
ShownBounds show_bounds(const InspectedChunk& at, const parquet::Statistics& stored, bool index_is_sound = false);

// The reports on one data file. The tables throw if its footer cannot be read.

/// `check.txt`: "ok", or a line for each fault of the file, up to a limit. Damage is text; a stale file throws.
std::string check_text(const IoContext& io, io::Store& store, const io::FileInfo& file);
/// The footer for a person, a block a row group.
std::string file_summary(const IoContext& io, const InspectedFile& file);
/// The whole footer, with the format's own field names, and statistics as a view prints the column's values.
/// Statistics whose bounds are not believed say why in `bounds_not_trusted`; an unknown field is `field_<id>`.
std::string footer_json(const parquet::Footer& footer);

/// A row a page header.
exec::RowsPtr page_report(const IoContext& io, const InspectedFile& file);
/// A row for each page that a column index or an offset index tells of.
exec::RowsPtr page_index_report(const IoContext& io, const InspectedFile& file);
/// A row a chunk, with its size and geospatial statistics.
exec::RowsPtr size_report(const IoContext& io, const InspectedFile& file);
/// A row a Bloom filter.
exec::RowsPtr bloom_report(const IoContext& io, const InspectedFile& file);

/// A row for each entry of one leaf's dictionary pages.
exec::RowsPtr dictionary_report(const IoContext& io, const InspectedFile& file, size_t leaf);
/// What each row group's Bloom filter answers for a value of the leaf's type.
exec::RowsPtr bloom_probe_report(const InspectedFile& file, size_t leaf, const Value& value);

}  // namespace parquetfs::views
