#include "core/parquet/write/chunk_builder.h"

#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "core/base/error.h"
#include "core/parquet/encoding/codec.h"
#include "core/parquet/meta/thrift.h"

namespace parquetfs::parquet {
namespace {

// Each compress_ function returns the size of what it put in `out`, or 0 if it failed.

size_t compress_zstd(std::string_view in, int level, Buffer& out) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) return 0;
  out.resize(ZSTD_compressBound(in.size()));
  const size_t size = ZSTD_compressCCtx(context.get(), out.data(), out.size(), in.data(), in.size(), level);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

size_t compress_snappy(std::string_view in, int /*level*/, Buffer& out) {
  out.resize(snappy::MaxCompressedLength(in.size()));
  size_t size = 0;
  snappy::RawCompress(in.data(), in.size(), out.data(), &size);
  return size;
}

size_t compress_gzip(std::string_view in, int level, Buffer& out) {
  thread_local std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> context(
      nullptr, libdeflate_free_compressor);
  thread_local int context_level = 0;
  if (std::exchange(context_level, level) != level || !context) context.reset(libdeflate_alloc_compressor(level));
  if (!context) return 0;
  out.resize(libdeflate_gzip_compress_bound(context.get(), in.size()));
  return libdeflate_gzip_compress(context.get(), in.data(), in.size(), out.data(), out.size());
}

size_t compress_lz4(std::string_view in, int level, Buffer& out) {
  const auto size = static_cast<int>(in.size());
  const int room = LZ4_compressBound(size);
  out.resize(static_cast<size_t>(room));
  return static_cast<size_t>(level < LZ4HC_CLEVEL_MIN ? LZ4_compress_default(in.data(), out.data(), size, room)
                                                      : LZ4_compress_HC(in.data(), out.data(), size, room, level));
}

size_t compress_brotli(std::string_view in, int level, Buffer& out) {
  size_t size = BrotliEncoderMaxCompressedSize(in.size());
  out.resize(size);
  const BROTLI_BOOL done =
      BrotliEncoderCompress(level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, in.size(),
                            reinterpret_cast<const uint8_t*>(in.data()), &size, reinterpret_cast<uint8_t*>(out.data()));
  return done == BROTLI_TRUE ? size : 0;
}

struct Compressor {
  std::string_view name;
  size_t (*compress)(std::string_view in, int level, Buffer& out) = nullptr;
  int least_level = 0;
  int usual_level = 0;
  int greatest_level = 0;
};

Compressor compressor_for(Codec codec) {
  switch (codec) {
    case Codec::kUncompressed: return {"none"};
    case Codec::kSnappy: return {"snappy", compress_snappy};
    case Codec::kZstd: return {"zstd", compress_zstd, -7, 3, 22};
    case Codec::kGzip: return {"gzip", compress_gzip, 0, 6, 12};
    case Codec::kLz4Raw: return {"lz4", compress_lz4, 1, 1, LZ4HC_CLEVEL_MAX};
    case Codec::kBrotli: return {"brotli", compress_brotli, BROTLI_MIN_QUALITY, 4, BROTLI_MAX_QUALITY};
    default: fail(Fault::kUsage, "the codec {} cannot be written", name_of(codec));
  }
}

}  // namespace

void check_compression(const Compression& compression) {
  const Compressor codec = compressor_for(compression.codec);
  if (!compression.level) return;
  if (codec.greatest_level == 0) fail(Fault::kUsage, "the compression '{}' has no levels", codec.name);
  if (*compression.level < codec.least_level || *compression.level > codec.greatest_level) {
    fail(Fault::kUsage, "the levels of {} are {} to {}, not {}", codec.name, codec.least_level, codec.greatest_level,
         *compression.level);
  }
}

std::string_view compress_page(const Compression& compression, std::string_view page, Buffer& room) {
  const Compressor codec = compressor_for(compression.codec);
  if (codec.compress == nullptr) return page;
  const size_t size = codec.compress(page, compression.level.value_or(codec.usual_level), room);
  if (size == 0) corrupt("{} could not compress a page of {} bytes", codec.name, page.size());
  return {room.data(), size};
}

namespace {

enum class BoundaryOrder { kUnordered, kAscending, kDescending };

void check_page_limit(uint64_t amount, std::string_view unit) {
  constexpr uint64_t kLimit = INT32_MAX - 1024;  // The offset index counts the header too.
  if (amount > kLimit) past_limit("a page would have {} {}, which is more than Parquet allows", amount, unit);
}

BoundaryOrder boundary_order_of(const LeafPlan& leaf, std::span<const PageFacts> pages) {
  bool rises = false;
  bool falls = false;
  const PageBounds::Ends* before = nullptr;
  for (const PageFacts& page : pages) {
    if (!page.bounds.ends) continue;
    const PageBounds::Ends& ends = *page.bounds.ends;
    if (before != nullptr) {
      rises |= is_below(leaf, before->min, ends.min) || is_below(leaf, before->max, ends.max);
      falls |= is_below(leaf, ends.min, before->min) || is_below(leaf, ends.max, before->max);
    }
    before = &ends;
  }
  return !falls ? BoundaryOrder::kAscending : !rises ? BoundaryOrder::kDescending : BoundaryOrder::kUnordered;
}

std::string column_index_of(const LeafPlan& leaf, std::span<const PageFacts> pages) {
  const auto lacks_bounds = [](const PageFacts& page) { return !page.bounds.ends && page.nulls < page.values; };
  if (!leaf.has_order || std::ranges::any_of(pages, lacks_bounds)) return {};
  ThriftWriter out;
  const auto bounds = [&](int id, PageBound PageBounds::Ends::*end) {
    out.list(id, Wire::kBinary, pages, [&](const PageFacts& page) {
      out.put_binary(page.bounds.ends ? std::string_view((*page.bounds.ends.*end).written.bytes) : "");
    });
  };
  out.list(1, Wire::kTrue, pages, [&](const PageFacts& page) { out.put_bool(!page.bounds.ends); });
  bounds(2, &PageBounds::Ends::min);
  bounds(3, &PageBounds::Ends::max);
  out.i32(4, boundary_order_of(leaf, pages));
  out.list(5, Wire::kI64, pages, [&](const PageFacts& page) { out.put_integer(static_cast<int64_t>(page.nulls)); });
  if (leaf.type->kind == Kind::kFloat) {
    out.list(8, Wire::kI64, pages,
             [&](const PageFacts& page) { out.put_integer(static_cast<int64_t>(page.bounds.nans)); });
  }
  return out.finish();
}

void merge_page_bounds(const LeafPlan& leaf, std::span<const PageFacts> pages, ChunkLayout& chunk) {
  const PageBound* min = nullptr;
  const PageBound* max = nullptr;
  for (const PageFacts& page : pages) {
    if (page.nulls == page.values) continue;
    if (!page.bounds.ends) return;
    if (min == nullptr || is_below(leaf, page.bounds.ends->min, *min)) min = &page.bounds.ends->min;
    if (max == nullptr || is_below(leaf, *max, page.bounds.ends->max)) max = &page.bounds.ends->max;
  }
  if (min == nullptr) return;
  chunk.min = min->written;
  chunk.max = max->written;
}

}  // namespace

void ChunkBuilder::add_data_page(std::string_view body, PageFacts facts) {
  const Encoding encoding = facts.uses_dictionary ? Encoding::kRleDictionary : Encoding::kPlain;
  chunk_.pages.push_back(make_page(PageType::kData, body, facts.values, encoding));
  ChunkLayout& layout = chunk_.layout;
  layout.pages.push_back({chunk_.pages.back().size(), facts.rows});
  layout.indexed_pages += facts.uses_dictionary ? 1 : 0;
  layout.values += facts.values;
  layout.nulls += facts.nulls;
  layout.nans += facts.bounds.nans;
  facts_.push_back(std::move(facts));
}

void ChunkBuilder::add_dictionary_page(std::string_view body, size_t entries) {
  chunk_.pages.insert(chunk_.pages.begin(), make_page(PageType::kDictionary, body, entries, Encoding::kPlain));
  chunk_.layout.dictionary_size = chunk_.pages.front().size();
}

EncodedChunk ChunkBuilder::finish() {
  // Bounds would leave NaN out, and readers that know no count of NaNs would then skip those rows.
  if (chunk_.layout.nans > 0) return std::move(chunk_);
  merge_page_bounds(leaf_, facts_, chunk_.layout);
  chunk_.layout.column_index = column_index_of(leaf_, facts_);
  return std::move(chunk_);
}

Buffer ChunkBuilder::make_page(PageType type, std::string_view body, uint64_t values, Encoding encoding) {
  check_page_limit(values, "values");
  check_page_limit(body.size(), "bytes");
  Buffer room;
  const std::string_view stored = compress_page(compression_, body, room);
  check_page_limit(stored.size(), "bytes");

  ThriftWriter out;
  out.i32(1, type);
  out.i32(2, body.size());
  out.i32(3, stored.size());
  out.i32(4, static_cast<int32_t>(page_checksum(stored)));
  out.structure(type == PageType::kData ? 5 : 7, [&] {
    out.i32(1, values);
    out.i32(2, encoding);
    if (type != PageType::kData) return;
    out.i32(3, Encoding::kRle);
    out.i32(4, Encoding::kRle);
  });
  const std::string header = out.finish();

  Buffer page(header.size() + stored.size());
  std::ranges::copy(stored, std::ranges::copy(header, page.data()).out);
  chunk_.layout.size += page.size();
  chunk_.layout.uncompressed_size += header.size() + body.size();
  return page;
}

}  // namespace parquetfs::parquet
