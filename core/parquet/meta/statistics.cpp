#include "core/parquet/meta/statistics.h"

#include <cmath>

#include "core/parquet/meta/calendar.h"
#include "core/parquet/read/stored_values.h"
#include "core/value/value.h"

namespace parquetfs::parquet {
namespace {

/// The bytes in a bound of any physical type but BYTE_ARRAY.
size_t bound_width(const Leaf& leaf) {
  switch (leaf.physical) {
    case Physical::kBoolean: return 1;
    case Physical::kInt32:
    case Physical::kFloat: return 4;
    case Physical::kInt64:
    case Physical::kDouble: return 8;
    case Physical::kInt96: return 12;
    default: return leaf.type_length;
  }
}

/// What the column's reader makes of one value, so that a bound means what a row does.
template <typename T>
T as_read(const Leaf& leaf, const void* stored) {
  T value{};
  convert_stored(leaf, static_cast<const char*>(stored), 1, reinterpret_cast<char*>(&value));
  return value;
}

/// Outside a day's nanoseconds, or before Julian day 0, the stored order need not be the order in time.
std::optional<Value> int96_bound(std::string_view bytes) {
  constexpr int64_t kNanosPerDay = 86'400'000'000'000;
  const auto nanos = load<int64_t>(bytes.data());
  const auto day = load<int32_t>(bytes.data() + sizeof(nanos));
  if (nanos < 0 || nanos >= kNanosPerDay || day < 0) return std::nullopt;
  return int96_nanoseconds(bytes.data());
}

std::optional<Value> byte_decimal_bound(const Type& type, std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  if (type.storage() == Storage::kBytes) return std::string(bytes);
  Int128 value = has_sign_bit(bytes) ? -1 : 0;
  for (const char byte : bytes) {
    if (__builtin_mul_overflow(value, 256, &value)) return std::nullopt;
    value += static_cast<uint8_t>(byte);
  }
  return value;
}

template <typename Signed>
Int128 integer_bound(const Type& type, std::string_view bytes) {
  if (type.kind == Kind::kInt && !type.is_signed) return load<std::make_unsigned_t<Signed>>(bytes.data());
  return load<Signed>(bytes.data());
}

std::optional<Value> bound_as_stored(const Leaf& leaf, std::string_view bytes) {
  const Type& type = leaf.type;
  if (type.kind == Kind::kNull || type.kind == Kind::kUnreadable) return std::nullopt;
  if (leaf.physical != Physical::kByteArray && bytes.size() != bound_width(leaf)) return std::nullopt;
  switch (leaf.physical) {
    case Physical::kBoolean: return Int128{bytes[0] != 0 ? 1 : 0};
    case Physical::kInt32: return integer_bound<int32_t>(type, bytes);
    case Physical::kInt64: return integer_bound<int64_t>(type, bytes);
    case Physical::kInt96: return int96_bound(bytes);
    case Physical::kFloat: return double{load<float>(bytes.data())};
    case Physical::kDouble: return load<double>(bytes.data());
    default: break;
  }
  if (type.kind == Kind::kFloat) return as_read<double>(leaf, &bytes);
  if (type.kind == Kind::kDecimal) return byte_decimal_bound(type, bytes);
  return std::string(bytes);
}

bool is_stored_as_bytes(const Leaf& leaf) {
  return leaf.physical == Physical::kByteArray || leaf.physical == Physical::kFixedLenByteArray;
}

/// Whether comparing the physical values as signed gives the type's own order.
bool has_signed_order(const Leaf& leaf) {
  return !is_stored_as_bytes(leaf) && leaf.physical != Physical::kInt96 && leaf.type.is_signed;
}

/// What holds for the old fields and the new alike.
std::string_view why_unordered(const Leaf& leaf) {
  const Kind kind = leaf.type.kind;
  if (kind == Kind::kNull || kind == Kind::kInterval || kind == Kind::kGeometry) return "its type has no order";
  if (kind == Kind::kUnreadable || leaf.unknown_annotation) return "its type's order is not known";
  return {};
}

/// Why the new fields mean nothing, whoever wrote them.
std::string_view why_order_is_unknown(const Footer& footer, size_t leaf) {
  const Leaf& column = footer.schema->leaves[leaf];
  const ColumnOrder order = footer.column_orders[leaf];
  if (column.physical == Physical::kInt96) return order == ColumnOrder::kInt96Timestamp ? "" : "INT96 has no order";
  if (const std::string_view why = why_unordered(column); !why.empty()) return why;
  const bool is_known =
      order == ColumnOrder::kTypeDefined || (order == ColumnOrder::kIeee754Total && column.type.kind == Kind::kFloat);
  return is_known ? "" : "the footer names no known order for the column";
}

/// Sets the chunk's minimum and maximum, or says why not.
std::string_view set_chunk_bounds(const Footer& footer, size_t index, const Chunk& chunk, bool index_is_sound,
                                  Bounds& bounds) {
  const Leaf& leaf = footer.schema->leaves[index];
  const Statistics& stored = chunk.statistics;
  const bool has_new = stored.min && stored.max;
  const bool has_old = stored.legacy_min && stored.legacy_max;
  const std::string_view no_order = why_order_is_unknown(footer, index);
  if (chunk.is_locked()) return chunk.why_locked;
  if (leaf.physical == Physical::kInt96 && !no_order.empty()) return no_order;
  if (!has_new && !has_old) return "the writer stored no minimum and maximum";
  if (const std::string_view why = why_unordered(leaf); !why.empty()) return why;
  if (const auto why = footer.faults.why_wrong(Statistic::kBounds, leaf, &chunk); !why.empty()) return why;
  if (bounds_depend_on_index(footer, index) && !index_is_sound) return "this writer leaves out pages that hold a NaN";
  const bool has_both = has_new && has_old && has_signed_order(leaf) && leaf.type.kind != Kind::kFloat;
  if (has_both && (stored.min != stored.legacy_min || stored.max != stored.legacy_max)) {
    return "the old and the new min and max differ";
  }
  if (has_new && no_order.empty()) return set_bounds(leaf, *stored.min, *stored.max, bounds);
  if (has_old && has_signed_order(leaf)) return set_bounds(leaf, *stored.legacy_min, *stored.legacy_max, bounds);
  return has_new ? no_order : "the old min and max are in signed order, which this type is not";
}

bool is_nan_bound(const Value& value) {
  return std::holds_alternative<double>(value) && std::isnan(std::get<double>(value));
}

}  // namespace

std::optional<Value> decode_bound(const Leaf& leaf, std::string_view bytes) {
  std::optional<Value> stored = bound_as_stored(leaf, bytes);
  if (!stored || !leaf.rebaser) return stored;
  const Int128 ticks = std::get<Int128>(*stored);
  return leaf.rebaser->rebase(ticks).value_or(ticks);
}

bool calendar_spoils_bounds(const Leaf& leaf, std::string_view min, std::string_view max) {
  if (!leaf.rebaser) return false;
  const std::optional<Value> low = bound_as_stored(leaf, min);
  const std::optional<Value> high = bound_as_stored(leaf, max);
  return low && high && !leaf.rebaser->keeps_bounds(std::get<Int128>(*low), std::get<Int128>(*high));
}

std::string_view why_no_page_bounds(const Footer& footer, size_t leaf) {
  const std::string_view fault = footer.faults.why_wrong(Statistic::kPageBounds, footer.schema->leaves[leaf]);
  return fault.empty() ? why_order_is_unknown(footer, leaf) : fault;
}

std::string_view set_bounds(const Leaf& leaf, std::string_view min, std::string_view max, Bounds& bounds) {
  constexpr std::string_view kNoValue = "a bound is not a value of the column's type";
  std::optional<Value> low = decode_bound(leaf, min);
  std::optional<Value> high = decode_bound(leaf, max);
  if (!low || !high) return kNoValue;
  // A writer that let a NaN into one bound compared the other with it too.
  if (is_nan_bound(*low) || is_nan_bound(*high)) return "a bound is NaN";
  if (is_narrow_integer(leaf)) {
    // The values then have stray upper bits, and their stored order is not their own.
    const IntegerRange range = declared_range(leaf.type);
    if (!range.holds(std::get<Int128>(*low)) || !range.holds(std::get<Int128>(*high))) return kNoValue;
  }
  if (calendar_spoils_bounds(leaf, min, max)) return "a bound is so old that the calendar leaves it in doubt";
  if (std::is_gt(compare(leaf.type, *low, *high))) return "the minimum is above the maximum";
  bounds.min = *std::move(low);
  bounds.max = *std::move(high);
  return {};
}

Bounds chunk_bounds(const Footer& footer, size_t leaf, const Chunk& chunk, bool index_is_sound) {
  Bounds bounds;
  const bool has_bounds = set_chunk_bounds(footer, leaf, chunk, index_is_sound, bounds).empty();
  bounds.may_have_nan = !has_bounds || chunk.statistics.nan_count != 0;
  if (const std::optional<uint64_t> nulls = trusted_null_count(footer, leaf, chunk)) {
    bounds.may_have_null = *nulls > 0;
    bounds.may_have_value = *nulls < static_cast<uint64_t>(chunk.value_count) || chunk.statistics.names_a_value();
  }
  return bounds;
}

bool bounds_depend_on_index(const Footer& footer, size_t leaf) {
  return footer.faults.nan_pages && footer.schema->leaves[leaf].type.kind == Kind::kFloat;
}

std::string why_no_bounds(const Footer& footer, size_t leaf, const Chunk& chunk, bool index_is_sound) {
  Bounds unused;
  return std::string(set_chunk_bounds(footer, leaf, chunk, index_is_sound, unused));
}

std::optional<uint64_t> trusted_null_count(const Footer& footer, size_t leaf, std::optional<int64_t> stored,
                                           uint64_t values, const Chunk* chunk) {
  const Leaf& column = footer.schema->leaves[leaf];
  // Writers disagree on whether an empty or a null list counts.
  if (column.max_repetition > 0) return std::nullopt;
  if (column.type.kind == Kind::kNull) return values;
  if (column.max_definition == 0) return 0;
  if (!stored || *stored < 0 || static_cast<uint64_t>(*stored) > values) return std::nullopt;
  if (footer.faults.inflated_null_counts && *stored != 0) return std::nullopt;
  if (!footer.faults.why_wrong(Statistic::kNullCount, column, chunk).empty()) return std::nullopt;
  return *stored;
}

std::optional<uint64_t> trusted_null_count(const Footer& footer, size_t leaf, const Chunk& chunk) {
  if (chunk.is_locked()) return std::nullopt;
  return trusted_null_count(footer, leaf, chunk.statistics.null_count, static_cast<uint64_t>(chunk.value_count),
                            &chunk);
}

bool trusts_bloom_filter(const Footer& footer, size_t leaf, const Chunk& chunk) {
  const Leaf& column = footer.schema->leaves[leaf];
  if (chunk.bloom_filter.offset == 0) return false;
  // Stray upper bits are hashed too, and only bounds show that there are none.
  if (is_narrow_integer(column) && !why_no_bounds(footer, leaf, chunk).empty()) return false;
  return footer.faults.why_wrong(Statistic::kBloomFilter, column, &chunk).empty();
}

}  // namespace parquetfs::parquet
