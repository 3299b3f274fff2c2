#pragma once

#include "core/value/parse/parse.h"

namespace parquetfs::inline value {

/// parse_literal() for integers and decimals.
std::optional<Literal> parse_exact_number(const Type& type, std::string_view text);

/// parse_literal() for floats.
std::optional<Literal> parse_float(int bits, std::string_view text);

/// Whether the text is a number with no more digits before the point than the decimal type has.
bool within_precision(const Type& type, std::string_view text);

/// The Literal whose floor and ceiling would be these, if the type's storage had no limits.
Literal integer_literal(const Type& type, Int128 floor, Int128 ceiling);

}  // namespace parquetfs::inline value
