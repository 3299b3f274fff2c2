#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/parquet/meta/format.h"
#include "core/parquet/meta/thrift.h"
#include "core/value/type.h"

namespace parquetfs::parquet {

/// A logical type, or the converted type that older files have in its place.
struct Annotation {
  /// By the ids of the format's LogicalType union.
  enum class Name : uint8_t {
    kNone,
    kString,
    kMap,
    kList,
    kEnum,
    kDecimal,
    kDate,
    kTime,
    kTimestamp,
    kInterval,
    kInteger,
    kNull,
    kJson,
    kBson,
    kUuid,
    kFloat16,
    kVariant,
    kGeometry,
    kGeography,
  };

  Name name = Name::kNone;
  int32_t scale = 0;  ///< Of a decimal, or the digits of a time unit.
  int32_t precision = 0;
  int32_t bits = 0;
  bool is_signed = true;
  bool utc = true;
  int32_t edges = 0;  ///< This and the next: see Spatial.
  std::string_view crs;
};

/// One node of the schema, which the footer lists depth first.
struct SchemaElement {
  std::string_view name;
  std::optional<Physical> physical;
  Repetition repetition = Repetition::kRequired;
  int32_t type_length = 0;
  int32_t child_count = 0;
  std::optional<int32_t> id;
  Annotation annotation;
  bool unknown_annotation = false;  ///< It has one that is newer than this reader, so `annotation` is kNone.

  bool is_group() const { return child_count != 0 || !physical; }
};

SchemaElement read_schema_element(ThriftReader& reader, Wire wire);

/// The type of an element that is not a group; kUnreadable if its annotation is invalid or not supported.
Type leaf_type(const SchemaElement& element, bool binary_as_string);

/// The format's own name for it.
std::string name_of(Annotation::Name name);

}  // namespace parquetfs::parquet
