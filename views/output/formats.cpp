#include "views/output/formats.h"

#include <array>
#include <atomic>

#include "core/base/log.h"
#include "views/meta/reports.h"
#include "views/output/storable.h"
#include "views/output/written_fields.h"
#include "views/path/names.h"
#include "views/path/slips.h"
#include "views/stream/kept_results.h"

namespace parquetfs::views {
namespace {

template <TextFormat kUsual, TextFormat kForExcel = kUsual>
std::shared_ptr<const Producer> as_text(const IoContext& /*io*/, FormatInput input) {
  return text_view(std::move(input.rows), input.for_excel ? kForExcel : kUsual, std::move(input.null_text));
}

/// The first suffix that fits a name counts.
constexpr auto kFormats = std::to_array<Format>({
    {.suffix = ".csv", .make = as_text<TextFormat::kCsv, TextFormat::kExcelCsv>, .is_quick = true},
    {.suffix = ".tsv", .make = as_text<TextFormat::kTsv>, .is_quick = true},
    {.suffix = ".txt", .make = as_text<TextFormat::kTxt>, .may_be_empty = true, .is_quick = true},
    {.suffix = ".jsonl",
     .make = as_text<TextFormat::kJsonl>,
     .output = Output::kTypedText,
     .may_be_empty = true,
     .is_quick = true},
    {.suffix = ".parquet", .make = parquet_view, .output = Output::kParquet},
    {.suffix = ".arrow", .make = arrow_view, .output = Output::kParquet},
    {.suffix = ".table", .make = table_view, .output = Output::kTypedText},
    {.suffix = ".md", .make = markdown_view, .output = Output::kTypedText},
    {.suffix = ".meta", .explain = explain_text},
    {.suffix = ".meta.json", .explain = explain_json},
    {.suffix = ".json", .make = json_view, .output = Output::kTypedText},
});

/// Tells the views of one run apart in its caches.
struct ViewNumbers {
  std::atomic<uint64_t> next = 0;
};

std::string new_cache_key(const IoContext& io) { return std::to_string(io.runtime().shared<ViewNumbers>().next++); }

}  // namespace

std::vector<std::string> view_suffixes() {
  std::vector<std::string> suffixes(kFormats.size());
  std::ranges::transform(kFormats, suffixes.begin(), &Format::suffix);
  return suffixes;
}

ViewName parse_view_name(std::string_view name) {
  std::string known;
  for (const Format& format : kFormats) {
    if (!name.ends_with(format.suffix)) {
      known.append(" ").append(format.suffix);
      continue;
    }
    const std::vector<std::string_view> columns = split(name.substr(0, name.size() - format.suffix.size()), ",");
    if (std::ranges::count(columns, "") > 0) not_found("a column's name is missing in '{}'", name);
    return {{columns.begin(), columns.end()}, &format};
  }
  if (const std::string hint = slip_hint(name); !hint.empty()) not_found("unknown name '{}'{}", name, hint);
  not_found("unknown name '{}': it is not a file, a folder or a step, and a view ends in one of{}", name, known);
}

Output ViewName::output(const Steps& steps) const {
  return format->output == Output::kText && steps.excel ? Output::kTypedText : format->output;
}

ProducerFactory ViewName::factory(const Selection& selection, const std::string& key) const {
  const bool has_pipeline = selection.has_pipeline(columns);
  if (format->explain != nullptr) {
    // What spills may differ from one run to the next, and a file's bytes must not.
    return [*this, selection, has_pipeline](const IoContext& reader) {
      return (has_pipeline ? unrepeatable_text_producer : text_producer)(format->explain(reader, selection, columns));
    };
  }
  const ProducerFactory make = [*this, selection, key](const IoContext& reader) {
    TableQuery bound = selection.bind(reader, columns, output(selection.steps));
    FormatInput input{.for_excel = selection.steps.excel, .null_text = selection.steps.null_text, .cache_key = key};
    if (format->output == Output::kParquet) {
      const auto rows = std::make_shared<WrittenRows>(reader, std::move(bound), KeepLayout::kNo);
      for (const std::string& loss : rows->metadata().losses) log(LogLevel::kWarning, loss);
      input.rows = rows;
      input.keys = rows->metadata().keys;
    } else {
      input.rows = run_pipeline(reader, std::move(bound));
    }
    return format->make(reader, std::move(input));
  };
  return has_pipeline ? keeping_result(make) : make;
}

std::optional<ReportName> parse_report_name(std::string_view name, const Steps& steps) {
  for (const Format& format : kFormats) {
    if (format.make != nullptr && name.ends_with(format.suffix)) {
      return ReportName{name.substr(0, name.size() - format.suffix.size()), &format, steps.null_text};
    }
  }
  return std::nullopt;
}

ProducerFactory ReportName::factory(std::function<exec::RowsPtr(const IoContext&)> report) const {
  return [&its = *format, null = null_text, report = std::move(report)](const IoContext& io) {
    const exec::RowsPtr rows = report(io);
    return its.make(io, {.rows = its.output == Output::kParquet ? storable(rows) : rows,
                         .null_text = null,
                         .cache_key = new_cache_key(io)});
  };
}

}  // namespace parquetfs::views
