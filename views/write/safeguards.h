#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/table/schema/merged_schema.h"
#include "core/write/commit/destination.h"
#include "views/write/sources.h"
#include "views/write/write_options.h"

namespace parquetfs::views {

// What keeps a write from damaging the table that is at its destination.

/// Whether the destination loses files that the write reads.
bool replaces_source(const TableSource& source, const write::Destination& destination);

/// Throws if the write would replace files of its own source, and lose rows of them. `allow_fewer_rows` excuses those
/// that `--select` drops or groups, and no others, unless one of its filters looks like a slip.
void refuse_loss_of_source(const TableSource& source, const write::Destination& destination, bool allow_fewer_rows);

/// For a write that replaces its source. Tells of the columns that its steps and functions leave out or change, and
/// throws if rows could so move into a partition that is replaced without being read.
void guard_changed_columns(const TableSource& source, const write::Destination& destination, const TakeNote& note);

/// Tells if the destination lies in the source's folder, where other programs would read the same rows twice.
void note_copy_inside_source(const TableSource& source, const write::Destination& destination, const TakeNote& note);

/// Asks for the old table to be kept, with notes that say why, and how to restore or remove it.
write::KeptTable keep_old_table(const write::Destination& destination, std::string_view why);

/// Keeps the old table if the write replaces files of its own source, and `--schema` leaves out columns of those files.
write::KeptTable keep_for_lost_columns(const TableSource& source, const write::Destination& destination);

/// The columns that the table's files store, less any that its folders give.
std::vector<Field> stored_fields(const table::MergedSchema& schema, const table::Snapshot& table);

/// Throws if the table could no longer be read with rows of `fields` in it. Tells of columns that only one side has.
void refuse_clash(const table::MergedSchema& schema, std::span<const Field> fields,
                  const write::Destination& destination, const TakeNote& note);

/// For rows of the `added` fields that join a table of the `stored` fields. Some values do not survive the merging of
/// types, and would fail each later read of their column: a large bigint that meets a double, or a long duration that
/// meets a finer unit. This throws at such a value in the table, and returns the check for the new rows.
exec::TakeBatch check_merged_values(const IoContext& io, std::span<const Field> added, std::span<const Field> stored,
                                    const write::Destination& destination, const TakeNote& note);

}  // namespace parquetfs::views
