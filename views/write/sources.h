#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/import/text_source.h"
#include "views/output/written_fields.h"

// What a write reads, narrowed by `--select`: a path as in a mount, which may end in columns with no format.

namespace parquetfs::views {

/// Anything that mounts.
struct TableSource {
  /// `store` is that of the sources, if one has been made.
  TableSource(const IoContext& context, const std::vector<std::string>& sources, std::string_view select,
              std::shared_ptr<io::Store> store = nullptr);

  /// The readable columns of the selected files, whether they are selected or not.
  std::vector<Field> table_columns() const;

  const IoContext io;
  Selection selection;
  std::string folder;                        ///< Empty unless the table is a local folder of plain files.
  std::shared_ptr<const Pipeline> pipeline;  ///< Null if the rows are a scan's.
  std::shared_ptr<const WrittenRows> rows;
};

/// Files of text as one table. Like Parquet files, they have names in it, and columns from their `key=value` folders.
class TextTable {
 public:
  /// `files` are those that the sources name. With `wanted`, only the folders whose keys are among those names give
  /// columns.
  TextTable(const IoContext& io, const std::vector<std::string>& sources, const std::vector<import::TextFile>& files,
            import::TextOptions options, std::optional<std::vector<std::string>> wanted, TakeNote note);

  /// Under the types that the text has so far, so to be asked again after exec::FieldsChanged. Steps such as @sort
  /// read the text during the call, and first call `on_reading`.
  exec::RowsPtr rows(std::string_view select, const std::string& spill_folder,
                     const std::function<void()>& on_reading) const;
  /// Reads all the text, and returns whether that changed its fields.
  bool read_to_end() const;

 private:
  const IoContext io_;
  std::optional<std::vector<std::string>> wanted_;
  TakeNote note_;
  table::Snapshot listed_;  ///< The files, with a column for every key.
  std::optional<import::TextSource> text_;
};

}  // namespace parquetfs::views
