#pragma once

#include "core/base/runtime.h"
#include "core/exec/sort/record.h"
#include "core/write/layout/partitioning.h"

namespace parquetfs::write {

const Column& routed_column(const Batch& batch, const parquet::FieldRoute& route);

/// Turns batches into records, in parallel. A record's values are those of the stored columns and then those of the
/// partition columns. Its key is its partition's and then its sort columns', or else what ZOrder takes.
class RecordPacker {
 public:
  RecordPacker(const IoContext& io, const Layout& layout, const ColumnSplit& split);

  void pack(const Batch& batch, const exec::TakeBlock& take);

 private:
  /// Packs rows from `first` on until `end`, or until the block is full. Returns the row that it stopped at.
  size_t fill_block(const Batch& batch, size_t first, size_t end, Buffer& block) const;

  ThreadPool& pool_;
  const Layout& layout_;
  const ColumnSplit& split_;
  size_t block_size_;
  size_t rows_per_job_ = 256;  ///< Follows the size of rows, so that a job seldom needs a second block.
};

}  // namespace parquetfs::write
