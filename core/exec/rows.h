#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/base/runtime.h"
#include "core/value/column.h"

namespace parquetfs::exec {

/// The batches of one segment, for one thread at a time.
class BatchReader {
 public:
  virtual ~BatchReader() = default;

  /// The next batch, never empty; valid until the next call. Null at the end.
  virtual const Batch* next() = 0;
};

/// A result, cut into segments whose rows, in order, are the answer. Each can be read again, from any thread, and gives
/// the same rows.
class Rows {
 public:
  virtual ~Rows() = default;

  virtual std::span<const Field> fields() const = 0;
  virtual size_t segment_count() const = 0;
  /// The reader works on behalf of `io`, and must not outlive the rows.
  virtual std::unique_ptr<BatchReader> open(size_t segment, const IoContext& io) const = 0;
  /// About how many bytes each segment's rows take; 0 exactly if it has none. By default it reads them all.
  virtual std::vector<uint64_t> segment_weights(const IoContext& io) const;
};

using RowsPtr = std::shared_ptr<const Rows>;

/// Rows that are made on demand, a batch for each segment. `fill` is given an empty column for each field.
RowsPtr generate(std::vector<Field> fields, size_t segments,
                 std::function<void(const IoContext& io, size_t segment, Batch& out)> fill);

/// The input with other columns. `fill` is given an empty column for each field, and adds a slot for each row of `in`.
RowsPtr transform(RowsPtr input, std::vector<Field> fields, std::function<void(const Batch& in, Batch& out)> fill);

}  // namespace parquetfs::exec
