#include "tests/views/format/text_model.h"

#include <fmt/core.h>

#include <map>

#include "core/value/print/print.h"

namespace parquetfs::views::format {
namespace {

/// Whether some character's UTF-8 starts with `bytes`, judged by the code points that they leave open.
bool starts_a_character(std::string_view bytes, size_t length) {
  uint32_t least = static_cast<uint8_t>(bytes[0]) & 0x7FU >> length;
  for (const char byte : bytes.substr(1)) {
    if ((byte & 0xC0) != 0x80) return false;
    least = least << 6 | (byte & 0x3F);
  }
  const size_t open_bits = 6 * (length - bytes.size());
  const uint32_t most = ((least + 1) << open_bits) - 1;
  least <<= open_bits;
  const uint32_t first = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  return most >= first && least <= 0x10FFFF && (least < 0xD800 || most > 0xDFFF);
}

std::string repaired_utf8(std::string_view text) {
  std::string out;
  for (size_t taken = 0; !text.empty(); text.remove_prefix(taken)) {
    const auto length = static_cast<size_t>(std::countl_one(static_cast<uint8_t>(text[0])));
    taken = 1;
    while (length <= 4 && taken < std::min(length, text.size()) &&
           starts_a_character(text.substr(0, taken + 1), length))
      ++taken;
    out += length == 0 || (length > 1 && taken == length) ? text.substr(0, taken) : "\uFFFD";
  }
  return out;
}

std::string replaced(std::string_view text, const std::map<char, std::string>& replacements) {
  std::string out;
  for (const char byte : text) out += replacements.contains(byte) ? replacements.at(byte) : std::string(1, byte);
  return out;
}

std::string model_json(const Column& column, size_t slot);

std::string model_text(const Column& column, size_t slot) {
  if (column.is_null(slot)) return "";
  return column.type->is_nested() ? model_json(column, slot) : value_text(*column.type, value_at(column, slot));
}

std::string model_json(const Column& column, size_t slot) {
  const Type& type = *column.type;
  if (column.is_null(slot)) return "null";
  if (!type.is_nested()) {
    const std::string text = model_text(column, slot);
    const bool finite = type.kind == Kind::kFloat && text != "NaN" && !text.ends_with("inf");
    const bool bare =
        finite || type.numeral || type.kind == Kind::kBool || type.kind == Kind::kInt || type.kind == Kind::kDecimal;
    return bare ? text : model_escaped(Escaping::kJson, text);
  }
  std::string items;
  const auto add = [&](const std::string& key, const Column& child, size_t at) {
    if (!items.empty()) items += ',';
    if (type.kind != Kind::kList) items += model_escaped(Escaping::kJson, key) + ":";
    items += model_json(child, at);
  };
  if (type.kind == Kind::kStruct) {
    for (size_t i = 0; i < type.children.size(); ++i) add(type.children[i].name, column.children[i], slot);
  } else {
    for (size_t i = column.offsets[slot]; i < column.offsets[slot + 1]; ++i) {
      add(type.kind == Kind::kMap ? model_text(column.children[0], i) : "", column.children.back(), i);
    }
  }
  return type.kind == Kind::kList ? "[" + items + "]" : "{" + items + "}";
}

std::string model_field(TextFormat format, const Column& column, size_t slot, bool alone) {
  const Type& type = *column.type;
  const std::string text = model_text(column, slot);
  if (format == TextFormat::kTsv || format == TextFormat::kTxt) {
    return type.kind == Kind::kString ? model_escaped(Escaping::kTsv, text) : text;
  }
  if (column.is_null(slot) && !alone) return "";
  const bool is_text = (type.kind == Kind::kString && !type.numeral) || type.kind == Kind::kBinary;
  return model_escaped(format == TextFormat::kExcelCsv && is_text ? Escaping::kExcel : Escaping::kCsv, text);
}

}  // namespace

std::string model_escaped(Escaping escaping, std::string_view text) {
  static const std::map<char, std::string> kTsv{{'\\', "\\\\"}, {'\t', "\\t"}, {'\n', "\\n"}, {'\r', "\\r"}};
  static const auto kJson = [] {
    auto escapes = kTsv;
    escapes.insert({{'"', "\\\""}, {'\b', "\\b"}, {'\f', "\\f"}});
    for (int byte = 0; byte < ' '; ++byte) escapes.emplace(byte, fmt::format("\\u{:04x}", byte));
    return escapes;
  }();
  if (escaping == Escaping::kTsv) return replaced(text, kTsv);
  if (escaping == Escaping::kJson) return '"' + replaced(repaired_utf8(text), kJson) + '"';
  const bool formula = escaping == Escaping::kExcel && text.find_first_of("=+-@\t\r") == 0;
  std::string field = (formula ? "'" : "") + std::string(text);
  if (!field.empty() && field.find_first_of(",\"\r\n\t;|") == std::string::npos) return field;
  return '"' + replaced(field, {{'"', "\"\""}}) + '"';
}

std::string model_row(TextFormat format, const std::vector<std::string>& labels, const Batch& batch, size_t row) {
  const bool json = format == TextFormat::kJsonl;
  std::string line;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (i > 0) line += format == TextFormat::kTsv || format == TextFormat::kTxt ? '\t' : ',';
    line += json ? model_escaped(Escaping::kJson, labels[i]) + ":" + model_json(batch.columns[i], row)
                 : model_field(format, batch.columns[i], row, labels.size() == 1);
  }
  return json ? "{" + line + "}\n" : line + (format == TextFormat::kExcelCsv ? "\r\n" : "\n");
}

}  // namespace parquetfs::views::format
