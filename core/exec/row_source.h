#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "core/value/column.h"

namespace parquetfs::exec {

/// Takes rows that are valid during the call. Calls come in order and one at a time, but from any thread.
using TakeBatch = std::function<void(const Batch&)>;

/// The rows that are to be written.
class RowSource {
 public:
  virtual ~RowSource() = default;

  /// The batches' columns have these types.
  virtual std::span<const Field> fields() const = 0;
  /// Gives all the rows, from the first. Returns false if it met values that need wider fields(): what it gave is then
  /// void, and the caller starts again.
  virtual bool read(const TakeBatch& take) = 0;
  /// How much of the input read() has got through, from 0 to 1, if that is known. Safe from any thread.
  virtual std::optional<double> progress() const = 0;
};

}  // namespace parquetfs::exec
