#include "core/table/iceberg/avro.h"

#include <algorithm>
#include <array>
#include <cstring>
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
    const auto is_named = [&](size_t field, std::string_view name) { return item.children[field].name == name; };
    const bool is_pair = item.kind == AvroKind::kRecord && item.children.size() == 2 &&
                         ((is_named(0, "key") && is_named(1, "value")) || (is_named(0, "value") && is_named(1, "key")));
    AvroShape shape{.kind = kind == AvroKind::kArray && is_pair ? AvroKind::kPairs : kind};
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
constexpr size_t kMaxValuesInRecord = 2'000'000;
constexpr size_t kLongestNumber = 10;

[[noreturn]] void refuse_cut() { corrupt("the Avro file is cut short or damaged"); }

std::string_view take_bytes(std::string_view& in, int64_t size) {
  if (static_cast<uint64_t>(size) > in.size()) refuse_cut();
  const std::string_view taken(in.data(), static_cast<size_t>(size));
  in.remove_prefix(taken.size());
  return taken;
}

[[gnu::always_inline]] inline int64_t take_long(std::string_view& in) {
  if (const auto zigzag = read_varint([&] { return take_bytes(in, 1).front(); })) return from_zigzag(*zigzag);
  corrupt("the Avro file has a number of more than 64 bits");
}

std::string_view take_sized(std::string_view& in) { return take_bytes(in, take_long(in)); }

/// Calls `take_item` for each item of an array or a map. They come in blocks, each with its count.
template <typename TakeLong, typename TakeItem>
void take_blocks(const TakeLong& next_long, const TakeItem& take_item) {
  while (const int64_t count = next_long()) {
    if (count < 0) next_long();  // The items' size, for readers that skip them.
    for (int64_t left = count; left != 0; left += count < 0 ? 1 : -1) take_item();
  }
}

template <typename TakeItem>
void take_items(std::string_view& in, const TakeItem& take_item) {
  take_blocks([&] { return take_long(in); }, take_item);
}

const AvroShape& take_branch(std::string_view& in, const AvroShape& shape) {
  const int64_t branch = take_long(in);
  if (branch < 0 || branch >= std::ssize(shape.children)) corrupt("an Avro union has no branch {}", branch);
  return shape.children[static_cast<size_t>(branch)];
}

AvroNode take_flat(std::string_view& in, const AvroShape& shape);

/// Spares a call for the types that pairs are made of.
[[gnu::always_inline]] inline void skip_value(std::string_view& in, const AvroShape& shape) {
  if (shape.kind == AvroKind::kInt || shape.kind == AvroKind::kLong) {
    take_long(in);
  } else if (shape.kind == AvroKind::kBytes) {
    take_sized(in);
  } else {
    take_flat(in, shape);
  }
}

std::string_view take_pairs(std::string_view& in, const AvroShape& pair) {
  std::string_view rest = in;
  take_items(rest, [&] {
    skip_value(rest, pair.children[0]);
    skip_value(rest, pair.children[1]);
  });
  return take_bytes(in, std::ssize(in) - std::ssize(rest));
}

/// Takes one value, and passes over its children.
AvroNode take_flat(std::string_view& in, const AvroShape& shape) {
  static const AvroShape passed_over{.kind = AvroKind::kMap};
  AvroNode node{.shape = &shape};
  switch (shape.kind) {
    case AvroKind::kNull: break;
    case AvroKind::kBoolean: node.integer = take_bytes(in, 1).front() != 0 ? 1 : 0; break;
    case AvroKind::kInt:
      node.integer = take_long(in);
      if (!std::in_range<int32_t>(node.integer)) corrupt("an Avro int has more than 32 bits");
      break;
    case AvroKind::kLong: node.integer = take_long(in); break;
    case AvroKind::kFloat: node.bytes = take_bytes(in, sizeof(float)); break;
    case AvroKind::kDouble: node.bytes = take_bytes(in, sizeof(double)); break;
    case AvroKind::kBytes: node.bytes = take_sized(in); break;
    case AvroKind::kFixed: node.bytes = take_bytes(in, shape.fixed_size); break;
    case AvroKind::kPairs: node.bytes = take_pairs(in, shape.children.front()); break;
    case AvroKind::kUnion: return take_flat(in, take_branch(in, shape));
    case AvroKind::kRecord:
      for (const AvroShape& field : shape.children) skip_value(in, field);
      return {.shape = &passed_over};
    case AvroKind::kArray:
    case AvroKind::kMap:
      take_items(in, [&] {
        if (shape.kind == AvroKind::kMap) take_sized(in);
        skip_value(in, shape.children.front());
      });
      return {.shape = &passed_over};
  }
  return node;
}

class RecordDecoder {
 public:
  explicit RecordDecoder(std::string_view schema) : shape_(parse_avro_schema(schema)) {}

  void decode(std::string_view block, int64_t count, const AvroFile::Visit& visit) {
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
    if (shape.kind == AvroKind::kUnion) return take(take_branch(rest_, shape));
    if (shape.kind != AvroKind::kRecord && shape.kind != AvroKind::kArray) return take_flat(rest_, shape);
    AvroNode node{.shape = &shape};
    take_children(node);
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
      take_items(rest_, [&] { take_child(shape.children.front()); });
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

void AvroValue::for_each_pair(const std::function<void(int32_t, const AvroValue&)>& visit) const {
  if (is_null()) return;
  expect(is(AvroKind::kPairs), "an array of keys and values");
  const std::vector<AvroShape>& fields = node_->shape->children.front().children;
  const size_t key = fields[0].name == "key" ? 0 : 1;
  std::string_view rest = node_->bytes;
  take_items(rest, [&] {
    const std::array<AvroNode, 2> pair{take_flat(rest, fields[0]), take_flat(rest, fields[1])};
    visit(AvroValue(nullptr, &pair[key], "key").id(), {nullptr, &pair[1 - key], "value"});
  });
}

AvroFile::AvroFile(std::string_view bytes) : end_(bytes.size()), window_(bytes), window_end_(end_) { read_header(); }

AvroFile::AvroFile(io::ByteSource& source, uint64_t end, size_t read_size)
    : source_(&source), end_(end), read_size_(read_size) {
  read_header();
}

void AvroFile::read_header() {
  fill(kAvroMagic.size());
  if (!window_.starts_with(kAvroMagic)) corrupt("it is not an Avro file");
  window_.remove_prefix(kAvroMagic.size());
  take_blocks([&] { return next_long(); },
              [&] {
                std::string key(next_bytes(next_long()));
                header_[std::move(key)] = next_bytes(next_long());
              });
  marker_ = next_bytes(kMarkerSize);
  block_offset_ = offset();
}

void AvroFile::fill(uint64_t size) {
  if (size <= window_.size() || window_end_ == end_) return;
  const size_t kept = window_.size();
  const size_t more = std::min(std::max<uint64_t>(size - kept, read_size_), end_ - window_end_);
  if (kept > 0) std::memmove(buffer_.data(), window_.data(), kept);
  buffer_.resize(kept);
  source_->read(window_end_, {buffer_.extend(more), more});
  window_ = view_of(buffer_);
  window_end_ += more;
}

int64_t AvroFile::next_long() {
  fill(kLongestNumber);
  return take_long(window_);
}

std::string_view AvroFile::next_bytes(int64_t size) {
  if (static_cast<uint64_t>(size) > end_ - offset()) refuse_cut();
  fill(static_cast<uint64_t>(size));
  return take_bytes(window_, size);
}

std::optional<std::string_view> AvroFile::header(std::string_view key) const {
  const auto found = header_.find(key);
  return found == header_.end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

void AvroFile::skip_to(uint64_t block_offset, size_t read_size) {
  if (block_offset < offset() || block_offset > end_) refuse_cut();
  window_.remove_prefix(std::min<uint64_t>(block_offset - offset(), window_.size()));
  window_end_ = std::max(window_end_, block_offset);
  block_offset_ = block_offset;
  read_size_ = read_size;
}

void AvroFile::for_each_record(const Visit& visit) {
  RecordDecoder decoder(header("avro.schema").value_or(""));
  const std::string_view codec = header("avro.codec").value_or("null");
  BlockExpander expander;
  for (size_t allowance = kMaxMetadataBytes; block_offset_ < end_; block_offset_ = offset()) {
    const int64_t count = next_long();
    const int64_t size = next_long();
    if (size < 0 || size > INT64_MAX - kMarkerSize) refuse_cut();
    std::string_view rest = next_bytes(size + kMarkerSize);
    const std::string_view stored = take_bytes(rest, size);
    if (rest != marker_) corrupt("an Avro block does not end with the file's marker");
    const std::string_view block = expander.expand(codec, stored, allowance);
    allowance -= std::min(block.size(), allowance);
    decoder.decode(block, count, visit);
  }
}

size_t read_size_for(const io::Store& store) { return store.costs().remote ? size_t{8} << 20 : size_t{128} << 10; }

void read_avro(const IoContext& io, io::Store& store, const io::FileInfo& file,
               const std::function<void(AvroFile&)>& read) {
  if (file.size > kMaxMetadataBytes) {
    past_limit("{}: its {} bytes are past the limit of {} MiB", file.path, file.size, kMaxMetadataBytes >> 20);
  }
  const std::unique_ptr<io::ByteSource> source = store.open(io, file);
  try {
    AvroFile avro(*source, file.size, read_size_for(store));
    read(avro);
  } catch (Error& error) {
    if (!error.is_lasting()) throw;
    source->check_unchanged();
    throw error.in_file(file.path);
  }
  source->check_unchanged();
}

}  // namespace parquetfs::table::iceberg
