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

/// Memory that grows step by step is copied, and leaves holes.
void reserve_slots(size_t slots, Column& column) {
  const Type& type = *column.type;
  const size_t size = column.size + slots;
  if (type.kind == Kind::kStruct) {
    for (Column& child : column.children) reserve_slots(slots, child);
  } else if (type.is_nested()) {
    column.offsets.reserve(size + 1);
  } else {
    column.values.reserve(size * width_of(type.storage()));
  }
}

void append_elements(const Conversion& conversion, const json::Json& json, Column& column) {
  add_filled_slot(column);
  if (column.offsets.empty()) column.offsets.push_back(0);
  constexpr size_t kManyElements = 1024;
  if (const size_t count = json.items.size(); count >= kManyElements) {
    for (Column& child : column.children) reserve_slots(count, child);
  }
  for (const json::Json& item : json.items) {
    if (json.is_object())
      conversion.children.front().append({json::Json::Is::kString, json.key, item.key}, column.children[0]);
    conversion.children.back().append(item, column.children.back());
  }
  column.offsets.push_back(static_cast<uint32_t>(column.children.back().size));
}

}  // namespace

std::optional<std::string_view> repeated_key(std::span<std::string_view> keys) {
  constexpr size_t kFewKeys = 16;
  if (keys.size() <= kFewKeys) {
    for (size_t i = 1; i < keys.size(); ++i) {
      for (const std::string_view earlier : keys.first(i)) {
        if (earlier.size() == keys[i].size() && (earlier.empty() || earlier.back() == keys[i].back()) &&
            earlier == keys[i])
          return earlier;
      }
    }
    return std::nullopt;
  }
  // Their sizes settle most comparisons.
  std::ranges::sort(keys, {}, [](std::string_view key) { return std::pair(key.size(), key); });
  const auto repeated = std::ranges::adjacent_find(keys);
  return repeated == keys.end() ? std::nullopt : std::optional(*repeated);
}

void Conversion::add_child(std::string name, Conversion child, bool nullable) {
  constexpr size_t kShortestElement = sizeof "0," - 1;
  children_bytes += child.slot_bytes();
  has_wide_elements |=
      child.has_wide_elements || (type().kind != Kind::kStruct && children_bytes > kDenseFactor * kShortestElement);
  reading.type.children.push_back({.name = std::move(name), .type = child.type(), .nullable = nullable});
  children.push_back(std::move(child));
}

size_t Conversion::slot_bytes() const {
  const size_t nested_bytes = type().kind == Kind::kStruct ? children_bytes : sizeof(uint32_t);
  return sizeof(uint8_t) + (type().is_nested() ? nested_bytes : width_of(type().storage()));
}

size_t Conversion::wide_bytes(const json::Json& json) const {
  if (!has_wide_elements) return 0;
  size_t bytes = 0;
  if (type().kind == Kind::kStruct) {
    size_t likely = 0;
    for (const json::Json& member : json.items) {
      const std::optional<size_t> place = member.is_nested() ? keys.find(member.key, likely) : std::nullopt;
      if (place) bytes += children[*place].wide_bytes(member);
      likely = place.value_or(likely) + 1;
    }
  } else {
    for (const json::Json& item : json.items) bytes += children_bytes + children.back().wide_bytes(item);
  }
  return bytes;
}

size_t Conversion::count_columns() const {
  size_t count = children.empty() ? 1 : 0;
  for (const Conversion& child : children) count += child.count_columns();
  return count;
}

void Conversion::append(const json::Json& json, Column& column) const {
  const Kind kind = type().kind;
  if (json.is_null()) return append_value(column, {});
  if (kind == Kind::kString) {
    return append_filled(json.is_nested() ? column.arena.copy(json::to_text(json)) : column.arena.copy(json.text),
                         column);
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
