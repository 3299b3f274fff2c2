#pragma once

#include <memory>
#include <set>

#include "core/base/mutex.h"
#include "core/table/iceberg/manifest.h"
#include "core/table/iceberg/metadata.h"
#include "core/table/iceberg/name_order.h"
#include "core/table/table_log.h"

namespace parquetfs::table::iceberg {

/// All that TableLog::read() gives but the files. `data_specs` are the ids of the specs of the data manifests.
Snapshot outline_of(const std::shared_ptr<io::Store>& store, const Metadata& metadata, const ChosenVersion& chosen,
                    const std::set<int32_t>& data_specs);

/// Makes the files of one table's snapshots, which share their groups and the work of sorting. Safe from any thread.
class Assembler {
 public:
  /// Adds the data files of the manifests to an outline, less the partitions that are ruled out. `rule_out` may be
  /// null. `known_groups` counts the groups in all the version's manifests that were read so far.
  void add_files(const IoContext& io, const TableContext& table, const Schema& schema, Manifests manifests,
                 const RuleOut& rule_out, size_t known_groups, Snapshot& snapshot);

 private:
  class Groups;

  std::shared_ptr<Groups> groups_for(MemoryBudget& budget, std::string layout, size_t known_groups);

  NameOrder order_;
  Mutex mutex_;
  std::shared_ptr<Groups> groups_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::table::iceberg
