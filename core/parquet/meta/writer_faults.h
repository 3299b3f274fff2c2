#pragma once

#include <cstdint>
#include <string_view>

namespace parquetfs::parquet {

struct Chunk;
struct Leaf;

/// What a writer may get wrong about a column.
enum class Statistic : uint8_t {
  kBounds,      ///< Of chunks and of pages.
  kPageBounds,  ///< The bounds in the column index alone.
  kNullCount,
  kBloomFilter,
};

/// What is known of a file's writer. The defaults describe an unknown writer.
struct WriterFaults {
  /// The writer's statistics have a good record, apart from the faults that are listed for it.
  bool sound_statistics = false;
  bool sound_offset_index = false;

  bool nan_pages = false;              ///< A page with a NaN passes for all null, and the chunk's bounds leave it out.
  bool inflated_null_counts = false;   ///< Only a null count of zero can be believed (polars#29321).
  bool short_chunk_sizes = false;      ///< Chunk sizes leave out the dictionary page's header (PARQUET-816).
  bool carried_prefixes = false;       ///< DELTA_BYTE_ARRAY takes a prefix from the page before (PARQUET-246).
  bool unflagged_compression = false;  ///< Version 2 pages may be compressed and say otherwise (ARROW-10353).

  /// A bit for each entry of the list of wrong statistics that names this writer.
  uint64_t listed = 0;

  /// Why the statistic of that column may not be believed, for people. Empty if no fault is known.
  /// Without a chunk, the answer is for any chunk of the column.
  std::string_view why_wrong(Statistic statistic, const Leaf& leaf, const Chunk* chunk = nullptr) const;
};

WriterFaults faults_of(std::string_view created_by);

}  // namespace parquetfs::parquet
