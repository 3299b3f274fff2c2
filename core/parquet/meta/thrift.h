#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace parquetfs::parquet {

/// The wire types of Thrift's compact protocol.
enum class Wire : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kI16,
  kI32,
  kI64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct,
  kUuid
};

inline bool is_integer(Wire wire) { return wire >= Wire::kByte && wire <= Wire::kI64; }

struct ThriftField {
  int id = 0;
  Wire wire = Wire::kStop;
};

/// Reads the compact protocol straight into the caller's structures. Every read checks the wire type and the bounds.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view data) : begin_(data.data()), at_(begin_), end_(begin_ + data.size()) {}

  /// Calls `on_field(ThriftField)` for each field of the structure that starts here; it must read or skip the value.
  template <typename OnField>
  void read_struct(OnField&& on_field) {
    for (ThriftField field = next_field(0); field.wire != Wire::kStop; field = next_field(field.id)) on_field(field);
  }
  template <typename OnField>
  void read_struct(Wire wire, OnField&& on_field) {
    expect(wire == Wire::kStruct);
    read_struct(on_field);
  }

  /// For a field that only informs: calls `read()`, and passes over the value if that finds it of another shape.
  /// Returns whether it was read. What `read` stored before it failed is the caller's to drop.
  template <typename Read>
  bool read_if_well_formed(Wire wire, Read&& read) {
    const char* const start = at_;
    try {
      read();
      return true;
    } catch (const Error&) {
      at_ = start;
      skip(wire);
      return false;
    }
  }

  /// Calls `on_element(Wire)` for each element of a list.
  template <typename OnElement>
  void read_list(Wire wire, OnElement&& on_element) {
    Wire element = Wire::kStop;
    for (size_t left = list_header(wire, element); left > 0; --left) on_element(element);
  }
  /// The number of elements, which is at most the bytes that are left.
  size_t list_header(Wire wire, Wire& element);

  int64_t read_i64(Wire wire) {
    if (wire == Wire::kByte) return static_cast<int8_t>(byte());
    expect(wire >= Wire::kI16 && wire <= Wire::kI64);
    return from_zigzag(varint());
  }
  int32_t read_i32(Wire wire) {
    const int64_t value = read_i64(wire);
    expect(value == static_cast<int32_t>(value));
    return static_cast<int32_t>(value);
  }
  /// A field's boolean, which its wire type holds.
  static bool read_bool(Wire wire) {
    expect(wire == Wire::kTrue || wire == Wire::kFalse);
    return wire == Wire::kTrue;
  }
  /// A list's boolean, which takes a byte.
  bool read_bool_element() { return byte() == 1; }
  double read_double(Wire wire) {
    expect(wire == Wire::kDouble);
    return load<double>(take(sizeof(double)).data());
  }
  std::string_view read_binary(Wire wire) {
    expect(wire == Wire::kBinary);
    return take(varint());
  }
  /// Passes over a field's value.
  void skip(Wire wire) { at_ = skip_value(at_, wire, 0); }
  /// Passes over a union and returns the id of its member; 0 if it has none.
  int read_union_id(Wire wire);

  size_t position() const { return static_cast<size_t>(at_ - begin_); }
  std::string_view rest() const { return {at_, static_cast<size_t>(end_ - at_)}; }
  std::string_view take(uint64_t size) {
    if (size > static_cast<size_t>(end_ - at_)) ended();
    at_ += size;
    return {at_ - size, size};
  }
  /// Whether the error that was thrown came from running out of bytes.
  bool ran_out() const { return ran_out_; }

 private:
  uint8_t byte() {
    if (at_ == end_) ended();
    return static_cast<uint8_t>(*at_++);
  }
  uint64_t varint() {
    if (const auto value = read_varint([this] { return byte(); })) return *value;
    malformed();
  }
  ThriftField next_field(int previous_id) {
    const uint8_t header = byte();
    const auto wire = static_cast<Wire>(header & 0x0F);
    if (wire == Wire::kStop) return {};
    return {static_cast<int16_t>(header >> 4 != 0 ? previous_id + (header >> 4) : read_i64(Wire::kI16)), wire};
  }
  static void expect(bool well_formed) {
    if (!well_formed) malformed();
  }
  // The skip_ methods pass the position by value, which keeps it in a register.
  const char* skip_varint(const char* at);
  const char* skip_bytes(const char* at, uint64_t size);
  const char* skip_binary(const char* at);
  const char* skip_value(const char* at, Wire wire, int depth);
  const char* skip_struct(const char* at, int depth);
  const char* skip_list(const char* at, int depth);
  const char* skip_map(const char* at, int depth);
  [[noreturn]] void ended();
  [[noreturn]] static void malformed();

  const char* begin_;
  const char* at_;
  const char* end_;
  bool ran_out_ = false;
};

/// Passes over a run of Thrift structures exactly as ThriftReader::skip would, but faster where they are laid out
/// alike, as the column chunks of a wide file are.
class StructSkipper {
 public:
  void skip(ThriftReader& reader);
  /// How many structures were passed over without being parsed.
  size_t recognised() const { return recognised_; }

 private:
  static constexpr size_t kBlock = 16;
  static constexpr size_t kLongestLayout = 16 * kBlock;

  /// A structure, and those of its bits that steer a parser: headers, lengths and the varints' continuation bits.
  struct Layout {
    size_t size = 0;
    std::array<char, kLongestLayout> example, steering;

    void learn(std::string_view structure);
    bool begins(std::string_view bytes) const;
  };

  bool skip_known(ThriftReader& reader);

  std::array<Layout, 8> layouts_;
  size_t learned_ = 0;
  size_t latest_ = 0;  ///< The layout to try first.
  size_t recognised_ = 0;
  size_t parsed_ = 0;
};

/// Writes Thrift's compact protocol. The methods that take an id write a field of the open structure; the put_ methods
/// write a bare value, such as an element of a list.
class ThriftWriter {
 public:
  void boolean(int id, bool value) { field(id, value ? Wire::kTrue : Wire::kFalse); }
  void i8(int id, int value);
  /// Takes an integer or an enumeration that the caller knows to fit.
  template <typename T>
  void i32(int id, T value) {
    field(id, Wire::kI32);
    put_integer(static_cast<int64_t>(value));
  }
  void i64(int id, uint64_t value);
  void binary(int id, std::string_view value);

  template <typename PutFields>
  void structure(int id, PutFields&& put_fields) {
    field(id, Wire::kStruct);
    put_structure(put_fields);
  }
  void empty_structure(int id) {
    structure(id, [] {});
  }
  /// A union that holds its member `member`, an empty structure.
  void choice(int id, int member) {
    structure(id, [&] { empty_structure(member); });
  }
  /// Calls `put(item)` for each item: to put its value or, in a list of structures, its fields.
  template <typename Items, typename Put>
  void list(int id, Wire element, const Items& items, Put&& put) {
    list_header(id, element, std::size(items));
    for (const auto& item : items) element == Wire::kStruct ? put_structure([&] { put(item); }) : put(item);
  }

  template <typename PutFields>
  void put_structure(PutFields&& put_fields) {
    const int outer = std::exchange(last_id_, 0);
    put_fields();
    bytes_ += static_cast<char>(Wire::kStop);
    last_id_ = outer;
  }
  void put_bool(bool value) { bytes_ += static_cast<char>(value ? Wire::kTrue : Wire::kFalse); }
  void put_integer(int64_t value) { append_varint(to_zigzag(value), bytes_); }
  void put_binary(std::string_view value);

  /// Ends the outermost structure, which is open from the start.
  std::string finish();

 private:
  void field(int id, Wire wire);
  void list_header(int id, Wire element, size_t size);

  std::string bytes_;
  int last_id_ = 0;
};

}  // namespace parquetfs::parquet
