#include "views/meta/query/query_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/parquet/meta/statistics.h"
#include "core/scan/plan/plan.h"
#include "core/scan/plan/shard.h"
#include "core/scan/prune/by_snapshot.h"
#include "core/scan/scan.h"
#include "core/table/footer_cursor.h"
#include "core/table/plain/folder.h"
#include "core/table/schema/merged_schema.h"
#include "core/value/cast.h"

namespace parquetfs::views {
namespace {

/// Adds `count` row groups with the same bounds, which are of the survey's type.
void add_bounds(ColumnSurvey& survey, const Bounds& bounds, uint64_t count = 1) {
  survey.row_groups += count;
  for (size_t i = 0; i < survey.tests.size(); ++i) {
    if (survey.tests[i]->type() != survey.type) continue;
    const scan::Verdict verdict = survey.tests[i]->judge(bounds);
    if (verdict == scan::Verdict::kNoRows) survey.verdicts[i].no_rows += count;
    if (verdict == scan::Verdict::kAllRows) survey.verdicts[i].all_rows += count;
  }
  if (is_null(bounds.min) || !bounds.may_have_value) return;
  if (is_null(survey.min) || std::is_lt(compare(survey.type, bounds.min, survey.min))) survey.min = bounds.min;
  if (is_null(survey.max) || std::is_gt(compare(survey.type, bounds.max, survey.max))) survey.max = bounds.max;
}

void add_nulls(ColumnSurvey& survey, std::optional<uint64_t> nulls) {
  survey.nulls = survey.nulls && nulls ? std::optional(*survey.nulls + *nulls) : std::nullopt;
}

/// The row groups of a file that have rows and are the query's.
struct SurveyedGroups {
  SurveyedGroups(const parquet::Footer& file, const scan::FileShare& share) : footer(file) {
    for (const size_t number : share.row_groups(file)) {
      if (file.row_groups[number].rows > 0) numbers.push_back(number);
      rows += file.row_groups[number].rows;
    }
  }

  const parquet::Footer& footer;
  std::vector<size_t> numbers;
  uint64_t rows = 0;
};

/// A column with one value throughout the file.
void add_constant(ColumnSurvey& survey, const SurveyedGroups& groups, const Value& value) {
  add_bounds(survey, {value, value, is_null(value), !is_null(value), false}, groups.numbers.size());
  add_nulls(survey, is_null(value) ? groups.rows : 0);
}

/// Converts the minimum and maximum, or drops both.
void convert_bounds(Bounds& bounds, const Type& from, const Type& to) {
  if (is_null(bounds.min) || from == to) return;
  const std::optional<Value> min = cast_value(from, bounds.min, to);
  const std::optional<Value> max = cast_value(from, bounds.max, to);
  const bool converts = keeps_order(from, to) && min && max;
  bounds.min = converts ? *min : Value{};
  bounds.max = converts ? *max : Value{};
}

void add_chunk(ColumnSurvey& survey, const parquet::Footer& footer, size_t leaf, const parquet::Chunk& chunk) {
  Bounds bounds = parquet::chunk_bounds(footer, leaf, chunk);
  convert_bounds(bounds, footer.schema->leaves[leaf].type, survey.type);
  add_bounds(survey, bounds);
  add_nulls(survey, parquet::trusted_null_count(footer, leaf, chunk));
  if (is_null(bounds.min) && bounds.may_have_value && survey.unbounded++ == 0) {
    survey.why_unbounded = parquet::why_no_bounds(footer, leaf, chunk);
    if (survey.why_unbounded.empty()) survey.why_unbounded = "the file's type is ordered otherwise";
  }
  survey.is_truncated |= chunk.statistics.min_is_exact == false || chunk.statistics.max_is_exact == false;
  survey.all_dictionary += chunk.is_all_dictionary() ? 1 : 0;
  survey.with_bloom_filter += chunk.bloom_filter.offset != 0 ? 1 : 0;
  survey.with_page_index += chunk.column_index.size != 0 ? 1 : 0;
}

/// A field that the file lacks is its default only where its struct is not null, which no statistics tell.
void add_nested_default(ColumnSurvey& survey, const SurveyedGroups& groups) {
  if (survey.unbounded == 0) survey.why_unbounded = "the file lacks it, so it reads as its default";
  survey.unbounded += groups.numbers.size();
  add_bounds(survey, {}, groups.numbers.size());
  survey.nulls.reset();
}

void add_stored(ColumnSurvey& survey, const SurveyedGroups& groups, const scan::BoundColumn& bound) {
  const scan::ColumnRef& column = *survey.column;
  if (!bound.binding.is_missing() && survey.position == SIZE_MAX) survey.position = bound.binding.shape->first_leaf;
  if (column.origin == scan::ColumnRef::Origin::kStored && !is_flat_and_stored(column)) return survey.nulls.reset();
  const std::optional<uint32_t> leaf = bound.scalar_leaf();
  if (!leaf && !bound.rest.empty()) return add_nested_default(survey, groups);
  if (!leaf) return add_constant(survey, groups, bound.binding.missing_value());
  for (const size_t number : groups.numbers)
    add_chunk(survey, groups.footer, *leaf, groups.footer.chunk(number, *leaf));
}

void add_row_numbers(ColumnSurvey& survey, const SurveyedGroups& groups) {
  for (const size_t number : groups.numbers) {
    const parquet::RowGroup& group = groups.footer.row_groups[number];
    add_bounds(survey, {Int128{group.first_row}, Int128{group.first_row + group.rows - 1}, false});
  }
}

void add_file(ColumnSurvey& survey, const table::DataFile& file, const SurveyedGroups& groups,
              const scan::BoundColumn& bound) {
  switch (survey.column->origin) {
    case scan::ColumnRef::Origin::kFileName: return add_constant(survey, groups, file.name());
    case scan::ColumnRef::Origin::kRowNumber: return add_row_numbers(survey, groups);
    case scan::ColumnRef::Origin::kStored: return add_stored(survey, groups, bound);
    case scan::ColumnRef::Origin::kPartition: {
      const table::PartitionValue& value = file.partition()[survey.column->partition];
      return value.present ? add_constant(survey, groups, value.compared) : add_stored(survey, groups, bound);
    }
  }
}

std::vector<ColumnSurvey> distinct_columns(const table::Snapshot& snapshot, const scan::Query& query) {
  std::vector<ColumnSurvey> surveys;
  std::map<std::tuple<scan::ColumnRef::Origin, std::string_view, size_t, size_t>, size_t> places;
  const auto survey_of = [&](const scan::ColumnRef& column) -> ColumnSurvey& {
    const auto [place, is_new] =
        places.try_emplace({column.origin, column.label, column.occurrence, column.path.size()}, surveys.size());
    if (!is_new) return surveys[place->second];
    const bool is_partition = column.origin == scan::ColumnRef::Origin::kPartition;
    return surveys.emplace_back(
        ColumnSurvey{.column = &column,
                     .type = is_partition ? snapshot.partition_columns[column.partition].compare_as : column.type()});
  };
  for (const scan::ColumnRef& column : query.columns) survey_of(column);
  for (const scan::Filter& filter : query.filters) {
    for (const scan::Condition& condition : filter.any_of) {
      ColumnSurvey& survey = survey_of(condition.column);
      survey.tests.push_back(&condition.predicate);
      survey.verdicts.emplace_back();
    }
  }
  return surveys;
}

/// One for each share, and null where the table's own statistics rule the file out.
std::vector<const table::DataFile*> files_that_facts_leave(const IoContext& io, const table::Snapshot& snapshot,
                                                           std::span<const scan::FileShare> shares,
                                                           const scan::Query& query) {
  std::vector<const table::DataFile*> files(shares.size());
  for (size_t i = 0; i < files.size(); ++i) files[i] = &snapshot.files[shares[i].file];
  const std::vector<std::optional<size_t>> excluded =
      scan::filters_that_facts_exclude(io, snapshot, files, query.filters);
  for (size_t i = 0; i < files.size(); ++i) {
    if (excluded[i]) files[i] = nullptr;
  }
  return files;
}

/// Null for a file that `--ignore-corrupt-files` leaves out.
const parquet::Footer* footer_if_readable(const IoContext& io, table::FooterCursor& footers, size_t place) {
  try {
    return &footers.at(place);
  } catch (const Error& error) {
    if (!error.is_skippable() || !io.options().ignore_corrupt_files) throw;
    return nullptr;
  }
}

}  // namespace

bool is_flat_and_stored(const scan::ColumnRef& column) {
  const Type* type = &column.root.type;
  for (const scan::ColumnRef::Access& access : column.path) {
    if (type->kind != Kind::kStruct) return false;
    type = &type->children[access.child].type;
  }
  return column.origin == scan::ColumnRef::Origin::kStored && !type->is_nested() && type->kind != Kind::kUnreadable;
}

std::vector<ColumnSurvey> survey_columns(const IoContext& io, const table::Snapshot& snapshot,
                                         const scan::Query& query) {
  std::vector<ColumnSurvey> surveys = distinct_columns(snapshot, query);
  scan::Query surveyed;
  for (const ColumnSurvey& survey : surveys) surveyed.columns.push_back(*survey.column);
  scan::QueryBinder binder(snapshot, surveyed);
  const std::vector<scan::FileShare> shares = scan::deal_files(snapshot, query);
  const std::vector<const table::DataFile*> files = files_that_facts_leave(io, snapshot, shares, query);
  table::FooterCursor footers(io, *snapshot.store, files.size(), [&](size_t place) { return files[place]; });
  for (size_t place = 0; place < shares.size(); ++place) {
    if (files[place] == nullptr) continue;
    const table::DataFile& file = *files[place];
    const parquet::Footer* footer = footer_if_readable(io, footers, place);
    if (!footer) continue;
    const SurveyedGroups groups(*footer, shares[place]);
    if (groups.rows == 0) continue;
    const std::shared_ptr<const scan::BoundQuery> bound = binder.bind(file, *footer);
    try {
      for (size_t i = 0; i < surveys.size(); ++i) add_file(surveys[i], file, groups, bound->columns[i]);
    } catch (Error& error) {
      error.in_file(file.path());
      throw;
    }
  }
  return surveys;
}

namespace {

bool is_known_per_file(const scan::Condition& condition) {
  const scan::ColumnRef::Origin origin = condition.column.origin;
  return origin == scan::ColumnRef::Origin::kPartition || origin == scan::ColumnRef::Origin::kFileName;
}

/// Empty if metadata can judge the filter.
std::string why_row_by_row(const scan::Filter& filter, bool skipping) {
  if (!skipping) return "--no-skipping is set";
  for (const scan::Condition& condition : filter.any_of) {
    const scan::ColumnRef& column = condition.column;
    if (column.is_member()) return fmt::format("{} is not shredded, or its statistics rule out nothing", column.label);
    if (column.origin == scan::ColumnRef::Origin::kStored && !is_flat_and_stored(column)) {
      return fmt::format("{} is nested or in a map, where statistics do not speak of rows", column.label);
    }
  }
  return {};
}

/// A condition, with what the footers say of its column.
struct Evidence {
  const scan::Predicate& test;
  const ColumnSurvey& survey;
  ColumnSurvey::Verdicts verdicts;

  bool tests_for_null() const { return test.op() == scan::Operator::kNull || test.op() == scan::Operator::kNotNull; }
};

Evidence evidence_for(const scan::Condition& condition, const std::vector<ColumnSurvey>& surveys) {
  const scan::Predicate* test = &condition.predicate;
  const ColumnSurvey& survey = *std::ranges::find_if(
      surveys, [&](const ColumnSurvey& candidate) { return std::ranges::count(candidate.tests, test) > 0; });
  return {*test, survey,
          survey.verdicts[static_cast<size_t>(std::ranges::find(survey.tests, test) - survey.tests.begin())]};
}

std::string why_statistics_failed(const Evidence& evidence, bool has_alternatives) {
  const ColumnSurvey& survey = evidence.survey;
  const std::string& name = survey.column->label;
  if (evidence.verdicts.all_rows == survey.row_groups) return fmt::format("every row passes the test of {}", name);
  if (evidence.verdicts.no_rows > 0) {
    return fmt::format(
        "the row groups that {} rules out {}", name,
        has_alternatives ? "may match another condition, or were skipped already" : "were skipped already");
  }
  if (evidence.tests_for_null()) {
    return survey.nulls ? fmt::format("the null counts of {} allow a match in every row group", name)
                        : fmt::format("{} lacks null counts that can be trusted", name);
  }
  if (!evidence.test.uses_min_max()) return fmt::format("no min/max can rule out this test of {}", name);
  if (survey.unbounded > 0) {
    return fmt::format("{} has no min/max in {} of {} row groups: {}", name, survey.unbounded, survey.row_groups,
                       survey.why_unbounded);
  }
  if (survey.row_groups == 1) return fmt::format("there is one row group, and its range of {} allows a match", name);
  return fmt::format("the range of {0} allows a match in every row group; sort or partition by {0}", name);
}

/// What the finer kinds of metadata lack; empty if the column has them all.
std::string missing_metadata(const Evidence& evidence) {
  const ColumnSurvey& survey = evidence.survey;
  if (survey.column->origin != scan::ColumnRef::Origin::kStored || evidence.verdicts.all_rows == survey.row_groups)
    return {};
  std::string missing;
  const auto add = [&](std::string_view what) { missing += fmt::format("{}{}", missing.empty() ? "" : ", ", what); };
  if (survey.all_dictionary == 0 && !evidence.tests_for_null()) add("no dictionary of all its values");
  const bool bloom_could_help = survey.all_dictionary < survey.row_groups && evidence.test.only_values();
  if (survey.with_bloom_filter == 0 && bloom_could_help) add("no Bloom filter");
  if (survey.with_page_index == 0) add("no page index");
  return missing.empty() ? missing : fmt::format("{} has {}", survey.column->label, missing);
}

void add_reasons(FilterReport& report, const scan::Filter& filter, const std::vector<ColumnSurvey>& surveys) {
  const auto add = [&](std::string reason) {
    if (!reason.empty() && std::ranges::count(report.reasons, reason) == 0) report.reasons.push_back(std::move(reason));
  };
  for (const scan::Condition& condition : filter.any_of) {
    const Evidence evidence = evidence_for(condition, surveys);
    if (evidence.survey.row_groups == 0) return add("no row group was left to test");
    add(why_statistics_failed(evidence, filter.any_of.size() > 1));
    if (report.skipped_nothing()) add(missing_metadata(evidence));
  }
}

/// Whether the footer's statistics ruled out nothing, and finer metadata did not make up for it.
bool skipped_little(const scan::FilterCounters& filter, const scan::ScanCounters& scan) {
  return filter.skipped.min_max + filter.skipped.null_count == 0 &&
         filter.skipped.total() <= scan.row_groups_total / 2 &&
         filter.rows_skipped_by_page_index <= scan.rows_total / 2;
}

FilterReport report_filter(const scan::Filter& filter, const scan::FilterCounters& counters, const QueryReport& whole,
                           bool skipping) {
  FilterReport report{.text = filter.text, .counters = counters};
  const auto is_on_member = [](const scan::Condition& condition) { return condition.column.is_member(); };
  if (!report.skipped_nothing() && std::ranges::any_of(filter.any_of, is_on_member)) {
    report.stage = FilterReport::Stage::kPushed;
  } else if (std::string why = why_row_by_row(filter, skipping); !why.empty()) {
    report.reasons.push_back(std::move(why));
  } else if (std::ranges::all_of(filter.any_of, is_known_per_file)) {
    report.stage = FilterReport::Stage::kPartition;
  } else {
    report.stage = FilterReport::Stage::kPushed;
    if (skipped_little(counters, whole.counters)) add_reasons(report, filter, whole.columns);
  }
  return report;
}

std::vector<std::string> read_schema_of(const std::vector<ColumnSurvey>& surveys) {
  std::vector<const ColumnSurvey*> stored;
  for (const ColumnSurvey& survey : surveys) {
    if (survey.column->origin == scan::ColumnRef::Origin::kStored) stored.push_back(&survey);
  }
  std::ranges::sort(stored, {}, [](const ColumnSurvey* survey) { return std::pair(survey->position, survey); });
  std::vector<std::string> names(stored.size());
  std::ranges::transform(stored, names.begin(), [](const ColumnSurvey* survey) { return survey->column->label; });
  return names;
}

}  // namespace

QueryReport report_on(const IoContext& io, const Selection& selection, std::span<const std::string> columns) {
  ReadTally tally;
  const IoContext counting = io.counting_in(&tally);
  // What it took to know the table: the magic numbers of its files, and the footers of those that people named.
  if (selection.snapshot->is_hand_named) table::merged_schema(counting, *selection.snapshot);
  const TableQuery bound = selection.bind(counting, columns);
  const std::shared_ptr<const table::Snapshot>& snapshot = bound.snapshot;
  for (const table::DataFile& file : snapshot->files) {
    if (const uint64_t bytes = table::bytes_to_recognise(file.info()); bytes > 0) tally.add(bytes);
  }
  QueryReport report{.query = std::make_unique<const scan::Query>(bound.query)};
  const scan::Query& query = *report.query;
  PipelineReport run = analyze_pipeline(counting, bound);
  report.counters = std::move(run.scan);
  report.steps = std::move(run.steps);
  report.columns = survey_columns(io, *snapshot, query);
  for (size_t i = 0; i < query.filters.size(); ++i) {
    report.filters.push_back(
        report_filter(query.filters[i], report.counters.filters[i], report, io.options().skipping));
  }
  report.read_schema = read_schema_of(report.columns);
  return report;
}

}  // namespace parquetfs::views
