#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/import/types/moment_text.h"
#include "core/value/value.h"

namespace parquetfs::import {

/// The commonest kind of number, which needs no more checks: spelt as it prints, and exact in a double.
std::optional<int64_t> short_integer(std::string_view text);

struct PlainNumber {
  std::string text;
  bool was_grouped = false;
};

/// Rewrites `1.234,5`, whose `point` is a comma, as `1234.5`. Empty if the marks are where no number has them.
std::optional<PlainNumber> plain_number(std::string_view text, char point);

struct NumberShape {
  bool is_whole = false;  ///< Has neither a point nor an exponent.
  int whole_digits = 0;
  int scale = 0;
};

/// Empty for text that is no numeral, and for `007` and `+353`, which say more than their numbers do.
std::optional<NumberShape> shape_of_number(std::string_view plain);

/// How the text of one column becomes values.
struct Reading {
  Type type;
  char point = '.';      ///< The decimal mark.
  bool grouped = false;  ///< Whether numbers may set their thousands apart.
  DayOrder order = DayOrder::kUnknown;
  std::string date_format;

  bool operator==(const Reading& other) const = default;
};

/// The scalar that the text spells, if the type holds it. Only a float is rounded. Spaces around a value that is not
/// text are ignored.
std::optional<Value> read_value(const Reading& reading, std::string_view text);

/// Whether the text is a whole number, and the value that was read of it a float that is another.
bool rounds_whole_number(const Reading& reading, std::string_view text, const Value& value);

std::string_view without_spaces_around(std::string_view text);

/// The start of a value's text, for a message.
std::string excerpt_of(std::string_view text);

}  // namespace parquetfs::import
