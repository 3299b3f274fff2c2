#include "core/table/plain/partitions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <ranges>
#include <unordered_map>

#include "core/base/error.h"
#include "core/table/plain/hive_names.h"
#include "core/table/schema/merged_schema.h"
#include "core/value/parse/ddl.h"
#include "core/value/parse/number.h"
#include "core/value/parse/parse.h"
#include "core/value/parse/time.h"

namespace parquetfs::table {

bool is_missing_marker(std::string_view text) {
  constexpr auto kMarkers =
      std::to_array<std::string_view>({"", "null", "nan", "-nan", "none", "nat", "na", "<na>", "n/a", "nil", "\\n"});
  return std::ranges::any_of(kMarkers, [&](std::string_view marker) { return TextCursor(text).skip_last(marker); });
}

std::string in_iso_form(std::string_view text) {
  TextCursor cursor(text);
  const std::optional<CivilDate> parts = take_date(cursor, /*most_year_digits=*/4, /*least_digits=*/1);
  if (!parts || TextCursor(text).sign() != 0) return std::string(text);
  const std::string date = fmt::format("{:04}-{:02}-{:02}", parts->year, parts->month, parts->day);
  const std::string_view rest = cursor.rest();
  const auto hour = cursor.skip("t") || cursor.skip(" ") || cursor.skip("-") ? cursor.number(1, 2) : std::nullopt;
  return hour && cursor.done() ? fmt::format("{}T{}:00", date, *hour) : fmt::format("{}{}", date, rest);
}

bool is_date(std::string_view iso) {
  return iso.find(':') == std::string_view::npos && parse_value(Type::of(Kind::kDate), iso).has_value();
}

bool is_padded(std::string_view text) {
  constexpr size_t kDateSize = 10;
  return text.find(':') != 1 && in_iso_form(text).starts_with(text.substr(0, kDateSize));
}

Type folder_timestamp_type() {
  Type type = Type::timestamp(9, /*utc=*/false);
  type.wide = true;
  return type;
}

namespace {

constexpr int kWidestDecimal = 38;

/// The distinct spellings of one key's values, each with the value that it compares as.
using Spellings = std::unordered_map<std::string, Value>;

using Groups = std::span<const Snapshot::EditedGroup>;

/// What holds for all the spellings of a key.
struct CommonForm {
  bool is_number = true;
  bool is_json = true;
  bool has_exponent = false;
  size_t scale = 0;
};

CommonForm common_form(const Spellings& spellings) {
  CommonForm all;
  for (const auto& [text, value] : spellings) {
    const std::optional<Numeral> numeral = read_numeral(text);
    if (!numeral || !numeral->is_complete()) return {.is_number = false, .is_json = false};
    all.is_json &= numeral->is_json();
    all.has_exponent |= numeral->exponent_digits > 0;
    all.scale = std::max(all.scale, numeral->fraction.size());
  }
  return all;
}

/// The types to try, best first, for values that a date or a number spells in one way each.
std::vector<Type> plain_types(const CommonForm& all) {
  if (!all.is_number) return {Type::of(Kind::kDate)};
  if (all.has_exponent) return {Type::floating(64)};
  if (all.scale == 0) return {Type::integer(64), Type::decimal(kWidestDecimal, 0)};
  if (all.scale > kWidestDecimal) return {};
  return {Type::decimal(kWidestDecimal, static_cast<int>(all.scale))};
}

/// The types to try, best first, for any values that have an order of their own.
std::vector<Type> ordered_types(const CommonForm& all) {
  std::vector<Type> types = plain_types(all);
  types.insert(types.end(), {Type::floating(64), folder_timestamp_type(), Type::time(9)});
  return types;
}

/// Reads every spelling as `type`, once `respell` has had it. False if a spelling is no such value.
template <typename Respell>
bool read_all_as(const Type& type, Spellings& spellings, Respell respell) {
  return std::ranges::all_of(spellings, [&](auto& spelling) {
    spelling.second = parse_value(type, respell(spelling.first)).value_or(Value());
    return !is_null(spelling.second);
  });
}

bool are_distinct(const Spellings& spellings) {
  std::vector<Value> values;
  values.reserve(spellings.size());
  for (const auto& [text, value] : spellings) values.push_back(value);
  std::sort(values.begin(), values.end());
  return std::adjacent_find(values.begin(), values.end()) == values.end();
}

/// Beside `2026-05-01` itself, `2026-05-01-2` is more likely that day's second run than its two o'clock.
bool are_numbered_days(const Spellings& spellings) {
  const auto is_day = [](const std::string& text) { return is_date(in_iso_form(text)); };
  const auto is_numbered = [&](const std::string& text) {
    return text.find(':') == std::string::npos && is_day(text.substr(0, text.rfind('-')));
  };
  return std::ranges::any_of(std::views::keys(spellings), is_day) &&
         std::ranges::any_of(std::views::keys(spellings), is_numbered);
}

/// The kind of the column that files which lack the key store under its name. Kind::kNull if there is none.
Kind stored_kind(const IoContext& io, const Snapshot& snapshot, Groups groups, size_t index) {
  if (std::ranges::all_of(groups, [&](const auto& group) { return group.partition[index].present; }))
    return Kind::kNull;
  std::vector<size_t> lacking;
  for (size_t i = 0; i < snapshot.files.size(); ++i) {
    if (!snapshot.files[i].partition()[index].present) lacking.push_back(i);
  }
  const auto schema = merged_schema(io, snapshot, lacking);
  const auto stored = std::ranges::find(schema->fields, snapshot.partition_columns[index].field.name, &Field::name);
  return stored == schema->fields.end() ? Kind::kNull : stored->type.kind;
}

/// Whether stored values of that kind can be compared with folders' values of the type.
bool goes_with(Kind stored, const Type& type) {
  switch (stored) {
    case Kind::kNull: return true;
    case Kind::kInt:
    case Kind::kDecimal: return type.kind == Kind::kInt || type.kind == Kind::kDecimal || type.kind == Kind::kFloat;
    case Kind::kDate: return type.kind == Kind::kDate || type.kind == Kind::kTimestamp;
    default: return type.kind == stored;
  }
}

/// A spelling that is left out compares as null.
void compare_as(const Type& type, const Spellings& spellings, Snapshot& snapshot, Groups groups, size_t index) {
  snapshot.partition_columns[index].compare_as = type;
  for (const auto& [file, partition] : groups) {
    PartitionValue& value = partition[index];
    const auto* text = std::get_if<std::string>(&value.shown);
    const auto known = text != nullptr ? spellings.find(*text) : spellings.end();
    value.compared = known != spellings.end() ? known->second : Value();
  }
}

void type_column(const IoContext& io, Snapshot& snapshot, Groups groups, size_t index) {
  Spellings spellings;
  for (const auto& [file, partition] : groups) {
    if (const auto* text = std::get_if<std::string>(&partition[index].shown)) spellings.try_emplace(*text);
  }
  if (spellings.empty()) return;
  PartitionColumn& column = snapshot.partition_columns[index];
  const Kind stored = stored_kind(io, snapshot, groups, index);
  const CommonForm all = common_form(spellings);
  if (goes_with(stored, all.is_number ? Type::integer(64) : Type::of(Kind::kDate))) {
    column.field.type.numeral = all.is_json;
    for (const Type& type : plain_types(all)) {
      if (!read_all_as(type, spellings, std::identity()) || !are_distinct(spellings)) continue;
      column.by_spelling = false;
      return compare_as(type, spellings, snapshot, groups, index);
    }
  }
  std::erase_if(spellings, [](const auto& spelling) { return is_missing_marker(spelling.first); });
  if (spellings.empty() || are_numbered_days(spellings)) return;
  for (const Type& type : ordered_types(common_form(spellings))) {
    if (goes_with(stored, type) && read_all_as(type, spellings, in_iso_form)) {
      return compare_as(type, spellings, snapshot, groups, index);
    }
  }
}

size_t column_for(std::vector<PartitionColumn>& columns, const std::string& key) {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].field.name == key) return i;
  }
  columns.push_back({Field{key, Type::of(Kind::kString)}, Type::of(Kind::kString), /*by_spelling=*/true});
  return columns.size() - 1;
}

/// Sets a file's values, as text, from the folders in its name.
void read_folder_names(const DataFile& file, std::vector<PartitionValue>& partition,
                       std::vector<PartitionColumn>& columns) {
  const std::string path = file.name();
  for (const std::string_view folder : folder_names(path)) {
    const std::optional<PartitionName> name = parse_partition_name(folder);
    if (!name) continue;
    const size_t index = column_for(columns, name->key);
    partition.resize(columns.size());
    const Value value = name->value == kNullPartition ? Value() : Value(name->value);
    if (partition[index].present && partition[index].shown != value) {
      corrupt("{}: its folders give '{}' two values", file.path(), name->key);
    }
    partition[index] = {true, value, value};
  }
}

void add_partitions(const IoContext& io, Snapshot& snapshot, Groups groups) {
  for (const auto& [file, partition] : groups) read_folder_names(file, partition, snapshot.partition_columns);
  for (const auto& [file, partition] : groups) partition.resize(snapshot.partition_columns.size());
  for (size_t i = 0; i < snapshot.partition_columns.size(); ++i) type_column(io, snapshot, groups, i);
}

}  // namespace

void add_hive_partitions(const IoContext& io, Snapshot& snapshot) {
  add_partitions(io, snapshot, snapshot.edit_partitions());
}

void add_source_columns(const IoContext& io, Snapshot& snapshot, Groups groups) {
  add_partitions(io, snapshot, groups);
  if (!io.options().schema.empty()) declare_schema(snapshot, parse_ddl(io.options().schema));
}

PartitionNames::PartitionNames(std::vector<std::string> names) : names_(std::move(names)) {
  std::ranges::sort(names_);
  names_.erase(std::ranges::unique(names_).begin(), names_.end());
  names_.shrink_to_fit();
  const std::string_view start = std::string_view(names_.front()).substr(0, names_.front().find('=') + 1);
  if (names_.back().starts_with(start)) key_ = parse_partition_name(start).value_or(PartitionName()).key;
}

const std::shared_ptr<const Snapshot>& PartitionNames::table(const IoContext& io) const {
  std::call_once(made_, [&] {
    const auto packed = std::make_shared<PackedFiles>(io.budget());
    const auto folders = std::make_shared<std::vector<FileGroup>>(names_.size());
    const PackedRecord nameless = packed->add({});
    Snapshot snapshot;
    snapshot.storage = {packed, folders};
    snapshot.files.reserve(names_.size());
    std::vector<Snapshot::EditedGroup> groups;
    groups.reserve(names_.size());
    for (size_t i = 0; i < names_.size(); ++i) {
      FileGroup& folder = (*folders)[i];
      folder.name_prefix = names_[i] + '/';
      groups.push_back({snapshot.files.emplace_back(nameless, &folder), folder.partition});
      const std::string value = parse_partition_name(names_[i]).value_or(PartitionName()).value;
      has_times_ = has_times_ || in_iso_form(value).find(':') != std::string::npos;
    }
    add_source_columns(io, snapshot, groups);
    const size_t bytes = snapshot.memory_size() + folders->size() * folders->front().memory_size();
    table_ = io.budget().counted(std::move(snapshot), bytes);
  });
  return table_;
}

// A level's folders include some that have no data, and so no say. So a column's types are final only if they are the
// same for all those folders as for the few that are known to have data.
void note_doubts(const IoContext& io, Snapshot& snapshot, std::span<const PartitionLevel> levels) {
  for (PartitionColumn& column : snapshot.partition_columns) {
    column.may_print_otherwise = column.may_compare_otherwise = true;
    for (const PartitionLevel& level : levels) {
      const PartitionColumn& of_level = level.names->table(io)->partition_columns.front();
      if (of_level.field.name != column.field.name) continue;
      column.may_hide_times = column.may_hide_times || level.names->has_times(io);
      column.may_print_otherwise = !level.is_whole || column.field != of_level.field;
      column.may_compare_otherwise =
          !level.is_whole || column.compare_as != of_level.compare_as || column.by_spelling != of_level.by_spelling;
    }
  }
}

}  // namespace parquetfs::table
