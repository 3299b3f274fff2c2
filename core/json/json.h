#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/value/column.h"

namespace parquetfs::json {

/// A JSON value whose numbers keep their digits, so that no long or decimal passes through a double.
struct Json {
  enum class Is : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  Is is = Is::kNull;
  std::string key;          ///< Its name in the object that holds it, or that of the array that does.
  std::string text;         ///< Of a scalar.
  std::vector<Json> items;  ///< Of an array or object, in the order written.

  bool is_null() const { return is == Is::kNull; }
  bool is_string() const { return is == Is::kString; }
  bool is_array() const { return is == Is::kArray; }
  bool is_object() const { return is == Is::kObject; }
  bool is_nested() const { return is_array() || is_object(); }
  /// Empty unless it is a whole number from 0 to INT64_MAX.
  std::optional<int64_t> count() const;
  /// The member of that name, or a null.
  const Json& operator[](std::string_view name) const;

  // All that follow throw, naming the key, at a value of another type.
  const std::string& as_string() const;
  /// Past INT64_MAX it wraps, as the same id does in an Iceberg manifest.
  int64_t as_int64() const;
  int32_t as_int32() const;
  const std::vector<Json>& as_array() const;

  // Members that must be there.
  const Json& at(std::string_view name) const;
  const std::string& string_at(std::string_view name) const;
  int64_t count_at(std::string_view name) const;

  // Members that may be absent or null, and are then empty.
  const Json* find(std::string_view name) const;
  std::optional<std::string> find_string(std::string_view name) const;
  std::optional<int64_t> find_int64(std::string_view name) const;
  std::optional<int32_t> find_int32(std::string_view name) const;
  const std::vector<Json>& array_at(std::string_view name) const;
  const std::vector<Json>& object_at(std::string_view name) const;
};

/// "a number", "an array".
std::string_view describe(Json::Is is);

/// One slot of a column, with structs and maps as objects.
Json json_of(const Column& column, size_t slot);

/// Compact JSON.
std::string to_text(const Json& json);

/// About how many times its own size a text takes once it is parsed.
inline constexpr size_t kParsedSizeFactor = 8;

struct JsonFlaw {
  size_t offset;  ///< Where the parser gave up, or the size of a text that ends too soon.
  std::string cause;
};

/// Makes `out` the one value that the text is, reusing its memory. Throws for nesting past a limit.
std::optional<JsonFlaw> try_parse_json(std::string_view text, Json& out);

/// Throws if the text is not one JSON value. `name` stands for the whole of it in messages.
Json parse_json(std::string_view text, std::string_view name = {});

}  // namespace parquetfs::json
