#include "views/path/binder.h"

#include <algorithm>

#include "core/value/parse/ddl.h"
#include "views/path/names.h"
#include "views/path/resolver.h"

namespace parquetfs::views {
namespace {

/// Whether an `@by` before the step is still just before a name after it.
bool only_picks_rows(const Step& step) {
  return std::holds_alternative<Alternatives>(step.form) || std::holds_alternative<Step::Sort>(step.form) ||
         std::holds_alternative<scan::Limit>(step.form) || std::holds_alternative<scan::Shard>(step.form);
}

bool keeps_every_row(const Step& step) {
  return std::holds_alternative<Step::Sort>(step.form) || std::holds_alternative<Step::Drop>(step.form) ||
         std::holds_alternative<Step::Join>(step.form);
}

bool is_by(const Step& step) { return std::holds_alternative<Step::By>(step.form); }

void add_names_in(const Step& step, std::vector<Expression>& names) {
  const auto add = [&](const std::vector<Expression>& more) { names.insert(names.end(), more.begin(), more.end()); };
  if (const auto* filter = std::get_if<Alternatives>(&step.form)) {
    for (const Comparison& comparison : *filter) names.push_back(comparison.subject);
  }
  if (const auto* by = std::get_if<Step::By>(&step.form)) add(by->keys);
  if (const auto* sort = std::get_if<Step::Sort>(&step.form)) add(sort->keys);
  if (const auto* unique = std::get_if<Step::Unique>(&step.form)) add(unique->keys);
  if (const auto* join = std::get_if<Step::Join>(&step.form)) {
    const std::string key = is_one_name(join->keys) ? join->keys : join->keys.substr(0, join->keys.rfind('~'));
    names.push_back(parse_expression(key));
  }
}

class PipelineBinder {
 public:
  PipelineBinder(const ConditionBinder& conditions, const Columns& table, Output output, TableQuery& bound)
      : conditions_(conditions), output_(output), names_(pipeline_, bound, output), scope_(names_.scope_of(table)) {}

  Pipeline bind(std::span<const Step> steps, std::span<const std::string> selected) && {
    std::ranges::transform(selected, std::back_inserter(last_name_), parse_expression);
    const auto last_shaping = std::find_if_not(steps.rbegin(), steps.rend(), only_picks_rows);
    is_after_by_ = last_shaping != steps.rend() && is_by(*last_shaping);
    for (later_ = steps; !later_.empty();) {
      const Step& step = later_.front();
      later_ = later_.subspan(1);
      std::visit([&](const auto& form) { add(step.text, form); }, step.form);
      scope_.has_every_row = scope_.has_every_row && keeps_every_row(step);
    }
    pipeline_.last_table = scope_.fields;
    add_last_name();
    pipeline_.plan();
    return std::move(pipeline_);
  }

 private:
  void add(const std::string& /*text*/, const Alternatives& alternatives) {
    Stage::Filter filter;
    std::string text;
    for (const Comparison& comparison : alternatives) {
      const NamedColumn subject = find_subject(comparison, [&] { return names_.resolve(scope_, comparison.subject); });
      const scan::Predicate predicate = conditions_.predicate({subject.label, names_.field(subject.id).type},
                                                              names_.partition_of(subject.id), comparison);
      const bool is_on_text = predicate.type().kind == Kind::kString;
      filter.any_of.push_back({is_on_text ? names_.spelt(subject.id) : names_.compared(subject.id), predicate});
      text += (text.empty() ? "" : " or ") + describe(subject.label, comparison);
    }
    pipeline_.stages.push_back({std::move(text), std::move(filter)});
  }

  void add(const std::string& text, scan::Limit limit) {
    const auto last = std::find_if(pipeline_.stages.rbegin(), pipeline_.stages.rend(), [](const Stage& stage) {
      return !std::holds_alternative<Stage::Pass>(stage.work) && !std::holds_alternative<Stage::Join>(stage.work);
    });
    auto* sort = last == pipeline_.stages.rend() ? nullptr : std::get_if<Stage::Sort>(&last->work);
    if (sort == nullptr || limit.take != scan::Limit::Take::kHead) return pipeline_.stages.push_back({text, limit});
    sort->limit = std::min(sort->limit, limit.rows);
    pipeline_.stages.push_back({text});
  }

  void add(const std::string& text, scan::Shard shard) { pipeline_.stages.push_back({text, shard}); }

  void add(const std::string& text, const Step::Sort& step) {
    Stage::Sort sort;
    for (size_t i = 0; i < step.keys.size(); ++i) {
      try {
        sort.keys.push_back({names_.compared(names_.resolve(scope_, step.keys[i]).id), step.descending[i]});
      } catch (const Error& error) {
        throw with_order_hint(error, split(std::string_view(text).substr(text.find('~') + 1), ",").at(i));
      }
    }
    // Ties keep their order, so an earlier sort, such as a grouping's, need only lend its keys.
    const auto last = std::find_if(pipeline_.stages.rbegin(), pipeline_.stages.rend(), [](const Stage& stage) {
      return !std::holds_alternative<Stage::Pass>(stage.work) && !std::holds_alternative<Stage::Join>(stage.work) &&
             !std::holds_alternative<Stage::Filter>(stage.work);
    });
    const auto* earlier = last == pipeline_.stages.rend() ? nullptr : std::get_if<Stage::Sort>(&last->work);
    if (earlier != nullptr && earlier->limit == UINT64_MAX) {
      std::ranges::copy_if(earlier->keys, std::back_inserter(sort.keys), [&](const exec::SortKey& key) {
        return std::ranges::count(sort.keys, key.column, &exec::SortKey::column) == 0;
      });
      last->work = Stage::Pass();
    }
    pipeline_.stages.push_back({text, std::move(sort)});
  }

  void add(const std::string& text, const Step::By& by) {
    auto group = std::make_shared<GroupScope>(GroupScope{scope_, pipeline_.stages.size(), by.keys});
    const auto next = std::ranges::find_if(later_, is_by);
    for (const Step& step : std::span(later_.begin(), next == later_.end() ? next : next + 1)) {
      add_names_in(step, group->later_names);
    }
    if (next == later_.end() && is_after_by_) std::ranges::copy(last_name_, std::back_inserter(group->later_names));

    pipeline_.stages.push_back({text, Stage::Group()});
    TableScope grouped;
    Stage::Sort order;
    for (const Expression& key : by.keys) {
      const NamedColumn source = names_.resolve(scope_, key);
      const ColumnId id = group->key_ids.emplace_back(names_.add_key(group->stage, source.id));
      grouped.add(field_of({id, source.label}), id);
      if (names_.compared(id) != id) order.keys.push_back({names_.compared(id)});
      order.keys.push_back({id});
    }
    if (!order.keys.empty()) pipeline_.stages.push_back({{}, std::move(order)});
    grouped.group = std::move(group);
    scope_ = std::move(grouped);
    const NamedColumn count{names_.add_aggregate(scope_.group->stage, {}, "count"), "count"};
    scope_.add(field_of(count), count.id);
  }

  void add(const std::string& text, const Step::Unique& step) {
    Stage::Unique unique;
    for (const Expression& key : step.keys) unique.keys.push_back(names_.resolve(scope_, key).id);
    if (step.keys.empty()) unique.keys = all_columns().ids;
    pipeline_.stages.push_back({text, std::move(unique)});
  }

  void add(const std::string& text, const Step::Explode& step) {
    const NamedColumn list = names_.resolve(scope_, step.list);
    ColumnId lists = list.id;
    const bool is_variant = names_.field(list.id).type.kind == Kind::kVariant;
    if (is_variant) {
      Expression arrays = step.list;
      arrays.operations.push_back({.call = exec::Call{exec::Call::Function::kCast, "array<variant>"}});
      lists = names_.resolve(scope_, arrays).id;
    }
    const Type type = names_.field(lists).type;
    if (type.kind == Kind::kUnreadable) throw Error(Fault::kUnsupported, type.note).in_column(list.label);
    if (type.kind != Kind::kList && type.kind != Kind::kMap) {
      not_found("@explode takes a list or a map, and '{}' is of type {}", list.label, type_name(type));
    }
    const Field element{list.label, is_variant ? member_type() : scan::element_type(type)};
    const ColumnId id = names_.add_made(element);
    pipeline_.stages.push_back({text, Stage::Explode{lists, id, element.type}});
    const auto namesake = std::ranges::find(scope_.fields, list.label, &Field::name);
    const std::optional<size_t> place = namesake == scope_.fields.end()
                                            ? place_in_scope(list)
                                            : place_in_scope(list).value_or(namesake - scope_.fields.begin());
    if (!place) return scope_.add(element, id);
    scope_.fields[*place] = element;
    scope_.ids[*place] = id;
  }

  void add(const std::string& text, const Step::Drop& step) {
    std::vector<size_t> places;
    for (const Expression& name : step.columns) {
      const NamedColumn column = names_.resolve(scope_, name);
      const std::optional<size_t> place = place_in_scope(column);
      if (!place) not_found("@drop takes columns that @all shows, and '{}' is not one", column.label);
      places.push_back(*place);
    }
    TableScope left{.group = scope_.group, .has_every_row = scope_.has_every_row};
    for (size_t i = 0; i < scope_.ids.size(); ++i) {
      if (std::ranges::count(places, i) == 0) left.add(scope_.fields[i], scope_.ids[i]);
    }
    scope_ = std::move(left);
    pipeline_.stages.push_back({text});
  }

  void add(const std::string& text, const Step::Join& step) {
    const IoContext& io = *conditions_.io;
    const SideTable& side = conditions_.side_tables->at(step.side_table);
    const size_t last = names_their_key(side, step.keys) ? step.keys.rfind('~') : std::string::npos;
    const Expression ours = parse_expression(step.keys.substr(0, last));
    const NamedColumn key = names_.resolve(scope_, ours);
    const size_t their_key =
        last == std::string::npos ? key_like(side, key, ours, text) : side.column(io, step.keys.substr(last + 1));

    const std::optional<size_t> partition = names_.partition_of(key.id);
    const bool by_spelling = partition && conditions_.snapshot.partition_columns[*partition].by_spelling;
    Stage::Join join{by_spelling ? names_.spelt(key.id) : names_.compared(key.id)};
    const Type type = names_.field(join.key).type;
    if (type.is_nested())
      not_found("'{}' is of type {}, and @join takes a single value; cast it first", key.label, type_name(type));
    join.table = side.keyed_by(io, their_key, type);
    add_joined_columns(side.name, their_key, join);
    pipeline_.stages.push_back({text, std::move(join)});
  }

  /// The side table's key, for an `@join` that does not name it.
  size_t key_like(const SideTable& side, const NamedColumn& key, const Expression& ours,
                  const std::string& step) const {
    try {
      return side.column_like(*conditions_.io, key.label, ours.column);
    } catch (const Error& error) {
      if (error.fault() != Fault::kNotFound) throw;
      const std::vector<std::string> theirs = side.column_names(*conditions_.io);
      if (theirs.empty()) throw;
      const auto distance = [&](const std::string& name) {
        return std::min<size_t>(edit_distance(name, key.label), 3);
      };
      not_found("the side table '{}' has no column '{}'; its columns are {}. Add its key to the step, as in '{}~{}'",
                side.name, key.label, listed_briefly(theirs), step, escape(std::ranges::min(theirs, {}, distance)));
    }
  }

  /// Whether the last word of an `@join` is the side table's column, and not a function of the key.
  bool names_their_key(const SideTable& side, const std::string& keys) {
    const size_t last = keys.rfind('~');
    if (last == std::string::npos) return false;
    const std::string ours = keys.substr(0, last);
    const std::string word = keys.substr(last + 1);
    if (!is_one_name(keys)) return true;
    if (!is_one_name(ours) || !side.find_column(*conditions_.io, word)) return false;
    const ColumnId key = names_.compared(names_.resolve(scope_, parse_expression(ours)).id);
    const bool changes_nothing =
        ours.ends_with("~" + word) || (word == "day" && names_.field(key).type.kind == Kind::kDate);
    if (changes_nothing || !has_meaning(parse_expression(keys))) return true;
    not_found(
        "'{0}' is both a function and a column of '{1}': write '{2}~{0}' for both, or '{3}~%{4:X}{5}' for the column",
        word, side.name, keys, ours, static_cast<int>(word.front()), word.substr(1));
  }

  bool has_meaning(const Expression& name) {
    try {
      names_.resolve(scope_, name);
      return true;
    } catch (const Error& error) {
      if (error.fault() != Fault::kNotFound) throw;
      return false;
    }
  }

  void add_joined_columns(const std::string& side, size_t their_key, Stage::Join& join) {
    const std::vector<Field> ours = all_columns().fields;
    for (size_t i = 0; i < join.table->fields.size(); ++i) {
      if (i == their_key) continue;
      Field field{join.table->fields[i].name, join.table->fields[i].type};
      const auto clashes = [&](const Field& other) { return same_letters(other.name, field.name); };
      if (std::ranges::any_of(ours, clashes)) field.name.insert(0, side + "_");
      const auto is_taken = [&] {
        return std::ranges::any_of(scope_.fields, clashes) || std::ranges::any_of(join.table->fields, clashes);
      };
      while (field.name != join.table->fields[i].name && is_taken()) field.name.insert(0, side + "_");
      join.chosen.push_back(i);
      join.added.push_back(names_.add_made(field));
      scope_.add(std::move(field), join.added.back());
    }
  }

  void add_last_name() {
    std::vector<Expression> names;
    for (const Expression& name : last_name_) {
      const bool is_all = name.column == kAllColumns && name.operations.empty();
      if (!is_all) names.push_back(name);
      if (is_all && all_columns().ids.empty()) not_found("the steps leave no column");
      for (size_t i = 0; is_all && i < scope_.ids.size(); ++i) names.push_back({fmt::format("@{}", i + 1)});
    }
    if (groups_by_itself(names)) return add_own_grouping(names);
    for (const Expression& name : names) add_result(resolve_selected(name));
  }

  /// `@all` has become numbers, which need no search among thousands of columns.
  NamedColumn resolve_selected(const Expression& name) {
    const bool is_number = name.operations.empty() && name.column.starts_with('@');
    const size_t number = is_number ? whole_number<size_t>(std::string_view(name.column).substr(1)).value_or(0) : 0;
    if (number == 0 || number > scope_.ids.size()) return names_.resolve(scope_, name);
    return {all_columns().ids[number - 1], scope_.fields[number - 1].name};
  }

  /// After `@by~a/@join~...`, `amount~sum` can only be the column of that `@by`, since `amount` is gone. But it reads
  /// as if it grouped again, so it is taken only where that would change nothing, or a step has used it already.
  bool groups_by_itself(std::span<const Expression> names) {
    const auto is_aggregate = [&](const Expression& name) { return Resolver::is_aggregate(scope_, name); };
    if (is_after_by_ || std::ranges::none_of(names, is_aggregate)) return false;
    const auto is_earlier = [&](const Expression& name) {
      return name.last_aggregate() && !has_meaning(name.prefix(name.last_aggregate().value_or(0))) && has_meaning(name);
    };
    if (!scope_.group || std::ranges::none_of(names, is_earlier)) return true;

    const auto resolved = [&](const Expression& name) { return names_.resolve(scope_, name).id; };
    std::vector<ColumnId> shown;
    std::ranges::transform(names, std::back_inserter(shown), resolved);
    const auto is_shown = [&](ColumnId key) { return std::ranges::count(shown, key) > 0; };
    const bool has_keys = std::ranges::all_of(scope_.group->key_ids, is_shown);
    for (const Expression& name : names) {
      if (has_keys || !is_aggregate(name)) continue;
      const Expression aggregate = name.prefix(name.last_aggregate() ? name.last_aggregate().value_or(0) + 1 : 0);
      const auto uses_it = [&](const Expression& used) {
        return used.operations.size() >= aggregate.operations.size() &&
               used.prefix(aggregate.operations.size()) == aggregate;
      };
      if (is_earlier(name) && std::ranges::any_of(scope_.group->later_names, uses_it)) continue;
      not_found(
          "'{}' could be the column of the earlier @by, or group its rows again; name that @by's keys too, or "
          "group again with a second aggregate, as in 'amount~sum~sum'",
          names_.resolve(scope_, name).label);
    }
    return false;
  }

  void add_own_grouping(std::span<const Expression> names) {
    const TableScope before = scope_;
    Step::By by;
    std::string keys;
    for (const Expression& name : names) {
      if (Resolver::is_aggregate(before, name)) continue;
      by.keys.push_back(name);
      keys += (keys.empty() ? "" : ", ") + names_.resolve(before, name).label;
    }
    add(keys.empty() ? "aggregate all the rows" : "group by " + keys, by);
    for (size_t key = 0; const Expression& name : names) {
      const bool is_key = !Resolver::is_aggregate(before, name);
      add_result(is_key ? NamedColumn{scope_.ids[key], scope_.fields[key].name} : names_.resolve(scope_, name));
      key += is_key ? 1 : 0;
    }
  }

  void add_result(NamedColumn column) {
    if (output_ == Output::kCompared) column.id = names_.compared(column.id);
    pipeline_.result.push_back(column.id);
    pipeline_.fields.push_back(field_of(column));
  }

  Field field_of(const NamedColumn& column) const {
    Field field = names_.field(column.id);
    field.name = column.label;
    return field;
  }

  /// For a step whose meaning depends on which columns the whole table has.
  const TableScope& all_columns() {
    if (!scope_.group && !std::exchange(uses_all_, true)) pipeline_.table_names.emplace_back(kAllColumns);
    return scope_;
  }

  /// Two keys may be one column under two names.
  std::optional<size_t> place_in_scope(const NamedColumn& column) const {
    std::optional<size_t> found;
    for (size_t i = 0; i < scope_.ids.size(); ++i) {
      if (scope_.ids[i] == column.id && (!found || scope_.fields[i].name == column.label)) found = i;
    }
    return found;
  }

  const ConditionBinder& conditions_;
  Output output_;
  Pipeline pipeline_;
  Resolver names_;
  TableScope scope_;
  std::vector<Expression> last_name_;
  std::span<const Step> later_;  ///< The steps after the one that is being bound.
  bool is_after_by_ = false;     ///< The last name's aggregates are those of an `@by`.
  bool uses_all_ = false;
};

}  // namespace

void bind_pipeline(const ConditionBinder& conditions, const Columns& table, std::span<const Step> steps,
                   std::span<const std::string> selected, Output output, TableQuery& bound) {
  Pipeline pipeline = PipelineBinder(conditions, table, output, bound).bind(steps, selected);
  for (const ColumnId id : pipeline.scanned) bound.query.columns.push_back(pipeline.columns[id].stored.value());
  bound.pipeline = std::make_shared<const Pipeline>(std::move(pipeline));
}

}  // namespace parquetfs::views
