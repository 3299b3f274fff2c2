#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/parquet/meta/schema.h"
#include "core/value/value.h"

namespace parquetfs::parquet {

/// A value of any type, for a field that a file lacks.
struct Constant {
  Value scalar;
  bool is_nested = false;  ///< A struct, list or map that is not null.
  /// A list's elements, a map's keys and values in turn, or fields of a struct. One left out takes its own default.
  std::vector<Constant> parts;
  int32_t id = 0;  ///< Of the field that it is for, among the parts of a struct.
};

/// By field id: what a field reads as in a file that lacks it, in place of null. Of the table's type for it.
using Defaults = std::map<int32_t, Constant>;

/// Where a file with neither ids nor a name mapping must keep a field.
struct Ordinal {
  size_t position = 0;             ///< Among the file's columns, or the fields of its struct.
  std::vector<std::string> names;  ///< All that the field has had.
  bool reuses_name = false;        ///< An older field beside it had one of them, so a namesake proves nothing.
};

/// How Binder finds a table's columns, and the fields of their structs, in its files.
struct Matching {
  enum class By {
    kName,
    kNameOrLetters,  ///< The exact name, or else one in another letter case that no other wanted field has.
    kId,             ///< A field that has no id goes by its name.
  };

  By by = By::kName;
  /// All the table's columns, where the names of two may differ in letter case alone. A query binds only some of them.
  std::shared_ptr<const std::vector<Field>> columns;
  /// By field id: what files call a field, best first, in place of the name that the table shows. Under By::kId, these
  /// serve for files that have no ids.
  std::map<int32_t, std::vector<std::string>> stored_names;
  Defaults defaults;
  std::map<int32_t, Ordinal> ordinals;  ///< By field id. Under By::kId, for files that have no ids or `stored_names`.
  bool floors_times = false;            ///< Digits of a second that the table's type lacks are dropped, not refused.

  /// For a file that has defaults of its own, which come first. `own` may be null.
  Matching with(const Defaults* own) const {
    Matching all = *this;
    if (own == nullptr) return all;
    for (const auto& [id, value] : *own) all.defaults[id] = value;
    return all;
  }
};

/// Where one file keeps a column of the table, or a part of one. It points into the wanted type and the file's
/// schema.
struct Binding {
  const Type* type = nullptr;    ///< What to read it as.
  const Type* stored = nullptr;  ///< Null if the file lacks it, so that it reads as its default or null.
  const Shape* shape = nullptr;
  /// One for each of the wanted type's, if it and the stored type are nested alike. A variant has its layout's.
  std::vector<Binding> children;
  /// Of a column that the file lacks, unless it reads as null. Each struct in it has all of its fields, in order.
  std::shared_ptr<const Constant> default_value;
  bool floors = false;  ///< Its times or timestamps are rounded down to the wanted unit.

  /// Whether a nested value is read as a string, its JSON. Then the children are the stored type's own.
  bool is_json() const { return !is_missing() && stored->is_nested() && type->kind == Kind::kString; }
  bool is_missing() const { return stored == nullptr; }
  /// Whether the file lacks it, and it reads as one scalar or as null.
  bool is_missing_scalar() const { return is_missing() && !(default_value && default_value->is_nested); }
  /// What such a one reads as, wherever the struct around it is not null.
  Value missing_value() const { return default_value ? default_value->scalar : Value{}; }
  /// Whether no child has levels that tell where its slots are, so that some leaf must be read for those alone.
  bool needs_witness() const;
  /// Adds the leaves that reading it takes.
  void collect_leaves(std::vector<uint32_t>& leaves) const;
};

/// Whether both are times or both timestamps, and `stored` has more digits of a second.
bool is_finer(const Type& stored, const Type& wanted);
/// Rounds ticks of `stored` down to a whole number of the coarser type's, and leaves them in their own unit.
Int128 floor_ticks(const Type& stored, Int128 ticks, const Type& wanted);

/// Finds the table's columns among the fields of a file, or of one of its structs. The one place where they are
/// matched.
class Binder {
 public:
  /// For the fields of the struct `wanted`.
  Binder(const Type& wanted, const Type& stored, const Shape& shape, const Matching& matching);
  /// For the table's columns.
  Binder(const FileSchema& schema, const Matching& matching);

  /// `occurrence` counts the wanted columns before it that have the same name. Types that do not go together are not
  /// an error until they are read. Throws if two fields fit equally well, or nothing tells which is which.
  Binding bind(const Field& wanted, size_t occurrence = 0);
  /// The index of the stored field that bind() would take.
  std::optional<size_t> find(const Field& wanted, size_t occurrence);

 private:
  std::optional<size_t> find_position(const Field& wanted) const;
  std::optional<size_t> find_spelling(const std::string& name, size_t occurrence);
  std::optional<size_t> only_one(const FieldIndex::Places& places, const std::string& wanted) const;

  std::span<const Field> fields_;
  std::span<const Shape> shapes_;
  const Matching& matching_;
  std::shared_ptr<const FieldIndex> index_;
  FieldIndex wanted_;  ///< All that the table has at this level.
};

}  // namespace parquetfs::parquet
