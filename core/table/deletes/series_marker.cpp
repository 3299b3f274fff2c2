#include "core/table/deletes/series_marker.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/table/deletes/delete_cache.h"
#include "core/table/deletes/equality_deletes.h"
#include "core/table/deletes/position_deletes.h"

namespace parquetfs::table {
namespace {

template <typename File>
std::shared_ptr<const File> load_delete_file(const IoContext& io, const Snapshot& snapshot, const DeleteSeries& series,
                                             size_t number) {
  const io::FileInfo file = series.files[number].info();
  const std::string name = fmt::format("file {}{}{}", file.identity(), '\0', identity_of(series.equal_on));
  return LatestVersion<File>(io, series.lifetimes[number], name).get_or_make("", [&] {
    if constexpr (std::is_same_v<File, PositionDeletes>) {
      return PositionDeletes(io, *snapshot.store, file);
    } else {
      return EqualityDeletes(io, snapshot, file, series.equal_on);
    }
  });
}

/// The indexes of a series. Each holds its last 1, 2, 4 or more files, so that a new data file does not wait for old
/// deletes, and all of them cost no more than three whole ones.
template <typename Index>
class Indexes {
 public:
  Indexes(const IoContext& io, const DeleteSeries& series)
      : io_(io), series_(series), cached_(io, series.lifetimes.front(), fmt::format("index {:x}", series.name)) {}

  /// One of at least `count` files, or null.
  std::shared_ptr<const Index> find(size_t count) const {
    for (size_t held = std::bit_ceil(series_.files.size()); held >= count; held /= 2) {
      if (std::shared_ptr<const Index> index = cached_.find(version(held))) return index;
    }
    return nullptr;
  }

  std::shared_ptr<const Index> make(const Snapshot& snapshot, size_t count) const {
    return cached_.get_or_make(version(count), [&] {
      const size_t first = series_.files.size() - std::min(count, series_.files.size());
      Index index;
      run_ordered(io_.pool(), series_.files.size() - first, 2 * io_.pool().width(), [&](size_t i) -> Delivery {
        io_.check_stop();
        return [&index, number = first + i,
                file = load_delete_file<typename Index::File>(io_, snapshot, series_, first + i)] {
          index.add(file, number);
          return true;
        };
      });
      return index;
    });
  }

 private:
  std::string version(size_t count) const { return fmt::format("{:x} {}", series_.version, count); }

  const IoContext& io_;
  const DeleteSeries& series_;
  LatestVersion<Index> cached_;
};

template <typename Index>
void apply_index(const IoContext& io, const Snapshot& snapshot, const Index& index, RowGroupRef group,
                 const std::shared_ptr<const parquet::Footer>& footer, DeleteFiles files, RowMask& mask,
                 DeleteReads& reads) {
  const DataFile& file = *group.file;
  if constexpr (std::is_same_v<Index, PositionIndex>) {
    index.mark(files.first, recorded_path_of(file), file.deletes()->namesakes, footer->row_groups[group.number], mask);
  } else {
    ReadTally tally;
    const parquet::FileRowGroup stored{*snapshot.store, file.info(), footer, group.number};
    mark_equal_rows(io.counting_in(&tally), snapshot, file, stored, files, index, mask);
    reads.bytes += tally.bytes();
    reads.requests += tally.requests();
  }
}

}  // namespace

std::shared_ptr<const void> SeriesMarker::mark(const IoContext& io, RowGroupRef group,
                                               const std::shared_ptr<const parquet::Footer>& footer, DeleteFiles files,
                                               RowMask& mask, DeleteReads& reads) {
  return files.series->equal_on.empty() ? mark_by<PositionIndex>(io, group, footer, files, mask, reads)
                                        : mark_by<EqualityIndex>(io, group, footer, files, mask, reads);
}

template <typename Index>
std::shared_ptr<const void> SeriesMarker::mark_by(const IoContext& io, RowGroupRef group,
                                                  const std::shared_ptr<const parquet::Footer>& footer,
                                                  DeleteFiles files, RowMask& mask, DeleteReads& reads) {
  const DeleteSeries& series = *files.series;
  const size_t count = std::bit_ceil(series.files.size() - files.first);
  const Indexes<Index> indexes(io, series);
  const auto take_from = [&](const std::shared_ptr<const MarkedGroups>& marked) {
    if (!marked || !marked->contains(group)) return false;
    const Marks& marks = marked->at(group);
    if (marks.mask) mask.set_from(*marks.mask, 0);
    reads.bytes += marks.reads.bytes;
    reads.requests += marks.reads.requests;
    return true;
  };
  // It goes round again only if it has waited for another thread's marks, and those do not reach this row group.
  while (true) {
    Lock lock(mutex_);
    const Progress before = progress_[&series];
    lock.unlock();
    if (take_from(before.latest)) return nullptr;

    std::shared_ptr<const Index> index = indexes.find(count);
    if (!index && count > before.indexed) index = indexes.make(snapshot_, count);
    if (index) {
      apply_index(io, snapshot_, *index, group, footer, files, mask, reads);
      lock.lock();
      progress_[&series].indexed = std::max(progress_[&series].indexed, count);
      return index;
    }

    const std::string claim = fmt::format("{} {} {}", fmt::ptr(this), fmt::ptr(&series), before.rebuilds);
    const std::shared_ptr<const MarkedGroups> marked = io.cached<MarkedGroups>(claim, [&] {
      auto made =
          std::make_shared<const MarkedGroups>(mark_around<Index>(io, series, before.indexed, {group, files.first}));
      const Lock storing(mutex_);
      progress_[&series].latest = made;
      ++progress_[&series].rebuilds;
      return Cached<MarkedGroups>{std::move(made), Cached<MarkedGroups>::kNotKept};
    });
    if (take_from(marked)) return nullptr;
  }
}

template <typename Index>
SeriesMarker::MarkedGroups SeriesMarker::mark_around(const IoContext& io, const DeleteSeries& series, size_t count,
                                                     Target own) {
  const std::shared_ptr<const Index> index = Indexes<Index>(io, series).make(snapshot_, count);
  const auto marks_of = [&](const Target& target) {
    const auto footer = parquet::load_footer(io, *snapshot_.store, target.group.file->info());
    Marks marks{RowMask(footer->row_groups[target.group.number].rows, io.budget().limit())};
    apply_index(io, snapshot_, *index, target.group, footer, {&series, target.first}, *marks.mask, marks.reads);
    if (marks.mask->count() == 0) marks.mask.reset();
    return marks;
  };
  MarkedGroups marked;
  marked.emplace(own.group, marks_of(own));
  std::vector<Target> others = nearest_first(series, own.group);
  std::erase_if(others, [&](const Target& target) { return series.files.size() - target.first > count; });

  // Room in proportion to the index means that each rebuild serves as many rows, however many commits there are.
  constexpr size_t kRoomDivisor = 16;
  constexpr size_t kBookkeeping = 160;
  Lock lock(mutex_);
  const size_t room = std::max(index->memory_size(), io.budget().limit() / targets_.size()) / kRoomDivisor;
  lock.unlock();
  size_t bytes = 0;
  run_ordered(io.pool(), others.size(), 2 * io.pool().width(), [&](size_t i) -> Delivery {
    io.check_stop();
    try {
      return [&, i, marks = std::make_shared<Marks>(marks_of(others[i]))] {
        bytes += kBookkeeping + (marks->mask ? marks->mask->memory_size() : 0);
        marked.emplace(others[i].group, std::move(*marks));
        return bytes < room;
      };
    } catch (const Error& error) {
      if (error.fault() == Fault::kCancelled) throw;
      // The scan may never come to that row group. If it does, it fails then.
      return [lasts = error.is_lasting()] { return lasts; };
    }
  });
  return marked;
}

std::vector<SeriesMarker::Target> SeriesMarker::nearest_first(const DeleteSeries& series, RowGroupRef own) {
  const Lock lock(mutex_);
  if (targets_.empty()) {
    for (const RowGroupRef group : planned_()) {
      if (group.file->deletes() == nullptr) continue;
      for (const auto& [its_series, first] : group.file->deletes()->files) {
        targets_[its_series].push_back({group, first});
      }
    }
  }
  // A tail is counted backwards, and threads run beside each other.
  const std::vector<Target>& all = targets_[&series];
  const auto at = static_cast<size_t>(std::ranges::find(all, own, &Target::group) - all.begin());
  std::vector<Target> others;
  for (size_t distance = 1; distance <= all.size(); ++distance) {
    if (at + distance < all.size()) others.push_back(all[at + distance]);
    if (distance <= at) others.push_back(all[at - distance]);
  }
  return others;
}

}  // namespace parquetfs::table
