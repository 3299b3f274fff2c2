#include <algorithm>
#include <map>
#include <set>

#include "core/parquet/read/binding.h"
#include "core/value/parse/ddl.h"
#include "core/value/print/json_writer.h"
#include "views/meta/report/plain_text.h"
#include "views/meta/reports.h"
#include "views/output/written_fields.h"
#include "views/path/columns.h"

namespace parquetfs::views {
namespace {

std::string schema_remarks(const table::Snapshot& snapshot, const scan::ColumnRef& column) {
  if (column.origin == scan::ColumnRef::Origin::kPartition) {
    return fmt::format("  partition, compared as {}",
                       type_name(snapshot.partition_columns[column.partition].compare_as));
  }
  if (const Type* unreadable = find_unreadable(column.type())) return "  cannot be read: " + unreadable->note;
  return column.root.nullable ? "" : "  not null";
}

std::string schema_lines(const table::Snapshot& snapshot, const std::vector<scan::ColumnRef>& columns) {
  constexpr size_t kWidestAligned = 40;
  size_t width = 0;
  for (const scan::ColumnRef& column : columns) width = std::max(width, std::min(column.label.size(), kWidestAligned));
  std::string text;
  for (const scan::ColumnRef& column : columns) {
    text += one_line(
        fmt::format("{:<{}}  {}{}", column.label, width, type_name(column.type()), schema_remarks(snapshot, column)));
    text += '\n';
  }
  return text;
}

/// Whether the table's metadata says that files call the column so.
bool is_stored_name(const parquet::Matching& matching, const Field& column, const std::string& name) {
  const auto names = column.id ? matching.stored_names.find(*column.id) : matching.stored_names.end();
  return names != matching.stored_names.end() && std::ranges::count(names->second, name) > 0;
}

/// Whether a file has every part of a column in the table's type, under whatever names.
bool is_stored_alike(const parquet::Binding& binding) {
  if (binding.is_missing()) return false;
  if (binding.type->kind == Kind::kVariant) return binding.stored->is_nested();
  if (!binding.type->is_nested()) return type_name(*binding.type) == type_name(*binding.stored);
  return binding.type->kind == binding.stored->kind && std::ranges::all_of(binding.children, is_stored_alike);
}

/// How a file's columns differ from the merged columns; empty if only in their order.
std::string schema_differences(const std::vector<scan::ColumnRef>& columns, const parquet::FileSchema& schema,
                               const parquet::Matching& matching) {
  parquet::Binder binder(schema, matching);
  std::string text;
  for (const scan::ColumnRef& column : columns) {
    if (column.origin != scan::ColumnRef::Origin::kStored) continue;
    try {
      const std::optional<size_t> found = binder.find(column.root, column.occurrence);
      if (!found) {
        text += fmt::format("; no {}", column.label);
        continue;
      }
      const Field& own = schema.fields[*found];
      if (own.name != column.root.name && !is_stored_name(matching, column.root, own.name)) {
        text += fmt::format("; {} is named {}", column.label, own.name);
      }
      if (!matching.stored_names.empty() && is_stored_alike(binder.bind(column.root, column.occurrence))) continue;
      if (const std::string type = type_name(own.type); type != type_name(column.type())) {
        text += fmt::format("; {} is {}", column.label, type);
      }
    } catch (const Error& error) {
      text += "; " + error.cause();
    }
  }
  return text.empty() ? text : text.substr(2);
}

struct SchemaSurvey {
  std::vector<scan::ColumnRef> columns;
  std::map<std::string, std::vector<size_t>> files_by_difference;
};

SchemaSurvey survey_schemas(const IoContext& io, const Selection& selection) {
  if (!selection.steps.later.empty()) return {Columns(selection.fields(io), {}).all()};
  const table::Snapshot& snapshot = *selection.snapshot;
  const std::vector<size_t> files = selection.files();
  const auto table = files.empty() || snapshot.matching.by == parquet::Matching::By::kId
                         ? table::merged_schema(io, snapshot)
                         : table::merged_schema(io, snapshot, files);
  if (table->failure && table->groups.empty()) throw Error(*table->failure);
  SchemaSurvey survey{Columns(table->fields, snapshot.partition_columns).all()};
  if (files.empty()) return survey;
  const auto schema = table::stored_schema(io, snapshot, files);
  auto& differing = survey.files_by_difference;
  for (const table::MergedSchema::Group& group : schema->groups) {
    const std::string difference = schema_differences(survey.columns, *group.schema, snapshot.matching);
    if (!difference.empty()) std::ranges::copy(group.files, std::back_inserter(differing[difference]));
  }
  if (!schema->unreadable.empty()) differing["the footer cannot be read"] = schema->unreadable;
  for (auto& [difference, alike] : differing) std::ranges::sort(alike);
  return survey;
}

void write_field_members(JsonWriter& json, const Field& field) {
  json.key("name").string(field.name);
  json.key("type").string(type_name(field.type));
  json.key("nullable").boolean(field.nullable);
  if (field.id) json.key("id").number(*field.id);
  if (field.type.kind == Kind::kUnreadable) json.key("unreadable").string(field.type.note);
  if (field.type.children.empty() || field.type.kind == Kind::kVariant) return;
  json.key("children").array([&] {
    for (const Field& child : field.type.children) json.object([&] { write_field_members(json, child); });
  });
}

void write_column(JsonWriter& json, const table::Snapshot& snapshot, const scan::ColumnRef& column) {
  json.object([&] {
    write_field_members(json, column.root);
    const bool is_partition = column.origin == scan::ColumnRef::Origin::kPartition;
    json.key("partition").boolean(is_partition);
    if (is_partition)
      json.key("compared_as").string(type_name(snapshot.partition_columns[column.partition].compare_as));
  });
}

void write_difference(JsonWriter& json, const table::Snapshot& snapshot, std::string_view difference,
                      const std::vector<size_t>& files) {
  json.object([&] {
    json.key("difference").string(difference);
    json.key("files").array([&] {
      for (const size_t file : files) json.string(snapshot.files[file].name());
    });
  });
}

/// The parser itself is asked, so that no line can be printed which it would refuse.
std::string checked_ddl(const Field& column) {
  std::string ddl = column_ddl(column);
  try {
    if (ddl.find('\0') != std::string::npos) unsupported("no argument can hold the NUL byte in a name");
    parse_ddl(ddl);
  } catch (const Error& error) {
    throw Error(Fault::kUnsupported, "--schema cannot state it: " + error.cause()).in_column(one_line(column.name));
  }
  return ddl;
}

}  // namespace

std::string schema_ddl(const IoContext& io, const Selection& selection) {
  TableQuery bound = selection.bind(io, {{std::string(kAllColumns)}}, Output::kParquet);
  std::set<std::string> names;
  std::string text;
  for (const Field& column : prepare_written_fields(bound)) {
    if (!names.insert(column.name).second)
      throw Error(Fault::kUnsupported, "--schema cannot state two columns of one name").in_column(column.name);
    add_item(text, checked_ddl(column), ",\n");
  }
  return text + "\n";
}

std::string schema_text(const IoContext& io, const Selection& selection) {
  const table::Snapshot& snapshot = *selection.snapshot;
  const SchemaSurvey survey = survey_schemas(io, selection);
  std::string text = schema_lines(snapshot, survey.columns);
  for (const auto& [difference, files] : survey.files_by_difference) {
    text += fmt::format("\nIn {} {}: {}\n", files.size(), files.size() == 1 ? "file" : "files", one_line(difference));
    for (const size_t file : files) text += fmt::format("  {}\n", one_line(snapshot.files[file].name()));
  }
  return text;
}

std::string schema_json(const IoContext& io, const Selection& selection) {
  const table::Snapshot& snapshot = *selection.snapshot;
  const SchemaSurvey survey = survey_schemas(io, selection);
  JsonWriter json;
  json.object([&] {
    json.key("columns").array([&] {
      for (const scan::ColumnRef& column : survey.columns) write_column(json, snapshot, column);
    });
    json.key("differences").array([&] {
      for (const auto& [difference, files] : survey.files_by_difference)
        write_difference(json, snapshot, difference, files);
    });
  });
  return std::move(json).finish();
}

}  // namespace parquetfs::views
