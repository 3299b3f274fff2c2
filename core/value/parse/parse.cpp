#include "core/value/parse/parse.h"

#include "core/base/text.h"
#include "core/value/parse/number.h"
#include "core/value/parse/text_cursor.h"
#include "core/value/parse/time.h"

namespace parquetfs::inline value {
namespace {

template <typename T>
std::optional<Literal> exactly(const std::optional<T>& value) {
  if (!value) return std::nullopt;
  return Literal{*value, *value};
}

std::optional<Int128> parse_bool(std::string_view text) {
  TextCursor cursor(text);
  if (cursor.skip_last("true") || text == "1") return 1;
  if (cursor.skip_last("false") || text == "0") return 0;
  return std::nullopt;
}

/// With all four hyphens or none.
std::optional<std::string> parse_uuid(std::string_view text) {
  const bool hyphens = text.size() == 36;
  if (!hyphens && text.size() != 32) return std::nullopt;
  std::string bytes;
  for (const int group : {4, 2, 2, 2, 6}) {
    if (hyphens && !bytes.empty()) {
      if (text.front() != '-') return std::nullopt;
      text.remove_prefix(1);
    }
    for (int i = 0; i < group; ++i, text.remove_prefix(2)) {
      const std::optional<char> byte = leading_hex_byte(text);
      if (!byte) return std::nullopt;
      bytes += *byte;
    }
  }
  return bytes;
}

}  // namespace

std::optional<Literal> parse_literal(const Type& type, std::string_view text) {
  switch (type.kind) {
    case Kind::kNull: return Literal{};
    case Kind::kBool: return exactly(parse_bool(text));
    case Kind::kInt:
    case Kind::kDecimal: return parse_exact_number(type, text);
    case Kind::kFloat: return parse_float(type.bits, text);
    case Kind::kDate:
    case Kind::kTimestamp: return parse_instant(type, text, /*whole_day=*/true);
    case Kind::kTime: return parse_time_of_day(type, text);
    case Kind::kString: return exactly<std::string>(std::string(text));
    case Kind::kBinary: return exactly<std::string>(hex_unescaped(text, "\\x"));
    case Kind::kUuid: return exactly(parse_uuid(text));
    case Kind::kInterval: return exactly(parse_interval(text));
    default: return std::nullopt;
  }
}

std::optional<Value> parse_value(const Type& type, std::string_view text) {
  std::optional<Literal> literal =
      type.kind == Kind::kTimestamp ? parse_instant(type, text, /*whole_day=*/false) : parse_literal(type, text);
  if (!literal || is_null(literal->floor)) return std::nullopt;
  if (literal->floor != literal->ceiling && !is_nan(literal->floor)) return std::nullopt;
  if (const auto* integer = std::get_if<Int128>(&literal->floor)) {
    if (!declared_range(type).holds(*integer)) return std::nullopt;
  } else if (type.kind == Kind::kDecimal && !within_precision(type, text)) {
    return std::nullopt;
  }
  return std::move(literal->floor);
}

}  // namespace parquetfs::inline value
