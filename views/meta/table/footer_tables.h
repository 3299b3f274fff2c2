#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "views/meta/report/records.h"
#include "views/meta/report/selected_groups.h"

namespace parquetfs::views {

// The tables of `.meta/` that footers alone fill. A bound that skipping would not believe is left out, with the reason.

/// A row for each leaf and partition column.
Records column_records(const IoContext& io, std::shared_ptr<const SelectedGroups> groups, const Selection& selection);
/// A row for each file, readable or not.
Records file_records(const IoContext& io, std::shared_ptr<const SelectedGroups> groups, const Selection& selection);
/// A row for each column chunk.
Records row_group_records(const IoContext& io, std::shared_ptr<const SelectedGroups> groups,
                          const Selection& selection);

}  // namespace parquetfs::views
