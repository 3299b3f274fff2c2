#include "core/parquet/write/kept_keys.h"

#include <algorithm>
#include <array>
#include <functional>

#include "core/base/error.h"
#include "core/json/json.h"
#include "core/parquet/meta/key_types.h"
#include "core/value/parse/ddl.h"
#include "core/value/parse/parse.h"

namespace parquetfs::parquet {
namespace {

constexpr std::string_view kPandasKey = "pandas";

enum class Holds {
  kForAnyRows,
  kForSameColumns,  ///< It describes the schema.
  kForCopy,         ///< It describes the schema and each row.
  kForNoCopy,       ///< It describes the writer, or how that laid out its bytes.
};

Holds when_it_holds(std::string_view key) {
  constexpr std::array kOfSchema{"org.apache.spark.sql.parquet.row.metadata", "iceberg.schema", "huggingface"};
  constexpr std::array kOfBytes{"ARROW:",          "org.apache.spark.", "com.apache.spark.",
                                "com.databricks.", "writer.",           "parquet.",
                                "avro.",           "thrift.",           "pig.",
                                "drill",           "is.date.correct",   "org.apache.hudi.",
                                "hoodie_",         "delete-",           "content_defined_chunking"};
  if (std::ranges::find(kOfSchema, key) != kOfSchema.end()) return Holds::kForSameColumns;
  if (key == "r") return Holds::kForCopy;
  const auto starts_it = [&](std::string_view start) { return key.starts_with(start); };
  return std::ranges::any_of(kOfBytes, starts_it) ? Holds::kForNoCopy : Holds::kForAnyRows;
}

bool are_same(const json::Json& a, const json::Json& b) { return json::to_text(a) == json::to_text(b); }

/// A null unless the text is a JSON object.
json::Json parse_object(std::string_view text) {
  try {
    json::Json json = json::parse_json(text);
    return json.is_object() ? std::move(json) : json::Json();
  } catch (const Error&) {
    return {};
  }
}

json::Json json_string(std::string_view text) { return {.is = json::Json::Is::kString, .text = text}; }

json::Json json_array(std::span<const json::Json> items = {}) {
  return json::Json::nested(json::Json::Is::kArray, items);
}

std::vector<json::Json> items_of(const json::Json& json) {
  std::vector<json::Json> items;
  std::ranges::copy(json.items, std::back_inserter(items));
  return items;
}

void erase_members(json::Json& object, const std::function<bool(const json::Json&)>& is_unwanted) {
  std::vector<json::Json> members = items_of(object);
  if (std::erase_if(members, is_unwanted) > 0) object = json::Json::nested(object.is, members);
}

void erase_member(json::Json& object, std::string_view name) {
  erase_members(object, [&](const json::Json& member) { return member.key == name; });
}

void set_member(json::Json& object, std::string_view name, json::Json value) {
  value.key = name;
  std::vector<json::Json> members = items_of(object);
  const auto old = std::ranges::find_if(members, [&](const json::Json& member) { return member.key == name; });
  (old != members.end() ? *old : members.emplace_back()) = std::move(value);
  object = json::Json::nested(json::Json::Is::kObject, members);
}

void keep_common_members(json::Json& object, const json::Json& other) {
  erase_members(object, [&](const json::Json& member) { return !are_same(member, other[member.key]); });
}

/// The entry of a pandas column, saying nothing of its type.
json::Json untyped(json::Json column) {
  set_member(column, "pandas_type", json_string("object"));
  set_member(column, "numpy_type", json_string("object"));
  set_member(column, "metadata", {});
  return column;
}

/// `Int64`, which can be null, also holds the values of `int64`.
json::Json united_pandas_columns(const json::Json& a, const json::Json& b) {
  const std::string_view of_a = a["numpy_type"].text, of_b = b["numpy_type"].text;
  if (of_a != of_b && same_letters(of_a, of_b)) return of_a < of_b ? a : b;
  return are_same(a, b) ? a : untyped(a);
}

/// Empty, which GeoParquet reads as unknown, if either is.
json::Json united_types(const json::Json& one, const json::Json& other) {
  if (!one.is_array() || one.items.empty() || other.items.empty()) return json_array();
  std::vector<json::Json> types = items_of(one);
  for (const json::Json& type : other.items) {
    if (std::ranges::count(types, type.text, &json::Json::text) == 0) types.push_back(type);
  }
  return json_array(types);
}

/// A null unless both are boxes of the same dimensions, and neither crosses the antimeridian.
json::Json united_boxes(const json::Json& one, const json::Json& another) {
  const auto number = [](const json::Json& json) {
    const std::optional<Value> value = parse_value(Type::floating(64), json.text);
    return value && !is_null(*value) ? std::get<double>(*value) : __builtin_nan("");
  };
  std::vector<json::Json> box = items_of(one);
  const std::vector<json::Json> other = items_of(another);
  const size_t axes = box.size() / 2;
  if (!one.is_array() || box.size() != other.size()) return {};
  for (size_t low = 0, high = axes; low < axes; ++low, ++high) {
    const bool ascend = number(box[low]) <= number(box[high]) && number(other[low]) <= number(other[high]);
    if (!ascend) return {};
    if (number(other[low]) < number(box[low])) box[low] = other[low];
    if (number(other[high]) > number(box[high])) box[high] = other[high];
  }
  return json_array(box);
}

/// Whether well-known binary is in one system is settled by its type, which knows more than one wording of each.
void unite_geo_columns(json::Json& column, const json::Json& other, std::string_view name) {
  const json::Json before = column;
  keep_common_members(column, other);
  for (const std::string_view member : {"encoding", "crs", "edges", "epoch"}) {
    if (are_same(before[member], other[member])) continue;
    if (before["encoding"].text != "WKB" || other["encoding"].text != "WKB") {
      throw Error(Fault::kCorrupt, fmt::format("GeoParquet gives it another {} than in the files before it, and one "
                                               "file can state only one",
                                               member))
          .in_column(name);
    }
    if (std::ranges::count(before.items, json::Text(member), &json::Json::key) > 0)
      set_member(column, member, before[member]);
  }
  set_member(column, "geometry_types", united_types(before["geometry_types"], other["geometry_types"]));
  if (json::Json box = united_boxes(before["bbox"], other["bbox"]); !box.is_null())
    set_member(column, "bbox", std::move(box));
}

}  // namespace

void KeptKeys::add(KeyValues keys, std::span<const Column> columns, uint64_t rows) {
  const auto take = [&](std::string_view key) {
    const auto found = keys.find(key);
    return found == keys.end() ? std::string() : std::move(keys.extract(found).mapped());
  };
  if (std::string pandas = take(kPandasKey); pandas != last_pandas_ && !pandas.empty()) {
    add_pandas(parse_object(pandas));
    last_pandas_ = std::move(pandas);
  }
  const std::string geo = take(kGeoKey);
  add_geo(geo.empty() ? json::Json() : parse_object(geo), columns);

  rows_ += rows;
  if (files_++ == 0) {
    agreed_ = std::move(keys);
    return;
  }
  std::erase_if(agreed_, [&](const auto& pair) {
    const auto found = keys.find(pair.first);
    return found == keys.end() || found->second != pair.second;
  });
}

void KeptKeys::require(const std::string& key, std::string_view value) {
  if (required_.emplace(key, value).first->second == value) return;
  corrupt(
      "its key '{}' holds another coordinate reference system than in the files before it, and one file can "
      "state only one",
      key);
}

void KeptKeys::add_pandas(const json::Json& pandas) {
  if (!pandas["columns"].is_array() || !pandas["index_columns"].is_array()) return;
  for (const json::Json& column : pandas["columns"].items) {
    if (!column.is_object()) continue;
    const json::Json& name = column[column["field_name"].is_string() ? "field_name" : "name"];
    const auto [known, is_new] = pandas_columns_.emplace(name.text, column);
    if (!is_new) known->second = united_pandas_columns(known->second, column);
  }
  for (const json::Json& level : pandas["index_columns"].items) {
    if (!level["name"].text.empty()) range_name_ = level["name"].text;
  }
  if (pandas_.is_null()) {
    pandas_ = pandas;
    set_member(pandas_, "columns", {});
  } else {
    keep_common_members(pandas_, pandas);
  }
}

void KeptKeys::add_geo(const json::Json& geo, std::span<const Column> columns) {
  if (geo_.is_null() && geo["columns"].is_object()) geo_ = geo;
  for (const Column& column : columns) {
    const json::Json& entry = geo["columns"][column.stored_name];
    if (!entry.is_object()) {
      undescribed_.emplace(column.written_name);
    } else if (const auto [known, is_new] = geo_columns_.emplace(column.written_name, entry); !is_new) {
      unite_geo_columns(known->second, entry, column.stored_name);
    }
  }
}

bool KeptKeys::is_unchanged(const Field& field) const {
  const auto found = unchanged_.find(field.name);
  return found != unchanged_.end() && found->second == field.type;
}

json::Json KeptKeys::pandas_key(std::span<const Field> fields, bool keeps_range) const {
  std::vector<json::Json> index, columns;
  for (const json::Json& level : pandas_["index_columns"].items) {
    // A range is in no column: it numbers the rows of one file.
    const bool is_written = pandas_columns_.contains(level.text) &&
                            std::ranges::count(fields, std::string_view(level.text), &Field::name) == 1;
    if (level.is_string() ? is_written : keeps_range) index.push_back(level);
  }
  for (const Field& field : fields) {
    const auto column = pandas_columns_.find(field.name);
    if (column != pandas_columns_.end()) {
      columns.push_back(is_unchanged(field) ? column->second : untyped(column->second));
    }
  }
  json::Json key = pandas_;
  // It gives the type of the columns' names, which a new column's may not have.
  if (columns.size() < fields.size() || !key["column_indexes"].is_array()) {
    set_member(key, "column_indexes", {.is = json::Json::Is::kArray});
  }
  set_member(key, "index_columns", json_array(index));
  set_member(key, "columns", json_array(columns));
  return key;
}

json::Json KeptKeys::geo_key(std::span<const Field> fields, bool has_all_rows) const {
  const auto is_written = [&](const json::Json& path) {
    const auto field = path.items.empty()
                           ? fields.end()
                           : std::ranges::find(fields, std::string_view(path.items.front().text), &Field::name);
    return field != fields.end() && is_unchanged(*field);
  };
  json::Json columns{.is = json::Json::Is::kObject};
  for (const Field& field : fields) {
    const auto found = geo_columns_.find(field.name);
    if (found == geo_columns_.end() || undescribed_.contains(field.name)) continue;
    json::Json column = found->second;
    if (column["encoding"].text == "WKB" ? field.type.kind != Kind::kGeometry : !is_unchanged(field)) continue;
    if (!has_all_rows) {
      erase_member(column, "bbox");
      // The list must name no type that the file lacks.
      if (column["geometry_types"].items.size() > 1)
        set_member(column, "geometry_types", {.is = json::Json::Is::kArray});
    }
    if (!std::ranges::all_of(column["covering"]["bbox"].items, is_written)) erase_member(column, "covering");
    set_member(columns, field.name, std::move(column));
  }
  if (columns.items.empty()) return {};
  json::Json key = geo_;
  if (columns[key["primary_column"].text].is_null()) {
    set_member(key, "primary_column", json_string(columns.items.front().key));
  }
  set_member(key, "columns", std::move(columns));
  return key;
}

KeyValues KeptKeys::for_file(std::span<const Field> fields, uint64_t rows, bool in_order) const {
  const bool has_same_columns = fields.size() == same_columns_ &&
                                std::ranges::all_of(fields, [&](const Field& field) { return is_unchanged(field); });
  KeyValues keys = required_;
  for (const auto& [key, value] : agreed_) {
    const Holds holds = when_it_holds(key);
    if (holds == Holds::kForAnyRows || (has_same_columns && (holds == Holds::kForSameColumns ||
                                                             (holds == Holds::kForCopy && is_copy(rows, in_order))))) {
      keys.emplace(key, value);
    }
  }
  if (!pandas_.is_null()) keys.emplace(kPandasKey, json::to_text(pandas_key(fields, is_copy(rows, in_order))));
  if (const json::Json geo = geo_key(fields, rows == rows_); !geo.is_null()) keys.emplace(kGeoKey, json::to_text(geo));
  return keys;
}

std::string_view KeptKeys::lost_index(size_t files, uint64_t rows, bool in_order) const {
  return files == 1 && is_copy(rows, in_order) ? std::string_view() : range_name_;
}

}  // namespace parquetfs::parquet
