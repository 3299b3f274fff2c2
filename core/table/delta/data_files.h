#pragma once

#include <string_view>
#include <vector>

#include "core/table/delta/actions.h"
#include "core/table/delta/table_schema.h"
#include "core/table/snapshot.h"

namespace parquetfs::table::delta {

/// The values of FileAction::partition, as the table's types.
std::vector<PartitionValue> partition_of(std::string_view packed, const TableSchema& schema);

/// Where the `deletionVector` of an `add` says that its bitmap is. Reads nothing.
DeletionVector vector_described_by(const VectorDescriptor& descriptor, const Locator& locator);

}  // namespace parquetfs::table::delta
