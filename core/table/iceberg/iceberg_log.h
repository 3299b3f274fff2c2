#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/base/runtime.h"
#include "core/json/json.h"
#include "core/table/table_log.h"

// How an Iceberg table is read. A metadata file in JSON names the schemas, the partition specs and the snapshots, which
// are called versions here. A version names a manifest list, the list names manifests, and they name the files.
//
//   metadata, schema                parse the metadata file, and choose the current file and the version
//   avro, manifest_list, manifest   parse the Avro files. A manifest is kept packed, and without its metrics
//   single_value, transform, facts  say what summaries, partition values and metrics prove about a column
//   assembly, name_order            make a Snapshot's files, from what earlier versions have already sorted and grouped
//   delete_matching                 gives each data file the deletes that apply to it
//   iceberg_log                     reads only the manifests that a choice needs and that no earlier log has read

namespace parquetfs::table {

/// `source` is a folder that holds `metadata/`, or one metadata file. Reads no more than it takes to choose that file.
/// `previous` is the last log that was opened there, of either format, or null.
std::shared_ptr<const TableLog> open_iceberg_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                                 const io::FileInfo& source, const TableLog* previous);

/// What a catalog says of an Iceberg table.
struct CatalogEntry {
  std::string source;  ///< See TableLog::source().
  io::FileInfo metadata_file;
  std::function<bool(const IoContext&)> has_changed;  ///< Asks the catalog again.
};

/// Reads the metadata file, unless `metadata` is what it holds. The table's files are where its metadata says.
std::shared_ptr<const TableLog> open_cataloged_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                                   CatalogEntry entry, const std::optional<json::Json>& metadata,
                                                   const TableLog* previous);

}  // namespace parquetfs::table
