#pragma once

#include <cstddef>

#include "core/base/bytes.h"
#include "core/parquet/meta/schema.h"

namespace parquetfs::parquet {

/// Turns `count` values, as a ValueDecoder gives them, into the Storage of the leaf's type, in the Gregorian calendar.
/// Throws if one does not fit that type.
void convert_stored(const Leaf& leaf, const char* stored, size_t count, char* out);

/// Whether the leaf keeps integers of 8 or 16 bits in 32. Only their own bits count.
inline bool is_narrow_integer(const Leaf& leaf) { return leaf.type.kind == Kind::kInt && leaf.type.bits < 32; }

/// Since 1970, in the calendar that it is stored in.
Int128 int96_nanoseconds(const char* stored);

}  // namespace parquetfs::parquet
