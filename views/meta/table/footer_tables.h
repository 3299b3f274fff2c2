#pragma once

#include <memory>
#include <stop_token>

#include "views/meta/report/records.h"
#include "views/meta/report/selected_groups.h"

namespace parquetfs::views {

// The tables of `.meta/` that footers alone fill. A bound that skipping would not believe is left out, with the reason.

/// A row for each leaf and partition column.
Records column_records(std::shared_ptr<const SelectedGroups> groups, const Selection& selection,
                       const std::stop_token& stop);
/// A row for each file, readable or not.
Records file_records(std::shared_ptr<const SelectedGroups> groups, const Selection& selection,
                     const std::stop_token& stop);
/// A row for each column chunk.
Records row_group_records(std::shared_ptr<const SelectedGroups> groups, const Selection& selection,
                          const std::stop_token& stop);

}  // namespace parquetfs::views
