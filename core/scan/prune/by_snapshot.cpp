#include "core/scan/prune/by_snapshot.h"

#include <algorithm>
#include <numeric>

#include "core/scan/filter/matcher.h"
#include "core/scan/scan.h"
#include "core/table/group_index.h"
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

bool goes_by_shown(const Predicate& predicate) { return predicate.type().kind == Kind::kString; }

std::optional<bool> decided_by_partition(std::span<const table::PartitionValue> partition, const Condition& condition) {
  const auto& [column, predicate] = condition;
  if (column.origin != ColumnRef::Origin::kPartition) return std::nullopt;
  const table::PartitionValue& value = partition[column.partition];
  if (!value.present) return std::nullopt;
  if (is_range(predicate.op()) && !predicate.derives() && is_null(value.compared)) return false;
  return decided_by(condition, goes_by_shown(predicate) ? value.shown : value.compared);
}

}  // namespace

std::optional<bool> decided_in(const table::DataFile& file, const Condition& condition) {
  if (condition.column.origin == ColumnRef::Origin::kFileName) return decided_by(condition, file.name());
  // Reaching the file's group may be a cache miss.
  if (condition.column.origin != ColumnRef::Origin::kPartition) return std::nullopt;
  return decided_by_partition(file.partition(), condition);
}

std::optional<size_t> filter_that_excludes(const table::DataFile& file, std::span<const Filter> filters) {
  const auto is_false = [&](const Condition& condition) { return decided_in(file, condition) == false; };
  for (size_t i = 0; i < filters.size(); ++i) {
    if (std::ranges::all_of(filters[i].any_of, is_false)) return i;
  }
  return std::nullopt;
}

namespace {

bool tests_origin(std::span<const Filter> filters, ColumnRef::Origin origin) {
  const auto is_of_origin = [&](const Condition& condition) { return condition.column.origin == origin; };
  return std::ranges::any_of(filters,
                             [&](const Filter& filter) { return std::ranges::any_of(filter.any_of, is_of_origin); });
}

/// The leading filters that cannot fail on a value, and so may be applied in any order.
std::span<const Filter> infallible_filters(std::span<const Filter> filters) {
  const auto derives = [](const Filter& filter) {
    return std::ranges::any_of(filter.any_of, &Predicate::derives, &Condition::predicate);
  };
  return {filters.begin(), std::ranges::find_if(filters, derives)};
}

/// The only values that a filter takes of one partition column.
struct ListedValues {
  table::GroupIndex::Key key;
  std::vector<Value> values;
};

std::optional<ListedValues> listed_values(const Filter& filter) {
  std::optional<ListedValues> listed;
  for (const auto& [column, predicate] : filter.any_of) {
    const table::GroupIndex::Key key{column.partition, goes_by_shown(predicate)};
    if (column.origin != ColumnRef::Origin::kPartition || (listed && listed->key != key)) return std::nullopt;
    // Equal decimals that are kept as bytes may differ in length.
    if (predicate.type().kind == Kind::kDecimal && predicate.type().storage() == Storage::kBytes) return std::nullopt;
    if (!listed) listed = {key, {}};
    if (predicate.matches({})) listed->values.emplace_back();
    if (predicate.op() == Operator::kNull) continue;
    std::optional<std::vector<Value>> values = predicate.matcher().only_values();
    if (!values) return std::nullopt;
    std::ranges::move(*values, std::back_inserter(listed->values));
  }
  return listed;
}

/// In order, with every group that the filters leave among them.
std::vector<uint32_t> candidate_groups(const table::GroupIndex& index, std::span<const Filter> filters) {
  std::vector<table::GroupIndex::Key> keys;
  std::vector<std::vector<Value>> values;
  size_t combinations = 1;
  for (const Filter& filter : filters) {
    std::optional<ListedValues> listed = listed_values(filter);
    if (!listed || combinations * listed->values.size() > index.size()) continue;
    combinations *= listed->values.size();
    keys.push_back(listed->key);
    values.push_back(std::move(listed->values));
  }
  if (!keys.empty()) return index.candidates(keys, values);
  std::vector<uint32_t> all(index.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<size_t> select_by_partition(const table::GroupIndex& index, std::span<const Filter> filters) {
  std::vector<uint32_t> groups = candidate_groups(index, infallible_filters(filters));
  std::erase_if(groups, [&](uint32_t group) {
    const auto is_false = [&](const Condition& condition) {
      return decided_by_partition(index.partition(group), condition) == false;
    };
    return std::ranges::any_of(filters,
                               [&](const Filter& filter) { return std::ranges::all_of(filter.any_of, is_false); });
  });
  return index.files_of(groups);
}

}  // namespace

std::vector<size_t> select_files(const table::Snapshot& snapshot, std::span<const Filter> filters) {
  const bool tests_names = tests_origin(filters, ColumnRef::Origin::kFileName);
  std::vector<size_t> selected;
  if (tests_origin(filters, ColumnRef::Origin::kPartition)) {
    selected = select_by_partition(snapshot.groups(), tests_names ? infallible_filters(filters) : filters);
  } else {
    selected.resize(snapshot.files.size());
    std::iota(selected.begin(), selected.end(), size_t{0});
  }
  if (tests_names) {
    std::erase_if(selected, [&](size_t file) { return filter_that_excludes(snapshot.files[file], filters); });
  }
  return selected;
}

namespace {

/// Empty unless the column is a scalar that only structs lead to, and is tested as its own type.
std::vector<const Field*> field_path(const Condition& condition) {
  const ColumnRef& column = condition.column;
  if (column.origin == ColumnRef::Origin::kFileName || column.origin == ColumnRef::Origin::kRowNumber) return {};
  std::vector<const Field*> path{&column.root};
  for (const ColumnRef::Access& access : column.path) {
    const Type& outer = path.back()->type;
    if (outer.kind != Kind::kStruct) return {};
    path.push_back(&outer.children[access.child]);
  }
  if (path.back()->type.is_nested() || path.back()->type != condition.predicate.type()) return {};
  return path;
}

/// Converters copy a footer's bounds into the log, and only the footer says which calendar they are in.
Bounds in_either_calendar(const Type& type, Bounds bounds) {
  if (table::depends_on_calendar(type, bounds.min)) bounds.min = {};
  if (table::depends_on_calendar(type, bounds.max)) bounds.max = table::first_modern(type);
  return bounds;
}

bool no_row_meets(const table::FileFacts& facts, const Condition& condition, table::FieldPath path) {
  const Type& type = condition.predicate.type();
  if (path.empty()) return false;
  if (condition.predicate.judge(in_either_calendar(type, facts.bounds(path))) == Verdict::kNoRows) return true;
  const std::optional<std::vector<Value>> values = condition.predicate.only_values();
  const auto may_hold = [&](const Value& value) {
    return table::depends_on_calendar(type, value) || facts.may_hold(path, value);
  };
  return values && std::ranges::none_of(*values, may_hold);
}

/// A condition, and the column whose statistics can speak for it.
struct FactsTest {
  const Condition& condition;
  std::vector<const Field*> path;
  bool is_needed = false;
};

/// Whether it takes statistics to rule a file out by a filter, and they could. If so, marks the tests that need them.
bool needs_facts(const table::DataFile& file, std::span<FactsTest> any_of) {
  const auto can_fail = [&](const FactsTest& test) {
    const std::optional<bool> passes = decided_in(file, test.condition);
    return passes ? !*passes : !test.path.empty();
  };
  if (!std::ranges::all_of(any_of, can_fail)) return false;
  for (FactsTest& test : any_of) test.is_needed = test.is_needed || !decided_in(file, test.condition).has_value();
  return true;
}

}  // namespace

std::vector<std::optional<size_t>> filters_that_facts_exclude(const IoContext& io, const table::Snapshot& snapshot,
                                                              std::span<const table::DataFile* const> files,
                                                              std::span<const Filter> filters) {
  std::vector<std::optional<size_t>> excluded(files.size());
  if (!snapshot.statistics || !io.options().skipping) return excluded;
  std::vector<std::vector<FactsTest>> tests(filters.size());
  for (size_t i = 0; i < filters.size(); ++i) {
    for (const Condition& condition : filters[i].any_of) tests[i].push_back({condition, field_path(condition)});
  }
  std::vector<const table::DataFile*> asked;
  std::vector<size_t> places;
  for (size_t place = 0; place < files.size(); ++place) {
    const auto needs = [&](std::vector<FactsTest>& any_of) { return needs_facts(*files[place], any_of); };
    if (std::ranges::count_if(tests, needs) == 0) continue;
    asked.push_back(files[place]);
    places.push_back(place);
  }
  if (asked.empty()) return excluded;
  std::vector<table::FieldPath> columns;
  for (const std::vector<FactsTest>& any_of : tests) {
    for (const FactsTest& test : any_of) {
      if (test.is_needed) columns.emplace_back(test.path);
    }
  }
  snapshot.statistics->visit(io, asked, columns, [&](size_t file, const table::FileFacts& facts) {
    const auto is_false = [&](const FactsTest& test) {
      const std::optional<bool> passes = decided_in(*asked[file], test.condition);
      return passes ? !*passes : test.is_needed && no_row_meets(facts, test.condition, test.path);
    };
    const auto found =
        std::ranges::find_if(tests, [&](const auto& any_of) { return std::ranges::all_of(any_of, is_false); });
    if (found != tests.end()) excluded[places[file]] = static_cast<size_t>(found - tests.begin());
  });
  return excluded;
}

bool facts_exclude(const table::FileFacts& facts, std::span<const Filter> filters) {
  const auto is_false = [&](const Condition& condition) {
    return no_row_meets(facts, condition, field_path(condition));
  };
  return std::ranges::any_of(filters,
                             [&](const Filter& filter) { return std::ranges::all_of(filter.any_of, is_false); });
}

}  // namespace parquetfs::scan
