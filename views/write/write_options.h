#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/import/text_source.h"
#include "core/parquet/write/file_options.h"
#include "core/write/commit/destination.h"
#include "views/output/kept_metadata.h"

namespace parquetfs::views {

/// The options of `parquetfs write`. Lists of columns are as typed: spelt as in a path, with `,` between them.
struct WriteOptions {
  std::string select;
  std::string zorder_by;
  std::optional<std::string> sort_by, bloom;  ///< Unset: as the source has them.
  std::optional<std::string> partition_by;    ///< Unset: as the destination is partitioned.
  parquet::FileOptions file;                  ///< All but its columns.
  std::optional<uint64_t> file_size, file_rows;
  write::WriteMode mode = write::WriteMode::kError;
  KeptMetadata source;  ///< What stands in for the options that are unset, once the source is open.
  bool replaces_source = false;
  import::TextOptions text;
  std::string text_option;  ///< The name of an option that was given and is for text alone.
};

}  // namespace parquetfs::views
