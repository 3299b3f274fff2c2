#include <fmt/core.h>

#include "core/value/print/json_writer.h"
#include "core/value/print/print.h"
#include "views/meta/query/query_report.h"
#include "views/meta/report/plain_text.h"
#include "views/meta/reports.h"

namespace parquetfs::views {
namespace {

/// By FilterReport::Stage.
constexpr std::string_view kStageKeys[] = {"partition", "pushed", "row"};

void write_strings(JsonWriter& json, const std::vector<std::string>& strings) {
  json.array([&] {
    for (const std::string& text : strings) json.string(text);
  });
}

void write_filter_texts(JsonWriter& json, const QueryReport& report, FilterReport::Stage stage) {
  json.array([&] {
    for (const FilterReport& filter : report.filters) {
      if (filter.stage == stage) json.string(filter.text);
    }
  });
}

void write_skipped(JsonWriter& json, const scan::SkippedRowGroups& skipped) {
  json.object([&] {
    json.key("min_max").number(skipped.min_max);
    json.key("null_count").number(skipped.null_count);
    json.key("dictionary").number(skipped.dictionary);
    json.key("bloom").number(skipped.bloom);
    json.key("page_index").number(skipped.page_index);
  });
}

void write_funnel(JsonWriter& json, const scan::ScanCounters& counters, bool is_shard) {
  json.key("files").object([&] {
    json.key("total").number(counters.files_total);
    json.key("read").number(counters.files_read);
    json.key("skipped").object([&] {
      json.key("partition").number(counters.files_skipped_by_partition);
      if (is_shard) json.key("shard").number(counters.files_of_other_shards);
      json.key("table_stats").number(counters.files_skipped_by_table_stats);
    });
  });
  json.key("row_groups").object([&] {
    json.key("total").number(counters.row_groups_total);
    json.key("read").number(counters.row_groups_read);
    write_skipped(json.key("skipped"), counters.row_groups_skipped);
  });
  json.key("pages").object([&] {
    json.key("total").number(counters.pages_total);
    json.key("read").number(counters.pages_read);
  });
}

void write_filter(JsonWriter& json, const FilterReport& filter) {
  json.object([&] {
    json.key("filter").string(filter.text);
    json.key("stage").string(kStageKeys[static_cast<size_t>(filter.stage)]);
    json.key("files_skipped").number(filter.counters.files_skipped);
    write_skipped(json.key("row_groups_skipped"), filter.counters.skipped);
    json.key("rows_skipped_by_page_index").number(filter.counters.rows_skipped_by_page_index);
    write_strings(json.key("reasons"), filter.reasons);
  });
}

void write_step(JsonWriter& json, const PipelineReport::StepReport& step) {
  json.object([&] {
    json.key("step").string(step.text);
    json.key("rows_in").number(step.rows_in);
    json.key("rows_out").number(step.rows_out);
    json.key("spilled_bytes").number(step.spilled_bytes);
    if (!step.remark.empty()) json.key("remark").string(step.remark);
  });
}

/// What is not known is null: bounds that leave out a row group are not the column's.
void write_column(JsonWriter& json, const ColumnSurvey& survey) {
  json.object([&] {
    json.key("name").string(survey.column->label);
    json.key("type").string(type_name(survey.type));
    json.key("nulls").scalar(Type::integer(64, false), survey.nulls ? Value(Int128{*survey.nulls}) : Value{});
    json.key("min").scalar(survey.type, survey.unbounded == 0 ? survey.min : Value{});
    json.key("max").scalar(survey.type, survey.unbounded == 0 ? survey.max : Value{});
    if (survey.unbounded > 0) json.key("why_no_bounds").string(survey.why_unbounded);
  });
}

}  // namespace

std::string explain_json(const IoContext& io, const Selection& selection, std::span<const std::string> columns) {
  const QueryReport report = report_on(io, selection, columns);
  const scan::Query& query = *report.query;
  const scan::ScanCounters& counters = report.counters;
  JsonWriter json;
  json.object([&] {
    json.key("rows").number(report.steps.empty() ? counters.rows : report.steps.back().rows_out);
    json.key("rows_decoded").number(counters.rows_decoded);
    json.key("rows_total").number(counters.rows_total);
    json.key("rows_deleted").number(counters.rows_deleted);
    json.key("bytes_read").number(counters.bytes_read);
    json.key("bytes_read_for_deletes").number(counters.bytes_read_for_deletes);
    json.key("bytes_total").number(counters.bytes_total);
    json.key("requests").number(counters.requests);
    write_filter_texts(json.key("partition_filters"), report, FilterReport::Stage::kPartition);
    write_filter_texts(json.key("pushed_filters"), report, FilterReport::Stage::kPushed);
    write_filter_texts(json.key("row_filters"), report, FilterReport::Stage::kRow);
    write_strings(json.key("read_schema"), report.read_schema);
    write_funnel(json, counters, query.shard.has_value());
    json.key("filters").array([&] {
      for (const FilterReport& filter : report.filters) write_filter(json, filter);
    });
    json.key("columns").array([&] {
      for (const ColumnSurvey& survey : report.columns) write_column(json, survey);
    });
    if (!selection.notes.empty()) write_strings(json.key("notes"), selection.notes);
    if (report.steps.empty()) return;
    json.key("steps").array([&] {
      for (const PipelineReport::StepReport& step : report.steps) write_step(json, step);
    });
  });
  return std::move(json).finish();
}

namespace {

// These limits keep the report to about one screen; the JSON form has everything.
constexpr size_t kColumnsShown = 24;
constexpr size_t kCellCharacters = 32;
constexpr size_t kLineCharacters = 400;

std::string column_remark(const ColumnSurvey& survey) {
  const scan::ColumnRef& column = *survey.column;
  if (column.origin == scan::ColumnRef::Origin::kPartition) return "partition column";
  if (column.origin == scan::ColumnRef::Origin::kStored && !is_flat_and_stored(column)) return "nested";
  if (survey.unbounded == 0) return survey.is_truncated ? "bounds are truncated" : "";
  if (survey.unbounded == survey.row_groups) return survey.why_unbounded;
  return fmt::format("leaves out {} of {} row groups: {}", count_text(survey.unbounded), count_text(survey.row_groups),
                     survey.why_unbounded);
}

std::string bound_cell(const Type& type, const Value& bound) {
  if (is_null(bound)) return "-";
  const std::string text = value_text(type, bound);
  return text.empty() ? "\"\"" : one_line(text, kCellCharacters);
}

std::string columns_section(const std::vector<ColumnSurvey>& surveys) {
  std::vector<std::vector<std::string>> rows = {{"name", "type", "nulls", "min", "max"}};
  for (const ColumnSurvey& survey : surveys) {
    if (rows.size() > kColumnsShown && survey.tests.empty()) continue;
    rows.push_back({one_line(survey.column->label, kCellCharacters),
                    one_line(type_name(survey.type), 2 * kCellCharacters),
                    survey.nulls ? count_text(*survey.nulls) : "-", bound_cell(survey.type, survey.min),
                    bound_cell(survey.type, survey.max), column_remark(survey)});
  }
  const size_t hidden = surveys.size() + 1 - rows.size();
  return "Columns, from the footers of the files read\n" + aligned_rows(rows) +
         (hidden == 0 ? "" : fmt::format("  and {} more; the .meta.json has them all\n", count_text(hidden)));
}

std::string pushed_outcome(const FilterReport& filter, const scan::ScanCounters& scan) {
  const scan::SkippedRowGroups& skipped = filter.counters.skipped;
  std::string text = fmt::format("{}min/max skipped {} of {} row groups",
                                 filter.skipped_nothing() ? "pushed, but skipped nothing: " : "",
                                 count_text(skipped.min_max), count_text(scan.row_groups_total));
  const auto add = [&](std::string_view level, uint64_t count, std::string_view unit = "") {
    if (count > 0) text += fmt::format(", {} {}{}", level, count_text(count), unit);
  };
  add("null count", skipped.null_count);
  add("dictionary", skipped.dictionary);
  add("Bloom filter", skipped.bloom);
  add("page index", skipped.page_index);
  add("page index", filter.counters.rows_skipped_by_page_index, " rows");
  add("and", filter.counters.files_skipped, " whole files");
  return text;
}

std::string filters_section(const QueryReport& report, FilterReport::Stage stage, std::string_view title) {
  std::string text;
  for (const FilterReport& filter : report.filters) {
    if (filter.stage != stage) continue;
    text += fmt::format("  {}\n", one_line(filter.text, kLineCharacters));
    if (stage == FilterReport::Stage::kPartition) {
      text += fmt::format("      skipped {} of {} files\n", count_text(filter.counters.files_skipped),
                          count_text(report.counters.files_total));
    } else if (stage == FilterReport::Stage::kPushed) {
      text += fmt::format("      {}\n", pushed_outcome(filter, report.counters));
    }
    for (const std::string& reason : filter.reasons) text += fmt::format("      why: {}\n", one_line(reason));
  }
  return fmt::format("{}:{}{}", title, text.empty() ? " none\n" : "\n", text);
}

std::string read_schema_line(const std::vector<std::string>& names) {
  std::string joined;
  for (const std::string& name : names) joined += (joined.empty() ? "" : ", ") + name;
  return fmt::format("Read schema: {}\n", names.empty() ? "no stored column" : one_line(joined, kLineCharacters));
}

std::string funnel_section(const scan::ScanCounters& scan, std::optional<scan::Shard> shard) {
  const auto of = [](uint64_t part, uint64_t whole) { return count_text(part) + " of " + count_text(whole); };
  const scan::SkippedRowGroups& skipped = scan.row_groups_skipped;
  std::string files =
      fmt::format("skipped by partition {}, table statistics {}", count_text(scan.files_skipped_by_partition),
                  count_text(scan.files_skipped_by_table_stats));
  if (shard) files += fmt::format(", in other shards {}", count_text(scan.files_of_other_shards));
  const std::string row_groups =
      fmt::format("skipped by min/max {}, null count {}, dictionary {}, Bloom filter {}, page index {}",
                  count_text(skipped.min_max), count_text(skipped.null_count), count_text(skipped.dictionary),
                  count_text(skipped.bloom), count_text(skipped.page_index));
  const std::string bytes = fmt::format("{} of the table, in {} requests",
                                        share_text(scan.bytes_read, scan.bytes_total), count_text(scan.requests));
  std::vector<std::vector<std::string>> rows = {
      {"files", of(scan.files_read, scan.files_total), files},
      {"row groups", of(scan.row_groups_read, scan.row_groups_total), row_groups},
      {"pages", of(scan.pages_read, scan.pages_total), "in those row groups"},
      {"rows decoded", of(scan.rows_decoded, scan.rows_total), "in those files"},
  };
  if (scan.rows_deleted + scan.bytes_read_for_deletes > 0) {
    rows.push_back({"rows deleted", count_text(scan.rows_deleted),
                    fmt::format("in those row groups; finding them read {}", size_text(scan.bytes_read_for_deletes))});
  }
  rows.push_back({"rows returned", count_text(scan.rows)});
  rows.push_back({"bytes", size_text(scan.bytes_read) + " of " + size_text(scan.bytes_total), bytes});
  const std::string part = shard ? fmt::format(", of shard {} of {}", shard->number, shard->count) : "";
  return fmt::format("What the scan read{}\n{}", part, aligned_rows(rows));
}

std::string steps_section(std::span<const PipelineReport::StepReport> steps) {
  if (steps.empty()) return {};
  std::vector<std::vector<std::string>> rows = {{"step", "rows in", "rows out", "spilled"}};
  for (const PipelineReport::StepReport& step : steps) {
    rows.push_back({one_line(step.text, 2 * kCellCharacters), count_text(step.rows_in), count_text(step.rows_out),
                    step.spilled_bytes == 0 ? "nothing" : size_text(step.spilled_bytes), step.remark});
  }
  return "\nSteps after the scan\n" + aligned_rows(rows);
}

}  // namespace

std::string explain_text(const IoContext& io, const Selection& selection, std::span<const std::string> columns) {
  const QueryReport report = report_on(io, selection, columns);
  const scan::Query& query = *report.query;
  return notes_text(selection.notes) + columns_section(report.columns) + "\n" +
         filters_section(report, FilterReport::Stage::kPartition, "Partition filters") +
         filters_section(report, FilterReport::Stage::kPushed, "Pushed filters") +
         filters_section(report, FilterReport::Stage::kRow, "Row-by-row filters") +
         read_schema_line(report.read_schema) + "\n" + funnel_section(report.counters, query.shard) +
         steps_section(report.steps);
}

}  // namespace parquetfs::views
