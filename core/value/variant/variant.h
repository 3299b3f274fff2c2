#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/base/bytes.h"
#include "core/value/column.h"

namespace parquetfs::inline value {

// Views of the binary form of a variant. They read nothing outside the bytes that they are given, and throw instead.

/// Arrays and objects inside each other.
inline constexpr int kMaxVariantDepth = 1000;

/// The low two bits of a value's first byte.
enum class VariantBasicType : uint8_t { kPrimitive, kShortString, kObject, kArray };

/// The primitive types by the format's numbers, and then the two that hold others.
enum class VariantType : uint8_t {
  kNull,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kDecimal4,
  kDecimal8,
  kDecimal16,
  kDate,
  kUtcMicros,
  kLocalMicros,
  kFloat,
  kBinary,
  kString,
  kTime,
  kUtcNanos,
  kLocalNanos,
  kUuid,
  kObject,
  kArray,
};

/// Unsigned integers of 1 to 4 bytes each.
struct PackedNumbers {
  const char* data = nullptr;
  size_t width = 0;

  size_t operator[](size_t i) const {
    size_t number = 0;
    for (size_t byte = width; byte-- > 0;) number = number << 8 | static_cast<uint8_t>(data[i * width + byte]);
    return number;
  }
};

/// The names that the objects of one variant use.
class VariantMetadata {
 public:
  explicit VariantMetadata(std::string_view bytes);

  std::string_view bytes() const { return bytes_; }
  size_t size() const { return size_; }
  std::string_view name(size_t id) const;

 private:
  std::string_view bytes_;
  size_t size_ = 0;
  PackedNumbers offsets_;
  std::string_view names_;
};

class VariantValue {
 public:
  /// `bytes` must be one value and no more.
  explicit VariantValue(std::string_view bytes);

  VariantType type() const { return type_; }
  /// Its whole encoding.
  std::string_view bytes() const { return bytes_; }
  /// What follows its header, scale, length or offsets.
  std::string_view payload() const { return payload_; }

  /// Of integers, dates, times and timestamps, and the unscaled digits of decimals.
  Int128 integer() const;
  /// Of decimals: 0 to 38.
  int scale() const { return static_cast<uint8_t>(bytes_[1]); }

  /// The elements of an array or the fields of an object; otherwise 0.
  size_t size() const { return size_; }
  VariantValue child(size_t i) const;
  size_t field_id(size_t i) const { return ids_[i]; }

 private:
  VariantValue() = default;

  /// Becomes the value that `bytes` start with.
  void read(std::string_view bytes);
  void read_primitive(unsigned type_id, std::string_view& rest);
  void read_container(bool is_large, size_t id_width, size_t offset_width, std::string_view& rest);

  VariantType type_ = VariantType::kString;
  std::string_view bytes_;
  std::string_view payload_;
  size_t size_ = 0;
  PackedNumbers ids_;
  PackedNumbers offsets_;
};

/// Throws unless all of the value can be read, within kMaxVariantDepth and in time proportional to its bytes: each
/// container's children add up to it, and the names that it repeats are bounded.
void check_variant(const VariantMetadata& metadata, const VariantValue& value);

/// Writes the binary form of variant values. Numbers, counts and offsets take their widest forms, which mean the same
/// as the narrow ones and let a container's header be laid out before its children are known.
class VariantEncoder {
 public:
  /// An array or object that is being written.
  struct Container {
    size_t next_id;
    size_t next_offset;
    size_t payload;
  };

  std::string_view bytes() const { return view_of(out_); }
  void clear() { out_.clear(); }

  void add_encoded(std::string_view value);
  void add_null() { add_primitive(VariantType::kNull); }
  /// A slot that is not null, of a type that variants can be shredded as.
  void add_scalar(const Column& column, size_t slot);

  Container open_array(size_t count) { return open(VariantBasicType::kArray, count); }
  Container open_object(size_t count) { return open(VariantBasicType::kObject, count); }
  // A start_ method is called before each child.
  void start_element(Container& array) { note_offset(array); }
  void start_field(Container& object, size_t id);
  void close(Container& container) { note_offset(container); }

 private:
  Container open(VariantBasicType type, size_t count);
  void note_offset(Container& container);
  char* extend(size_t size);
  void add_bytes(VariantType type, std::string_view bytes);

  template <typename... Parts>
  void add_primitive(VariantType type, Parts... parts) {
    *extend(1) = static_cast<char>(static_cast<unsigned>(type) << 2);
    (store(extend(sizeof parts), parts), ...);
  }

  Buffer out_;
};

}  // namespace parquetfs::inline value
