#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/bytes.h"
#include "core/exec/aggregate/aggregate.h"

namespace parquetfs::exec {
namespace {

/// A sum of integers of any size.
class ExactSum {
 public:
  void add(Int128 value) {
    std::array<char, sizeof(Int128)> bytes{};
    store(bytes.data(), value);
    std::ranges::reverse(bytes);
    add({bytes.data(), bytes.size()});
  }

  /// Big-endian two's complement, of any length.
  void add(std::string_view bytes) {
    // Eight spare bytes hold the carries of 2^63 additions.
    const size_t size = std::max(bytes_.size(), bytes.size() + sizeof(uint64_t));
    bytes_.insert(0, size - bytes_.size(), sign_byte(bytes_));
    unsigned carry = 0;
    for (size_t i = 1; i <= size; ++i) {
      carry += static_cast<uint8_t>(bytes_[size - i]);
      carry += static_cast<uint8_t>(i <= bytes.size() ? bytes[bytes.size() - i] : sign_byte(bytes));
      bytes_[size - i] = static_cast<char>(carry);
      carry >>= 8;
    }
  }

  /// In two's complement too, and no longer than it must be.
  std::string bytes() const {
    std::string_view shortest = bytes_;
    while (shortest.size() > 1 && shortest[0] == sign_byte(shortest.substr(1))) shortest.remove_prefix(1);
    return std::string(shortest);
  }

  long double approximation() const {
    long double value = sign_byte(bytes_) == 0 ? 0 : -1;
    for (const char byte : bytes_) value = value * 256 + static_cast<uint8_t>(byte);
    return value;
  }

 private:
  std::string bytes_ = std::string(1, '\0');
};

/// A sum of floats that keeps what rounding drops (Neumaier's method).
class CompensatedSum {
 public:
  void add(double value) {
    const double sum = sum_ + value;
    dropped_ += std::abs(sum_) >= std::abs(value) ? (sum_ - sum) + value : (value - sum) + sum_;
    sum_ = sum;
  }

  void add(const CompensatedSum& other) {
    add(other.sum_);
    dropped_ += other.dropped_;
  }

  double total() const { return std::isfinite(sum_) ? sum_ + dropped_ : sum_; }

 private:
  double sum_ = 0;
  double dropped_ = 0;
};

template <typename T, typename Visit>
void for_each_value(const Column& column, Visit visit) {
  for (size_t slot = 0; slot < column.size; ++slot) {
    if (!column.is_null(slot)) visit(column.at<T>(slot));
  }
}

template <typename T>
Value as_value(T scalar) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return std::string(scalar);
  } else if constexpr (std::is_same_v<T, double>) {
    return scalar;
  } else {
    return Int128{scalar};
  }
}

/// The count, range and sum of a column of any type. The type must outlive it.
class Summary {
 public:
  explicit Summary(const Type& type) : type_(type) {}

  void add(const Column& column) {
    const auto nulls = static_cast<uint64_t>(std::ranges::count(column.valid, 0));
    nulls_ += nulls;
    count_ += column.size - nulls;
    switch (type_.storage()) {
      case Storage::kInt64: return type_.is_uint64() ? add_integers<uint64_t>(column) : add_integers<int64_t>(column);
      case Storage::kInt128: return add_integers<Int128>(column);
      case Storage::kDouble:
        for_each_value<double>(column, [&](double value) { floats_.add(value); });
        return add_range<double>(column);
      case Storage::kBytes:
        if (type_.kind == Kind::kDecimal) return add_long_decimals(column);
        if (type_.kind != Kind::kInterval && type_.kind != Kind::kGeometry) add_range<std::string_view>(column);
        return;
      case Storage::kNested: return;
    }
  }

  /// A sum of floats depends, in its last digit, on the order of these calls.
  void absorb(const Summary& other) {
    count_ += other.count_;
    nulls_ += other.nulls_;
    widen_range(other.min_);
    widen_range(other.max_);
    exact_.add(other.exact_.bytes());
    floats_.add(other.floats_);
  }

  std::vector<Field> fields() const {
    // More than an Int128 has, so that the value is held as bytes, and room for the carries.
    constexpr int kSpareDigits = 39;
    const Type count = Type::integer(64, /*is_signed=*/false);
    const Type real = Type::floating(64);
    const Type sum = type_.kind == Kind::kFloat ? real : Type::decimal(type_.precision + kSpareDigits, type_.scale);
    return {{"count", count}, {"nulls", count}, {"min", type_}, {"max", type_}, {"sum", has_sum() ? sum : Type()},
            {"mean", real}};
  }

  std::vector<Value> row() const {
    const auto count = static_cast<long double>(count_);
    Value sum;
    Value mean;
    if (count_ > 0 && type_.kind == Kind::kFloat) {
      sum = floats_.total();
      mean = static_cast<double>(floats_.total() / count);
    } else if (count_ > 0 && has_sum()) {
      sum = exact_.bytes();
      mean = static_cast<double>(exact_.approximation() / (count * std::pow(10.0L, type_.scale)));
    }
    return {Int128{count_}, Int128{nulls_}, min_, max_, sum, mean};
  }

 private:
  template <typename T>
  void add_range(const Column& column) {
    bool found = false;
    T least{};
    T most{};
    for_each_value<T>(column, [&](T value) {
      if constexpr (std::is_same_v<T, double>) {
        if (std::isnan(value)) return;
      }
      least = found ? std::min(least, value) : value;
      most = found ? std::max(most, value) : value;
      found = true;
    });
    if (!found) return;
    widen_range(as_value(least));
    widen_range(as_value(most));
  }

  template <typename T>
  void add_integers(const Column& column) {
    add_range<T>(column);
    Int128 sum = 0;
    for_each_value<T>(column, [&](T value) {
      Int128 larger = 0;
      if (__builtin_add_overflow(sum, value, &larger)) {
        exact_.add(sum);
        larger = value;
      }
      sum = larger;
    });
    exact_.add(sum);
  }

  void add_long_decimals(const Column& column) {
    for_each_value<std::string_view>(column, [&](std::string_view bytes) {
      exact_.add(bytes);
      widen_range(std::string(bytes));
    });
  }

  void widen_range(const Value& value) {
    if (is_null(value)) return;
    if (is_null(min_) || std::is_lt(compare(type_, value, min_))) min_ = value;
    if (is_null(max_) || std::is_gt(compare(type_, value, max_))) max_ = value;
  }

  bool has_sum() const {
    const Kind kind = type_.kind;
    return kind == Kind::kBool || kind == Kind::kInt || kind == Kind::kDecimal || kind == Kind::kFloat;
  }

  const Type& type_;
  uint64_t count_ = 0;  ///< Of the values that are not null.
  uint64_t nulls_ = 0;
  Value min_, max_;
  ExactSum exact_;
  CompensatedSum floats_;
};

}  // namespace

RowsPtr summarize(const IoContext& io, const Rows& input) {
  const auto summary = aggregate<Summary>(io, input);
  return generate(summary->fields(), 1, [row = summary->row()](const IoContext&, size_t, Batch& out) {
    for (size_t i = 0; i < row.size(); ++i) append_value(out.columns[i], row[i]);
  });
}

}  // namespace parquetfs::exec
