#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/write/commit/destination.h"
#include "core/write/layout/table_writer.h"

namespace parquetfs::write {

/// Files that wait in a work folder, under names that no reader takes for data.
class Staging : public Output {
 public:
  /// Removes what an earlier attempt left in the work folder.
  Staging(WorkFolder& work, const Destination& destination);

  std::string spill_folder() const override { return work_.path(); }
  size_t files() const { return files_; }
  uint64_t bytes() const { return bytes_; }
  /// One of the folders written whose partition value is empty text, or "".
  const std::string& empty_partition() const { return empty_partition_; }

  // For WriteMode::kDelete. `name` is the path inside the destination of one of its data files.
  /// A file that takes that one's name, and so its place among the rows, and its permissions.
  virtual std::unique_ptr<OutputFile> replace(const std::string& name) = 0;
  /// Leaves a file out of the new table, and any folder that then has no use. One file alone cannot be left out.
  virtual void remove(const std::string& name) = 0;

  /// Syncs the files and makes them the destination's in one step. If it throws, nothing has changed.
  /// The caller holds the work folder's mutex, and `io` has its stop token.
  virtual void commit(const IoContext& io) = 0;

 protected:
  std::unique_ptr<OutputFile> create_at(const Path& path);
  [[noreturn]] void refuse_change(std::string_view name) const;
  /// Gives what is staged the destination's name, which was free.
  void move_in() const;

  WorkFolder& work_;
  const Destination& destination_;
  Path path_;
  std::string empty_partition_;

 private:
  size_t files_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
};

/// For a destination that is one file.
std::unique_ptr<Staging> stage_file(WorkFolder& work, const Destination& destination);

/// `partition_columns` have the types of the new rows.
std::unique_ptr<Staging> stage_folder(WorkFolder& work, const Destination& destination,
                                      std::vector<Field> partition_columns);

}  // namespace parquetfs::write
