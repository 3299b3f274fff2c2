#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/parquet/write/writer_plan.h"

namespace parquetfs::parquet {

// What the end of a file says about a row group. Offsets count from the group's first byte.

struct WrittenBound {
  std::string bytes;
  bool is_exact = true;
};

struct WrittenPage {
  uint64_t size = 0;  ///< With its header.
  uint64_t rows = 0;
};

/// The dictionary page comes first, if there is one, and then the data pages back to back.
struct ChunkLayout {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t uncompressed_size = 0;
  uint64_t dictionary_size = 0;
  std::vector<WrittenPage> pages;
  size_t indexed_pages = 0;  ///< How many of them use the dictionary.

  uint64_t values = 0;  ///< Nulls included.
  uint64_t nulls = 0;
  uint64_t nans = 0;
  bool has_invalid_text = false;
  std::optional<WrittenBound> min, max;
  std::string column_index;  ///< As Thrift. Empty if there is none.

  uint64_t bloom_offset = 0;
  uint64_t bloom_size = 0;
};

struct GroupLayout {
  uint64_t rows = 0;
  uint64_t size = 0;  ///< Of the chunks, and the Bloom filters that follow them.
  std::vector<ChunkLayout> chunks;
};

/// A file is these bytes, then its row groups back to back, then its tail.
inline constexpr std::string_view kFileHead = "PAR1";

/// Hands over the page indexes, the footer and the closing magic.
void write_file_tail(const WriterPlan& plan, std::span<const GroupLayout> groups, const TakeBytes& out);

}  // namespace parquetfs::parquet
