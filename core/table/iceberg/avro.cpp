#include "core/table/iceberg/avro.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/json/json.h"
#include "core/table/iceberg/compression.h"
#include "core/table/iceberg/single_value.h"

namespace parquetfs::table::iceberg {
namespace {

constexpr int kMaxAvroDepth = 32;
constexpr size_t kMaxAvroTypes = 10'000;

bool takes_no_bytes(const AvroShape& shape) {
  return shape.kind == AvroKind::kNull ||
         (shape.kind == AvroKind::kRecord && std::ranges::all_of(shape.children, takes_no_bytes));
}

std::string less_namespace(const std::string& name) { return name.substr(name.rfind('.') + 1); }

class ShapeParser {
 public:
  AvroShape parse(const json::Json& type, int depth) {
    if (depth > kMaxAvroDepth || ++types_ > kMaxAvroTypes) past_limit("its Avro schema is too deep or too large");
    if (type.is_string()) return named(type.as_string());
    if (type.is_array()) return union_of(type, depth);
    const json::Json& kind = type.at("type");
    if (!kind.is_string()) return parse(kind, depth + 1);
    if (kind.as_string() == "record") return record(type, depth);
    if (kind.as_string() == "array") return collection(parse(type.at("items"), depth + 1), AvroKind::kArray);
    if (kind.as_string() == "map") return collection(parse(type.at("values"), depth + 1), AvroKind::kMap);
    if (kind.as_string() == "fixed") return fixed(type);
    AvroShape shape = named(kind.as_string() == "enum" ? "int" : kind.as_string());
    shape.is_decimal |= is_decimal(type);
    return shape;
  }

 private:
  static bool is_decimal(const json::Json& type) { return type.find_string("logicalType") == "decimal"; }

  AvroShape named(const std::string& name) const {
    static constexpr std::pair<std::string_view, AvroKind> kPrimitives[] = {
        {"null", AvroKind::kNull},   {"boolean", AvroKind::kBoolean}, {"int", AvroKind::kInt},
        {"long", AvroKind::kLong},   {"float", AvroKind::kFloat},     {"double", AvroKind::kDouble},
        {"bytes", AvroKind::kBytes}, {"string", AvroKind::kBytes}};
    for (const auto& [spelling, kind] : kPrimitives) {
      if (name == spelling) return {.kind = kind};
    }
    const auto known = fixed_types_.find(less_namespace(name));
    if (known == fixed_types_.end()) unsupported("the Avro type '{}' is not supported", name);
    return known->second;
  }

  AvroShape fixed(const json::Json& type) {
    const int64_t size = type.at("size").as_int64();
    if (size < 1) corrupt("its Avro schema has a fixed type of {} bytes", size);
    return fixed_types_[less_namespace(type.find_string("name").value_or(""))] = {
               .kind = AvroKind::kFixed, .is_decimal = is_decimal(type), .fixed_size = size};
  }

  static AvroShape collection(AvroShape item, AvroKind kind) {
    if (takes_no_bytes(item)) corrupt("its Avro schema has a collection of nothing");
    AvroShape shape{.kind = kind};
    shape.children.push_back(std::move(item));
    return shape;
  }

  AvroShape union_of(const json::Json& type, int depth) {
    AvroShape shape{.kind = AvroKind::kUnion};
    for (const json::Json& branch : type.as_array()) shape.children.push_back(parse(branch, depth + 1));
    if (shape.children.empty()) corrupt("its Avro schema has a union of nothing");
    return shape;
  }

  AvroShape record(const json::Json& type, int depth) {
    AvroShape shape{.kind = AvroKind::kRecord};
    for (const json::Json& field : type.at("fields").as_array()) {
      AvroShape& child = shape.children.emplace_back(parse(field.at("type"), depth + 1));
      child.name = field.at("name").as_string();
      child.id = field.find_int32("field-id");
    }
    return shape;
  }

  std::map<std::string, AvroShape> fixed_types_;
  size_t types_ = 0;
};

}  // namespace

AvroShape parse_avro_schema(std::string_view text) {
  AvroShape shape = ShapeParser().parse(json::parse_json(text, "Avro schema"), 0);
  if (takes_no_bytes(shape)) corrupt("its Avro schema has records of nothing");
  return shape;
}

void AvroValue::expect(bool holds, std::string_view kind) const {
  if (holds) return;
  if (is_null()) corrupt("a record lacks '{}'", name_);
  corrupt("a record's '{}' is not {}", name_, kind);
}

std::span<const AvroShape> AvroValue::fields() const {
  expect(is(AvroKind::kRecord), "a record");
  return node_->shape->children;
}

AvroValue AvroValue::field(size_t index) const {
  const std::string& name = fields()[index].name;
  return {nodes_, nodes_ + node_->first_child + index, name};
}

AvroValue AvroValue::operator[](std::string_view name) const {
  const std::span<const AvroShape> all = fields();
  const auto found = std::ranges::find(all, name, &AvroShape::name);
  return found == all.end() ? AvroValue(nodes_, nullptr, name) : field(static_cast<size_t>(found - all.begin()));
}

size_t AvroValue::size() const {
  if (is_null()) return 0;
  expect(is(AvroKind::kArray), "an array");
  return node_->children;
}

AvroValue AvroValue::item(size_t index) const { return {nodes_, nodes_ + node_->first_child + index, name_}; }

int64_t AvroValue::integer() const {
  expect(is(AvroKind::kInt) || is(AvroKind::kLong), "an integer");
  return node_->integer;
}

uint64_t AvroValue::count() const {
  const int64_t number = integer();
  expect(number >= 0, "a count");
  return static_cast<uint64_t>(number);
}

int32_t AvroValue::id() const {
  const int64_t number = integer();
  expect(std::in_range<int32_t>(number), "an id");
  return static_cast<int32_t>(number);
}

std::string_view AvroValue::bytes() const {
  expect(is(AvroKind::kBytes) || is(AvroKind::kFixed), "a string or bytes");
  return node_->bytes;
}

Value AvroValue::scalar() const {
  if (is_null()) return {};
  if (is(AvroKind::kBoolean) || is(AvroKind::kInt) || is(AvroKind::kLong)) return Int128{node_->integer};
  if (is(AvroKind::kFloat)) return double{load<float>(node_->bytes.data())};
  if (is(AvroKind::kDouble)) return load<double>(node_->bytes.data());
  if (!node_->shape->is_decimal) return std::string(bytes());
  Value number = decode_decimal(bytes());
  expect(!parquetfs::is_null(number), "a decimal");
  return number;
}

namespace {

constexpr std::string_view kAvroMagic = "Obj\x01";
constexpr int64_t kMarkerSize = 16;
/// A manifest's entry has up to 18 for each column of its table.
constexpr size_t kMaxValuesInRecord = 2'000'000;

std::string_view take_bytes(std::string_view& in, int64_t size) {
  if (static_cast<uint64_t>(size) > in.size()) corrupt("the Avro file is cut short or damaged");
  const std::string_view taken = in.substr(0, static_cast<size_t>(size));
  in.remove_prefix(taken.size());
  return taken;
}

int64_t take_long(std::string_view& in) {
  if (const auto zigzag = read_varint([&] { return take_bytes(in, 1).front(); })) return from_zigzag(*zigzag);
  corrupt("the Avro file has a number of more than 64 bits");
}

std::string_view take_sized(std::string_view& in) { return take_bytes(in, take_long(in)); }

/// Calls `take_item` for each item of an array or a map. They come in blocks, each with its count.
template <typename TakeItem>
void take_items(std::string_view& in, const TakeItem& take_item) {
  while (const int64_t count = take_long(in)) {
    if (count < 0) take_long(in);  // The items' size, for readers that skip them.
    for (int64_t left = count; left != 0; left += count < 0 ? 1 : -1) take_item();
  }
}

class RecordDecoder {
 public:
  explicit RecordDecoder(std::string_view schema) : shape_(parse_avro_schema(schema)) {}

  void decode(std::string_view block, int64_t count, const std::function<void(const AvroValue&)>& visit) {
    rest_ = block;
    for (int64_t i = 0; i < count; ++i) {
      nodes_.clear();
      const AvroNode record = take(shape_);
      visit({nodes_.data(), &record, "record"});
    }
    if (count < 0 || !rest_.empty()) corrupt("an Avro block holds more than its {} records", count);
  }

 private:
  AvroNode take(const AvroShape& shape) {
    AvroNode node{.shape = &shape};
    switch (shape.kind) {
      case AvroKind::kNull: break;
      case AvroKind::kBoolean: node.integer = take_bytes(rest_, 1).front() != 0 ? 1 : 0; break;
      case AvroKind::kInt:
        node.integer = take_long(rest_);
        if (!std::in_range<int32_t>(node.integer)) corrupt("an Avro int has more than 32 bits");
        break;
      case AvroKind::kLong: node.integer = take_long(rest_); break;
      case AvroKind::kFloat: node.bytes = take_bytes(rest_, sizeof(float)); break;
      case AvroKind::kDouble: node.bytes = take_bytes(rest_, sizeof(double)); break;
      case AvroKind::kBytes: node.bytes = take_sized(rest_); break;
      case AvroKind::kFixed: node.bytes = take_bytes(rest_, shape.fixed_size); break;
      case AvroKind::kRecord:
      case AvroKind::kArray:
      case AvroKind::kMap: take_children(node); break;
      case AvroKind::kUnion: {
        const int64_t branch = take_long(rest_);
        if (branch < 0 || branch >= std::ssize(shape.children)) corrupt("an Avro union has no branch {}", branch);
        return take(shape.children[static_cast<size_t>(branch)]);
      }
    }
    return node;
  }

  void take_children(AvroNode& parent) {
    const AvroShape& shape = *parent.shape;
    const size_t first = pending_.size();
    const auto take_child = [&](const AvroShape& child) {
      if (nodes_.size() + pending_.size() >= kMaxValuesInRecord) {
        past_limit("an Avro record is past the limit of {} values", kMaxValuesInRecord);
      }
      pending_.push_back(take(child));
    };
    if (shape.kind == AvroKind::kRecord) {
      for (const AvroShape& field : shape.children) take_child(field);
    } else {
      take_items(rest_, [&] {
        if (shape.kind == AvroKind::kMap) take_sized(rest_);  // Iceberg uses no map, so its keys are not kept.
        take_child(shape.children.front());
      });
    }
    parent.first_child = static_cast<uint32_t>(nodes_.size());
    parent.children = static_cast<uint32_t>(pending_.size() - first);
    nodes_.insert(nodes_.end(), pending_.end() - parent.children, pending_.end());
    pending_.resize(first);
  }

  const AvroShape shape_;
  std::string_view rest_;
  std::vector<AvroNode> nodes_;
  std::vector<AvroNode> pending_;  ///< Children that wait for the last of their siblings.
};

}  // namespace

AvroFile::AvroFile(std::string_view bytes) {
  if (!bytes.starts_with(kAvroMagic)) corrupt("it is not an Avro file");
  bytes.remove_prefix(kAvroMagic.size());
  take_items(bytes, [&] {
    const std::string_view key = take_sized(bytes);
    header_[key] = take_sized(bytes);
  });
  marker_ = take_bytes(bytes, kMarkerSize);
  blocks_ = bytes;
}

std::optional<std::string_view> AvroFile::header(std::string_view key) const {
  const auto found = header_.find(key);
  return found == header_.end() ? std::nullopt : std::optional(found->second);
}

void AvroFile::for_each_record(const std::function<void(const AvroValue&)>& visit) const {
  RecordDecoder decoder(header("avro.schema").value_or(""));
  const std::string_view codec = header("avro.codec").value_or("null");
  size_t allowance = kMaxMetadataBytes;
  for (std::string_view rest = blocks_; !rest.empty();) {
    const int64_t count = take_long(rest);
    const std::string_view stored = take_sized(rest);
    if (take_bytes(rest, kMarkerSize) != marker_) corrupt("an Avro block does not end with the file's marker");
    const std::string block = expand_avro_block(codec, stored, allowance);
    allowance -= block.size();
    decoder.decode(block, count, visit);
  }
}

}  // namespace parquetfs::table::iceberg
