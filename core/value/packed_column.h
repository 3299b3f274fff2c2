#pragma once

#include <cstddef>

#include "core/base/memory.h"
#include "core/value/column.h"

// A packed column is its number of slots, its validity, and then its offsets and children or its values. Text is all
// the sizes and then all the bytes. Only the process that packed it reads it, so nothing is checked.

namespace parquetfs::inline value {

/// Flattens the column and appends it to `out`. A dictionary can stand for any amount of text, so it throws
/// Fault::kLimit rather than let text take `out` past `most_bytes`.
void pack_column(Column& column, size_t most_bytes, Buffer& out);

/// Moves the cursor past one column. `out` is freshly reset to its type. Returns whether `out` points into the packed
/// bytes, which must then be padded and outlive it.
bool unpack_column(const char*& cursor, Column& out);

}  // namespace parquetfs::inline value
