#include "core/table/delta/table_schema.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/json/json.h"
#include "core/value/geometry/spatial.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::table::delta {
namespace {

constexpr int64_t kNewestReaderVersion = 3;
constexpr std::array<std::string_view, 9> kReaderFeatures{"columnMapping",       "deletionVectors", "geospatial",
                                                          "timestampNtz",        "typeWidening",    "v2Checkpoint",
                                                          "vacuumProtocolCheck", "variantType",     "variantShredding"};

std::string_view without_preview(std::string_view feature) {
  constexpr std::string_view kPreview = "-preview";
  if (feature.ends_with(kPreview)) feature.remove_suffix(kPreview.size());
  return feature;
}

}  // namespace

Features features_of(const json::Json& protocol) {
  const int64_t version = protocol.count_at("minReaderVersion");
  if (version > kNewestReaderVersion) {
    unsupported("the table needs Delta reader version {}, and only versions up to {} are supported", version,
                kNewestReaderVersion);
  }
  Features features{.column_mapping = version == 2};
  std::string unknown;
  for (const json::Json& feature : protocol.array_at("readerFeatures")) {
    const std::string_view name = without_preview(feature.text);
    if (std::ranges::find(kReaderFeatures, name) == kReaderFeatures.end()) {
      unknown += fmt::format("{}'{}'", unknown.empty() ? "" : ", ", feature.text);
    }
    features.column_mapping |= name == "columnMapping";
    features.type_widening |= name == "typeWidening";
  }
  if (!unknown.empty()) unsupported("the table needs Delta reader features that are not supported: {}", unknown);
  return features;
}

namespace {

Type unsupported_type(std::string_view name) {
  return Type::unreadable(fmt::format("the Delta type '{}' is not supported", name));
}

/// Delta spells primitive types as Spark's DDL does.
Type primitive_named(const std::string& name) {
  if (std::optional<Type> spatial = spatial_named(name)) return *std::move(spatial);
  try {
    std::vector<Field> parsed = parse_ddl("c " + name);
    if (parsed.size() == 1 && name.find('<') == std::string::npos) return std::move(parsed.front().type);
  } catch (const Error&) {
    // The message below says it better.
  }
  return unsupported_type(name);
}

bool is_allowed_widening(const Type& from, const Type& to) {
  if (from == to || from.kind == Kind::kNull) return true;
  const bool from_integer = from.kind == Kind::kInt;
  switch (to.kind) {
    case Kind::kInt: return from_integer && from.bits < to.bits;
    case Kind::kFloat: return to.bits == 64 && (from_integer || from.kind == Kind::kFloat) && from.bits < 64;
    case Kind::kDecimal:
      return (from_integer || from.kind == Kind::kDecimal) && from.scale <= to.scale &&
             whole_digits(from) <= whole_digits(to);
    case Kind::kTimestamp: return from.kind == Kind::kDate && !to.utc;
    default: return false;
  }
}

void check_type_changes(const json::Json& field_metadata) {
  for (const json::Json& change : field_metadata.array_at("delta.typeChanges")) {
    const std::string& from = change.string_at("fromType");
    const std::string& to = change.string_at("toType");
    if (!is_allowed_widening(primitive_named(from), primitive_named(to))) {
      unsupported("the type change from {} to {} is not supported", from, to);
    }
  }
}

class SchemaReader {
 public:
  /// `mapped` is null without column mapping, and otherwise takes the physical names.
  explicit SchemaReader(parquet::Matching* mapped) : mapped_(mapped) {}

  Type type_of(const json::Json& json) {
    if (json.is == json::Json::Is::kString) return primitive_named(json.text);
    const std::string& kind = json.string_at("type");
    if (kind == "udt") return type_of(json["sqlType"]);
    if (kind == "array") return {.kind = Kind::kList, .children = {{"element", type_of(json["elementType"])}}};
    if (kind == "map") {
      const Field key{.name = "key", .type = type_of(json["keyType"]), .nullable = false};
      return {.kind = Kind::kMap, .children = {key, {"value", type_of(json["valueType"])}}};
    }
    if (kind != "struct") return unsupported_type(kind);
    Type type = Type::of(Kind::kStruct);
    for (const json::Json& field : json.array_at("fields")) type.children.push_back(field_of(field));
    return type;
  }

 private:
  Field field_of(const json::Json& json) {
    Field field{.name = json.string_at("name"), .nullable = json["nullable"].text != "false"};
    try {
      field.type = type_of(json["type"]);
      check_type_changes(json["metadata"]);
      if (mapped_ != nullptr) field.id = note_physical_name(json["metadata"]);
    } catch (Error& error) {
      throw error.in_column(field.name);
    }
    return field;
  }

  int32_t note_physical_name(const json::Json& field_metadata) {
    const int64_t id = field_metadata.count_at("delta.columnMapping.id");
    const std::vector<std::string> names{field_metadata.string_at("delta.columnMapping.physicalName")};
    if (id > INT32_MAX) corrupt("its column mapping id {} is past 32 bits", id);
    if (!mapped_->stored_names.emplace(id, names).second) corrupt("another column has its mapping id, {}", id);
    return static_cast<int32_t>(id);
  }

  parquet::Matching* mapped_;
};

std::vector<Field> fields_in(const std::string& schema_string, parquet::Matching* mapped) {
  try {
    Type root = SchemaReader(mapped).type_of(json::parse_json(schema_string));
    if (root.kind != Kind::kStruct) corrupt("it must be a struct");
    return std::move(root.children);
  } catch (Error& error) {
    throw error.at("the table's schema");
  }
}

const Field& partition_field(const std::vector<Field>& fields, const std::string& name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) found = std::ranges::find_if(fields, AnyCase(name), &Field::name);
  if (found == fields.end()) corrupt("the partition column '{}' is not in the table's schema", name);
  if (found->type.is_nested()) corrupt("the partition column '{}' is a {}", name, type_name(found->type));
  return *found;
}

}  // namespace

const std::string& TableSchema::stored_name(const Field& field) const {
  const auto names = field.id ? matching.stored_names.find(*field.id) : matching.stored_names.end();
  return names != matching.stored_names.end() ? names->second.front() : field.name;
}

TableSchema schema_of(const json::Json& metadata, const Features& features) {
  const std::string& format = metadata["format"]["provider"].text;
  if (!format.empty() && !same_letters(format, "parquet")) unsupported("data files in '{}' are not supported", format);

  const std::string& mode = metadata["configuration"]["delta.columnMapping.mode"].text;
  const bool is_mapped = features.column_mapping && !mode.empty() && !same_letters(mode, "none");
  const bool by_id = is_mapped && same_letters(mode, "id");
  if (is_mapped && !by_id && !same_letters(mode, "name")) unsupported("column mapping by '{}' is not supported", mode);

  TableSchema schema{.matching = {.by = by_id ? parquet::Matching::By::kId : parquet::Matching::By::kNameOrLetters,
                                  .floors_times = true},
                     .may_be_widened = features.type_widening};
  schema.fields = fields_in(metadata.string_at("schemaString"), is_mapped ? &schema.matching : nullptr);
  for (const json::Json& name : metadata.array_at("partitionColumns")) {
    schema.partition_fields.push_back(partition_field(schema.fields, name.text));
  }
  return schema;
}

}  // namespace parquetfs::table::delta
