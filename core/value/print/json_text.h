#pragma once

#include <string>
#include <string_view>

#include "core/value/column.h"
#include "core/value/variant/variant.h"

namespace parquetfs::inline value {

/// Appends compact JSON. The variant must have passed check_variant, as those in a Column have.
void append_checked_variant_json(const VariantMetadata& metadata, const VariantValue& value, std::string& out);

/// Invalid UTF-8 becomes U+FFFD.
void append_json_string(std::string_view text, std::string& out);

/// Replaces a nested column by a column of `string` that holds each value's JSON, as the views print it.
void cast_to_json(Column& column, const Type& string);

}  // namespace parquetfs::inline value
