#include "core/parquet/meta/page_index.h"

#include "core/base/error.h"
#include "core/parquet/meta/statistics.h"
#include "core/parquet/meta/stored_statistics.h"

namespace parquetfs::parquet {
namespace {

/// Negative numbers become huge ones, which fail the checks that follow.
PageLocation read_page_location(ThriftReader& reader, Wire wire) {
  PageLocation page{.first_row = UINT64_MAX};
  reader.read_struct(wire, [&](ThriftField field) {
    switch (field.id) {
      case 1: page.bytes.offset = static_cast<uint64_t>(reader.read_i64(field.wire)); break;
      case 2: page.bytes.size = static_cast<uint64_t>(reader.read_i64(field.wire)); break;
      case 3: page.first_row = static_cast<uint64_t>(reader.read_i64(field.wire)); break;
      default: reader.skip(field.wire);
    }
  });
  return page;
}

/// A gap between pages could hide one that the index forgot, so each must start where the last one ends.
bool page_follows(std::span<const PageLocation> before, const PageLocation& page, ByteRange chunk, uint64_t rows) {
  const ByteRange bytes = page.bytes;
  if (bytes.offset < chunk.offset || bytes.offset >= chunk.end()) return false;
  if (bytes.size > chunk.end() - bytes.offset || page.first_row >= rows) return false;
  if (before.empty()) return page.first_row == 0;
  return bytes.offset == before.back().bytes.end() && page.first_row > before.back().first_row;
}

/// Empty if the entry discredits the whole index.
std::optional<Bounds> bounds_of_page(const StoredColumnIndex& index, size_t page, uint64_t rows, const Footer& footer,
                                     size_t leaf) {
  const auto stored_nulls = index.null_counts.empty() ? std::nullopt : std::optional(index.null_counts[page]);
  const std::optional<uint64_t> nulls = trusted_null_count(footer, leaf, stored_nulls, rows);
  if (index.null_pages[page]) {
    if (nulls != rows) return std::nullopt;
    return Bounds{.may_have_value = false, .may_have_nan = false};
  }
  Bounds bounds;
  if (!set_bounds(footer.schema->leaves[leaf], index.mins[page], index.maxes[page], bounds).empty())
    return std::nullopt;
  bounds.may_have_null = nulls != 0;
  bounds.may_have_nan = index.nan_counts.empty() || index.nan_counts[page] != 0;
  return bounds;
}

}  // namespace

std::vector<PageLocation> read_offset_index(std::string_view thrift) {
  ThriftReader reader(thrift);
  std::vector<PageLocation> pages;
  reader.read_struct([&](ThriftField field) {
    if (field.id != 1) return reader.skip(field.wire);
    reader.read_list(field.wire, [&](Wire element) {
      pages.push_back(read_page_location(reader, element));
      if (pages.back().bytes.size == 0) corrupt("a page has no bytes");
    });
  });
  return pages;
}

std::vector<PageLocation> parse_offset_index(std::string_view thrift, const Footer& footer, const Chunk& chunk,
                                             uint64_t rows) {
  const ByteRange whole{chunk.start(), static_cast<uint64_t>(chunk.compressed_size)};
  if (whole.end() > footer.file_size) return {};
  std::vector<PageLocation> pages;
  try {
    pages = read_offset_index(thrift);
  } catch (const Error&) {
    return {};
  }
  for (size_t i = 0; i < pages.size(); ++i) {
    if (!page_follows({pages.data(), i}, pages[i], whole, rows)) return {};
  }
  if (!pages.empty() && pages.back().bytes.end() != whole.end()) return {};
  return pages;
}

std::optional<std::vector<Bounds>> page_bounds(std::string_view thrift, const Footer& footer, size_t leaf,
                                               std::span<const PageLocation> pages, uint64_t rows) {
  if (!why_no_page_bounds(footer, leaf).empty()) return std::nullopt;
  StoredColumnIndex index;
  try {
    index = read_column_index(thrift, pages.size());
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<Bounds> all;
  all.reserve(pages.size());
  for (size_t i = 0; i < pages.size(); ++i) {
    const uint64_t end_row = i + 1 < pages.size() ? pages[i + 1].first_row : rows;
    std::optional<Bounds> bounds = bounds_of_page(index, i, end_row - pages[i].first_row, footer, leaf);
    if (!bounds) return std::nullopt;
    all.push_back(*std::move(bounds));
  }
  return all;
}

}  // namespace parquetfs::parquet
