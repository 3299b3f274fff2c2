#pragma once

#include <string>
#include <vector>

#include "core/import/csv/records.h"
#include "core/import/input/text_input.h"
#include "core/import/text_source.h"

namespace parquetfs::import {

struct Heading {
  std::string name;       ///< Not empty, and like no other.
  bool is_blank = false;  ///< The header has no name here, so the column counts only if it holds something.
};

/// How the rows of one file are laid out.
struct CsvLayout {
  Dialect dialect;                  ///< Its quoting is that of the rows only if `--quotes` gave it.
  bool quotes_may_be_text = false;  ///< As quoting.h has it.
  std::vector<Heading> headings;
  size_t least_cells = 1;  ///< A row may leave out the blank headings at the end.
  size_t first_line = 1;   ///< Of the rows.
};

/// Works out the layout from the start of the text, and reads past all that comes before the rows.
CsvLayout read_layout(TextInput& input, const TextOptions& options, const TakeNote& note);

}  // namespace parquetfs::import
