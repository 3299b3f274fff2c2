#pragma once

#include <optional>
#include <string_view>

#include "core/value/value.h"

namespace parquetfs::inline value {

/// Where some text falls among the values of a type: `floor` is the greatest value not above it and `ceiling` the least
/// not below it, each null when the type has none. They are one value when the text is exact. A number between two
/// steps of a decimal has floor < ceiling. A date alone, for a timestamp, stands for its whole UTC day: `ceiling` is
/// the day's first tick and `floor` its last. So `= text` is always [ceiling, floor], `< text` is below ceiling, and
/// `> text` is above floor. A type's values are here all that its storage holds: see storage_range().
struct Literal {
  Value floor;
  Value ceiling;
};

/// Reads everything that value_text prints, and the other spellings that filters take. Empty if the text is no such
/// value. A float is rounded to the type's width.
std::optional<Literal> parse_literal(const Type& type, std::string_view text);

/// The value that the text is exactly, within the type's range and precision. A date alone is its midnight.
std::optional<Value> parse_value(const Type& type, std::string_view text);

}  // namespace parquetfs::inline value
