#include "views/path/partition_choice.h"

#include <algorithm>

#include "core/table/plain/hive_names.h"
#include "core/table/plain/partitions.h"
#include "views/meta/meta_folder.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/steps.h"

namespace parquetfs::views {
namespace {

/// A table with one file in each of the folders, which are all of one key.
std::shared_ptr<const table::Snapshot> table_of_folders(Runtime& runtime, const std::vector<std::string_view>& names) {
  table::Snapshot snapshot;
  for (const std::string_view name : names) snapshot.files.push_back({.name = fmt::format("{}/", name)});
  table::add_hive_partitions(runtime, snapshot);
  return std::make_shared<const table::Snapshot>(std::move(snapshot));
}

/// The filters of the path on that key alone. As in Location, a real name is never a step.
Steps filters_on(const std::string& key, const std::vector<std::string>& path,
                 const std::vector<std::string_view>& folders) {
  Steps steps;
  for (const std::string& name : path) {
    if (std::ranges::count(folders, name) > 0) {
      steps.add_filter({equality(escape(key), table::parse_partition_name(name)->value)});
    } else if (is_step(name)) {
      steps.add(name);
    }
  }
  std::erase_if(steps.filters, [&](const Alternatives& filter) {
    return std::ranges::any_of(filter, [&](const Comparison& one) { return one.column != escape(key); });
  });
  return steps;
}

std::vector<size_t> choose_among(Runtime& runtime, const std::vector<std::string>& path,
                                 std::span<const io::FileInfo> partitions) {
  const std::string key = table::parse_partition_name(partitions.front().name())->key;
  std::vector<std::string_view> names;
  for (const io::FileInfo& folder : partitions) {
    if (table::parse_partition_name(names.emplace_back(folder.name()))->key != key) return {};
  }
  try {
    const Steps steps = filters_on(key, path, names);
    return steps.filters.empty() ? std::vector<size_t>()
                                 : Selection{&runtime, table_of_folders(runtime, names), steps}.files();
  } catch (const Error&) {
    return {};  // The whole table says what the mistake is.
  }
}

/// A partition column takes its type from all of its values. Only those of the first key are all known, and even some
/// of them may be of folders with no data. So its type is sure if it is the same with and without those left out.
template <typename Aspect>
bool has_sure_type(Runtime& runtime, const table::Listing& listing, size_t partition, Aspect aspect) {
  if (partition != 0) return false;
  std::vector<std::string_view> names(listing.left_out.begin(), listing.left_out.end());
  for (const table::DataFile& file : listing.snapshot->files) names.emplace_back(file.name);
  for (std::string_view& name : names) name = name.substr(0, name.find('/'));
  return aspect(listing.snapshot->partition_columns.front()) ==
         aspect(table_of_folders(runtime, names)->partition_columns.front());
}

Field as_printed(const table::PartitionColumn& column) { return column.field; }

std::pair<Type, bool> as_compared(const table::PartitionColumn& column) {
  return {column.compare_as, column.by_spelling};
}

/// Equality never goes by a type under which two spellings are one value, so a spelling that exists finds the same
/// folders under any type. But a date finds the times of its day too, and only in a column of timestamps.
bool is_same_for_any_type(const table::Listing& listing, size_t partition, const Comparison& comparison) {
  if (scan::matches_text(comparison.op) || comparison.operands.empty()) return true;
  const table::Snapshot& snapshot = *listing.snapshot;
  const std::string& operand = comparison.operands.front();
  if (table::is_date(table::in_iso_form(operand))) {
    const auto is_of_that_day = [&](const std::string& name) { return name.find(operand) != std::string::npos; };
    if (snapshot.partition_columns[partition].compare_as.kind == Kind::kTimestamp) return false;
    if (std::ranges::any_of(listing.left_out, is_of_that_day)) return false;
  }
  const auto is_spelt_so = [&](const table::DataFile& file) {
    const auto* text = std::get_if<std::string>(&file.partition[partition].shown);
    return text != nullptr && *text == operand;
  };
  return comparison.op == scan::Operator::kEq && comparison.operands.size() == 1 &&
         std::ranges::any_of(snapshot.files, is_spelt_so);
}

}  // namespace

table::PartitionChoice choose_partitions_for(Runtime& runtime, std::string_view path) {
  const ReadOptions& options = runtime.options();
  if (!options.skipping || options.field_ids || !options.schema.empty()) return nullptr;
  try {
    const std::vector<std::string_view> names = split_path(path);
    if (names.size() < 2 || std::ranges::count(names, kMetaFolder) > 0) return nullptr;
    const ViewName view = parse_view_name(names.back());
    const bool tells_of_table = view.form == ViewName::Form::kMeta || view.form == ViewName::Form::kMetaJson;
    if (tells_of_table || std::ranges::any_of(view.columns, needs_whole_table)) return nullptr;
    return [&runtime, steps = std::vector<std::string>(names.begin(), names.end() - 1)](auto partitions) {
      return choose_among(runtime, steps, partitions);
    };
  } catch (const Error&) {
    return nullptr;
  }
}

bool is_settled(const Location& location, std::string_view name) {
  const Selection& selection = location.selection();
  const table::Snapshot& snapshot = *selection.snapshot;
  const ViewName view = parse_view_name(name);
  if (selection.files().empty()) return false;
  const std::optional<TableQuery> bound = selection.bind_to_own_files(view.columns);
  if (!bound) return false;

  const auto is_sure = [&](const scan::ColumnRef& column, auto aspect, const auto& needs_no_type) {
    if (column.origin != scan::ColumnRef::Origin::kPartition) return true;
    const auto has_value = [&](const table::DataFile& file) { return file.partition[column.partition].present; };
    return std::ranges::all_of(snapshot.files, has_value) &&
           (needs_no_type() || has_sure_type(*selection.runtime, location.listing(), column.partition, aspect));
  };
  for (const scan::ColumnRef& column : bound->query.columns) {
    // The type that it is written with depends on the spelling of every folder.
    if (view.form == ViewName::Form::kParquet && column.origin == scan::ColumnRef::Origin::kPartition) return false;
    if (!is_sure(column, as_printed, [&] { return view.form != ViewName::Form::kJsonl && !selection.steps.excel; }))
      return false;
  }
  for (size_t i = 0; i < selection.steps.filters.size(); ++i) {
    for (size_t j = 0; j < selection.steps.filters[i].size(); ++j) {
      const scan::ColumnRef& column = bound->query.filters[i].any_of[j].column;
      const Comparison& comparison = selection.steps.filters[i][j];
      if (!is_sure(column, as_compared,
                   [&] { return is_same_for_any_type(location.listing(), column.partition, comparison); }))
        return false;
    }
  }
  return true;
}

}  // namespace parquetfs::views
