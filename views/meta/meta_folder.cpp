#include "views/meta/meta_folder.h"

#include <algorithm>
#include <array>

#include "core/scan/scan.h"
#include "core/table/snapshot.h"
#include "views/meta/advice/advice.h"
#include "views/meta/report/plain_text.h"
#include "views/meta/report/selected_groups.h"
#include "views/meta/reports.h"
#include "views/output/formats.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/stream/kept_results.h"

namespace parquetfs::views {
namespace {

constexpr std::string_view kErrorsFile = "errors.log";
constexpr std::string_view kCountFile = "count";
constexpr std::string_view kCurrentFile = "current.json";
constexpr std::string_view kHistoryTable = "history";
constexpr std::string_view kProfileTable = "profile";

struct SchemaReport {
  std::string_view name;
  std::string (*make)(const IoContext&, const Selection&);
};

struct GroupsText {
  std::string_view name;
  std::string (*make)(const IoContext&, const SelectedGroups&, const Selection&);
};

/// Named without its suffix.
struct GroupsTable {
  std::string_view name;
  exec::RowsPtr (*make)(const IoContext&, std::shared_ptr<const SelectedGroups>);
};

/// A folder with a table for each column.
struct ColumnFolder {
  std::string_view name;
  exec::RowsPtr (*make)(const IoContext&, const Selection&, const std::string& column);
};

const std::initializer_list<SchemaReport> kSchemaReports = {
    {"schema.ddl", schema_ddl},
    {"schema.json", schema_json},
    {"schema.txt", schema_text},
};

const std::initializer_list<GroupsText> kGroupsTexts = {
    {"advice.txt", advice_text},
    {"layout.svg", layout_svg},
    {"layout.txt", layout_text},
};

const std::initializer_list<GroupsTable> kGroupsTables = {
    {"columns", column_report},
    {"files", file_report},
    {"row_groups", row_group_report},
};

const std::initializer_list<ColumnFolder> kColumnFolders = {
    {"summary", summary_report},
    {"values", values_report},
};

template <typename Report>
const Report* report_named(std::initializer_list<Report> reports, std::string_view name) {
  const Report* found = std::ranges::find(reports, name, &Report::name);
  return found == reports.end() ? nullptr : found;
}

std::vector<ListedName> top_names() {
  std::vector<ListedName> names{
      {std::string(kCountFile)}, {std::string(kErrorsFile)}, {std::string(kFilesFolder), true}};
  names.push_back({std::string(kProfileTable) + ".csv"});
  for (const SchemaReport& report : kSchemaReports) names.push_back({std::string(report.name)});
  for (const GroupsText& report : kGroupsTexts) names.push_back({std::string(report.name)});
  for (const GroupsTable& report : kGroupsTables) names.push_back({std::string(report.name) + ".csv"});
  for (const ColumnFolder& folder : kColumnFolders) names.push_back({std::string(folder.name), true});
  return names;
}

[[noreturn]] void refuse_name(std::string_view name) {
  if (name.starts_with("schema.")) {
    std::string forms;
    for (const SchemaReport& report : kSchemaReports) add_item(forms, report.name);
    not_found("no '{}' in {}; the schema comes as {}", name, kMetaFolder, forms);
  }
  const std::vector<ListedName> listed = top_names();
  std::vector<std::string_view> known(listed.size());
  std::ranges::transform(listed, known.begin(), &ListedName::name);
  not_found("no '{}' in {}{}", name, kMetaFolder, suggestion(name, known));
}

FileSpec count_file(const Selection& selection) {
  const auto count = [selection](const IoContext& io) { return fmt::format("{}\n", selection.count(io)); };
  const auto is_cheap = [selection](const IoContext& io) {
    if (!selection.check(io)) return false;
    const auto has_delete_files = [&](size_t file) {
      const table::Deletes* deletes = selection.snapshot->files[file].deletes();
      return deletes != nullptr && !deletes->files.empty();
    };
    const bool reads_rows = selection.needs_footers() || std::ranges::any_of(selection.files(), has_delete_files);
    return !reads_rows || selection.is_small(io);
  };
  FileSpec file = text_file(count, is_cheap);
  file.factory = keeping_result(std::move(file.factory));
  return file;
}

FileSpec errors_file(const ErrorLog& errors) {
  FileSpec file = text_file([text = errors.text()](const IoContext&) { return text; }, always_cheap);
  file.fixed = false;
  return file;
}

std::shared_ptr<const table::TableLog> log_for(const Selection& selection, std::string_view name) {
  if (!has_versions(*selection.snapshot)) not_found("only Delta and Iceberg tables have {}", name);
  return selection.snapshot->log;
}

FileSpec top_file(const Selection& selection, const ErrorLog& errors, std::string_view name) {
  if (name == kCountFile) return count_file(selection);
  if (name == kErrorsFile) return errors_file(errors);
  if (name == kCurrentFile) {
    return text_file([log = log_for(selection, name)](const IoContext& io) { return current_json(io, *log); },
                     always_cheap);
  }
  if (const SchemaReport* report = report_named(kSchemaReports, name)) {
    return text_file([=](const IoContext& io) { return report->make(io, selection); },
                     [=](const IoContext& io) { return selection.check(io); });
  }
  if (const GroupsText* report = report_named(kGroupsTexts, name)) {
    return text_file([=](const IoContext& io) { return report->make(io, *select_groups(io, selection), selection); });
  }
  const auto table = parse_report_name(name, selection.steps);
  if (table && table->stem == kHistoryTable) {
    const std::shared_ptr<const table::TableLog> log = log_for(selection, name);
    return {table->factory([log](const IoContext& io) { return history_report(io, *log); })};
  }
  if (table && table->stem == kProfileTable)
    return {keeping_result(table->factory([=](const IoContext& io) { return profile_report(io, selection); }))};
  const GroupsTable* report = table ? report_named(kGroupsTables, table->stem) : nullptr;
  if (report == nullptr) refuse_name(name);
  return {table->factory([=](const IoContext& io) { return report->make(io, select_groups(io, selection)); })};
}

FileSpec column_file(const IoContext& io, const Selection& selection, const ColumnFolder& folder,
                     std::string_view name) {
  const auto table = parse_report_name(name, selection.steps);
  if (!table || table->stem == kAllColumns) not_found("'{}' is not one column and a format, such as .csv", name);
  const std::string column(table->stem);
  selection.check_names(io, {&column, 1}, Output::kCompared);
  const auto check = [=](const IoContext& opener) {
    selection.check(opener, {&column, 1}, Output::kCompared);
    return false;
  };
  const auto report = [=](const IoContext& reader) { return folder.make(reader, selection, column); };
  return {keeping_result(table->factory(report)), check};
}

const ColumnFolder& column_folder(std::span<const std::string_view> folders) {
  const ColumnFolder* folder = report_named(kColumnFolders, folders.front());
  if (folder == nullptr) refuse_name(folders.front());
  if (folders.size() > 1) not_found("no folder '{}' in {}/{}", folders[1], kMetaFolder, folders.front());
  return *folder;
}

std::optional<FileSpec> find_unchecked(const IoContext& io, const Selection& selection, const ErrorLog& errors,
                                       std::span<const std::string_view> names) {
  if (names.front() == kFilesFolder) return find_in_files(io, selection, names.subspan(1));
  if (names.size() > 1) return column_file(io, selection, column_folder(names.first(names.size() - 1)), names.back());
  if (report_named(kColumnFolders, names.front()) != nullptr) return std::nullopt;
  return top_file(selection, errors, names.front());
}

}  // namespace

std::optional<FileSpec> find_in_meta(const IoContext& io, const Selection& selection, const ErrorLog& errors,
                                     std::span<const std::string_view> names) {
  if (names.empty()) return std::nullopt;
  std::optional<FileSpec> spec = find_unchecked(io, selection, errors, names);
  const bool is_of_chosen_files = selection.snapshot->coverage == table::Coverage::kChosen;
  if (!spec || !(selection.needs_footers() || is_of_chosen_files)) return spec;
  selection.check_names(io);
  spec->check = [selection, check = std::move(spec->check)](const IoContext& opener) {
    selection.check(opener);
    return check && check(opener);
  };
  return spec;
}

table::Coverage coverage_for_meta(std::span<const std::string_view> names) {
  if (names.empty()) return table::Coverage::kGlimpse;
  const std::string_view name = names.front();
  if (report_named(kColumnFolders, name) != nullptr)
    return names.size() == 1 ? table::Coverage::kGlimpse : table::Coverage::kChosen;
  if (name == kCountFile) return table::Coverage::kChosen;
  const bool is_of_log = name == kCurrentFile || name.substr(0, name.find('.')) == kHistoryTable;
  return name == kErrorsFile || is_of_log ? table::Coverage::kGlimpse : table::Coverage::kWhole;
}

std::vector<ListedName> list_meta(const IoContext& io, const Selection& selection,
                                  std::span<const std::string_view> names) {
  if (names.empty()) {
    std::vector<ListedName> listed = top_names();
    if (has_versions(*selection.snapshot))
      listed.insert(listed.end(), {{std::string(kCurrentFile)}, {std::string(kHistoryTable) + ".csv"}});
    return listed;
  }
  if (names.front() == kFilesFolder) return list_files(io, selection, names.subspan(1));
  column_folder(names);
  const std::vector<Field> fields = selection.fields(io);
  std::vector<ListedName> listed;
  for (const std::string& column : Columns(fields, {}).typed_names()) {
    listed.push_back({column + ".csv"});
  }
  return listed;
}

}  // namespace parquetfs::views
