#include "core/import/csv/records.h"

#include <csv.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/import/types/reading.h"

namespace parquetfs::import {
namespace {

constexpr unsigned char kNeverInUtf8 = 0xFF;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

bool starts_cell(std::string_view before, const Dialect& dialect) {
  while (dialect.padded && before.ends_with(' ')) before.remove_suffix(1);
  return before.empty() || before.back() == dialect.delimiter || is_line_end(before.back());
}

bool ends_cell(std::string_view after, const Dialect& dialect) {
  while (dialect.padded && after.starts_with(' ')) after.remove_prefix(1);
  return after.empty() || after.front() == dialect.delimiter || is_line_end(after.front());
}

size_t closing_quote(std::string_view text, size_t opening, Quoting quoting) {
  if (quoting == Quoting::kBackslash) {
    size_t at = opening + 1;
    while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
    return at < text.size() ? at : std::string_view::npos;
  }
  size_t at = text.find('"', opening + 1);
  while (at < text.size() - 1 && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

/// libcsv knows no escapes. A backslash that starts none stands for itself, as it does to Spark.
std::string with_doubled_quotes(std::string_view text, const Dialect& dialect) {
  std::string doubled;
  doubled.reserve(text.size());
  const char* copied = text.data();
  scan_quotes({text, true}, dialect, [&](std::string_view cell) {
    for (size_t at = cell.find('\\'); at < cell.size() - 1; at = cell.find('\\', at + 2)) {
      if (cell[at + 1] != '"' && cell[at + 1] != '\\') continue;
      doubled.append(copied, &cell[at]).append(cell[at + 1] == '"' ? "\"" : "");
      copied = &cell[at + 1];
    }
  });
  return doubled.append(copied, text.data() + text.size());
}

}  // namespace

bool is_blank(std::string_view cell) { return without_spaces_around(cell).empty(); }

size_t count_filled(Record record) { return record.size() - std::ranges::count_if(record, is_blank); }

// libcsv's strict mode would refuse `5" disk`. What its lax mode would misread, scan_quotes() has ruled out.
CsvRecords::CsvRecords(std::string_view text, const Dialect& dialect) {
  std::string doubled;
  if (dialect.quoting == Quoting::kBackslash) text = doubled = with_doubled_quotes(text, dialect);
  bytes_->reserve(text.size());
  cells_.reserve(std::min(text.size() / 8, 2 * kMostColumns));
  starts_.push_back(0);
  csv_parser state{};
  csv_init(&state, CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> parser(&state, csv_free);
  csv_set_delim(parser.get(), dialect.delimiter);
  csv_set_quote(parser.get(), dialect.quoting == Quoting::kNone ? kNeverInUtf8 : '"');
  csv_set_blk_size(parser.get(), text.size() + 1);  // Its buffer grows by this much at a time.
  int (*const is_space)(unsigned char) = [](unsigned char c) -> int { return c == ' '; };
  int (*const is_nothing)(unsigned char) = [](unsigned char) { return 0; };
  csv_set_space_func(parser.get(), dialect.padded ? is_space : is_nothing);
  if (csv_parse(parser.get(), text.data(), text.size(), add_cell, end_row, this) != text.size())
    corrupt("{}", csv_strerror(csv_error(parser.get())));
  csv_fini(parser.get(), add_cell, end_row, this);
}

void CsvRecords::add_cell(void* text, size_t size, void* records) {
  auto& self = *static_cast<CsvRecords*>(records);
  if (self.cells_.size() - self.starts_[self.size()] <= kMostColumns) self.cells_.push_back({});
  if (text == nullptr) return;
  char* copy = self.bytes_->extend(size);
  std::memcpy(copy, text, size);
  std::string_view& cell = self.cells_[self.cells_.size() - 1];
  cell = {copy - cell.size(), cell.size() + size};
}

void CsvRecords::end_row(int line_end, void* records) {
  auto& self = *static_cast<CsvRecords*>(records);
  const bool is_empty = self.cells_.size() == self.starts_[self.size()];
  const bool completes_crlf = is_empty && line_end == '\n' && self.after_carriage_return_;
  self.after_carriage_return_ = line_end == '\r';
  if (!completes_crlf) self.starts_.push_back(self.cells_.size());
}

size_t CsvRecords::next_filled(size_t row) const {
  while (row < size() && count_filled((*this)[row]) == 0) ++row;
  return std::min(row, size());
}

size_t CsvRecords::lines_before(size_t row) const {
  size_t lines = row;
  for (size_t cell = 0; cell < starts_[row]; ++cell) lines += count_line_ends(cells_[cell]);
  return lines;
}

CsvRecords Excerpt::records(const Dialect& dialect) const {
  return {text.substr(0, scan_quotes(*this, dialect).whole), dialect};
}

QuoteScan scan_quotes(const Excerpt& excerpt, const Dialect& dialect,
                      const std::function<void(std::string_view)>& take_quoted) {
  std::string_view text = excerpt.text;
  if (!excerpt.is_all && text.ends_with('\r')) text.remove_suffix(1);  // It may be half of a CRLF.
  QuoteScan scan;
  size_t outside = 0;
  const auto pass_to = [&](size_t end) {
    const auto last = std::find_if(text.rend() - end, text.rend() - outside, is_line_end);
    if (last != text.rend() - outside) scan.whole = text.rend() - last;
  };
  const size_t first = dialect.quoting == Quoting::kNone ? text.size() : text.find('"');
  for (size_t at = first; at < text.size(); at = text.find('"', at + 1)) {
    if (!starts_cell(text.substr(0, at), dialect)) {
      scan.has_inner_quote = true;
      continue;
    }
    pass_to(at);
    const size_t closing = closing_quote(text, at, dialect.quoting);
    const bool is_closed = closing != std::string_view::npos;
    if (take_quoted) take_quoted(text.substr(at, is_closed ? closing + 1 - at : closing));
    if (!is_closed || !ends_cell(text.substr(closing + 1), dialect)) {
      (is_closed ? scan.stray : scan.unclosed) = at;
      return scan;
    }
    outside = at = closing;
  }
  pass_to(text.size());
  if (excerpt.is_all) scan.whole = text.size();
  return scan;
}

std::string delimiter_name(char delimiter) { return delimiter == '\t' ? "tab" : std::string{'\'', delimiter, '\''}; }

size_t count_line_ends(std::string_view text) {
  constexpr size_t kStep = 128;  // A fixed count of passes, so that they run on vectors.
  const auto ends_line = [](char c, char next) { return (c == '\n') | ((c == '\r') & (next != '\n')); };
  size_t count = 0;
  for (; text.size() > kStep; text.remove_prefix(kStep)) {
    uint8_t found = 0;
    for (size_t i = 0; i < kStep; ++i) found += ends_line(text[i], text[i + 1]);
    count += found;
  }
  for (size_t i = 0; i < text.size(); ++i) count += ends_line(text[i], i + 1 < text.size() ? text[i + 1] : '\0');
  return count;
}

namespace {

constexpr std::string_view kEscapeLetters = "\\tnr", kEscaped = "\\\t\n\r";

}  // namespace

void Backslashes::observe(std::string_view cell) {
  // JSON has escapes of its own, and `\\host\temp` is a path.
  const bool looks_literal =
      cell.starts_with("[\"") || cell.starts_with("[{") || cell.starts_with("[[") || cell.starts_with("{\"");
  for (size_t at = cell.find('\\'); at < cell.size(); at = cell.find('\\', at + 2)) {
    const char letter = at + 1 < cell.size() ? cell[at + 1] : '\0';
    has_escape_ = true;
    has_doubled_ |= letter == '\\' && at > 0 && !looks_literal;
    has_other_ |= kEscapeLetters.find(letter) == std::string_view::npos;
  }
}

void Backslashes::merge(const Backslashes& other) {
  has_escape_ |= other.has_escape_;
  has_doubled_ |= other.has_doubled_;
  has_other_ |= other.has_other_;
}

Backslashes::Use Backslashes::use() const {
  if (!has_escape_ || has_other_) return Use::kLiteral;
  return has_doubled_ || expected_ ? Use::kEscapes : Use::kInDoubt;
}

std::string_view unescape(std::string_view cell, Arena& arena) {
  char* const start = arena.allocate(cell.size());
  char* end = start;
  for (size_t at = 0; at < cell.size(); ++at) {
    *end++ = cell[at] == '\\' ? kEscaped[kEscapeLetters.find(cell[++at])] : cell[at];
  }
  return {start, end};
}

namespace {

bool has_escape(std::string_view text) {
  return text.find(R"(\")") != std::string_view::npos || text.find(R"(\\)") != std::string_view::npos;
}

/// Spark doubles every backslash between quotes, so `C:\temp` is not of its writing.
bool has_lone_backslash(std::string_view cell) {
  for (size_t at = cell.find('\\'); at < cell.size() - 1; at = cell.find('\\', at + 2)) {
    if (cell[at + 1] != '\\' && cell[at + 1] != '"') return true;
  }
  return false;
}

/// A quote that stays open over half of an excerpt is not going to be closed.
bool has_flaw(const QuoteScan& scan, const Excerpt& excerpt) {
  return scan.stray != QuoteScan::kNone || scan.unclosed < excerpt.text.size() / (excerpt.is_all ? 1 : 2);
}

/// Whether a writer had cause to quote some cell. Quotes join no lines that are whole rows without them.
bool needs_quotes(const Excerpt& excerpt, Dialect dialect, std::optional<size_t> width) {
  dialect.quoting = Quoting::kNone;
  const CsvRecords records = excerpt.records(dialect);
  std::set<size_t> widths;
  if (width) widths.insert(*width);
  bool has_open_cell = false, has_cause = false;
  for (size_t row = 0; row < records.size(); ++row) {
    if (!records[row].empty()) widths.insert(records[row].size());
    for (const std::string_view cell : records[row]) {
      if (!cell.starts_with('"')) continue;
      has_open_cell |= cell.size() == 1 || !cell.ends_with('"');
      has_cause |= cell.size() == 2 || cell.find_first_of("\",;", 1) < cell.size() - 1;
    }
  }
  return has_open_cell ? widths.size() > 1 || widths.contains(1) : has_cause;
}

}  // namespace

bool depends_on_quoting(const Excerpt& excerpt, const Dialect& dialect, bool may_be_text) {
  if (!may_be_text && excerpt.text.find('\\') == std::string_view::npos) return false;
  bool depends = false;
  scan_quotes(excerpt, dialect, [&](std::string_view cell) { depends |= may_be_text || has_escape(cell); });
  return depends;
}

QuotingChoice choose_quoting(const Excerpt& excerpt, Dialect dialect, bool may_be_text, std::optional<size_t> width) {
  bool has_escapes = false, has_lone = false;
  dialect.quoting = Quoting::kBackslash;
  const QuoteScan escaped = scan_quotes(excerpt, dialect, [&](std::string_view cell) {
    has_escapes |= has_escape(cell);
    has_lone |= has_lone_backslash(cell);
  });
  dialect.quoting = Quoting::kDoubled;
  const QuoteScan doubled = scan_quotes(excerpt, dialect);
  const auto soundness = [](const QuoteScan& scan) { return std::pair(scan.whole, !scan.has_inner_quote); };
  const bool is_escaped = soundness(escaped) > soundness(doubled);

  if (may_be_text && has_flaw(is_escaped ? escaped : doubled, excerpt)) return {Quoting::kNone};
  if (may_be_text && !needs_quotes(excerpt, dialect, width))
    return {Quoting::kNone, "kept the quotes around cells, as none needs them; --quotes doubled takes them off"};
  if (is_escaped)
    return {Quoting::kBackslash, R"(read \" and \\ between quotes as escapes; --quotes names another way)"};
  if (has_escapes && !has_lone && soundness(escaped) == soundness(doubled))
    return {Quoting::kDoubled, R"(kept \\ between quotes; if Spark wrote it, give --quotes backslash)"};
  return {Quoting::kDoubled, may_be_text ? "took the quotes off cells; --quotes none keeps them" : ""};
}

}  // namespace parquetfs::import
