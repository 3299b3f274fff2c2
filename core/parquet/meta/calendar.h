#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/base/bytes.h"
#include "core/base/runtime.h"
#include "core/parquet/meta/footer.h"
#include "core/value/type.h"

namespace parquetfs::parquet {

class SparkZone;

/// Moves one column's old values from Spark's legacy calendar, which is Julian before 1582-10-15, to the Gregorian one,
/// keeping the year, month, day and time of day. Old means before that day for a date, and before 1900 for a timestamp.
class Rebaser {
 public:
  /// `type` is a date or a timestamp, written in `zone`. If `refuses`, an old value is an error instead.
  Rebaser(const Type& type, std::string zone, bool refuses);
  ~Rebaser();

  /// Changes `count` values, in the Storage of the type. Throws if one cannot be rebased.
  void rebase_all(char* values, size_t count) const;
  /// Empty where rebase_all() would throw.
  std::optional<Int128> rebase(Int128 stored) const;

  /// Whether all that lies between two stored values stays between them when rebased. Timestamps can change places
  /// where the calendars' difference shrinks: a Julian 29 February and the day after it both become 1 March.
  bool keeps_bounds(Int128 min, Int128 max) const;
  /// Whether a rebased value is so modern that it can only have been stored as itself.
  bool is_stored_as_itself(Int128 value) const { return value >= first_modern_ + reach(); }

 private:
  template <typename T>
  void rebase_each(T* values, size_t count) const;
  [[noreturn]] void refuse(Int128 stored) const;
  /// Values that are further apart than this never change places.
  Int128 reach() const;
  /// Loaded for the first old timestamp. Null if it is unknown.
  const SparkZone* zone() const;

  const Type type_;
  const std::string zone_id_;
  const bool refuses_;
  const Int128 first_modern_;
  mutable std::once_flag zone_loaded_;
  mutable std::unique_ptr<const SparkZone> zone_;
};

/// The footer's schema, with a Rebaser on each leaf that needs one. Where Spark recorded no calendar, `--calendar`
/// decides. Files with the same schema and calendar mostly get the same object.
std::shared_ptr<const FileSchema> schema_with_calendar(Runtime& runtime, const Footer& footer);

}  // namespace parquetfs::parquet
