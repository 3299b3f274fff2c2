#include "core/value/print/json_text.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/value/print/print.h"

namespace parquetfs::inline value {
namespace {

void append_json_binary(std::string_view bytes, std::string& out) {
  std::string text;
  append_bytes_text(Type::of(Kind::kBinary), bytes, text);
  append_json_string(text, out);
}

void append_json_float(double value, int bits, std::string& out) {
  char text[kMaxScalarText];
  const std::string_view printed(text, print_float(text, value, bits));
  if (!std::isfinite(value)) return append_json_string(printed, out);
  out += printed;
}

void append_json_decimal(Int128 unscaled, int scale, std::string& out) {
  char text[kMaxScalarText];
  out.append(text, print_decimal(text, unscaled, scale));
}

/// A date, time, timestamp or UUID.
char* print_quotable(char* out, const VariantValue& value) {
  switch (value.type()) {
    case VariantType::kDate: return print_date(out, static_cast<int64_t>(value.integer()));
    case VariantType::kTime: return print_time(out, static_cast<int64_t>(value.integer()), 6);
    case VariantType::kUtcMicros: return print_timestamp(out, value.integer(), 6, true);
    case VariantType::kLocalMicros: return print_timestamp(out, value.integer(), 6, false);
    case VariantType::kUtcNanos: return print_timestamp(out, value.integer(), 9, true);
    case VariantType::kLocalNanos: return print_timestamp(out, value.integer(), 9, false);
    default: return print_uuid(out, value.payload());
  }
}

void append_json_quoted(const VariantValue& value, std::string& out) {
  char text[kMaxScalarText];
  out.append(1, '"').append(text, print_quotable(text, value)).push_back('"');
}

void append_json_container(const VariantMetadata& metadata, const VariantValue& container, std::string& out) {
  const bool is_object = container.type() == VariantType::kObject;
  out += is_object ? '{' : '[';
  for (size_t i = 0; i < container.size(); ++i) {
    if (i > 0) out += ',';
    if (is_object) {
      append_json_string(metadata.name(container.field_id(i)), out);
      out += ':';
    }
    append_checked_variant_json(metadata, container.child(i), out);
  }
  out += is_object ? '}' : ']';
}

}  // namespace

void append_checked_variant_json(const VariantMetadata& metadata, const VariantValue& value, std::string& out) {
  switch (value.type()) {
    case VariantType::kNull: out += "null"; return;
    case VariantType::kTrue: out += "true"; return;
    case VariantType::kFalse: out += "false"; return;
    case VariantType::kInt8:
    case VariantType::kInt16:
    case VariantType::kInt32:
    case VariantType::kInt64: return append_json_decimal(value.integer(), 0, out);
    case VariantType::kDecimal4:
    case VariantType::kDecimal8:
    case VariantType::kDecimal16: return append_json_decimal(value.integer(), value.scale(), out);
    case VariantType::kFloat: return append_json_float(load<float>(value.payload().data()), 32, out);
    case VariantType::kDouble: return append_json_float(load<double>(value.payload().data()), 64, out);
    case VariantType::kBinary: return append_json_binary(value.payload(), out);
    case VariantType::kString: return append_json_string(value.payload(), out);
    case VariantType::kObject:
    case VariantType::kArray: return append_json_container(metadata, value, out);
    default: return append_json_quoted(value, out);
  }
}

namespace {

bool prints_bare(const Type& type, const Value& value) {
  if (type.kind == Kind::kFloat) return std::isfinite(std::get<double>(value));
  return type.kind == Kind::kBool || type.kind == Kind::kInt || type.kind == Kind::kDecimal;
}

void append_slot_json(const Column& column, size_t slot, std::string& out);

void append_slot_key(const Column& keys, size_t slot, std::string& out) {
  std::string text;
  if (keys.type->is_nested() || keys.is_null(slot)) {
    append_slot_json(keys, slot, text);
  } else {
    text = value_text(*keys.type, value_at(keys, slot));
  }
  append_json_string(text, out);
  out += ':';
}

void append_slot_elements(const Column& column, size_t slot, std::string& out) {
  const bool is_map = column.type->kind == Kind::kMap;
  out += is_map ? '{' : '[';
  for (size_t i = column.offsets[slot]; i < column.offsets[slot + 1]; ++i) {
    if (i > column.offsets[slot]) out += ',';
    if (is_map) append_slot_key(column.children.front(), i, out);
    append_slot_json(column.children.back(), i, out);
  }
  out += is_map ? '}' : ']';
}

void append_slot_fields(const Column& column, size_t slot, std::string& out) {
  out += '{';
  for (size_t i = 0; i < column.children.size(); ++i) {
    if (i > 0) out += ',';
    append_json_string(column.type->children[i].name, out);
    out += ':';
    append_slot_json(column.children[i], slot, out);
  }
  out += '}';
}

void append_slot_json(const Column& column, size_t slot, std::string& out) {
  const Type& type = *column.type;
  if (column.is_null(slot)) {
    out += "null";
  } else if (type.kind == Kind::kList || type.kind == Kind::kMap) {
    append_slot_elements(column, slot, out);
  } else if (type.kind == Kind::kStruct) {
    append_slot_fields(column, slot, out);
  } else if (type.kind == Kind::kVariant) {
    append_checked_variant_json(VariantMetadata(column.children[0].at<std::string_view>(slot)),
                                VariantValue(column.children[1].at<std::string_view>(slot)), out);
  } else if (const Value value = value_at(column, slot); prints_bare(type, value)) {
    out += value_text(type, value);
  } else {
    append_json_string(value_text(type, value), out);
  }
}

}  // namespace

void append_json_string(std::string_view text, std::string& out) {
  constexpr std::string_view kNamed = "\b\f\n\r\t\"\\";
  constexpr std::string_view kNames = "bfnrt\"\\";
  out += '"';
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) out += std::exchange(text, {});
  while (!text.empty()) {
    const Utf8Sequence sequence = first_sequence(text);
    if (const size_t named = kNamed.find(text.front()); named != std::string_view::npos) {
      out += {'\\', kNames[named]};
    } else if (const auto byte = static_cast<uint8_t>(text.front()); byte < ' ') {
      out += fmt::format("\\u{:04x}", byte);
    } else {
      out += sequence.valid ? text.substr(0, sequence.size) : "\xEF\xBF\xBD";
    }
    text.remove_prefix(sequence.size);
  }
  out += '"';
}

void cast_to_json(Column& column, const Type& string) {
  Column texts;
  texts.reset(string);
  for (size_t slot = 0; slot < column.size; ++slot) {
    Value text;
    if (!column.is_null(slot)) append_slot_json(column, slot, text.emplace<std::string>());
    append_value(texts, text);
  }
  column = std::move(texts);
}

}  // namespace parquetfs::inline value
