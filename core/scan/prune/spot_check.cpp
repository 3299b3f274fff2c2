#include "core/scan/prune/spot_check.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/meta/statistics.h"
#include "core/parquet/read/audit.h"
#include "core/parquet/read/leaf_reader.h"

namespace parquetfs::scan {
namespace {

constexpr size_t kChunksChecked = 8;
/// A chunk of up to this size is checked whole. A larger one is too, if its first batch of rows shows a dictionary that
/// has entries outside the bounds.
constexpr uint64_t kSmallChunkBytes = uint64_t{128} << 10;
constexpr uint64_t kCheckedBatchRows = 4096;

bool keeps_to_statistics(const IoContext& io, io::Store& store, const ChunkInTable& place) {
  const std::shared_ptr<const parquet::Footer> footer = parquet::load_footer(io, store, place.file->info());
  parquet::ChunkPages pages(*footer, place.row_group, place.leaf, {io.budget()});
  const Bounds bounds = parquet::chunk_bounds(*footer, place.leaf, pages.chunk());
  parquet::RangeReader reader(io, store, place.file->info(), *footer);
  const uint64_t rows = footer->row_groups[place.row_group].rows;
  const bool is_small = pages.bytes().size <= kSmallChunkBytes;
  if (is_small) reader.prefetch({pages.bytes()});
  parquet::LeafReader leaf(pages, reader, {.rows = {0, rows}});
  Column values;
  std::optional<std::string> found;
  for (uint64_t row = 0; row < rows && !found; row += values.size) {
    leaf.read({row, std::min(rows - row, kCheckedBatchRows)}, values);
    found = parquet::find_outside(bounds, values);
    if (row == 0 && !is_small && !(values.dictionary && parquet::find_outside(bounds, values.dictionary->entries)))
      break;
  }
  reader.check_unchanged();
  if (!found) return true;
  log(LogLevel::kWarning,
      fmt::format("{}: column '{}': row group {}: it holds {}, which its statistics rule out; reading without them",
                  place.file->path(), pages.format().leaf.name(), place.row_group, *found));
  return false;
}

}  // namespace

void SpotCheck::add(const ChunkInTable& chunk) {
  constexpr size_t kMostHeld = 256;
  auto& [chunks, added, stride] = alike_[{chunk.writer, chunk.leaf}];
  if (added++ % stride == 0) chunks.push_back(chunk);
  if (chunks.size() < kMostHeld) return;
  for (size_t i = 0; i < kMostHeld / 2; ++i) chunks[i] = chunks[2 * i];
  chunks.resize(kMostHeld / 2);
  stride *= 2;
}

bool SpotCheck::passes(const IoContext& io, io::Store& store) const {
  std::vector<ChunkInTable> sample;
  for (const auto& [kind, some] : alike_) {
    const size_t count = std::min(some.chunks.size(), kChunksChecked);
    for (size_t i = 0; i < count; ++i) sample.push_back(some.chunks[i * some.chunks.size() / count]);
  }
  std::atomic<bool> all_keep = true;
  parallel_for(io, sample.size(), [&](size_t i) {
    const ChunkInTable& place = sample[i];
    try {
      if (!keeps_to_statistics(io, store, place)) all_keep = false;
    } catch (Error& error) {
      // Damage in pages that the query skips is none of its concern.
      if (!error.is_lasting()) throw error.in_file(place.file->path());
    }
  });
  return all_keep;
}

std::optional<bool> keeps_to_page_bounds(const parquet::ChunkPages& chunk, std::vector<Bounds> bounds,
                                         parquet::RangeReader& reader) {
  if (chunk.bytes().size > kSmallChunkBytes) return std::nullopt;
  parquet::ChunkPages pages = chunk.unread_copy();
  pages.audit().rely_on_pages(std::move(bounds));
  parquet::LeafReader leaf(pages, reader, {.rows = {0, pages.rows()}});
  Column values;
  try {
    for (uint64_t row = 0; row < pages.rows(); row += values.size) {
      leaf.read({row, std::min(pages.rows() - row, kCheckedBatchRows)}, values);
    }
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
    return false;
  }
  return true;
}

}  // namespace parquetfs::scan
