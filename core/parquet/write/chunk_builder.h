#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/memory.h"
#include "core/parquet/write/file_options.h"
#include "core/parquet/write/page_bounds.h"

namespace parquetfs::parquet {

/// Throws Fault::kUsage for a codec that is not written, or a level that it does not have.
void check_compression(const Compression& compression);

/// The result is in `room`, or is `page` itself.
std::string_view compress_page(const Compression& compression, std::string_view page, Buffer& room);

struct EncodedChunk {
  std::vector<Buffer> pages;
  Buffer bloom_filter;
  ChunkLayout layout;  ///< All but its offsets.
};

struct PageFacts {
  uint64_t rows = 0;
  uint64_t values = 0;  ///< Nulls included.
  uint64_t nulls = 0;
  bool uses_dictionary = false;
  PageBounds bounds;
};

/// Compresses the encoded pages of a chunk, gives them headers, and sums them up in statistics and a column index.
class ChunkBuilder {
 public:
  ChunkBuilder(const LeafPlan& leaf, const Compression& compression) : leaf_(leaf), compression_(compression) {}

  void add_data_page(std::string_view body, PageFacts facts);
  /// It goes before the data pages, whenever it is added.
  void add_dictionary_page(std::string_view body, size_t entries);
  EncodedChunk finish();

  size_t data_pages() const { return facts_.size(); }
  uint64_t bytes_held() const { return chunk_.layout.size + facts_.size() * sizeof(PageFacts); }

 private:
  Buffer make_page(PageType type, std::string_view body, uint64_t values, Encoding encoding);

  const LeafPlan& leaf_;
  const Compression& compression_;
  EncodedChunk chunk_;
  std::vector<PageFacts> facts_;
};

}  // namespace parquetfs::parquet
