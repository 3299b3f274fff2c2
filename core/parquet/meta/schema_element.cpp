#include "core/parquet/meta/schema_element.h"

#include <array>

#include "core/base/error.h"
#include "core/value/geometry/spatial.h"

namespace parquetfs::parquet {
namespace {

using Name = Annotation::Name;

/// By the numbers of the format's ConvertedType. Outside a map, MAP_KEY_VALUE means MAP; inside, nothing reads it.
constexpr std::array<Annotation, 22> kConvertedTypes = {{
    {.name = Name::kString},
    {.name = Name::kMap},
    {.name = Name::kMap},
    {.name = Name::kList},
    {.name = Name::kEnum},
    {.name = Name::kDecimal},
    {.name = Name::kDate},
    {.name = Name::kTime, .scale = 3},
    {.name = Name::kTime, .scale = 6},
    {.name = Name::kTimestamp, .scale = 3},
    {.name = Name::kTimestamp, .scale = 6},
    {.name = Name::kInteger, .bits = 8, .is_signed = false},
    {.name = Name::kInteger, .bits = 16, .is_signed = false},
    {.name = Name::kInteger, .bits = 32, .is_signed = false},
    {.name = Name::kInteger, .bits = 64, .is_signed = false},
    {.name = Name::kInteger, .bits = 8},
    {.name = Name::kInteger, .bits = 16},
    {.name = Name::kInteger, .bits = 32},
    {.name = Name::kInteger, .bits = 64},
    {.name = Name::kJson},
    {.name = Name::kBson},
    {.name = Name::kInterval},
}};

/// Bounds the text of one value.
constexpr int32_t kMaxDecimalPrecision = 1000;

void read_parameter(ThriftReader& reader, ThriftField field, Annotation& annotation) {
  const bool is_clock = annotation.name == Name::kTime || annotation.name == Name::kTimestamp;
  const bool is_spatial = annotation.name == Name::kGeometry || annotation.name == Name::kGeography;
  if (annotation.name == Name::kDecimal && field.id == 1) {
    annotation.scale = reader.read_i32(field.wire);
  } else if (annotation.name == Name::kDecimal && field.id == 2) {
    annotation.precision = reader.read_i32(field.wire);
  } else if (annotation.name == Name::kInteger && field.id == 1) {
    annotation.bits = reader.read_i32(field.wire);
  } else if (annotation.name == Name::kInteger && field.id == 2) {
    annotation.is_signed = ThriftReader::read_bool(field.wire);
  } else if (is_clock && field.id == 1) {
    annotation.utc = ThriftReader::read_bool(field.wire);
  } else if (is_clock && field.id == 2) {
    const int unit = reader.read_union_id(field.wire);
    annotation.scale = 3 * unit;
    if (unit < 1 || unit > 3) annotation.name = Name::kNone;
  } else if (is_spatial && field.id == 1) {
    annotation.crs = reader.read_binary(field.wire);
  } else if (annotation.name == Name::kGeography && field.id == 2) {
    annotation.edges = reader.read_i32(field.wire);
  } else {
    reader.skip(field.wire);
  }
}

Annotation read_logical_type(ThriftReader& reader, Wire wire) {
  Annotation annotation;
  reader.read_struct(wire, [&](ThriftField member) {
    if (member.id < 1 || member.id > static_cast<int>(Name::kGeography)) return reader.skip(member.wire);
    annotation.name = static_cast<Name>(member.id);
    reader.read_struct(member.wire, [&](ThriftField field) { read_parameter(reader, field, annotation); });
  });
  return annotation;
}

Type noted(Kind kind, std::string note) {
  Type type = Type::of(kind);
  type.note = std::move(note);
  return type;
}

Type unannotated_type(Physical physical, bool binary_as_string) {
  switch (physical) {
    case Physical::kBoolean: return Type::of(Kind::kBool);
    case Physical::kInt32: return Type::integer(32);
    case Physical::kInt64: return Type::integer(64);
    case Physical::kInt96: return Type::int96_timestamp();
    case Physical::kFloat: return Type::floating(32);
    case Physical::kDouble: return Type::floating(64);
    case Physical::kByteArray:
    case Physical::kFixedLenByteArray: return Type::of(binary_as_string ? Kind::kString : Kind::kBinary);
  }
  return Type::unreadable(fmt::format("its physical type, {}, is unknown", name_of(physical)));
}

Type decimal_type(const Annotation& annotation, Physical physical) {
  const int32_t most = physical == Physical::kInt32 ? 9 : physical == Physical::kInt64 ? 18 : kMaxDecimalPrecision;
  const int32_t precision = annotation.precision;
  const int32_t scale = annotation.scale;
  if (precision >= 1 && precision <= most && scale >= 0 && scale <= precision) return Type::decimal(precision, scale);
  return Type::unreadable(fmt::format("DECIMAL({},{}) on {} needs a precision of 1 to {} and a scale within it",
                                      precision, scale, name_of(physical), most));
}

/// Empty if the annotation does not fit the physical type.
std::optional<Type> annotated_type(const Annotation& annotation, Physical physical, int32_t type_length) {
  const bool int32 = physical == Physical::kInt32;
  const bool int64 = physical == Physical::kInt64;
  const int32_t fixed = physical == Physical::kFixedLenByteArray ? type_length : 0;
  const bool bytes = physical == Physical::kByteArray || fixed > 0;
  const int32_t bits = annotation.bits;
  const auto when = [](bool fits, Type type) { return fits ? std::optional(std::move(type)) : std::nullopt; };
  switch (annotation.name) {
    case Name::kString: return when(bytes, Type::of(Kind::kString));
    case Name::kEnum: return when(bytes, noted(Kind::kString, "enum"));
    case Name::kJson: return when(bytes, noted(Kind::kString, "json"));
    case Name::kBson: return when(bytes, noted(Kind::kBinary, "bson"));
    case Name::kDecimal: return when(int32 || int64 || bytes, decimal_type(annotation, physical));
    case Name::kDate: return when(int32, Type::of(Kind::kDate));
    case Name::kTime: return when(annotation.scale == 3 ? int32 : int64, Type::time(annotation.scale, annotation.utc));
    case Name::kTimestamp: return when(int64, Type::timestamp(annotation.scale, annotation.utc));
    case Name::kInterval: return when(fixed == 12, Type::of(Kind::kInterval));
    case Name::kInteger:
      return when(int32 ? bits == 8 || bits == 16 || bits == 32 : int64 && bits == 64,
                  Type::integer(bits, annotation.is_signed));
    case Name::kNull: return Type::of(Kind::kNull);
    case Name::kUuid: return when(fixed == 16, Type::of(Kind::kUuid));
    case Name::kFloat16: return when(fixed == 2, Type::floating(16));
    case Name::kGeometry: return when(bytes, spatial_type({false, 0, annotation.crs}));
    case Name::kGeography: return when(bytes, spatial_type({true, annotation.edges, annotation.crs}));
    default: return std::nullopt;
  }
}

}  // namespace

SchemaElement read_schema_element(ThriftReader& reader, Wire wire) {
  SchemaElement element;
  Annotation converted;
  int32_t scale = 0;
  int32_t precision = 0;
  bool is_annotated = false;
  reader.read_struct(wire, [&](ThriftField field) {
    is_annotated |= field.id == 6 || field.id == 10;
    switch (field.id) {
      case 1: element.physical = static_cast<Physical>(reader.read_i32(field.wire)); break;
      case 2: element.type_length = reader.read_i32(field.wire); break;
      case 3: element.repetition = static_cast<Repetition>(reader.read_i32(field.wire)); break;
      case 4: element.name = reader.read_binary(field.wire); break;
      case 5: element.child_count = reader.read_i32(field.wire); break;
      case 6: {
        const auto number = static_cast<size_t>(reader.read_i32(field.wire));
        if (number < kConvertedTypes.size()) converted = kConvertedTypes[number];
        break;
      }
      case 7: scale = reader.read_i32(field.wire); break;
      case 8: precision = reader.read_i32(field.wire); break;
      case 9: element.id = reader.read_i32(field.wire); break;
      case 10: element.annotation = read_logical_type(reader, field.wire); break;
      default: reader.skip(field.wire);
    }
  });
  if (converted.name == Name::kDecimal) converted = {.name = Name::kDecimal, .scale = scale, .precision = precision};
  // parquet-mr writes the null type beside a converted type that has no logical one, such as INTERVAL.
  const bool is_stand_in =
      element.annotation.name == Name::kNull && (converted.name == Name::kInterval || converted.name == Name::kMap);
  if (element.annotation.name == Name::kNone || is_stand_in) element.annotation = converted;
  element.unknown_annotation = is_annotated && element.annotation.name == Name::kNone;
  return element;
}

Type leaf_type(const SchemaElement& element, bool binary_as_string) {
  const Physical physical = element.physical.value_or(Physical{-1});
  const bool is_fixed = physical == Physical::kFixedLenByteArray;
  if (is_fixed && element.type_length <= 0) {
    return Type::unreadable(fmt::format("its fixed length is {}", element.type_length));
  }
  Type plain = unannotated_type(physical, binary_as_string);
  if (element.annotation.name == Name::kNone || plain.kind == Kind::kUnreadable) return plain;
  if (auto type = annotated_type(element.annotation, physical, element.type_length)) return *std::move(type);
  return Type::unreadable(fmt::format("its {} annotation is not valid on {}{}", name_of(element.annotation.name),
                                      name_of(physical), is_fixed ? fmt::format("({})", element.type_length) : ""));
}

std::string name_of(Annotation::Name name) {
  static constexpr std::string_view kNames[] = {
      "",        "STRING",  "MAP",  "LIST", "ENUM", "DECIMAL", "DATE",    "TIME",     "TIMESTAMP", "INTERVAL",
      "INTEGER", "UNKNOWN", "JSON", "BSON", "UUID", "FLOAT16", "VARIANT", "GEOMETRY", "GEOGRAPHY"};
  return name_among(kNames, static_cast<int>(name));
}

}  // namespace parquetfs::parquet
