// Partitions, files and row groups that are too small or too large.
// Ranges that overlap, so that min/max cannot skip.

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/scan/scan.h"
#include "views/meta/advice/advice.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::views {
namespace {

constexpr uint64_t kSmallPieceBytes = uint64_t{8} << 20;
constexpr uint64_t kSmallPartitionBytes = uint64_t{1} << 20;
constexpr uint64_t kLargeGroupBytes = uint64_t{256} << 20;
/// A few needless pieces cost nothing that anyone would notice.
constexpr uint64_t kFewPieces = 8;
constexpr uint64_t kFewPartitions = 32;
/// What a column chunk's metadata, headers and request cost, as bytes that could be read in the same time.
constexpr uint64_t kChunkCost = 4096;

/// By the first `depth` partition columns.
uint64_t count_partitions(const TableFacts& facts, size_t depth) {
  std::set<std::vector<Value>> partitions;
  const table::FileGroup* latest = nullptr;
  for (const table::DataFile* file : facts.files) {
    if (std::exchange(latest, file->group()) == file->group()) continue;
    std::vector<Value> values;
    for (size_t i = 0; i < depth; ++i) values.push_back(file->partition()[i].shown);
    partitions.insert(std::move(values));
  }
  return partitions.size();
}

bool are_too_many(const TableFacts& facts, uint64_t partitions) {
  return partitions >= kFewPartitions && facts.file_bytes / partitions < kSmallPartitionBytes;
}

Finding too_many_partitions(const Subject& subject, uint64_t partitions) {
  const TableFacts& facts = subject.facts;
  Rewrite fix = subject.as_is;
  uint64_t left = partitions;
  while (are_too_many(facts, left)) {
    fix.sort_first_by(fix.partition_by.back());
    fix.partition_by.pop_back();
    left = count_partitions(facts, fix.partition_by.size());
  }
  return {
      (facts.files.size() - left) * kFileCost,
      fmt::format("Too many partitions: {}, of {} on average", count_text(partitions),
                  size_text(facts.file_bytes / partitions)),
      {fmt::format("A full read opens {}, where {} would do.", counted(facts.files.size(), "file"), count_text(left)),
       fmt::format("Sorted by {} instead, the table still skips on it.", shown_name(fix.sort_by.front().column))},
      fix};
}

void advise_on_files(const Subject& subject, Findings& findings) {
  const TableFacts& facts = subject.facts;
  const uint64_t partitions = count_partitions(facts, subject.as_is.partition_by.size());
  if (are_too_many(facts, partitions)) return findings.push_back(too_many_partitions(subject, partitions));
  const auto small = static_cast<uint64_t>(
      std::ranges::count_if(facts.files, [](const table::DataFile* file) { return file->size() < kSmallPieceBytes; }));
  if (small < partitions + kFewPieces || small < 2 * partitions || 2 * small < facts.files.size()) return;
  findings.push_back(
      {(small - partitions) * kFileCost,
       fmt::format("Many small files: {} of {} are under {}", count_text(small), count_text(facts.files.size()),
                   size_text(kSmallPieceBytes)),
       {fmt::format("The average file has {} in {}, and each costs an open and a footer.",
                    counted(facts.rows / facts.files.size(), "row"), size_text(facts.file_bytes / facts.files.size()))},
       subject.as_is});
}

void advise_on_small_groups(const Subject& subject, Findings& findings) {
  const TableFacts& facts = subject.facts;
  const uint64_t mean_bytes = facts.page_bytes / facts.row_groups;
  // Where each file has one or two, it is the files that are small.
  const bool are_many = facts.row_groups >= 2 * facts.files.size() + kFewPieces;
  if (!are_many || facts.median_group_rows >= kFewestGroupRows || mean_bytes >= kSmallPieceBytes) return;
  const uint64_t chunks = facts.row_groups * facts.columns.size();
  Rewrite fix = subject.as_is;
  fix.row_group_rows = kWrittenGroupRows;
  findings.push_back({(facts.row_groups - facts.files.size()) * facts.columns.size() * kChunkCost,
                      fmt::format("Row groups are too small: {} each", counted(facts.median_group_rows, "row")),
                      {fmt::format("{} make {} of {} on average, each with its own metadata and read.",
                                   counted(facts.row_groups, "row group"), counted(chunks, "column chunk"),
                                   size_text(facts.page_bytes / std::max<uint64_t>(chunks, 1)))},
                      fix});
}

void advise_on_large_groups(const Subject& subject, Findings& findings) {
  const TableFacts& facts = subject.facts;
  // Millions of narrow rows are fine in a row group, unless that leaves the table with nothing to share out.
  const bool is_most_of_table = facts.largest_group_rows > std::max(2 * kWrittenGroupRows, facts.rows / 3);
  if (facts.largest_group_bytes <= kLargeGroupBytes && (!is_most_of_table || subject.filters_rows)) return;
  Rewrite fix = subject.as_is;
  fix.row_group_rows = std::min(kWrittenGroupRows, std::max<uint64_t>(facts.largest_group_rows / 2, 1));
  findings.push_back({facts.largest_group_bytes / 2,
                      fmt::format("Row groups are too large: up to {} and {}", counted(facts.largest_group_rows, "row"),
                                  size_text(facts.largest_group_bytes)),
                      {"Min/max, dictionaries and Bloom filters skip only whole row groups, and many engines give each "
                       "to one core."},
                      fix});
}

}  // namespace

void advise_on_sizes(const Subject& subject, Findings& findings) {
  advise_on_files(subject, findings);
  advise_on_small_groups(subject, findings);
  advise_on_large_groups(subject, findings);
}

namespace {

/// A range of sorted values may straddle two row groups, so sorting gains little over fewer than this.
constexpr uint64_t kFewestToSort = 4;

bool overlaps(const ColumnFacts& column) {
  return column.overlap > 0.5 && column.unbounded.count + column.int96.count == 0;
}

bool is_temporal(const ColumnFacts& column) {
  return column.type.kind == Kind::kDate || column.type.kind == Kind::kTimestamp;
}

Finding overlap_finding(const Subject& subject, const ColumnFacts& column, uint64_t needed_groups) {
  const TableFacts& facts = subject.facts;
  const std::string name = shown_name(column.name);
  const auto read =
      static_cast<uint64_t>(std::llround(column.overlap.value_or(1) * static_cast<double>(facts.row_groups)));
  Finding finding{.gain = facts.page_bytes / facts.row_groups * (facts.row_groups - needed_groups),
                  .title = fmt::format("The ranges of {} overlap, so min/max cannot skip on it", name),
                  .lines = {fmt::format("A typical value lies in the range of {} of {}.", count_text(read),
                                        counted(facts.row_groups, "row group"))},
                  .fix = subject.as_is};
  finding.fix.sort_first_by(column.name);
  finding.sort_column = column.name;
  return finding;
}

void add_remedy(const Subject& subject, const ColumnFacts& column, Finding& finding) {
  finding.lines.push_back(fmt::format("Sort or partition by {}.", shown_name(column.name)));
  const std::vector<SortKey>& order = subject.as_is.sort_by;
  if (order.empty() || order.front().column == column.name) return;
  finding.lines.back() += fmt::format(" That gives up skipping on {}; --zorder-by with both keeps some of it.",
                                      shown_name(order.front().column));
}

/// Counts no further than `most`, so that it costs less than the read that it explains.
uint64_t count_matches(const Subject& subject, const ColumnFacts& column, uint64_t most) {
  const std::vector<const scan::Predicate*> tests = subject.tests_of(column);
  scan::Query query{.limit = {scan::Limit::Take::kHead, most}};
  for (const scan::Filter& filter : subject.bound.query.filters) {
    const auto is_other = [&](const scan::Condition& condition) {
      return condition.column.origin == scan::ColumnRef::Origin::kStored &&
             std::ranges::count(tests, &condition.predicate) == 0;
    };
    if (std::ranges::none_of(filter.any_of, is_other)) query.filters.push_back(filter);
  }
  return scan::Scan(subject.io, subject.bound.snapshot, std::move(query)).count(subject.io);
}

/// Sorting helps a filter only if the rows that it keeps would fill few row groups.
void advise_on_filtered(const Subject& subject, const ColumnFacts& column, Findings& findings) {
  const auto needs_order = [&](const scan::Predicate* test) {
    const bool is_served_by_bloom = !column.bloom_filters.empty() && test->only_values();
    return test->uses_min_max() && !is_served_by_bloom;
  };
  if (!overlaps(column) || std::ranges::none_of(subject.tests_of(column), needs_order)) return;
  const TableFacts& facts = subject.facts;
  const uint64_t too_many = facts.rows / 2;
  const uint64_t matches = count_matches(subject, column, too_many);
  if (matches >= too_many) return;
  // Each partition is sorted by itself, and may hold some of the matches.
  const uint64_t partitions = count_partitions(facts, subject.as_is.partition_by.size());
  const uint64_t filled = 1 + matches / (facts.rows / facts.row_groups);
  const uint64_t needed = std::max(filled, std::min(partitions, matches));
  if (needed >= facts.row_groups) return;
  Finding finding = overlap_finding(subject, column, needed);
  finding.lines.push_back(fmt::format("The filter keeps {} ({}), which would fit in {}.", counted(matches, "row"),
                                      share_text(matches, facts.rows), counted(needed, "row group")));
  add_remedy(subject, column, finding);
  findings.push_back(std::move(finding));
}

/// A table has one order, so most of its columns overlap however well it is laid out. Without a filter to go by, it
/// is at fault only if nobody chose an order. A serial number's is not a choice, if there is a time to sort by.
const ColumnFacts* column_to_sort_by(const Subject& subject) {
  const TableFacts& facts = subject.facts;
  if (!subject.as_is.partition_by.empty() || !facts.declared_order.empty()) return nullptr;
  const ColumnFacts* first = nullptr;
  const ColumnFacts* first_time = nullptr;
  bool is_serial = false;
  for (const ColumnFacts& column : facts.columns) {
    if (facts.is_clustered(column)) {
      if (!column.counts_rows) return nullptr;
      is_serial = true;
    }
    if (!overlaps(column)) continue;
    if (first == nullptr) first = &column;
    if (first_time == nullptr && is_temporal(column)) first_time = &column;
  }
  return first_time != nullptr || is_serial ? first_time : first;
}

}  // namespace

void advise_on_order(const Subject& subject, Findings& findings) {
  if (subject.facts.row_groups < kFewestToSort) return;
  if (subject.filters_rows) {
    for (const ColumnFacts* column : subject.columns_that_matter()) advise_on_filtered(subject, *column, findings);
  } else if (const ColumnFacts* column = column_to_sort_by(subject)) {
    Finding finding = overlap_finding(subject, *column, 1);
    finding.lines.emplace_back(
        "The column is a guess: advice.txt below a filter judges the columns that you filter on.");
    add_remedy(subject, *column, finding);
    findings.push_back(std::move(finding));
  }
}

}  // namespace parquetfs::views
