#include "core/import/json/shape.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/error.h"

namespace parquetfs::import {
namespace {

/// As the `.jsonl` views print them, and as Spark does.
bool is_float_name(std::string_view text) {
  return text == "NaN" || text == "inf" || text == "-inf" || text == "Infinity" || text == "-Infinity";
}

bool is_number_type(const Type& type) {
  return type.kind == Kind::kInt || type.kind == Kind::kFloat || type.kind == Kind::kDecimal;
}

}  // namespace

Glimpse ScalarShape::observe(const json::Token& scalar) {
  if (scalar.is == json::Json::Is::kBool) {
    has_bool_ = true;
    return {};
  }
  const bool is_string = scalar.is == json::Json::Is::kString;
  if (!is_string && scalar.text.back() <= '9') {
    has_number_ = has_digits_ = true;
    ++outliers_.others;
    return numbers_.observe_numeral(scalar.text);
  }
  if (!is_string || is_float_name(scalar.text)) {
    (is_string ? has_float_name_ : has_number_) = true;
    numbers_.observe(scalar.text);
    ++outliers_.others;
    return {};
  }
  has_string_ = true;
  if (strings_.is_surely_text() && outliers_.are_many()) {
    ++outliers_.count;
    return {};
  }
  has_blank_ |= without_spaces_around(scalar.text).empty();
  const Glimpse glimpse = strings_.observe_string(scalar.text);
  if (!outliers_.are_many() && is_moment(scalar.text)) {
    ++outliers_.others;
  } else {
    outliers_.add(scalar.text);
  }
  return glimpse;
}

bool ScalarShape::is_moment(std::string_view text) const {
  if (const std::string_view kind = strings_.kind_of_values(); !kind.empty()) return kind == "dates" || kind == "times";
  return std::ranges::any_of(std::array{DayOrder::kDayFirst, DayOrder::kMonthFirst}, [&](DayOrder order) {
    return read_moment(text, order, spelling_->date_format).has_value();
  });
}

void ScalarShape::merge(const ScalarShape& other) {
  numbers_.merge(other.numbers_);
  strings_.merge(other.strings_);
  outliers_.merge(other.outliers_);
  has_bool_ |= other.has_bool_;
  has_number_ |= other.has_number_;
  has_digits_ |= other.has_digits_;
  has_float_name_ |= other.has_float_name_;
  has_string_ |= other.has_string_;
  has_blank_ |= other.has_blank_;
}

bool ScalarShape::is_mixed() const {
  return has_bool_ ? has_number_ || has_float_name_ || has_string_ : has_number_ && has_string_;
}

Reading ScalarShape::reading() const {
  if (!is_mixed()) {
    if (has_bool_) return {Type::of(Kind::kBool)};
    if (has_number_) return {has_digits_ ? numbers_.reading().type : Type::floating(64)};
    const Type type = strings_.reading().type;
    const bool is_moment = type.kind == Kind::kDate || type.kind == Kind::kTimestamp;
    if (is_moment && !has_blank_ && !has_float_name_) return reading_as(type);
  }
  return {Type::of(Kind::kString)};
}

Reading ScalarShape::reading_as(const Type& type) const {
  if (type.kind != Kind::kDate && type.kind != Kind::kTimestamp) return {type};
  const Reading found = strings_.reading_as(type);
  return {.type = type, .order = found.order, .date_format = found.date_format};
}

std::string ScalarShape::doubt(std::string_view column) const {
  if (has_number_) return numbers_.doubt(column);
  std::string doubt = strings_.doubt(column);
  return doubt.find("--date-format") == std::string::npos ? std::string() : doubt;
}

std::string ScalarShape::outliers() const {
  if (has_bool_ || !outliers_.are_few()) return {};
  return fmt::format("it holds the string '{}' among {}", excerpt_of(outliers_.first),
                     has_number_ ? "numbers" : "dates");
}

bool keeps(const Reading& reading, const json::Token& scalar) {
  const Type& type = reading.type;
  if (type.kind == Kind::kString) return true;
  const bool is_number = scalar.is == json::Json::Is::kNumber;
  if (type.is_nested() || (type.kind == Kind::kBool) != (scalar.is == json::Json::Is::kBool)) return false;
  if (is_number_type(type) ? !is_number && !is_float_name(scalar.text) : is_number) return false;
  const std::optional<Value> value = read_value(reading, scalar.text);
  return value && !is_null(*value) && !rounds_whole_number(reading, scalar.text, *value);
}

namespace {

bool is_of(const Type* type, Kind kind) { return type != nullptr && type->kind == kind; }

const Type* last_child(const Type* type, Kind kind) {
  return is_of(type, kind) ? &type->children.back().type : nullptr;
}

const Type* member_type(const Type* type, const std::string& name) {
  if (!is_of(type, Kind::kStruct)) return nullptr;
  auto found = std::ranges::find(type->children, name, &Field::name);
  if (found == type->children.end()) {
    found = std::ranges::find_if(type->children, [&](const Field& field) { return same_letters(field.name, name); });
  }
  return found == type->children.end() ? nullptr : &found->type;
}

[[noreturn]] void refuse_so_many_columns() {
  past_limit(
      "its keys make more columns than the limit of {}; keys that are data belong in a nested object, which "
      "--schema can name as a map",
      kMaxJsonColumns);
}

}  // namespace

void JsonShape::PlaceCount::add() {
  if (++count <= most) return;
  past_limit(
      "its keys make more paths than the limit of {}, which grows with --memory; --schema can name an object whose "
      "keys are data as a map",
      most);
}

JsonShape JsonShape::of_rows(const Spelling& spelling, Guide guide, size_t memory) {
  constexpr size_t kMemoryForPlace = 2048;
  JsonShape shape(spelling, guide);
  shape.places_.most = static_cast<ptrdiff_t>(std::max(memory / kMemoryForPlace, 3 * kMaxJsonColumns));
  shape.is_row_ = shape.has_object_ = true;
  return shape;
}

JsonShape::JsonShape(const Spelling& spelling, Guide guide) : spelling_(&spelling), guide_(guide), scalars_(spelling) {
  if (is_of(guide_.expected, Kind::kNull)) guide_.expected = nullptr;
  const Type* given = given_type();
  if (is_of(given, Kind::kList)) element(places_);
  if (is_of(given, Kind::kMap)) become_map(places_);
  if (!is_of(given, Kind::kStruct)) return;
  for (const Type* type : {guide_.declared, guide_.expected}) {
    if (!is_of(type, Kind::kStruct)) continue;
    for (const Field& field : type->children) {
      if (type != given && keys_.find(field.name, 0)) continue;
      keys_.add(field.name, /*is_given=*/true);
      members_.push_back(
          {spelling, {member_type(guide_.declared, field.name), member_type(guide_.expected, field.name)}});
    }
  }
}

const Type* JsonShape::given_type() const {
  return guide_.declared != nullptr ? guide_.declared : misfits_expected_ ? nullptr : guide_.expected;
}

JsonShape& JsonShape::element(PlaceCount& places) {
  if (element_.empty()) {
    places.add();
    element_.push_back(
        {*spelling_, {last_child(guide_.declared, Kind::kList), last_child(guide_.expected, Kind::kList)}});
  }
  return element_.front();
}

ptrdiff_t JsonShape::count_places() const {
  ptrdiff_t count = 0;
  for (const auto* shapes : {&element_, &map_value_, &members_}) {
    for (const JsonShape& shape : *shapes) count += 1 + shape.count_places();
  }
  return count;
}

bool JsonShape::may_become_map() const { return map_value_.empty() && !is_row_ && !is_of(given_type(), Kind::kStruct); }

void JsonShape::become_map(PlaceCount& places) {
  if (!map_value_.empty()) return;
  places.add();
  for (const JsonShape& member : members_) places.count -= 1 + member.count_places();
  map_value_.push_back(
      {*spelling_, {last_child(guide_.declared, Kind::kMap), last_child(guide_.expected, Kind::kMap)}});
  for (const JsonShape& member : std::exchange(members_, {})) map_value_.front().merge(member, places);
  keys_ = {};
  appeared_.clear();
}

JsonShape& JsonShape::member(std::string_view key, size_t& likely, PlaceCount& places) {
  if (!map_value_.empty()) return map_value_.front();
  std::optional<size_t> place = keys_.find(key, likely);
  if (!place) {
    if (keys_.size() >= kMaxJsonColumns) refuse_so_many_columns();
    if (keys_.size() >= kMaxStructKeys && may_become_map()) {
      become_map(places);
      return map_value_.front();
    }
    places.add();
    place = keys_.size();
    keys_.add(key, /*is_given=*/false);
    members_.push_back({*spelling_, {}});
  }
  if (!std::exchange(members_[*place].has_appeared_, true)) appeared_.push_back(*place);
  likely = *place + 1;
  return members_[*place];
}

void JsonShape::observe(const json::Json& json, PlaceCount& places) {
  if (json.is_null() || is_of(given_type(), Kind::kString)) return;
  if (json.is_array()) {
    JsonShape& shape = observe_array(places);
    for (const json::Json& item : json.items) shape.observe(item, places);
  } else if (json.is_object()) {
    observe_object();
    if (may_become_map() && json.items.size() > kMaxStructKeys) become_map(places);
    size_t likely = 0;
    for (const json::Json& item : json.items) member(item.key, likely, places).observe(item, places);
  } else {
    observe_scalar({json.is, json.text});
  }
}

JsonShape& JsonShape::observe_array(PlaceCount& places) {
  has_array_ = true;
  misfits_expected_ |= !is_of(guide_.expected, Kind::kList);
  return element(places);
}

void JsonShape::observe_object() {
  has_object_ = true;
  misfits_expected_ |= !is_of(guide_.expected, Kind::kStruct) && !is_of(guide_.expected, Kind::kMap);
}

Glimpse JsonShape::observe_scalar(const json::Token& scalar) {
  if (is_of(given_type(), Kind::kString)) return {};
  if (const Type* expected = guide_.expected; expected != nullptr && !misfits_expected_) {
    misfits_expected_ =
        expected->is_nested() || !keeps({.type = *expected, .date_format = spelling_->date_format}, scalar);
  }
  return scalars_.observe(scalar);
}

void JsonShape::merge(const JsonShape& later, PlaceCount& places) {
  misfits_expected_ |= later.misfits_expected_;
  has_array_ |= later.has_array_;
  has_object_ |= later.has_object_;
  scalars_.merge(later.scalars_);
  if (!later.element_.empty()) element(places).merge(later.element_.front(), places);
  if (!later.map_value_.empty()) {
    become_map(places);
    map_value_.front().merge(later.map_value_.front(), places);
  }
  size_t likely = 0;
  for (const size_t i : later.appeared_) member(later.keys_.name(i), likely, places).merge(later.members_[i], places);
}

Kind JsonShape::nested_kind() const {
  if (is_row_) return Kind::kStruct;
  if (const Type* given = given_type()) {
    return given->is_nested() && given->kind != Kind::kVariant ? given->kind : Kind::kNull;
  }
  if (!scalars_.empty() || has_array_ == has_object_) return Kind::kNull;
  if (has_array_) return Kind::kList;
  return members_.empty() ? Kind::kMap : Kind::kStruct;  // Parquet has no struct without fields.
}

Reading JsonShape::scalar_reading() const {
  if (const Type* given = given_type()) return scalars_.reading_as(*given);
  return has_array_ || has_object_ ? Reading{Type::of(Kind::kString)} : scalars_.reading();
}

/// Given fields keep their order only if the objects have no others.
std::vector<size_t> JsonShape::member_order() const {
  const bool all_are_given = members_.empty() || keys_.is_given(members_.size() - 1);
  std::vector<size_t> order = all_are_given ? std::vector<size_t>() : appeared_;
  for (size_t i = 0; i < members_.size(); ++i) {
    if (all_are_given || !members_[i].has_appeared_) order.push_back(i);
  }
  return order;
}

Conversion JsonShape::convert() const {
  const Kind kind = nested_kind();
  if (kind == Kind::kNull) return {scalar_reading()};
  Conversion conversion{{Type::of(kind)}};
  const Type string = Type::of(Kind::kString);
  if (kind == Kind::kList) {
    conversion.add_child("element", element_.front().convert());
  } else if (kind == Kind::kMap) {
    const Type* given = given_type();
    conversion.add_child("key", {{given != nullptr ? given->children.front().type : string}}, /*nullable=*/false);
    conversion.add_child("value", map_value_.empty() ? Conversion{{string}} : map_value_.front().convert());
  } else {
    for (const size_t i : member_order()) {
      conversion.keys.add(keys_.name(i), keys_.is_given(i));
      conversion.add_child(keys_.name(i), members_[i].convert());
    }
  }
  return conversion;
}

Conversion JsonShape::conversion() const {
  Conversion conversion = convert();
  if (conversion.count_columns() > kMaxJsonColumns) refuse_so_many_columns();
  return conversion;
}

bool JsonShape::agrees_with(const Conversion& earlier) const {
  const Kind kind = nested_kind();
  if (kind == Kind::kNull) return guide_.declared != nullptr || scalar_reading() == earlier.reading;
  if (kind != earlier.type().kind) return false;
  if (kind == Kind::kList) return element_.front().agrees_with(earlier.children.front());
  if (kind == Kind::kMap) return map_value_.empty() || map_value_.front().agrees_with(earlier.children.back());
  if (members_.size() != earlier.children.size()) return false;
  for (size_t i = 0; i < members_.size(); ++i) {
    const std::optional<size_t> place = earlier.keys.find(keys_.name(i), i);
    if (!place || !members_[i].agrees_with(earlier.children[*place])) return false;
  }
  return true;
}

bool JsonShape::has_had_key(std::string_view key) const {
  return std::ranges::any_of(appeared_, [&](size_t i) { return same_letters(keys_.name(i), key); });
}

void JsonShape::explain(const TextOptions& options, const TakeNote& note) const {
  for (size_t i = 0; i < members_.size(); ++i) {
    const JsonShape& column = members_[i];
    if (column.guide_.declared != nullptr && !column.has_appeared_ && !options.is_folder_key(keys_.name(i))) {
      note(fmt::format("no row has the key '{}' that --schema names, so its column is all null", keys_.name(i)));
    }
    column.explain(keys_.name(i), /*is_column=*/true, note);
  }
}

void JsonShape::explain(const std::string& path, bool is_column, const TakeNote& note) const {
  const Kind kind = nested_kind();
  const bool is_inferred = given_type() == nullptr;
  if (kind == Kind::kList) {
    element_.front().explain(path, false, note);
  } else if (kind == Kind::kStruct) {
    for (size_t i = 0; i < members_.size(); ++i) members_[i].explain(path + '.' + keys_.name(i), false, note);
  } else if (kind == Kind::kMap && !map_value_.empty()) {
    if (is_inferred)
      note(fmt::format("column '{}' is a map: it has more than {} different keys", path, kMaxStructKeys));
    map_value_.front().explain(path, false, note);
  } else if (kind == Kind::kNull && is_inferred) {
    const bool is_mixed = has_array_ || has_object_ || scalars_.is_mixed();
    if (!is_mixed) scalars_.check_zones(path);
    std::string why = is_mixed ? "its values are of different kinds" : scalars_.doubt(path);
    if (const std::string outliers = scalars_.outliers();
        !outliers.empty() && scalar_reading().type.kind == Kind::kString)
      why += why.empty() ? outliers : is_mixed ? ": " + outliers : "";
    // The --schema that a doubt suggests is for a whole column.
    const size_t shown = is_column ? why.size() : why.find("; --schema");
    if (!why.empty()) note(fmt::format("column '{}' stays text: {}", path, why.substr(0, shown)));
  }
}

}  // namespace parquetfs::import
