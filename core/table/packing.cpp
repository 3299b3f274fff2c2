#include "core/table/packing.h"

#include <limits>

namespace parquetfs::table {
namespace {

enum class PackedAs : char { kNull, kInt64, kInt128, kDouble, kText };

}  // namespace

void pack_value(const Value& value, std::string& out) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    pack_fixed(PackedAs::kText, out);
    pack_text(*text, out);
  } else if (const auto* number = std::get_if<double>(&value)) {
    pack_fixed(PackedAs::kDouble, out);
    pack_fixed(is_nan(value) ? std::numeric_limits<double>::quiet_NaN() : *number, out);
  } else if (is_null(value)) {
    pack_fixed(PackedAs::kNull, out);
  } else if (const Int128 integer = std::get<Int128>(value); integer == static_cast<int64_t>(integer)) {
    pack_fixed(PackedAs::kInt64, out);
    append_varint(to_zigzag(static_cast<int64_t>(integer)), out);
  } else {
    pack_fixed(PackedAs::kInt128, out);
    pack_fixed(integer, out);
  }
}

Value Unpacker::value() {
  switch (fixed<PackedAs>()) {
    case PackedAs::kInt64: return Int128{from_zigzag(number())};
    case PackedAs::kInt128: return fixed<Int128>();
    case PackedAs::kDouble: return fixed<double>();
    case PackedAs::kText: return std::string(text());
    default: return {};
  }
}

}  // namespace parquetfs::table
