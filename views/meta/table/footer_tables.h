#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "views/meta/report/selected_groups.h"
#include "views/meta/report/table_report.h"

namespace parquetfs::views {

// The tables of `.meta/` that footers alone fill. A bound that skipping would not believe is left out, with the reason.

/// A row for each leaf and partition column.
exec::RowsPtr column_report(const IoContext& io, std::shared_ptr<const SelectedGroups> groups,
                            const Selection& selection);
/// A row for each file, readable or not.
exec::RowsPtr file_report(const IoContext& io, std::shared_ptr<const SelectedGroups> groups,
                          const Selection& selection);
/// A row for each column chunk.
exec::RowsPtr row_group_report(const IoContext& io, std::shared_ptr<const SelectedGroups> groups,
                               const Selection& selection);

}  // namespace parquetfs::views
