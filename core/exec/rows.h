#pragma once

#include <cstddef>
#include <memory>
#include <span>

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
};

}  // namespace parquetfs::exec
