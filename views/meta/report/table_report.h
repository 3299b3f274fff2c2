#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/exec/rows.h"

// Reports that are tables: Rows that are easy to make a row at a time.

namespace parquetfs::views {

// The usual types of their columns.
inline const Type kString = Type::of(Kind::kString);
inline const Type kBoolean = Type::of(Kind::kBool);
inline const Type kSigned = Type::integer(64);
inline const Type kUnsigned = Type::integer(64, /*is_signed=*/false);
inline const Type kDouble = Type::floating(64);
/// For a column such as `min`, whose type differs from row to row: a union of the ways in which a scalar can print.
extern const Type kMixed;

/// One value of a row, of its column's type.
struct Cell {
  Cell() = default;
  Cell(std::string text) : value(std::move(text)) {}
  Cell(std::string_view text) : Cell(std::string(text)) {}
  Cell(const char* text) : Cell(std::string(text)) {}
  template <std::integral T>
  Cell(T number) : value(Int128{number}) {}
  Cell(double number) : value(number) {}
  explicit Cell(Value scalar) : value(std::move(scalar)) {}
  template <typename T>
  Cell(const std::optional<T>& known) : Cell(known ? Cell(*known) : Cell()) {}
  /// For a column of kMixed. It prints as a view would print a scalar of that type.
  Cell(const Type& type, const Value& scalar);

  Value value;
  size_t member = 0;  ///< Of kMixed.
};

/// Null for no text.
inline Cell text_or_null(std::string text) { return text.empty() ? Cell() : Cell(std::move(text)); }

/// Takes a cell for each field.
using AddRow = std::function<void(const std::vector<Cell>&)>;

/// Its segments, such as one for each row group, are made on demand and from any thread.
exec::RowsPtr table_report(const std::vector<Field>& fields, size_t segments,
                           std::function<void(const IoContext& io, size_t segment, const AddRow& add)> make);

}  // namespace parquetfs::views
