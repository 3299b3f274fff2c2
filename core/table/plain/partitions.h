#pragma once

#include <string>
#include <string_view>

#include "core/base/runtime.h"
#include "core/table/snapshot.h"
#include "core/value/value.h"

namespace parquetfs::table {

// How writers spell values in `key=value` folders.

/// Whether the text is one that writers put for a missing number or time: `NULL`, `NaN`, `None`, nothing at all.
bool is_missing_marker(std::string_view text);

/// A date or a timestamp in the form that filters read, from one whose parts are not padded, or that ends at the hour:
/// `2026-5-1`, `2026-05-01-09`. Any other text stays as it is.
std::string in_iso_form(std::string_view text);

/// Whether text in that form is a date with no time.
bool is_date(std::string_view iso);

/// Whether a date, a timestamp or a time of day starts with parts of full width, so that it sorts as text too.
bool is_padded(std::string_view text);

/// What holds every timestamp that a folder can spell.
Type folder_timestamp_type();

/// Gives the snapshot a partition column for each key of the `key=value` folders in its files' names, in order of first
/// appearance, and each file its values. Throws if one file's folders give a key two values.
/// Reads the footers of files that lack a key, and no others.
void add_hive_partitions(const IoContext& io, Snapshot& snapshot);

/// A table with one file in each of some `key=value` folders, which are all of one key.
Snapshot table_of_folders(const IoContext& io, std::span<const std::string_view> names);

}  // namespace parquetfs::table
