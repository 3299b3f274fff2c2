#pragma once

#include <span>

#include "core/write/commit/destination.h"
#include "core/write/layout/table_writer.h"
#include "views/write/write_options.h"

namespace parquetfs::views {

/// Throws Fault::kUsage for options that can fit no source.
void check_layout_options(const WriteOptions& options, bool is_one_file);

/// Finds the columns that the options name among `fields`, and those that the destination is partitioned by. Where the
/// options are silent, the source's order and Bloom filters are kept.
write::Layout choose_layout(const WriteOptions& options, std::span<const Field> fields,
                            const write::Destination& destination, const TakeNote& note);

/// As `--sort-by` takes them.
std::string sort_list(std::span<const Field> fields, std::span<const parquet::SortColumn> columns);

}  // namespace parquetfs::views
