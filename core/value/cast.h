#pragma once

#include <optional>

#include "core/value/column.h"

namespace parquetfs::inline value {

/// Whether a Column of scalar type `from` is already, bit for bit, one of type `to`: int to bigint, float to double.
bool same_representation(const Type& from, const Type& to);

/// Whether converting keeps the order of values, so that converted bounds are still bounds.
bool keeps_order(const Type& from, const Type& to);

/// The same scalar as another type, if that holds it exactly.
std::optional<Value> cast_value(const Type& from, const Value& value, const Type& to);

/// Converts scalars in place, or nested values to strings. Throws, naming the value, if one does not convert exactly.
void cast_column(Column& column, const Type& to);

}  // namespace parquetfs::inline value
