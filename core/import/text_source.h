#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/log.h"
#include "core/base/runtime.h"
#include "core/exec/row_source.h"

namespace parquetfs::import {

enum class InputFormat { kCsv, kTsv, kJsonl };

/// How a cell in quotes holds a quote: as `""`, or as `\"` with `\\` for a backslash. Or no cell is in quotes.
enum class Quoting { kDoubled, kBackslash, kNone };

/// What the user has said about text that does not speak for itself. Types come from the runtime's `--schema`.
struct TextOptions {
  std::optional<InputFormat> format;
  std::optional<char> delimiter;
  std::optional<Quoting> quoting;
  std::string encoding;  ///< A name that iconv knows. Empty: UTF-8.
  bool has_header = true;
  std::optional<size_t> skip_lines;
  std::vector<std::string> nulls;
  std::string date_format;
  bool decimal_comma = false;
  bool keep_empty_rows = false;  ///< CSV: a row of nothing but delimiters is a row of nulls.
  /// The columns of the table that the rows will join. Their types are tried before any is inferred.
  std::vector<Field> expected;
  /// Of `key=value` folders above the files. `--schema` may name them, though the text has no such columns.
  std::vector<std::string> folder_keys;

  bool is_folder_key(std::string_view name) const;
};

/// Rows that know their file.
class TextSource : public exec::RowSource {
 public:
  /// Takes rows of one of the text_paths(), by its place among them. It may move their columns away.
  using TakeFileBatch = std::function<void(size_t file, Batch&)>;

  /// As read().
  virtual bool read_files(const TakeFileBatch& take) = 0;
  /// Whether the text read so far has the column itself, in any letter case. fields() may have others that were given.
  virtual bool has_column(std::string_view name) const = 0;

  bool read(const exec::TakeBatch& take) final {
    return read_files([&](size_t /*file*/, const Batch& batch) { take(batch); });
  }
};

/// Whether a source is text, not a table: `-`, a pipe, or a local file that is not Parquet or a table's metadata.
bool is_text_source(const std::string& source);

/// The sources, with each pattern replaced by its files in order of path.
std::vector<std::string> text_paths(const IoContext& io, const std::vector<std::string>& sources);

/// The rows of CSV, TSV or JSON Lines files, plain or compressed, one after another. Reads enough to infer the fields.
std::unique_ptr<TextSource> open_text(const IoContext& io, const std::vector<std::string>& sources, TextOptions options,
                                      TakeNote note);

}  // namespace parquetfs::import
