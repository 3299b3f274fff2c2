#include "core/scan/prune/by_snapshot.h"

#include <algorithm>

#include "core/scan/scan.h"
#include "core/table/snapshot.h"

namespace parquetfs::scan {

std::optional<Value> constant_in(const table::DataFile& file, const ColumnRef& column) {
  if (column.origin == ColumnRef::Origin::kFileName) return file.name();
  if (column.origin == ColumnRef::Origin::kPartition && file.partition()[column.partition].present) {
    const table::PartitionValue& value = file.partition()[column.partition];
    return column.type().kind == Kind::kString ? value.shown : value.compared;
  }
  return std::nullopt;
}

namespace {

/// Empty if a cast fails on the value. That is for a row to show, since other filters may leave none.
std::optional<bool> decided_by(const Condition& condition, const Value& value) {
  try {
    return condition.predicate.matches(value);
  } catch (Error& error) {
    const bool rows_can_show =
        error.fault() == Fault::kRefused && condition.predicate.type() == condition.column.type();
    if (!rows_can_show) throw error.in_column(condition.column.label);
    return std::nullopt;
  }
}

}  // namespace

std::optional<bool> decided_in(const table::DataFile& file, const Condition& condition) {
  const auto& [column, predicate] = condition;
  if (column.origin == ColumnRef::Origin::kFileName) return decided_by(condition, file.name());
  if (column.origin != ColumnRef::Origin::kPartition) return std::nullopt;
  const table::PartitionValue& value = file.partition()[column.partition];
  if (!value.present) return std::nullopt;
  if (is_range(predicate.op()) && !predicate.derives() && is_null(value.compared)) return false;
  return decided_by(condition, predicate.type().kind == Kind::kString ? value.shown : value.compared);
}

std::optional<size_t> filter_that_excludes(const table::DataFile& file, std::span<const Filter> filters) {
  const auto is_false = [&](const Condition& condition) { return decided_in(file, condition) == false; };
  for (size_t i = 0; i < filters.size(); ++i) {
    if (std::ranges::all_of(filters[i].any_of, is_false)) return i;
  }
  return std::nullopt;
}

std::vector<size_t> select_files(const table::Snapshot& snapshot, std::span<const Filter> filters) {
  std::vector<size_t> selected;
  for (size_t i = 0; i < snapshot.files.size(); ++i) {
    if (!filter_that_excludes(snapshot.files[i], filters)) selected.push_back(i);
  }
  return selected;
}

namespace {

/// Empty unless the column is a scalar that only structs lead to.
std::vector<const Field*> field_path(const ColumnRef& column) {
  if (column.origin == ColumnRef::Origin::kFileName || column.origin == ColumnRef::Origin::kRowNumber) return {};
  std::vector<const Field*> path{&column.root};
  for (const ColumnRef::Access& access : column.path) {
    const Type& outer = path.back()->type;
    if (outer.kind != Kind::kStruct) return {};
    path.push_back(&outer.children[access.child]);
  }
  if (path.back()->type.is_nested()) return {};
  return path;
}

/// Converters copy a footer's bounds into the log, and only the footer says which calendar they are in.
Bounds in_either_calendar(const Type& type, Bounds bounds) {
  if (table::depends_on_calendar(type, bounds.min)) bounds.min = {};
  if (table::depends_on_calendar(type, bounds.max)) bounds.max = table::first_modern(type);
  return bounds;
}

bool no_row_meets(const table::FileFacts& facts, const Condition& condition) {
  const std::vector<const Field*> path = field_path(condition.column);
  const Type& type = condition.predicate.type();
  if (path.empty() || path.back()->type != type) return false;
  if (condition.predicate.judge(in_either_calendar(type, facts.bounds(path))) == Verdict::kNoRows) return true;
  const std::optional<std::vector<Value>> values = condition.predicate.only_values();
  const auto may_hold = [&](const Value& value) {
    return table::depends_on_calendar(type, value) || facts.may_hold(path, value);
  };
  return values && std::ranges::none_of(*values, may_hold);
}

}  // namespace

std::vector<std::optional<size_t>> filters_that_facts_exclude(const IoContext& io, const table::Snapshot& snapshot,
                                                              std::span<const table::DataFile* const> files,
                                                              std::span<const Filter> filters) {
  std::vector<std::optional<size_t>> excluded(files.size());
  if (!snapshot.statistics || !io.options().skipping) return excluded;
  std::vector<std::vector<const Field*>> paths;
  for (const Filter& filter : filters) {
    for (const Condition& condition : filter.any_of) {
      const auto is_decided = [&](const table::DataFile* file) { return decided_in(*file, condition).has_value(); };
      std::vector<const Field*> path = field_path(condition.column);
      if (!path.empty() && !std::ranges::all_of(files, is_decided)) paths.push_back(std::move(path));
    }
  }
  if (paths.empty()) return excluded;
  const std::vector<table::FieldPath> columns(paths.begin(), paths.end());
  snapshot.statistics->visit(io, files, columns, [&](size_t file, const table::FileFacts& facts) {
    const auto is_false = [&](const Condition& condition) {
      const std::optional<bool> passes = decided_in(*files[file], condition);
      return passes ? !*passes : no_row_meets(facts, condition);
    };
    for (size_t i = 0; i < filters.size() && !excluded[file]; ++i) {
      if (std::ranges::all_of(filters[i].any_of, is_false)) excluded[file] = i;
    }
  });
  return excluded;
}

bool facts_exclude(const table::FileFacts& facts, std::span<const Filter> filters) {
  const auto is_false = [&](const Condition& condition) { return no_row_meets(facts, condition); };
  return std::ranges::any_of(filters,
                             [&](const Filter& filter) { return std::ranges::all_of(filter.any_of, is_false); });
}

}  // namespace parquetfs::scan
