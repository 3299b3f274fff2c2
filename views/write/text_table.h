#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/import/text_source.h"
#include "core/table/snapshot.h"
#include "core/write/commit/destination.h"

namespace parquetfs::views {

/// Files of text as one table. Like Parquet files, they have names in it, and columns from their `key=value` folders.
class TextTable final : public exec::RowSource {
 public:
  /// With `wanted`, only the folders whose keys are among those names give columns.
  TextTable(const IoContext& io, const std::vector<std::string>& sources, import::TextOptions options,
            std::optional<std::vector<std::string>> wanted, TakeNote note);

  std::span<const Field> fields() const override { return fields_; }
  bool read(const exec::TakeBatch& take) override;
  std::optional<double> progress() const override { return text_->progress(); }

  /// The same table, with each file converted to one of Parquet in the work folder.
  std::shared_ptr<const table::Snapshot> convert(write::WorkFolder& work, const write::Destination& destination);

 private:
  void choose_columns();
  /// Gives the text's own columns, and returns what read() does.
  bool read_text(const import::TextSource::TakeFileBatch& take);

  const IoContext io_;
  std::optional<std::vector<std::string>> wanted_;
  TakeNote note_;
  table::Snapshot listed_;  ///< The files, with a column for every key.
  std::unique_ptr<import::TextSource> text_;

  table::Snapshot table_;            ///< With the keys that give columns.
  std::vector<size_t> own_columns_;  ///< Among the text's fields, less those that only stand in for a key.
  std::vector<Field> fields_;        ///< Those, and then the keys.
  std::vector<std::vector<Value>> folder_values_;  ///< By file and key, of the types of `fields_`.
};

}  // namespace parquetfs::views
