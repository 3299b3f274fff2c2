#include "views/path/conditions.h"

#include <algorithm>
#include <array>

#include "core/table/plain/partitions.h"
#include "core/value/parse/parse.h"

namespace parquetfs::views {
namespace {

/// Whether the ends are starts of dates or times, such as `2026-05`, that divide the values rightly as text.
bool divide_as_text(std::span<const std::string> ends, const table::Snapshot& snapshot, size_t partition) {
  const auto is_start = [&](const std::string& end) {
    return std::ranges::any_of(std::array{"-01", "-01-01", ":00"}, [&](const char* rest) {
      return table::is_padded(end + rest) && parse_value(snapshot.partition_columns[partition].compare_as, end + rest);
    });
  };
  if (!std::ranges::all_of(ends, is_start)) return false;
  return std::ranges::all_of(snapshot.files, [&](const table::DataFile& file) {
    const table::PartitionValue& value = file.partition()[partition];
    return is_null(value.compared) || table::is_padded(std::get<std::string>(value.shown));
  });
}

scan::Predicate partition_predicate(const table::Snapshot& snapshot, size_t partition, const Comparison& comparison) {
  const table::PartitionColumn& column = snapshot.partition_columns[partition];
  const scan::Operator op = comparison.op;
  if (!column.by_spelling)
    return {scan::matches_text(op) ? column.field.type : column.compare_as, op, comparison.operands};
  if (scan::is_range(op) && column.compare_as.kind != Kind::kString) {
    std::vector<std::string> ends;
    std::ranges::transform(comparison.operands, std::back_inserter(ends), table::in_iso_form);
    const auto is_value = [&](const std::string& end) { return parse_literal(column.compare_as, end).has_value(); };
    if (std::ranges::all_of(ends, is_value) || !divide_as_text(comparison.operands, snapshot, partition))
      return {column.compare_as, op, ends};
  }
  if (column.compare_as.kind != Kind::kTimestamp) return {column.field.type, op, comparison.operands};
  return scan::Predicate::on_spellings(column.field.type, op, comparison.operands);
}

}  // namespace

bool takes_spelling(exec::Call::Function function) {
  using enum exec::Call::Function;
  return function == kLower || function == kUpper || function == kLength || function == kCast;
}

void refuse_aggregate(std::string_view label) {
  not_found("'{}' is an aggregate, so it needs a step such as '@by~country' before it", label);
}

scan::Predicate ConditionBinder::predicate(const Field& subject, std::optional<size_t> partition,
                                           const Comparison& comparison) const {
  try {
    if (!comparison.is_list) {
      return partition ? partition_predicate(snapshot, *partition, comparison)
                       : scan::Predicate(subject.type, comparison.op, comparison.operands);
    }
    const SideTable& side = side_tables->at(comparison.operands.front());
    const size_t column = side.list_column(*io, subject, comparison.subject.column);
    if (!partition) return side.predicate(*io, column, subject.type, comparison.op);
    const table::PartitionColumn& folders = snapshot.partition_columns[*partition];
    const Type& type = folders.by_spelling ? folders.field.type : folders.compare_as;
    const Comparison spelt{.op = comparison.op, .operands = side.operands(*io, column, type)};
    return spelt.operands.empty() ? side.predicate(*io, column, type, comparison.op)
                                  : partition_predicate(snapshot, *partition, spelt);
  } catch (Error& error) {
    if (!comparison.is_list) {
      error = with_slip_hint(error, comparison.typed);
      const Kind kind = partition ? snapshot.partition_columns[*partition].compare_as.kind : subject.type.kind;
      const bool compares_times =
          (kind == Kind::kDate || kind == Kind::kTimestamp) && !scan::matches_text(comparison.op);
      if (compares_times) error = with_period_hint(error, comparison);
    }
    throw error.in_column(subject.name);
  }
}

scan::Condition ConditionBinder::condition(const Columns& columns, const Comparison& comparison) const {
  const Expression& subject = comparison.subject;
  if (subject.column == kCountColumn && !columns.find(kCountColumn)) refuse_aggregate(kCountColumn);
  scan::ColumnRef column = find_subject(comparison, [&] { return columns.get(subject.column); });
  column.require_readable();
  const std::string label = subject.label_after(column.label);
  if (subject.last_aggregate()) refuse_aggregate(label);
  const bool is_partition = column.origin == scan::ColumnRef::Origin::kPartition;
  const std::vector<exec::Call> calls = subject.calls();
  if (calls.empty()) {
    const auto partition = is_partition ? std::optional(column.partition) : std::nullopt;
    scan::Predicate test = predicate({label, column.type()}, partition, comparison);
    return {std::move(column), std::move(test)};
  }
  try {
    const bool is_compared = is_partition && !takes_spelling(calls.front().function);
    const exec::Derivation derivation(
        is_compared ? snapshot.partition_columns[column.partition].compare_as : column.type(), calls);
    const scan::Predicate on_result = predicate({label, derivation.type()}, std::nullopt, comparison);
    return {std::move(column), scan::Predicate::through(derivation, on_result)};
  } catch (Error& error) {
    throw error.in_column(label);
  }
}

scan::Filter ConditionBinder::filter(const Columns& columns, const Alternatives& alternatives) const {
  scan::Filter filter;
  for (const Comparison& comparison : alternatives) {
    filter.any_of.push_back(condition(columns, comparison));
    if (!filter.text.empty()) filter.text += " or ";
    filter.text += describe(comparison.subject.label_after(filter.any_of.back().column.label), comparison);
  }
  return filter;
}

}  // namespace parquetfs::views
