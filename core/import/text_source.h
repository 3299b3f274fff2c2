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
#include "core/exec/rows.h"
#include "core/import/input/block_pipeline.h"
#include "core/import/input/text_input.h"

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
  exec::TakeProgress progress = [](double) {};  ///< Is given a negative share while that is not known.

  bool is_folder_key(std::string_view name) const;
};

/// The files of a source. One file is open at a time, starting with the first.
class TextFiles {
 public:
  TextFiles(const IoContext& io, std::vector<TextFile> files, TextOptions given, TakeNote take_note);

  TextInput& input() const { return *input_; }
  /// Of the open file, from 0.
  size_t number() const { return number_; }
  bool is_last() const { return number_ + 1 == files_.size(); }
  /// False if any file is a pipe.
  bool can_be_read_again() const { return can_be_read_again_; }
  void open(size_t number);
  void report_progress() const;

  const TextOptions options;
  const TakeNote note;

 private:
  const IoContext io_;
  std::vector<TextFile> files_;
  size_t number_ = 0;
  std::unique_ptr<TextInput> input_;
  bool can_be_read_again_;
};

/// One format of text. Making it reads enough to infer the fields.
class TextParser {
 public:
  virtual ~TextParser() = default;

  virtual std::span<const Field> fields() const = 0;
  virtual bool has_column(std::string_view name) const = 0;
  /// Starts a pass from the first row. Each delivery may leave rows in `batch`, and the number of their file in `file`.
  virtual std::unique_ptr<BlockPipeline> start(Batch& batch, size_t& file) = 0;
  /// Leaves rows in `batch` that the last delivery had no room for. False if there are none.
  virtual bool continue_block(Batch& /*batch*/) { return false; }
  /// Ends a pass once its pipeline is gone. Returns false if the rows must be read again, with the new fields().
  virtual bool finish() = 0;
};

/// Unless the user gave a format, the delimiter is found from the text and the name.
std::unique_ptr<TextParser> open_csv(const IoContext& io, TextFiles& files);
std::unique_ptr<TextParser> open_json(const IoContext& io, TextFiles& files);

/// The rows of CSV, TSV or JSON Lines files, plain or compressed, one after another, parsed in parallel.
class TextSource final : public exec::Stream {
 public:
  TextSource(const IoContext& io, const std::vector<TextFile>& sources, TextOptions options, TakeNote note);

  std::span<const Field> fields() const override { return parser_->fields(); }
  std::unique_ptr<exec::StreamReader> read(const IoContext& io) const override;
  /// Whether the text read so far has the column itself, in any letter case. fields() may have others that were given.
  bool has_column(std::string_view name) const { return parser_->has_column(name); }

 private:
  std::unique_ptr<TextFiles> files_;
  std::unique_ptr<TextParser> parser_;
};

/// Whether a source is text, not a table: `-`, a pipe, or a local file that is not Parquet or a table's metadata.
bool is_text_source(const std::string& source);

/// The local sources, with each pattern replaced by its files in order of path.
std::vector<TextFile> local_text_files(const IoContext& io, const std::vector<std::string>& sources);

/// The same of sources in a remote store. Empty if they are tables.
std::vector<TextFile> remote_text_files(const IoContext& io, const std::shared_ptr<io::Store>& store,
                                        const std::vector<std::string>& sources);

[[noreturn]] void refuse_text_with_table(std::string_view text, std::string_view table);

}  // namespace parquetfs::import
