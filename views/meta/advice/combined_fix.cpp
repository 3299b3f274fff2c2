#include <algorithm>

#include "core/table/schema/merged_schema.h"
#include "views/meta/advice/advice.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::views {
namespace {

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

/// The options on which fixes cannot disagree: the fewest partitions, and the smallest row groups that one asks for.
Rewrite merged_options(const Rewrite& as_is, const Findings& findings) {
  Rewrite all = as_is;
  std::optional<uint64_t> group_rows;
  for (const Finding& finding : findings) {
    const Rewrite& fix = finding.fix;
    if (fix.partition_by.size() < all.partition_by.size()) {
      all.partition_by = fix.partition_by;
      all.sort_by = fix.sort_by;
    }
    for (const std::string& column : fix.bloom) add_once(all.bloom, column);
    if (fix.row_group_rows != as_is.row_group_rows)
      group_rows = std::min(group_rows.value_or(UINT64_MAX), fix.row_group_rows);
    all.names_compression = all.names_compression || fix.names_compression;
  }
  all.row_group_rows = group_rows.value_or(as_is.row_group_rows);
  return all;
}

/// A table has one order. It goes to the largest gain, but last to a column that gets a Bloom filter anyway.
void combine_orders(const Subject& subject, const Findings& findings, CombinedFix& combined) {
  Rewrite& all = combined.rewrite;
  std::vector<std::string> wanted;
  for (const Finding& finding : findings) {
    if (!finding.sort_column.empty()) add_once(wanted, finding.sort_column);
  }
  if (all.partition_by.size() < subject.as_is.partition_by.size()) add_once(wanted, all.sort_by.front().column);
  const auto lacks_bloom = [&](const std::string& column) {
    return std::ranges::count(all.bloom, column) == std::ranges::count(subject.as_is.bloom, column);
  };
  std::ranges::stable_partition(wanted, lacks_bloom);
  std::for_each(wanted.rbegin(), wanted.rend(), [&](const std::string& column) { all.sort_first_by(column); });

  std::string behind;
  for (size_t i = 1; i < wanted.size() && lacks_bloom(wanted[i]); ++i) add_item(behind, shown_name(wanted[i]));
  if (behind.empty()) return;
  combined.remarks.push_back(
      fmt::format("Cannot be combined: a table has one order, so {0} will be sorted only within each value of {1}.",
                  behind, shown_name(wanted.front())));
  combined.remarks.emplace_back("To skip partly on each, give --zorder-by with them in place of --sort-by.");
}

/// A new order would leave the next advice to find that a key which was in order has no Bloom filter.
void keep_lookups(const Subject& subject, CombinedFix& combined) {
  Rewrite& all = combined.rewrite;
  if (all.sort_by == subject.as_is.sort_by) return;
  const uint64_t group_rows = all.row_group_rows == 0 ? kWrittenGroupRows : all.row_group_rows;
  if (subject.facts.rows <= group_rows) return;
  for (const ColumnFacts& column : subject.facts.columns) {
    const bool loses_order = subject.facts.is_clustered(column) && column.name != all.sort_by.front().column;
    if (!loses_order || !needs_bloom_once_unsorted(column) || std::ranges::count(all.bloom, column.name) > 0) continue;
    all.bloom.push_back(column.name);
    combined.remarks.push_back(
        fmt::format("{} loses its order, so it gets a Bloom filter for lookups.", shown_name(column.name)));
  }
}

/// Every type converts to text. With no `--schema`, the write would stop at such a column, even if the files that
/// clash are outside the path's filters.
void keep_clashing_columns(const Subject& subject, CombinedFix& combined) {
  const table::Snapshot& snapshot = *subject.facts.groups->snapshot;
  if (snapshot.log) return;
  const auto merged = table::merged_schema(subject.io, snapshot);
  std::string names;
  for (const Field& field : merged->fields) {
    const bool clashes = find_unreadable(field.type) != nullptr;
    combined.rewrite.schema.push_back({field.name, clashes ? Type::of(Kind::kString) : field.type});
    if (clashes) add_item(names, shown_name(field.name));
  }
  if (names.empty()) return combined.rewrite.schema.clear();
  combined.remarks.push_back(fmt::format("--schema keeps {} as text.", names));
}

}  // namespace

CombinedFix combine_fixes(const Subject& subject, const Findings& findings) {
  CombinedFix combined{merged_options(subject.as_is, findings)};
  combine_orders(subject, findings, combined);
  keep_lookups(subject, combined);
  keep_clashing_columns(subject, combined);
  return combined;
}

}  // namespace parquetfs::views
