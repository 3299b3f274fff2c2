#include "views/tree/table_files.h"

#include <algorithm>
#include <set>

#include "core/table/plain/hive_names.h"
#include "core/value/print/print.h"
#include "views/meta/meta_folder.h"
#include "views/meta/query/explain.h"
#include "views/output/parquet_view.h"
#include "views/output/text_view.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/steps.h"
#include "views/tree/help.h"

namespace parquetfs::views {
namespace {

bool fixes_column(const Steps& steps, const std::string& typed) {
  return std::ranges::any_of(steps.filters, [&](const Alternatives& filter) {
    const Comparison& first = filter.front();
    return filter.size() == 1 && first.column == typed &&
           (first.op == scan::Operator::kEq || first.op == scan::Operator::kNull);
  });
}

}  // namespace

std::vector<NameBelow> names_below(const Selection& selection, std::string_view folder) {
  std::vector<NameBelow> names;
  for (const size_t file : selection.files()) {
    std::string_view rest = selection.snapshot->files[file].name;
    if (!rest.starts_with(folder)) continue;
    rest.remove_prefix(folder.size());
    const std::string_view name = rest.substr(0, rest.find('/'));
    if (names.empty() || names.back().name != name) names.push_back({name, name.size() == rest.size()});
  }
  return names;
}

std::vector<std::string> partition_steps(const Selection& selection) {
  const table::Snapshot& snapshot = *selection.snapshot;
  const std::vector<size_t> files = selection.files();
  for (size_t column = 0; column < snapshot.partition_columns.size(); ++column) {
    const Field& field = snapshot.partition_columns[column].field;
    const std::string key = escape(field.name);
    const auto has_value = [&](size_t file) { return snapshot.files[file].partition[column].present; };
    if (fixes_column(selection.steps, key) || !std::ranges::all_of(files, has_value)) continue;
    std::set<std::string> steps;
    for (const size_t file : files) {
      const Value& value = snapshot.files[file].partition[column].shown;
      steps.insert(key + "=" +
                   (is_null(value) ? std::string(table::kNullPartition) : escape(value_text(field.type, value))));
    }
    if (std::ranges::any_of(steps, [](const std::string& step) { return step.size() > kMaxNameSize; })) continue;
    return {steps.begin(), steps.end()};
  }
  return {};
}

namespace {

constexpr std::string_view kHelpFile = "@help.txt";
constexpr std::string_view kSuccessFile = "_SUCCESS";
constexpr uint64_t kMaxSuccessSize = uint64_t{16} << 20;
constexpr uint64_t kCheapHeadRows = 1'000;

FileSpec success_file(const std::shared_ptr<io::Store>& store, const io::FileInfo& file) {
  const auto read = [store, file](const std::stop_token&) {
    if (file.size > kMaxSuccessSize) past_limit("{}: a marker of more than {} bytes", file.path, kMaxSuccessSize);
    std::string bytes(file.size, '\0');
    if (!bytes.empty()) store->open(file)->read(0, bytes);
    return bytes;
  };
  FileSpec spec = text_file(read, true);
  spec.fixed = false;
  return spec;
}

bool is_cheap_to_size(const Selection& selection) {
  const scan::Limit& limit = selection.steps.limit;
  const bool is_short_head = limit.take == scan::Limit::Take::kHead && limit.rows <= kCheapHeadRows;
  return (is_short_head && !selection.filters_rows()) || selection.is_small();
}

ProducerFactory view_factory(const Selection& selection, const ViewName& view) {
  const auto rows_as = [&](TextFormat format) -> ProducerFactory {
    return [selection, view, format](const std::stop_token& stop) {
      return rows_producer(*selection.runtime, selection.bind(view.columns), format, stop);
    };
  };
  const auto explained_by = [&](auto explain) -> ProducerFactory {
    return [selection, view, explain](const std::stop_token& stop) {
      const TableQuery bound = selection.bind(view.columns);
      return text_producer(explain(*selection.runtime, bound.snapshot, bound.query, stop));
    };
  };
  switch (view.form) {
    case ViewName::Form::kMeta: return explained_by(explain_text);
    case ViewName::Form::kMetaJson: return explained_by(explain_json);
    case ViewName::Form::kParquet: return parquet_view(selection, view.columns);
    case ViewName::Form::kTsv: return rows_as(TextFormat::kTsv);
    case ViewName::Form::kTxt: return rows_as(TextFormat::kTxt);
    case ViewName::Form::kJsonl: return rows_as(TextFormat::kJsonl);
    case ViewName::Form::kCsv: break;
  }
  return rows_as(selection.steps.excel ? TextFormat::kExcelCsv : TextFormat::kCsv);
}

void list_views(const Location& location, std::vector<ListedName>& names) {
  const Selection& selection = location.selection();
  names.push_back({std::string(kMetaFolder), true});
  names.push_back({std::string(kAllColumns) + ".csv"});
  names.push_back({std::string(kHelpFile)});
  if (location.folder().success) names.push_back({std::string(kSuccessFile)});
  const auto schema = table::merged_schema(*selection.runtime, *selection.snapshot);
  for (const std::string& column : Columns(schema->fields, selection.snapshot->partition_columns).typed_names()) {
    names.push_back({column + ".csv"});
    names.push_back({column + ".meta"});
  }
}

}  // namespace

FileSpec table_file(const Location& location, std::string_view name) {
  const Selection& selection = location.selection();
  if (const std::optional<io::FileInfo>& success = location.folder().success; success && name == kSuccessFile) {
    if (selection.filters_rows()) selection.check();
    return success_file(selection.snapshot->store, *success);
  }
  if (name == kHelpFile) {
    return text_file([selection](const std::stop_token& stop) { return help_text(selection, stop); },
                     selection.check() && selection.is_small());
  }
  const ViewName view = parse_view_name(name);
  return {view_factory(selection, view), selection.check(view.columns) && is_cheap_to_size(selection)};
}

std::vector<ListedName> list_location(const Location& location) {
  std::vector<ListedName> names;
  if (location.is_top()) {
    for (const io::FileInfo& other : location.listing().others) names.push_back({std::string(other.name()), true});
  }
  const bool takes_filters = !location.selection().steps.has_limit();
  if (takes_filters && location.listing().of == table::Listing::Of::kLog) {
    for (std::string& name : partition_steps(location.selection())) names.push_back({std::move(name), true});
  } else if (takes_filters && location.listing().of != table::Listing::Of::kFile) {
    for (const NameBelow& below : names_below(location.selection(), location.folder().name)) {
      if (!below.is_data_file || !table::is_engine_part(below.name)) names.push_back({std::string(below.name), true});
    }
  }
  if (location.has_table()) list_views(location, names);
  return names;
}

}  // namespace parquetfs::views
