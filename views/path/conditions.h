#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/table/snapshot.h"
#include "views/path/columns.h"
#include "views/path/side_tables.h"
#include "views/path/slips.h"
#include "views/path/steps.h"

namespace parquetfs::views {

/// Whether a function takes a partition column as its folders spell it, and not as it compares.
bool takes_spelling(exec::Call::Function function);

/// For an aggregate where no grouping has made one.
[[noreturn]] void refuse_aggregate(std::string_view label);

/// Runs a search for the comparison's column. `country = IE` fails as a column with a space in its name.
auto find_subject(const Comparison& comparison, const auto& find) {
  try {
    return find();
  } catch (const Error& error) {
    throw with_slip_hint(error, comparison.typed, comparison.subject.column);
  }
}

/// Reads the values of comparisons as their columns' types. Throws Fault::kNotFound for a mistake.
struct ConditionBinder {
  const table::Snapshot& snapshot;
  // Only lists need these two.
  const IoContext* io = nullptr;
  const std::map<std::string, SideTable>* side_tables = nullptr;

  /// For the scan.
  scan::Filter filter(const Columns& columns, const Alternatives& alternatives) const;
  scan::Condition condition(const Columns& columns, const Comparison& comparison) const;
  /// The comparison's test of a subject that is worked out already. That of a partition column is over its spelling or
  /// over what it compares as: the predicate's type tells which.
  scan::Predicate predicate(const Field& subject, std::optional<size_t> partition, const Comparison& comparison) const;
};

}  // namespace parquetfs::views
