#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/import/types/moment_text.h"
#include "core/value/value.h"

namespace parquetfs::import {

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
