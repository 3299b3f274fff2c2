#include "views/tree/table_files.h"

#include <algorithm>
#include <set>

#include "core/table/catalog/catalog.h"
#include "core/table/plain/hive_names.h"
#include "core/value/print/print.h"
#include "views/meta/meta_folder.h"
#include "views/output/formats.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/steps.h"

namespace parquetfs::views {
namespace {

bool fixes_column(const Steps& steps, const std::string& typed) {
  return std::ranges::any_of(steps.filters, [&](const Alternatives& filter) {
    const Comparison& first = filter.front();
    return filter.size() == 1 && first.is_plain() && first.subject.column == typed &&
           (first.op == scan::Operator::kEq || first.op == scan::Operator::kNull);
  });
}

}  // namespace

std::vector<NameBelow> names_below(const Selection& selection, std::string_view folder) {
  std::vector<NameBelow> names;
  for (const size_t file : selection.files()) {
    const std::string whole = selection.snapshot->files[file].name();
    std::string_view rest = whole;
    if (!rest.starts_with(folder)) continue;
    rest.remove_prefix(folder.size());
    const std::string_view name = rest.substr(0, rest.find('/'));
    if (names.empty() || names.back().name != name) names.push_back({std::string(name), name.size() == rest.size()});
  }
  return names;
}

std::vector<std::string> partition_steps(const Selection& selection) {
  const table::Snapshot& snapshot = *selection.snapshot;
  const std::vector<size_t> files = selection.files();
  for (size_t column = 0; column < snapshot.partition_columns.size(); ++column) {
    const Field& field = snapshot.partition_columns[column].field;
    const std::string key = escape(field.name);
    const auto has_value = [&](size_t file) { return snapshot.files[file].partition()[column].present; };
    if (fixes_column(selection.steps, key) || !std::ranges::all_of(files, has_value)) continue;
    std::set<std::string> steps;
    for (const size_t file : files) {
      const Value& value = snapshot.files[file].partition()[column].shown;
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
constexpr size_t kFewReportedFiles = 256;

FileSpec success_file(const std::shared_ptr<io::Store>& store, const io::FileInfo& file) {
  const auto read = [store, file](const IoContext& io) { return io::read_whole(io, *store, file, kMaxSuccessSize); };
  FileSpec spec = text_file(read, always_cheap);
  spec.fixed = false;
  return spec;
}

bool is_cheap_to_size(const IoContext& io, const Selection& selection) {
  const scan::Limit& limit = selection.steps.limit;
  const bool is_short_head = limit.take == scan::Limit::Take::kHead && limit.rows <= kCheapHeadRows;
  return (is_short_head && !selection.filters_rows()) || selection.is_small(io);
}

void list_views(const Location& location, std::vector<ListedName>& names) {
  names.push_back({std::string(kMetaFolder), true});
  names.push_back({std::string(kAllColumns) + ".csv"});
  names.push_back({std::string(kHelpFile)});
  if (location.folder().success() != nullptr) names.push_back({std::string(kSuccessFile)});
  const std::vector<Field> fields = location.fields();
  for (const std::string& column : Columns(fields, {}).typed_names()) {
    names.push_back({column + ".csv"});
    names.push_back({column + ".meta"});
  }
}

}  // namespace

Need need_of_name(std::string_view name) {
  using enum table::Coverage;
  if (name == kHelpFile) return {};
  try {
    if (is_step(name)) return {kGlimpse, kGlimpse};
    const ViewName view = parse_view_name(name);
    if (view.format->explain != nullptr) return {};
    return {std::ranges::any_of(view.columns, needs_whole_table) ? kWhole : kChosen, kChosen};
  } catch (const Error&) {
    return {kGlimpse, kGlimpse};
  }
}

FileSpec table_file(const IoContext& io, const Location& location, std::string_view name, const std::string& key) {
  const Selection& selection = location.selection();
  if (const io::FileInfo* success = location.folder().success(); success != nullptr && name == kSuccessFile) {
    if (selection.needs_footers()) selection.check(io);
    return success_file(selection.snapshot->store, *success);
  }
  if (name == kHelpFile) {
    if (selection.needs_footers()) selection.check_names(io);
    FileSpec help = text_file(
        [selection](const IoContext& reader) { return help_text(reader, selection); },
        [selection](const IoContext& opener) { return selection.check(opener) && selection.is_small(opener); });
    help.may_be_empty = false;
    return help;
  }
  const ViewName view = parse_view_name(name);
  selection.check_names(io, view.columns, view.output(selection.steps));
  const auto check = [selection, view](const IoContext& opener) {
    // A report on what was skipped goes through every file of the table.
    const bool is_long_report = view.format->explain != nullptr && selection.snapshot->files.size() > kFewReportedFiles;
    return selection.check(opener, view.columns, view.output(selection.steps)) && !is_long_report &&
           is_cheap_to_size(opener, selection);
  };
  const bool prints_all_it_reads =
      !selection.filters_rows() && !selection.steps.has_limit() && !selection.has_pipeline(view.columns);
  const bool is_quick = view.format->is_quick && prints_all_it_reads && !selection.snapshot->store->costs().remote;
  // A shell's `*/` asks after every view in the folder, and must not plan a scan for each.
  return {.factory = view.factory(selection, key),
          .check = check,
          .may_be_empty = view.format->may_be_empty,
          .is_quick = is_quick};
}

std::vector<ListedName> list_location(const IoContext& io, const Location& location) {
  // Which of a plain table's files the filters leave may be in doubt.
  if (!location.listing().is_whole()) location.selection().check(io);
  std::vector<ListedName> names;
  if (location.is_top()) {
    for (const io::FileInfo& other : location.listing().others) names.push_back({std::string(other.name()), true});
  }
  const bool takes_filters = location.selection().steps.is_filtering();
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

RowNames row_names(const Location& location) {
  RowNames names;
  if (location.has_table()) {
    names.sure.push_back({std::string(kAllColumns) + ".csv"});
  } else {
    // Each file of a folder that is no table is a table by itself.
    for (const NameBelow& below : names_below(location.selection(), location.folder().name))
      names.sure.push_back({below.name, true});
  }
  if (!location.is_top()) return names;
  const bool is_namespace = location.listing().of == table::Listing::Of::kNamespace;
  for (const io::FileInfo& other : location.listing().others) {
    if (is_namespace && table::is_catalog_table(other)) {
      names.sure.push_back({std::string(other.name()), true});
    } else {
      names.doubtful.emplace_back(other.name());
    }
  }
  return names;
}

}  // namespace parquetfs::views
