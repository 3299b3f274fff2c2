#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/table/table_log.h"

// How an Iceberg table is read. A metadata file in JSON names the schemas, the partition specs and the snapshots, which
// are called versions here. A version names a manifest list, the list names manifests, and they name the files.
//
//   metadata, schema          parse the metadata file, and choose the current file and the version
//   manifest, avro            parse manifest lists and manifests, which are Avro files
//   single_value, transform   decode stored values, and say what a partition value proves about its column
//   assembly                  makes the Snapshot: each data file with its bounds and the deletes that apply to it
//   iceberg_log               does the I/O, caches manifests, and checks them against the version's totals

namespace parquetfs::table {

/// `source` is a folder that holds `metadata/`, or one metadata file. Reads no more than it takes to choose that file.
/// `previous` is the last log that was opened there, of either format, or null.
std::shared_ptr<const TableLog> open_iceberg_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                                 const io::FileInfo& source, const TableLog* previous);

}  // namespace parquetfs::table
