#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/parquet/fetch/range_reader.h"
#include "core/parquet/read/binding.h"
#include "core/value/column.h"

namespace parquetfs::parquet {

/// Takes some rows, valid during the call, and the number in their file of the first.
using TakeRows = std::function<void(const Batch& batch, uint64_t first_row)>;

/// Reads all of one file in order, on this thread, as the wanted columns; what it lacks is null. For the Parquet files
/// in which tables keep their own metadata. Errors name the file.
void read_file_rows(const IoContext& io, io::Store& store, const io::FileInfo& file, std::span<const Field> wanted,
                    const Matching& matching, const TakeRows& take_rows);

struct FileRowGroup {
  io::Store& store;
  io::FileInfo file;
  std::shared_ptr<const Footer> footer;
  size_t number = 0;
};

/// Reads one row group as read_file_rows() reads a file. Errors do not name the file.
void read_group_rows(const IoContext& io, const FileRowGroup& group, std::span<const Field> wanted,
                     const Matching& matching, const TakeRows& take_rows);

}  // namespace parquetfs::parquet
