#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/parquet/write/file_options.h"
#include "core/scan/scan.h"

namespace parquetfs::views {

/// What the footers of a scan's files say that a rewrite keeps, beside the types.
struct KeptMetadata {
  std::shared_ptr<const parquet::KeptKeys> keys;
  std::vector<parquet::FieldRoute> bloom;      ///< The leaves that have a Bloom filter in any row group.
  std::vector<parquet::SortColumn> sorted_by;  ///< The order that every row group declares.
  size_t row_groups = 0;
  std::vector<std::string> partition_keys;  ///< Those whose values differ among the files.
  std::vector<std::string> losses;          ///< Notes on what cannot be kept.
};

enum class KeepLayout : bool { kNo, kYes };

/// Reads the footers, and the dictionaries of categories. `fields` are those under which the scan's columns are
/// written: they get Arrow's traits, and what `--schema` cannot spell of their types. A Delta or Iceberg table is
/// described by its log alone, and so keeps nothing here.
KeptMetadata keep_metadata(const IoContext& io, const table::Snapshot& snapshot, const scan::Scan& scan,
                           std::vector<Field>& fields, KeepLayout layout);

}  // namespace parquetfs::views
