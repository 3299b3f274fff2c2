#include "views/tree/completion.h"

#include <algorithm>

#include "core/table/catalog/source_names.h"
#include "views/meta/meta_folder.h"
#include "views/output/formats.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/steps.h"
#include "views/tree/location.h"
#include "views/tree/table_files.h"

namespace parquetfs::views {
namespace {

/// What stands up to and including the last separator.
std::string through_last(std::string_view text, std::string_view separator) {
  return std::string(text.substr(0, text.size() - split(text, separator).back().size()));
}

/// Adds a struct's fields only once its name and a dot are typed, so that they do not crowd out the columns.
void add_column_names(const std::string& name, const Type& type, std::string_view typed,
                      std::vector<std::string>& names) {
  names.push_back(name);
  if (type.kind != Kind::kStruct || !typed.starts_with(name + ".")) return;
  for (const Field& field : type.children) add_column_names(name + "." + escape(field.name), field.type, typed, names);
}

std::vector<std::string> column_names(const IoContext& io, const Selection& selection, std::string_view typed) {
  const auto schema = table::merged_schema(io, *selection.snapshot);
  const Columns columns(schema->fields, selection.snapshot->partition_columns);
  const std::vector<scan::ColumnRef> all = columns.all();
  const std::vector<std::string> spelt = columns.typed_names();
  std::vector<std::string> names{std::string(kAllColumns), std::string(kFileColumn), std::string(kRowColumn)};
  for (size_t i = 0; i < all.size(); ++i) add_column_names(spelt[i], all[i].type(), typed, names);
  return names;
}

/// A step is a folder, so one that needs no value is complete with its `/`.
Completion as_step(const std::string& before, const std::string& word) {
  return {before + word + (word.ends_with('~') ? "" : "/")};
}

/// Columns, and what may follow a column once it is the only one that fits or is typed in full.
void offer_columns(const IoContext& io, const Selection& selection, const std::string& folder, std::string_view name,
                   std::vector<Completion>& offers) {
  const std::string alternatives = through_last(name, "~or~");
  const std::string before = alternatives.empty() ? through_last(name, ",") : alternatives;
  const std::string_view typed = name.substr(before.size());
  const std::string start = folder + before;
  const std::vector<std::string> columns = column_names(io, selection, typed);
  const auto fitting = std::ranges::count_if(columns, [&](const std::string& it) { return it.starts_with(typed); });

  for (const std::string& column : columns) {
    const std::string word = start + column;
    const bool may_filter = !before.ends_with(',') && !selection.steps.has_limit() && column != kAllColumns;
    if (may_filter && typed.starts_with(column + "~")) {
      for (const std::string& op : operator_words()) offers.push_back(as_step(word + "~", op));
    } else if (typed.starts_with(column) || (fitting == 1 && column.starts_with(typed))) {
      if (may_filter) offers.push_back({word + "~"});
      if (!alternatives.empty()) continue;
      offers.push_back({word + ","});
      for (const std::string& suffix : view_suffixes()) offers.push_back({word + suffix, true});
    } else if (may_filter || alternatives.empty()) {
      offers.push_back({word});
    }
  }
}

std::vector<std::string> steps_from(const Location& location) {
  std::vector<std::string> steps;
  if (location.has_table()) steps = step_words();
  if (const Steps& taken = location.selection().steps; taken.has_limit() || taken.shard) {
    std::erase_if(steps, [](const std::string& step) { return step.ends_with('~'); });
  }
  if (location.is_top() && location.listing().of == table::Listing::Of::kFolder) steps.emplace_back(kRecursiveStep);
  if (location.is_top() && location.listing().of == table::Listing::Of::kLog) {
    std::ranges::move(version_words(), std::back_inserter(steps));
  }
  return steps;
}

bool is_view_name(std::string_view name) { return name.ends_with(".csv") || name.ends_with(".meta"); }

}  // namespace

std::vector<Completion> complete_path(const IoContext& io, const std::vector<std::string>& sources,
                                      std::string_view typed) {
  const std::vector<std::string> paths = table::absolute_sources(sources);
  table::ListingCache listings(io.options(), table::store_of(paths.front(), io.options()), paths);
  Location location(io, listings);
  const std::string folder = through_last(typed, "/");
  const std::vector<std::string_view> names = split_path(folder);
  std::span left(names);
  while (!left.empty() && location.enter(left.front())) left = left.subspan(1);

  std::vector<Completion> offers;
  const auto offer = [&](const ListedName& listed) {
    offers.push_back({folder + listed.name + (listed.is_folder ? "/" : ""), !listed.is_folder});
  };
  if (left.empty()) {
    for (const ListedName& listed : list_location(io, location)) {
      if (listed.is_folder || !is_view_name(listed.name)) offer(listed);
    }
    for (const std::string& step : steps_from(location)) offers.push_back(as_step(folder, step));
    if (location.has_table()) offer_columns(io, location.selection(), folder, typed.substr(folder.size()), offers);
  } else if (left.front() == kMetaFolder && location.has_table()) {
    std::ranges::for_each(list_meta(io, location.selection(), left.subspan(1)), offer);
  }
  return offers;
}

}  // namespace parquetfs::views
