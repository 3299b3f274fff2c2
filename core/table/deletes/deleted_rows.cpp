#include "core/table/deletes/deleted_rows.h"

#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/table/deletes/delete_cache.h"
#include "core/table/deletes/position_deletes.h"
#include "core/table/deletes/series_marker.h"

namespace parquetfs::table {

namespace {

/// A snapshot can hold one data file twice, with different deletes.
std::string deletes_version(const Snapshot& snapshot, const DataFile& file) {
  VersionHash hash;
  hash.add(recorded_path_of(file));
  if (const auto& vector = file.deletes()->vector)
    hash.add(vector->inline_bytes).add(vector->path).add(std::to_string(vector->offset));
  for (const auto& [series, first] : file.deletes()->files) hash.add(fmt::format("{:x} {}", series->version, first));
  return fmt::format("{} {:x}", snapshot.version, hash.value());
}

}  // namespace

DeleteReads delete_storage_of(std::span<const DataFile* const> files) {
  DeleteReads total;
  const auto add = [&](uint64_t bytes) {
    total.bytes += bytes;
    total.requests += bytes > 0 ? 1 : 0;
  };
  std::unordered_set<const DataFile*> with_vectors;
  std::unordered_map<const DeleteSeries*, size_t> counted_from;
  for (const DataFile* file : files) {
    if (!file->deletes()) continue;
    if (file->deletes()->vector && with_vectors.insert(file).second) add(stored_size(*file->deletes()->vector));
    for (const auto& [series, first] : file->deletes()->files) {
      size_t& counted = counted_from.try_emplace(series, series->files.size()).first->second;
      while (counted > first) add(series->files[--counted].size());
    }
  }
  return total;
}

struct DeletedRows::Group {
  RowMask mask;
  Found found;

  size_t memory_size() const { return mask.memory_size() + sizeof(found); }
};

DeletedRows::DeletedRows(const Snapshot& snapshot, std::function<std::vector<RowGroupRef>()> planned)
    : snapshot_(snapshot), marker_(std::make_unique<SeriesMarker>(snapshot, std::move(planned))) {}

DeletedRows::~DeletedRows() = default;

std::shared_ptr<const RowMask> DeletedRows::in_group(const IoContext& io, const DataFile& file,
                                                     const std::shared_ptr<const parquet::Footer>& footer,
                                                     size_t number) {
  try {
    const LatestVersion<Group> groups(io, snapshot_.lifetime,
                                      fmt::format("group {} {}", number, file.info().identity()));
    // Deletes have a count of their own, which does not depend on what is cached.
    const auto group = groups.get_or_make(deletes_version(snapshot_, file),
                                          [&] { return resolve(io.counting_in(nullptr), file, footer, number); });
    const Lock lock(mutex_);
    found_[{&file, number}] = group->found;
    return {group, &group->mask};
  } catch (const Error& error) {
    fail(error.fault(), "cannot tell which rows are deleted: {}", error.what());
  }
}

DeletedRows::Group DeletedRows::resolve(const IoContext& io, const DataFile& file,
                                        const std::shared_ptr<const parquet::Footer>& footer, size_t number) {
  const Deletes& deletes = *file.deletes();
  const parquet::RowGroup& stored = footer->row_groups[number];
  RowMask mask(stored.rows, io.budget().limit());
  std::vector<std::shared_ptr<const void>> needed;
  if (deletes.vector) {
    const LatestVersion<RowMask> vectors(io, snapshot_.lifetime, "vector " + file.info().identity());
    const auto whole = vectors.get_or_make(deletes_version(snapshot_, file), [&] {
      return read_deletion_vector(io, snapshot_, *deletes.vector, footer->rows);
    });
    mask.set_from(*whole, stored.first_row);
    needed.push_back(whole);
  }
  Found found;
  for (const DeleteFiles& files : deletes.files) {
    if (deletes.vector && files.series->equal_on.empty()) continue;
    needed.push_back(marker_->mark(io, {&file, number}, footer, files, mask, found.key_columns));
  }
  found.rows = mask.count();
  const Lock lock(mutex_);
  held_.push_back(std::exchange(needed, {}));
  if (held_.size() > io.pool().width()) {
    needed = std::move(held_.front());  // To be destroyed after the lock.
    held_.pop_front();
  }
  return {std::move(mask), found};
}

DeletedRows::Totals DeletedRows::totals() {
  const Lock lock(mutex_);
  std::vector<const DataFile*> files;
  files.reserve(found_.size());
  for (const auto& [group, found] : found_) files.push_back(group.file);
  Totals totals{.reads = delete_storage_of(files)};
  for (const auto& [group, found] : found_) {
    totals.rows += found.rows;
    totals.reads.bytes += found.key_columns.bytes;
    totals.reads.requests += found.key_columns.requests;
  }
  return totals;
}

}  // namespace parquetfs::table
