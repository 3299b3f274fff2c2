#include "views/write/option_columns.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/value/parse/ddl.h"
#include "core/value/print/print.h"
#include "views/path/columns.h"
#include "views/path/expression.h"
#include "views/path/names.h"

namespace parquetfs::views {
namespace {

/// Among the written columns, `@file` and `@row` are names like any other.
std::string as_written_name(std::string_view typed) {
  return typed == kFileColumn || typed == kRowColumn ? escape(typed) : std::string(typed);
}

/// Empty if the way leads through a map or a variant, whose parts a file does not store apart.
std::optional<parquet::FieldRoute> route_to(std::span<const Field> fields, const scan::ColumnRef& column) {
  parquet::FieldRoute route{place_of(fields, column)};
  for (const scan::ColumnRef::Access& access : column.path) {
    if (parquet::field_at(fields, route).type.kind != Kind::kStruct) return std::nullopt;
    route.push_back(access.child);
  }
  return route;
}

/// As it would name a folder, since a column that was read from folders may have become text.
std::string folder_text(const Column& column, const Value& value) {
  return is_null(value) ? "null" : fmt::format("'{}'", value_text(*column.type, value));
}

}  // namespace

OptionColumns::OptionColumns(exec::RowsPtr source, bool is_selected)
    : source_(std::move(source)),
      is_selected_(is_selected),
      fields_(source_->fields().begin(), source_->fields().end()),
      written_(fields_.size()) {}

std::optional<parquet::FieldRoute> OptionColumns::find_plain(std::string_view typed) const {
  const std::optional<scan::ColumnRef> column = Columns(written_fields(), {}).find(as_written_name(typed));
  return column ? route_to(fields_, *column) : std::nullopt;
}

bool OptionColumns::has_plain(std::string_view typed) const { return find_plain(typed).has_value(); }

std::variant<parquet::FieldRoute, scan::Projection> OptionColumns::resolve(std::string_view typed) const {
  if (std::optional<parquet::FieldRoute> route = find_plain(typed)) return *std::move(route);
  const Expression name = parse_expression(typed);
  const std::string start = as_written_name(name.column);
  const Columns columns(source_->fields(), {});
  if (name.aggregates() || (is_selected_ && !name.operations.empty() && !columns.find(start))) {
    const std::string label = name.label_after(name.column == kCountColumn ? "count" : percent_decoded(name.column));
    if (std::optional<parquet::FieldRoute> route = find_plain(escape(label))) return *std::move(route);
    if (name.aggregates()) not_found("'{}' is an aggregate; make it a column with --select", typed);
  }
  const scan::ColumnRef column = columns.get(start);
  if (name.operations.empty()) {
    not_found("'{}' is {}, not a column", typed,
              column.is_member() ? "a field of a variant or of JSON text" : "a map's value");
  }
  scan::Projection derived{{name.label_after(column.label), column.type()}, place_of(fields_, column), column.path};
  if (const std::vector<exec::Call> calls = name.calls(); !calls.empty()) {
    derived.field.type = derived.derivation.emplace(column.type(), calls).type();
  }
  if (derived.field.type.is_nested()) not_found("'{}' is {}, not a single value", typed, type_name(derived.field.type));
  return derived;
}

size_t OptionColumns::add(scan::Projection derived) {
  fields_.push_back(derived.field);
  derived_.push_back(std::move(derived));
  return fields_.size() - 1;
}

parquet::FieldRoute OptionColumns::written(std::string_view typed) {
  auto found = resolve(typed);
  auto* derived = std::get_if<scan::Projection>(&found);
  if (derived == nullptr) return std::get<parquet::FieldRoute>(found);
  const auto namesake =
      std::ranges::find_if(fields_, [&](const Field& field) { return same_letters(field.name, derived->field.name); });
  if (namesake == fields_.end()) {
    ++written_;
    return {add(std::move(*derived))};
  }
  if (namesake->type.is_nested())
    not_found("the rows have a column '{}'; give '{}' another name with ~as~", namesake->name, typed);
  namesakes_.push_back({static_cast<size_t>(namesake - fields_.begin()), std::string(typed), std::move(*derived)});
  return {namesakes_.back().place};
}

parquet::FieldRoute OptionColumns::key(std::string_view typed) {
  auto found = resolve(typed);
  auto* derived = std::get_if<scan::Projection>(&found);
  return derived != nullptr ? parquet::FieldRoute{add(std::move(*derived))} : std::get<parquet::FieldRoute>(found);
}

exec::RowsPtr OptionColumns::rows() const {
  if (derived_.empty() && namesakes_.empty()) return source_;
  std::vector<scan::Projection> all;
  for (const Field& field : source_->fields()) all.push_back({field, all.size()});
  all.insert(all.end(), derived_.begin(), derived_.end());
  for (const Namesake& namesake : namesakes_) all.push_back(namesake.derived);
  return scan::project(source_, std::move(all));
}

exec::TakeBatch OptionColumns::check() const {
  if (namesakes_.empty()) return nullptr;
  return [namesakes = namesakes_, first = fields_.size()](const Batch& batch) {
    for (size_t i = 0; i < namesakes.size(); ++i) {
      const Column& held = batch.columns[namesakes[i].place];
      const Column& derived = batch.columns[first + i];
      std::pair<Value, Value> agreed;
      for (size_t row = 0; row < batch.rows; ++row) {
        std::pair values(value_at(held, row), value_at(derived, row));
        if (values == agreed) continue;
        const std::string one = folder_text(held, values.first);
        const std::string other = folder_text(derived, values.second);
        if (one != other) {
          refused(
              "the rows have a column '{}', which holds {} where {} gives {}; give that another name with ~as~, or "
              "leave the column out with --select",
              namesakes[i].derived.field.name, one, namesakes[i].typed, other);
        }
        agreed = std::move(values);
      }
    }
  };
}

}  // namespace parquetfs::views
