#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/parquet/meta/format.h"
#include "core/value/field_index.h"
#include "core/value/type.h"

namespace parquetfs::parquet {

class Rebaser;
class ThriftReader;

/// Groups inside groups. A list or a map takes two.
inline constexpr int kMaxSchemaDepth = 200;
/// Columns and groups in one file.
inline constexpr size_t kMaxSchemaElements = 1'000'000;

/// A column as the file stores it.
struct Leaf {
  std::vector<std::string> path;  ///< The file's own names, with the names of list and map wrappers.
  Physical physical = Physical::kInt32;
  size_t type_length = 0;
  Type type;
  uint8_t max_definition = 0;
  uint8_t max_repetition = 0;
  bool unknown_annotation = false;         ///< It reads as its physical type, but may be ordered as something else.
  std::shared_ptr<const Rebaser> rebaser;  ///< Null unless old dates or timestamps do not read as they are stored.

  /// The path joined by dots, for messages.
  std::string name() const;
};

/// How levels spell one Field of the file. Its children match those of the Field's type, or of `layout`.
struct Shape {
  uint8_t defined_from = 0;  ///< A slot is not null from this definition level up.
  uint8_t exists_from = 0;   ///< Below this definition level a list around it is empty or null, so it has no slot.
  uint8_t repetition = 0;    ///< A repetition level up to this starts a new slot.
  uint32_t first_leaf = 0;   ///< Its leaves are `leaf_count` from here on.
  uint32_t leaf_count = 0;
  std::vector<Shape> children;
  std::shared_ptr<const Type> layout;  ///< Of a variant: the struct that this file stores it as.
};

/// A file's schema, with every form of list and map brought to one.
struct FileSchema {
  std::vector<Field> fields;
  std::vector<Shape> shapes;  ///< One for each field.
  std::vector<Leaf> leaves;
  std::shared_ptr<const FieldIndex> index;  ///< Of `fields`.
};

/// A leaf of which a key of the footer knows more than its annotation says.
struct RetypedLeaf {
  uint32_t leaf = 0;
  Type type;

  bool operator==(const RetypedLeaf&) const = default;
};

/// The stored schema, with new types for `leaves`. Files that agree mostly get the same object.
std::shared_ptr<const FileSchema> retyped_schema(Runtime& runtime, std::shared_ptr<const FileSchema> stored,
                                                 std::vector<RetypedLeaf> leaves);

/// Reads the footer's list of schema elements. Files with the same schema mostly get the same object.
std::shared_ptr<const FileSchema> read_schema(Runtime& runtime, ThriftReader& reader);

// A file stores a variant as a struct of `metadata`, `value` and `typed_value`. The last is a scalar, or a list or a
// struct of further groups of `value` and `typed_value`. The parts go by name, and either of a pair may be left out.

inline constexpr std::string_view kMetadataPart = "metadata";
inline constexpr std::string_view kValuePart = "value";
inline constexpr std::string_view kTypedPart = "typed_value";

/// Which child of a struct has the name.
std::optional<size_t> find_part(const Type& group, std::string_view name);

/// Why a struct cannot be that of a variant, or else nothing. `leaves` are the file's.
std::string variant_layout_flaw(const Type& group, const Shape& shape, std::span<const Leaf> leaves);

}  // namespace parquetfs::parquet
