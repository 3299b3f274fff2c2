#include "core/json/json.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/json/packer.h"
#include "core/json/reader.h"
#include "core/value/print/json_writer.h"
#include "core/value/print/print.h"

namespace parquetfs::json {
namespace {

template <typename Integer>
std::optional<Integer> integer_in(const Json& json) {
  return json.is == Json::Is::kNumber ? whole_number<Integer>(json.text) : std::nullopt;
}

void require_kind(const Json& json, Json::Is wanted, std::string_view name) {
  if (json.is != wanted) corrupt("'{}' must be {}, not {}", name, describe(wanted), describe(json.is));
}

Items items_unless_null(Json json, Json::Is wanted) {
  if (!json.is_null()) require_kind(json, wanted, json.key);
  return std::move(json.items);
}

void pack_slot(const Column& column, size_t slot, Packer& out) {
  const Type& type = *column.type;
  if (column.is_null(slot)) return out.add_scalar(Json::Is::kNull, {});
  if (type.kind == Kind::kString) return out.add_scalar(Json::Is::kString, column.at<std::string_view>(slot));
  if (!type.is_nested()) return out.add_scalar(Json::Is::kNumber, value_text(type, value_at(column, slot)));
  out.add_nested(type.kind == Kind::kList ? Json::Is::kArray : Json::Is::kObject, [&] {
    if (type.kind == Kind::kStruct) {
      for (size_t i = 0; i < type.children.size(); ++i) {
        if (column.children[i].is_null(slot)) continue;
        out.add_scalar(Json::Is::kString, type.children[i].name);
        pack_slot(column.children[i], slot, out);
      }
      return;
    }
    for (size_t i = column.offsets[slot]; i < column.offsets[slot + 1]; ++i) {
      const Column& keys = column.children.front();
      if (type.kind == Kind::kMap)
        keys.type->is_nested() ? out.add_scalar(Json::Is::kString, {}) : pack_slot(keys, i, out);
      pack_slot(column.children.back(), i, out);
    }
  });
}

/// `out` is called `name` afterwards.
std::optional<JsonFlaw> parse_named(std::string_view text, std::string_view name, const Dialect& dialect, Json& out) {
  // A table's schema takes three levels for each struct.
  constexpr size_t kMaxJsonDepth = 320;
  constexpr size_t kLongestText = size_t{1} << 30;
  if (text.size() > kLongestText) past_limit("its JSON is past the limit of {} GiB", kLongestText >> 30);
  // Zero bytes point to a crash or to UTF-16, which says more than any flaw before them.
  if (const size_t zero = text.find('\0'); zero != std::string_view::npos) return JsonFlaw{zero, "a zero byte"};
  Reader reader;
  reader.start(text, kMaxJsonDepth, dialect.has_bare_floats);
  // Long strings and arrays have longer heads than brackets, so this leaves them some room.
  Packer packer(name, std::exchange(out, {}), text.size() + text.size() / 8 + 16);
  Token first;
  if (!reader.next(first) || !packer.add_read(reader, first, dialect.nulls) || !reader.finish()) return reader.flaw();
  out = std::move(packer).finish();
  return std::nullopt;
}

void write_json(const Json& json, JsonWriter& writer) {
  const auto items = [&] {
    for (const Json& item : json.items) write_json(item, json.is_object() ? writer.key(item.key) : writer);
  };
  switch (json.is) {
    case Json::Is::kNull: return writer.null();
    case Json::Is::kString: return writer.string(json.text);
    case Json::Is::kArray: return writer.array(items);
    case Json::Is::kObject: return writer.object(items);
    default: return writer.bare(json.text);
  }
}

}  // namespace

std::string_view describe(Json::Is is) {
  static constexpr std::array kNames{"null", "a boolean", "a number", "a string", "an array", "an object"};
  return kNames[static_cast<size_t>(is)];
}

size_t Items::size() const {
  size_t values = 0;
  for (std::string_view rest = body_; !rest.empty(); Json::take_body(rest)) ++values;
  return have_keys_ ? values / 2 : values;
}

Json Json::nested(Is is, std::span<const Json> items) {
  Packer out;
  out.add_nested(is, [&] {
    for (const Json& item : items) {
      if (is == Is::kObject) out.add_scalar(Is::kString, item.key);
      out.add(item);
    }
  });
  return std::move(out).finish();
}

Json Json::borrowed() const {
  Json view{is, key, text};
  view.items.body_ = items.body_;
  view.items.array_key_ = items.array_key_;
  view.items.have_keys_ = items.have_keys_;
  return view;
}

std::optional<int64_t> Json::count() const {
  const std::optional<int64_t> value = integer_in<int64_t>(*this);
  return value >= 0 ? value : std::nullopt;
}

Json Json::operator[](std::string_view name) const {
  Json member;
  if (!is_object()) return member;
  for (std::string_view rest = items.body_; !rest.empty(); take_body(rest)) {
    if (const std::string_view found = take_body(rest); found == name) {
      member.key = found;
      member.items.document_ = items.document_;
      member.take_value(rest);
      break;
    }
  }
  return member;
}

Text Json::as_string() const {
  require_kind(*this, Is::kString, key);
  return text;
}

int64_t Json::as_int64() const {
  if (const std::optional<uint64_t> bits = integer_in<uint64_t>(*this)) return static_cast<int64_t>(*bits);
  const std::optional<int64_t> value = integer_in<int64_t>(*this);
  if (!value) corrupt("'{}' must be a 64-bit integer", key);
  return *value;
}

int32_t Json::as_int32() const {
  const std::optional<int32_t> value = integer_in<int32_t>(*this);
  if (!value) corrupt("'{}' must be a 32-bit integer", key);
  return *value;
}

Items Json::as_array() const {
  require_kind(*this, Is::kArray, key);
  return items;
}

Json Json::at(std::string_view name) const {
  std::optional<Json> member = find(name);
  if (!member) corrupt("'{}' lacks '{}'", key, name);
  return *std::move(member);
}

Text Json::string_at(std::string_view name) const {
  const Json member = (*this)[name];
  require_kind(member, Is::kString, name);
  return member.text;
}

int64_t Json::count_at(std::string_view name) const {
  const std::optional<int64_t> value = (*this)[name].count();
  if (!value) corrupt("'{}' must be a whole number that is not negative", name);
  return *value;
}

std::optional<Json> Json::find(std::string_view name) const {
  require_kind(*this, Is::kObject, key);
  Json member = (*this)[name];
  return member.is_null() ? std::nullopt : std::optional(std::move(member));
}

std::optional<std::string> Json::find_string(std::string_view name) const {
  const std::optional<Json> member = find(name);
  return member ? std::optional(std::string(member->as_string())) : std::nullopt;
}

std::optional<int64_t> Json::find_int64(std::string_view name) const {
  const std::optional<Json> member = find(name);
  return member ? std::optional(member->as_int64()) : std::nullopt;
}

std::optional<int32_t> Json::find_int32(std::string_view name) const {
  const std::optional<Json> member = find(name);
  return member ? std::optional(member->as_int32()) : std::nullopt;
}

Items Json::array_at(std::string_view name) const { return items_unless_null((*this)[name], Is::kArray); }

Items Json::object_at(std::string_view name) const { return items_unless_null((*this)[name], Is::kObject); }

Json json_of(const Column& column, size_t slot) {
  if (column.is_null(slot)) return {};
  constexpr size_t kUsualSize = 256;
  Packer out({}, {}, kUsualSize);
  pack_slot(column, slot, out);
  return std::move(out).finish();
}

std::string to_text(const Json& json) {
  JsonWriter writer = JsonWriter::compact();
  write_json(json, writer);
  return std::move(writer).finish();
}

std::optional<JsonFlaw> try_parse_json(std::string_view text, Json& out, const Dialect& dialect) {
  return parse_named(text, {}, dialect, out);
}

Json parse_json(std::string_view text, std::string_view name) {
  Json json;
  if (const std::optional<JsonFlaw> flaw = parse_named(text, name, {}, json)) {
    corrupt("{}{} is not valid JSON at byte {}: {}", name.empty() ? "it" : "the ", name, flaw->offset + 1, flaw->cause);
  }
  return json;
}

}  // namespace parquetfs::json
