#include "core/scan/plan/shard.h"

#include <algorithm>
#include <numeric>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/scan/scan.h"

namespace parquetfs::scan {
namespace {

/// Never 0, so that some shard meets an empty file and reports it.
uint64_t dealt_bytes(const table::DataFile& file) { return std::max<uint64_t>(file.size(), 1); }

/// Never 0. Offsets would be cheaper than sizes, but need not be in the order of the rows.
/// Readers that have different keys must still agree on the shards.
uint64_t dealt_bytes(const parquet::Footer& footer, size_t group) {
  uint64_t bytes = 1;
  for (size_t leaf = 0; leaf < footer.schema->leaves.size(); ++leaf) {
    try {
      const auto size =
          static_cast<uint64_t>(std::max<int64_t>(footer.chunk_without_keys(group, leaf).compressed_size, 0));
      bytes = std::min(bytes + size, footer.file_size);
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;  // Damage in a column fails only the reads of that column.
    }
  }
  return bytes;
}

}  // namespace

GroupNumbers FileShare::row_groups(const parquet::Footer& footer) const {
  const size_t count = footer.row_groups.size();
  if (is_whole()) return GroupNumbers(0, count);
  std::vector<uint64_t> sizes(count);
  for (size_t group = 0; group < count; ++group) sizes[group] = dealt_bytes(footer, group);
  const UInt128 total = std::accumulate(sizes.begin(), sizes.end(), UInt128{0});
  size_t first = 0;
  size_t past = 0;
  UInt128 before = 0;
  for (const uint64_t size : sizes) {
    const UInt128 middle = (before + size / 2) * footer.file_size / total;
    if (middle < begin) ++first;
    if (middle < end) ++past;
    before += size;
  }
  return GroupNumbers(first, past);
}

std::vector<FileShare> deal_files(const table::Snapshot& snapshot, std::span<const size_t> files, Shard shard) {
  UInt128 total = 0;
  for (const size_t file : files) total += dealt_bytes(snapshot.files[file]);
  const UInt128 begin = total * (shard.number - 1) / shard.count;
  const UInt128 end = total * shard.number / shard.count;
  std::vector<FileShare> shares;
  UInt128 start = 0;
  for (const size_t file : files) {
    const UInt128 next = start + dealt_bytes(snapshot.files[file]);
    if (std::max(begin, start) < std::min(end, next)) {
      FileShare& share = shares.emplace_back(FileShare{file});
      if (begin > start) share.begin = static_cast<uint64_t>(begin - start);
      if (end < next) share.end = static_cast<uint64_t>(end - start);
    }
    start = next;
  }
  return shares;
}

std::vector<FileShare> deal_files(const table::Snapshot& snapshot, const Query& query) {
  return deal_files(snapshot, select_files(snapshot, query.filters), query.shard.value_or(Shard{}));
}

}  // namespace parquetfs::scan
