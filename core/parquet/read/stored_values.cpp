#include "core/parquet/read/stored_values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string_view>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/parquet/meta/calendar.h"
#include "core/value/geometry/wkt.h"

namespace parquetfs::parquet {
namespace {

/// Each stored value is cut down to `Own` first.
template <typename From, typename To, typename Own = From>
void widen_each(const char* __restrict stored, size_t count, char* __restrict out) {
  constexpr size_t kBlock = 16;  // A loop over a multiple of this becomes vector code.
  const auto widen = [&](size_t i) {
    store(out + i * sizeof(To), To{static_cast<Own>(load<From>(stored + i * sizeof(From)))});
  };
  if constexpr (std::is_same_v<From, To>) {
    std::memcpy(out, stored, count * sizeof(To));
  } else {
    for (size_t i = 0; i < count / kBlock * kBlock; ++i) widen(i);
    for (size_t i = count / kBlock * kBlock; i < count; ++i) widen(i);
  }
}

template <typename From>
void widen_integers(Storage storage, const char* stored, size_t count, char* out) {
  if (storage == Storage::kInt64) return widen_each<From, int64_t>(stored, count, out);
  if (storage == Storage::kInt128) return widen_each<From, Int128>(stored, count, out);
  corrupt("the column's type does not go with its stored integers");
}

void widen_narrow_integers(const Type& type, const char* stored, size_t count, char* out) {
  if (type.bits == 8) {
    return type.is_signed ? widen_each<int32_t, int64_t, int8_t>(stored, count, out)
                          : widen_each<int32_t, int64_t, uint8_t>(stored, count, out);
  }
  return type.is_signed ? widen_each<int32_t, int64_t, int16_t>(stored, count, out)
                        : widen_each<int32_t, int64_t, uint16_t>(stored, count, out);
}

template <typename To, typename Convert>
void convert_byte_arrays(const char* stored, size_t count, char* out, Convert convert) {
  const auto* arrays = reinterpret_cast<const std::string_view*>(stored);
  for (size_t i = 0; i < count; ++i) store<To>(out + i * sizeof(To), convert(arrays[i]));
}

/// `bytes` lies in padded memory.
template <typename To>
To big_endian_integer(std::string_view bytes) {
  if (bytes.empty()) corrupt("a decimal has no bytes");
  while (bytes.size() > sizeof(To)) {
    if (bytes[0] != (static_cast<int8_t>(bytes[1]) < 0 ? '\xFF' : '\0')) corrupt("a decimal exceeds its precision");
    bytes.remove_prefix(1);
  }
  const uint64_t high = __builtin_bswap64(load<uint64_t>(bytes.data()));
  const size_t unused_bits = 8 * (sizeof(To) - bytes.size());
  if constexpr (sizeof(To) == sizeof(uint64_t)) {
    return static_cast<To>(high) >> unused_bits;
  } else {
    return static_cast<To>(UInt128{high} << 64 | __builtin_bswap64(load<uint64_t>(bytes.data() + 8))) >> unused_bits;
  }
}

double half_float(std::string_view bytes) {
  const auto bits = load<uint16_t>(bytes.data());
  const int exponent = bits >> 10 & 0x1F;
  const int fraction = bits & 0x3FF;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
  if (exponent == 0x1F) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

void convert_bytes(Storage storage, const char* stored, size_t count, char* out) {
  switch (storage) {
    case Storage::kInt64: return convert_byte_arrays<int64_t>(stored, count, out, big_endian_integer<int64_t>);
    case Storage::kInt128: return convert_byte_arrays<Int128>(stored, count, out, big_endian_integer<Int128>);
    case Storage::kDouble: return convert_byte_arrays<double>(stored, count, out, half_float);
    default: std::memcpy(out, stored, count * sizeof(std::string_view));
  }
}

void convert_physical(const Leaf& leaf, const char* stored, size_t count, char* out) {
  constexpr size_t kInt96Size = 12;
  if (count == 0) return;
  const Storage storage = leaf.type.storage();
  switch (leaf.physical) {
    case Physical::kBoolean: return widen_each<uint8_t, int64_t>(stored, count, out);
    case Physical::kInt32:
      if (is_narrow_integer(leaf)) return widen_narrow_integers(leaf.type, stored, count, out);
      return leaf.type.is_signed ? widen_integers<int32_t>(storage, stored, count, out)
                                 : widen_integers<uint32_t>(storage, stored, count, out);
    case Physical::kInt64: return widen_integers<int64_t>(storage, stored, count, out);
    case Physical::kFloat: return widen_each<float, double>(stored, count, out);
    case Physical::kDouble: return widen_each<double, double>(stored, count, out);
    case Physical::kInt96:
      for (size_t i = 0; i < count; ++i) store(out + i * sizeof(Int128), int96_nanoseconds(stored + i * kInt96Size));
      return;
    case Physical::kByteArray:
    case Physical::kFixedLenByteArray:
      // Here the error can still name the file and the page.
      if (leaf.type.kind == Kind::kGeometry)
        std::for_each_n(reinterpret_cast<const std::string_view*>(stored), count, check_wkb);
      return convert_bytes(storage, stored, count, out);
  }
}

}  // namespace

Int128 int96_nanoseconds(const char* stored) {
  constexpr int64_t kJulianDayOf1970 = 2'440'588;
  constexpr int64_t kNanosecondsInDay = 86'400'000'000'000;
  constexpr Int128 kEarliestInSpark = Int128{std::numeric_limits<int64_t>::min()} * 1000;
  const Int128 value = Int128{load<int32_t>(stored + 8) - kJulianDayOf1970} * kNanosecondsInDay + load<int64_t>(stored);
  // Spark counts 64-bit microseconds from Julian day 0, which wraps for the last years that it can hold.
  return value < kEarliestInSpark ? value - 2 * kEarliestInSpark : value;
}

void convert_stored(const Leaf& leaf, const char* stored, size_t count, char* out) {
  convert_physical(leaf, stored, count, out);
  if (leaf.rebaser) leaf.rebaser->rebase_all(out, count);
}

}  // namespace parquetfs::parquet
