#include "core/import/json/conversion.h"

#include "core/base/error.h"

namespace parquetfs::import {
namespace {

[[noreturn]] void refuse_value(const json::Json& json, const Type& type) {
  constexpr size_t kLongestShown = 80;
  const std::string text = json::to_text(json);
  const bool is_date = json.is_string() && (type.kind == Kind::kDate || type.kind == Kind::kTimestamp);
  corrupt("'{}' holds {}, which cannot be read as {}{}", json.key,
          text.size() > kLongestShown ? json::describe(json.is) : text, type_name(type),
          is_date ? "; --date-format says how dates are spelled" : "");
}

void add_filled_slot(Column& column) {
  if (!column.valid.empty()) column.valid.push_back(1);
  ++column.size;
}

void append_string(std::string_view text, Column& column) {
  add_filled_slot(column);
  store(column.values.extend(width_of(Storage::kBytes)), column.arena.copy(text));
}

void append_members(const Conversion& conversion, const json::Json& object, Column& column) {
  add_filled_slot(column);
  size_t likely = 0;
  for (const json::Json& member : object.items) {
    const std::optional<size_t> place = conversion.keys.find(member.key, likely);
    if (!place) corrupt("the key '{}' has no column", member.key);
    Column& child = column.children[*place];
    if (child.size == column.size) corrupt("two keys of an object stand for '{}'", conversion.keys.name(*place));
    conversion.children[*place].append(member, child);
    likely = *place + 1;
  }
  for (Column& child : column.children) {
    if (child.size < column.size) append_value(child, {});
  }
}

void append_elements(const Conversion& conversion, const json::Json& json, Column& column) {
  add_filled_slot(column);
  if (column.offsets.empty()) column.offsets.push_back(0);
  for (const json::Json& item : json.items) {
    if (json.is_object())
      conversion.children.front().append({json::Json::Is::kString, json.key, item.key}, column.children[0]);
    conversion.children.back().append(item, column.children.back());
  }
  column.offsets.push_back(static_cast<uint32_t>(column.children.back().size));
}

}  // namespace

size_t Conversion::count_columns() const {
  size_t count = children.empty() ? 1 : 0;
  for (const Conversion& child : children) count += child.count_columns();
  return count;
}

void Conversion::append(const json::Json& json, Column& column) const {
  const Kind kind = type().kind;
  if (json.is_null()) return append_value(column, {});
  if (kind == Kind::kString) {
    return json.is_nested() ? append_string(json::to_text(json), column) : append_string(json.text, column);
  }
  if (kind == Kind::kStruct && json.is_object()) return append_members(*this, json, column);
  if ((kind == Kind::kMap && json.is_object()) || (kind == Kind::kList && json.is_array())) {
    return append_elements(*this, json, column);
  }
  const std::optional<Value> value =
      json.is_nested() || type().is_nested() ? std::nullopt : read_value(reading, json.text);
  if (!value || is_null(*value)) refuse_value(json, type());
  append_value(column, *value);
}

}  // namespace parquetfs::import
