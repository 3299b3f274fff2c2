// A Hive table is its columns and a list of partitions, each of which is some values and a folder that may be anywhere.
// Its files are whatever those folders hold when they are listed, so it has no versions.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/table/table_log.h"

namespace parquetfs::table {

/// As a metastore describes it.
struct HiveTable {
  struct Column {
    std::string name, type;
  };

  struct Partition {
    std::string location;
    std::string other_format;  ///< Empty if its files are Parquet.
  };

  std::string source;    ///< See TableLog::source().
  std::string location;  ///< Where most partitions are. May be empty.
  std::vector<Column> columns, keys;
  /// By their values, one for each key. A table without keys has one partition.
  std::map<std::vector<std::string>, Partition> partitions;
  int64_t mtime_ns = 0;
};

/// Lists no folder yet.
std::shared_ptr<const TableLog> open_hive_table(const IoContext& io, std::shared_ptr<io::Store> store, HiveTable table);

}  // namespace parquetfs::table
