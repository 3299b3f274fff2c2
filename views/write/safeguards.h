#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/exec/row_source.h"
#include "core/import/text_source.h"
#include "core/table/schema/merged_schema.h"
#include "core/write/commit/destination.h"
#include "views/write/table_source.h"
#include "views/write/write_options.h"

namespace parquetfs::views {

// What keeps a write from damaging the table that is at its destination.

/// Whether the destination loses files that the write reads.
bool replaces_source(const TableSource& source, const write::Destination& destination);

/// Throws if the write would replace files of its own source with fewer rows than they hold.
void refuse_loss_of_source(const TableSource& source, const write::Destination& destination);

/// Asks for the old table to be kept, with notes that say why, and how to restore or remove it.
write::KeptTable keep_old_table(const write::Destination& destination, std::string_view why);

/// Does that if the write replaces files of its own source, and `--schema` leaves out columns
/// that those store.
write::KeptTable keep_for_lost_columns(const TableSource& source, const write::Destination& destination);

/// The columns that the table's files store, less any that its folders give.
std::vector<Field> stored_fields(const table::MergedSchema& schema, const table::Snapshot& table);

/// Throws if the table could no longer be read with rows of `fields` in it. Tells of columns that only one side has.
void refuse_clash(const table::MergedSchema& schema, std::span<const Field> fields,
                  const write::Destination& destination, const TakeNote& note);

/// The rows of `source`, which join a table of the `stored` fields. Some values do not survive the merging of types: a
/// large bigint that meets a double, or a long duration that meets a finer one. Reading throws at such a value among
/// the new rows, and this throws at one in the table, since either would fail each later read of its column.
std::unique_ptr<exec::RowSource> joined_rows(const IoContext& io, exec::RowSource& source,
                                             std::span<const Field> stored, const write::Destination& destination,
                                             const TakeNote& note);

}  // namespace parquetfs::views
