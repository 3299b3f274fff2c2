#pragma once

#include <optional>
#include <string_view>

#include "core/base/text.h"
#include "core/value/value.h"

namespace parquetfs::table::iceberg {

/// The "16" of "bucket[16]", given "bucket[" and ']'.
inline std::optional<std::string_view> enclosed(std::string_view text, std::string_view opening, char closing) {
  if (!text.starts_with(opening) || !text.ends_with(closing)) return std::nullopt;
  return trimmed(text.substr(opening.size(), text.size() - opening.size() - 1));
}

// The forms in which Iceberg's metadata holds one value.

/// Big-endian two's complement. Null if there are no bytes, or the number needs more than 128 bits.
Value decode_decimal(std::string_view bytes);

/// A bound, which may be from before its column was promoted to `type`. Null if it is no value of that type.
Value decode_bound(const Type& type, std::string_view bytes);

/// A partition value, as AvroValue::scalar() gave it. Empty if it is no value of that type.
std::optional<Value> typed_partition_value(const Type& type, const Value& stored);

/// A default, from the text of its JSON. Empty if it is no value of that type.
std::optional<Value> parse_default(const Type& type, std::string_view text);

/// How many of a timestamp's steps make a day; 1 for a date.
Int128 ticks_per_day(const Type& type);

/// Bytes above all that start with `prefix`. Null if there are none.
Value above_all_with_prefix(std::string prefix);

}  // namespace parquetfs::table::iceberg
