#include "core/table/deletes/deleted_rows.h"

#include <unordered_set>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/table/deletes/equality_deletes.h"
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

/// A snapshot can hold one data file twice, with different deletes.
std::string deletes_version(const Snapshot& snapshot, const Deletes& deletes) {
  VersionHash hash;
  hash.add(deletes.recorded_path);
  if (const auto& vector = deletes.vector)
    hash.add(vector->inline_bytes).add(vector->path).add(std::to_string(vector->offset));
  for (const std::shared_ptr<const DeleteFile>& file : deletes.files) hash.add(file->info.path);
  return fmt::format("{} {:x}", snapshot.version, hash.value());
}

/// One of the two, or neither for a position delete file that a vector has replaced.
struct LoadedDeletes {
  std::shared_ptr<const PositionDeletes> positions;
  std::shared_ptr<const EqualityDeletes> values;
};

std::vector<LoadedDeletes> load_delete_files(const IoContext& io, const Snapshot& snapshot, const Deletes& deletes) {
  std::vector<LoadedDeletes> loaded(deletes.files.size());
  parallel_for(io, loaded.size(), [&](size_t i) {
    const DeleteFile& file = *deletes.files[i];
    if (!file.equal_on.empty()) {
      loaded[i].values =
          load_once(io, file.info, identity_of(file.equal_on), [&] { return EqualityDeletes(io, snapshot, file); });
    } else if (!deletes.vector) {
      loaded[i].positions =
          load_once(io, file.info, "", [&] { return PositionDeletes(io, *snapshot.store, file.info); });
    }
  });
  return loaded;
}

}  // namespace

DeleteReads delete_storage_of(std::span<const DataFile* const> files) {
  DeleteReads total;
  const auto add = [&](uint64_t bytes) {
    total.bytes += bytes;
    total.requests += bytes > 0 ? 1 : 0;
  };
  std::unordered_set<const void*> counted;
  for (const DataFile* file : files) {
    if (!file->deletes() || !counted.insert(file).second) continue;
    if (file->deletes()->vector) add(stored_size(*file->deletes()->vector));
    for (const std::shared_ptr<const DeleteFile>& shared : file->deletes()->files) {
      if (counted.insert(shared.get()).second) add(shared->info.size);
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
    const std::string detail = fmt::format("{} {}", number, deletes_version(snapshot_, *file.deletes()));
    // Deletes have a count of their own, which does not depend on what is cached.
    const auto group =
        load_once(io, file.info(), detail, [&] { return resolve(io.counting_in(nullptr), file, footer, number); });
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
    const auto whole = load_once(io, file.info(), deletes_version(snapshot_, deletes),
                                 [&] { return read_deletion_vector(io, snapshot_, *deletes.vector, footer->rows); });
    mask.set_from(*whole, stored.first_row);
    needed.push_back(whole);
  }
  std::vector<const EqualityDeletes*> by_values;
  for (const auto& [positions, values] : load_delete_files(io, snapshot_, deletes)) {
    if (positions) {
      positions->mark(deletes, stored, mask);
      needed.push_back(positions);
    } else if (values) {
      by_values.push_back(values.get());
      needed.push_back(values);
    }
  }
  ReadTally tally;
  if (!by_values.empty()) {
    const parquet::FileRowGroup group{*snapshot_.store, file.info(), footer, number};
    mark_equal_rows(io.counting_in(&tally), snapshot_, file, group, std::move(by_values), mask);
  }
  const Found found{mask.count(), {tally.bytes(), tally.requests()}};
  const Lock lock(mutex_);
  held_.swap(needed);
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
