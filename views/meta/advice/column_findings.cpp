// Bloom filters that are too large, too full or missing.
// Pages that take more room than they need: no compression, and dictionaries that were given up.
// Columns that give skipping nothing to go by: INT96, no min/max, no page index.
// Files whose schemas differ.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "core/base/parallel.h"
#include "core/parquet/meta/bloom_filter.h"
#include "core/parquet/meta/statistics.h"
#include "core/parquet/read/page.h"
#include "core/table/schema/merged_schema.h"
#include "views/meta/advice/advice.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::views {
namespace {

/// What a split-block filter takes for 1% false positives: -1 / ln(1 - 0.01^(1/8)).
constexpr double kBytesPerValue = 1.21;
constexpr uint64_t kBlockBytes = 32;
constexpr uint64_t kFarLarger = 4;
constexpr double kUselessRate = 0.25;
constexpr size_t kSamplesPerColumn = 5;
/// Once this much is read, a column gets one sample; at twice as much, none.
constexpr uint64_t kSampleBytes = uint64_t{32} << 20;

/// The means of some of a column's filters.
struct BloomSample {
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t values = 0;
  uint64_t needed_bytes = 0;
  double false_positive_rate = 0;
};

/// Writers round a filter's size up to a power of two.
uint64_t bytes_for(uint64_t values) {
  return std::bit_ceil(std::max(kBlockBytes, static_cast<uint64_t>(static_cast<double>(values) * kBytesPerValue)));
}

BloomSample sample_filters(const IoContext& io, const SelectedGroups& groups, const std::vector<ChunkRef>& places,
                           size_t most) {
  const size_t wanted = std::min(places.size(), most);
  BloomSample sum;
  for (size_t i = 0; i < wanted; ++i) {
    const ChunkRef& place = places[i * places.size() / wanted];
    const auto footer = groups.footer(io, *place.file);
    parquet::RangeReader reader(io, *groups.snapshot->store, place.file->file->info(), *footer);
    const std::optional<parquet::BloomSurvey> survey =
        parquet::survey_bloom_filter(reader, footer->chunk(place.row_group, place.leaf));
    reader.check_unchanged();
    if (!survey) continue;
    ++sum.count;
    sum.bytes += survey->bytes;
    sum.values += survey->estimated_values;
    sum.needed_bytes += bytes_for(survey->estimated_values);
    sum.false_positive_rate += survey->false_positive_rate;
  }
  if (sum.count == 0) return sum;
  return {sum.count, sum.bytes / sum.count, sum.values / sum.count, sum.needed_bytes / sum.count,
          sum.false_positive_rate / static_cast<double>(sum.count)};
}

/// To two significant digits.
std::string rough_count(uint64_t count) {
  uint64_t unit = 1;
  while (count / unit >= 100) unit *= 10;
  return count_text((count + unit / 2) / unit * unit);
}

Finding too_large(const Subject& subject, const ColumnFacts& column, const BloomSample& sample) {
  const uint64_t filters = column.bloom_filters.size();
  const auto capacity = static_cast<uint64_t>(static_cast<double>(sample.bytes) / kBytesPerValue);
  const TableFacts& facts = subject.facts;
  std::string total = size_text(sample.bytes * filters);
  // Under a filter, these are only some of the files' Bloom filters.
  if (!subject.filters_rows) {
    total += fmt::format(", {} of the {}", share_text(sample.bytes * filters, facts.file_bytes),
                         facts.files.size() == 1 ? "file" : "files");
  }
  return {(sample.bytes - sample.needed_bytes) * filters,
          fmt::format("The Bloom filters on {} are far too large: {}", shown_name(column.name), total),
          {fmt::format("Each takes {}, the size for {} to {} values at 1% false positives.", size_text(sample.bytes),
                       rough_count(capacity / 2), rough_count(capacity)),
           fmt::format("A row group has {} and about {} distinct values ({} of {} sampled).",
                       counted(facts.median_group_rows, "row"), rough_count(sample.values), sample.count,
                       counted(filters, "filter")),
           fmt::format("{} each would do, {} in all.", size_text(sample.needed_bytes),
                       size_text(sample.needed_bytes * filters))},
          subject.as_is};
}

Finding too_full(const Subject& subject, const ColumnFacts& column, const BloomSample& sample) {
  const uint64_t values = column.values / column.chunks.count;
  return {static_cast<uint64_t>(static_cast<double>(column.chunks.bytes) * sample.false_positive_rate),
          fmt::format("The Bloom filters on {} are too full to help: {:.0f}% false positives", shown_name(column.name),
                      100 * sample.false_positive_rate),
          {fmt::format("Each takes {} for a row group's {} ({} of {} sampled). Up to {} would give 1%.",
                       size_text(sample.bytes), counted(values, "value"), sample.count,
                       counted(column.bloom_filters.size(), "filter"), size_text(bytes_for(values)))},
          subject.as_is};
}

bool is_named_as_key(const ColumnFacts& column) {
  constexpr auto kEndings = std::to_array<std::string_view>({"_id", "_ID", "Id", ".id", "_key", "_uuid", "_guid"});
  const std::string name = "_" + column.name;
  return column.type.kind == Kind::kUuid ||
         std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

bool is_of_key_type(const ColumnFacts& column) {
  const Kind kind = column.type.kind;
  return kind == Kind::kInt || kind == Kind::kString || kind == Kind::kBinary || kind == Kind::kUuid;
}

/// Indices into a dictionary of a few thousand values take less than two bytes each.
bool has_many_values(const ColumnFacts& column) { return column.chunks.bytes >= 2 * column.values; }

/// Whether single values are looked up in it, which neither min/max nor a small dictionary can rule out.
bool wants_filter(const Subject& subject, const ColumnFacts& column) {
  if (!is_of_key_type(column) || !has_many_values(column)) return false;
  if (column.chunks.count < 4 || column.overlap.value_or(0) <= 0.5) return false;
  if (!subject.filters_rows) return is_named_as_key(column);
  return std::ranges::any_of(subject.tests_of(column),
                             [](const scan::Predicate* test) { return test->only_values().has_value(); });
}

Finding missing_filter(const Subject& subject, const ColumnFacts& column) {
  Rewrite fix = subject.as_is;
  if (std::ranges::count(fix.bloom, column.name) == 0) fix.bloom.push_back(column.name);
  const uint64_t chunks = column.chunks.count;
  return {column.chunks.bytes / chunks * (chunks - 1),
          fmt::format("{} is a high-cardinality key with no Bloom filter", shown_name(column.name)),
          {fmt::format("Its ranges overlap, so a lookup of one value reads up to {} of it in {}.",
                       size_text(column.chunks.bytes), counted(chunks, "row group")),
           fmt::format("Filters of at most {} in all would skip 99% of the row groups that lack the value.",
                       size_text(bytes_for(column.values / chunks) * chunks))},
          fix};
}

}  // namespace

bool needs_bloom_once_unsorted(const ColumnFacts& column) {
  // A serial number takes little room only while it is in order.
  return is_of_key_type(column) && is_named_as_key(column) && (column.counts_rows || has_many_values(column));
}

void advise_on_bloom_filters(const Subject& subject, Findings& findings) {
  uint64_t bytes_read = 0;
  for (const ColumnFacts* column : subject.columns_that_matter()) {
    subject.io.check_stop();
    if (column->bloom_filters.empty()) {
      if (wants_filter(subject, *column)) findings.push_back(missing_filter(subject, *column));
    } else if (bytes_read < 2 * kSampleBytes) {
      const size_t most = bytes_read < kSampleBytes ? kSamplesPerColumn : 1;
      const BloomSample sample = sample_filters(subject.io, *subject.facts.groups, column->bloom_filters, most);
      bytes_read += sample.bytes * sample.count;
      if (sample.false_positive_rate >= kUselessRate) {
        findings.push_back(too_full(subject, *column, sample));
      } else if (sample.count > 0 && sample.bytes >= kFarLarger * sample.needed_bytes) {
        findings.push_back(too_large(subject, *column, sample));
      }
    }
  }
}

namespace {

constexpr size_t kMostColumnsSampled = 16;
constexpr size_t kMostPagesSampled = 1000;

void advise_on_compression(const Subject& subject, Findings& findings) {
  std::vector<const ColumnFacts*> columns;
  columns.reserve(subject.facts.columns.size());
  for (const ColumnFacts& column : subject.facts.columns) columns.push_back(&column);
  const Affected affected(columns, &ColumnFacts::uncompressed);
  // Leaving a few columns uncompressed is a choice.
  if (affected.chunks == 0 || affected.bytes < subject.facts.page_bytes / 2) return;
  Rewrite fix = subject.as_is;
  fix.names_compression = true;
  findings.push_back({affected.bytes / 2,
                      fmt::format("No compression on {}", affected.names()),
                      {fmt::format("{} of pages, {} of all, are stored uncompressed.", size_text(affected.bytes),
                                   share_text(affected.bytes, subject.facts.page_bytes))},
                      fix});
}

/// How far a chunk's dictionary went before its writer gave it up.
struct DictionaryReach {
  uint64_t entries = 0;
  uint64_t values = 0;  ///< Not null, if nulls are spread evenly.
  uint64_t rows = 0;
  uint64_t chunk_rows = 0;
};

/// From page headers alone. Empty unless some page follows that does without the dictionary.
std::optional<DictionaryReach> dictionary_reach(const IoContext& io, const SelectedGroups& groups,
                                                const ChunkRef& place) {
  const auto footer = groups.footer(io, *place.file);
  const parquet::Chunk chunk = footer->chunk(place.row_group, place.leaf);
  parquet::RangeReader reader(io, *groups.snapshot->store, place.file->file->info(), *footer);
  DictionaryReach reach{.chunk_rows = footer->row_groups[place.row_group].rows};
  parquet::ByteRange rest = parquet::pages_of(*footer, chunk);
  size_t data_pages = 0;
  for (size_t page = 0; page < kMostPagesSampled && reach.rows < reach.chunk_rows; ++page) {
    const parquet::PageHeader header = parquet::read_page_header(reader, chunk, rest, data_pages).header;
    if (header.is_data()) ++data_pages;
    if (header.is_data() && !parquet::uses_dictionary(header.encoding)) {
      const double nulls = static_cast<double>(chunk.statistics.null_count.value_or(0));
      const double share = std::clamp(1 - nulls / static_cast<double>(reach.chunk_rows), 0.0, 1.0);
      reach.values = static_cast<uint64_t>(static_cast<double>(reach.rows) * share);
      reader.check_unchanged();
      return reach;
    }
    (header.is_data() ? reach.rows : reach.entries) += header.value_count;
    rest = {header.body().end(), rest.end() - header.body().end()};
  }
  return std::nullopt;
}

/// Giving up is right for values that seldom repeat, so it is a finding only where the dictionary was paying.
void advise_on_fallback(const Subject& subject, const ColumnFacts& column, Findings& findings) {
  const std::optional<DictionaryReach> reach =
      dictionary_reach(subject.io, *subject.facts.groups, column.fallen_back.first);
  if (!reach || reach->values <= 2 * reach->entries || reach->rows < kFewestGroupRows) return;
  Rewrite fix = subject.as_is;
  fix.row_group_rows = std::max(kFewestGroupRows, reach->rows * 3 / 4 / 1000 * 1000);
  findings.push_back(
      {column.fallen_back.bytes / 2,
       fmt::format("Dictionary fallback on {}, in {} of {}", shown_name(column.name),
                   count_text(column.fallen_back.count), counted(column.chunks.count, "row group")),
       {fmt::format("In the first, {} served {} of {}; then the dictionary was full.",
                    counted(reach->entries, "distinct value"), count_text(reach->rows),
                    counted(reach->chunk_rows, "row")),
        "The rest is stored value by value, and no filter can skip by dictionary. Smaller row groups would fit it."},
       fix});
}

}  // namespace

void advise_on_encodings(const Subject& subject, Findings& findings) {
  advise_on_compression(subject, findings);
  std::vector<const ColumnFacts*> columns = subject.columns_that_matter();
  std::erase_if(columns,
                [](const ColumnFacts* column) { return column->repeated || column->fallen_back.bytes < kLeastGain; });
  std::ranges::stable_sort(columns, std::greater<>(),
                           [](const ColumnFacts* column) { return column->fallen_back.bytes; });
  columns.resize(std::min(columns.size(), kMostColumnsSampled));
  for (const ColumnFacts* column : columns) {
    subject.io.check_stop();
    try {
      advise_on_fallback(subject, *column, findings);
    } catch (Error& error) {
      error.in_file(column->fallen_back.first.file->file->path()).in_column(column->name);
      throw;
    }
  }
}

namespace {

Finding int96_finding(const Subject& subject, const Affected& affected) {
  return {affected.bytes,
          fmt::format("{} {} INT96 and cannot be skipped on", affected.names(),
                      affected.columns.size() == 1 ? "is" : "are"),
          {fmt::format("INT96 has no order, so a filter on it reads all {} in {}. A rewrite stores 64-bit timestamps.",
                       size_text(affected.bytes), counted(affected.chunks, "column chunk"))},
          subject.as_is};
}

Finding unbounded_finding(const Subject& subject, const Affected& affected) {
  const ChunkRef& place = affected.columns.front()->unbounded.first;
  const auto footer = subject.facts.groups->footer(subject.io, *place.file);
  return {affected.bytes,
          fmt::format("No usable min/max statistics on {}", affected.names()),
          {fmt::format("No filter can skip {} of {} by range, {} in all: {}.", count_text(affected.chunks),
                       counted(affected.all_chunks, "column chunk"), size_text(affected.bytes),
                       parquet::why_no_bounds(*footer, place.leaf, footer->chunk(place.row_group, place.leaf)))},
          subject.as_is};
}

/// A lookup that min/max narrows to one row group still reads all of that.
Finding unindexed_finding(const Subject& subject, const Affected& affected) {
  return {affected.bytes / affected.chunks * affected.columns.size(),
          fmt::format("No page index on {}", affected.names()),
          {fmt::format("{} of {}, of {} on average, have several pages and no index to skip them by.",
                       count_text(affected.chunks), counted(affected.all_chunks, "column chunk"),
                       size_text(affected.bytes / affected.chunks))},
          subject.as_is};
}

}  // namespace

void advise_on_statistics(const Subject& subject, Findings& findings) {
  const std::vector<const ColumnFacts*> columns = subject.columns_that_matter();
  const auto advise = [&](ChunkTally ColumnFacts::*trouble, Finding (*describe)(const Subject&, const Affected&)) {
    if (const Affected affected(columns, trouble); affected.chunks > 0) findings.push_back(describe(subject, affected));
  };
  advise(&ColumnFacts::int96, int96_finding);
  advise(&ColumnFacts::unbounded, unbounded_finding);
  advise(&ColumnFacts::unindexed, unindexed_finding);
}

namespace {

constexpr size_t kMostDifferences = 5;
constexpr size_t kMostTypesShown = 3;
constexpr size_t kLongestTypeShown = 60;

using FilesByType = std::map<std::string, uint64_t>;

/// Empty if all of the files have the column, with one type.
std::string difference(const FilesByType& types, uint64_t files) {
  std::string text;
  uint64_t having = 0;
  size_t seen = 0;
  for (const auto& [type, count] : types) {
    having += count;
    if (++seen > kMostTypesShown) continue;
    text += fmt::format("{}{} in {}", seen == 1 ? "" : ", ", one_line(type, kLongestTypeShown), counted(count, "file"));
  }
  if (seen > kMostTypesShown) text += ", and other types";
  if (having < files) return fmt::format("{}, missing from {}", text, count_text(files - having));
  return types.size() > 1 ? text : "";
}

}  // namespace

void advise_on_schemas(const Subject& subject, Findings& findings) {
  const SelectedGroups& groups = *subject.facts.groups;
  std::vector<size_t> files;
  files.reserve(subject.facts.files.size());
  for (const table::DataFile* file : subject.facts.files)
    files.push_back(static_cast<size_t>(file - groups.snapshot->files.data()));
  const auto merged = table::stored_schema(subject.io, *groups.snapshot, files);
  if (merged->groups.size() < 2) return;
  std::map<std::string_view, FilesByType> types;
  for (const table::MergedSchema::Group& group : merged->groups) {
    for (const Field& field : group.schema->fields) types[field.name][type_name(field.type)] += group.files.size();
  }

  // It is always worth knowing, and comes first if it makes a column unreadable.
  Finding finding{.gain = kLeastGain, .fix = subject.as_is};
  size_t differing = 0;
  for (const Field& field : merged->fields) {
    const std::string text = difference(types[field.name], files.size());
    if (text.empty()) continue;
    const bool clashes = find_unreadable(field.type) != nullptr;
    if (clashes) finding.gain = UINT64_MAX;
    if (++differing > kMostDifferences) continue;
    finding.lines.push_back(fmt::format("{}: {}.{}", shown_name(field.name), text,
                                        clashes ? " No type holds them all, so a rewrite cannot keep it." : ""));
  }
  if (differing == 0) return;
  finding.title = fmt::format("Schemas differ between files, in {}", counted(differing, "column"));
  finding.lines.emplace_back("Engines that take the schema from one file lose columns or fail. See schema.txt.");
  findings.push_back(std::move(finding));
}

}  // namespace parquetfs::views
