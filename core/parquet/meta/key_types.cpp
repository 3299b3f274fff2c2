#include "core/parquet/meta/key_types.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/bytes.h"
#include "core/parquet/meta/arrow_messages.h"
#include "core/parquet/meta/arrow_types.h"
#include "core/value/geometry/spatial.h"

namespace parquetfs::parquet {
namespace {

using ipc::DataType;
using Count = ArrowTraits::Count;
using Form = ArrowTraits::Form;

bool is_integer_width(int bits) { return bits == 8 || bits == 16 || bits == 32 || bits == 64; }

std::string_view text_of(const flatbuffers::String* text) { return text != nullptr ? text->string_view() : ""; }

/// The verified schema in a key.
class DecodedSchema {
 public:
  explicit DecodedSchema(std::string_view key) {
    if (!absl::Base64Unescape({key.data(), key.size()}, &bytes_) || bytes_.size() < 2 * sizeof(uint32_t)) return;
    bytes_.erase(0, (load<uint32_t>(bytes_.data()) == kContinuation ? 2 : 1) * sizeof(uint32_t));
    // Tables can be shared, so a few bytes could otherwise stand for a million of them.
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes_.data()), bytes_.size(), 2 * kMaxSchemaDepth,
                                   static_cast<flatbuffers::uoffset_t>(bytes_.size()));
    if (ipc::VerifyMessageBuffer(verifier)) schema_ = ipc::GetMessage(bytes_.data())->header_as_Schema();
  }
  DecodedSchema(const DecodedSchema&) = delete;
  DecodedSchema& operator=(const DecodedSchema&) = delete;

  const IpcFields* fields() const { return schema_ != nullptr ? schema_->fields() : nullptr; }
  const IpcMetadata* metadata() const { return schema_ != nullptr ? schema_->metadata() : nullptr; }

 private:
  std::string bytes_;
  const ipc::Schema* schema_ = nullptr;
};

/// Arrow's field for one of the `count` fields of a file or a struct, or null.
const ipc::Field* named_twin(const IpcFields* twins, size_t count, size_t place, const Field& field) {
  if (twins == nullptr || twins->size() != count) return nullptr;
  const ipc::Field* twin = twins->Get(static_cast<flatbuffers::uoffset_t>(place));
  return text_of(twin->name()) == field.name && twin->type() != nullptr ? twin : nullptr;
}

std::optional<Form> form_of(const ipc::Field& twin, Kind kind) {
  for (const Family& family : kFamilies) {
    if (twin.type_type() != DataType::NONE && family.of(kind) == twin.type_type()) return family.form;
  }
  return std::nullopt;
}

/// Arrow's field for a child of a nested type, or null.
const ipc::Field* child_twin(const ipc::Field& twin, const Type& type, size_t place) {
  const IpcFields* children = twin.children();
  if (type.kind == Kind::kStruct && twin.type_type() == DataType::Struct) {
    return named_twin(children, type.children.size(), place, type.children[place]);
  }
  if (children == nullptr || children->size() != 1) return nullptr;
  if (type.kind == Kind::kMap && twin.type_type() == DataType::Map) {
    children = children->Get(0)->children();
  } else if (type.kind != Kind::kList || !form_of(twin, type.kind)) {
    return nullptr;
  }
  if (children == nullptr || children->size() != type.children.size()) return nullptr;
  const ipc::Field* child = children->Get(static_cast<flatbuffers::uoffset_t>(place));
  return child->type() != nullptr ? child : nullptr;
}

void collect_durations(const ipc::Field* twin, const Type& type, const Shape& shape, std::vector<RetypedLeaf>& found) {
  if (twin == nullptr) return;
  const ipc::Duration* duration = twin->type_as_Duration();
  if (duration != nullptr && type == Type::integer(64)) {
    const auto unit = static_cast<int>(duration->unit());
    if (unit >= 0 && unit <= 3) found.push_back({shape.first_leaf, Type::duration(3 * unit)});
  }
  if (type.kind == Kind::kVariant) return;
  for (size_t i = 0; i < type.children.size(); ++i) {
    collect_durations(child_twin(*twin, type, i), type.children[i].type, shape.children[i], found);
  }
}

enum class Fit {
  kNone,
  kLoose,  ///< It describes the field, but a rewrite gives another Arrow type.
  kExact,
};

Count count_of(const ipc::Field& twin, const Type& type) {
  const auto is = [](const auto* table, auto unit) { return table != nullptr && table->unit() == unit; };
  if (type == Type::integer(32) && is(twin.type_as_Time(), ipc::TimeUnit::Second)) return Count::kTimeSeconds;
  if (type != Type::integer(64)) return Count::kNone;
  if (is(twin.type_as_Timestamp(), ipc::TimeUnit::Second)) return Count::kTimestampSeconds;
  return is(twin.type_as_Date(), ipc::DateUnit::Millisecond) ? Count::kDateMilliseconds : Count::kNone;
}

/// Also notes the parameters of Arrow's type.
Fit read_type(const ipc::Field& twin, const Type& type, ArrowTraits& traits) {
  const auto fit = [&](Kind kind, bool is_exact = true) {
    return type.kind != kind ? Fit::kNone : is_exact ? Fit::kExact : Fit::kLoose;
  };
  if (const ipc::Timestamp* timestamp = twin.type_as_Timestamp()) traits.zone = text_of(timestamp->zone());
  traits.count = count_of(twin, type);
  if (traits.count != Count::kNone) return Fit::kExact;
  switch (twin.type_type()) {
    case DataType::Null: return fit(Kind::kNull);
    case DataType::Bool: return fit(Kind::kBool);
    case DataType::Struct: return fit(Kind::kStruct);
    case DataType::Int:
      return fit(Kind::kInt,
                 twin.type_as_Int()->bits() == type.bits && twin.type_as_Int()->is_signed() == type.is_signed);
    case DataType::Duration: return fit(Kind::kInt, type.duration_scale.has_value());
    case DataType::FloatingPoint:
      return fit(Kind::kFloat, twin.type_as_FloatingPoint()->precision() == precision_of(type));
    case DataType::Date: return fit(Kind::kDate, twin.type_as_Date()->unit() == ipc::DateUnit::Day);
    case DataType::Time: return fit(Kind::kTime, twin.type_as_Time()->unit() == unit_of(type.scale));
    case DataType::Timestamp:
      return fit(Kind::kTimestamp, !type.int96 && twin.type_as_Timestamp()->unit() == unit_of(type.scale));
    case DataType::Decimal: {
      const int bits = twin.type_as_Decimal()->bits();
      if (bits >= 32 && bits <= 256 && std::has_single_bit(static_cast<unsigned>(bits))) traits.size = bits;
      return fit(Kind::kDecimal);
    }
    case DataType::Map: traits.keys_sorted = twin.type_as_Map()->keys_sorted(); return fit(Kind::kMap);
    case DataType::FixedSizeBinary: return type.kind == Kind::kUuid ? Fit::kExact : fit(Kind::kBinary, false);
    case DataType::FixedSizeList: traits.size = twin.type_as_FixedSizeList()->size(); break;
    default: break;
  }
  const std::optional<Form> form = form_of(twin, type.kind);
  traits.form = form.value_or(Form::kPlain);
  return form && traits.size >= 0 ? Fit::kExact : Fit::kNone;
}

/// Strings can be shared too, so `room` bounds the bytes that are copied.
KeyValues read_metadata(const IpcMetadata* metadata, size_t& room) {
  KeyValues pairs;
  if (metadata == nullptr) return pairs;
  for (const ipc::KeyValue* pair : *metadata) {
    const size_t size = text_of(pair->key()).size() + text_of(pair->value()).size();
    if (size > room) return {};
    room -= size;
    pairs.emplace(text_of(pair->key()), text_of(pair->value()));
  }
  return pairs;
}

/// Returns whether a rewrite gives the same Arrow type.
bool read_traits(const ipc::Field* twin, Field& field, size_t& room) {
  ArrowTraits traits;
  const Fit fit = twin != nullptr ? read_type(*twin, field.type, traits) : Fit::kNone;
  if (fit == Fit::kNone || traits.zone.size() > room) return false;
  room -= traits.zone.size();
  bool is_exact = fit == Fit::kExact;
  for (size_t i = 0; i < field.type.children.size(); ++i) {
    is_exact &= read_traits(child_twin(*twin, field.type, i), field.type.children[i], room);
  }
  if (const ipc::DictionaryEncoding* dictionary = twin->dictionary();
      dictionary != nullptr && !field.type.is_nested()) {
    traits.category = {.is_ordered = dictionary->is_ordered()};
    if (const ipc::Int* index = dictionary->index_type(); index != nullptr && is_integer_width(index->bits())) {
      traits.category->index_bits = index->bits();
      traits.category->index_is_signed = index->is_signed();
    }
  }
  traits.metadata = read_metadata(twin->metadata(), room);
  traits.metadata.erase("PARQUET:field_id");  // Readers take it from Parquet's own schema.
  if (!is_exact) traits.drop_type_metadata();
  field.arrow = std::make_shared<const ArrowTraits>(std::move(traits));
  return is_exact;
}

}  // namespace

void ArrowTraits::drop_type_metadata() {
  // The second is how Polars keeps the values of an enum.
  std::erase_if(metadata, [](const auto& pair) {
    return pair.first.starts_with("ARROW:extension:") || pair.first.starts_with("_PL_");
  });
}

int arrow_decimal_bits(const Type& type, const ArrowTraits& traits) {
  const int least = type.precision <= 9 ? 32 : type.precision <= 18 ? 64 : type.precision <= 38 ? 128 : 256;
  return std::max(least, traits.size != 0 ? traits.size : 128);
}

std::vector<RetypedLeaf> find_durations(std::string_view key, const FileSchema& schema) {
  std::vector<RetypedLeaf> found;
  const auto is_bigint = [](const Leaf& leaf) { return leaf.type.kind == Kind::kInt && leaf.type.bits == 64; };
  if (std::ranges::none_of(schema.leaves, is_bigint)) return found;
  const DecodedSchema decoded(key);
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    const Field& field = schema.fields[i];
    collect_durations(named_twin(decoded.fields(), schema.fields.size(), i, field), field.type, schema.shapes[i],
                      found);
  }
  return found;
}

KeyValues read_arrow_traits(std::string_view key, std::span<Field> fields) {
  constexpr size_t kMostExpansion = 16;
  const DecodedSchema decoded(key);
  size_t room = kMostExpansion * key.size();
  for (size_t i = 0; i < fields.size(); ++i) {
    read_traits(named_twin(decoded.fields(), fields.size(), i, fields[i]), fields[i], room);
  }
  return read_metadata(decoded.metadata(), room);
}

std::string arrow_key(std::span<const Field> fields, const KeyValues& metadata) {
  return absl::Base64Escape(arrow_schema_message(fields, metadata));
}

namespace {

using GeoMetadata = nlohmann::json;

/// By the numbers of the format's EdgeInterpolationAlgorithm.
constexpr std::array<std::string_view, 5> kEdges = {"spherical", "vincenty", "thomas", "andoyer", "karney"};

/// Printing a value recurses, so its depth is bounded first.
bool nests_within(const GeoMetadata& value, int levels) {
  if (!value.is_structured()) return true;
  return levels > 0 && std::all_of(value.begin(), value.end(),
                                   [&](const GeoMetadata& item) { return nests_within(item, levels - 1); });
}

std::string plain_text(const GeoMetadata& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

/// One name for a system, since each version of PROJ words its PROJJSON differently.
std::string crs_name(GeoMetadata crs) {
  if (crs.is_null()) return "srid:0";  // Unknown, as Parquet's own annotation spells it.
  if (!crs.is_object()) return plain_text(crs);
  if (const auto id = crs.find("id"); id != crs.end() && id->contains("authority") && id->contains("code")) {
    const std::string name = fmt::format("{}:{}", plain_text(id->at("authority")), plain_text(id->at("code")));
    // They differ only in the order of their axes, which GeoParquet overrides.
    return name == "EPSG:4326" ? "OGC:CRS84" : name;
  }
  crs.erase("$schema");
  return crs.dump();
}

Type geometry_type(const GeoMetadata& column) {
  std::string crs = column.contains("crs") ? crs_name(column.at("crs")) : "OGC:CRS84";
  if (const GeoMetadata epoch = column.value("epoch", GeoMetadata()); epoch.is_number())
    crs += fmt::format("@{}", epoch.get<double>());
  const auto* const edges = std::ranges::find(kEdges, plain_text(column.value("edges", GeoMetadata())));
  const bool is_curved = edges != kEdges.end();
  return spatial_type({is_curved, is_curved ? static_cast<int>(edges - kEdges.begin()) : 0, crs, true});
}

}  // namespace

std::vector<RetypedLeaf> find_geometries(std::string_view key, const FileSchema& schema) {
  constexpr int kMaxDepth = 64;
  std::vector<RetypedLeaf> found;
  const GeoMetadata geo = GeoMetadata::parse(key, nullptr, false);
  const auto columns = geo.find("columns");
  if (columns == geo.end() || !nests_within(*columns, kMaxDepth)) return found;
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    const auto column = columns->find(schema.fields[i].name);
    if (column == columns->end() || !column->is_object() || column->value("encoding", GeoMetadata()) != "WKB") continue;
    if (schema.fields[i].type.kind == Kind::kBinary)
      found.push_back({schema.shapes[i].first_leaf, geometry_type(*column)});
  }
  return found;
}

}  // namespace parquetfs::parquet
