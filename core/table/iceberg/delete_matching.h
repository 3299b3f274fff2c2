#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/table/iceberg/name_order.h"
#include "core/table/snapshot.h"

namespace parquetfs::table::iceberg {

/// The files that one read of a table gives.
struct ChosenFiles {
  static constexpr uint32_t kRuledOut = UINT32_MAX;

  Manifests manifests;
  /// For each group of each manifest, a number below `partition_count` for its partition, or kRuledOut.
  std::vector<std::vector<uint32_t>> partitions;
  uint32_t partition_count = 0;
  Array<EntryRef> data;  ///< In order of name.

  const Manifest::Entry& entry_of(EntryRef file) const { return manifests[file.manifest]->entries[file.entry]; }
  uint32_t partition_of(EntryRef file) const { return partitions[file.manifest][entry_of(file).group]; }
};

/// Gives each of `files`, which are those of `chosen.data`, the deletes that apply to it. Returns what owns those. Time
/// and memory grow with the number of files, not with the number of pairs.
std::shared_ptr<const void> attach_deletes(const IoContext& io, const TableContext& table, const Schema& schema,
                                           const ChosenFiles& chosen, std::span<DataFile> files);

}  // namespace parquetfs::table::iceberg
