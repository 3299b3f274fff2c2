// For small objects from servers, commands and users' files. They may hold secrets, which a parser's message would
// quote.
#pragma once

#include <string>
#include <string_view>

#include "core/json/json.h"

namespace parquetfs::json {

/// A null unless the text is one JSON object. Throws only past the limits of try_parse_json().
inline Json object_or_null(std::string_view text) {
  Json value;
  return try_parse_json(text, value) || !value.is_object() ? Json() : value;
}

/// Empty unless the object has a string of that name.
inline std::string string_or_empty(const Json& object, std::string_view name) {
  const Json member = object[name];
  return member.is_string() ? std::string(member.text) : "";
}

}  // namespace parquetfs::json
