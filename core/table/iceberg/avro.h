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

#include "core/base/memory.h"
#include "core/io/store.h"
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
  kPairs,  ///< An array of records of a `key` and a `value`, as Iceberg keeps a metric of each column.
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
  std::string_view bytes;  ///< Holds the bytes of a float too, and pairs as they are stored.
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

  /// Of pairs whose keys are ids; none if it is null. They are most of a manifest, so only this decodes them.
  void for_each_pair(const std::function<void(int32_t key, const AvroValue& value)>& visit) const;

  bool is_true() const { return is(AvroKind::kBoolean) && node_->integer != 0; }
  bool is_false() const { return is(AvroKind::kBoolean) && node_->integer == 0; }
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

/// An Avro container, which is read a few blocks at a time. Avro C is not used, since it allocates whatever length a
/// damaged value claims, and then leaks it.
class AvroFile {
 public:
  using Visit = std::function<void(const AvroValue&)>;

  /// The bytes must outlive this.
  explicit AvroFile(std::string_view bytes);
  /// Reads nothing past `end`. The first read takes `read_size` bytes, and so do later ones until skip_to().
  AvroFile(io::ByteSource& source, uint64_t end, size_t read_size);

  std::optional<std::string_view> header(std::string_view key) const;
  /// Where the next block starts or, during a visit, the record's own.
  uint64_t block_offset() const { return block_offset_; }
  /// Goes on at a later block.
  void skip_to(uint64_t block_offset, size_t read_size);
  /// Visits the records of all blocks that are left.
  void for_each_record(const Visit& visit);

 private:
  void read_header();
  /// Makes `window_` hold that many bytes, or all that are left.
  void fill(uint64_t size);
  int64_t next_long();
  /// Valid until the next read.
  std::string_view next_bytes(int64_t size);
  uint64_t offset() const { return window_end_ - window_.size(); }

  io::ByteSource* source_ = nullptr;
  uint64_t end_;
  size_t read_size_ = 0;
  Buffer buffer_;
  std::string_view window_;  ///< What was read and not yet taken.
  uint64_t window_end_ = 0;
  uint64_t block_offset_ = 0;
  std::map<std::string, std::string, std::less<>> header_;
  std::string marker_;
};

/// How much of an Avro file to ask a store for at a time.
size_t read_size_for(const io::Store& store);

/// Opens a file for `read`. Errors name it.
void read_avro(const IoContext& io, io::Store& store, const io::FileInfo& file,
               const std::function<void(AvroFile&)>& read);

}  // namespace parquetfs::table::iceberg
