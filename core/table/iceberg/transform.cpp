#include "core/table/iceberg/transform.h"

#include <murmurhash.h>

#include <chrono>
#include <limits>

#include "core/base/text.h"
#include "core/table/iceberg/single_value.h"

namespace parquetfs::table::iceberg {
namespace {

using TransformName = Transform::Name;

constexpr int kMonthsPerYear = 12;
constexpr int kHoursPerDay = 24;

/// Both count from 1970. Empty past the years that std::chrono has.
std::optional<Int128> first_day_of_month(Int128 month) {
  constexpr int kMaxMonths = 30'000 * kMonthsPerYear;
  if (month < -kMaxMonths || month > kMaxMonths) return std::nullopt;
  const auto start = std::chrono::year(1970) / std::chrono::January + std::chrono::months(static_cast<int>(month));
  return std::chrono::sys_days(start / 1).time_since_epoch().count();
}

std::optional<Int128> first_tick_of_period(TransformName unit, const Type& type, Int128 period) {
  if (unit == TransformName::kHour) {
    return type.kind == Kind::kTimestamp ? std::optional(period * ticks_per_day(type) / kHoursPerDay) : std::nullopt;
  }
  const std::optional<Int128> day =
      unit == TransformName::kDay ? period
                                  : first_day_of_month(unit == TransformName::kYear ? period * kMonthsPerYear : period);
  return day ? std::optional(*day * ticks_per_day(type)) : std::nullopt;
}

void bound_by_period(TransformName unit, const Type& type, const Value& partition, Bounds& bounds) {
  const auto* period = std::get_if<Int128>(&partition);
  if (period == nullptr || !storage_range(Type::integer(64)).holds(*period)) return;
  if (type.kind != Kind::kDate && type.kind != Kind::kTimestamp) return;
  // Iceberg before 0.11 rounded towards 1970, which put earlier times one period late.
  const std::optional<Int128> first = first_tick_of_period(unit, type, *period > 0 ? *period : *period - 1);
  const std::optional<Int128> next = first_tick_of_period(unit, type, *period + 1);
  if (!first || !next) return;
  bounds.min = *first;
  bounds.max = *next - 1;
}

void bound_by_truncation(int32_t width, const Type& type, const Value& least, Bounds& bounds) {
  if (type.kind == Kind::kString || type.kind == Kind::kBinary) {
    bounds.min = least;
    bounds.max = above_all_with_prefix(std::get<std::string>(least));
  } else if (type.kind == Kind::kInt || type.kind == Kind::kDecimal) {
    // Truncating the least integers wraps around, to a number that is no multiple of the width.
    Int128 greatest = 0;
    if (std::get<Int128>(least) % width != 0 || __builtin_add_overflow(std::get<Int128>(least), width - 1, &greatest))
      return;
    bounds.min = least;
    bounds.max = greatest;
  }
}

/// Whether these partitions reach the top of an int or a long, where the truncation of the least integers ends up.
bool may_have_wrapped(int32_t width, const Value& least, const Value& greatest) {
  const auto* first = std::get_if<Int128>(&least);
  const auto* last = std::get_if<Int128>(&greatest);
  if (first == nullptr || last == nullptr) return true;
  const auto reaches = [&](Int128 top) { return *first <= top && *last > top - width; };
  return reaches(std::numeric_limits<int32_t>::max()) || reaches(std::numeric_limits<int64_t>::max());
}

std::string fewest_big_endian_bytes(Int128 number) {
  std::string bytes(1, static_cast<char>(number));
  while (number < -128 || number > 127) {
    number >>= 8;
    bytes.insert(bytes.begin(), static_cast<char>(number));
  }
  return bytes;
}

/// Empty for a type that has no buckets, and for a value whose bucket is in doubt.
std::optional<std::string> bytes_to_hash(const Type& type, const Value& value) {
  constexpr int kMicrosecondDigits = 6;
  switch (type.kind) {
    case Kind::kInt:
    case Kind::kDate:
    case Kind::kTime:
    case Kind::kTimestamp: {
      std::string bytes(sizeof(int64_t), '\0');
      const Int128 step = ten_to_the(type.scale - kMicrosecondDigits);
      const Int128 number = std::get<Int128>(value);
      // Writers differ on which way nanoseconds before 1970 round.
      if (number < 0 && number % step != 0) return std::nullopt;
      store(bytes.data(), static_cast<int64_t>(number / step));
      return bytes;
    }
    case Kind::kDecimal: {
      std::string bytes = fewest_big_endian_bytes(std::get<Int128>(value));
      // pyiceberg gives the least number of each length, such as -128, one byte more.
      if (bytes.front() == '\x80' && bytes.find_first_not_of('\0', 1) == std::string::npos) return std::nullopt;
      return bytes;
    }
    case Kind::kString:
    case Kind::kBinary:
    case Kind::kUuid: return std::get<std::string>(value);
    default: return std::nullopt;
  }
}

}  // namespace

Transform Transform::named(std::string_view text) {
  static constexpr std::pair<std::string_view, Name> kPlain[] = {{"void", Name::kVoid}, {"identity", Name::kIdentity},
                                                                 {"year", Name::kYear}, {"month", Name::kMonth},
                                                                 {"day", Name::kDay},   {"hour", Name::kHour}};
  for (const auto& [spelling, name] : kPlain) {
    if (text == spelling) return {name};
  }
  for (const auto& [opening, name] : {std::pair("bucket[", Name::kBucket), {"truncate[", Name::kTruncate}}) {
    const int32_t width = whole_number<int32_t>(enclosed(text, opening, ']').value_or("")).value_or(0);
    if (width > 0) return {name, width};
  }
  return {};
}

Bounds Transform::bounds(const Type& type, const Value& partition) const {
  if (tells_nothing()) return {};
  if (is_null(partition)) return {.may_have_value = false};
  Bounds bounds{.may_have_null = false};
  if (name == Name::kIdentity || name == Name::kTruncate) {
    const std::optional<Value> value = typed_partition_value(type, partition);
    if (!value || is_nan(*value)) return bounds;
    if (name == Name::kIdentity) return {*value, *value, false, true, false};
    bound_by_truncation(width, type, *value, bounds);
  } else if (name != Name::kBucket) {
    bound_by_period(name, type, partition, bounds);
  }
  return bounds;
}

Bounds Transform::bounds(const Type& type, const Value& least, const Value& greatest) const {
  Bounds all = bounds(type, least);
  all.max = bounds(type, greatest).max;
  if (name == Name::kTruncate && type.kind == Kind::kInt && may_have_wrapped(width, least, greatest)) all.min = {};
  return all;
}

bool Transform::may_hold(const Type& type, const Value& least, const Value& greatest, const Value& value) const {
  const auto* first = std::get_if<Int128>(&least);
  const auto* last = std::get_if<Int128>(&greatest);
  if (name != Name::kBucket || first == nullptr || last == nullptr || *first < 0 || *last >= width) return true;
  const std::optional<std::string> bytes = bytes_to_hash(type, value);
  if (!bytes) return true;
  uint32_t hash = 0;
  lmmh_x86_32(bytes->data(), static_cast<unsigned>(bytes->size()), 0, &hash);
  return IntegerRange{*first, *last}.holds((hash & std::numeric_limits<int32_t>::max()) % static_cast<uint32_t>(width));
}

}  // namespace parquetfs::table::iceberg
