#include "core/value/variant/variant.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/error.h"

namespace parquetfs::inline value {
namespace {

/// The size of each primitive type's payload, where that is fixed.
constexpr std::array<uint8_t, 21> kPayloadSizes = {0, 0, 0, 1, 2, 4, 8, 8, 4, 8, 16, 4, 8, 8, 4, 0, 0, 8, 8, 8, 16};
constexpr int kMaxVariantScale = 38;

/// One long name in many objects makes text that grows with the square of a variant's size.
constexpr size_t kFreeNameBytes = size_t{1} << 20;
constexpr size_t kNameBytesForAByte = 256;

std::string_view take_bytes(std::string_view& rest, size_t size) {
  if (size > rest.size()) corrupt("a variant is cut short: it needs {} bytes where {} are left", size, rest.size());
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

PackedNumbers take_numbers(std::string_view& rest, size_t count, size_t width) {
  return {take_bytes(rest, count * width).data(), width};
}

size_t take_number(std::string_view& rest, size_t width) { return take_numbers(rest, 1, width)[0]; }

/// DuckDB 1.5.1 writes a string of 64 bytes as an empty one with its text after it, so spare bytes can be lost data.
void refuse_spare_bytes(size_t count) {
  if (count != 0) corrupt("a variant has {} bytes that belong to no value", count);
}

class VariantChecker {
 public:
  VariantChecker(const VariantMetadata& metadata, size_t value_size)
      : metadata_(metadata), name_limit_(kFreeNameBytes + metadata.bytes().size() + kNameBytesForAByte * value_size) {}

  void check(const VariantValue& value, int depth) {
    if (value.type() < VariantType::kObject) return;
    if (depth == kMaxVariantDepth) past_limit("a variant is nested past the limit of {} levels", kMaxVariantDepth);
    if (value.type() == VariantType::kObject) check_names(value);
    size_t used = 0;
    for (size_t i = 0; i < value.size(); ++i) {
      const VariantValue child = value.child(i);
      used += child.bytes().size();
      if (used > value.payload().size()) corrupt("the values in a variant overlap");
      check(child, depth + 1);
    }
    refuse_spare_bytes(value.payload().size() - used);
  }

 private:
  /// Names out of order are let pass, since writers differ on what the order is.
  void check_names(const VariantValue& object) {
    bool ascending = true;
    names_.clear();
    for (size_t i = 0; i < object.size(); ++i) {
      const std::string_view name = metadata_.name(object.field_id(i));
      name_bytes_ += name.size();
      if (name_bytes_ > name_limit_) past_limit("a variant repeats its names past the limit of {} bytes", name_limit_);
      ascending = ascending && (i == 0 || names_.back() < name);
      names_.push_back(name);
    }
    if (ascending) return;
    std::ranges::sort(names_);
    const auto twice = std::ranges::adjacent_find(names_);
    if (twice != names_.end()) corrupt("a variant object has the field '{}' twice", *twice);
  }

  const VariantMetadata& metadata_;
  size_t name_limit_;
  size_t name_bytes_ = 0;
  std::vector<std::string_view> names_;
};

}  // namespace

VariantMetadata::VariantMetadata(std::string_view bytes) : bytes_(bytes) {
  const size_t header = take_number(bytes, 1);
  if ((header & 15) != 1) unsupported("version {} of the variant encoding is not supported", header & 15);
  const size_t width = (header >> 6) + 1;
  size_ = take_number(bytes, width);
  // The format's own examples leave out the one offset of an empty dictionary.
  if (size_ == 0) return;
  offsets_ = take_numbers(bytes, size_ + 1, width);
  names_ = take_bytes(bytes, offsets_[size_]);
}

std::string_view VariantMetadata::name(size_t id) const {
  if (id >= size_) corrupt("a variant uses name {}, but its metadata has {}", id, size_);
  const size_t begin = offsets_[id];
  const size_t end = offsets_[id + 1];
  if (begin > end || end > names_.size()) corrupt("the offsets in a variant's metadata are out of order");
  return names_.substr(begin, end - begin);
}

VariantValue::VariantValue(std::string_view bytes) {
  read(bytes);
  refuse_spare_bytes(bytes.size() - bytes_.size());
}

void VariantValue::read(std::string_view bytes) {
  std::string_view rest = bytes;
  const auto first = static_cast<unsigned>(take_number(rest, 1));
  const unsigned header = first >> 2;
  switch (static_cast<VariantBasicType>(first & 3)) {
    case VariantBasicType::kPrimitive: read_primitive(header, rest); break;
    case VariantBasicType::kShortString: payload_ = take_bytes(rest, header); break;
    case VariantBasicType::kObject:
      type_ = VariantType::kObject;
      read_container((header & 16) != 0, (header >> 2 & 3) + 1, (header & 3) + 1, rest);
      break;
    case VariantBasicType::kArray:
      type_ = VariantType::kArray;
      read_container((header & 4) != 0, 0, (header & 3) + 1, rest);
      break;
  }
  bytes_ = bytes.substr(0, bytes.size() - rest.size());
}

void VariantValue::read_primitive(unsigned type_id, std::string_view& rest) {
  if (type_id >= kPayloadSizes.size()) unsupported("a variant holds a value of the unknown type {}", type_id);
  type_ = static_cast<VariantType>(type_id);
  if (type_ >= VariantType::kDecimal4 && type_ <= VariantType::kDecimal16) {
    const size_t scale = take_number(rest, 1);
    if (scale > kMaxVariantScale) corrupt("a variant holds a decimal of scale {}, past {}", scale, kMaxVariantScale);
  }
  const bool has_length = type_ == VariantType::kBinary || type_ == VariantType::kString;
  const size_t size = has_length ? take_number(rest, 4) : kPayloadSizes[type_id];
  payload_ = take_bytes(rest, size);
}

void VariantValue::read_container(bool is_large, size_t id_width, size_t offset_width, std::string_view& rest) {
  size_ = take_number(rest, is_large ? 4 : 1);
  ids_ = take_numbers(rest, size_, id_width);
  offsets_ = take_numbers(rest, size_ + 1, offset_width);
  payload_ = take_bytes(rest, offsets_[size_]);
}

Int128 VariantValue::integer() const {
  switch (payload_.size()) {
    case 1: return load<int8_t>(payload_.data());
    case 2: return load<int16_t>(payload_.data());
    case 4: return load<int32_t>(payload_.data());
    case 8: return load<int64_t>(payload_.data());
    default: return load<Int128>(payload_.data());
  }
}

VariantValue VariantValue::child(size_t i) const {
  const size_t offset = offsets_[i];
  if (offset >= payload_.size()) corrupt("a value in a variant starts outside its array or object");
  VariantValue value;
  value.read(payload_.substr(offset));
  return value;
}

void check_variant(const VariantMetadata& metadata, const VariantValue& value) {
  VariantChecker(metadata, value.bytes().size()).check(value, 0);
}

namespace {

/// Keeps every offset within its four bytes.
constexpr size_t kMaxRebuiltValue = size_t{256} << 20;
constexpr size_t kNumberWidth = sizeof(uint32_t);

VariantType timestamp_type(const Type& type) {
  if (type.scale == 6) return type.utc ? VariantType::kUtcMicros : VariantType::kLocalMicros;
  return type.utc ? VariantType::kUtcNanos : VariantType::kLocalNanos;
}

}  // namespace

char* VariantEncoder::extend(size_t size) {
  if (size > kMaxRebuiltValue - out_.size()) {
    past_limit("a shredded variant is past the limit of {} MiB", kMaxRebuiltValue >> 20);
  }
  return out_.extend(size);
}

void VariantEncoder::add_encoded(std::string_view value) { std::ranges::copy(value, extend(value.size())); }

void VariantEncoder::add_bytes(VariantType type, std::string_view bytes) {
  add_primitive(type, static_cast<uint32_t>(bytes.size()));
  add_encoded(bytes);
}

void VariantEncoder::add_scalar(const Column& column, size_t slot) {
  const Type& type = *column.type;
  const auto integer = [&] { return column.at<int64_t>(slot); };
  switch (type.kind) {
    case Kind::kBool: return add_primitive(integer() != 0 ? VariantType::kTrue : VariantType::kFalse);
    case Kind::kInt: return add_primitive(VariantType::kInt64, integer());
    case Kind::kFloat:
      if (type.bits == 64) return add_primitive(VariantType::kDouble, column.at<double>(slot));
      return add_primitive(VariantType::kFloat, static_cast<float>(column.at<double>(slot)));
    case Kind::kDecimal: {
      const auto scale = static_cast<uint8_t>(type.scale);
      if (type.storage() == Storage::kInt64) return add_primitive(VariantType::kDecimal8, scale, integer());
      return add_primitive(VariantType::kDecimal16, scale, column.at<Int128>(slot));
    }
    case Kind::kDate: return add_primitive(VariantType::kDate, static_cast<int32_t>(integer()));
    case Kind::kTime: return add_primitive(VariantType::kTime, integer());
    case Kind::kTimestamp: return add_primitive(timestamp_type(type), integer());
    case Kind::kString: return add_bytes(VariantType::kString, column.at<std::string_view>(slot));
    case Kind::kBinary: return add_bytes(VariantType::kBinary, column.at<std::string_view>(slot));
    case Kind::kUuid: add_primitive(VariantType::kUuid); return add_encoded(column.at<std::string_view>(slot));
    default: return add_null();
  }
}

VariantEncoder::Container VariantEncoder::open(VariantBasicType type, size_t count) {
  constexpr unsigned kWidestObject = 0b11111;
  constexpr unsigned kWidestArray = 0b111;
  const bool is_object = type == VariantBasicType::kObject;
  *extend(1) = static_cast<char>((is_object ? kWidestObject : kWidestArray) << 2 | static_cast<unsigned>(type));
  store(extend(kNumberWidth), static_cast<uint32_t>(count));
  const size_t ids = out_.size();
  if (is_object) extend(count * kNumberWidth);
  const size_t offsets = out_.size();
  extend((count + 1) * kNumberWidth);
  return {ids, offsets, out_.size()};
}

void VariantEncoder::start_field(Container& object, size_t id) {
  store(&out_[object.next_id], static_cast<uint32_t>(id));
  object.next_id += kNumberWidth;
  note_offset(object);
}

void VariantEncoder::note_offset(Container& container) {
  store(&out_[container.next_offset], static_cast<uint32_t>(out_.size() - container.payload));
  container.next_offset += kNumberWidth;
}

}  // namespace parquetfs::inline value
