#include "core/table/deletes/deleted_rows.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/table/deletes/equality_deletes.h"
#include "core/table/deletes/latest_version.h"
#include "core/table/deletes/position_deletes.h"

namespace parquetfs::table {

namespace {

/// What `make` gives for a file, from the cache if it is there. `detail` is all else that it depends on.
template <typename Make, typename T = std::invoke_result_t<Make>>
std::shared_ptr<const T> load_once(const IoContext& io, const io::FileInfo& file, std::string_view detail, Make make) {
  return io.cached<T>(fmt::format("{}{}{}", file.identity(), '\0', detail), [&] {
    const auto made = std::make_shared<const T>(make());
    return Cached<T>{made, made->memory_size()};
  });
}

std::string recorded_path_of(const DataFile& file) {
  return fmt::format("{}{}", file.deletes()->recorded_prefix, file.record().tail().substr(file.deletes()->skipped));
}

/// A snapshot can hold one data file twice, with different deletes.
std::string deletes_version(const Snapshot& snapshot, const DataFile& file) {
  VersionHash hash;
  hash.add(recorded_path_of(file));
  if (const auto& vector = file.deletes()->vector)
    hash.add(vector->inline_bytes).add(vector->path).add(std::to_string(vector->offset));
  for (const auto& [series, first] : file.deletes()->files) hash.add(fmt::format("{:x} {}", series->version, first));
  return fmt::format("{} {:x}", snapshot.version, hash.value());
}

template <typename File>
std::shared_ptr<const File> load_delete_file(const IoContext& io, const Snapshot& snapshot, const DeleteSeries& series,
                                             size_t number) {
  const io::FileInfo file = series.files[number].info();
  return load_once(io, file, identity_of(series.equal_on), [&] {
    if constexpr (std::is_same_v<File, PositionDeletes>) {
      return PositionDeletes(io, *snapshot.store, file);
    } else {
      return EqualityDeletes(io, snapshot, file, series.equal_on);
    }
  });
}

template <typename Index>
Index index_from(const IoContext& io, const Snapshot& snapshot, const DeleteSeries& series, size_t first) {
  Index index;
  run_ordered(io.pool(), series.files.size() - first, 2 * io.pool().width(), [&](size_t i) -> Delivery {
    io.check_stop();
    return
        [&index, number = first + i, file = load_delete_file<typename Index::File>(io, snapshot, series, first + i)] {
          index.add(file, number);
          return true;
        };
  });
  return index;
}

/// An index of these files at least. It holds the last 1, 2, 4 or more of the series, so that a new data file does not
/// wait for old deletes, and all the indexes of a series cost no more than three whole ones.
template <typename Index>
std::shared_ptr<const Index> index_of(const IoContext& io, const Snapshot& snapshot, DeleteFiles deletes) {
  const DeleteSeries& series = *deletes.series;
  const size_t all = series.files.size();
  const size_t least = std::bit_ceil(all - deletes.first);
  const auto version = [&](size_t count) { return fmt::format("{:x} {}", series.version, count); };
  const LatestVersion<Index> indexes(io, fmt::format("{:x}", series.name));
  for (size_t count = std::bit_ceil(all); count > least; count /= 2) {
    if (std::shared_ptr<const Index> larger = indexes.find(version(count))) return larger;
  }
  return indexes.get_or_make(version(least),
                             [&] { return index_from<Index>(io, snapshot, series, all - std::min(least, all)); });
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

std::shared_ptr<const RowMask> DeletedRows::in_group(const IoContext& io, const DataFile& file,
                                                     const std::shared_ptr<const parquet::Footer>& footer,
                                                     size_t number) {
  try {
    const LatestVersion<Group> groups(io, fmt::format("{} {}", file.info().identity(), number));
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
    const auto whole =
        LatestVersion<RowMask>(io, file.info().identity()).get_or_make(deletes_version(snapshot_, file), [&] {
          return read_deletion_vector(io, snapshot_, *deletes.vector, footer->rows);
        });
    mask.set_from(*whole, stored.first_row);
    needed.push_back(whole);
  }
  ReadTally tally;
  for (const DeleteFiles& files : deletes.files) {
    if (!files.series->equal_on.empty()) {
      const auto index = index_of<EqualityIndex>(io, snapshot_, files);
      const parquet::FileRowGroup group{*snapshot_.store, file.info(), footer, number};
      mark_equal_rows(io.counting_in(&tally), snapshot_, file, group, files, *index, mask);
      needed.push_back(index);
    } else if (!deletes.vector) {
      const auto index = index_of<PositionIndex>(io, snapshot_, files);
      index->mark(files.first, recorded_path_of(file), deletes.namesakes, stored, mask);
      needed.push_back(index);
    }
  }
  const Found found{mask.count(), {tally.bytes(), tally.requests()}};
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
  for (const auto& [group, found] : found_) files.push_back(group.first);
  Totals totals{.reads = delete_storage_of(files)};
  for (const auto& [group, found] : found_) {
    totals.rows += found.rows;
    totals.reads.bytes += found.key_columns.bytes;
    totals.reads.requests += found.key_columns.requests;
  }
  return totals;
}

}  // namespace parquetfs::table
