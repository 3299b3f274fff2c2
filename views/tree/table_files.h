#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "views/path/selection.h"
#include "views/stream/producer.h"
#include "views/tree/location.h"
#include "views/tree/tree.h"

namespace parquetfs::views {

struct NameBelow {
  std::string name;
  bool is_data_file = false;
};

/// The selected files, and the folders that lead to others, directly inside a folder of the table. `folder` is empty or
/// ends in `/`.
std::vector<NameBelow> names_below(const Selection& selection, std::string_view folder);

/// The `key=value` steps that divide the selected files by the first partition column that the path leaves open. They
/// stand for the folders of a Delta or Iceberg table, whose real names mean nothing.
std::vector<std::string> partition_steps(const Selection& selection);

/// The least that a path which ends in this name may need, if it is outside `.meta/`.
Need need_of_name(std::string_view name);

/// A view, `@help.txt` or `_SUCCESS`, in a place that has a table. Throws Fault::kNotFound for any other name.
/// `key` stands for the file and its version in caches.
FileSpec table_file(const IoContext& io, const Location& location, std::string_view name, const std::string& key);

/// The names that a place shows, in no order. It may give a name twice.
std::vector<ListedName> list_location(const IoContext& io, const Location& location);

/// What a place may show of Listed::kRows.
struct RowNames {
  std::vector<ListedName> sure;       ///< Its `@all.csv` if it is a table, and the tables that a catalog names.
  std::vector<std::string> doubtful;  ///< Folders that are no part of its table, and may hold others.
};

RowNames row_names(const Location& location);

/// `@help.txt`: how to read this folder, with commands that work in it, made from its own columns and first rows.
std::string help_text(const IoContext& io, const Selection& selection);

}  // namespace parquetfs::views
