#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/parquet/meta/footer.h"
#include "core/table/deletes/row_mask.h"
#include "core/table/snapshot.h"

namespace parquetfs::table {

/// The bytes that reading the vector fetches.
uint64_t stored_size(const DeletionVector& vector);

/// The rows that the vector deletes from a file of `rows` rows. Throws if it is damaged or does not fit that file.
RowMask read_deletion_vector(const IoContext& io, const Snapshot& snapshot, const DeletionVector& vector,
                             uint64_t rows);

/// A recorded path less its scheme and host, which engines spell differently: `s3a://` and `s3://`, or a name node and
/// its name service.
std::string_view bare_path(std::string_view path);

/// The path of a file with deletes, as its manifest spells it.
std::string recorded_path_of(const DataFile& file);

/// Whether deletes that spell a path so are for the data file at `recorded`, which has the same bare path. Throws if
/// they could as well be for one of its namesakes.
bool names_file(std::string_view spelled, std::string_view recorded, std::span<const std::string> namesakes);

/// What an Iceberg position delete file lists: row numbers, for each data file.
class PositionDeletes {
 public:
  /// Reads all of the file. Errors name it.
  PositionDeletes(const IoContext& io, io::Store& store, const io::FileInfo& file);

  /// Sets the listed rows in the mask of one row group of the data file at `recorded`.
  void mark(std::string_view recorded, std::span<const std::string> namesakes, const parquet::RowGroup& group,
            RowMask& mask) const;

  size_t memory_size() const { return memory_size_; }

 private:
  friend class PositionIndex;

  Array<uint64_t>& rows_of(std::string_view path);

  using RowsByPath = std::map<std::string, Array<uint64_t>, std::less<>>;

  std::map<std::string, RowsByPath, std::less<>> rows_;  ///< By bare path. The rows of each path ascend.
  size_t memory_size_ = sizeof(*this);
};

/// Many files of a series, by the data files that they name. So a data file costs no more than its own deletes.
class PositionIndex {
 public:
  using File = PositionDeletes;

  /// `number` is the file's place in its series.
  void add(const std::shared_ptr<const PositionDeletes>& file, size_t number);
  /// As PositionDeletes::mark(), for the files from `first` on.
  void mark(size_t first, std::string_view recorded, std::span<const std::string> namesakes,
            const parquet::RowGroup& group, RowMask& mask) const;

  size_t memory_size() const { return memory_size_; }

 private:
  struct Numbered {
    std::shared_ptr<const PositionDeletes> file;
    size_t number = 0;
  };

  std::unordered_multimap<std::string_view, Numbered> by_bare_path_;
  size_t memory_size_ = sizeof(*this);
};

}  // namespace parquetfs::table
