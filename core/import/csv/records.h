#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/memory.h"
#include "core/import/text_source.h"

namespace parquetfs::import {

struct Dialect {
  char delimiter = ',';
  Quoting quoting = Quoting::kDoubled;
  bool padded = false;  ///< Spaces around a cell are not part of it.
};

inline constexpr size_t kMostColumns = 100'000;

/// The cells of a row, out of their quotes. One that holds nothing at all has no data(); a blank line has no cells.
/// All the cells past kMostColumns are joined into one.
using Record = std::span<const std::string_view>;

/// Whether the cell holds nothing but spaces.
bool is_blank(std::string_view cell);
size_t count_filled(Record record);

/// Whole rows of text, split into cells.
class CsvRecords {
 public:
  /// `text` is what scan_quotes() found to be whole.
  CsvRecords(std::string_view text, const Dialect& dialect);

  size_t size() const { return starts_.size() - 1; }
  Record operator[](size_t row) const { return {cells_.data() + starts_[row], cells_.data() + starts_[row + 1]}; }
  /// The first row from `row` on that has a cell that is not blank, or size().
  size_t next_filled(size_t row) const;
  /// The lines of text that the rows before this one take.
  size_t lines_before(size_t row) const;
  /// What the cells point into.
  std::shared_ptr<const void> memory() const { return bytes_; }

 private:
  static void add_cell(void* text, size_t size, void* records);
  static void end_row(int line_end, void* records);

  std::shared_ptr<Buffer> bytes_ = std::make_shared<Buffer>();
  Array<std::string_view> cells_;
  Array<size_t> starts_;
  bool after_carriage_return_ = false;
};

/// Text that starts with a row.
struct Excerpt {
  std::string_view text;
  bool is_all = false;  ///< No more text follows.

  Excerpt from(size_t offset) const { return {text.substr(offset), is_all}; }
  /// The rows that are whole, up to any flaw in their quotes.
  CsvRecords records(const Dialect& dialect) const;
};

struct QuoteScan {
  static constexpr size_t kNone = std::string_view::npos;

  size_t whole = 0;              ///< The bytes that are whole rows, before any flaw.
  size_t unclosed = kNone;       ///< Where a quote opens that the text does not close.
  size_t stray = kNone;          ///< Where a quote opens whose cell goes on after it closes.
  bool has_inner_quote = false;  ///< As in `5" disk`, where the cell is not in quotes.
};

/// Finds where the text can be cut. `take_quoted` gets each quoted cell as it is written, up to the first flaw.
QuoteScan scan_quotes(const Excerpt& excerpt, const Dialect& dialect,
                      const std::function<void(std::string_view)>& take_quoted = {});

/// As `--delimiter` takes it.
std::string delimiter_name(char delimiter);

/// Counts LF, CRLF and CR.
size_t count_line_ends(std::string_view text);

/// Tells the escapes of a TSV column, `\\`, `\t`, `\n` and `\r`, from backslashes that stand for themselves.
class Backslashes {
 public:
  enum class Use { kLiteral, kInDoubt, kEscapes };

  /// `format` is what the user has said.
  explicit Backslashes(std::optional<InputFormat> format)
      : expected_(format == InputFormat::kTsv), has_other_(format == InputFormat::kCsv) {}

  void observe(std::string_view cell);
  void merge(const Backslashes& other);
  Use use() const;

 private:
  bool expected_;
  bool has_escape_ = false, has_doubled_ = false;
  bool has_other_;  ///< Some backslash starts no escape.
};

/// Every backslash in the cell starts an escape.
std::string_view unescape(std::string_view cell, Arena& arena);

// How a file quotes its cells shows only where it has quotes, which may be far down. Up to there every way gives the
// same cells, so the choice can wait.

/// `may_be_text`: quotes may be characters like any other, as they are to many writers of TSV.
bool depends_on_quoting(const Excerpt& excerpt, const Dialect& dialect, bool may_be_text);

struct QuotingChoice {
  Quoting quoting;
  std::string_view note;  ///< Empty if the text leaves no doubt that it follows RFC 4180.
};

/// Quotes are doubled, unless the text holds together only in another way. `width` is that of a header above the
/// excerpt.
QuotingChoice choose_quoting(const Excerpt& excerpt, Dialect dialect, bool may_be_text,
                             std::optional<size_t> width = {});

}  // namespace parquetfs::import
