#include "core/table/delta/data_files.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/json/json.h"
#include "core/table/delta/actions.h"
#include "core/table/delta/table_schema.h"
#include "core/table/described_files.h"
#include "core/table/snapshot.h"
#include "core/value/parse/parse.h"
#include "core/value/parse/text_cursor.h"
#include "core/value/print/print.h"

namespace parquetfs::table::delta {
namespace {

/// Which way a bound may safely move.
enum Outward : int8_t { kDown = -1, kUp = 1 };

/// Any string may have been cut short. Writers put U+FFFD for bytes that are not UTF-8, and may end a maximum that they
/// cut with a character that they take for the greatest.
std::string string_bound(std::string_view text, Outward outward) {
  text = text.substr(0, text.find("\uFFFD"));
  if (outward == kDown) return std::string(text);
  if (text.ends_with('\x7F')) text.remove_suffix(1);
  return std::string(text) + '\xFF';
}

/// The digits of a column that was a float stand for the nearest float, and not the nearest double.
Value float_bound(double value, Outward outward, bool may_be_widened) {
  if (std::isnan(value)) return {};
  if (!may_be_widened) return value;
  const double narrow = round_to_width(value, 32);
  return outward == kDown ? std::min(value, narrow) : std::max(value, narrow);
}

/// delta-rs passes decimals through a double, and whole ones then through a long, which saturates.
Value decimal_bound(Int128 value, std::string_view text, Outward outward) {
  constexpr int kBitsThatSurvive = 48;
  if (text == "9223372036854775807" || text == "-9223372036854775808") return {};
  const Int128 error = (value < 0 ? ~value : value) >> kBitsThatSurvive;
  return __builtin_add_overflow(value, outward * error, &value) ? Value() : value;
}

/// Timestamps are cut to milliseconds, and the offset of a zone to minutes.
Int128 timestamp_bound(const Type& type, Int128 value, std::string_view text, Outward outward) {
  const Int128 millisecond = ten_to_the(type.scale - 3);
  const size_t clock = text.find(':');
  const bool has_offset = clock != std::string_view::npos && text.find_first_of("+-", clock) != std::string_view::npos;
  if (has_offset) value += outward * millisecond * 60'000;
  return outward == kUp || value <= 0 ? value + outward * millisecond : value;
}

Value bound_from(const json::Json& json, const Type& type, Outward outward, bool may_be_widened) {
  // Writers do not agree on how to spell binary, and a geometry's bounds are corners of a box.
  if (json.is_null() || type.kind == Kind::kBinary || type.kind == Kind::kGeometry) return {};
  if (type.kind == Kind::kString)
    return json.is == json::Json::Is::kString ? string_bound(json.text, outward) : Value();
  const std::optional<Literal> literal = parse_literal(type, json.text);
  if (!literal || is_null(literal->floor) || is_null(literal->ceiling)) return {};
  const auto [least, greatest] = std::minmax(literal->floor, literal->ceiling);
  const Value& value = outward == kDown ? least : greatest;
  if (const auto* number = std::get_if<double>(&value)) return float_bound(*number, outward, may_be_widened);
  const auto* integer = std::get_if<Int128>(&value);
  if (integer == nullptr) return {};
  if (type.kind == Kind::kDecimal) return decimal_bound(*integer, json.text, outward);
  return type.kind == Kind::kTimestamp ? timestamp_bound(type, *integer, json.text, outward) : *integer;
}

/// What the `stats` of an `add` prove. They are parsed only when asked, and what cannot be parsed proves nothing.
class StatsFacts final : public FileFacts {
 public:
  StatsFacts(std::shared_ptr<const TableSchema> schema, std::string stats)
      : schema_(std::move(schema)), stats_(std::move(stats)) {}

  std::optional<uint64_t> rows() const override {
    // Most writers put it first, which saves a count from parsing the rest.
    TextCursor cursor(stats_);
    const std::optional<int64_t> first = cursor.skip(R"({"numrecords":)") ? cursor.number(1, 18) : std::nullopt;
    return first && cursor.skip(",") ? first : parsed()["numRecords"].count();
  }

  Bounds bounds(FieldPath column) const override {
    const json::Json stats = parsed();
    const Type& type = column.back()->type;
    const std::optional<int64_t> nulls = entry(stats["nullCount"], column).count();
    Bounds bounds{bound_from(entry(stats["minValues"], column), type, kDown, schema_->may_be_widened),
                  bound_from(entry(stats["maxValues"], column), type, kUp, schema_->may_be_widened)};
    bounds.may_have_null = nulls != 0;
    bounds.may_have_value = !nulls || nulls != stats["numRecords"].count();
    return bounds;
  }

 private:
  /// Not kept: it is many times the size of its text.
  json::Json parsed() const {
    try {
      return json::parse_json(stats_);
    } catch (const Error&) {
      return {};
    }
  }

  json::Json entry(json::Json found, FieldPath column) const {
    for (const Field* field : column) found = found[schema_->stored_name(*field)];
    return found;
  }

  std::shared_ptr<const TableSchema> schema_;
  std::string stats_;
};

/// Five letters make four bytes. Rust's writers start the last five with a `#` for each byte that it lacks.
std::string decode_z85(std::string_view text) {
  constexpr std::string_view kLetters =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
  constexpr size_t kGroup = 5;
  const auto require = [](bool holds) {
    if (!holds) corrupt("its 'pathOrInlineDv' is not valid Z85");
  };
  require(text.size() % kGroup == 0 && text.find_first_not_of(kLetters) == std::string_view::npos);
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(kGroup)) {
    const size_t lacking = text.size() == kGroup ? text.find_first_not_of('#') : 0;
    require(lacking < 4);
    uint64_t word = 0;
    for (const char letter : text.substr(lacking, kGroup - lacking))
      word = word * kLetters.size() + kLetters.find(letter);
    const size_t size = 4 - lacking;
    require(word >> (8 * size) == 0);
    for (size_t i = size; i-- > 0;) bytes += static_cast<char>(word >> (8 * i));
  }
  return bytes;
}

/// From a folder's name, which may be empty, and a UUID in Z85.
std::string vector_file_name(std::string_view text) {
  constexpr size_t kEncodedUuid = 20;
  if (text.size() < kEncodedUuid) corrupt("its 'pathOrInlineDv' is too short to hold a UUID");
  const std::string_view folder = text.substr(0, text.size() - kEncodedUuid);
  const std::string uuid = value_text(Type::of(Kind::kUuid), decode_z85(text.substr(folder.size())));
  return fmt::format("{}{}deletion_vector_{}.bin", folder, folder.empty() ? "" : "/", uuid);
}

/// Where the `deletionVector` of an `add` says that its bitmap is. Reads nothing.
DeletionVector vector_described_by(const json::Json& descriptor, const Locator& locator) {
  try {
    const std::string& storage = descriptor.string_at("storageType");
    const std::string& text = descriptor.string_at("pathOrInlineDv");
    DeletionVector vector;
    vector.size = descriptor.count_at("sizeInBytes");
    vector.cardinality = descriptor["cardinality"].count();
    if (storage == "i") {
      vector.inline_bytes = decode_z85(text);
      if (vector.size == 0 || vector.size > vector.inline_bytes.size()) {
        corrupt("it has {} bytes, but its size is given as {}", vector.inline_bytes.size(), vector.size);
      }
      vector.inline_bytes.resize(vector.size);
      return vector;
    }
    if (storage != "u" && storage != "p") unsupported("the storage type '{}' is not supported", storage);
    vector.path = storage == "u" ? locator.base + vector_file_name(text) : locator.path_of(text);
    // The file's first byte is its format version.
    vector.offset = descriptor["offset"].is_null() ? 1 : descriptor.count_at("offset");
    return vector;
  } catch (Error& error) {
    throw error.at("deletion vector");
  }
}

/// A timestamp that names no zone is taken as UTC: the log does not record its writer's.
Value partition_value(const Field& field, const std::string& text) {
  if (text.empty()) return {};
  if (field.type.kind == Kind::kBinary) return text;
  std::optional<Value> value = parse_value(field.type, text);
  if (!value) corrupt("the value '{}' of the partition column '{}' is no {}", text, field.name, type_name(field.type));
  return std::move(*value);
}

std::vector<PartitionValue> partition_of(const FileAction& add, const TableSchema& schema) {
  std::vector<PartitionValue> values;
  values.reserve(schema.partition_fields.size());
  for (const Field& field : schema.partition_fields) {
    if (field.type.kind == Kind::kUnreadable) {
      values.emplace_back();
      continue;
    }
    const auto key = &std::pair<std::string, std::string>::first;
    const std::string& name = schema.stored_name(field);
    auto found = std::ranges::find(add.partition, name, key);
    if (found == add.partition.end()) found = std::ranges::find_if(add.partition, AnyCase(name), key);
    const Value value = found == add.partition.end() ? Value() : partition_value(field, found->second);
    values.push_back({true, value, value});
  }
  return values;
}

DescribedFile data_file_of(FileAction add, const std::shared_ptr<const TableSchema>& schema, const Locator& locator,
                           std::string_view table_id) {
  constexpr int64_t kNanosInMilli = 1'000'000;
  const int64_t mtime_ns = std::min(add.mtime_ms, INT64_MAX / kNanosInMilli) * kNanosInMilli;
  DescribedFile file{io::recorded_file(locator.path_of(add.uri), add.size, mtime_ns, table_id)};
  try {
    file.partition = partition_of(add, *schema);
    if (!add.stats.empty()) file.facts = std::make_shared<const StatsFacts>(schema, std::move(add.stats));
    if (add.vector) file.deletes = std::make_shared<const Deletes>(Deletes{vector_described_by(*add.vector, locator)});
  } catch (Error& error) {
    throw error.at("the entry of " + add.uri);
  }
  return file;
}

}  // namespace

Snapshot snapshot_from(const IoContext& io, TableState state, const Locator& locator) {
  const auto schema = std::make_shared<const TableSchema>(schema_of(state.metadata, features_of(state.protocol)));
  Snapshot snapshot{.mtime_ns = state.mtime_ns, .declared = {schema, &schema->fields}, .matching = schema->matching};
  for (const Field& field : schema->partition_fields) snapshot.partition_columns.push_back({field, field.type});
  const std::string stamp = fmt::format("{:x}", VersionHash().add(state.metadata["id"].text).value());
  std::vector<DescribedFile> files;
  for (; !state.files.empty(); state.files.pop_front()) {
    files.push_back(data_file_of(std::move(state.files.front()), schema, locator, stamp));
  }
  pack_described(io, locator.base, stamp, std::move(files), snapshot);
  return snapshot;
}

}  // namespace parquetfs::table::delta
