#pragma once

#include <memory>
#include <span>

#include "core/table/iceberg/manifest.h"
#include "core/table/iceberg/metadata.h"
#include "core/table/snapshot.h"

namespace parquetfs::table::iceberg {

/// What TableLog::read() gives, from the manifests of the chosen version.
Snapshot assemble_snapshot(const IoContext& io, std::string_view folder, const Metadata& metadata,
                           const ChosenVersion& chosen, const Locations& locations,
                           std::span<const std::shared_ptr<const Manifest>> manifests);

}  // namespace parquetfs::table::iceberg
