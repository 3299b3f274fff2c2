#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/import/csv/cells.h"
#include "core/import/csv/records.h"
#include "core/import/types/type_guess.h"
#include "core/value/column.h"

namespace parquetfs::import {

/// Finds `3.10` beside `3.1`: two versions, which would become one number.
class Versions {
 public:
  void observe(std::string_view cell);
  /// Ends a run of observe().
  void merge(const Versions& other);

  /// Whether some numbers are spelled like `3.1` and some like `4.10`. Programs print one kind or the other.
  bool has_both_kinds() const { return has_short_ && has_padded_; }
  /// Whether the cell is the first of its kind, in a column that has or would get padded numbers.
  bool is_news(std::string_view cell) const;
  /// As "3.10 beside 3.1", or empty.
  std::string clash() const;

 private:
  bool has_short_ = false, has_padded_ = false;
  std::vector<uint32_t> spellings_;  ///< Tenths, and in the lowest byte the zeros that follow. Sorted by merge().
};

/// What the cells of a column have shown.
struct Evidence {
  TypeGuess guess;
  Backslashes backslashes;
  Outliers outliers;
  TypeGuess without_strays;
  Versions versions;

  Evidence(const Spelling& spelling, std::optional<InputFormat> format)
      : guess(spelling), backslashes(format), without_strays(spelling) {}

  void observe(const Cells& cells, size_t column);
  /// Takes in cells that came later.
  void merge(const Evidence& later);
  /// Names the first stray, if they are few.
  std::string note_on_strays(std::string_view column) const;

 private:
  void count_strays(const Cells& cells, size_t column);
};

/// How one column of text becomes values.
struct ColumnPlan {
  enum class Origin { kInferred, kDeclared, kExpected };

  Heading heading;
  size_t column = 0;  ///< Among the Cells.
  Evidence evidence;
  Origin origin = Origin::kInferred;
  Reading reading;  ///< Has Kind::kNull if the column is left out.

  /// Brings `reading` up to date with the evidence.
  void settle();
  /// Whether it is text, or numbers that may be versions, only for want of more evidence.
  bool is_undecided() const;
  /// What the user should know about how it is read, or nothing.
  std::string note() const;

  /// Fills `out`, or returns the first row whose cell would have changed the plan. Unless `can_change`, a cell passes
  /// if it can be read as it is.
  std::optional<size_t> convert(const Cells& cells, bool can_change, Column& out) const;
  /// The error for such a row.
  Error misfit(const Cells& cells, size_t row) const;
};

/// Gives columns the types of `--schema`, by name. Without a header it may instead name all of them, in order.
void declare_types(std::span<ColumnPlan> plans, std::string_view schema, const TextOptions& options);

/// Gives the other columns the types that they have in the table that the rows will join.
void expect_types(std::span<ColumnPlan> plans, std::span<const Field> expected);

}  // namespace parquetfs::import
