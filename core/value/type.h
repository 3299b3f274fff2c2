#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace parquetfs::parquet {
struct ArrowTraits;
}  // namespace parquetfs::parquet

namespace parquetfs::inline value {

enum class Kind : uint8_t {
  kNull,  ///< Holds only nulls, and widens to any other type.
  kBool,
  kInt,
  kFloat,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kString,
  kBinary,
  kUuid,
  kInterval,
  kGeometry,  ///< Geography too; well-known binary.
  kList,      ///< One child: the element.
  kMap,       ///< Two children: the key and the value.
  kStruct,
  kVariant,     ///< Two binary children: the metadata and the value.
  kUnreadable,  ///< Files disagree, or the type is not supported. Only reads that touch it fail, with `note`.
};

/// How a Column holds the values of a type. Few and wide, so that most widening changes no bytes.
enum class Storage : uint8_t {
  kInt64,   ///< Null, bool, integers (uint64 by its bits), dates, times, timestamps, decimals of up to 18 digits.
  kInt128,  ///< Wide timestamps, and decimals of up to 38 digits.
  kDouble,  ///< Floats of every width, exactly.
  kBytes,   ///< std::string_view. Decimals past 38 digits are big-endian two's complement, of any length.
  kNested,
};

struct Field;

/// A column's type as users see it, whatever its form in a file.
struct Type {
  Kind kind = Kind::kNull;
  uint8_t bits = 0;       ///< Integers: 8 to 64. Floats: 16, 32 or 64.
  bool is_signed = true;  ///< Integers.
  bool utc = false;       ///< Times and timestamps: adjusted to UTC.
  bool wide = false;      ///< Timestamps: held in 128 bits, because they are INT96 or merge several units.
  bool int96 = false;     ///< Timestamps: 9 digits, wide, not UTC.
  bool numeral = false;   ///< Strings: every value is a JSON number, and prints bare in JSON.
  int32_t precision = 0;  ///< Decimals.
  int32_t scale = 0;      ///< Digits after the point: of a decimal, or of a time's or timestamp's seconds (3, 6, 9).
  /// Of a bigint that is a duration: the digits of a second that it counts (0, 3, 6, 9).
  std::optional<uint8_t> duration_scale;
  std::vector<Field> children;
  std::string note;  ///< kUnreadable: why. kString, kBinary, kGeometry: the annotation, if special ("json", "enum").

  static Type of(Kind kind);
  static Type integer(int bits, bool is_signed = true);
  static Type floating(int bits);
  static Type decimal(int precision, int scale);
  static Type duration(int scale);
  static Type time(int scale, bool utc = false);
  static Type timestamp(int scale, bool utc);
  static Type int96_timestamp();
  static Type unreadable(std::string why);

  Storage storage() const {
    switch (kind) {
      case Kind::kFloat: return Storage::kDouble;
      case Kind::kDecimal:
        return precision <= 18 ? Storage::kInt64 : precision <= 38 ? Storage::kInt128 : Storage::kBytes;
      case Kind::kTimestamp: return wide ? Storage::kInt128 : Storage::kInt64;
      case Kind::kString:
      case Kind::kBinary:
      case Kind::kUuid:
      case Kind::kInterval:
      case Kind::kGeometry: return Storage::kBytes;
      case Kind::kList:
      case Kind::kMap:
      case Kind::kStruct:
      case Kind::kVariant: return Storage::kNested;
      default: return Storage::kInt64;
    }
  }
  bool is_nested() const { return storage() == Storage::kNested; }
  /// A struct that has at most one field that is not null in each row, and prints as that field's value.
  bool is_union() const { return kind == Kind::kStruct && note == "union"; }
  bool is_uint64() const { return kind == Kind::kInt && bits == 64 && !is_signed; }

  bool operator==(const Type& other) const;
};

struct Field {
  std::string name;
  Type type;
  std::optional<int32_t> id;
  bool nullable = true;
  std::shared_ptr<const parquet::ArrowTraits>
      arrow;  ///< Only of a field that is being rewritten, and then it may be null.

  bool operator==(const Field& other) const = default;
};

/// The bytes of one value. Not for kNested.
constexpr size_t width_of(Storage storage) {
  return storage == Storage::kInt128 || storage == Storage::kBytes ? 16 : 8;
}

/// The digits before the point that an integer or decimal type may need.
int whole_digits(const Type& type);

/// As `--schema` spells it: "bigint", "decimal(10,2)", "array<struct<a:int>>".
std::string type_name(const Type& type);

/// The first kUnreadable type in `type`, at any depth, or null.
const Type* find_unreadable(const Type& type);

/// The type that two scalar types merge to, if there is one. It holds every value of both, except that a double may
/// not hold a whole number, nor a finer duration a coarser duration. Casting such a value fails.
std::optional<Type> widen(const Type& a, const Type& b);

}  // namespace parquetfs::inline value
