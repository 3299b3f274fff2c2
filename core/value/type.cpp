#include "core/value/type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <utility>

#include "core/value/geometry/spatial.h"

namespace parquetfs::inline value {
namespace {

std::string integer_name(const Type& type) {
  constexpr std::array kNames{"tinyint", "smallint", "int", "bigint"};
  return fmt::format("{}{}", type.is_signed ? "" : "u", kNames.at(std::countr_zero(type.bits / 8U)));
}

/// Microseconds, the unit of most writers, go unsaid.
std::string with_unit(const char* name, int scale) { return scale == 6 ? name : fmt::format("{}({})", name, scale); }

std::string children_names(const Type& type) {
  std::string names;
  for (const Field& child : type.children) {
    if (&child != type.children.data()) names += ',';
    if (type.kind == Kind::kStruct) names += child.name + ':';
    names += type_name(child.type);
  }
  return names;
}

Type widen_integers(const Type& a, const Type& b) {
  if (a.duration_scale && b.duration_scale) return Type::duration(std::max(*a.duration_scale, *b.duration_scale));
  if (a.is_signed == b.is_signed) return Type::integer(std::max(a.bits, b.bits), a.is_signed);
  const auto signed_bits = [](const Type& type) { return type.is_signed ? type.bits : type.bits * 2; };
  const int bits = std::max(signed_bits(a), signed_bits(b));
  return bits <= 64 ? Type::integer(bits) : Type::decimal(20, 0);
}

std::optional<Type> widen_decimals(const Type& a, const Type& b) {
  const int32_t scale = std::max(a.scale, b.scale);
  int32_t precision = 0;
  if (__builtin_add_overflow(std::max(whole_digits(a), whole_digits(b)), scale, &precision)) return std::nullopt;
  return Type::decimal(precision, scale);
}

std::optional<Type> widen_timestamps(const Type& a, const Type& b) {
  if (a.int96 || b.int96) return Type::int96_timestamp();
  if (a.utc != b.utc) return std::nullopt;
  Type merged = Type::timestamp(std::max(a.scale, b.scale), a.utc);
  merged.wide = a.wide || b.wide || a.scale != b.scale;
  return merged;
}

bool is_whole_number(const Type& type) {
  return type.kind == Kind::kInt || (type.kind == Kind::kDecimal && type.scale == 0);
}

/// `a` is of the earlier kind.
std::optional<Type> widen_kinds(const Type& a, const Type& b) {
  // Signed and unsigned 64-bit integers merge to a decimal, which must then take whatever they take.
  if (is_whole_number(a) && is_whole_number(b)) return widen_decimals(a, b);
  if (is_whole_number(a) ? b.kind == Kind::kFloat : a.kind == Kind::kFloat && is_whole_number(b)) {
    return Type::floating(64);
  }
  // Many programs rewrite GeoParquet without its key.
  if (a.kind == Kind::kBinary && is_stored_as_binary(b)) return Type::of(Kind::kBinary);
  return std::nullopt;
}

}  // namespace

Type Type::of(Kind kind) {
  if (kind != Kind::kVariant) return {.kind = kind};
  const Type binary{.kind = Kind::kBinary};
  return {.kind = kind, .children = {{"metadata", binary}, {"value", binary}}};
}

Type Type::integer(int bits, bool is_signed) {
  return {.kind = Kind::kInt, .bits = static_cast<uint8_t>(bits), .is_signed = is_signed};
}

Type Type::floating(int bits) { return {.kind = Kind::kFloat, .bits = static_cast<uint8_t>(bits)}; }

Type Type::decimal(int precision, int scale) {
  return {.kind = Kind::kDecimal, .precision = precision, .scale = scale};
}

Type Type::duration(int scale) {
  return {.kind = Kind::kInt, .bits = 64, .duration_scale = static_cast<uint8_t>(scale)};
}

Type Type::time(int scale, bool utc) { return {.kind = Kind::kTime, .utc = utc, .scale = scale}; }

Type Type::timestamp(int scale, bool utc) { return {.kind = Kind::kTimestamp, .utc = utc, .scale = scale}; }

Type Type::int96_timestamp() { return {.kind = Kind::kTimestamp, .wide = true, .int96 = true, .scale = 9}; }

Type Type::unreadable(std::string why) { return {.kind = Kind::kUnreadable, .note = std::move(why)}; }

// Defaulting this crashes clang 16. The binding stops compiling if a member is left out.
bool Type::operator==(const Type& other) const {
  const auto& [its_kind, its_bits, its_is_signed, its_utc, its_wide, its_int96, its_numeral, its_precision, its_scale,
               its_duration_scale, its_children, its_note] = other;
  return std::tie(kind, bits, is_signed, utc, wide, int96, numeral, precision, scale, duration_scale, children, note) ==
         std::tie(its_kind, its_bits, its_is_signed, its_utc, its_wide, its_int96, its_numeral, its_precision,
                  its_scale, its_duration_scale, its_children, its_note);
}

int whole_digits(const Type& type) {
  if (type.kind == Kind::kDecimal) return type.precision - type.scale;
  switch (type.bits) {
    case 8: return 3;
    case 16: return 5;
    case 32: return 10;
    default: return type.is_signed ? 19 : 20;
  }
}

std::string type_name(const Type& type) {
  switch (type.kind) {
    case Kind::kNull: return "void";
    case Kind::kBool: return "boolean";
    case Kind::kInt: return type.duration_scale ? with_unit("duration", *type.duration_scale) : integer_name(type);
    case Kind::kFloat: return type.bits == 16 ? "float16" : type.bits == 32 ? "float" : "double";
    case Kind::kDecimal: return fmt::format("decimal({},{})", type.precision, type.scale);
    case Kind::kDate: return "date";
    case Kind::kTime: return with_unit("time", type.scale);
    case Kind::kTimestamp:
      return type.int96 ? "int96" : with_unit(type.utc ? "timestamp" : "timestamp_ntz", type.scale);
    case Kind::kString: return "string";
    case Kind::kBinary: return "binary";
    case Kind::kUuid: return "uuid";
    case Kind::kInterval: return "interval";
    case Kind::kGeometry: return is_geography(type) ? "geography" : "geometry";
    case Kind::kList: return fmt::format("array<{}>", children_names(type));
    case Kind::kMap: return fmt::format("map<{}>", children_names(type));
    case Kind::kStruct: return fmt::format("struct<{}>", children_names(type));
    case Kind::kVariant: return "variant";
    case Kind::kUnreadable: break;
  }
  return "unreadable";
}

const Type* find_unreadable(const Type& type) {
  if (type.kind == Kind::kUnreadable) return &type;
  for (const Field& child : type.children) {
    if (const Type* found = find_unreadable(child.type)) return found;
  }
  return nullptr;
}

std::optional<Type> widen(const Type& a, const Type& b) {
  if (a == b || b.kind == Kind::kNull) return a;
  if (a.kind == Kind::kNull) return b;
  if (a.kind != b.kind) return a.kind < b.kind ? widen_kinds(a, b) : widen_kinds(b, a);
  switch (a.kind) {
    case Kind::kInt: return widen_integers(a, b);
    case Kind::kFloat: return Type::floating(std::max(a.bits, b.bits));
    case Kind::kDecimal: return widen_decimals(a, b);
    case Kind::kTime: return Type::time(std::max(a.scale, b.scale), a.utc && b.utc);
    case Kind::kTimestamp: return widen_timestamps(a, b);
    case Kind::kGeometry: return merge_spatial(a, b);
    case Kind::kString:
    case Kind::kBinary: return Type::of(a.kind);
    default: return std::nullopt;
  }
}

}  // namespace parquetfs::inline value
