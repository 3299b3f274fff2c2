#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/value/value.h"

namespace parquetfs::table::iceberg {

/// A string is bytes, and an enum is an int.
enum class AvroKind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kFixed,
  kRecord,
  kArray,
  kMap,
  kUnion
};

/// A type in an Avro file.
struct AvroShape {
  AvroKind kind = AvroKind::kNull;
  std::string name;           ///< Of a record's field.
  std::optional<int32_t> id;  ///< Of a record's field.
  bool is_decimal = false;
  int64_t fixed_size = 0;
  std::vector<AvroShape> children;  ///< Fields, branches, or the one type of an array's or map's items.
};

/// Refuses the schemas under which a few bytes could keep a reader busy without end: recursive types, and arrays of
/// items that take no bytes.
AvroShape parse_avro_schema(std::string_view text);

/// One decoded value. All the values of a record lie in one array, in which the children of each are side by side.
struct AvroNode {
  const AvroShape* shape = nullptr;  ///< Never a union.
  int64_t integer = 0;
  std::string_view bytes;  ///< Holds the bytes of a float too.
  uint32_t first_child = 0, children = 0;
};

/// A part of the record that an AvroFile has just read. A union stands for its branch, and a field that the record
/// lacks is null. Asking for another type than it has throws, and names the field.
class AvroValue {
 public:
  AvroValue(const AvroNode* nodes, const AvroNode* node, std::string_view name)
      : nodes_(nodes), node_(node), name_(name) {}

  bool is_null() const { return node_ == nullptr || is(AvroKind::kNull); }

  std::span<const AvroShape> fields() const;
  AvroValue field(size_t index) const;
  AvroValue operator[](std::string_view name) const;

  /// The items of an array; 0 if it is null.
  size_t size() const;
  AvroValue item(size_t index) const;

  int64_t integer() const;
  std::optional<int64_t> integer_or_null() const { return is_null() ? std::nullopt : std::optional(integer()); }
  /// An integer that is not negative.
  uint64_t count() const;
  int32_t id() const;
  /// Of a string, bytes or a fixed type.
  std::string_view bytes() const;
  /// Any value that is not nested. A decimal is its unscaled integer.
  Value scalar() const;

 private:
  bool is(AvroKind kind) const { return node_ != nullptr && node_->shape->kind == kind; }
  void expect(bool holds, std::string_view kind) const;

  const AvroNode* nodes_;
  const AvroNode* node_;
  std::string_view name_;
};

/// An Avro container in memory. Avro C is not used, since it allocates whatever length a damaged value claims, and
/// then leaks it.
class AvroFile {
 public:
  /// The bytes must outlive this.
  explicit AvroFile(std::string_view bytes);

  std::optional<std::string_view> header(std::string_view key) const;
  void for_each_record(const std::function<void(const AvroValue&)>& visit) const;

 private:
  std::map<std::string_view, std::string_view> header_;
  std::string_view marker_;
  std::string_view blocks_;
};

}  // namespace parquetfs::table::iceberg
