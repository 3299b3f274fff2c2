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
  bool tells_nothing() const { return name == Name::kUnknown || name == Name::kVoid; }

  Bounds bounds(const Type& type, const Value& partition) const;
  /// False if the value, which is not null, belongs to another bucket.
  bool may_hold(const Type& type, const Value& partition, const Value& value) const {
    return may_hold(type, partition, partition, value);
  }

  // The same for all the partitions from `least` to `greatest`, which are neither null nor NaN.
  Bounds bounds(const Type& type, const Value& least, const Value& greatest) const;
  bool may_hold(const Type& type, const Value& least, const Value& greatest, const Value& value) const;

  bool operator==(const Transform&) const = default;
};

}  // namespace parquetfs::table::iceberg
