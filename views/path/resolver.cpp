#include "views/path/resolver.h"

#include <algorithm>

#include "core/value/parse/ddl.h"
#include "views/output/written_fields.h"
#include "views/path/conditions.h"
#include "views/path/names.h"

namespace parquetfs::views {
namespace {

using Function = exec::Aggregate::Function;

constexpr std::string_view kCountLabel = "count";

std::string recipe_of(std::span<const scan::ColumnRef::Access> path) {
  std::string recipe;
  for (const scan::ColumnRef::Access& access : path) {
    const auto* number = std::get_if<Int128>(&access.key);
    const auto* real = std::get_if<double>(&access.key);
    const auto* text = std::get_if<std::string>(&access.key);
    const std::string name = access.member.value_or(text != nullptr ? *text : "");
    recipe += fmt::format("/{} {} {} {}:{}", access.child, number != nullptr ? *number : 0, real != nullptr ? *real : 0,
                          name.size(), name);
  }
  return recipe;
}

/// Whether it goes by the order or the size of values, rather than telling them apart.
bool is_quantitative(Function function) {
  return function == Function::kSum || function == Function::kMean || function == Function::kStddev ||
         function == Function::kMin || function == Function::kMax || function == Function::kQuantile;
}

bool picks_a_value(Function function) {
  return function == Function::kMin || function == Function::kMax || function == Function::kQuantile ||
         function == Function::kFirst || function == Function::kLast;
}

/// How many of the name's operations spell the key, whatever either renames.
std::optional<size_t> operations_of_key(const Expression& name, const Expression& key) {
  size_t done = 0;
  for (const Operation& operation : key.operations) {
    if (operation.is_rename()) continue;
    while (done < name.operations.size() && name.operations[done].is_rename()) ++done;
    if (done == name.operations.size() || name.operations[done++] != operation) return std::nullopt;
  }
  return done;
}

std::string first_label(const Expression& name) {
  return name.column == kCountColumn ? std::string(kCountLabel) : percent_decoded(name.column);
}

/// The header of what a typed name means in the scope, or else meant in an earlier one.
std::optional<std::string> label_in(const TableScope& scope, const std::string& typed) {
  if (std::optional<scan::ColumnRef> found = Columns(scope.fields, {}).find(typed)) return std::move(found->label);
  return scope.group ? label_in(scope.group->before, typed) : std::nullopt;
}

/// Each aggregate that the names after a grouping use, also part of the way through their functions.
std::vector<std::pair<std::string, Expression>> headers_in(const GroupScope& group) {
  std::vector<std::pair<std::string, Expression>> headers;
  for (const Expression& later : group.later_names) {
    for (size_t count = later.operations.size(); count > 0 && later.prefix(count).aggregates(); --count) {
      headers.emplace_back(later.prefix(count).label_after(first_label(later)), later.prefix(count));
    }
  }
  return headers;
}

bool parses_text(const scan::ColumnRef& column) {
  const Type* type = &column.root.type;
  for (const scan::ColumnRef::Access& access : column.path) {
    if (access.member) return type->kind != Kind::kVariant;
    type = &type->children[access.child].type;
  }
  return false;
}

}  // namespace

void TableScope::add(Field field, ColumnId id) {
  fields.push_back(std::move(field));
  ids.push_back(id);
}

TableScope Resolver::scope_of(const Columns& table) {
  TableScope scope;
  for (scan::ColumnRef& column : table.all()) {
    const size_t partition = column.partition;
    const bool is_partition = column.origin == scan::ColumnRef::Origin::kPartition;
    if (is_partition && output_ == Output::kParquet) type_partition(bound_, column);
    const ColumnId id = add_stored(column);
    if (is_partition) partitions_[id] = {partition};
    scope.add(std::move(column.root), id);
  }
  return scope;
}

bool Resolver::is_aggregate(const TableScope& scope, const Expression& name) {
  if (name.last_aggregate()) return true;
  return name.column == kCountColumn && std::ranges::count(scope.fields, kCountColumn, &Field::name) == 0;
}

NamedColumn Resolver::resolve(const TableScope& scope, const Expression& name) {
  if (name.column == kAllColumns)
    not_found("{} stands for several columns, so it can only be in a last name", kAllColumns);
  const Part start = find_start(scope, name);
  const std::span<const Operation> left = std::span(name.operations).subspan(start.operations_done);
  const Expression rest{{}, {left.begin(), left.end()}};
  const std::string label = rest.label_after(start.whole.label);
  try {
    return {add_derived(start, rest.calls(), label), label};
  } catch (Error& error) {
    throw error.in_column(start.whole.label);
  }
}

Resolver::Part Resolver::whole(NamedColumn column, size_t operations_done) const {
  const Type& type = field(column.id).type;
  return {std::move(column), {}, type, operations_done};
}

Resolver::Part Resolver::find_start(const TableScope& scope, const Expression& name) {
  if (std::optional<Part> key = find_key(scope, name, /*with_functions=*/true)) return std::move(*key);
  if (is_aggregate(scope, name)) return find_aggregate(scope, name);
  // Before the grouping's own count come a key and an aggregate that are called so.
  const auto count = std::ranges::find(scope.fields, kCountLabel, &Field::name);
  if (scope.group && name.column == kCountLabel && count != scope.fields.end()) {
    const ColumnId id = scope.ids[static_cast<size_t>(count - scope.fields.begin())];
    const bool is_key = std::ranges::count(scope.group->key_ids, id) > 0;
    return (is_key ? std::nullopt : find_by_header(scope, name.column)).value_or(whole({id, count->name}));
  }
  if (std::optional<Part> visible = find_visible(scope, name.column)) return std::move(*visible);
  if (!scope.group) Columns(scope.fields, {}).get(name.column);  // Throws, with a near name.
  return find_in_group(scope, name);
}

std::optional<Resolver::Part> Resolver::find_visible(const TableScope& scope, const std::string& typed) {
  std::optional<scan::ColumnRef> found = Columns(scope.fields, {}).find(typed);
  if (!scope.group) pipeline_.table_names.push_back(typed);
  if (!found) return std::nullopt;
  if (found->origin != scan::ColumnRef::Origin::kStored) {
    return scope.group ? std::nullopt : std::optional(whole({add_stored(*found), found->label}));
  }
  // A name that meant another column before the grouping does not find a key by its letters alone.
  if (scope.group && found->label != percent_decoded(typed) &&
      label_in(scope.group->before, typed).value_or(found->label) != found->label) {
    return std::nullopt;
  }
  const ColumnId id = scope.ids[place_of(scope.fields, *found)];
  const std::optional<scan::ColumnRef>& stored = pipeline_.columns[id].stored;
  // Text that is not JSON must not fail in a row that a step has dropped.
  if (!stored || stored->origin != scan::ColumnRef::Origin::kStored || found->path.empty() ||
      (!scope.has_every_row && parses_text(*found))) {
    return Part{{id, found->label}, found->path, found->type()};
  }
  // The scan can read a part of a column without the rest.
  scan::ColumnRef part = *stored;
  part.path.insert(part.path.end(), found->path.begin(), found->path.end());
  part.label = found->label;
  return whole({add_stored(part), found->label});
}

/// The key that the most of the name spells, as `event_ts~hour` does in `event_ts~hour~weekday`.
std::optional<Resolver::Part> Resolver::find_key(const TableScope& scope, const Expression& name,
                                                 bool with_functions) const {
  std::optional<Part> best;
  for (size_t i = 0; scope.group && i < scope.group->keys.size(); ++i) {
    const Expression& key = scope.group->keys[i];
    const ColumnId id = scope.group->key_ids[i];
    const std::optional<size_t> done = operations_of_key(name, key);
    if (!done || (*done > 0) != with_functions || name.last_aggregate() >= done) continue;
    if (std::ranges::count(scope.ids, id) == 0 || (best && *done <= best->operations_done)) continue;
    const std::optional<std::string> label = label_in(scope.group->before, key.column);
    if (key.column != name.column && (!label || label != label_in(scope.group->before, name.column))) continue;
    best = whole({id, name.prefix(*done).label_after(label.value_or(first_label(name)))}, *done);
  }
  return best;
}

Resolver::Part Resolver::find_aggregate(const TableScope& scope, const Expression& name) {
  if (!scope.group) refuse_aggregate(name.label_after(percent_decoded(name.column)));
  const std::optional<size_t> place = name.last_aggregate();
  if (!place) return whole({add_aggregate(scope.group->stage, {}, std::string(kCountLabel)), std::string(kCountLabel)});
  const Expression inner = name.prefix(*place);
  const TableScope& before = scope.group->before;
  const bool is_made_here = inner.aggregates()
                                ? !before.group && is_aggregate(before, inner)
                                : !label_in(before, inner.column) && !before.group && label_in(scope, inner.column);
  if (is_made_here) {
    not_found("'{}' is made by the @by itself, so its {} takes a second grouping, such as after '@drop~KEY'",
              inner.label_after(first_label(inner)), name.operations[*place].label);
  }
  const NamedColumn input = resolve(before, inner);
  const Operation& operation = name.operations[*place];
  exec::Aggregate aggregate = operation.aggregate.value_or(exec::Aggregate());
  aggregate.column = is_quantitative(aggregate.function) ? compared(input.id) : input.id;
  aggregate.is_portable = output_ == Output::kParquet;
  const std::string label = input.label + "_" + operation.label;
  try {
    return whole({add_aggregate(scope.group->stage, aggregate, label), label}, *place + 1);
  } catch (Error& error) {
    throw error.in_column(input.label);
  }
}

/// An aggregate that a later name uses, or a part of one.
std::optional<Resolver::Part> Resolver::find_by_header(const TableScope& scope, const std::string& typed) {
  for (const auto& [header, aggregate] : headers_in(*scope.group)) {
    const bool is_whole = same_letters(header, percent_decoded(typed));
    if (!is_whole && !typed.starts_with(escape(header) + ".")) continue;
    const NamedColumn column = resolve(scope, aggregate);
    if (is_whole) return whole(column);
    const Field only{header, field(column.id).type};
    const std::optional<scan::ColumnRef> part = Columns({&only, 1}, {}).find(typed);
    if (part && !pipeline_.columns[column.id].derived) return Part{{column.id, part->label}, part->path, part->type()};
  }
  return std::nullopt;
}

/// A key by the name that it had, or an aggregate by its header.
Resolver::Part Resolver::find_in_group(const TableScope& scope, const Expression& name) {
  if (std::optional<Part> key = find_key(scope, name, /*with_functions=*/false)) return std::move(*key);
  if (std::optional<Part> aggregate = find_by_header(scope, name.column)) return std::move(*aggregate);
  const std::string wanted = percent_decoded(name.column);
  if (label_in(scope.group->before, name.column)) {
    not_found("'{0}' is neither a key of the grouping nor an aggregate; group by it, or write '{1}~first' or '{1}~max'",
              name.label_after(wanted), name.column);
  }
  const auto headers = headers_in(*scope.group);
  std::vector<std::string_view> known(headers.size());
  std::ranges::transform(headers, known.begin(), &std::pair<std::string, Expression>::first);
  for (const TableScope* table : {&scope, &scope.group->before}) {
    for (const Field& column : table->fields) known.emplace_back(column.name);
  }
  not_found("unknown column '{}'{}", wanted, column_suggestion(name.column, known));
}

ColumnId Resolver::add_made(Field field, std::optional<ColumnId> repeats) {
  pipeline_.columns.push_back({.field = std::move(field), .repeats = repeats});
  return pipeline_.columns.size() - 1;
}

ColumnId Resolver::add_stored(const scan::ColumnRef& column) {
  const std::string recipe = fmt::format("{} {} {} {} {}:{}{}", static_cast<int>(column.origin), column.partition,
                                         static_cast<int>(column.root.type.kind), column.occurrence,
                                         column.root.name.size(), column.root.name, recipe_of(column.path));
  const auto [known, is_new] = known_.emplace(recipe, pipeline_.columns.size());
  if (is_new) {
    const Field field = column.path.empty() ? column.root : Field{column.label, column.type()};
    pipeline_.columns.push_back({.field = field, .stored = column});
  }
  return known->second;
}

ColumnId Resolver::add_derived(const Part& part, const std::vector<exec::Call>& calls, const std::string& label) {
  if (calls.empty() && part.path.empty()) return part.whole.id;
  if (const Type* unreadable = find_unreadable(part.type)) unsupported("{}", unreadable->note);
  scan::Projection projection{.column = part.whole.id, .path = part.path};
  if (part.path.empty()) {
    projection.column = takes_spelling(calls.front().function) ? spelt(part.whole.id) : compared(part.whole.id);
  }
  std::string recipe = fmt::format("from {}{}", projection.column, recipe_of(part.path));
  for (const exec::Call& call : calls)
    recipe += fmt::format("~{} {}", static_cast<int>(call.function), escape(call.argument));
  if (const auto known = known_.find(recipe); known != known_.end()) return known->second;

  Field made{label, part.path.empty() ? field(projection.column).type : part.type};
  std::vector<exec::Call> all = calls;
  // An aggregate that was named by its header may have functions of its own, which come first.
  if (const std::optional<scan::Projection> inner = pipeline_.columns[projection.column].derived) {
    const std::vector<exec::Call>& before = calls_[projection.column];
    all.insert(all.begin(), before.begin(), before.end());
    made.type = inner->derivation ? inner->derivation->input() : made.type;
    projection = *inner;
  }
  if (!all.empty()) made.type = projection.derivation.emplace(made.type, all).type();
  pipeline_.columns.push_back({.field = std::move(made), .derived = std::move(projection)});
  calls_[pipeline_.columns.size() - 1] = std::move(all);
  return known_[recipe] = pipeline_.columns.size() - 1;
}

ColumnId Resolver::add_key(size_t stage, ColumnId source) {
  auto& group = std::get<Stage::Group>(pipeline_.stages[stage].work);
  const auto known = std::ranges::find(group.grouping.keys, source);
  if (known != group.grouping.keys.end()) return group.keys[static_cast<size_t>(known - group.grouping.keys.begin())];
  group.grouping.keys.push_back(source);
  group.keys.push_back(add_made(field(source), source));
  if (const std::optional<size_t> partition = partition_of(source))
    partitions_[group.keys.back()] = {*partition, stage};
  return group.keys.back();
}

ColumnId Resolver::add_aggregate(size_t stage, exec::Aggregate aggregate, const std::string& label) {
  auto& [grouping, keys, made] = std::get<Stage::Group>(pipeline_.stages[stage].work);
  const auto known = std::ranges::find(grouping.aggregates, aggregate);
  if (known != grouping.aggregates.end()) return made[static_cast<size_t>(known - grouping.aggregates.begin())];
  const Type input = aggregate.function == Function::kRows ? Type() : field(aggregate.column).type;
  if (const Type* unreadable = find_unreadable(input)) unsupported("{}", unreadable->note);
  const bool repeats = picks_a_value(aggregate.function) && !input.is_nested();
  made.push_back(
      add_made({label, exec::result_type(aggregate, input)}, repeats ? std::optional(aggregate.column) : std::nullopt));
  grouping.aggregates.push_back(aggregate);
  const bool is_of_a_row = aggregate.function == Function::kFirst || aggregate.function == Function::kLast;
  if (const std::optional<size_t> partition = is_of_a_row ? partition_of(aggregate.column) : std::nullopt) {
    partitions_[made.back()] = {*partition, stage, aggregate};
  }
  return made.back();
}

std::optional<size_t> Resolver::partition_of(ColumnId id) const {
  const auto found = partitions_.find(id);
  return found == partitions_.end() ? std::nullopt : std::optional(found->second.number);
}

/// After a grouping the other form is one more aggregate, or one more key, which splits no group.
ColumnId Resolver::in_form(ColumnId id, bool is_compared) {
  const auto found = partitions_.find(id);
  if (found == partitions_.end()) return id;
  const Partition partition = found->second;
  const table::PartitionColumn& folders = bound_.snapshot->partition_columns[partition.number];
  const Type type = is_compared ? folders.compare_as : folders.field.type;
  const PipelineColumn column = pipeline_.columns[id];
  if (column.field.type.kind == type.kind) return id;
  if (partition.stage && partition.aggregate) {
    exec::Aggregate twin = *partition.aggregate;
    twin.column = in_form(twin.column, is_compared);
    return add_aggregate(*partition.stage, twin, column.field.name);
  }
  if (partition.stage) return add_key(*partition.stage, in_form(column.repeats.value_or(id), is_compared));
  scan::ColumnRef twin{scan::ColumnRef::Origin::kPartition, folders.field.name, folders.field, 0, partition.number};
  twin.root.type = type;
  const ColumnId made = add_stored(twin);
  partitions_[made] = partition;
  return made;
}

}  // namespace parquetfs::views
