#pragma once

#include <memory>
#include <string>

#include "core/table/table_log.h"
#include "views/meta/report/selected_groups.h"
#include "views/meta/report/table_report.h"

// The reports on what a path selects. meta_folder.cpp names them, and formats.cpp the explanations.

namespace parquetfs::views {

/// Runs the query and tells a person what it read and what it skipped: `<columns>.meta`.
std::string explain_text(const IoContext& io, const Selection& selection, std::span<const std::string> columns);
/// What explain_text() tells, for programs: `<columns>.meta.json`.
std::string explain_json(const IoContext& io, const Selection& selection, std::span<const std::string> columns);

/// `values/<column>.csv`, for a column as it was typed. Nested values are counted by their JSON.
exec::RowsPtr values_report(const IoContext& io, const Selection& selection, const std::string& column);
/// `summary/<column>.csv`. A partition column counts as the number or date that it compares as.
exec::RowsPtr summary_report(const IoContext& io, const Selection& selection, const std::string& column);
/// `profile.csv`: a row for each column, which counts as it does in those two.
exec::RowsPtr profile_report(const IoContext& io, const Selection& selection);

/// The merged columns of the selected files, then the files that differ from them.
std::string schema_text(const IoContext& io, const Selection& selection);
std::string schema_json(const IoContext& io, const Selection& selection);
/// The columns of `@all` as `--schema` takes them, one a line. Throws, naming the column, if it cannot state one.
std::string schema_ddl(const IoContext& io, const Selection& selection);

/// The ranges of the row groups, drawn.
std::string layout_text(const IoContext& io, const SelectedGroups& groups, const Selection& selection);
std::string layout_svg(const IoContext& io, const SelectedGroups& groups, const Selection& selection);

/// A row for each Delta version or Iceberg snapshot, oldest first.
exec::RowsPtr history_report(const IoContext& io, const table::TableLog& log);
std::string current_json(const IoContext& io, const table::TableLog& log);

// The tables that footers alone fill. A bound that skipping would not believe is left out, with the reason.

/// A row for each leaf and partition column.
exec::RowsPtr column_report(const IoContext& io, std::shared_ptr<const SelectedGroups> groups);
/// A row for each file, readable or not.
exec::RowsPtr file_report(const IoContext& io, std::shared_ptr<const SelectedGroups> groups);
/// A row for each column chunk.
exec::RowsPtr row_group_report(const IoContext& io, std::shared_ptr<const SelectedGroups> groups);

}  // namespace parquetfs::views
