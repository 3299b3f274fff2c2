#include "core/import/csv/layout.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/csv/cells.h"
#include "core/import/csv/records.h"
#include "core/import/text_source.h"
#include "core/import/types/reading.h"
#include "core/import/types/type_guess.h"
#include "core/table/plain/partitions.h"
#include "core/value/parse/text_cursor.h"

namespace parquetfs::import {
namespace {

// Finds the delimiter and the header. The plain reading takes the first line for the header, and the delimiter that
// makes the rows as wide as that. Only `#` lines and a title, which has to show that it is one, are passed over.

/// One way to read the first lines of a file.
struct CsvTable {
  Excerpt excerpt;  ///< Starts after any comments.
  Dialect dialect;
  CsvRecords records;
  size_t header = 0;  ///< Or without one the first row. Is records.size() if there is no row.
  double fit = 0;     ///< The share of the rows that are as wide as that.

  std::optional<char> other_delimiter;  ///< One that fits as well.
  std::optional<size_t> title_lines;    ///< If the header may be a title instead, how many lines that would take.

  Record names() const { return header < records.size() ? records[header] : Record(); }
};

/// Where the first line starts that is neither empty nor begins with `#`.
size_t end_of_comments(std::string_view text);

/// Whether quotes may be characters like any other, unless the header has some.
bool quotes_may_be_text(char delimiter, const TextOptions& options);

/// The cells that spell a number, a date or a time, as names seldom do.
size_t count_values(Record record);

/// As in `a, b, c`: there is a space after each delimiter of the first row, and after most in the others.
bool is_padded(const CsvRecords& records) {
  const auto is_spaced = [](std::string_view cell) { return cell.empty() || cell.front() == ' '; };
  size_t rows = 0, spaced = 0, cells = 0;
  for (size_t row = 0; row < records.size(); ++row) {
    if (count_filled(records[row]) < 2) continue;
    spaced += std::ranges::count_if(records[row].subspan(1), is_spaced);
    cells += records[row].size() - 1;
    if (++rows == 1 && spaced < cells) return false;
  }
  return rows > 0 && spaced * 3 >= cells * 2;
}

/// Blank cells at the end of either do not count.
bool fits(Record row, Record header) {
  return count_filled(row.size() < header.size() ? header.subspan(row.size()) : row.subspan(header.size())) == 0;
}

/// The share of the rows from `header` on that fit it. A flaw in the quotes counts as a row that does not.
double fit_of(const CsvTable& table, size_t header) {
  const CsvRecords& records = table.records;
  double rows = scan_quotes(table.excerpt, table.dialect).stray == QuoteScan::kNone ? 0 : 1, fitting = 0;
  for (size_t row = header; row < records.size(); row = records.next_filled(row + 1), ++rows) {
    fitting += fits(records[row], records[header]) ? 1 : 0;
  }
  return fitting / std::max(rows, 1.0);
}

CsvTable read_plainly(const Excerpt& excerpt, char delimiter, const TextOptions& options) {
  Dialect dialect{delimiter};
  const bool may_be_text = quotes_may_be_text(delimiter, options) && !excerpt.text.starts_with('"');
  dialect.quoting = options.quoting ? *options.quoting : choose_quoting(excerpt, dialect, may_be_text).quoting;
  dialect.padded = delimiter != ' ' && is_padded(excerpt.records(dialect));
  CsvTable table{excerpt, dialect, excerpt.records(dialect)};
  table.header = table.records.next_filled(0);
  table.fit = fit_of(table, table.header);
  return table;
}

bool is_names_over_values(const CsvRecords& records, size_t header) {
  constexpr size_t kEnoughRows = 10;
  if (header == records.size() || count_values(records[header]) > 0) return false;
  size_t rows = 0, with_values = 0;
  for (size_t row = header; (row = records.next_filled(row + 1)) < records.size() && rows < kEnoughRows; ++rows) {
    with_values += count_values(records[row]) > 0 ? 1 : 0;
  }
  return with_values * 2 > rows;
}

/// The first row that has the commonest width and is over half full, or records.size().
size_t first_full_row(const CsvRecords& records) {
  std::map<size_t, size_t, std::greater<>> rows_of_width;
  size_t fullest = 0;
  for (size_t row = 0; row < records.size(); ++row) {
    const size_t filled = count_filled(records[row]);
    if (filled > 1) ++rows_of_width[records[row].size()];
    fullest = std::max(fullest, filled);
  }
  const auto commonest = std::ranges::max_element(rows_of_width, {}, [](const auto& entry) { return entry.second; });
  for (size_t row = 0; row < records.size() && fullest > 1; ++row) {
    if (records[row].size() == commonest->first && count_filled(records[row]) * 2 > fullest) return row;
  }
  return records.size();
}

/// Whether an empty row sets `row` apart from what is above, and not from the next too, as in text with CR CR LF.
bool is_set_apart(const CsvRecords& records, size_t row) {
  return count_filled(records[row - 1]) == 0 && (row + 1 == records.size() || count_filled(records[row + 1]) > 0);
}

/// Whether the lines above `row` are names over rows of their own, and not labelled values such as `From,2026-01-01`:
/// their rows start with values, or run on into rows that have one cell too many.
bool is_table_above(const CsvTable& table, size_t row) {
  const CsvRecords& records = table.records;
  const size_t second = records.next_filled(table.header + 1), width = count_filled(table.names());
  if (second >= row || width < 2 || count_values(table.names()) > 0 || count_filled(records[second]) != width)
    return false;
  if (!is_set_apart(records, row) && records[row].size() == width + 1) return true;
  return records.next_filled(second + 1) < row && count_values(records[second].first(1)) > 0;
}

enum class Title { kNo, kPerhaps, kYes };

/// Whether the lines above `row` are a title. `has_plain_reading`: they need not be, for the rows to make a table.
Title title_above(const CsvTable& table, size_t row, bool has_plain_reading) {
  constexpr size_t kMostTitleRows = 30;
  const CsvRecords& records = table.records;
  if (row <= table.header || row == records.size()) return Title::kNo;
  if (is_table_above(table, row)) return Title::kPerhaps;
  const Record first = table.names(), header = records[row];
  const auto indent = [](Record record) { return std::ranges::find_if_not(record, is_blank) - record.begin(); };
  // The one name of `,price` stands at the right end, over a column of its own.
  const bool is_caption = count_filled(first) == 1 && (indent(first) <= indent(header) || is_blank(first.back()));
  // A spreadsheet pads a title to the width of its table.
  const bool is_padded_caption = is_caption && first.size() > 1;
  const size_t values = count_values(header);
  // In one column, `""` is a value.
  const bool is_below_value = has_plain_reading && records[row - 1].size() == 1 && records[row - 1][0].empty();
  const bool has_gap = is_set_apart(records, row) && !is_below_value && row - table.header <= kMostTitleRows;
  // Some names are years, and a pivot table's corner has none.
  const bool may_be_names = values < count_filled(header) || is_blank(header[0]);

  if (has_gap && is_padded_caption && may_be_names) return Title::kYes;
  if (has_plain_reading && (records.next_filled(row + 1) == records.size() || fit_of(table, row) < 1))
    return Title::kNo;
  if (has_gap && is_caption && may_be_names) return Title::kYes;
  if (is_names_over_values(records, row))
    return has_gap || is_caption || !has_plain_reading ? Title::kYes : Title::kPerhaps;
  if (has_gap && values == 0 && !has_plain_reading) return Title::kYes;
  if (!is_caption || values > 0) return (has_gap || is_padded_caption) && may_be_names ? Title::kPerhaps : Title::kNo;
  // One word over pairs is more likely to head a column of `Doe,Jane`, as is anything over `Doe, Jane`.
  const bool heads_pairs = header.size() == 2 && (table.dialect.padded || first[0].find(' ') == std::string_view::npos);
  return has_plain_reading || heads_pairs ? Title::kPerhaps : Title::kYes;
}

/// In order of preference. The comma comes last if the first line has it as in `Doe, Jane` or `1,5`.
std::string delimiters_to_try(std::string_view text, const TextOptions& options) {
  if (options.delimiter || options.format == InputFormat::kTsv) return {options.delimiter.value_or('\t')};
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  const auto is_digit = [&](size_t at) { return at < line.size() && line[at] >= '0' && line[at] <= '9'; };
  for (size_t at = line.find(','); at < line.size() && !options.decimal_comma; at = line.find(',', at + 1)) {
    if (line.substr(at, 2) != ", " && !(is_digit(at - 1) && is_digit(at + 1))) return "\t,;|";
  }
  return "\t;|,";
}

CsvTable find_below_comments(const Excerpt& excerpt, bool is_named_tsv, const TextOptions& options) {
  const char usual = is_named_tsv ? '\t' : options.decimal_comma ? ';' : ',';
  const std::string delimiters = delimiters_to_try(excerpt.text, options);
  std::vector<CsvTable> tables;
  for (const char delimiter : delimiters) {
    // Each reading copies the text.
    const bool may_win =
        delimiters.size() == 1 || delimiter == usual || excerpt.text.find(delimiter) < excerpt.text.size();
    if (may_win) tables.push_back(read_plainly(excerpt, delimiter, options));
  }
  const auto rank = [&](const CsvTable& table) -> double {
    if (table.names().size() < 2) return table.dialect.delimiter == usual ? 0 : -1;
    return is_named_tsv && table.dialect.delimiter == '\t' ? 2 : table.fit;
  };
  CsvTable& plain = *std::ranges::max_element(tables, {}, rank);
  for (const CsvTable& table : tables) {
    if (&table != &plain && rank(table) == rank(plain)) plain.other_delimiter = table.dialect.delimiter;
  }
  if (!options.has_header || options.skip_lines) return std::move(plain);

  // Once the first rows agree on a delimiter, a ragged row is an error, and no cause to try another.
  const size_t second = plain.records.next_filled(plain.header + 1);
  const bool is_agreed =
      rank(plain) > 0.5 && (second == plain.records.size() || plain.records[second].size() > plain.names().size() ||
                            fits(plain.records[second], plain.names()));
  const bool has_plain_reading = plain.fit == 1;
  CsvTable* titled = nullptr;
  for (CsvTable& table : is_agreed ? std::span(&plain, 1) : std::span(tables)) {
    const size_t row = first_full_row(table.records);
    const Title title = title_above(table, row, has_plain_reading);
    if (title == Title::kPerhaps) plain.title_lines = table.records.lines_before(row);
    if (title != Title::kYes) continue;
    table.header = row;
    table.fit = fit_of(table, row);
    table.title_lines.reset();
    if (titled == nullptr || table.fit > titled->fit) titled = &table;
  }
  return std::move(titled != nullptr && titled->fit >= std::min(rank(plain), plain.fit) ? *titled : plain);
}

CsvTable find_table(const Excerpt& opening, std::string_view file_name, const TextOptions& options) {
  const bool is_named_tsv = std::ranges::any_of(std::array{".tsv", ".tsv.gz", ".tsv.zst"},
                                                [&](const char* end) { return file_name.ends_with(end); });
  const size_t end = options.skip_lines ? 0 : end_of_comments(opening.text);
  const std::string_view comments = trimmed(opening.text.substr(0, end), "\r\n");
  if (comments.empty() || end == opening.text.size()) return find_below_comments(opening, is_named_tsv, options);
  CsvTable below = find_below_comments(opening.from(end), is_named_tsv, options);
  const bool has_names = options.has_header && is_names_over_values(below.records, below.header) &&
                         std::ranges::none_of(below.names(), table::is_missing_marker);

  // `#fff,white` is a row and `#id,name` a header, if they fit the rows below and are not worded as comments are.
  const std::string_view last = comments.substr(comments.find_last_of("\r\n") + 1);
  const std::string spaced{below.dialect.delimiter, ' '};
  const bool has_prose_mark = !below.dialect.padded && last.find(spaced) != std::string_view::npos;
  const bool is_prose = last.starts_with("# ") && (has_prose_mark || (last != comments && below.names().size() == 1));
  const bool lacks_names = options.has_header && count_values(below.names()) > 0;
  for (const std::string_view start : {comments, last}) {
    if (has_names && (start != comments || start.starts_with("# "))) continue;
    if (is_prose && !(lacks_names && start == last)) continue;
    const size_t offset = start.data() - opening.text.data();
    CsvTable table = read_plainly(opening.from(offset), below.dialect.delimiter, options);
    if (table.names().size() != below.names().size() || table.fit < below.fit) continue;
    if (count_filled(table.names()) * 2 < table.names().size()) continue;
    const bool may_be_years = start.starts_with("# ") && count_values(below.names()) < count_filled(below.names());
    if (!lacks_names || may_be_years) table.title_lines = count_line_ends(opening.text.substr(offset, end - offset));
    return table;
  }
  return below;
}

size_t end_of_comments(std::string_view text) {
  size_t at = 0;
  while ((at = text.find_first_not_of("\r\n", at)) < text.size() && text[at] == '#')
    at = text.find_first_of("\r\n", at);
  return std::min(at, text.size());
}

bool quotes_may_be_text(char delimiter, const TextOptions& options) {
  return delimiter == '\t' && options.format != InputFormat::kCsv;
}

size_t count_values(Record record) {
  static const Spelling kUsual;
  return std::ranges::count_if(record, [](std::string_view cell) {
    if (cell.find_first_of("0123456789") == std::string_view::npos) return false;
    TypeGuess guess(kUsual);
    guess.observe(cell);
    return !guess.is_surely_text();
  });
}

constexpr size_t kLeastOpening = 64 << 10, kMostOpening = 16 << 20;
constexpr size_t kOpeningLines = 50;

void pass_lines(TextInput& input, size_t lines) {
  std::string passed;
  while (lines > 0) {
    const std::string_view text = input.peek(kLeastOpening);
    if (text.empty()) return;
    const size_t end = text.find_first_of("\r\n");
    passed.resize(std::min(end, text.size()));
    input.read(passed);
    if (end == std::string_view::npos) continue;
    passed.resize(input.peek(2) == "\r\n" ? 2 : 1);
    input.read(passed);
    --lines;
  }
}

/// The delimiter that a first line of `sep=;` names for Excel.
std::optional<char> announced_delimiter(std::string_view text) {
  TextCursor cursor(text.substr(0, text.find_first_of("\r\n")));
  const bool is_quoted = cursor.skip("\"");
  if (!cursor.skip("sep=") || cursor.done()) return std::nullopt;
  const char delimiter = cursor.rest().front();
  if (cursor.rest().substr(1) != (is_quoted ? "\"" : "")) return std::nullopt;
  return delimiter;
}

Excerpt peek_opening(TextInput& input) {
  for (size_t size = kLeastOpening;; size *= 4) {
    const std::string_view text = input.peek(size);
    if (text.size() < size || size >= kMostOpening ||
        count_line_ends(text.substr(end_of_comments(text))) >= kOpeningLines)
      return {text, text.size() < size};
  }
}

/// The width of the rows, if each has the same empty cells past the header's end.
size_t width_with_trailing_cells(const CsvRecords& records, size_t header) {
  const size_t named = records[header].size();
  size_t width = 0;
  for (size_t row = records.next_filled(header + 1); row < records.size(); row = records.next_filled(row + 1)) {
    const Record record = records[row];
    if (record.size() <= named || count_filled(record.subspan(named)) > 0) return named;
    if (width != 0 && record.size() != width) return named;
    width = record.size();
  }
  return std::max(width, named);
}

/// Makes up names for the columns that have none, and numbers the names that repeat.
void complete_names(std::vector<Heading>& headings, const TakeNote& note) {
  std::set<std::string> written, used;
  for (const Heading& heading : headings) written.insert(heading.name);
  for (size_t i = 0; i < headings.size(); ++i) {
    std::string& name = headings[i].name;
    if (!name.empty() && used.insert(name).second) continue;
    const std::string stem = name.empty() ? fmt::format("column{}", i + 1) : name;
    std::string made = stem;
    for (size_t number = 2; !written.insert(made).second; ++number) made = fmt::format("{}_{}", stem, number);
    if (!name.empty()) note(fmt::format("the header repeats '{}', so column {} is '{}'", name, i + 1, made));
    name = made;
  }
}

bool has_quoted_header(const CsvTable& table) {
  const std::string_view text = table.excerpt.text;
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  return table.dialect.quoting != Quoting::kNone && (line.starts_with('"') || line.find("\t\"") < line.size());
}

void read_header(const CsvRecords& records, size_t row, CsvLayout& layout) {
  const Record header = records[row];
  layout.headings.resize(width_with_trailing_cells(records, row), {.is_blank = true});
  for (size_t i = 0; i < header.size(); ++i) {
    if (is_blank(header[i])) continue;
    check_utf8(header[i], layout.first_line + records.lines_before(row));
    if (header[i].find('\0') != std::string_view::npos)
      corrupt("the header holds a zero byte; if the text is UTF-16, give --encoding UTF-16LE or UTF-16BE");
    layout.headings[i] = {std::string(without_spaces_around(header[i]))};
    layout.least_cells = i + 1;
  }
}

/// `first_line` is that of the table's records, and `start_line` that of any comments above them.
void note_doubts(const CsvTable& table, size_t start_line, size_t first_line, const TakeNote& note) {
  const CsvRecords& records = table.records;
  const size_t header = table.header, line = first_line + records.lines_before(header);
  if (header != records.next_filled(0) || first_line != start_line)
    note(fmt::format("took line {} as the header, under a title; --skip-lines says where it is", line));
  const bool is_under_no_names = header > 0 && header == records.next_filled(0) && records[header - 1].size() > 1;
  if (is_under_no_names || count_values(records[header]) == count_filled(records[header]))
    note(fmt::format("took line {} as the header; if it is a row, give --no-header", line));
  const bool is_set_apart = records[header].size() == 1 && header + 2 < records.size() && records[header + 1].empty() &&
                            count_values(records[header + 2]) == 0 && count_filled(records[header + 2]) > 0;
  if (table.title_lines || is_set_apart) {
    const size_t lines = table.title_lines ? first_line - 1 + *table.title_lines : line;
    note(fmt::format("took line {} as the header; if it is a title, give --skip-lines {}", line, lines));
  }
}

}  // namespace

CsvLayout read_layout(TextInput& input, const TextOptions& options, const TakeNote& note) {
  CsvLayout layout{.first_line = 1 + options.skip_lines.value_or(0)};
  pass_lines(input, layout.first_line - 1);
  TextOptions known = options;
  if (const std::optional<char> delimiter = announced_delimiter(input.peek(kLeastOpening))) {
    known.delimiter = options.delimiter.value_or(*delimiter);
    pass_lines(input, 1);
    ++layout.first_line;
  }
  const Excerpt opening = peek_opening(input);
  const CsvTable table = find_table(opening, input.name(), known);
  const TakeNote note_on_file = [&](const std::string& text) { note(fmt::format("{}: {}", input.name(), text)); };
  if (table.other_delimiter) {
    note_on_file(fmt::format("took {} as the delimiter, but --delimiter {} would fit too",
                             delimiter_name(table.dialect.delimiter), delimiter_name(*table.other_delimiter)));
  }
  const size_t start_line = layout.first_line;
  layout.first_line += count_line_ends(opening.text.substr(0, opening.text.size() - table.excerpt.text.size()));
  layout.dialect = table.dialect;
  const CsvRecords& records = table.records;
  const size_t row = table.header;
  layout.quotes_may_be_text = quotes_may_be_text(table.dialect.delimiter, options) && !has_quoted_header(table);
  if (row == records.size()) {
    check_quotes(table.excerpt.text, scan_quotes(table.excerpt, layout.dialect), layout.first_line, true);
    if (!opening.is_all) past_limit("no row ends in the first {} MiB", kMostOpening >> 20);
    corrupt("there is no {}: the text is empty", options.has_header ? "header" : "row");
  }
  if (records[row].size() > kMostColumns) past_limit("there are more than {} columns", kMostColumns);
  if (options.has_header) {
    read_header(records, row, layout);
    if (!options.skip_lines) note_doubts(table, start_line, layout.first_line, note_on_file);
    layout.first_line += records.lines_before(row + 1);
  } else {
    if (layout.first_line != start_line)
      note_on_file(fmt::format("took line {} as the first row, under comments; --skip-lines says where it is",
                               layout.first_line));
    layout.least_cells = records[row].size();
    layout.headings.resize(layout.least_cells);
  }
  pass_lines(input, layout.first_line - start_line);
  complete_names(layout.headings, note_on_file);
  return layout;
}

}  // namespace parquetfs::import
