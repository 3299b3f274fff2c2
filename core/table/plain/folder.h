#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/table/catalog/logged_table.h"
#include "core/table/data_file.h"
#include "core/table/plain/partitions.h"

namespace parquetfs::table {

/// What one folder holds, less all that is not data. Listings share it for as long as that stays the same.
struct Folder {
  explicit Folder(MemoryBudget& budget) : packed(budget), held(budget) {}

  /// In order of name. On S3, `extra` holds the further `/`s that a key may have before its name.
  std::vector<PackedRecord> files;
  std::shared_ptr<const PartitionNames> partitions;  ///< Null if it has none.
  /// The other folders, in order. One that follows a doubled `/` is here whatever its name, and starts with that `/`.
  std::vector<std::string> others;
  std::unique_ptr<const io::FileInfo> success;  ///< `_SUCCESS`.
  std::optional<LogFormat> log_format;          ///< If it is set, nothing else counts.
  int64_t newest_file_ns = 0;
  uint64_t files_hash = 0;  ///< Of their names and versions.

  PackedFiles packed;
  Reservation held;
};

/// A folder as if it held just these data files, and perhaps a `_SUCCESS`.
std::shared_ptr<const Folder> folder_of_files(const IoContext& io, std::span<const io::FileInfo> files,
                                              const io::FileInfo* success = nullptr);

/// The path of something in a folder.
std::string path_in(const io::FileInfo& folder, std::string_view name);

/// With a local folder's present time and identity, if it is still there. A remote one has neither.
io::FileInfo as_it_is_now(const IoContext& io, io::Store& store, const io::FileInfo& folder);

/// Offers entries of a folder until one is sought, and returns whether one was. A folder that has gone has none.
bool find_entry(const IoContext& io, io::Store& store, const io::FileInfo& folder, io::ListQuery::Details details,
                const std::function<bool(io::FileInfo)>& is_sought);

/// Whether the file has bytes, and is named `.parquet` or starts with Parquet's magic. Opens it only for the latter.
bool is_data_file(const IoContext& io, io::Store& store, const io::FileInfo& file);

/// What is_data_file() reads of a data file.
uint64_t bytes_to_recognise(const io::FileInfo& file);

/// Reads the folders of one walk, or takes them from what recent walks have read. Safe from any thread.
class FolderReader {
 public:
  using Clock = std::chrono::steady_clock;

  /// It uses what walks have read that began at `trusted_since` or later, unless a local folder's time shows a change.
  /// Without that, it neither uses nor keeps anything.
  FolderReader(const IoContext& io, io::Store& store, Clock::time_point began,
               std::optional<Clock::time_point> trusted_since)
      : io_(io), store_(store), began_(began), trusted_since_(trusted_since) {}

  /// A local folder's info must be new.
  std::shared_ptr<const Folder> read(const io::FileInfo& folder);

  /// Whether read() would need no request.
  bool knows(const io::FileInfo& folder);
  /// Learns the folders at every depth whose paths have these starts, in a few requests and not in one for each.
  void read_ahead(std::span<const std::string> prefixes);

  /// When the earliest and the latest of the walks began that the folders came from.
  std::pair<Clock::time_point, Clock::time_point> times() const;

 private:
  struct Reading;

  bool is_trusted(const Reading* reading, const io::FileInfo& folder) const;
  std::shared_ptr<const Folder> take_read_ahead(const io::FileInfo& folder);
  void note(Clock::time_point began);

  const IoContext io_;
  io::Store& store_;
  const Clock::time_point began_;
  const std::optional<Clock::time_point> trusted_since_;
  mutable Mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Folder>> ahead_ GUARDED_BY(mutex_);  ///< By path.
  Clock::time_point earliest_ GUARDED_BY(mutex_) = Clock::time_point::max();
  Clock::time_point latest_ GUARDED_BY(mutex_) = Clock::time_point::min();
};

}  // namespace parquetfs::table
