#include <algorithm>

#include "core/scan/scan.h"
#include "core/value/print/print.h"
#include "views/meta/report/plain_text.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/tree/table_files.h"

namespace parquetfs::views {
namespace {

constexpr size_t kColumnsTried = 16;
constexpr uint64_t kRowsTried = 64;
constexpr size_t kLongestExample = 48;

constexpr std::string_view kIntroduction =
    "This folder is a table. A file's name picks columns and a format; each folder name before it narrows the rows.\n"
    "Names exist as soon as you use them, whether or not they are listed.\n";

constexpr std::string_view kReference = R"(
Formats     .csv  .tsv  .jsonl  .json  .txt (no header, one line a row)  .table (to look at)  .md
            .parquet  .arrow (both keep the types)
Columns     a,b  struct.field  map.key  variant.field  json_text.field  @all  @3 (the third)  @file  @row
Functions   COLUMN~FUNCTION: year quarter month week day hour minute second weekday  tz~Europe%2FDublin
            bin~100  lower upper length  cast~bigint  as~NAME
Aggregates  @count, or COLUMN~AGGREGATE: count nulls distinct sum mean min max median p95 stddev first last
Filters     COLUMN=VALUE, or COLUMN~OPERATOR~VALUE; join filters with / for "and", with ~or~ for "or"
            Beside ~or~, write ~eq~: DuckDB takes a folder with = in its name for a partition
Operators   eq ne lt le gt ge  between~A,B  in~A,B  notin~A,B  null notnull  has
            prefix suffix contains ieq glob regex  notprefix notsuffix notcontains notieq notglob notregex
            inlist~NAME  notinlist~NAME (NAME from --with)
Steps       @by~a,b  @sort~a,b~desc  @unique~a,b  @unique  @explode~list  @drop~a,b  @join~NAME~key
            @head~N  @tail~N  @sample~N  @null~TEXT; each makes a table of the one before it
Shares      @shard~K~N is the Kth of N shares of about equal bytes
Escapes     %XX is a byte: write %25 for %, %2F for /, %7E for ~, and %2C for a comma in a list
)";

/// A column to show off, with a value from its first rows if one is short enough.
struct ColumnSample {
  std::string name;
  Kind kind = Kind::kNull;
  std::string value;
};

std::vector<ColumnSample> pick_columns(const IoContext& io, const Selection& selection) {
  const std::vector<Field> fields = selection.fields(io);
  const Columns columns(fields, {});
  const std::vector<std::string> names = columns.typed_names();
  const std::vector<scan::ColumnRef> all = columns.all();
  std::vector<ColumnSample> samples;
  for (size_t i = 0; i < all.size() && samples.size() < kColumnsTried; ++i) {
    if (find_unreadable(all[i].type()) != nullptr) continue;
    samples.push_back({names[i].size() > kLongestExample ? fmt::format("@{}", i + 1) : names[i], all[i].type().kind});
  }
  return samples;
}

std::string short_value(const Column& column) {
  if (column.type->is_nested() || column.type->kind == Kind::kGeometry) return {};
  for (size_t row = 0; row < column.size; ++row) {
    if (column.is_null(row)) continue;
    std::string text = escape(value_text(*column.type, value_at(column, row)));
    if (!text.empty() && text.size() <= kLongestExample && text != "NaN") return text;
  }
  return {};
}

void find_values(const IoContext& io, Selection selection, std::vector<ColumnSample>& samples) {
  std::vector<std::string> names;
  names.reserve(samples.size());
  for (const ColumnSample& sample : samples) names.push_back(sample.name);
  if (!selection.steps.later.empty()) return;  // Its first row may take all of the table.
  selection.steps.limit = {scan::Limit::Take::kHead, kRowsTried};
  TableQuery bound = selection.bind(io, names);
  const scan::Scan scan(io, std::move(bound.snapshot), std::move(bound.query));
  for (size_t segment = 0; segment < scan.segment_count(); ++segment) {
    const auto batches = scan.open(segment, io);
    if (const Batch* batch = batches->next()) {
      for (size_t i = 0; i < samples.size(); ++i) samples[i].value = short_value(batch->columns[i]);
      return;
    }
  }
}

/// The path as one word of a shell command, which no program takes for an option.
std::string path_argument(std::string_view path) {
  return shell_word(fmt::format("{}{}", path.starts_with('-') ? "./" : "", path), "~");
}

std::string example(std::string_view path, std::string_view meaning) {
  return fmt::format("  cat {:<56}  # {}\n", path_argument(path), meaning);
}

/// The first column with a value, by preference one of these kinds.
const ColumnSample* with_value(const std::vector<ColumnSample>& samples, std::initializer_list<Kind> kinds) {
  const ColumnSample* any = nullptr;
  for (const ColumnSample& sample : samples) {
    if (sample.value.empty()) continue;
    if (std::ranges::count(kinds, sample.kind) > 0) return &sample;
    if (any == nullptr) any = &sample;
  }
  return any;
}

std::string filter_examples(const std::vector<ColumnSample>& samples, const std::string& columns) {
  std::string text = "\nPick rows\n";
  text += example(fmt::format("@head~10/{}.csv", columns), "the first ten; also @tail and @sample");
  const ColumnSample* label = with_value(samples, {Kind::kString});
  const ColumnSample* number = with_value(samples, {Kind::kFloat, Kind::kDecimal, Kind::kInt});
  if (label == nullptr || number == nullptr) return text;
  const std::string equal = fmt::format("{}={}", label->name, label->value);
  const std::string at_least = fmt::format("{}~ge~{}", number->name, number->value);
  text += example(fmt::format("{}/{}.csv", equal, columns), "equal");
  text += example(fmt::format("{}/{}.txt", at_least, number->name), "at least");
  text += example(fmt::format("{}/{}~notnull/{}.tsv", equal, number->name, columns), "both");
  // DuckDB would take the folder for a partition if its name held `=`.
  text += example(fmt::format("{}~eq~{}~or~{}/{}.jsonl", label->name, label->value, at_least, columns), "either");
  text += example(fmt::format("{}/.meta/count", equal), "how many rows match");
  text += example(fmt::format("{}/{}.meta", equal, columns), "what that query reads and skips");
  return text;
}

const ColumnSample* of_kind(const std::vector<ColumnSample>& samples, std::initializer_list<Kind> kinds) {
  for (const Kind kind : kinds) {
    const auto found = std::ranges::find(samples, kind, &ColumnSample::kind);
    if (found != samples.end()) return &*found;
  }
  return nullptr;
}

std::string question_examples(const std::vector<ColumnSample>& samples, const std::string& columns) {
  const ColumnSample* label = of_kind(samples, {Kind::kString, Kind::kBool, Kind::kDate, Kind::kInt});
  const ColumnSample* number = of_kind(samples, {Kind::kDecimal, Kind::kFloat, Kind::kInt});
  const ColumnSample* time = of_kind(samples, {Kind::kTimestamp, Kind::kDate});
  const ColumnSample* list = of_kind(samples, {Kind::kList, Kind::kMap});
  std::string text = "\nAsk a question\n";
  text += example(fmt::format("@head~20/{}.table", columns), "a first look");
  if (label != nullptr) {
    text += example(fmt::format("{},@count.csv", label->name), "rows for each value");
    text += example(fmt::format("@unique~{}/{}.csv", label->name, columns), "the first row for each value");
  }
  if (label != nullptr && number != nullptr)
    text += example(fmt::format("{},{}~sum.csv", label->name, number->name), "totals");
  if (number != nullptr)
    text += example(fmt::format("@sort~{}~desc/@head~10/{}.csv", number->name, columns), "the ten largest");
  if (time != nullptr) text += example(fmt::format("{}~month,@count.csv", time->name), "by the month");
  if (list != nullptr) text += example(fmt::format("@explode~{0}/{0}.jsonl", list->name), "a row for each element");
  return text;
}

std::string read_examples(const IoContext& io, const Selection& selection, const std::vector<ColumnSample>& samples) {
  std::string columns = samples.front().name;
  if (samples.size() > 1) columns += "," + samples[1].name;
  std::string text = "\nPick columns\n";
  if (selection.check(io, {{std::string(kAllColumns)}})) text += example("@all.csv", "every column");
  text += example(samples.front().name + ".txt", "one value a line");
  text += example(columns + ".jsonl", "one object a line");
  text += example(fmt::format("@excel/{}.csv", columns), "for a spreadsheet");
  // The values are those of the table's first rows, which a limit or a shard may leave out.
  if (selection.steps.is_filtering() && !selection.steps.shard) text += filter_examples(samples, columns);
  if (selection.steps.later.empty()) text += question_examples(samples, columns);
  return text;
}

}  // namespace

std::string help_text(const IoContext& io, const Selection& selection) {
  std::string text(kIntroduction);
  std::vector<ColumnSample> samples = pick_columns(io, selection);
  try {
    if (!samples.empty()) find_values(io, selection, samples);
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
    text += fmt::format("\nSome of it cannot be read: {}\n", one_line(error.what()));
  }
  if (!samples.empty()) text += read_examples(io, selection, samples);
  text += "\nLook inside\n";
  text += example(".meta/schema.txt", "columns and types");
  text += example(".meta/count", "the number of rows");
  text += example(".meta/profile.table", "each column's range, nulls and commonest value");
  if (selection.snapshot->log)
    text += example(".meta/history.csv", "versions, for a first step @version~V, @asof~TIME or @back~N");
  text += example(".meta/errors.log", "why a name or a read failed; or run `parquetfs why`");
  return text.append(kReference);
}

}  // namespace parquetfs::views
