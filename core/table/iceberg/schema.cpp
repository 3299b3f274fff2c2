#include "core/table/iceberg/schema.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/json/json.h"
#include "core/table/iceberg/single_value.h"
#include "core/value/geometry/spatial.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::table::iceberg {
namespace {

constexpr int kMaxDecimalDigits = 38;

void check_depth(int depth) {
  if (depth > kMaxDdlDepth) past_limit("its fields are nested more than {} deep", kMaxDdlDepth);
}

std::optional<Type> decimal_named(std::string_view name) {
  const std::string_view numbers = enclosed(name, "decimal(", ')').value_or("");
  const size_t comma = numbers.find(',');
  if (comma == std::string_view::npos) return std::nullopt;
  const int precision = whole_number<int>(trimmed(numbers.substr(0, comma))).value_or(0);
  const int scale = whole_number<int>(trimmed(numbers.substr(comma + 1))).value_or(-1);
  if (precision < 1 || precision > kMaxDecimalDigits || scale < 0 || scale > precision) return std::nullopt;
  return Type::decimal(precision, scale);
}

Type type_named(std::string_view name) {
  static const std::map<std::string_view, Type> types = {
      {"unknown", Type::of(Kind::kNull)},
      {"boolean", Type::of(Kind::kBool)},
      {"int", Type::integer(32)},
      {"long", Type::integer(64)},
      {"float", Type::floating(32)},
      {"double", Type::floating(64)},
      {"date", Type::of(Kind::kDate)},
      {"time", Type::time(6)},
      {"timestamp", Type::timestamp(6, false)},
      {"timestamptz", Type::timestamp(6, true)},
      {"timestamp_ns", Type::timestamp(9, false)},
      {"timestamptz_ns", Type::timestamp(9, true)},
      {"string", Type::of(Kind::kString)},
      {"uuid", Type::of(Kind::kUuid)},
      {"fixed", Type::of(Kind::kBinary)},
      {"binary", Type::of(Kind::kBinary)},
      {"variant", Type::of(Kind::kVariant)},
  };
  // A fixed type's length changes nothing that is shown.
  const std::string_view word = trimmed(name.substr(0, name.find_first_of("[(")));
  if (const auto found = types.find(word); found != types.end()) return found->second;
  if (std::optional<Type> spatial = spatial_named(name)) return *std::move(spatial);
  return decimal_named(name).value_or(Type::unreadable(fmt::format("the Iceberg type '{}' is not supported", name)));
}

/// From the JSON form of a single value. Empty if it is no value of that type.
std::optional<parquet::Constant> constant_of(const Type& type, const json::Json& json) {
  if (json.is_null()) return parquet::Constant();
  if (!type.is_nested()) {
    std::optional<Value> value = json.is_nested() ? std::nullopt : parse_default(type, json.text);
    return value ? std::optional(parquet::Constant{*std::move(value)}) : std::nullopt;
  }
  std::vector<std::pair<const Field*, json::Json>> parts;
  const json::Json& keys = json["keys"];
  const json::Json& values = json["values"];
  if (type.kind == Kind::kList && json.is_array()) {
    for (const json::Json& element : json.items) parts.emplace_back(&type.children.front(), element);
  } else if (type.kind == Kind::kMap && keys.is_array() && values.is_array() &&
             keys.items.size() == values.items.size()) {
    for (auto key = keys.items.begin(), value = values.items.begin(); key != keys.items.end(); ++key, ++value) {
      if (key->is_null()) return std::nullopt;
      parts.emplace_back(&type.children.front(), *key);
      parts.emplace_back(&type.children.back(), *value);
    }
  } else if (type.kind == Kind::kStruct && json.is_object()) {
    for (const json::Json& member : json.items) {
      const std::optional<int32_t> id = whole_number<int32_t>(member.key);
      if (!id) return std::nullopt;
      // A field may have been dropped since the default was set.
      const auto field = std::ranges::find(type.children, id, &Field::id);
      if (field != type.children.end()) parts.emplace_back(&*field, member);
    }
  } else {
    return std::nullopt;
  }
  parquet::Constant whole{.is_nested = true};
  for (const auto& [field, given] : parts) {
    std::optional<parquet::Constant> part = constant_of(field->type, given);
    if (!part) return std::nullopt;
    part->id = *field->id;
    whole.parts.push_back(*std::move(part));
  }
  return whole;
}

class SchemaParser {
 public:
  Schema parse(const json::Json& schema) && {
    schema_.id = schema.find_int32("schema-id").value_or(0);
    schema_.fields = fields_of(schema, 0);
    return std::move(schema_);
  }

 private:
  Field field(std::string name, const json::Json& id, const json::Json& type, const json::Json& required, int depth) {
    if (!ids_.insert(id.as_int32()).second)
      corrupt("two fields of its schema {} have the id {}", schema_.id, id.as_int32());
    return {std::move(name), type_of(type, depth + 1), id.as_int32(), required.text != "true"};
  }

  std::vector<Field> fields_of(const json::Json& type, int depth) {
    std::vector<Field> fields;
    for (const json::Json& item : type.at("fields").as_array()) {
      fields.push_back(field(item.at("name").as_string(), item.at("id"), item.at("type"), item["required"], depth));
      if (const std::optional<json::Json> value = item.find("initial-default")) {
        set_default(item.at("id").as_int32(), *value, fields.back().type);
      }
    }
    return fields;
  }

  Type type_of(const json::Json& type, int depth) {
    check_depth(depth);
    if (type.is_string()) return type_named(type.as_string());
    const std::string& kind = type.at("type").as_string();
    if (kind == "struct") return {.kind = Kind::kStruct, .children = fields_of(type, depth)};
    if (kind != "list" && kind != "map") return type_named(kind);
    Type nested{.kind = kind == "list" ? Kind::kList : Kind::kMap};
    const auto add = [&](const std::string& part) {
      nested.children.push_back(field(part, type.at(part + "-id"), type.at(part), type[part + "-required"], depth));
    };
    if (nested.kind == Kind::kMap) {
      add("key");
      nested.children.back().nullable = false;
    }
    add(nested.kind == Kind::kMap ? "value" : "element");
    return nested;
  }

  void set_default(int32_t id, const json::Json& given, Type& type) {
    if (type.kind == Kind::kUnreadable) return;
    if (std::optional<parquet::Constant> value = constant_of(type, given)) {
      schema_.defaults[id] = *std::move(value);
      return;
    }
    type = Type::unreadable(fmt::format("its initial-default {} is no {}", json::to_text(given), type_name(type)));
  }

  Schema schema_;
  std::set<int32_t> ids_;
};

void add_names(const json::Items& fields, int depth, NameMapping& mapping) {
  check_depth(depth);
  for (const json::Json& field : fields) {
    if (const std::optional<int32_t> id = field.find_int32("field-id")) {
      std::vector<std::string>& names = mapping[*id];
      for (const json::Json& name : field.array_at("names")) names.push_back(name.as_string());
    }
    add_names(field.array_at("fields"), depth + 1, mapping);
  }
}

/// By the id of a struct, then of each field that it has ever had: that field's names.
using NamesByStruct = std::map<std::optional<int32_t>, std::map<int32_t, std::set<std::string>>>;

void note_names(const std::vector<Field>& fields, std::optional<int32_t> parent, NamesByStruct& names) {
  for (const Field& field : fields) {
    names[parent][*field.id].insert(field.name);
    if (field.type.kind != Kind::kVariant) note_names(field.type.children, field.id, names);
  }
}

}  // namespace

Schema parse_schema(const json::Json& schema) { return SchemaParser().parse(schema); }

NameMapping parse_name_mapping(std::string_view text) {
  NameMapping mapping;
  add_names(json::parse_json(text, "name mapping").as_array(), 0, mapping);
  return mapping;
}

std::map<int32_t, parquet::Ordinal> ordinals_of(std::span<const Schema> schemas) {
  NamesByStruct by_struct;
  for (const Schema& schema : schemas) note_names(schema.fields, std::nullopt, by_struct);
  std::map<int32_t, parquet::Ordinal> ordinals;
  for (const auto& [parent, fields] : by_struct) {
    std::set<std::string_view> taken;
    size_t rank = 0;
    for (const auto& [id, names] : fields) {
      if (!parent && id < 1) continue;
      parquet::Ordinal& ordinal =
          ordinals[id] = {parent ? rank++ : static_cast<size_t>(id) - 1, {names.begin(), names.end()}};
      for (const std::string& name : names) ordinal.reuses_name |= !taken.insert(name).second;
    }
  }
  return ordinals;
}

std::vector<const Field*> path_to_field(const std::vector<Field>& fields, int32_t id) {
  for (const Field& field : fields) {
    if (field.id == id) return {&field};
    if (field.type.kind != Kind::kStruct) continue;
    if (std::vector<const Field*> path = path_to_field(field.type.children, id); !path.empty()) {
      path.insert(path.begin(), &field);
      return path;
    }
  }
  return {};
}

}  // namespace parquetfs::table::iceberg
