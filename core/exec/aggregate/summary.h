#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "core/value/column.h"

namespace parquetfs::exec {

/// A sum of integers of any size.
class ExactSum {
 public:
  void add(Int128 value);
  /// Big-endian two's complement, of any length.
  void add(std::string_view bytes);

  /// In that form too, and no longer than it must be.
  std::string bytes() const;
  long double approximation() const;

 private:
  std::string bytes_ = std::string(1, '\0');
};

/// A sum of floats that keeps what rounding drops (Neumaier's method).
class CompensatedSum {
 public:
  void add(double value);
  void add(const CompensatedSum& other);
  double total() const;

 private:
  double sum_ = 0;
  double dropped_ = 0;
};

/// The count, range and sum of a column of any type. The type must outlive it.
class Summary {
 public:
  explicit Summary(const Type& type) : type_(type) {}

  void add(const Column& column);
  /// A sum of floats depends, in its last digit, on the order of these calls.
  void absorb(const Summary& other);

  /// Of the values that are not null.
  uint64_t count() const { return count_; }
  uint64_t nulls() const { return nulls_; }
  /// NaN is left out. Null if there is no other value, or the type has no order.
  const Value& min() const { return min_; }
  const Value& max() const { return max_; }
  /// Null unless there are numbers or booleans. Its type is sum_type().
  Value sum() const;
  Type sum_type() const;
  std::optional<double> mean() const;

 private:
  template <typename T>
  void add_range(const Column& column);
  template <typename T>
  void add_integers(const Column& column);
  void add_long_decimals(const Column& column);
  void widen_range(const Value& value);
  bool has_sum() const;

  const Type& type_;
  uint64_t count_ = 0;
  uint64_t nulls_ = 0;
  Value min_, max_;
  ExactSum exact_;
  CompensatedSum floats_;
};

}  // namespace parquetfs::exec
