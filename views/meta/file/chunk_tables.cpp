#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "core/base/error.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/meta/bloom_filter.h"
#include "core/parquet/meta/page_index.h"
#include "core/parquet/meta/statistics.h"
#include "core/parquet/meta/stored_statistics.h"
#include "core/parquet/read/chunk_pages.h"
#include "views/meta/file/file_reports.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::views {
namespace {

/// Adds a chunk's rows. Cells that it leaves off the end of a row are null.
using DescribeChunk = std::function<void(const InspectedChunk&, const AddRow&)>;

struct ChunkTable {
  InspectedFile file;
  std::shared_ptr<const parquet::Footer> footer;
  std::vector<std::string> columns;
  DescribeChunk describe;
  std::optional<size_t> only_leaf;
  size_t width = 0;

  void add_row_group(const IoContext& io, size_t row_group, const AddRow& add) const {
    parquet::RangeReader reader(io, *file.store, file.info, *footer);
    const size_t end = only_leaf ? *only_leaf + 1 : columns.size();
    for (size_t leaf = only_leaf.value_or(0); leaf < end; ++leaf) add_chunk(reader, row_group, leaf, add);
    reader.check_unchanged();
  }

  void add_chunk(parquet::RangeReader& reader, size_t row_group, size_t leaf, const AddRow& add) const {
    std::vector<Cell> row{row_group};
    if (!only_leaf) row.emplace_back(columns[leaf]);
    const size_t leading = row.size();
    const auto add_row = [&](const std::vector<Cell>& cells, Cell problem = {}) {
      row.resize(leading);
      row.insert(row.end(), cells.begin(), cells.end());
      row.resize(width);
      row.back() = std::move(problem);
      add(row);
    };
    parquet::expect_whole_chunk(reader, row_group, leaf);
    try {
      describe(InspectedChunk(reader, row_group, leaf), add_row);
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      add_row({}, error.what());
    }
  }
};

/// A table of `row_group`, `column`, the fields and `problem`, chunk by chunk; without `column` if there is
/// `only_leaf`. Where a chunk turns out to be damaged, a row with the `problem` ends it and the next chunk follows.
exec::RowsPtr chunk_report(const IoContext& io, const InspectedFile& file, std::vector<Field> fields,
                           DescribeChunk describe, std::optional<size_t> only_leaf = {}) {
  const std::shared_ptr<const parquet::Footer> footer = file.footer(io);
  if (!only_leaf) fields.insert(fields.begin(), {"column", kString});
  fields.insert(fields.begin(), {"row_group", kUnsigned});
  fields.push_back({"problem", kString});
  ChunkTable table{file, footer, leaf_labels(*footer), std::move(describe), only_leaf, fields.size()};
  return table_report(fields, footer->row_groups.size(), std::bind_front(&ChunkTable::add_row_group, std::move(table)));
}

}  // namespace

InspectedFile::InspectedFile(const Selection& selection, io::FileInfo file)
    : store(selection.snapshot->store), info(std::move(file)) {}

std::shared_ptr<const parquet::Footer> InspectedFile::footer(const IoContext& io) const {
  return parquet::load_footer(io, *store, info);
}

std::vector<std::string> leaf_labels(const parquet::Footer& footer) {
  std::vector<std::string> labels;
  std::unordered_map<std::string, size_t> uses;
  for (const parquet::Leaf& leaf : footer.schema->leaves) {
    std::string label = leaf.name();
    for (size_t use = 0; (use = ++uses[label]) > 1;) label += fmt::format("#{}", use);
    labels.push_back(std::move(label));
  }
  return labels;
}

InspectedChunk::InspectedChunk(parquet::RangeReader& file_reader, size_t group, size_t leaf_number)
    : reader(file_reader),
      footer(reader.footer()),
      row_group(group),
      leaf(leaf_number),
      column(footer.schema->leaves[leaf]),
      chunk(footer.chunk(row_group, leaf)) {}

namespace {

SharedBytes read_index(const InspectedChunk& at, parquet::ByteRange index, parquet::Module module) {
  // One stored byte can unpack to a string_view.
  if (index.size > at.reader.io().budget().limit() / sizeof(std::string_view))
    past_limit("an index takes {} bytes: raise --memory", index.size);
  return parquet::decrypted(at.chunk.decryptor, module, at.reader.read(index));
}

std::string truncation_remark(const parquet::Statistics& stored) {
  const bool min_is_cut = !stored.min_is_exact.value_or(true);
  const bool max_is_cut = !stored.max_is_exact.value_or(true);
  if (min_is_cut && max_is_cut) return "min and max are truncated";
  if (min_is_cut) return "min is truncated";
  return max_is_cut ? "max is truncated" : "";
}

}  // namespace

SharedBytes InspectedChunk::column_index() const {
  return read_index(*this, chunk.column_index, parquet::Module::kColumnIndex);
}

SharedBytes InspectedChunk::offset_index() const {
  return read_index(*this, chunk.offset_index, parquet::Module::kOffsetIndex);
}

Cell bound_cell(const parquet::Leaf& column, std::string_view stored) {
  std::optional<Value> value = parquet::decode_bound(column, stored);
  return value && column.type.kind != Kind::kGeometry ? Cell(column.type, *std::move(value)) : Cell();
}

std::string distrust(std::string_view why) { return why.empty() ? "" : fmt::format("not trusted: {}", why); }

ShownBounds show_bounds(const InspectedChunk& at, const parquet::Statistics& stored, bool index_is_sound) {
  parquet::Chunk chunk = at.chunk;
  chunk.statistics = stored;
  const std::string why = parquet::why_no_bounds(at.footer, at.leaf, chunk, index_is_sound);
  if (!stored.names_a_value()) return {.remark = "absent: " + why};
  if (why.empty()) {
    const Bounds bounds = parquet::chunk_bounds(at.footer, at.leaf, chunk, index_is_sound);
    return {{at.column.type, bounds.min}, {at.column.type, bounds.max}, truncation_remark(stored)};
  }
  const auto shown = [&](std::optional<std::string_view> bound, std::optional<std::string_view> legacy) {
    if (!bound) bound = legacy;
    return bound ? bound_cell(at.column, *bound) : Cell();
  };
  return {shown(stored.min, stored.legacy_min), shown(stored.max, stored.legacy_max), distrust(why)};
}

namespace {

void describe_bloom_filter(const InspectedChunk& at, const AddRow& add) {
  const uint64_t offset = at.chunk.bloom_filter.offset;
  if (offset == 0) return;
  const std::optional<parquet::BloomSurvey> survey = parquet::survey_bloom_filter(at.reader, at.chunk);
  if (!survey) corrupt("the Bloom filter at offset {} is damaged or of an unknown kind", offset);
  add({offset, survey->bytes, survey->fill, survey->estimated_values, survey->false_positive_rate});
}

}  // namespace

exec::RowsPtr bloom_report(const IoContext& io, const InspectedFile& file) {
  return chunk_report(io, file,
                      {{"offset", kUnsigned},
                       {"bytes", kUnsigned},
                       {"fill", kDouble},
                       {"estimated_values", kUnsigned},
                       {"false_positive_rate", kDouble}},
                      describe_bloom_filter);
}

exec::RowsPtr bloom_probe_report(const InspectedFile& file, size_t leaf, const Value& value) {
  const auto probe = [file, leaf, value](const IoContext& io, size_t /*part*/, const AddRow& add) {
    const std::shared_ptr<const parquet::Footer> footer = file.footer(io);
    parquet::RangeReader reader(io, *file.store, file.info, *footer);
    for (size_t row_group = 0; row_group < footer->row_groups.size(); ++row_group) {
      const InspectedChunk at(reader, row_group, leaf);
      const bool is_absent = parquet::trusts_bloom_filter(*footer, leaf, at.chunk) &&
                             !parquet::bloom_may_contain(reader, at.column, at.chunk, {&value, 1});
      add({row_group, is_absent ? "absent" : "maybe"});
    }
    reader.check_unchanged();
  };
  return table_report({{"row_group", kUnsigned}, {"answer", kString}}, 1, probe);
}

namespace {

constexpr std::string_view kBoundaryOrderNames[] = {"UNORDERED", "ASCENDING", "DESCENDING"};

/// A chunk's two indexes. Either shows when the other is absent or damaged.
class IndexedPages {
 public:
  explicit IndexedPages(const InspectedChunk& at) : at_(at), thrift_(at.column_index()) {
    if (at.chunk.offset_index.size > 0) load_offset_index();
    if (!thrift_.view.empty()) load_column_index();
  }

  void describe(const AddRow& add) const {
    for (size_t page = 0; page < std::max(locations_.size(), index_.mins.size()); ++page) {
      std::vector<Cell> cells = location_cells(page);
      add_statistics(page, cells);
      add(cells);
    }
    if (!problems_.empty()) corrupt("{}", problems_);
  }

 private:
  void load_offset_index() {
    locations_ = parquet::parse_offset_index(at_.offset_index().view, at_.footer, at_.chunk, at_.rows());
    if (locations_.empty() && at_.rows() > 0)
      add_item(problems_, "the offset index is damaged or does not match its chunk", "; ");
  }

  void load_column_index() {
    try {
      index_ = parquet::read_column_index(thrift_.view,
                                          locations_.empty() ? std::nullopt : std::optional(locations_.size()));
    } catch (const Error& error) {
      if (at_.rows() > 0) add_item(problems_, "the column index is damaged: " + error.cause(), "; ");
      return;
    }
    why_unused_ = parquet::why_no_page_bounds(at_.footer, at_.leaf);
    if (!why_unused_.empty()) return;
    if (locations_.empty()) {
      why_unused_ = "no offset index places the pages";
    } else if (!parquet::page_bounds(thrift_.view, at_.footer, at_.leaf, locations_, at_.rows())) {
      why_unused_ = "some page of the chunk has unusable bounds, or nulls that cannot be confirmed";
    }
  }

  std::vector<Cell> location_cells(size_t page) const {
    if (locations_.empty()) return {page, Cell(), Cell(), Cell(), Cell()};
    const parquet::PageLocation& location = locations_[page];
    const uint64_t end_row = page + 1 < locations_.size() ? locations_[page + 1].first_row : at_.rows();
    return {page, location.bytes.offset, location.bytes.size, location.first_row, end_row - location.first_row};
  }

  ShownBounds bounds_of(size_t page) const {
    if (index_.mins.empty()) return {.remark = "absent: no column index"};
    if (index_.null_pages[page]) {
      return {.remark = why_unused_.empty() ? "absent: every value is null" : distrust(why_unused_)};
    }
    Bounds unused;
    const std::string_view why = parquet::set_bounds(at_.column, index_.mins[page], index_.maxes[page], unused);
    return {bound_cell(at_.column, index_.mins[page]), bound_cell(at_.column, index_.maxes[page]),
            distrust(why.empty() ? why_unused_ : why)};
  }

  void add_statistics(size_t page, std::vector<Cell>& cells) const {
    const auto entry = [&](const auto& list) { return list.empty() ? Cell() : Cell(list[page]); };
    const ShownBounds bounds = bounds_of(page);
    const Cell order =
        index_.boundary_order ? Cell(parquet::name_among(kBoundaryOrderNames, *index_.boundary_order)) : Cell();
    cells.insert(cells.end(), {entry(index_.null_pages), entry(index_.null_counts), entry(index_.nan_counts),
                               bounds.min, bounds.max, order, text_or_null(bounds.remark)});
  }

  const InspectedChunk& at_;
  SharedBytes thrift_;  ///< Of the column index.
  std::vector<parquet::PageLocation> locations_;
  parquet::StoredColumnIndex index_;
  std::string_view why_unused_;
  std::string problems_;
};

}  // namespace

exec::RowsPtr page_index_report(const IoContext& io, const InspectedFile& file) {
  return chunk_report(io, file,
                      {{"page", kUnsigned},
                       {"offset", kUnsigned},
                       {"bytes", kUnsigned},
                       {"first_row", kUnsigned},
                       {"rows", kUnsigned},
                       {"null_page", kBoolean},
                       {"nulls", kSigned},
                       {"nans", kSigned},
                       {"min", kMixed},
                       {"max", kMixed},
                       {"order", kString},
                       {"statistics", kString}},
                      [](const InspectedChunk& at, const AddRow& add) { IndexedPages(at).describe(add); });
}

namespace {

std::vector<Cell> header_cells(const InspectedChunk& at, const parquet::PageHeader& header, size_t data_page) {
  const bool has_values = header.is_data() || header.type == parquet::PageType::kDictionary;
  std::vector<Cell> cells{header.is_data() ? Cell(data_page) : Cell(),
                          parquet::name_of(header.type),
                          header.offset,
                          header.header_size,
                          header.compressed_size,
                          header.uncompressed_size,
                          header.checksum,
                          has_values ? Cell(parquet::name_of(header.encoding)) : Cell(),
                          has_values ? Cell(header.value_count) : Cell()};
  if (!header.is_data()) return cells;
  const SharedBytes thrift = parquet::read_header_thrift(at.reader, header);
  const parquet::Statistics stored = parquet::read_page_statistics(thrift.view);
  if (header.type == parquet::PageType::kDataV2) {
    cells.insert(cells.end(), {header.row_count, header.null_count});
  } else {
    cells.insert(cells.end(), {at.column.max_repetition == 0 ? Cell(header.value_count) : Cell(), stored.null_count});
  }
  const ShownBounds bounds = show_bounds(at, stored);
  cells.insert(cells.end(), {bounds.min, bounds.max, text_or_null(stored.names_a_value() ? bounds.remark : "absent")});
  return cells;
}

void describe_pages(const InspectedChunk& at, const AddRow& add) {
  const parquet::ByteRange space = parquet::pages_of(at.footer, at.chunk);
  const auto stated = static_cast<uint64_t>(at.chunk.value_count);
  // A chunk without values may still have a dictionary page.
  const uint64_t end = stated > 0 ? space.end() : space.offset + static_cast<uint64_t>(at.chunk.compressed_size);
  uint64_t values = 0;
  size_t data_pages = 0;
  for (uint64_t offset = space.offset; offset < end && (values < stated || stated == 0);) {
    try {
      const parquet::PageHeader header =
          parquet::read_page_header(at.reader, at.chunk, {offset, space.end() - offset}, data_pages).header;
      add(header_cells(at, header, data_pages));
      offset = header.body().end();
      if (!header.is_data()) continue;
      values += header.value_count;
      ++data_pages;
    } catch (Error& error) {
      error.at(fmt::format("offset {}", offset));
      throw;
    }
  }
  if (values != stated) corrupt("the pages hold {} values, and the footer says {}", values, stated);
}

void describe_dictionary(const InspectedChunk& at, const AddRow& add) {
  if (at.column.type.kind == Kind::kUnreadable) unsupported("{}", at.column.type.note);
  parquet::ChunkPages pages(at.footer, at.row_group, at.leaf, {at.reader.io().budget()});
  if (pages.bytes().size == 0 && at.rows() == 0) return;
  const std::shared_ptr<const Dictionary> dictionary = pages.dictionary(at.reader);
  for (size_t i = 0; i < dictionary->entries.size; ++i) {
    add({i, Cell(at.column.type, value_at(dictionary->entries, i))});
  }
}

}  // namespace

exec::RowsPtr page_report(const IoContext& io, const InspectedFile& file) {
  return chunk_report(io, file,
                      {{"page", kUnsigned},
                       {"type", kString},
                       {"offset", kUnsigned},
                       {"header_bytes", kUnsigned},
                       {"compressed_bytes", kUnsigned},
                       {"uncompressed_bytes", kUnsigned},
                       {"checksum", kUnsigned},
                       {"encoding", kString},
                       {"values", kUnsigned},
                       {"rows", kUnsigned},
                       {"nulls", kSigned},
                       {"min", kMixed},
                       {"max", kMixed},
                       {"statistics", kString}},
                      describe_pages);
}

exec::RowsPtr dictionary_report(const IoContext& io, const InspectedFile& file, size_t leaf) {
  // A value that cannot be printed must fail as its cell is made, to become the row with the `problem`.
  return chunk_report(io, file, {{"index", kUnsigned}, {"value", kMixed}}, describe_dictionary, leaf);
}

namespace {

/// "Point", "Polygon ZM". The thousands of the code tell the dimensions.
std::string geospatial_type_name(int64_t code) {
  constexpr std::string_view kShapes[] = {"Geometry",   "Point",           "LineString",   "Polygon",
                                          "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"};
  constexpr std::string_view kDimensions[] = {"", " Z", " M", " ZM"};
  const uint64_t shape = static_cast<uint64_t>(code) % 1000;
  const uint64_t dimensions = static_cast<uint64_t>(code) / 1000;
  if (shape >= std::size(kShapes) || dimensions >= std::size(kDimensions)) return std::to_string(code);
  return std::string(kShapes[shape]).append(kDimensions[dimensions]);
}

std::string level_count(int64_t count) { return std::to_string(count); }

Cell list_cell(const std::vector<int64_t>& numbers, std::string (*spell)(int64_t)) {
  std::string text;
  for (const int64_t number : numbers) add_item(text, spell(number), ";");
  return text_or_null(std::move(text));
}

std::vector<Cell> size_cells(const parquet::Chunk& chunk, const parquet::ChunkSizes& sizes) {
  std::vector<Cell> cells{chunk.value_count,
                          chunk.compressed_size,
                          chunk.uncompressed_size,
                          sizes.unencoded_bytes,
                          list_cell(sizes.repetition_levels, level_count),
                          list_cell(sizes.definition_levels, level_count),
                          list_cell(sizes.geospatial_types, geospatial_type_name)};
  cells.insert(cells.end(), sizes.box.begin(), sizes.box.end());
  return cells;
}

}  // namespace

exec::RowsPtr size_report(const IoContext& io, const InspectedFile& file) {
  const std::shared_ptr<const parquet::Footer> footer = file.footer(io);
  auto describe = [footer, chunks = parquet::chunk_structures(*footer)](const InspectedChunk& at, const AddRow& add) {
    add(size_cells(
        at.chunk, parquet::read_chunk_sizes(at.chunk, chunks[at.row_group * footer->schema->leaves.size() + at.leaf])));
  };
  return chunk_report(io, file,
                      {{"values", kSigned},
                       {"compressed_bytes", kSigned},
                       {"uncompressed_bytes", kSigned},
                       {"unencoded_bytes", kSigned},
                       {"repetition_levels", kString},
                       {"definition_levels", kString},
                       {"geospatial_types", kString},
                       {"xmin", kDouble},
                       {"xmax", kDouble},
                       {"ymin", kDouble},
                       {"ymax", kDouble},
                       {"zmin", kDouble},
                       {"zmax", kDouble},
                       {"mmin", kDouble},
                       {"mmax", kDouble}},
                      std::move(describe));
}

}  // namespace parquetfs::views
