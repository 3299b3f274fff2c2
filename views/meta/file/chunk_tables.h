#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/parquet/fetch/range_reader.h"
#include "views/meta/report/records.h"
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

/// Each leaf's dotted path. Where several have the same one, `#2` and so on follow the later ones.
std::vector<std::string> leaf_labels(const parquet::Footer& footer);

/// One column of one row group, and the means to read it.
struct InspectedChunk {
  /// Throws if the footer's account of it is damaged.
  InspectedChunk(parquet::RangeReader& file_reader, size_t group, size_t leaf_number);

  /// The bytes of a column or offset index. Throws if it is too large to unpack.
  SharedBytes read_index(parquet::ByteRange index) const;
  uint64_t rows() const { return footer.row_groups[row_group].rows; }

  parquet::RangeReader& reader;
  const parquet::Footer& footer;
  size_t row_group;
  size_t leaf;
  const parquet::Leaf& column;
  parquet::Chunk chunk;
};

/// Adds a chunk's rows. Cells that it leaves off the end of one are null.
using DescribeChunk = std::function<void(const InspectedChunk&, const AddRecord&)>;

/// A table of `row_group`, `column`, the labels and `problem`, chunk by chunk; without `column` if there is
/// `only_leaf`. Where a chunk turns out to be damaged, a row with the `problem` ends it and the next chunk follows.
Records chunk_records(const IoContext& io, const InspectedFile& file, const std::vector<std::string>& labels,
                      DescribeChunk describe, std::optional<size_t> only_leaf = {});

/// A stored minimum and maximum, believed or not.
struct ShownBounds {
  Cell min, max;
  std::string remark;  ///< That they are absent, truncated or not trusted, and why. Empty if they are none of these.
};

/// Null unless the bytes are a value of the column's type.
Cell bound_cell(const parquet::Leaf& column, std::string_view stored);

/// Null for no remark.
Cell remark_cell(std::string remark);

/// "not trusted: <why>"; empty for no reason.
std::string distrust(std::string_view why);

/// Of the chunk's own statistics, or those of one of its page headers.
ShownBounds show_bounds(const InspectedChunk& at, const parquet::Statistics& stored, bool index_is_sound = false);

// The reports on one data file. The tables throw if its footer cannot be read.

/// A row a page header.
Records page_records(const IoContext& io, const InspectedFile& file);
/// A row for each page that a column index or an offset index tells of.
Records page_index_records(const IoContext& io, const InspectedFile& file);
/// A row a chunk, with its size and geospatial statistics.
Records size_records(const IoContext& io, const InspectedFile& file);
/// A row a Bloom filter.
Records bloom_records(const IoContext& io, const InspectedFile& file);

/// A row for each entry of one leaf's dictionary pages.
Records dictionary_records(const IoContext& io, const InspectedFile& file, size_t leaf);
/// What each row group's Bloom filter answers for a value of the leaf's type.
Records bloom_probe_records(const InspectedFile& file, size_t leaf, const Value& value);

}  // namespace parquetfs::views
