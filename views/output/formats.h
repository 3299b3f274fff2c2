#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/exec/rows.h"
#include "core/parquet/write/file_options.h"
#include "views/output/text/text_format.h"
#include "views/path/selection.h"
#include "views/stream/producer.h"

namespace parquetfs::views {

/// What a format makes a file of.
struct FormatInput {
  exec::RowsPtr rows;
  bool for_excel = false;
  std::shared_ptr<const parquet::KeptKeys> keys;  ///< Of the footers that the rows come from, for Output::kParquet.
  std::optional<std::string> null_text;           ///< From `@null`.
  std::string cache_key;                          ///< Producers that share it have the same rows.
};

/// What the suffix of a name stands for. formats.cpp has the table of them.
struct Format {
  std::string_view suffix;
  std::shared_ptr<const Producer> (*make)(const IoContext&, FormatInput) = nullptr;
  Output output = Output::kText;
  /// In place of `make`, for a file that tells how the rows are read.
  std::string (*explain)(const IoContext&, const Selection&, std::span<const std::string> columns) = nullptr;
  bool may_be_empty = false;  ///< It has nothing but its rows.
  bool is_quick = false;      ///< As in FileSpec, if its rows are.
};

std::vector<std::string> view_suffixes();

/// The last name of a path: `user_id,amount.csv`.
struct ViewName {
  std::vector<std::string> columns;  ///< As typed.
  const Format* format = nullptr;

  Output output(const Steps& steps) const;
  /// `key` stands for the view and its version in caches.
  ProducerFactory factory(const Selection& selection, const std::string& key) const;
};

/// Throws Fault::kNotFound if the name has no known suffix, or an empty column name.
ViewName parse_view_name(std::string_view name);

/// The name of a report that is a table: `files.csv`.
struct ReportName {
  std::string_view stem;
  const Format* format = nullptr;
  NullText null_text;

  ProducerFactory factory(std::function<exec::RowsPtr(const IoContext&)> report) const;
};

/// Empty unless the name ends in the suffix of a format.
std::optional<ReportName> parse_report_name(std::string_view name, const Steps& steps);

// The producers, each in the file of its name.

/// A segment for each of the rows', with the header in the first.
std::shared_ptr<const Producer> text_view(exec::RowsPtr rows, TextFormat format, NullText null_text);
/// A segment for each of the rows', and one that closes the array.
std::shared_ptr<const Producer> json_view(const IoContext& io, FormatInput input);
/// Reads the first rows at once, for the widths.
std::shared_ptr<const Producer> table_view(const IoContext& io, FormatInput input);
std::shared_ptr<const Producer> markdown_view(const IoContext& io, FormatInput input);
/// Its segments are the opening magic, each row group, and the tail. What the tail needs of a row group is noted
/// whenever the group is made or measured, and stays in the cache between producers.
std::shared_ptr<const Producer> parquet_view(const IoContext& io, FormatInput input);
/// Its segments are the schema with the dictionaries, the record batches of each of the rows' segments, and the footer,
/// whose needs are noted and cached as those of Parquet's tail are.
std::shared_ptr<const Producer> arrow_view(const IoContext& io, FormatInput input);

}  // namespace parquetfs::views
