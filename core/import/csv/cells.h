#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/import/csv/layout.h"
#include "core/import/input/text_input.h"

namespace parquetfs::import {

/// Some whole rows of text.
struct TextBlock {
  Buffer text;
  size_t first_line = 0;
  Dialect dialect;
};

/// Cuts text between rows, into blocks that can be parsed apart.
class BlockCutter {
 public:
  /// `input` and `note` outlive the cutter.
  BlockCutter(TextInput& input, const CsvLayout& layout, std::optional<Quoting> given, const TakeNote& note);

  std::optional<TextBlock> next();

 private:
  void settle_quoting(std::string_view text);

  TextInput& input_;
  const TakeNote& note_;
  Dialect dialect_;
  bool knows_quoting_, quotes_may_be_text_;
  size_t width_, line_;
  Buffer rest_;
  bool input_ended_ = false;
};

Error error_at_line(size_t line, std::string cause);

/// Throws, with the line, if the scan found a flaw. A quote that is still open is one if `must_close`.
void check_quotes(std::string_view text, const QuoteScan& scan, size_t first_line, bool must_close);

/// Throws, with the line, unless the text is valid.
void check_utf8(std::string_view text, size_t first_line);

/// One of the files, and where it has the columns of the first.
struct CsvFile {
  static constexpr size_t kAbsent = std::numeric_limits<size_t>::max();

  size_t number = 0;  ///< Among the files, from 0.
  std::string name;
  CsvLayout layout;
  std::vector<size_t> places;  ///< For each column. Only one with a blank heading can be kAbsent.
  std::vector<size_t> spare;   ///< The places of blank headings that the first file lacks.
};

struct FileBlock {
  std::shared_ptr<const CsvFile> file;
  TextBlock block;
};

/// The cells of a block by row and column, checked, and less the empty rows.
class Cells {
 public:
  Cells(const FileBlock& block, const TextOptions& options);

  size_t rows() const { return rows_.size(); }
  /// A null has no data().
  std::string_view at(size_t row, size_t column) const {
    const Record record = records_[rows_[row]];
    const size_t place = file_->places[column];
    if (place >= record.size() || (!nulls_.empty() && is_null_word(record[place]))) return {};
    return record[place];
  }

  const CsvFile& file() const { return *file_; }
  size_t line_of(size_t row) const { return first_line_ + records_.lines_before(rows_[row]); }
  std::shared_ptr<const void> memory() const { return records_.memory(); }
  /// Whether a backslash may be an escape here.
  bool has_backslash_between_tabs() const { return has_backslash_between_tabs_; }
  /// The rows that were left out for holding nothing but delimiters.
  size_t dropped_rows() const { return dropped_rows_; }

 private:
  bool is_null_word(std::string_view cell) const;
  void check_width(size_t index) const;

  std::shared_ptr<const CsvFile> file_;
  std::span<const std::string> nulls_;
  size_t first_line_;
  CsvRecords records_;
  Array<size_t> rows_;
  bool has_backslash_between_tabs_;
  size_t dropped_rows_ = 0;
};

}  // namespace parquetfs::import
