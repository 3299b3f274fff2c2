#pragma once

#include <optional>
#include <span>

#include "core/scan/query.h"
#include "core/table/snapshot.h"

namespace parquetfs::scan {

/// The value that a column has throughout a file, if the snapshot tells: a partition's, or the file's name.
/// A partition column may be asked for as the type that it prints as, or the one that it compares as.
std::optional<Value> constant_in(const table::DataFile& file, const ColumnRef& column);

/// Whether every row of the file meets the condition or none does, if the snapshot tells.
std::optional<bool> decided_in(const table::DataFile& file, const Condition& condition);

/// The first filter that the snapshot alone proves no row of the file to pass.
std::optional<size_t> filter_that_excludes(const table::DataFile& file, std::span<const Filter> filters);

/// For each file, the first filter that the statistics in a table's own metadata prove no row of it to pass. Asks
/// only for the files and columns whose statistics could matter. The files are ones that select_files() leaves.
std::vector<std::optional<size_t>> filters_that_facts_exclude(const IoContext& io, const table::Snapshot& snapshot,
                                                              std::span<const table::DataFile* const> files,
                                                              std::span<const Filter> filters);

/// Whether the facts prove that no row which they describe passes all the filters.
bool facts_exclude(const table::FileFacts& facts, std::span<const Filter> filters);

}  // namespace parquetfs::scan
