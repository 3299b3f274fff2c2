#include "views/path/columns.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/value/parse/parse.h"
#include "views/path/names.h"
#include "views/path/slips.h"

namespace parquetfs::views {
namespace {

/// Columns, or the fields of a struct, in which to look for a name.
struct Fields {
  const FieldIndex& stored;
  std::map<size_t, const Field*> others;  ///< By place, instead of a stored one of the same name or after them all.

  const Field& at(size_t place) const {
    const auto other = others.find(place);
    return other != others.end() ? *other->second : stored.fields()[place];
  }
};

enum class Case { kExact, kAny };

/// One way to read a dotted name.
struct Reading {
  Case letter_case;
  bool has_members;  ///< Whether it may end in fields of a variant or of JSON text, where any name fits.
};

/// The number in `@3`.
std::optional<size_t> column_number(std::string_view typed) {
  return typed.starts_with('@') ? whole_number<size_t>(typed.substr(1)) : std::nullopt;
}

/// `places` are those of the stored fields that fit.
template <typename Fits>
std::optional<size_t> only_fit(const Fields& fields, const std::string& name, FieldIndex::Places places, Fits fits) {
  for (const auto& [place, field] : fields.others) {
    if (place >= fields.stored.fields().size() && fits(field->name)) places.push_back(place);
  }
  if (places.size() > 1) {
    not_found("'{}' fits both '{}' (number {}) and '{}' (number {}); @N names a column by its number", name,
              fields.at(places[0]).name, places[0] + 1, fields.at(places[1]).name, places[1] + 1);
  }
  return places.empty() ? std::nullopt : std::optional(places.front());
}

std::optional<size_t> match_name(const Fields& fields, const std::string& name, Case letter_case) {
  const auto exact =
      only_fit(fields, name, fields.stored.named(name), [&](const std::string& other) { return other == name; });
  if (exact || letter_case == Case::kExact) return exact;
  std::optional<AnyCase> is_name;
  return only_fit(fields, name, fields.stored.named_in_any_case(name),
                  [&](const std::string& other) { return (is_name ? *is_name : is_name.emplace(name))(other); });
}

/// The way from a list of fields to what a dotted name means.
struct Route {
  std::vector<scan::ColumnRef::Access> accesses;
  std::string label;

  Route& after(scan::ColumnRef::Access access, const std::string& name) {
    label = accesses.empty() ? name : name + "." + label;
    accesses.insert(accesses.begin(), std::move(access));
    return *this;
  }
};

std::optional<Route> route_among(const Fields& fields, std::string_view typed, Reading reading);

bool may_have_members(const Type& type) { return type.kind == Kind::kVariant || type.kind == Kind::kString; }

/// No schema tells whether a dot is part of a member's name, so there it is spelt `%2E`.
std::optional<Route> route_to_member(std::string_view typed) {
  Route route{.label = percent_decoded(typed)};
  for (const std::string_view name : split(typed, ".")) {
    if (name.empty()) return std::nullopt;
    route.accesses.push_back({.member = percent_decoded(name)});
  }
  return route;
}

/// `rest` is empty, or a dot and what follows it.
std::optional<Route> route_into(const Field& field, std::string_view rest, Reading reading) {
  if (rest.empty()) return Route{};
  rest.remove_prefix(1);
  const Type& type = field.type;
  if (type.kind == Kind::kUnreadable) throw Error(Fault::kUnsupported, type.note).in_column(field.name);
  if (type.kind == Kind::kStruct) return route_among({FieldIndex(type.children)}, rest, reading);
  if (reading.has_members && may_have_members(type)) return route_to_member(rest);
  if (type.kind != Kind::kMap || type.children[0].type.is_nested()) return std::nullopt;

  const Field& values = type.children[1];
  const bool may_go_on = values.type.is_nested() || (reading.has_members && may_have_members(values.type));
  const size_t key_size = may_go_on ? std::min(rest.find('.'), rest.size()) : rest.size();
  const std::string key_text = percent_decoded(rest.substr(0, key_size));
  std::optional<Value> key = parse_value(type.children[0].type, key_text);
  std::optional<Route> route = key ? route_into(values, rest.substr(key_size), reading) : std::nullopt;
  if (key && route) route->after({1, std::move(*key)}, key_text);
  return route;
}

/// Tries the longest name first, since a field's own name may hold dots.
std::optional<Route> route_among(const Fields& fields, std::string_view typed, Reading reading) {
  for (size_t size = typed.size(); size != 0 && size != std::string_view::npos; size = typed.rfind('.', size - 1)) {
    const std::optional<size_t> index = match_name(fields, percent_decoded(typed.substr(0, size)), reading.letter_case);
    if (!index) continue;
    if (std::optional<Route> route = route_into(fields.at(*index), typed.substr(size), reading)) {
      return std::move(route->after({*index}, fields.at(*index).name));
    }
  }
  return std::nullopt;
}

void add_dotted_names(const Field& field, const std::string& prefix, std::vector<std::string>& names) {
  const std::string name = names.emplace_back(prefix + field.name);
  if (field.type.kind != Kind::kStruct) return;
  for (const Field& child : field.type.children) add_dotted_names(child, name + ".", names);
}

scan::ColumnRef made_up_column(scan::ColumnRef::Origin origin, std::string_view name, Type type) {
  return {origin, std::string(name), Field{std::string(name), std::move(type), std::nullopt, false}};
}

}  // namespace

bool needs_whole_table(std::string_view typed) { return typed == kAllColumns || column_number(typed); }

size_t place_of(std::span<const Field> fields, const scan::ColumnRef& column) {
  size_t place = 0;
  for (size_t seen = 0; fields[place].name != column.root.name || seen++ < column.occurrence;) ++place;
  return place;
}

Columns::Columns(std::span<const Field> stored, std::span<const table::PartitionColumn> partitions)
    : Columns(std::make_shared<const FieldIndex>(stored), partitions, {}) {}

Columns::Columns(std::shared_ptr<const FieldIndex> stored, std::span<const table::PartitionColumn> partitions,
                 Indexed /*tag*/)
    : stored_(std::move(stored)), partitions_(partitions) {
  for (size_t i = 0; i < partitions.size(); ++i) {
    const std::string& name = partitions[i].field.name;
    const auto is_namesake = [&](const auto& entry) { return partitions[entry.second].field.name == name; };
    if (const auto earlier = std::ranges::find_if(partition_at_, is_namesake); earlier != partition_at_.end()) {
      earlier->second = i;
      continue;
    }
    const FieldIndex::Places twins = stored_->named(name);
    partition_at_[twins.empty() ? stored_->fields().size() + added_++ : twins.front()] = i;
  }
}

const Field& Columns::field(size_t index) const {
  const auto partition = partition_at_.find(index);
  return partition != partition_at_.end() ? partitions_[partition->second].field : stored_->fields()[index];
}

scan::ColumnRef Columns::at(size_t index, size_t occurrence) const {
  const Field& root = field(index);
  if (const auto partition = partition_at_.find(index); partition != partition_at_.end()) {
    return {scan::ColumnRef::Origin::kPartition, root.name, root, 0, partition->second};
  }
  return {scan::ColumnRef::Origin::kStored, root.name, root, occurrence};
}

scan::ColumnRef Columns::at(size_t index) const {
  const FieldIndex::Places namesakes = stored_->named(field(index).name);
  return at(index, static_cast<size_t>(std::ranges::lower_bound(namesakes, index) - namesakes.begin()));
}

std::vector<scan::ColumnRef> Columns::all() const {
  std::unordered_map<std::string_view, size_t> seen(size());
  std::vector<scan::ColumnRef> columns;
  columns.reserve(size());
  for (size_t i = 0; i < size(); ++i) columns.push_back(at(i, seen[field(i).name]++));
  return columns;
}

std::vector<std::string> Columns::typed_names() const {
  constexpr size_t kLongest = kMaxNameSize - std::string_view(".meta").size();
  std::unordered_map<std::string_view, size_t> uses(size());
  for (size_t i = 0; i < size(); ++i) ++uses[field(i).name];
  std::vector<std::string> names;
  for (size_t i = 0; i < size(); ++i) {
    std::string name = escape(field(i).name);
    if (name.empty() || name.size() > kLongest || uses[field(i).name] > 1) name = fmt::format("@{}", i + 1);
    names.push_back(std::move(name));
  }
  return names;
}

std::optional<scan::ColumnRef> Columns::find(std::string_view typed) const {
  if (typed == kFileColumn) return made_up_column(scan::ColumnRef::Origin::kFileName, typed, Type::of(Kind::kString));
  if (typed == kRowColumn) return made_up_column(scan::ColumnRef::Origin::kRowNumber, typed, Type::integer(64));
  if (const std::optional<size_t> number = column_number(typed)) {
    return *number >= 1 && *number <= size() ? std::optional(at(*number - 1)) : std::nullopt;
  }
  Fields fields{*stored_};
  for (const auto& [place, partition] : partition_at_) fields.others[place] = &partitions_[partition].field;
  // Whatever the schema names comes before any member.
  for (const Reading reading :
       {Reading{Case::kExact, false}, {Case::kAny, false}, {Case::kExact, true}, {Case::kAny, true}}) {
    std::optional<Route> route = route_among(fields, typed, reading);
    if (!route) continue;
    scan::ColumnRef column = at(route->accesses.front().child);
    if (reading.has_members && column.origin == scan::ColumnRef::Origin::kPartition) continue;
    column.label = std::move(route->label);
    column.path.assign(route->accesses.begin() + 1, route->accesses.end());
    return column;
  }
  return std::nullopt;
}

scan::ColumnRef Columns::get(std::string_view typed) const {
  if (std::optional<scan::ColumnRef> column = find(typed)) return std::move(*column);
  if (column_number(typed)) not_found("no column {}: the table has {}", typed, size());
  std::vector<std::string> names;
  for (size_t i = 0; i < size(); ++i) add_dotted_names(field(i), "", names);
  std::vector<std::string_view> known(names.begin(), names.end());
  known.insert(known.end(), {kAllColumns, kFileColumn, kRowColumn});
  not_found("unknown column '{}'{}", percent_decoded(typed), column_suggestion(typed, known));
}

}  // namespace parquetfs::views
