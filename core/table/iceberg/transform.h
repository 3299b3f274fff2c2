#pragma once

#include <cstdint>
#include <string_view>

#include "core/value/value.h"

namespace parquetfs::table::iceberg {

/// How a partition's value comes from a column's, and so what it tells of that column. `type` is the column's, and
/// `partition` is as AvroValue::scalar() gave it.
struct Transform {
  enum class Name { kUnknown, kVoid, kIdentity, kBucket, kTruncate, kYear, kMonth, kDay, kHour };

  Name name = Name::kUnknown;
  int32_t width = 0;  ///< Of a truncation, or the number of buckets.

  static Transform named(std::string_view text);

  Bounds bounds(const Type& type, const Value& partition) const;
  /// False if the value, which is not null, belongs to another bucket.
  bool may_hold(const Type& type, const Value& partition, const Value& value) const;
};

}  // namespace parquetfs::table::iceberg
