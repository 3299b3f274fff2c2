#pragma once

#include <memory>
#include <vector>

#include "core/parquet/read/binding.h"
#include "core/parquet/read/chunk_pages.h"
#include "core/parquet/read/leaf_reader.h"

// A column is read in four layers. A RangeReader (fetch/) brings bytes. ChunkPages finds a chunk's pages and unpacks
// each once for all the threads in that chunk. A LeafReader walks one leaf's pages, with a ValueDecoder (encoding/) for
// each, and skips the rows that were not chosen. A ColumnReader joins the leaves of a nested column by their levels,
// and converts what the file stores to the type that its Binding asks for. Only ChunkPages is shared between threads.

namespace parquetfs::parquet {

/// Reads chosen rows of a column of any type, forwards, as the binding's type. For one thread at a time.
/// The binding lies outside any list or map. All arguments must outlive the reader.
class ColumnReader {
 public:
  /// No read goes outside `rows`. Throws if the stored type cannot be read as the wanted one.
  ColumnReader(const Binding& binding, const RowGroupPages& pages, RangeReader& reader, RowRange rows)
      : ColumnReader(binding, pages, reader, rows, false) {}

  /// Replaces `out` by a slot for each of the rows, valid until the next call.
  void read(const RowSelection& rows, Column& out);

 private:
  ColumnReader(const Binding& binding, const RowGroupPages& pages, RangeReader& reader, RowRange rows,
               bool keep_levels);

  void read_nested(const Type& type, const RowSelection& rows, Column& out);
  void read_variants(const Type& type, const RowSelection& rows, Column& out);
  const Levels& levels() const { return leaf_ ? leaf_->levels() : children_[witness_].levels(); }

  const Binding& binding_;
  bool converts_ = false;
  std::unique_ptr<LeafReader> leaf_;  ///< Of a scalar, or of a nested column that needs a witness.
  std::vector<ColumnReader> children_;
  size_t witness_ = 0;                ///< Otherwise, the child whose levels tell where the slots are.
  std::shared_ptr<Column> shredded_;  ///< Variants as the file stores them.
};

}  // namespace parquetfs::parquet
