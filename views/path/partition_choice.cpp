#include "views/path/partition_choice.h"

#include <algorithm>
#include <memory>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/scan/prune/by_snapshot.h"
#include "core/table/plain/hive_names.h"
#include "core/value/parse/ddl.h"
#include "views/path/conditions.h"
#include "views/path/names.h"
#include "views/path/selection.h"

namespace parquetfs::views {
namespace {

using table::Coverage;

/// Whether the options let any file be passed over.
bool may_skip_files(const IoContext& io) { return io.options().skipping; }

bool is_about(const Alternatives& filter, const std::string& key) {
  const std::string typed = escape(key);
  return std::ranges::all_of(filter,
                             [&](const Comparison& one) { return !one.is_list && one.subject.column == typed; });
}

table::RuleOut rule_out_by(const std::vector<Alternatives>& steps, const table::Snapshot& outline) {
  const Columns columns(*outline.declared, outline.partition_columns);
  const auto filters = std::make_shared<std::vector<scan::Filter>>();
  for (const Alternatives& step : steps) {
    try {
      filters->push_back(ConditionBinder{outline}.filter(columns, step));
    } catch (const Error&) {
      continue;  // Binding the path reports it.
    }
  }
  return [filters](const table::FileFacts& facts) { return scan::facts_exclude(facts, *filters); };
}

}  // namespace

PathChoice::PathChoice(std::span<const std::string_view> names) {
  Steps steps;
  for (size_t i = 0; i < names.size(); ++i) {
    Name name{std::string(names[i]), std::nullopt, steps.is_filtering()};
    const size_t before = steps.filters.size();
    try {
      if (is_step(names[i])) steps.add(names[i]);
      has_real_name_ = has_real_name_ || (!is_step(names[i]) && i + 1 < names.size());
    } catch (const Error&) {
      has_real_name_ = true;
    }
    if (steps.filters.size() > before) name.filter = steps.filters.back();
    if (name.filter || table::is_partition_name(name.text)) names_.push_back(std::move(name));
  }
  has_shard_ = steps.shard.has_value();
}

std::string PathChoice::Name::key() const {
  if (filter) {
    std::string key = percent_decoded(filter->front().subject.column);
    if (is_about(*filter, key)) return key;
  }
  return table::parse_partition_name(text).value_or(table::PartitionName()).key;
}

void PathChoice::keep_only(std::span<const table::PartitionColumn> columns) {
  std::erase_if(names_, [&](const Name& name) {
    const std::string key = name.key();
    return std::ranges::none_of(columns, [&](const auto& column) { return same_letters(column.field.name, key); });
  });
}

std::string PathChoice::text() const {
  std::string text;
  for (const Name& name : names_) text += fmt::format("/{}{}", name.may_filter ? '+' : '-', name.text);
  return text;
}

std::optional<std::vector<size_t>> PathChoice::choose(const IoContext& io, const std::vector<Name>& names,
                                                      const table::PartitionNames& level, bool just_one) {
  std::vector<size_t> named;
  Steps steps;
  for (const Name& name : names) {
    const bool is_filter = name.filter && is_about(*name.filter, level.key());
    const auto found = std::ranges::lower_bound(level.names(), name.text);
    if (found == level.names().end() || *found != name.text) {
      if (is_filter) steps.filters.push_back(*name.filter);
      continue;
    }
    named.push_back(static_cast<size_t>(found - level.names().begin()));
    const std::string value = table::parse_partition_name(name.text).value_or(table::PartitionName()).value;
    // Whether it is a folder or a step depends on what is in it, so it counts only if both mean the same.
    const Alternatives as_folder{equality(escape(level.key()), value)};
    if (name.may_filter && (!is_filter || *name.filter == as_folder)) steps.filters.push_back(as_folder);
  }
  if (just_one && !named.empty()) return std::vector{named.front()};

  std::optional<std::vector<size_t>> chosen;
  try {
    if (!steps.filters.empty()) chosen = Selection{level.table(io), steps}.files();
  } catch (const Error&) {
    chosen.reset();  // Binding the path reports it.
  }
  if (just_one) return std::vector<size_t>{chosen && !chosen->empty() ? chosen->front() : 0};
  // The real folders on the path are needed to follow it.
  for (const size_t index : named) {
    if (chosen && !std::ranges::binary_search(*chosen, index))
      chosen->insert(std::ranges::lower_bound(*chosen, index), index);
  }
  return chosen;
}

table::Part PathChoice::of_folders(const IoContext& io, Coverage coverage, const std::string& surveyed_key) const {
  const bool is_glimpse = coverage == Coverage::kGlimpse;
  // Under field ids the last file names the columns, whichever partition it is in.
  if (coverage == Coverage::kWhole || !may_skip_files(io) || io.options().field_ids) return {};
  if (!is_glimpse && names_.empty()) return {};
  table::PartitionChoice choice{
      is_glimpse ? table::PartitionChoice::Aim::kGlimpse : table::PartitionChoice::Aim::kRows,
      [io, names = names_, is_glimpse](const auto& level) { return choose(io, names, level, is_glimpse); }};
  for (const Name& name : names_) choice.keys.insert(name.key());
  choice.keys.erase("");
  choice.surveyed_key = surveyed_key;
  return {.coverage = coverage,
          .choice_name = fmt::format("{} {}{}", is_glimpse, escape(surveyed_key), text()),
          .partitions = std::move(choice)};
}

table::Part PathChoice::of_log(const IoContext& io, Coverage coverage) const {
  if (coverage == Coverage::kWhole || !may_skip_files(io) || has_real_name_) return {};
  if (coverage == Coverage::kGlimpse) {
    const auto no_file = [](const table::Snapshot&) { return [](const table::FileFacts&) { return true; }; };
    return {.coverage = coverage, .choice_name = "none", .files = no_file};
  }
  std::vector<Alternatives> filters;
  for (const Name& name : names_) {
    if (name.filter && std::ranges::none_of(*name.filter, &Comparison::is_list)) filters.push_back(*name.filter);
  }
  // Shards are dealt the files that statistics would rule out, too.
  if (filters.empty() || has_shard_) return {};
  return {.coverage = coverage, .choice_name = text(), .files = [filters](const table::Snapshot& outline) {
            return rule_out_by(filters, outline);
          }};
}

}  // namespace parquetfs::views
